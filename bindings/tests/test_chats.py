"""What an app's screens need."""

import asyncio
import io
from datetime import timedelta
from pathlib import Path

import pytest
from heirloom import (
    Cancellation,
    Draft,
    FileReader,
    FileWriter,
    HeirloomError,
    ProgressListener,
    SeekableFileReader,
    Timeline,
)

from conftest import World, next_of


async def test_a_timeline_echoes_a_queued_message_and_follows_it_out(world: World) -> None:
    ana, ben = await world.person("ana"), await world.person("ben")
    watch, inbox = await ana.watch_timeline("@ben"), ana.watch_inbox()

    async def changed() -> Timeline:
        return await watch.next() or pytest.fail("the watch ended")

    assert ((await changed()).messages, await inbox.next()) == ([], [])
    queued = await ana.queue("@ben", Draft.text("hello"))
    assert [(it.id, it.state) for it in (await changed()).messages] == [(queued, "queued")]
    listener = ana.listen()
    await next_of("ready", listener)
    while [(it.id, it.state) for it in (await changed()).messages] != [(queued, "sent")]:
        pass
    assert [chat.title for chat in await inbox.next() or []] == ["ben"]

    await ben.sync()
    await ben.mark_read("@ana")
    seen = await next_of("seen", listener)
    assert seen.person and seen.person.name == "ben"
    await ben.send_typing("@ana")
    while [person.name for person in (await changed()).typists] != ["ben"]:
        pass


async def test_a_chat_is_taken_up_at_its_first_unread_message_and_with_its_draft(world: World) -> None:
    ana, ben = await world.person("ana"), await world.person("ben")
    for text in ["first", "second"]:
        await ben.queue("@ana", Draft.text(text))
    assert [(it.name, it.unsent) for it in await ben.new_chats()] == [("ana", 2)]
    await ben.sync()
    await ana.sync()
    await ana.accept("@ben")
    first = await ana.first_unread("@ben") or pytest.fail("nothing is unread")
    await ana.queue_read(first)
    assert (first.text, (await ana.chat("@ben")).unread) == ("first", 1)
    await ana.save_draft("@ben", "half", reply_to=first)
    saved = await ana.saved_draft("@ben")
    assert saved and saved.reply_to and (saved.text, saved.reply_to.id) == ("half", first.id)


async def test_a_waiting_next_loses_nothing_if_cancelled_and_ends_at_stop_or_shutdown(world: World) -> None:
    ana = await world.person("ana")
    listener, watch = ana.listen(), ana.watch_inbox()
    await next_of("ready", listener)
    waiting = asyncio.create_task(listener.next())
    await asyncio.sleep(0)
    waiting.cancel()
    await ana.send("@ana", Draft.text("a note"))
    heard = await next_of("message", listener)
    assert heard.message and heard.message.text == "a note"

    waiting = asyncio.create_task(listener.next())
    await asyncio.sleep(0)
    listener.stop()
    assert await waiting is None

    await ana.send("@ana", Draft.text("missed"))
    missed = await next_of("message", ana.listen(after=heard.cursor))
    assert missed.message and missed.message.text == "missed"
    await ana.shutdown()
    while await watch.next() is not None:
        pass
    with pytest.raises(HeirloomError) as refused:
        await ana.inbox()
    assert refused.value.code() == "closed"


async def test_each_kind_of_message_arrives_with_its_own_fields(world: World) -> None:
    ana, ben = await world.person("ana"), await world.person("ben")
    (world.root / "list.txt").write_text("milk")
    group = (await ana.create_group("Home", ["ben"])).conversation
    await ben.sync()
    await ben.accept(group)
    await ana.rename_group(group, "Flat")
    poll = await ana.send(group, Draft.custom("org.example.poll", b"\x00\xff", "A poll"))
    file = await ana.send(group, Draft.file(str(world.root / "list.txt"), caption="to buy").reply_to(poll.seq))
    await ana.send(group, Draft.custom("org.example.vote", b"1").silent())
    await ana.delete_for_everyone(group, (await ana.send(group, Draft.text("oops"))).seq)

    woken = await ben.notifications(timedelta(seconds=60))
    assert [(it.title, it.message.text) for it in woken] == [("Flat", "A poll"), ("Flat", "to buy")]
    _, renamed, custom, attached, deleted = (await ben.history("Flat")).messages
    assert [it.kind for it in (renamed, custom, attached, deleted)] == ["event", "custom", "file", "deleted"]
    assert [(it.kind, it.title) for it in renamed.changes] == [("renamed", "Flat")]
    assert custom.custom and (custom.custom.kind, custom.custom.data) == ("org.example.poll", b"\x00\xff")
    assert attached.file and (attached.file.name, attached.file.size, attached.reply_to) == ("list.txt", 4, poll.seq)
    assert len((await ben.history("Flat", with_silent=True)).messages) == 6
    assert Path(await ben.save_file(group, file.seq, str(world.root / "saved"))).read_text() == "milk"
    assert await ben.verify() == []


