"""Conversation chains: rules C1 to C10, and C14."""

from dataclasses import dataclass, replace

from .accounts import Accounts
from .crypto import ZEROS, digest, verify
from .errors import present, require
from .lost_members import Seat, Seats, Unseen, check_effect, on_its_branch, roles, with_an_admin
from .records import ADMIN, MEMBER, Checkpoint, ConversationLink, Row, Signed
from .wire import decode


@dataclass(frozen=True)
class Epoch:
    hash: bytes
    seq: int
    link: ConversationLink
    seats: Seats  # After the link.
    is_event: bool
    origin: bytes  # The hash of the link that its signer made.
    lost: "Epoch | None" = None
    shares_with: frozenset[bytes] = frozenset()  # Only the entries that count under C14.


def direct_id(one: bytes, other: bytes) -> bytes:
    return digest("direct", min(one, other) + max(one, other))


class Conversation:
    """The verified links of one conversation's chain. A link that fails changes nothing."""

    def __init__(self, conversation_id: bytes, accounts: Accounts) -> None:
        self.id = conversation_id
        self.epochs: list[Epoch] = []
        self.by_hash: dict[bytes, Epoch] = {}
        self.known: dict[bytes, Epoch] = {}  # Those of lost links too, each at its resume link's row.
        self._accounts = accounts

    def spans(self, account: bytes, last_seq: int) -> list[range]:
        spans, start = [], None
        for epoch in self.epochs:
            if start is None and account in epoch.seats:
                start = epoch.seq
            elif start is not None and account not in epoch.seats:
                spans.append(range(start, epoch.seq + 1))
                start = None
        return spans if start is None else [*spans, range(start, last_seq + 1)]

    def extend(self, row: Row) -> None:
        link, link_hash = decode(ConversationLink, row.record.payload), digest("conversation-link", row.record.payload)
        require(link.version == 1, "the link is of another format")
        self._check_place(link, link_hash, row.seq)
        before = self.epochs[-1].seats if self.epochs else {}
        pinned = self._set(link, before)
        if link.resumes:
            lost = self._check_lost(link, link.resumes, row.seq, before)
            self.known[lost.hash] = lost
            return self._add(link, link_hash, row.seq, self._remove(link, before, pinned), lost)
        group = self._is_group(link)
        seat = present(pinned.get(link.account), "C7, C8: the signer's account is not a member")
        device = self._accounts[link.account].device(link.device, "C3")
        require(not device.removed_as_of(seat.pinned), "C3: the device was removed")
        verify(row.record, "conversation-link", device.keys.signing_key)
        after = self._remove(link, before, pinned)

        if link.account in link.remove:
            extra = link.set or link.deleted or link.sealed_title is not None or link.renames or link.commitment
            require(group and len(link.remove) == 1 and not extra, "C6: a leave does something else")
        else:
            require(link.commitment, "C6: no commitment")
            if self.epochs:
                _check_later(link, group, before)
            else:
                self._check_first(link, group, after)
        self._add(link, link_hash, row.seq, after, None)

    def _is_group(self, newest: ConversationLink) -> bool:
        return ((self.epochs[0].lost or self.epochs[0]).link if self.epochs else newest).conversation is None

    def _add(self, link: ConversationLink, link_hash: bytes, seq: int, after: Seats, lost: Epoch | None) -> None:
        group, before = self._is_group(lost.link if lost else link), self.epochs[-1].seats if self.epochs else {}
        after = with_an_admin(after) if group else after
        shares_with = _shares_with(link, before, after)
        is_event = group and (link.renames or roles(before) != roles(after) or bool(shares_with))
        origin = lost.origin if lost else link_hash
        self.epochs.append(Epoch(link_hash, seq, link, after, is_event, origin, lost, shares_with))
        self.by_hash[link_hash] = self.known[link_hash] = self.epochs[-1]

    def _check_lost(self, link: ConversationLink, signed: Signed, seq: int, now: Seats) -> Epoch:
        """C10, and through `check_effect` C11 to C13. Returns the lost link's epoch."""
        lost, name = decode(ConversationLink, signed.payload), digest("conversation-link", signed.payload)
        require(lost.version == 1 and (lost.conversation or name) == self.id, "C10: not this conversation's link")
        require(name not in self.known, "C10: put back twice")
        require((link.account, link.device) == (lost.account, lost.device), "C10: not in its signer's name")
        require(link.created_at == lost.created_at, "C10: not at the lost link's time")
        require(link.checkpoint in (None, Checkpoint(0, ZEROS, 0)), "C10: a resume link states a checkpoint")
        require(not (link.commitment or link.wanted or link.deleted), "C10: a resume link says something of its own")
        branch = present(self.known.get(lost.previous), "C10: unknown previous link").seats if lost.previous else {}
        seats, origin = on_its_branch(lost, branch, link.position), name
        does_nothing = not (link.set or link.remove or link.renames) and link.sealed_title is None
        if lost.resumes or not lost.previous:
            require(not link.shares_with, "C13: it shares history that it may not")
        if lost.resumes:
            inner = present(self.known.get(digest("conversation-link", lost.resumes.payload)), "C10: not back yet")
            granted = {(it.account, it.role) for it in inner.link.set} | {(account, MEMBER) for account in branch}
            require(does_nothing and {(it.account, it.role) for it in lost.set} <= granted, "C10: grants too much")
            return Epoch(name, seq, replace(lost, commitment=None), seats, False, inner.origin)
        device = self._accounts[lost.account].device(lost.device, "C10")
        verify(signed, "conversation-link", device.keys.signing_key)
        if lost.previous:
            seat = now.get(lost.account)
            may_grant = seat is not None and seat.role == ADMIN and not device.removed_as_of(seat.pinned)
            check_effect(link, lost, branch, now, self._unseen(lost.previous), may_grant)
            require(self._is_group(lost) or does_nothing, "C11: a direct conversation changes")
        else:
            require(lost.account in seats, "C7: the founder is not a member")
            self._check_first(lost, lost.conversation is None, seats)
            stated = {member.account: member.role for member in link.set}
            whole = stated.items() <= roles(seats).items() if lost.conversation is None else stated == roles(seats)
            require(does_nothing if self.epochs else whole and lost.account in stated, "C13: not its founders")
        return Epoch(name, seq, lost, seats, False, origin)

    def _unseen(self, previous: bytes | None) -> list[Unseen]:
        ancestors = set()
        while previous and previous not in self.by_hash:
            ancestors.add(self.known[previous].origin)
            previous = self.known[previous].link.previous
        shared = self.by_hash[previous].link.position + 1 if previous else 0
        seats = [{}, *(epoch.seats for epoch in self.epochs)]
        return [
            Unseen(epoch.link.account, seats[at], epoch.seats, epoch.lost.link.remove if epoch.lost else [])
            for at, epoch in enumerate(self.epochs)
            if at >= shared and epoch.origin not in ancestors
        ]

    def _check_place(self, link: ConversationLink, link_hash: bytes, seq: int) -> None:
        require(link.position == len(self.epochs), "C1: not the next position")
        require(max(len(link.set), len(link.remove), len(link.deleted)) <= 1024, "C1: too many entries")
        require(len(link.wanted) <= 64 and len(link.sealed_title or b"") <= 512, "C1: too large")
        if self.epochs:
            last = self.epochs[-1]
            require((link.conversation, link.previous) == (self.id, last.hash), "C1: does not follow the last link")
            checkpoint = present(link.checkpoint, "C2: no checkpoint")
            require(seq > max(last.seq, checkpoint.seq), "C2: the row is too early")
        else:
            require((link.conversation or link_hash) == self.id and not link.previous, "C1: not this conversation's")
            require(seq == 1 and link.checkpoint is None, "C2: a first link is row 1, with no checkpoint")

    def _set(self, link: ConversationLink, before: Seats) -> Seats:
        named = [member.account for member in link.set] + link.remove + [gone.account for gone in link.deleted]
        require(len(set(named)) == len(named), "C4: an account appears twice")
        seats = dict(before)
        for place, member in enumerate(link.set):
            account, earlier, head = self._accounts[member.account], before.get(member.account), member.head
            require(member.role in (MEMBER, ADMIN), "C4: unknown role")
            require(account.contains(head), "C4: a pinned head is not in its account's chain")
            require(not account.links[head.position].deletes_account, "C4: pins a deleted account")
            require(earlier is None or head.position >= earlier.pinned, "C4: a pin goes back")
            joined = earlier.joined if earlier else (link.position, place)
            seats[member.account] = Seat(member.role, head.position, joined)
        return seats

    def _remove(self, link: ConversationLink, before: Seats, seats: Seats) -> Seats:
        for gone in link.deleted:
            account = self._accounts[gone.account]
            require(gone.account != link.account, "C5: the signer states its own deletion")
            deleted = account.contains(gone.head) and account.links[gone.head.position].deletes_account
            require(deleted, "C5: the account is not deleted at that head")
        leaving = {*link.remove, *(gone.account for gone in link.deleted)}
        require(leaving <= before.keys(), "C5: takes out someone who is not a member")
        after = {account: seat for account, seat in seats.items() if account not in leaving}
        require(len(after) <= 1024, "C5: too many members")
        return after

    def _check_first(self, link: ConversationLink, group: bool, seats: Seats) -> None:
        require((link.sealed_title is not None) == group, "C7: a group has a title, and nothing else does")
        if group:
            require(seats[link.account].role == ADMIN, "C7: the founder is not an admin")
        else:
            require(len(seats) <= 2 and direct_id(min(seats), max(seats)) == self.id, "C7: not the id's accounts")
            require(all(seat.role == MEMBER for seat in seats.values()), "C7: an admin in a direct conversation")


def _shares_with(link: ConversationLink, before: Seats, after: Seats) -> frozenset[bytes]:
    """C14."""
    if roles(before).get(link.account) != ADMIN or link.account in link.remove:
        return frozenset()
    return frozenset(account for account in link.shares_with if account in after and account != link.account)


def _check_later(link: ConversationLink, group: bool, before: Seats) -> None:
    seat = present(before.get(link.account), "C8: the signer's account is not a member")
    adds = any(member.account not in before for member in link.set)
    changes_role = any(member.account in before and member.role != before[member.account].role for member in link.set)
    require((link.sealed_title is not None) == (adds or link.renames), "C8: a title goes with adding or renaming")
    if adds or changes_role or link.remove or link.renames:
        require(group and seat.role == ADMIN, "C8: only a group's admin may do this")
    require(group or not link.deleted, "C8: `deleted` in a direct conversation")
