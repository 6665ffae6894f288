"""The operations under "Conventions". Every primitive is a library's."""

import hashlib

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.mlkem import MLKEM768PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from nacl.bindings import crypto_aead_xchacha20poly1305_ietf_decrypt
from nacl.exceptions import CryptoError
from nacl.signing import VerifyKey

from .errors import Invalid, require
from .records import Signed

ZEROS = bytes(32)
KEM_KEY_BYTES = 1216
_SUITE = hpke.Suite(hpke.KEM.MLKEM768_X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)
_MOST_BYTES = {
    "account-link": 262_144,
    "conversation-link": 262_144,
    "request": 8192,
    "enrolment": 2048,
    "escrow": 16_384,
    "person-box": 2048,
    "epoch-box": 2048,
    "header": 1024,
    "carrier": 256,
    "undeletion": 256,
    "marker": 1024,
    "mark": 1024,
}


def u64(number: int) -> bytes:
    return (number % (1 << 64)).to_bytes(8)  # A time before 1970 is in two's complement.


def label(name: str) -> bytes:
    return f"heirloom/v1/{name}\0".encode("ascii")


def digest(name: str, message: bytes) -> bytes:
    return hashlib.sha256(label(f"hash/{name}") + message).digest()


def derive(key: bytes, name: str, context: bytes = b"") -> bytes:
    return HKDF(SHA256(), length=32, salt=None, info=label(f"key/{name}") + context).derive(key)


def unseal(key: bytes, name: str, context: bytes, sealed: bytes) -> bytes:
    require(len(sealed) >= 24 + 16, f"the sealed {name} is cut short")
    associated = label(f"seal/{name}") + context
    try:
        return crypto_aead_xchacha20poly1305_ietf_decrypt(sealed[24:], associated, sealed[:24], key)
    except CryptoError:
        raise Invalid(f"the sealed {name} does not open") from None


def unpad(padded: bytes) -> bytes:
    trimmed = padded.rstrip(b"\0")
    require(trimmed.endswith(b"\x80"), "bad padding")
    return trimmed[:-1]


def verify(signed: Signed, name: str, public_key: bytes) -> None:
    """Uses libsodium, because OpenSSL accepts the small-order points that the specification refuses."""
    require(len(signed.payload) <= _MOST_BYTES[name], f"the {name} is too large")
    try:
        VerifyKey(public_key).verify(label(f"sign/{name}") + signed.payload, signed.signature)
    except CryptoError:
        raise Invalid(f"bad signature on the {name}") from None


class Kem:
    """`Kem(s)`. The library takes X-Wing's two halves, so the seed is expanded here."""

    def __init__(self, seed: bytes) -> None:
        expanded = hashlib.shake_256(seed).digest(96)
        lattice = MLKEM768PrivateKey.from_seed_bytes(expanded[:64])
        curve = X25519PrivateKey.from_private_bytes(expanded[64:])
        self.public_key = lattice.public_key().public_bytes_raw() + curve.public_key().public_bytes_raw()
        self._private_key = hpke.MLKEM768X25519PrivateKey(lattice, curve)

    def unbox(self, name: str, context: bytes, box: bytes) -> bytes:
        require(len(box) == 1120 + 32 + 16, f"the {name} box has the wrong length")
        try:
            return _SUITE.decrypt(box, self._private_key, info=label(f"box/{name}") + context)
        except (InvalidTag, ValueError):
            raise Invalid(f"the {name} box does not open") from None
