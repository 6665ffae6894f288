"""docs/refused.json: the reader takes every valid record, and refuses each of the others for the stated rule."""

import json
from pathlib import Path
from typing import Any

import pytest

from heirloom_reader.accounts import Account, Accounts
from heirloom_reader.conversations import Conversation
from heirloom_reader.crypto import digest
from heirloom_reader.errors import Invalid, Problems
from heirloom_reader.records import Row, Signed
from heirloom_reader.wire import decode

VECTORS = json.loads((Path(__file__).parents[3] / "docs" / "refused.json").read_text(encoding="utf-8"))
Case = dict[str, Any]

# These rules say what an accepted link does, so the record after it is refused under the rule that depends on that.
SHOWN_BY = {"A9": "A3", "A10": "A3", "A12": "A3", "A13": "A3", "C9": "C8"}


def for_each_case(*kinds: str) -> pytest.MarkDecorator:
    cases = {f"{at}-{case['rule']}": case for at, case in enumerate(VECTORS["cases"]) if case["of"] in kinds}
    return pytest.mark.parametrize("case", cases.values(), ids=cases.keys())


def signed(text: str) -> Signed:
    return decode(Signed, bytes.fromhex(text))


def row(text: str) -> Row:
    return decode(Row, bytes.fromhex(text))


def account_id(first_link: str) -> bytes:
    return digest("account-link", signed(first_link).payload)


def account_after(links: list[str]) -> Account:
    account = Account(account_id(links[0]))
    for link in links:
        account.extend(signed(link))
    return account


def group_after(rows: list[str]) -> Conversation:
    chains = {account_id(links[0]): [bytes.fromhex(link) for link in links] for links in VECTORS["accounts"]}
    accounts = Accounts(lambda account: chains.get(account, []), Problems())
    group = Conversation(digest("conversation-link", row(rows[0]).record.payload), accounts)
    for text in rows:
        group.extend(row(text))
    return group


def assert_names_its_rule(case: Case, error: Invalid) -> None:
    named, _, _ = str(error).partition(": ")
    fitting = {case["rule"], SHOWN_BY.get(case["rule"])} if case["accepted"] else {case["rule"]}
    assert fitting.intersection(named.split(", ")), error


def test_the_chains_that_every_case_starts_from_are_valid() -> None:
    for links in VECTORS["accounts"]:
        account_after(links)
    group_after(VECTORS["rows"])


def test_no_kind_of_case_is_left_out() -> None:
    kinds = {case["of"] for case in VECTORS["cases"]}
    assert kinds == {"account", "new account", "generation", "conversation", "new conversation"}


@for_each_case("account")
def test_a_later_account_link_is_refused(case: Case) -> None:
    account = account_after(VECTORS["accounts"][0] + case["accepted"])
    with pytest.raises(Invalid) as refusal:
        account.extend(signed(case["refused"]))
    assert_names_its_rule(case, refusal.value)


@for_each_case("new account")
def test_a_first_account_link_is_refused(case: Case) -> None:
    with pytest.raises(Invalid) as refusal:
        account_after([case["refused"]])
    assert_names_its_rule(case, refusal.value)


@for_each_case("generation")
def test_a_generation_is_not_current(case: Case) -> None:
    account, name = account_after(VECTORS["accounts"][0] + case["accepted"]), bytes.fromhex(case["refused"])
    assert name in account.generations
    assert name != account.current_generation


@for_each_case("conversation")
def test_a_later_conversation_link_is_refused(case: Case) -> None:
    group = group_after(VECTORS["rows"] + case["accepted"])
    with pytest.raises(Invalid) as refusal:
        group.extend(row(case["refused"]))
    assert_names_its_rule(case, refusal.value)


@for_each_case("new conversation")
def test_a_first_conversation_link_is_refused(case: Case) -> None:
    with pytest.raises(Invalid) as refusal:
        group_after([case["refused"]])
    assert_names_its_rule(case, refusal.value)
