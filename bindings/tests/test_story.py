"""Send, wipe and restore, from Python and from Kotlin."""

import shutil
import subprocess

import pytest
from heirloom import (
    Chat,
    Client,
    DatabaseKey,
    Draft,
    FirstScreenListener,
    HeirloomError,
    Options,
    ProgressListener,
    RecoverySecret,
)

from conftest import World, next_of


class Bar(ProgressListener):
    def __init__(self) -> None:
        self.steps: list[tuple[int, int]] = []

    def on_progress(self, done: int, total: int) -> None:
        self.steps.append((done, total))


class Screen(FirstScreenListener):
    def __init__(self) -> None:
        self.titles: list[str] = []

    def on_first_screen(self, chats: list[Chat]) -> None:
        self.titles += [chat.title for chat in chats]


async def test_ana_loses_her_phone_and_gets_her_messages_back(world: World) -> None:
    ana, ben = await world.person("ana"), await world.person("ben")
    unsaved = await ana.unsaved_code()
    assert unsaved
    code = unsaved.expose_secret()
    await ana.code_was_saved()

    listener = ben.listen()
    await next_of("ready", listener)
    sent = await ana.send("@ben", Draft.text("🔑 is under the Mát"))
    heard = await next_of("message", listener)
    assert heard.message and heard.message.sender
    # She is a stranger to him, so it raises no alert.
    assert (heard.message.id, heard.message.sender.name, heard.alerts) == (sent.id, "ana", False)
    listener.stop()

    await ana.shutdown()
    shutil.rmtree(world.root / "ana")
    for number in range(30):  # More than a restore fetches before it is usable.
        await ben.queue("@ana", Draft.text(f"hello? {number}"))
    await ben.flush()

    with pytest.raises(HeirloomError) as refused:
        await RecoverySecret.code("not a code")
    assert (refused.value.code(), refused.value.is_retryable()) == ("wrong_secret", False)
    assert "8 groups of 5" in str(refused.value)

    secret = await RecoverySecret.code(code[1:])
    assert secret.repair()
    key, folder = DatabaseKey.generate(), str(world.root / "laptop")
    screen = Screen()
    ana = await Client.restore(Options(folder, key), world.url, secret, device_name="laptop", first_screen=screen)
    assert [chat.title for chat in await ana.inbox()] == screen.titles == ["ben"]
    report = await ana.finish_restore(bar := Bar())
    assert (report.messages, report.damaged) == (31, [])
    assert bar.steps[-1][0] == bar.steps[-1][1] > 0

    await ana.shutdown()
    ana = await Client.open(Options(folder, DatabaseKey.from_bytes(key.expose_secret())))
    (hit,) = (await ana.search("mat")).hits
    assert [(piece.text, piece.is_match) for piece in hit.pieces] == [("🔑 is under the ", False), ("Mát", True)]
    (lost,) = (device for device in await ana.devices() if not device.is_this)
    await ana.remove_device(lost.id)
    assert [device.name for device in await ana.devices()] == ["laptop"]


def test_kotlin_tells_the_same_story(world: World) -> None:
    command = ["java", "-Djna.nosys=false", "StoryKt", world.url, str(world.root)]
    told = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=300, check=True)
    assert told.stdout.splitlines() == ["ben heard: under the mat", "refused: wrong_secret", "restored: under the mat"]
