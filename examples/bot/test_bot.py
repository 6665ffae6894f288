"""Runs the bot against a real server, with the command in HEIRLOOM_BIN."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

HEIRLOOM = os.environ["HEIRLOOM_BIN"]
BOT = Path(__file__).resolve().with_name("bot.py")


def run(home: str, *args: str) -> list[Any]:
    output = subprocess.check_output([HEIRLOOM, "--json", "--home", home, *args], encoding="utf-8")
    return [json.loads(line) for line in output.splitlines()]


@contextmanager
def running(*command: str) -> Iterator[str]:
    """Gives the program's first line, and kills the program afterwards."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            assert process.stdout
            yield process.stdout.readline()
        finally:
            process.kill()


def answers_through(last: str) -> list[Any]:
    """The bot's messages to Ana, once the one with this text is among them."""
    deadline = time.monotonic() + 60
    while True:
        answers = [it for it in run("ana", "history", "@echo", "--all") if it["from"] == "echo"]
        if any(it["text"] == last for it in answers):
            return answers
        assert time.monotonic() < deadline, f"no answer to {last!r} among {answers}"
        time.sleep(0.2)


def test_each_message_is_answered_once_even_if_the_bot_was_away_or_lost_its_place(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    texts = ["héllo\nthere 🎂", "while it was away", "after it came back"]
    serve = ["serve", "--data", "server", "--listen", "127.0.0.1:0", "--registration", "open"]
    with running(HEIRLOOM, "--json", *serve) as ready:
        for name in ["ana", "echo"]:
            run(name, "init", name, "--server", json.loads(ready)["url"])

        with running(sys.executable, str(BOT), "echo") as greeting:
            assert greeting == "@echo is listening\n"
            first_cursor = Path("echo/bot-cursor").read_text()
            sent = run("ana", "send", "@echo", texts[0])
            answers_through(texts[0])

        # As if it had crashed between answering and storing its cursor.
        Path("echo/bot-cursor").write_text(first_cursor)
        sent += run("ana", "send", "@echo", texts[1])
        with running(sys.executable, str(BOT), "echo"):
            sent += run("ana", "send", "@echo", texts[2])
            answers = answers_through(texts[2])

    assert [it["text"] for it in answers] == texts
    assert [it["reply_to"] for it in answers] == [it["seq"] for it in sent]


def test_with_no_account_it_says_what_to_do(tmp_path: Path) -> None:
    ran = subprocess.run([sys.executable, BOT, tmp_path / "empty"], capture_output=True, encoding="utf-8", timeout=60)
    assert ran.returncode == 1
    assert "sign up or restore first" in ran.stderr
