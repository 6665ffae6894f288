"""Builds one eventful server database with the `heirloom` command."""

import shutil
import zlib
from dataclasses import dataclass
from pathlib import Path

import pytest
from product import Device, Lines, serve


@dataclass
class World:
    root: Path
    histories: dict[str, Lines]  # What the command lists for each person.

    @property
    def database(self) -> Path:
        return self.root / "server" / "server.db"

    def code(self, name: str) -> Path:
        return self.root / f"{name}.code"


@pytest.fixture(scope="session")
def world(tmp_path_factory: pytest.TempPathFactory) -> World:
    world = World(tmp_path_factory.mktemp("world"), {})
    with serve(world.root / "server") as url:
        people = {name: Device(world.root / name) for name in ("ana", "bob", "cy", "dee")}
        for name, device in people.items():
            made = device("init", name, "--server", url, "--device-name", "first")
            world.code(name).write_text(made[0]["recovery_code"])
        ana, bob, cy, dee = people.values()
        _direct_chats(ana, bob, dee)
        _files(world.root, ana, bob)
        _groups(ana, bob, cy, dee)
        dee("account", "delete", "--code-file", world.code("dee"))
        cy.send("Book club", "after dee has gone")
        ana = _rotate_keys(world, url, ana, bob)
        world.histories = {"ana": ana.history(), "bob": bob.history(), "cy": cy.history()}
    return world


def _direct_chats(ana: Device, bob: Device, dee: Device) -> None:
    ana.send("@ana", "a note to self", "--once", "note")
    ana.send("@ana", "long " * 5000)
    question = ana.send("@bob", "Grüße, 世界 🔑 e\u0301 שלום\n\t\x1b[31m\u2028")
    ana("star", "@bob", bob.send("@ana", "a reply", "--reply-to", question))
    ana("star", "@bob", question)
    ana("star", "@bob", question, "--undo")
    hidden = bob.send("@ana", "deleted for ana")
    bob.send("@ana", "a reply to what ana deletes", "--reply-to", hidden)
    ana("delete", "@bob", hidden, "--for", "me")
    regretted = bob.send("@ana", "deleted for everyone", "--reply-to", question)
    ana("star", "@bob", regretted)
    bob("delete", "@ana", regretted, "--for", "everyone")
    bob("read", "@ana")
    dee.send("@ana", "from an account that will be deleted")


def _files(root: Path, ana: Device, bob: Device) -> None:
    empty, picture = root / "empty 空.txt", root / "dot.png"
    empty.touch()
    picture.write_bytes(_png(width=3, height=2))
    bare = ana("send", "@bob", "--file", empty)[0]["seq"]
    bob("sync")
    captioned = bob.send("@ana", "a caption", "--file", picture, "--reply-to", bare)
    ana("star", "@bob", captioned)
    bob("delete", "@ana", bob.send("@ana", "a deleted file", "--file", picture), "--for", "everyone")


def _png(width: int, height: int) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    header = width.to_bytes(4) + height.to_bytes(4) + bytes([8, 0, 0, 0, 0])  # 8-bit grey
    pixels = zlib.compress(bytes((1 + width) * height))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def _groups(ana: Device, bob: Device, cy: Device, dee: Device) -> None:
    bob("group", "create", "Books", "cy", "dee")
    early = bob.send("Books", "before ana is added")
    bob("group", "add", "Books", "ana")
    cy.send("Books", "a reply to what ana cannot see", "--reply-to", early)
    dee.send("Books", "dee was here")
    regretted = cy.send("Books", "deleted while ana is out")
    bob("group", "remove", "Books", "ana")
    cy("delete", "Books", regretted, "--for", "everyone")
    bob.send("Books", "while ana is out")
    bob("group", "add", "Books", "ana")
    bob("group", "rename", "Books", "Book club")
    bob("group", "promote", "Book club", "ana")
    ana("group", "demote", "Book club", "bob")
    ana.send("Book club", "back again")

    ana("group", "create", "Hikes ⛰", "cy", "bob")
    ana.send("Hikes ⛰", "goodbye")
    ana("group", "leave", "Hikes ⛰")
    cy("group", "rename", "Hikes ⛰", "Walks")  # Only C9 makes cy an admin.
    bob.send("Walks", "after ana left")


def _rotate_keys(world: World, url: str, first: Device, bob: Device) -> Device:
    def restore(name: str) -> Device:
        device = Device(world.root / f"ana-{name}")
        device("restore", "--server", url, "--code-file", world.code("ana"), "--device-name", name)
        return device

    def talk(device: Device, text: str) -> None:
        for chat in ("@ana", "@bob", "Book club"):
            device.send(chat, text)
        bob.send("@ana", f"seen: {text}")

    second = restore("second")
    talk(second, "from the second device")
    first.send("@bob", "the first device's last words")
    second("device", "remove", "first")
    talk(second, "after a removal")
    third = restore("third")
    second("logout")
    talk(third, "after a logout")
    shutil.copy(world.code("ana"), world.code("replaced"))
    new = third("recovery", "new-code", "--code-file", world.code("replaced"))
    world.code("ana").write_text(new[0]["recovery_code"])
    talk(third, "after a new code")
    fourth = restore("fourth")
    fourth("device", "remove", "third")
    talk(fourth, "after another removal")
    return fourth
