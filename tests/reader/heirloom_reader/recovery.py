"""From a recovery code to its holder's keys: "Recovery code", "Envelope" and "Holders"."""

import hmac
import unicodedata
from dataclasses import dataclass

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
        root = argon2.derive(_find_data(text))
        self.lookup = derive(root, "code-lookup")
        self.wrapping_key = derive(root, "code-wrap")


def _find_data(text: str) -> bytes:
    kept = "".join(c for c in unicodedata.normalize("NFKC", text) if c.isalnum())
    values = [ALPHABET.find(c) for c in kept.upper().translate(str.maketrans("OIL", "011"))]
    for start in range(len(values) - 39):
        window = values[start : start + 40]
        if -1 in window:
            continue
        data = bytes(window[:32])
        check = int.from_bytes(digest("code-check", data)[:5])
        if window[32:] == [check >> shift & 31 for shift in range(35, -1, -5)]:
            return data
    raise WrongCode("this is not a recovery code: it needs 8 groups of 5 symbols, with none mistyped")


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


def open_envelope(code: Code, envelope: bytes) -> Envelope:
    header, sealed = envelope[:65], envelope[65:]
    require(header[:1] == b"\x01", "the envelope is not of format 1")
    salt, commitment = header[1:33], header[33:]
    expected = derive(code.wrapping_key, "envelope-commitment", salt)
    require(hmac.compare_digest(commitment, expected), "the envelope does not commit to this code")
    plain = unseal(derive(code.wrapping_key, "envelope", salt), "envelope", header, sealed)
    require(len(plain) == 100, "the envelope has the wrong length")
    return Envelope(plain[:32], plain[32:64], Head(int.from_bytes(plain[64:68]), plain[68:]))


def open_escrow(code: Code, signed: Signed) -> Envelope:
    escrow = decode(Escrow, signed.payload)
    require(escrow.lookup == code.lookup and escrow.passphrase is None, "the escrow is not this code's")
    envelope = open_envelope(code, escrow.envelope)
    require((escrow.account, escrow.holder) == (envelope.account, envelope.holder), "the escrow names another holder")
    verify(signed, "escrow", envelope.signing_key)
    return envelope
