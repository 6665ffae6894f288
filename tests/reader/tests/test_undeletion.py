"""The reader and the command agree on what an undeletion brings back."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from product import Device, Reading, admin, read, restore_backup, serve
from test_damage import flip_signature

from heirloom_reader.records import Mark, Signed
from heirloom_reader.wire import decode


class Theft:
    """Bob has sent Ana three messages, two of them since a backup. Her phone and her stolen laptop each deleted one."""

    def __init__(self, root: Path, url: str) -> None:
        self.phone, laptop, self.bob = (Device(root / name) for name in ("phone", "laptop", "bob"))
        self.code, self.database = root / "code", root / "server" / "server.db"
        self.code.write_text(self.phone("init", "ana", "--server", url)[0]["recovery_code"])
        laptop("restore", "--server", url, "--code-file", self.code, "--device-name", "laptop")
        self.bob("init", "bob", "--server", url)
        self.bob.send("@ana", "kept")
        admin("backup", "--data", root / "server", "--to", root / "backup")
        self.phone("delete", "@bob", self.bob.send("@ana", "deleted by ana"), "--for", "me")
        laptop("delete", "@bob", self.bob.send("@ana", "deleted by the thief"), "--for", "me")
        self.phone("sync")

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.database)) as connection, connection:
            connection.create_function("flip_signature", 1, flip_signature)
            yield connection

    def undelete(self, *flags: str) -> None:
        """The server drops the marks that become void. They are stored again, so that the reader has to judge them."""
        laptop = self.phone("device", "remove", "laptop")[0]["device"]
        with self.connect() as connection:
            marks = connection.execute("SELECT * FROM marks").fetchall()
        self.phone("device", "undelete", laptop, *flags)
        with self.connect() as connection:
            connection.executemany(f"INSERT OR IGNORE INTO marks VALUES ({', '.join('?' * len(marks[0]))})", marks)

    def agreed_texts(self) -> list[str]:
        history, reading = self.phone.history(), read(self.database, self.code)
        assert (reading.status, reading.errors, reading.lines) == (0, "", history)
        return texts(reading)


def texts(reading: Reading) -> list[str]:
    return [line["text"] for line in reading.lines]


def test_an_undeletion_voids_only_the_marks_of_the_device_that_it_names(tmp_path: Path) -> None:
    with serve(tmp_path / "server") as url:
        theft = Theft(tmp_path, url)
        assert theft.agreed_texts() == ["kept"]
        theft.undelete()
        assert theft.agreed_texts() == ["kept", "deleted by the thief"]


def test_an_undeletion_spares_marks_from_before_its_time(tmp_path: Path) -> None:
    with serve(tmp_path / "server") as url:
        theft = Theft(tmp_path, url)
        theft.undelete("--since", "2200-01-01")
        assert theft.agreed_texts() == ["kept"]


def test_an_undeletion_voids_a_mark_that_another_device_signed_afresh(tmp_path: Path) -> None:
    with serve(tmp_path / "server") as url:
        theft = Theft(tmp_path, url)
    theft.database = tmp_path / "restored" / "server.db"
    restore_backup(tmp_path / "backup", tmp_path / "server", theft.database.parent)
    with serve(theft.database.parent, url.removeprefix("http://")):
        theft.bob("sync")
        theft.phone("sync")
        with theft.connect() as connection:
            stored = connection.execute("SELECT mark FROM marks").fetchall()
        assert any(decode(Mark, decode(Signed, mark).payload).first_by for (mark,) in stored)
        assert theft.agreed_texts() == ["kept"]
        theft.undelete()
        assert theft.agreed_texts() == ["kept", "deleted by the thief"]


def read_after(statement: str, root: Path) -> Reading:
    with serve(root / "server") as url:
        theft = Theft(root, url)
        theft.undelete()
    with theft.connect() as connection:
        connection.execute(statement)
    return read(theft.database, theft.code)


def test_an_undeletion_with_a_bad_signature_voids_nothing(tmp_path: Path) -> None:
    reading = read_after("UPDATE undeletions SET undeletion = flip_signature(undeletion)", tmp_path)
    assert (reading.status, texts(reading)) == (4, ["kept"])
    assert "bad signature on the undeletion" in reading.errors


def test_a_database_of_format_1_has_no_table_of_undeletions(tmp_path: Path) -> None:
    reading = read_after("DROP TABLE undeletions", tmp_path)
    assert (reading.status, reading.errors, texts(reading)) == (0, "", ["kept"])
