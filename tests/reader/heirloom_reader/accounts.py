"""Account chains: rules A1 to A6, and A8."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

from .branches import Branch, Origin
from .crypto import KEM_KEY_BYTES, digest, verify
from .errors import Problems, present, require
from .guarded import check_completion, check_guard
from .holders import ROOM, Holder, Holders, is_logout
from .lost_holders import put_back
from .powers import check_powers
from .records import GUARDIANS, HEIR, READER, AccountLink, Enrolment, Head, Signed
from .wire import decode


def holder_id(signing_key: bytes, kem_key: bytes) -> bytes:
    return digest("holder", signing_key + kem_key)[:16]


class Account:
    """The verified links of one account's chain. A link that fails changes nothing."""

    def __init__(self, account_id: bytes) -> None:
        self.id = account_id
        self.name = ""
        self.links: list[AccountLink] = []
        self.hashes: list[bytes] = []
        self.holders: Holders = {}
        self.generations: dict[bytes, int] = {}  # Each one's name, and its link's position.
        self.starters: dict[bytes, AccountLink] = {}  # The link that started each, lost or not.
        self.became_current: dict[int, bytes] = {}  # The positions at which one became current, and its name.
        self._lost: dict[bytes, tuple[Head, Origin]] = {}  # Each lost link's previous link, and its origin.
        self._origins: list[Origin] = []
        self._generation_is_due = False

    @property
    def current_generation(self) -> bytes:
        return self.became_current[max(self.became_current)]

    def contains(self, head: Head) -> bool:
        return head.position < len(self.hashes) and self.hashes[head.position] == head.hash

    def knows(self, head: Head) -> bool:
        return self.contains(head) or head.hash in self._lost

    def was_resumed(self) -> bool:
        return bool(self._lost)

    def device(self, device_id: bytes, rule: str) -> Holder:
        """A device, past or present."""
        holder = present(self.holders.get(device_id), f"{rule}: the signer is not in its account's chain")
        require(holder.is_device, f"{rule}: the signer is not a device")
        return holder

    def extend(self, signed: Signed) -> None:
        link, link_hash = _parse(signed)
        if self.links:
            require(link.account == self.id and link.founding is None, "A2: not a later link of this account")
            require((link.position, link.previous) == (len(self.links), self.hashes[-1]), "A2: out of order")
            if link.resumes:
                return self._resume(link, link_hash, link.resumes)
            require(not link.revives, "A2: only a resume link revives")
        else:
            require(link_hash == self.id, "the first link's hash is not the account's id")
            _check_first(link)
        active = {key: holder for key, holder in self.holders.items() if holder.is_active}
        added = self._enrolled(link)
        require(not added.keys() & self.holders.keys(), "A4: a holder is added twice")
        _check_counts(link, active, added)
        if link.request:
            sponsor, signer = check_completion(self.id, link, link.request, self.holders, added), added[link.signer]
            require(sponsor in active, "A12: the device that asked is not active")
        else:
            sponsor, signer = link.signer, self._signer(link, active, added)
            check_powers(link, signer, added)
            self._check_shape(link)
            check_guard(self.id, link, signer, active, added)
        verify(signed, "account-link", signer.keys.signing_key)
        self._apply(Origin(link_hash, link, sponsor), active, added)

    def _signer(self, link: AccountLink, active: Holders, added: Holders) -> Holder:
        if self.links:
            return present(active.get(link.signer), "A3: the signer is not active")
        signer = present(added.get(link.signer), "A1: the link does not add its signer")
        require(signer.is_device, "A1: the signer is not a device")
        return signer

    def _apply(self, origin: Origin, active: Holders, added: Holders) -> None:
        link = origin.link
        self.links.append(link)
        self.hashes.append(origin.hash)
        self._origins.append(origin)
        self.holders.update(added)
        for key in active if link.deletes_account else link.remove:
            self.holders[key] = replace(active[key], removed=link.position)
        if link.founding:
            self.name = link.founding.name
        if link.generation:
            self.generations[origin.hash], self.starters[origin.hash] = link.position, link
            self.became_current[link.position] = origin.hash
        self._generation_is_due = is_logout(link, active) or (self._generation_is_due and not link.generation)

    def _resume(self, link: AccountLink, link_hash: bytes, signed: Signed) -> None:
        lost, name = _parse(signed)
        extra = link.add or link.remove or link.generation or link.deletes_account or link.release or link.request
        require(not extra, "A8: a resume link says something of its own")
        require((link.signer, link.created_at) == (lost.signer, lost.created_at), "A8: not the lost signer and time")
        require(not self.links[-1].deletes_account, "A8: the account is deleted")
        require(lost.account == self.id and lost.founding is None, "A8: not this account's link")
        require(not self.knows(Head(lost.position, name)), "A8: the lost link is known")
        previous = Head(lost.position - 1, lost.previous or b"")
        require(lost.position and self.knows(previous), "A8: the link before the lost one is unknown")
        if lost.resumes:
            require(not link.revives, "A13: a lost resume link revives nobody")
            origin = self._origin_of(digest("account-link", lost.resumes.payload))
        else:
            origin = self._check_lost(signed, lost, name)
            self._take_effect(self._branch(origin, previous), link.revives, link_hash)
        self._lost[name] = (previous, origin)
        self.links.append(replace(link, deletes_account=lost.deletes_account and not lost.resumes))
        self.hashes.append(link_hash)
        self._origins.append(origin)
        self._generation_is_due = True

    def _origin_of(self, name: bytes) -> Origin:
        if name in self._lost:
            return self._lost[name][1]
        require(name in self.hashes, "A8: the link inside it is not back yet")
        return self._origins[self.hashes.index(name)]

    def _check_lost(self, signed: Signed, lost: AccountLink, name: bytes) -> Origin:
        require(not lost.revives, "A2: only a resume link revives")
        require(set(lost.remove) <= self.holders.keys(), "A8: removes an unknown holder")
        if lost.request:
            added = self._enrolled(lost)
            sponsor, signer = check_completion(self.id, lost, lost.request, self.holders, added), added[lost.signer]
        else:
            sponsor, signer = lost.signer, present(self.holders.get(lost.signer), "A8: the signer is unknown")
            check_powers(lost, signer, self._enrolled(lost))
        verify(signed, "account-link", signer.keys.signing_key)
        return Origin(name, lost, sponsor, was_lost=True)

    def _branch(self, lost: Origin, previous: Head) -> Branch:
        ancestors = []
        while not self.contains(previous):
            previous, origin = self._lost[previous.hash]
            ancestors.append(origin)
        return Branch(lost, ancestors, previous.position, list(self._origins))

    def _take_effect(self, branch: Branch, revives: list[bytes], resume_hash: bytes) -> None:
        lost = branch.lost
        require(not self.holders[lost.sponsor].removed_as_of(branch.fork), "A8: the sponsor had been removed")
        outcome = put_back(branch, self.holders, self._enrolled(lost.link), revives)
        self.holders = outcome.holders
        if lost.link.generation:
            self.generations[lost.hash], self.starters[lost.hash] = branch.position, lost.link
        if lost.link.generation and outcome.key_is_safe:
            self.became_current[branch.position] = lost.hash
        elif outcome.key_is_exposed:
            self.became_current[branch.position] = resume_hash

    def _enrolled(self, link: AccountLink) -> Holders:
        added: Holders = {}
        expected = (self.id, None) if self.links else (None, link.signer)
        for new in link.add:
            enrolment = decode(Enrolment, new.enrolment.payload)
            keys = enrolment.keys
            verify(new.enrolment, "enrolment", keys.signing_key)  # A4. Only a point can verify.
            require((enrolment.account, enrolment.founder) == expected, "A4: an enrolment is for another account")
            require(keys.kind in ROOM, "A4: unknown kind of holder")
            shares = enrolment.shares
            require((shares is not None) == (keys.kind in (GUARDIANS, HEIR)), "A4: only a set states shares")
            require(not shares or 1 <= shares.needed <= len(shares.commitments) <= 10, "A4: impossible set")
            require(len(keys.kem_key) == KEM_KEY_BYTES and len(new.sealed_name) <= 512, "A4: wrong length")
            key = holder_id(keys.signing_key, keys.kem_key)
            require(key not in added, "A4: a holder is added twice")
            added[key] = Holder(keys, link.position, shares=shares)
        require(not link.generation or len(link.generation.kem_key) == KEM_KEY_BYTES, "A4: wrong length")
        return added

    def _check_shape(self, link: AccountLink) -> None:
        changes = link.add or link.remove or link.generation
        if link.deletes_account:
            require(not changes, "A6: a deletion does something else")
        elif is_logout(link, self.holders):
            require(not link.add and not link.generation and len(link.remove) == 1, "A6: a logout does something else")
        else:
            require(changes, "A6: the link does nothing")
            require(link.generation or not (link.remove or self._generation_is_due), "A6: no new generation")


