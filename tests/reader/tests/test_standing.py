"""Which amendments count and stand, in cases that the command never writes."""

from dataclasses import replace

import pytest
from nacl.bindings import crypto_aead_xchacha20poly1305_ietf_encrypt

from heirloom_reader.accounts import Accounts
from heirloom_reader.amendments import Amendments, DisplayNames
from heirloom_reader.crypto import derive, label, u64
from heirloom_reader.errors import Problems
from heirloom_reader.records import Body, Edit, Profile, Target
from heirloom_reader.wire import decode

ANA, BOB, KEY = b"a" * 32, b"b" * 32, b"k" * 32
TARGET = Target(2, ANA, bytes(16))
Sent = tuple[bytes, int, int, bytes]  # An edit's account, revision, first time and text.


@pytest.mark.parametrize(
    ("edits", "shown"),
    [
        pytest.param([(ANA, 2, 10, b"high"), (ANA, 1, 20, b"low")], "high", id="the highest revision"),
        pytest.param([(ANA, 1, 20, b"late"), (ANA, 1, 10, b"early")], "late", id="at a tie, the later"),
        pytest.param([(ANA, 1 << 53, 10, b"fits"), (ANA, (1 << 53) + 1, 20, b"over")], "fits", id="at most 2^53"),
        pytest.param([(BOB, 1, 10, b"forged")], None, id="only the author's"),
        pytest.param([(ANA, 1, 10, b"older"), (ANA, 2, 20, b"\xff")], None, id="as sent, if not UTF-8"),
        pytest.param([(ANA, 1, 10, b"x" * 65_537)], None, id="as sent, if too long"),
    ],
)
def test_the_edit_that_shows(edits: list[Sent], shown: str | None) -> None:
    amendments, nonce = Amendments(Accounts(lambda _: [], Problems())), bytes(24)
    for account, revision, time, text in edits:
        associated = label("seal/edit") + u64(revision)
        sealed = nonce + crypto_aead_xchacha20poly1305_ietf_encrypt(text, associated, nonce, derive(KEY, "edit"))
        amendments.add(account, replace(decode(Body, b""), edit=Edit(TARGET, revision, sealed)), time)
    edited = amendments.edited((ANA, TARGET.id), KEY)
    assert (edited and edited.text) == shown


@pytest.mark.parametrize(
    "newer",
    [
        pytest.param(Profile(2, "@bob", None), id="a bad name"),
        pytest.param(Profile(2, "Newer", b"\x89PNG"), id="not a JPEG"),
        pytest.param(Profile(2, "Newer", b"\xff\xd8\xff".ljust(24_577)), id="too large a picture"),
        pytest.param(decode(Profile, b"\x08" + b"\xff" * 9 + b"\x01"), id="the highest revision that can be encoded"),
    ],
)
def test_a_profile_that_does_not_count_leaves_the_older_one(newer: Profile) -> None:
    names = DisplayNames()
    names.add_profile(ANA, Profile(1, "Older", b"\xff\xd8\xff"), 10)
    names.add_profile(ANA, newer, 20)
    assert names.of(ANA) == "Older"
