"""What a lost link does to an account's holders when it is put back: rules A9 to A11."""

from dataclasses import dataclass, replace

from .branches import Branch
from .errors import require
from .holders import Holder, Holders, has_room, is_logout
from .revivals import revivable


@dataclass(frozen=True)
class Outcome:
    holders: Holders
    key_is_safe: bool  # The lost link's generation, if it has one, becomes current.
    key_is_exposed: bool  # Failing that, a generation with no key does.


def put_back(branch: Branch, before: Holders, enrolled: Holders, revives: list[bytes]) -> Outcome:
    lost, sponsor, position = branch.lost.link, branch.lost.sponsor, branch.position
    new = {key: replace(holder, added=position) for key, holder in enrolled.items() if key not in before}

    ended = _ended(branch, before)
    after = before | {key: replace(before[key], removed=position) for key in ended}

    if revives:
        require(revives == revivable(branch, before, after, new), "A13: it revives others than it may")
        after |= {key: after[key].revived() for key in revives if key in after}

    has_standing = before[sponsor].is_active or sponsor in revives
    for key, holder in new.items():  # A10
        admitted = (has_standing or key in revives) and has_room(after, holder) and not lost.deletes_account
        after[key] = holder if admitted else replace(holder, removed=position)

    key_is_safe = has_standing and all(_is_safe_from(holder, branch) for holder in after.values())
    revokes = bool(ended) and not is_logout(lost, before)
    refuses = any(after[key].is_refused for key in new)
    return Outcome(after, key_is_safe, revokes or refuses or bool(revives))


def _ended(branch: Branch, holders: Holders) -> set[bytes]:
    """A9."""
    lost = branch.lost.link
    named = set(holders if lost.deletes_account else lost.remove)
    if not is_logout(lost, holders):
        named = branch.with_their_recruits(named, holders)
    return {key for key in named if holders[key].is_active}


def _is_safe_from(holder: Holder, branch: Branch) -> bool:
    """A11: this holder may have the lost link's key, or was never given it."""
    at = holder.removed
    if at is None or at <= branch.fork:
        return True
    return not holder.is_refused and (at == branch.position or branch.carries_ancestor(at))
