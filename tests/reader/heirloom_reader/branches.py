"""How a lost link stands to an account's chain: its fork, its ancestors, and the links that it had not seen."""

from dataclasses import dataclass

from .holders import Holders
from .records import AccountLink


@dataclass(frozen=True)
class Origin:
    """A link as its signer made it. A resume link has the origin of the link inside it."""

    hash: bytes
    link: AccountLink
    sponsor: bytes
    was_lost: bool = False


@dataclass(frozen=True)
class Branch:
    lost: Origin
    ancestors: list[Origin]  # Only those after the fork.
    fork: int
    chain: list[Origin]  # The origin of each link before the resume link, by position.

    @property
    def position(self) -> int:
        """Where the resume link goes."""
        return len(self.chain)

    def carries_ancestor(self, position: int) -> bool:
        return position > self.fork and any(self.chain[position].hash == it.hash for it in self.ancestors)

    def is_unseen(self, position: int) -> bool:
        return position > self.fork and not self.carries_ancestor(position)

    def with_their_recruits(self, named: set[bytes], holders: Holders) -> set[bytes]:
        """Adds each holder that was added in an unseen link with one of these as its sponsor, and so on."""
        found = set(named)
        # A sponsor is added before those whom it sponsors, so one pass in that order finds them all.
        for key, holder in sorted(holders.items(), key=lambda item: item[1].added):
            if self.is_unseen(holder.added) and self.chain[holder.added].sponsor in found:
                found.add(key)
        return found
