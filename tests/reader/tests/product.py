"""Runs the `heirloom` command and the reader, each as a user would."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from heirloom_reader.database import Database
from heirloom_reader.records import AccountLink, Signed
from heirloom_reader.wire import decode

FIELDS = ("conversation", "seq", "id", "kind", "from", "from_account", "text", "reply_to", "starred", "file")
FIELDS += ("edited_at", "reactions", "forwarded", "mentions_me", "from_display_name", "imported")
Lines = list[dict[str, Any]]


def binary() -> str:
    return os.environ.get("HEIRLOOM_BIN") or pytest.fail("set HEIRLOOM_BIN to the path of the heirloom binary")


@contextmanager
def serve(data: Path, address: str = "127.0.0.1:0", recovery_delay: str = "7d") -> Iterator[str]:
    flags = ["--data", str(data), "--listen", address, "--registration", "open", "--no-rate-limits"]
    flags += ["--recovery-delay", recovery_delay]
    with subprocess.Popen([binary(), "--json", "serve", *flags], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def admin(*arguments: object) -> None:
    subprocess.run([binary(), "admin", *map(str, arguments)], check=True, capture_output=True, timeout=60)


def restore_backup(backup: Path, old_data: Path, new_data: Path) -> None:
    """A backup lacks the server's key, without which the server would not take back the links that it lost."""
    admin("restore", "--data", new_data, "--from", backup)
    shutil.copy(old_data / "server.key", new_data)


@dataclass
class Device:
    home: Path

    def _command(self, *arguments: object) -> list[str]:
        return [binary(), "--json", "--yes", "--home", str(self.home), *map(str, arguments)]

    def __call__(self, *arguments: object, status: int = 0) -> Lines:
        command = self._command(*arguments)
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=60)
        assert done.returncode == status, (arguments, done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def send(self, chat: str, text: str, *flags: object) -> int:
        return self("send", chat, text, *flags)[0]["seq"]

    def link(self, url: str, name: str, approver: "Device") -> None:
        """Joins an account on another device's word, with no recovery code."""
        command = self._command("device", "link", "--server", url, "--device-name", name)
        code_file = self.home.with_suffix(".link")
        with subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as linking:
            try:
                assert linking.stdout
                code_file.write_text(json.loads(linking.stdout.readline())["link_code"])
                approver("device", "approve", "--link-code-file", code_file)
                assert linking.wait(timeout=60) == 0
            finally:
                linking.terminate()

    def history(self) -> Lines:
        """Every chat in the inbox, in the reader's order and with its fields."""
        chats = sorted(chat["conversation"] for chat in self("inbox"))
        lines = [line for chat in chats for line in self("history", chat, "--all")]
        return [{field: line[field] for field in FIELDS if field in line} for line in lines]


def account_links(database: Path, account: str) -> list[AccountLink]:
    """Lets a test make sure that the command wrote the kind of link that the test is about."""
    with closing(Database(database)) as db:
        return [decode(AccountLink, decode(Signed, link).payload) for link in db.account_links(bytes.fromhex(account))]


@dataclass
class Reading:
    status: int
    lines: Lines
    errors: str


def read(database: Path, *arguments: object) -> Reading:
    command = [sys.executable, "-m", "heirloom_reader", str(database), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1], timeout=60)
    return Reading(done.returncode, [json.loads(line) for line in done.stdout.splitlines()], done.stderr)