def _parse(signed: Signed) -> tuple[AccountLink, bytes]:
    """The link and its hash. The size is checked here because nobody checks a resume link's signature."""
    require(len(signed.payload) <= 262_144, "the account-link is too large")
    link = decode(AccountLink, signed.payload)
    require(link.version <= 2, "the link is of a newer format")
    kinds = {decode(Enrolment, new.enrolment.payload).keys.kind for new in link.add}
    is_new = link.request or link.revives or kinds & {GUARDIANS, HEIR, READER}
    require(link.version == (2 if is_new else 1), "the link's version does not fit its fields")
    return link, digest("account-link", signed.payload)


def _check_first(link: AccountLink) -> None:
    founding = present(link.founding, "A1: no founding")
    require(link.position == 0 and link.generation and link.version == 1, "A1: not a first link")
    follows = link.account or link.previous or link.resumes or link.revives
    changes = link.remove or link.deletes_account or link.release or link.request
    require(not (follows or changes), "A1: a first link has a later link's field")
    require(re.fullmatch(r"[a-z0-9._-]{1,32}", founding.name), "A1: bad name")


def _check_counts(link: AccountLink, active: Holders, added: Holders) -> None:
    removed = set(link.remove)
    require(len(removed) == len(link.remove) and removed <= active.keys(), "A5: removes a holder that is not active")
    kinds = Counter(holder.keys.kind for key, holder in (active | added).items() if key not in removed)
    require(len(added) <= 34 and all(count <= ROOM[kind] for kind, count in kinds.items()), "A5: too many holders")


class Accounts:
    """Verifies each chain once, when it is first needed. A damaged one is kept as far as it is good."""

    def __init__(self, links_of: Callable[[bytes], Iterable[bytes]], problems: Problems) -> None:
        self._links_of = links_of
        self._problems = problems
        self._known: dict[bytes, Account] = {}

    def __getitem__(self, account_id: bytes) -> Account:
        if account_id not in self._known:
            account = self._known[account_id] = Account(account_id)
            with self._problems.at(f"account {account_id.hex()}"):
                for link in self._links_of(account_id):
                    account.extend(decode(Signed, link))
        return self._known[account_id]
