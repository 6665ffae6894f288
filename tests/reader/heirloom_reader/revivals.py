"""Whom a resume link may make active again: rule A13."""

from .branches import Branch
from .holders import Holders, has_room, is_logout


def revivable(branch: Branch, before: Holders, after: Holders, new: Holders) -> list[bytes]:
    """The list. `before` and `after` are the chain's holders around A9, and `new` those that the lost link adds."""
    lost = branch.lost
    if lost.link.deletes_account:
        return []
    links = [origin.link for origin in (lost, *branch.ancestors)]
    struck = {key for link in links if not is_logout(link, before) for key in link.remove}
    logged_out = {link.signer for link in links if is_logout(link, before)}
    excused = _excused(branch, before, branch.with_their_recruits(struck, before))
    spared = _spared(branch, before, after, new)

    shut_out = _shut_out(branch, before)
    if not any(it.restores for key, it in (after | new).items() if it.is_active or key in spared):
        shut_out |= _devices_removed_unseen(branch, before)
    candidates = _in_order(shut_out & (excused - struck - logged_out), before)
    if lost.sponsor not in excused and lost.link.release:
        candidates += [key for key, holder in new.items() if holder.is_method]
    candidates += _in_order(spared, before)

    listed, holders = [], dict(after)
    for key in candidates:
        holder = new[key] if key in new else before[key]
        if has_room(holders, holder):
            holders[key] = holder.revived()
            listed.append(key)
    return listed


def _in_order(keys: set[bytes], holders: Holders) -> list[bytes]:
    return sorted(keys, key=lambda key: (holders[key].added, key))


def _excused(branch: Branch, holders: Holders, discredited: set[bytes]) -> set[bytes]:
    """Step 2."""
    excused: set[bytes] = set()
    # A refused holder may depend on its sponsor, which was added before it and so is decided first.
    for key, holder in sorted(holders.items(), key=lambda item: item[1].added):
        if holder.removed is not None and branch.is_unseen(holder.removed):
            is_excused = branch.chain[holder.removed].sponsor in discredited
        elif holder.is_refused:
            origin = branch.chain[holder.added]
            is_excused = origin.sponsor in excused or (holder.is_method and origin.link.release is not None)
        else:
            is_excused = True
        if is_excused:
            excused.add(key)
    return excused


def _spared(branch: Branch, before: Holders, after: Holders, new: Holders) -> set[bytes]:
    """Step 3."""
    served_the_wait = set()
    for key, holder in before.items():
        origin = branch.chain[holder.added]
        if branch.is_unseen(holder.added) and holder.is_method and origin.was_lost and origin.link.release:
            served_the_wait.add(key)
    replaced_kinds = {holder.keys.kind for holder in new.values() if holder.is_method}
    return {
        key
        for key in branch.with_their_recruits(served_the_wait, before)
        if before[key].is_active and not after[key].is_active and before[key].keys.kind not in replaced_kinds
    }


def _shut_out(branch: Branch, holders: Holders) -> set[bytes]:
    """Step 4: the lost link's sponsor if it is not active, and those whom an ancestor refused."""
    refused = {key for key, holder in holders.items() if holder.is_refused and branch.carries_ancestor(holder.added)}
    return refused if holders[branch.lost.sponsor].is_active else refused | {branch.lost.sponsor}


def _devices_removed_unseen(branch: Branch, holders: Holders) -> set[bytes]:
    """Step 4: those that an account falls back on when it is left with nothing that restores it."""
    return {
        key
        for key, it in holders.items()
        if it.is_device and it.removed is not None and branch.is_unseen(it.removed) and not branch.is_unseen(it.added)
    }
