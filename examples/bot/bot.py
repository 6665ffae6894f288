"""Answers each message with its own text, exactly once, across restarts.

    heirloom --home echo init echo --server http://127.0.0.1:4646
    python3 bot.py echo

It needs only Python 3.11, and `heirloom` on the path or in HEIRLOOM_BIN.
"""

import itertools
import json
import os
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NotRequired, TypedDict


class Message(TypedDict):
    """The fields that this bot reads. `rpc.discover` describes them all."""

    conversation: str
    id: str
    from_account: str | None
    text: str | None


class Event(TypedDict):
    event: str
    cursor: str
    message: NotRequired[Message]


class CallError(Exception):
    """A call or a subscription has failed, or `heirloom rpc` has ended."""


class Heirloom:
    """One `heirloom rpc` process, which stays online until its stdin is closed."""

    def __init__(self, home: Path) -> None:
        command = [os.environ.get("HEIRLOOM_BIN", "heirloom"), "--home", str(home), "rpc"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        self.ids = itertools.count(1)
        self.notifications: deque[Any] = deque()

    def call(self, method: str, **params: object) -> Any:
        request = {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        # Only one call is made at a time, so the next response is this one's.
        while "method" in (response := self.read()):
            self.notifications.append(response)
        if "error" in response:
            raise CallError(response["error"]["message"])
        return response["result"]

    def listen(self, after: str | None) -> Iterator[Event]:
        self.call("listen", after=after)
        while True:
            notification = self.notifications.popleft() if self.notifications else self.read()
            if notification["method"] == "ended":
                raise CallError(notification["params"]["failure"]["message"])
            yield notification["params"]["value"]

    def read(self) -> Any:
        line = self.process.stdout.readline() if self.process.stdout else ""
        if not line:
            raise CallError("`heirloom rpc` has ended")
        return json.loads(line)


def answer(heirloom: Heirloom, message: Message) -> None:
    # After a crash the message comes again, and the `once` key makes the second answer the first.
    once = f"{message['from_account']} {message['id']}"
    try:
        heirloom.call("queue", chat=message["conversation"], text=message["text"], reply_to=message, once=once)
    except CallError as error:
        print(f"not answered: {error}", file=sys.stderr)


def run(home: Path) -> None:
    heirloom = Heirloom(home)
    me = heirloom.call("whoami")
    cursor = home / "bot-cursor"
    for event in heirloom.listen(cursor.read_text() if cursor.exists() else None):
        message = event.get("message")
        if event["event"] == "message" and message and message["text"] and message["from_account"] != me["account"]:
            answer(heirloom, message)
        # Written whole or not at all.
        draft = cursor.with_suffix(".new")
        draft.write_text(event["cursor"])
        draft.replace(cursor)
        if event["event"] == "ready":
            print(f"@{me['name']} is listening", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("give the folder of the bot's device")
    try:
        run(Path(sys.argv[1]))
    except CallError as error:
        sys.exit(f"stopped: {error}")
