"""What a lost link does to a conversation's members when it is put back: rules C11 to C13."""

from dataclasses import dataclass, replace

from .errors import require
from .records import ADMIN, MEMBER, ConversationLink


@dataclass(frozen=True)
class Seat:
    role: int
    pinned: int  # A position in the member's account chain.
    joined: tuple[int, int]  # C9: the link that last added them, and their place in its `set`.


Seats = dict[bytes, Seat]


@dataclass(frozen=True)
class Unseen:
    """A link of the chain that is no ancestor of the lost one."""

    account: bytes
    before: Seats
    after: Seats
    lost_removals: list[bytes]


def roles(seats: Seats) -> dict[bytes, int]:
    return {account: seat.role for account, seat in seats.items()}


def with_an_admin(seats: Seats) -> Seats:
    """C9."""
    if not seats or ADMIN in roles(seats).values():
        return seats
    eldest = min(seats, key=lambda account: seats[account].joined)
    return seats | {eldest: replace(seats[eldest], role=ADMIN)}


def on_its_branch(lost: ConversationLink, before: Seats, position: int) -> Seats:
    """C11: the members of the lost epoch."""
    seats = dict(before)
    for place, member in enumerate(lost.set):
        joined = before[member.account].joined if member.account in before else (position, place)
        seats[member.account] = Seat(member.role, 0, joined)
    seats = {account: seat for account, seat in seats.items() if account not in lost.remove}
    if lost.resumes is None and ADMIN in roles(before).values():
        seats = with_an_admin(seats)
    deleted = {gone.account for gone in lost.deleted}
    return {account: seat for account, seat in seats.items() if account not in deleted}


def check_effect(
    link: ConversationLink, lost: ConversationLink, branch: Seats, now: Seats, unseen: list[Unseen], may_grant: bool
) -> None:
    """That the resume link says what it must, and no more. `branch` has the members before the lost link."""
    was, leave = roles(branch), lost.remove == [lost.account]
    changes = {member.account: member.role for member in lost.set if was.get(member.account) != member.role}
    administers = changes or lost.sealed_title is not None or (lost.remove and not leave)
    require(lost.account in was and (was[lost.account] == ADMIN or not administers), "C11: its signer could not do it")

    out, demoted, barred = set(lost.remove), set[bytes](), set[bytes]()
    for other in unseen:
        before, after = roles(other.before), roles(other.after)
        if not leave and other.account in out | demoted:  # C12
            out |= after.keys() - before.keys() - was.keys()
            demoted |= {it for it in before if (before[it], after.get(it)) == (MEMBER, ADMIN) and was.get(it) != ADMIN}
        barred |= {it for it in before if after.get(it, 0) < before[it]} | set(other.lost_removals)
    demoted |= {account for account, role in changes.items() if role == MEMBER and account in was}
    require(set(link.remove) == out & now.keys(), "C12: it takes out others than it must")

    stated = {member.account: member.role for member in link.set}
    due = {account: MEMBER for account in (demoted - out) & now.keys() if now[account].role == ADMIN}
    joiners = {}
    for account, role in changes.items():  # C13
        if not may_grant or account in barred | out | demoted:
            continue
        if account not in now and account not in was:
            joiners[account] = role
        elif account in now and (now[account].role, role) == (MEMBER, ADMIN):
            due[account] = role
    require(due.items() <= stated.items() <= (due | joiners).items(), "C12, C13: it sets others than it may")
    title = (lost.sealed_title, lost.renames) if may_grant else (None, False)
    require((link.sealed_title, link.renames) == title, "C13: it has another title than it may")
    shares = [account for account in lost.shares_with if account not in barred | out | demoted]
    may_share = may_grant and was[lost.account] == ADMIN
    require(link.shares_with in ([], shares if may_share else []), "C13: it shares history that it may not")
