"""From a recovery code to its holder's keys: "Recovery code", "Envelope" and "Holders"."""

import hmac
import unicodedata
from dataclasses import dataclass
from typing import Literal

from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from nacl.signing import SigningKey

from .accounts import holder_id
from .crypto import Kem, derive, digest, label, unseal, verify
from .errors import WrongCode, require
from .records import Escrow, Head, Signed
from .wire import decode

ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"


class Code:
    def __init__(self, text: str) -> None:
        argon2 = Argon2id(salt=label("salt/code"), length=32, iterations=2, lanes=1, memory_cost=19_456)
        root = argon2.derive(find_data(text, "recovery code"))
        self.lookup = derive(root, "code-lookup")
        self.wrapping_key = derive(root, "code-wrap")


def find_data(text: str, what: Literal["recovery code", "share"]) -> bytes:
    """The two are written alike, and differ in which bits of the hash check them."""
    skipped = 5 if what == "share" else 0
    kept = "".join(c for c in unicodedata.normalize("NFKC", text) if c.isalnum())
    values = [ALPHABET.find(c) for c in kept.upper().translate(str.maketrans("OIL", "011"))]
    for start in range(len(values) - 39):
        window = values[start : start + 40]
        if -1 in window:
            continue
        data = bytes(window[:32])
        check = int.from_bytes(digest("code-check", data)[skipped : skipped + 5])
        if window[32:] == [check >> shift & 31 for shift in range(35, -1, -5)]:
            return data
    raise WrongCode(f"this is not a {what}: it needs 8 groups of 5 symbols, with none mistyped")


@dataclass(frozen=True)
class Envelope:
    seed: bytes
    account: bytes
    head: Head

    @property
    def signing_key(self) -> bytes:
        return bytes(SigningKey(derive(self.seed, "holder-signing")).verify_key)

    @property
    def kem(self) -> Kem:
        return Kem(derive(self.seed, "holder-kem"))

    @property
    def holder(self) -> bytes:
        return holder_id(self.signing_key, self.kem.public_key)


def open_envelope(wrapping_key: bytes, envelope: bytes) -> Envelope:
    header, sealed = envelope[:65], envelope[65:]
    require(header[:1] == b"\x01", "the envelope is not of format 1")
    salt, commitment = header[1:33], header[33:]
    expected = derive(wrapping_key, "envelope-commitment", salt)
    require(hmac.compare_digest(commitment, expected), "the envelope does not commit to this key")
    plain = unseal(derive(wrapping_key, "envelope", salt), "envelope", header, sealed)
    require(len(plain) == 100, "the envelope has the wrong length")
    return Envelope(plain[:32], plain[32:64], Head(int.from_bytes(plain[64:68]), plain[68:]))


def open_escrow(wrapping_key: bytes, signed: Signed) -> Envelope:
    escrow = decode(Escrow, signed.payload)
    envelope = open_envelope(wrapping_key, escrow.envelope)
    require((escrow.account, escrow.holder) == (envelope.account, envelope.holder), "the escrow names another holder")
    verify(signed, "escrow", envelope.signing_key)
    return envelope
