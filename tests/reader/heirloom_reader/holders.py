"""An account's holders, and when each was active."""

from dataclasses import dataclass, replace

from .records import CODE, DEVICE, GUARDIANS, HEIR, PASSPHRASE, READER, AccountLink, HolderKeys, ShareSet

ROOM = {DEVICE: 32, READER: 8, CODE: 1, PASSPHRASE: 1, GUARDIANS: 1, HEIR: 1}  # A5


@dataclass(frozen=True)
class Holder:
    """Its numbers are positions in the account's chain."""

    keys: HolderKeys
    added: int
    removed: int | None = None
    shares: ShareSet | None = None

    @property
    def is_device(self) -> bool:
        return self.keys.kind == DEVICE

    @property
    def is_method(self) -> bool:
        return self.keys.kind not in (DEVICE, READER)

    @property
    def restores(self) -> bool:
        return self.is_method and self.keys.kind != HEIR

    @property
    def is_active(self) -> bool:
        return self.removed is None

    @property
    def is_refused(self) -> bool:
        """A10 added and removed it at once."""
        return self.removed == self.added

    def removed_as_of(self, position: int) -> bool:
        return self.removed is not None and self.removed <= position

    def revived(self) -> "Holder":
        """A13 undoes the removal, even as of the heads in between: a conversation may still have one of them pinned."""
        return replace(self, removed=None)


Holders = dict[bytes, Holder]


def has_room(holders: Holders, new: Holder) -> bool:
    """Whether A5 allows one more active holder of this kind."""
    peers = sum(holder.is_active and holder.keys.kind == new.keys.kind for holder in holders.values())
    return peers < ROOM[new.keys.kind]


def is_logout(link: AccountLink, holders: Holders) -> bool:
    return link.signer in link.remove and link.signer in holders and not holders[link.signer].is_method
