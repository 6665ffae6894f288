"""Marks and read markers."""

from .accounts import Account, Accounts
from .crypto import verify
from .errors import require
from .records import CLEARED, DELETED, Mark, ReadMarker, Signed, Target
from .undeletions import Undeletions
from .wire import decode


class Marks:
    """The reader's own marks in one conversation."""

    def __init__(self, conversation: bytes, account: Account, undeletions: Undeletions) -> None:
        self._conversation = conversation
        self._account = account
        self._undeletions = undeletions
        self._standing: dict[tuple[int, int, bytes], Mark] = {}
        self._clearings: dict[tuple[int, bytes], Mark] = {}  # They are kept apart, since every row is tried on each.

    def add(self, signed: Signed) -> Target:
        mark = decode(Mark, signed.payload)
        require((mark.conversation, mark.account) == (self._conversation, self._account.id), "the mark is misfiled")
        verify(signed, "mark", self._account.device(mark.device, "mark").keys.signing_key)
        require(mark.set or mark.kind not in (DELETED, CLEARED), "a deletion for oneself cannot be undone")
        if self._undeletions.voids(mark):
            return mark.target
        key = (mark.kind, mark.target.seq, mark.target.id)
        if key not in self._standing or mark.counter > self._standing[key].counter:
            self._standing[key] = mark
            if mark.kind == CLEARED:
                self._clearings[key[1:]] = mark
        return mark.target

    def has(self, kind: int, seq: int, row_id: bytes) -> bool:
        mark = self._standing.get((kind, seq, row_id))
        return mark is not None and mark.set

    def clears(self, seq: int, first_time: int, is_displaced: bool) -> bool:
        """A row that is not displaced has its `accepted_at` as its first time."""
        return any(first_time <= it.until and (is_displaced or seq <= it.target.seq) for it in self._clearings.values())


def check_marker(signed: Signed, conversation: bytes, accounts: Accounts) -> Target:
    marker = decode(ReadMarker, signed.payload)
    require(marker.conversation == conversation, "the marker is misfiled")
    verify(signed, "marker", accounts[marker.account].device(marker.device, "marker").keys.signing_key)
    if marker.last_public:
        check_marker(marker.last_public, conversation, accounts)
    return marker.through
