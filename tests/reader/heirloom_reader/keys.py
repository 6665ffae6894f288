"""Opening boxes: "Person keys" and "Epoch keys"."""

from .accounts import Account, Accounts
from .conversations import Conversation
from .crypto import ZEROS, Kem, derive, unseal, verify
from .errors import present, require
from .records import EpochBox, PersonBox, Signed
from .recovery import Envelope
from .sharing import openable_epochs
from .wire import decode


class Keyring:
    """The person keys and epoch keys that a recovery holder can reach, each under its link's hash."""

    def __init__(self, account: Account, envelope: Envelope) -> None:
        self.account = account
        self.person_keys: dict[bytes, bytes] = {}
        self.epoch_keys: dict[bytes, bytes] = {}
        self._holder = envelope.holder
        self._holder_kem = envelope.kem
        self._person_kems: dict[bytes, Kem] = {}

    def add_person_box(self, signed: Signed) -> None:
        box, account = decode(PersonBox, signed.payload), self.account
        require((box.account, box.recipient) == (account.id, self._holder), "the box is for another holder")
        started = present(account.generations.get(box.generation), "the box names an unknown generation")
        recipient = account.holders[box.recipient]
        position = max(started, recipient.added)
        require(box.signer == account.links[position].signer, "the box is not from its link's signer")
        require(not recipient.removed_as_of(position), "the box is for a removed holder")
        verify(signed, "person-box", account.holders[box.signer].keys.signing_key)
        key = self._holder_kem.unbox("person", box.account + box.generation + box.recipient, box.ciphertext)
        require(self._accept(box.generation, key), "the boxed key is not its generation's")
        pending = [box.generation]
        while pending:
            pending += [name for name, older in self._older(pending.pop()) if self._accept(name, older)]

    def _accept(self, name: bytes, key: bytes) -> bool:
        """Keeps a key only if it yields the public key in the chain."""
        generation = link.generation if (link := self.account.starters.get(name)) else None
        kem = Kem(derive(key, "person-kem"))
        if generation is None or kem.public_key != generation.kem_key:
            return False
        self.person_keys[name], self._person_kems[name] = key, kem
        return True

    def _older(self, name: bytes) -> list[tuple[bytes, bytes]]:
        """The pairs in a generation's `sealed_older` whose keys are still lacking."""
        link = self.account.starters[name]
        sealed = present(link.generation, "not a generation").sealed_older
        plain = unseal(derive(self.person_keys[name], "older"), "older", link.previous or ZEROS, sealed)
        require(len(plain) % 64 == 0, "the older keys have the wrong length")
        pairs = [(plain[at : at + 32], plain[at + 32 : at + 64]) for at in range(0, len(plain), 64)]
        return [pair for pair in pairs if pair[0] not in self.person_keys]

    def add_epoch_box(self, signed: Signed, conversation: Conversation, accounts: Accounts) -> None:
        box, account = decode(EpochBox, signed.payload), self.account
        require((box.conversation, box.recipient) == (conversation.id, account.id), "the box is for someone else")
        epoch = present(conversation.known.get(box.epoch), "the box names an unknown epoch")
        if box.is_shared:
            may_open = all(box.epoch in openable_epochs(conversation, it) for it in (box.recipient, box.signer_account))
            require(may_open, "the box is not between accounts that may open its epoch")
        else:
            require({box.recipient, box.signer_account} <= epoch.seats.keys(), "the box is not between members")
        verify(signed, "epoch-box", accounts[box.signer_account].device(box.signer, "box").keys.signing_key)
        if box.generation not in self._person_kems and account.was_resumed():
            return  # That key may have gone with a lost device. Rows that no other box opens are reported.
        kem = present(self._person_kems.get(box.generation), "no key for the box's generation")
        # A lost epoch's pins mean nothing, and a shared one may have none for the recipient. Any generation does then.
        if box.epoch in conversation.by_hash and account.id in epoch.seats:
            current = max(at for at in account.became_current if at <= epoch.seats[account.id].pinned)
            require(account.generations[box.generation] >= current, "the box is for a generation before the pinned one")
        key = kem.unbox("epoch", box.conversation + box.epoch + box.recipient + box.generation, box.ciphertext)
        commitment = derive(key, "commitment", epoch.link.previous or ZEROS)
        require(commitment == epoch.link.commitment, "the boxed key is not its epoch's")
        self.epoch_keys[box.epoch] = key
