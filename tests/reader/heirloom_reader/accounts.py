"""Account chains: rules A1 to A8."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

from .crypto import KEM_KEY_BYTES, digest, verify
from .errors import Problems, present, require
from .lost_holders import Holder, put_back
from .records import CODE, DEVICE, PASSPHRASE, AccountLink, Enrolment, GuardedChange, Head, Release, Signed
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
        self.holders: dict[bytes, Holder] = {}
        self.generations: dict[bytes, int] = {}  # Each one's name, and its link's position.
        self.starters: dict[bytes, AccountLink] = {}  # The link that started each, lost or not.
        self.current_from: list[int] = []  # The positions at which one became current.
        self._lost: dict[bytes, tuple[Head, bytes]] = {}  # Each lost link's previous link, and its origin.
        self._origins: list[bytes] = []
        self._generation_is_due = False

    def contains(self, head: Head) -> bool:
        return head.position < len(self.hashes) and self.hashes[head.position] == head.hash

    def knows(self, head: Head) -> bool:
        return self.contains(head) or head.hash in self._lost

    def was_resumed(self) -> bool:
        return bool(self._lost)

    def device(self, device_id: bytes, rule: str) -> Holder:
        """A device, past or present."""
        holder = present(self.holders.get(device_id), f"{rule}: the signer is not in its account's chain")
        require(holder.keys.kind == DEVICE, f"{rule}: the signer is not a device")
        return holder

    def extend(self, signed: Signed) -> None:
        link, link_hash = decode(AccountLink, signed.payload), digest("account-link", signed.payload)
        require(link.version == 1, "the link is of another format")
        active = {key: holder for key, holder in self.holders.items() if holder.removed is None}
        added = self._enrolled(link)
        require(not added.keys() & self.holders.keys(), "A4: a holder is added twice")
        if self.links:
            require(link.account == self.id and link.founding is None, "A2: not a later link of this account")
            require((link.position, link.previous) == (len(self.links), self.hashes[-1]), "A2: out of order")
            if link.resumes:
                return self._resume(link, link_hash, link.resumes)
            signer = present(active.get(link.signer), "A3: the signer is not active")
        else:
            require(link_hash == self.id, "the first link's hash is not the account's id")
            signer = _check_first(link, added)
        verify(signed, "account-link", signer.keys.signing_key)
        _check_counts(link, active, added)
        logout = signer.keys.kind == DEVICE and link.signer in link.remove
        self._check_shape(link, logout)
        self._check_guard(link, signer, active, added)

        self.links.append(link)
        self.hashes.append(link_hash)
        self._origins.append(link_hash)
        self.holders.update(added)
        for key in active if link.deletes_account else link.remove:
            self.holders[key] = replace(active[key], removed=link.position)
        if link.founding:
            self.name = link.founding.name
        if link.generation:
            self.generations[link_hash], self.starters[link_hash] = link.position, link
            self.current_from.append(link.position)
        self._generation_is_due = logout or (self._generation_is_due and not link.generation)

    def _resume(self, link: AccountLink, link_hash: bytes, signed: Signed) -> None:
        lost, name = decode(AccountLink, signed.payload), digest("account-link", signed.payload)
        extra = link.add or link.remove or link.generation or link.deletes_account or link.release
        require(not extra and link.signer == lost.signer, "A8: a resume link says something of its own")
        require(lost.version == 1 and lost.account == self.id and lost.founding is None, "A8: not this account's link")
        previous = Head(lost.position - 1, lost.previous or b"")
        require(lost.position and self.knows(previous), "A8: the link before the lost one is unknown")
        require(not self.knows(Head(lost.position, name)) and not self.links[-1].deletes_account, "A8: too late")
        origin = name
        if lost.resumes:
            inner = digest("account-link", lost.resumes.payload)
            require(inner in self._lost or inner in self.hashes, "A8: the link inside it is not back yet")
            origin = self._lost[inner][1] if inner in self._lost else inner
        else:
            self._take_effect(signed, lost, name, previous)
        self._lost[name] = (previous, origin)
        self.links.append(replace(link, deletes_account=lost.deletes_account and not lost.resumes))
        self.hashes.append(link_hash)
        self._origins.append(origin)
        self._generation_is_due = True

    def _take_effect(self, signed: Signed, lost: AccountLink, name: bytes, fork: Head) -> None:
        ancestors, position = set(), len(self.links)
        while not self.contains(fork):
            fork, origin = self._lost[fork.hash]
            ancestors.add(origin)
        signer = present(self.holders.get(lost.signer), "A8: the signer is unknown")
        require(not signer.removed_as_of(fork.position), "A8: the signer had been removed")
        verify(signed, "account-link", signer.keys.signing_key)
        require(set(lost.remove) <= self.holders.keys(), "A8: removes an unknown holder")
        seen = {at for at, origin in enumerate(self._origins) if origin in ancestors}
        signers = [link.signer for link in self.links]
        outcome = put_back(lost, self._enrolled(lost), self.holders, signers, fork.position, seen)
        self.holders = outcome.holders
        if lost.generation:
            self.generations[name], self.starters[name] = position, lost
        if (lost.generation and outcome.key_is_safe) or outcome.key_is_exposed:
            self.current_from.append(position)

    def _enrolled(self, link: AccountLink) -> dict[bytes, Holder]:
        added: dict[bytes, Holder] = {}
        expected = (self.id, None) if self.links else (None, link.signer)
        for new in link.add:
            enrolment = decode(Enrolment, new.enrolment.payload)
            keys = enrolment.keys
            verify(new.enrolment, "enrolment", keys.signing_key)  # A4. Only a point can verify.
            require((enrolment.account, enrolment.founder) == expected, "A4: an enrolment is for another account")
            require(keys.kind in (DEVICE, CODE, PASSPHRASE), "A4: unknown kind of holder")
            require(len(keys.kem_key) == KEM_KEY_BYTES and len(new.sealed_name) <= 512, "A4: wrong length")
            key = holder_id(keys.signing_key, keys.kem_key)
            require(key not in added, "A4: a holder is added twice")
            added[key] = Holder(keys, link.position)
        require(not link.generation or len(link.generation.kem_key) == KEM_KEY_BYTES, "A4: wrong length")
        return added

    def _check_shape(self, link: AccountLink, logout: bool) -> None:
        changes = link.add or link.remove or link.generation
        if link.deletes_account:
            require(not changes, "A6: a deletion does something else")
        elif logout:
            require(not link.add and not link.generation and len(link.remove) == 1, "A6: a logout does something else")
        else:
            require(changes, "A6: the link does nothing")
            require(link.generation or not (link.remove or self._generation_is_due), "A6: no new generation")

    def _check_guard(
        self, link: AccountLink, signer: Holder, active: dict[bytes, Holder], added: dict[bytes, Holder]
    ) -> None:
        adds = [key for key, holder in added.items() if holder.keys.kind != DEVICE]
        removes = [key for key in link.remove if active[key].keys.kind != DEVICE]
        recoverable = any(holder.keys.kind != DEVICE for holder in active.values())
        if signer.keys.kind == DEVICE and recoverable and (adds or removes or link.deletes_account):
            # The release's signature is the server's to check.
            release = present(link.release, "A7: a guarded link has no release")
            require(len(release.payload) <= 2048, "A7: the release is too large")
            change = GuardedChange(self.id, link.signer, adds, removes, link.deletes_account)
            require(decode(Release, release.payload).change == change, "A7: the release is for another change")
        else:
            require(link.release is None, "A7: an unguarded link has a release")


def _check_first(link: AccountLink, added: dict[bytes, Holder]) -> Holder:
    founding = present(link.founding, "A1: no founding")
    require(link.position == 0 and link.generation, "A1: not a first link")
    later_only = link.account or link.previous or link.remove or link.deletes_account or link.release or link.resumes
    require(not later_only, "A1: a first link has a later link's field")
    require(re.fullmatch(r"[a-z0-9._-]{1,32}", founding.name), "A1: bad name")
    signer = present(added.get(link.signer), "A1: the link does not add its signer")
    require(signer.keys.kind == DEVICE, "A1: the signer is not a device")
    return signer


def _check_counts(link: AccountLink, active: dict[bytes, Holder], added: dict[bytes, Holder]) -> None:
    removed = set(link.remove)
    require(len(removed) == len(link.remove) and removed <= active.keys(), "A5: removes a holder that is not active")
    kinds = Counter(holder.keys.kind for key, holder in (active | added).items() if key not in removed)
    # This bounds the link's additions at 34 too.
    require(kinds[DEVICE] <= 32 and kinds[CODE] <= 1 and kinds[PASSPHRASE] <= 1, "A5: too many holders")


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
