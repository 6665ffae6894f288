"""Account chains: rules A1 to A7."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from .crypto import KEM_KEY_BYTES, digest, verify
from .errors import Problems, present, require
from .records import CODE, DEVICE, PASSPHRASE, AccountLink, Enrolment, GuardedChange, Head, HolderKeys, Release, Signed
from .wire import decode


def holder_id(signing_key: bytes, kem_key: bytes) -> bytes:
    return digest("holder", signing_key + kem_key)[:16]


@dataclass(frozen=True)
class Holder:
    keys: HolderKeys
    added: int  # Positions in the chain.
    removed: int | None = None

    def removed_as_of(self, position: int) -> bool:
        return self.removed is not None and self.removed <= position


class Account:
    """The verified links of one account's chain. A link that fails changes nothing."""

    def __init__(self, account_id: bytes) -> None:
        self.id = account_id
        self.name = ""
        self.links: list[AccountLink] = []
        self.hashes: list[bytes] = []
        self.holders: dict[bytes, Holder] = {}
        self.generations: dict[bytes, int] = {}  # Each one's name, and its link's position.
        self._logout_since_generation = False

    def contains(self, head: Head) -> bool:
        return head.position < len(self.hashes) and self.hashes[head.position] == head.hash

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
        if self.links:
            require(link.account == self.id and link.founding is None, "A2: not a later link of this account")
            require((link.position, link.previous) == (len(self.links), self.hashes[-1]), "A2: out of order")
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
        self.holders.update(added)
        for key in active if link.deletes_account else link.remove:
            self.holders[key] = replace(active[key], removed=link.position)
        if link.founding:
            self.name = link.founding.name
        if link.generation:
            self.generations[link_hash] = link.position
        self._logout_since_generation = logout or (self._logout_since_generation and not link.generation)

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
            require(key not in self.holders and key not in added, "A4: a holder is added twice")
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
            require(link.generation or not (link.remove or self._logout_since_generation), "A6: no new generation")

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
    later_only = link.account or link.previous or link.remove or link.deletes_account or link.release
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