async def test_a_cancelled_download_and_a_throwing_progress_listener_are_errors(world: World) -> None:
    class Broken(ProgressListener):
        def on_progress(self, done: int, total: int) -> None:
            raise RuntimeError

    ana, folder = await world.person("ana"), str(world.root / "saved")
    (world.root / "list.txt").write_text("milk")
    seq = (await ana.send("@ana", Draft.file(str(world.root / "list.txt")))).seq
    cancellation = Cancellation()
    cancellation.cancel()
    with pytest.raises(HeirloomError, match="cancelled"):
        await ana.save_file("@ana", seq, folder, cancellation=cancellation)
    with pytest.raises(HeirloomError, match="progress listener"):
        await ana.save_file("@ana", seq, folder, Broken())
    assert Path(await ana.save_file("@ana", seq, folder)).read_text() == "milk"


async def test_with_the_server_away_a_message_waits_and_can_be_taken_back(world: World) -> None:
    ana = await world.person("ana")
    world.server.kill()
    world.server.wait()
    with pytest.raises(HeirloomError) as refused:
        await ana.send("@ana", Draft.text("later"))
    assert (refused.value.code(), refused.value.is_retryable()) == ("unreachable", True)
    down = await next_of("disconnected", ana.listen())
    assert down.failure and down.failure.code == "unreachable"

    (waiting,) = await ana.outbox()
    with pytest.raises(HeirloomError, match="not the id of a message"):
        await ana.cancel("nonsense")
    await ana.cancel(waiting.id)
    assert await ana.outbox() == []


class Pieces(FileReader, SeekableFileReader, FileWriter):
    def __init__(self, content: bytes = b"") -> None:
        self.buffer = io.BytesIO(content)

    def read(self, most: int) -> bytes | None:
        return self.buffer.read(most)

    def read_at(self, offset: int, most: int) -> bytes | None:
        self.buffer.seek(offset)
        return self.buffer.read(most)

    def write(self, piece: bytes) -> bool:
        return self.buffer.write(piece) == len(piece)


async def test_a_file_goes_from_a_reader_to_a_writer(world: World) -> None:
    ana, content, copy = await world.person("ana"), b"a line\n" * 200_000, Pieces()
    sent = await ana.send("@ana", Draft.file_from_reader("lines.txt", len(content), Pieces(content)))
    await ana.write_file("@ana", sent.seq, copy)
    assert copy.buffer.getvalue() == content


async def test_a_file_goes_from_bytes_or_a_seekable_reader_to_bytes_with_a_preview(world: World) -> None:
    ana, content = await world.person("ana"), b"a line\n" * 200_000
    one_pixel = b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
    for draft in [
        Draft.file_from_bytes("lines.txt", content, thumbnail=one_pixel),
        Draft.file_from_seekable("lines.txt", len(content), Pieces(content), thumbnail=one_pixel),
    ]:
        sent = await ana.send("@ana", draft)
        assert await ana.file_bytes("@ana", sent.seq) == content
        assert (await ana.thumbnail("@ana", sent.seq) or b"").startswith(b"\xff\xd8")


async def test_edits_reactions_names_and_shared_history(world: World) -> None:
    ana, ben = await world.person("ana"), await world.person("ben")
    await ana.set_display_name("Ána Núñez")
    group = (await ana.create_group("Family", [])).conversation
    await ana.send(group, Draft.text("recipy"))
    typo = (await ana.history(group)).messages[-1]
    await ana.edit(typo, "recipe")
    await ana.add_members_with_history(group, ["ben"])

    await ben.sync()
    assert (await ben.chat(group)).is_request
    [recipe] = [it for it in (await ben.history(group)).messages if it.kind == "text"]
    assert recipe.sender and recipe.sender.label == "Ána Núñez"
    assert [it.text for it in await ben.versions(recipe)] == ["recipy", "recipe"]
    [reaction] = (await ben.react(recipe, "👍")).reactions
    assert (reaction.emoji, [it.name for it in reaction.people]) == ("👍", ["ben"])
    assert not (await ben.chat(group)).is_request

    await ben.send("@ben", await ben.draft_to_forward(recipe))
    [copy] = (await ben.history("@ben")).messages
    assert (copy.text, copy.is_forwarded) == ("recipe", True)
