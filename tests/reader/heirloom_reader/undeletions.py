"""Undeletions, which take back what a removed device deleted for its own account."""

from .accounts import Account
from .crypto import verify
from .errors import require
from .records import CLEARED, DELETED, Mark, Signed, Undeletion
from .wire import decode


class Undeletions:
    """The reader's own. Each covers every conversation."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._valid: list[Undeletion] = []

    def add(self, signed: Signed) -> None:
        undeletion, account = decode(Undeletion, signed.payload), self._account
        require(undeletion.account == account.id, "the undeletion is misfiled")
        verify(signed, "undeletion", account.device(undeletion.device, "undeletion").keys.signing_key)
        named = account.holders.get(undeletion.removed)
        require(named and named.is_device and not named.is_active, "the undeletion does not name a removed device")
        self._valid.append(undeletion)

    def voids(self, mark: Mark) -> bool:
        return mark.kind in (DELETED, CLEARED) and any(
            it.removed in (mark.device, mark.first_by) and mark.counter >= it.since for it in self._valid
        )
