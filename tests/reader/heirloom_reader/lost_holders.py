"""What a lost link does to an account's holders when it is put back: rules A9 to A11."""

from dataclasses import dataclass, replace

from .records import DEVICE, AccountLink, HolderKeys


@dataclass(frozen=True)
class Holder:
    keys: HolderKeys
    added: int  # Positions in the chain.
    removed: int | None = None

    def removed_as_of(self, position: int) -> bool:
        return self.removed is not None and self.removed <= position


Holders = dict[bytes, Holder]


@dataclass(frozen=True)
class Outcome:
    holders: Holders
    key_is_safe: bool  # The lost link's generation, if it has one, becomes current.
    key_is_exposed: bool


def put_back(
    lost: AccountLink, added: Holders, holders: Holders, signers: list[bytes], fork: int, seen: set[int]
) -> Outcome:
    """`signers` has one entry for each link so far. `seen` has the positions after `fork` of the link's ancestors."""
    position, signer = len(signers), holders[lost.signer]
    logout = signer.keys.kind == DEVICE and lost.remove == [lost.signer]
    named = set(holders if lost.deletes_account else lost.remove)
    for key, holder in sorted(holders.items(), key=lambda item: item[1].added):  # A9
        if not logout and holder.added > fork and holder.added not in seen and signers[holder.added] in named:
            named.add(key)
    ended = {key for key in named if holders[key].removed is None}
    after = holders | {key: replace(holders[key], removed=position) for key in ended}

    exposed = bool(ended) and not logout
    for key, holder in added.items():  # A10
        if key not in after:
            peers = sum(it.removed is None and it.keys.kind == holder.keys.kind for it in after.values())
            void = (
                signer.removed is not None or lost.deletes_account or peers >= (32 if holder.keys.kind == DEVICE else 1)
            )
            after[key] = Holder(holder.keys, position, position if void else None)
            exposed = exposed or void

    def left_out(holder: Holder) -> bool:  # A11
        at = holder.removed
        return at is None or at <= fork or (at != holder.added and (at == position or at in seen))

    return Outcome(after, signer.removed is None and all(map(left_out, after.values())), exposed)
