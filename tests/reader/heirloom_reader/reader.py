"""The whole path, from a recovery code to every conversation of its account."""

from collections.abc import Iterator

from .accounts import Accounts
from .crypto import derive, u64, unpad, unseal
from .database import Database
from .errors import Problems, WrongCode, present, require
from .history import History, Line
from .keys import Keyring
from .records import CODE, SealedVault, Signed, Vault
from .recovery import Code, open_escrow
from .undeletions import Undeletions
from .wire import decode


def read(db: Database, code: Code, problems: Problems) -> Iterator[Line]:
    accounts = Accounts(db.account_links, problems)
    keyring = _recover(db, code, accounts, problems)
    conversations = set(db.inbox(keyring.account.id))
    for vault in db.vaults(keyring.account.id):
        with problems.at("vault"):
            # The inbox is only the server's word; the vault shows if it leaves a conversation out.
            for hidden in sorted(_noted_conversations(decode(SealedVault, vault), keyring) - conversations):
                problems.add(f"conversation {hidden.hex()}", "in the vault, but not in the inbox")
                conversations.add(hidden)
    undeletions = Undeletions(keyring.account)
    for undeletion in db.undeletions(keyring.account.id):
        with problems.at("undeletion"):
            undeletions.add(decode(Signed, undeletion))
    for conversation in sorted(conversations):
        yield from History(conversation, db, accounts, keyring, undeletions, problems).lines()


def _recover(db: Database, code: Code, accounts: Accounts, problems: Problems) -> Keyring:
    escrows = db.escrows(code.lookup)
    if not escrows:
        raise WrongCode("this database does not know the recovery code: it was replaced, or is for another server")
    envelope = open_escrow(code, decode(Signed, escrows[0]))
    account = accounts[envelope.account]
    require(not problems.found, "the account's own chain does not verify")
    require(account.knows(envelope.head), "the account's chain lacks the envelope's head")
    holder = present(account.holders.get(envelope.holder), "the account's chain lacks the code's holder")
    require(holder.keys.kind == CODE, "the envelope's holder is not a code")
    if not holder.is_active:
        raise WrongCode("this recovery code was replaced, or its account was deleted")
    keyring = Keyring(account, envelope)
    for box in db.person_boxes(account.id, envelope.holder):
        with problems.at("person box"):
            keyring.add_person_box(decode(Signed, box))
    for name, position in account.generations.items():
        if name not in keyring.person_keys and not account.was_resumed():
            problems.add(f"account {account.id.hex()}", f"no key for the generation of link {position}")
    return keyring


def _noted_conversations(sealed: SealedVault, keyring: Keyring) -> set[bytes]:
    key = present(keyring.person_keys.get(sealed.generation), "no key for its generation")
    context = keyring.account.id + sealed.generation + u64(sealed.version)
    vault = decode(Vault, unpad(unseal(derive(key, "vault"), "vault", context, sealed.ciphertext)))
    standing = {entry.key: entry.value for entry in sorted(vault.entries, key=lambda entry: entry.counter)}
    prefix = b"conversation/"
    return {name.removeprefix(prefix) for name, value in standing.items() if value and name.startswith(prefix)}
