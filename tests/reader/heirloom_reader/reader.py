"""The whole path, from a recovery code or from shares to every conversation of its account."""

from collections.abc import Iterator
from dataclasses import dataclass

from .accounts import Accounts
from .amendments import DisplayNames
from .crypto import derive, u64, unpad, unseal
from .database import Database
from .errors import Problems, WrongCode, present, require
from .history import History, Line
from .keys import Keyring
from .records import CODE, GUARDIANS, HEIR, Escrow, SealedVault, Signed, Vault
from .recovery import Code, Envelope, open_escrow
from .shares import Share, join, server_part, wrapping_key
from .undeletions import Undeletions
from .wire import decode


@dataclass(frozen=True)
class Sheets:
    shares: list[Share]
    server_seed: bytes


def read(db: Database, secret: Code | Sheets, problems: Problems) -> Iterator[Line]:
    accounts = Accounts(db.account_links, problems)
    if isinstance(secret, Code):
        keyring = _recover(db, _open_with_code(db, secret), (CODE,), accounts, problems)
    else:
        keyring = _recover(db, _open_with_sheets(db, secret), (GUARDIANS, HEIR), accounts, problems)
    conversations = set(db.inbox(keyring.account.id))
    names = DisplayNames()
    for vault in db.vaults(keyring.account.id):
        with problems.at("vault"):
            entries = _open_vault(decode(SealedVault, vault), keyring)
            names.add_vault(keyring.account.id, entries)
            # The inbox is only the server's word; the vault shows if it leaves a conversation out.
            for hidden in sorted(_noted_conversations(entries) - conversations):
                problems.add(f"conversation {hidden.hex()}", "in the vault, but not in the inbox")
                conversations.add(hidden)
    undeletions = Undeletions(keyring.account)
    for undeletion in db.undeletions(keyring.account.id):
        with problems.at("undeletion"):
            undeletions.add(decode(Signed, undeletion))
    lines: list[Line] = []
    for conversation in sorted(conversations):
        lines += History(conversation, db, accounts, keyring, undeletions, names, problems).lines()
    # A profile holds in every conversation, so no name is settled until all of them have been read.
    for line in lines:
        author = line["from_account"]
        yield line | {"from_display_name": names.of(bytes.fromhex(author)) if isinstance(author, str) else None}


def _open_with_code(db: Database, code: Code) -> Envelope:
    escrows = db.escrows(code.lookup)
    if not escrows:
        raise WrongCode("this database does not know the recovery code: it was replaced, or is for another server")
    signed = decode(Signed, escrows[0])
    escrow = decode(Escrow, signed.payload)
    require(escrow.lookup == code.lookup and escrow.passphrase is None, "the escrow is not this code's")
    return open_escrow(code.wrapping_key, signed)


def _open_with_sheets(db: Database, sheets: Sheets) -> Envelope:
    """A share does not say whose it is, so every set is tried. Damage to other people's records is passed over."""
    passed_over = Problems()
    accounts = Accounts(db.account_links, passed_over)
    sets = []
    for stored in db.escrows_without_lookup():
        with passed_over.at("escrow"):
            signed = decode(Signed, stored)
            escrow = decode(Escrow, signed.payload)
            holder = escrow.shares and accounts[escrow.account].holders.get(escrow.holder)
            if holder and any(share.number_in(escrow.account, holder) for share in sheets.shares):
                sets.append((signed, escrow, holder))
    if len(sets) != 1:
        raise WrongCode("these shares are not of one set that this database knows: it may have been replaced or used")
    signed, escrow, holder = sets[0]
    secret = join(escrow.account, holder, sheets.shares)
    return open_escrow(wrapping_key(secret, server_part(sheets.server_seed, escrow)), signed)


def _recover(
    db: Database, envelope: Envelope, kinds: tuple[int, ...], accounts: Accounts, problems: Problems
) -> Keyring:
    account = accounts[envelope.account]
    require(not problems.found, "the account's own chain does not verify")
    require(account.knows(envelope.head), "the account's chain lacks the envelope's head")
    holder = present(account.holders.get(envelope.holder), "the account's chain lacks the envelope's holder")
    require(holder.keys.kind in kinds, "the envelope's holder is of another kind")
    if not holder.is_active:
        raise WrongCode("this recovery code or set was replaced, or its account was deleted")
    keyring = Keyring(account, envelope)
    for box in db.person_boxes(account.id, envelope.holder):
        with problems.at("person box"):
            keyring.add_person_box(decode(Signed, box))
    for name, position in account.generations.items():
        if name not in keyring.person_keys and not account.was_resumed():
            problems.add(f"account {account.id.hex()}", f"no key for the generation of link {position}")
    return keyring


def _open_vault(sealed: SealedVault, keyring: Keyring) -> dict[bytes, bytes]:
    key = present(keyring.person_keys.get(sealed.generation), "no key for its generation")
    context = keyring.account.id + sealed.generation + u64(sealed.version)
    vault = decode(Vault, unpad(unseal(derive(key, "vault"), "vault", context, sealed.ciphertext)))
    return {entry.key: entry.value for entry in sorted(vault.entries, key=lambda entry: entry.counter)}


def _noted_conversations(standing: dict[bytes, bytes]) -> set[bytes]:
    prefix = b"conversation/"
    return {name.removeprefix(prefix) for name, value in standing.items() if value and name.startswith(prefix)}
