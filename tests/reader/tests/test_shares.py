"""Sheets and the server key open a database, and the reader follows guardians and heirs through a chain."""

import json
import time
from itertools import combinations
from pathlib import Path

from product import Device, read, serve

from heirloom_reader.accounts import Accounts
from heirloom_reader.crypto import digest
from heirloom_reader.errors import Problems
from heirloom_reader.records import Escrow, Signed
from heirloom_reader.recovery import open_escrow
from heirloom_reader.shares import Share, join, server_part, wrapping_key
from heirloom_reader.wire import decode

VECTORS = json.loads((Path(__file__).parents[3] / "docs" / "share-vectors.json").read_text(encoding="utf-8"))


def test_any_two_shares_of_the_vectors_give_the_seed() -> None:
    given, expected = VECTORS["given"], VECTORS["expected"]
    links = [bytes.fromhex(link) for link in given["account_links"]]
    account = Accounts(lambda _: links, Problems())[digest("account-link", decode(Signed, links[0]).payload)]
    signed = decode(Signed, bytes.fromhex(given["escrow"]))
    escrow = decode(Escrow, signed.payload)
    shares = [Share(text) for text in given["shares"]]
    part = server_part(bytes.fromhex(given["server_seed"]), escrow)
    assert ([share.lookup.hex() for share in shares], part.hex()) == (expected["lookups"], expected["server_part"])
    for pair in combinations(shares, 2):
        envelope = open_escrow(wrapping_key(join(account.id, account.holders[escrow.holder], pair), part), signed)
        assert (envelope.seed.hex(), envelope.holder.hex()) == (expected["recovery_seed"], expected["holder_id"])


def test_enough_sheets_read_the_history_before_and_after_others_were_used(tmp_path: Path) -> None:
    ana, bob, heir, found = (Device(tmp_path / name) for name in ("ana", "bob", "heir", "found"))
    code, database = tmp_path / "ana.code", tmp_path / "server" / "server.db"
    with_key = ("--server-key", database.with_name("server.key"))
    with serve(database.parent, recovery_delay="1s") as url:

        def make(role: str, needed: int, count: int) -> list[str]:
            flags = ("--needed", needed, "--sheets", count, "--to", tmp_path / role, "--wait", "1s")
            return ana("recovery", f"set-{role}", *flags, "--code-file", code)[0]["sheets"]

        def claim(device: Device, role: str, sheets: list[str]) -> None:
            command = ("restore", "--server", url, "--name", "ana", f"--{role}")
            device(*command, *(f"--share-file={sheet}" for sheet in sheets), status=5)
            time.sleep(1.5)
            device(*command)

        code.write_text(ana("init", "ana", "--server", url)[0]["recovery_code"])
        bob("init", "bob", "--server", url)
        bob.send("@ana", "before any set")
        guardians, heirs = make("guardians", 3, 5), make("heir", 1, 1)
        ana.send("@bob", "after both")
        reading = read(database, *guardians[2:], *with_key)
        assert (reading.status, reading.errors, reading.lines) == (0, "", ana.history())
        assert read(database, *guardians[:2], guardians[0], *with_key).status == 6
        assert read(database, *guardians).status == 2

        claim(heir, "heir", heirs)
        claim(found, "guardians", guardians[:3])
        heir("logout")
        found.send("@bob", "after both were used")
        reading = read(database, *heirs, *with_key)
        assert (reading.status, reading.errors, reading.lines) == (0, "", found.history())
        assert len(reading.lines) == 3
        assert read(database, *guardians, *with_key).status == 6
