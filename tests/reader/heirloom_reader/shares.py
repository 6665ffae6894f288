"""From enough shares and the server key to a set's wrapping key: "Shares"."""

from collections.abc import Iterable
from functools import reduce

from nacl.signing import SigningKey

from .crypto import derive, digest, unseal
from .errors import WrongCode, present, require
from .holders import Holder
from .records import Escrow, ShareCommitment
from .recovery import find_data


class Share:
    def __init__(self, text: str) -> None:
        self.bytes = reduce(lambda number, symbol: number << 5 | symbol, find_data(text, "share"), 0).to_bytes(20)
        self.lookup = derive(self.bytes, "share-lookup")

    def number_in(self, account: bytes, holder: Holder) -> int | None:
        stated = present(holder.shares, "the escrow's holder has no shares")
        locator = digest("share-locator", self.lookup)[:16]
        for number, commitment in enumerate(stated.commitments, start=1):
            context = account + b"".join(it.to_bytes(4) for it in (holder.keys.kind, stated.needed, number))
            if commitment == ShareCommitment(locator, derive(self.bytes, "share-commitment", context)):
                return number
        return None


def read_server_seed(text: str) -> bytes:
    try:
        name, digits = text.split()
        key = bytes.fromhex(digits)
    except ValueError:
        name, key = "", b""
    if name != "heirloom-server-key-1" or len(key) < 32:
        raise WrongCode("this is not a server key")
    return key[:32]


def join(account: bytes, holder: Holder, shares: Iterable[Share]) -> bytes:
    """The shared secret."""
    stated = present(holder.shares, "the escrow's holder has no shares")
    points = {number: share.bytes for share in shares if (number := share.number_in(account, holder))}
    if len(points) < stated.needed:
        raise WrongCode(f"these are {len(points)} different shares of the set, and it needs {stated.needed}")
    chosen = list(points)[: stated.needed]
    secret = bytearray(20)
    for x in chosen:
        weight = reduce(_times, (_times(other, _inverse(other ^ x)) for other in chosen if other != x), 1)
        for at, byte in enumerate(points[x]):
            secret[at] ^= _times(weight, byte)
    claim_key = SigningKey(derive(bytes(secret), "claim-signing")).verify_key
    require(bytes(claim_key) == stated.claim_key, "the shares do not give the set's secret")
    return bytes(secret)


def server_part(server_seed: bytes, escrow: Escrow) -> bytes:
    sealed = present(escrow.shares, "the escrow has no server's part").sealed_part
    return unseal(derive(server_seed, "server-part"), "server-part", escrow.account + escrow.holder, sealed)


def wrapping_key(secret: bytes, part: bytes) -> bytes:
    return derive(secret + part, "shares-wrap")


def _times(left: int, right: int) -> int:
    """In GF(256). It does not run in constant time."""
    product = 0
    for bit in range(8):
        product ^= left if right >> bit & 1 else 0
        left = left << 1 ^ (0x11B if left & 0x80 else 0)
    return product


def _inverse(value: int) -> int:
    return next(other for other in range(1, 256) if _times(value, other) == 1)
