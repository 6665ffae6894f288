"""docs/vectors.json, from the recovery code to the text."""

import json
from pathlib import Path

import pytest

from heirloom_reader.accounts import Accounts
from heirloom_reader.conversations import Conversation, direct_id
from heirloom_reader.crypto import derive, digest
from heirloom_reader.errors import Problems, WrongCode
from heirloom_reader.keys import Keyring
from heirloom_reader.records import Row, Signed
from heirloom_reader.recovery import Code, open_envelope
from heirloom_reader.rows import check_body, check_header, hash_after, message_key, open_body
from heirloom_reader.wire import decode

VECTORS = json.loads((Path(__file__).parents[3] / "docs" / "vectors.json").read_text(encoding="utf-8"))
GIVEN, EXPECTED = VECTORS["given"], VECTORS["expected"]


def given(name: str) -> bytes:
    return bytes.fromhex(GIVEN[name])


def test_every_expected_value() -> None:
    code = Code(GIVEN["recovery_code"])
    envelope = open_envelope(code.wrapping_key, given("envelope"))
    problems = Problems()
    accounts = Accounts(lambda _: [given("account_link")], problems)
    account = accounts[envelope.account]
    assert problems.found == []
    assert account.contains(envelope.head)
    keyring = Keyring(account, envelope)
    keyring.add_person_box(decode(Signed, given("person_box")))
    person_key = keyring.person_keys[account.id]

    link, message = (decode(Row, bytes.fromhex(row)) for row in GIVEN["rows"])
    conversation = Conversation(direct_id(account.id, account.id), accounts)
    conversation.extend(link)
    keyring.add_epoch_box(decode(Signed, given("epoch_box")), conversation, accounts)
    header = check_header(message, conversation, accounts)
    epoch_key = keyring.epoch_keys[header.epoch]
    assert link.hash_before == digest("first-row", conversation.id)
    assert message.hash_before == hash_after(link)

    # Only a sender needs once ids, so the reader has no code for them.
    scope, key = GIVEN["once_scope"].encode(), GIVEN["once_key"].encode()
    computed = {
        "lookup": code.lookup,
        "recovery_seed": envelope.seed,
        "holder_id": envelope.holder,
        "account": account.hashes[0],
        "person_key": person_key,
        "conversation": conversation.id,
        "epoch": conversation.epochs[0].hash,
        "epoch_key": epoch_key,
        "message_key": message_key(epoch_key, header),
        "hash_after_rows": hash_after(message),
        "once_id": derive(person_key, "once", len(scope).to_bytes(4) + scope + key)[:16],
    }
    text = open_body(check_body(message, header), header, epoch_key).text
    assert {name: value.hex() for name, value in computed.items()} | {"text": text} == EXPECTED


def test_a_code_is_found_among_other_words_and_look_alikes() -> None:
    typed = GIVEN["recovery_code"].lower().replace("1", "l").replace("-", " \n").replace("8", "８")
    assert Code(f"Our code, für später: {typed}. Keep it safe.").lookup.hex() == EXPECTED["lookup"]


@pytest.mark.parametrize("text", ["", GIVEN["recovery_code"][:-1], "0" + GIVEN["recovery_code"][1:]])
def test_a_malformed_code_is_refused(text: str) -> None:
    with pytest.raises(WrongCode):
        Code(text)
