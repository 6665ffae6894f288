"""A server on loopback for each test, and a way to write tests as coroutines."""

import asyncio
import inspect
import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from heirloom import Client, DatabaseKey, Event, Listener, Options


@dataclass
class World:
    url: str
    root: Path
    server: subprocess.Popen[bytes]

    def device(self, folder: str) -> Options:
        return Options(str(self.root / folder), DatabaseKey.generate())

    async def person(self, name: str) -> Client:
        return await Client.sign_up(self.device(name), self.url, name)


async def next_of(kind: str, listener: Listener) -> Event:
    while event := await listener.next():
        if event.kind == kind:
            return event
    pytest.fail(f"the listener ended before a {kind} event")


@pytest.fixture
def world(tmp_path: Path) -> Iterator[World]:
    flags = ["--data", str(tmp_path / "server"), "--listen", "127.0.0.1:0", "--registration", "open"]
    with subprocess.Popen([os.environ["HEIRLOOM_BIN"], "--json", "serve", *flags], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield World(json.loads(server.stdout.readline())["url"], tmp_path, server)
        finally:
            server.terminate()


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    asyncio.run(asyncio.wait_for(pyfuncitem.obj(pyfuncitem.funcargs["world"]), timeout=120))
    return True
