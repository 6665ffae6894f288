"""Runs the `heirloom` command and the reader, each as a user would."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

FIELDS = ("conversation", "seq", "id", "kind", "from", "from_account", "text", "reply_to", "starred", "file")
Lines = list[dict[str, Any]]


def binary() -> str:
    return os.environ.get("HEIRLOOM_BIN") or pytest.fail("set HEIRLOOM_BIN to the path of the heirloom binary")


@contextmanager
def serve(data: Path, address: str = "127.0.0.1:0") -> Iterator[str]:
    flags = ["--data", str(data), "--listen", address, "--registration", "open", "--no-rate-limits"]
    with subprocess.Popen([binary(), "--json", "serve", *flags], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


@dataclass
class Device:
    home: Path

    def __call__(self, *arguments: object, status: int = 0) -> Lines:
        command = [binary(), "--json", "--yes", "--home", str(self.home), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=60)
        assert done.returncode == status, (arguments, done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def send(self, chat: str, text: str, *flags: object) -> int:
        return self("send", chat, text, *flags)[0]["seq"]

    def history(self) -> Lines:
        """Every chat in the inbox, in the reader's order and with its fields."""
        chats = sorted(chat["conversation"] for chat in self("inbox"))
        lines = [line for chat in chats for line in self("history", chat, "--all")]
        return [{field: line[field] for field in FIELDS if field in line} for line in lines]


@dataclass
class Reading:
    status: int
    lines: Lines
    errors: str


def read(database: Path, code_file: Path) -> Reading:
    command = [sys.executable, "-m", "heirloom_reader", str(database), str(code_file)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1], timeout=60)
    return Reading(done.returncode, [json.loads(line) for line in done.stdout.splitlines()], done.stderr)
