"""Damaged copies of the database, and codes that must not work."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import World
from product import Device, Reading, read, serve

from heirloom_reader.records import Signed
from heirloom_reader.wire import decode

ROW = "conversation = (SELECT key FROM conversations WHERE id = :conversation) AND seq = :seq"


def flip(blob: bytes) -> bytes:
    return blob[:-1] + bytes([blob[-1] ^ 1])


def flip_signature(record: bytes) -> bytes:
    signature = decode(Signed, record).signature
    return record.replace(signature, flip(signature))


@dataclass
class Copy:
    world: World
    path: Path
    connection: sqlite3.Connection

    def line(self, text: str) -> dict[str, object]:
        return next(line for line in self.world.histories["ana"] if line["text"] == text)

    def damage(self, statement: str, text: str = "a reply") -> Reading:
        """Runs a statement in which `ROW` is the message with that text, and then reads as ana."""
        line = self.line(text)
        values = {"conversation": bytes.fromhex(str(line["conversation"])), "seq": line["seq"]}
        with self.connection:
            assert self.connection.execute(statement, values).rowcount > 0
        return read(self.path, self.world.code("ana"))


@pytest.fixture
def copy(world: World, tmp_path: Path) -> Iterator[Copy]:
    path = tmp_path / "server.db"
    with closing(sqlite3.connect(world.database)) as source, closing(sqlite3.connect(path)) as connection:
        source.backup(connection)
        connection.create_function("flip", 1, flip)
        connection.create_function("flip_signature", 1, flip_signature)
        yield Copy(world, path, connection)


@pytest.mark.parametrize(("body", "rule"), [("flip(body)", "M5"), ("NULL", "M6")])
def test_a_flipped_or_withheld_body_spoils_only_its_row(copy: Copy, body: str, rule: str) -> None:
    reading = copy.damage(f"UPDATE messages SET body = {body} WHERE {ROW}")
    assert reading.status == 4 and rule in reading.errors
    victim, spoilt = copy.line("a reply"), {"kind": "unreadable", "text": None, "reply_to": None, "starred": False}
    assert reading.lines == [line | spoilt if line is victim else line for line in copy.world.histories["ana"]]


@pytest.mark.parametrize("text", ["a reply", "seen: after another removal"], ids=["middle", "newest"])
def test_a_dropped_row_is_reported(copy: Copy, text: str) -> None:
    reading = copy.damage(f"DELETE FROM messages WHERE {ROW}", text)
    assert reading.status == 4 and "missing" in reading.errors
    assert reading.lines == [line for line in copy.world.histories["ana"] if line["text"] != text]


def test_a_changed_time_breaks_the_hashes_but_hides_nothing(copy: Copy) -> None:
    reading = copy.damage(f"UPDATE messages SET accepted_at = accepted_at + 1 WHERE {ROW}")
    assert reading.status == 4 and "running hash" in reading.errors and "checkpoint" in reading.errors
    assert reading.lines == copy.world.histories["ana"]


def test_a_row_with_a_bad_signature_is_listed_as_the_command_lists_it(copy: Copy, tmp_path: Path) -> None:
    reading = copy.damage(f"UPDATE messages SET record = flip_signature(record) WHERE {ROW}")
    shutil.copy(copy.world.database.with_name("server.key"), tmp_path)
    with serve(tmp_path) as url:
        device = Device(tmp_path / "device")
        device("restore", "--server", url, "--code-file", copy.world.code("ana"), status=4)
        assert reading.lines == device.history()
    assert [line["from"] for line in reading.lines if line["kind"] == "unreadable"] == [None]


def test_a_replay_is_not_listed(copy: Copy) -> None:
    earlier = f"SELECT record, body FROM messages WHERE {ROW} - 1"
    text = "seen: after another removal"
    reading = copy.damage(f"UPDATE messages SET (record, body) = ({earlier}) WHERE {ROW}", text)
    assert reading.status == 4 and "replay" in reading.errors
    assert reading.lines == [line for line in copy.world.histories["ana"] if line["text"] != text]


@pytest.mark.parametrize(
    ("table", "column", "where", "name"),
    [
        ("escrows", "escrow", "TRUE", "escrow"),
        ("account_links", "link", "position = 2", "account-link"),
        ("person_boxes", "box", "TRUE", "person-box"),
        ("epoch_boxes", "box", "TRUE", "epoch-box"),
        ("messages", "record", "id IS NULL AND seq > 1", "conversation-link"),
        ("messages", "record", ROW, "header"),
        ("messages", "deletion", "deletion IS NOT NULL", "header"),
        ("marks", "mark", "TRUE", "mark"),
        ("markers", "marker", "TRUE", "marker"),
    ],
    ids=lambda value: value.split()[0],
)
def test_every_signature_is_checked(copy: Copy, table: str, column: str, where: str, name: str) -> None:
    reading = copy.damage(f"UPDATE {table} SET {column} = flip_signature({column}) WHERE {where}")
    assert reading.status == 4 and f"bad signature on the {name}\n" in reading.errors


def test_the_vault_shows_conversations_left_out_of_the_inbox(copy: Copy) -> None:
    reading = copy.damage("DELETE FROM inbox")
    assert reading.status == 4 and "not in the inbox" in reading.errors


@pytest.mark.parametrize("name", ["replaced", "dee"])
def test_a_replaced_code_or_a_deleted_account_exits_6(copy: Copy, name: str) -> None:
    reading = read(copy.path, copy.world.code(name))
    assert (reading.status, reading.lines) == (6, []) and "replaced" in reading.errors


def test_a_malformed_code_exits_6(world: World, tmp_path: Path) -> None:
    (tmp_path / "code").write_bytes(b"\xff not a code")
    reading = read(world.database, tmp_path / "code")
    assert reading.status == 6 and "not a recovery code" in reading.errors


def test_a_missing_database_exits_1_and_is_not_created(world: World, tmp_path: Path) -> None:
    assert read(tmp_path / "none.db", world.code("ana")).status == 1
    assert not (tmp_path / "none.db").exists()
