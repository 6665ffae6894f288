"""The reader and the command agree on edits, reactions, names, forwarding, mentions, clearing and private markers."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pytest
from people import People, texts
from product import Lines, serve

from heirloom_reader.database import Database
from heirloom_reader.records import ReadMarker, Signed
from heirloom_reader.wire import decode


@pytest.fixture(scope="module")
def people(tmp_path_factory: pytest.TempPathFactory) -> Iterator[People]:
    root = tmp_path_factory.mktemp("amendments")
    with serve(root / "server") as url:
        yield People(root, url, "ana", "bob", "cy")


@pytest.fixture(scope="module")
def seen(people: People) -> dict[str, Lines]:
    """Each person's history, on which the reader and the command agree. The tests check what it has in it."""
    ana, bob, cy = people.devices.values()
    ana("profile", "set", "--display-name", "Ana, at first")
    cy("profile", "set", "--display-name", "Cyrus")
    ana("group", "create", "Club", "bob", "cy")
    _edits(people)
    _reactions(people)
    bob("forward", "Club", ana.send("Club", "ask @Cy."), "Club")
    cy.send("Club", "from @cy to bob@ana.example")

    bob("read", "Club")
    ana("profile", "set", "--display-name", "Ana Núñez")
    bob("contact", "nickname", "cy", "Neighbour")
    bob("profile", "set", "--display-name", "Bobby", "--hide-activity")
    bob.send("Club", "read in private")
    cy("profile", "set", "--no-display-name")

    cleared = bob.send("@ana", "before the clearing")
    ana.send("@bob", "also before the clearing")
    ana("clear", "@bob")
    bob("edit", "@ana", cleared, "edited after the clearing")
    bob.send("@ana", "after the clearing", "--reply-to", cleared)
    ana.send("Club", "the last word")
    bob("read", "Club")
    return {name: people.agreed(name) for name in people.devices}


def _edits(people: People) -> None:
    ana, bob, _ = people.devices.values()
    note = people.root / "note.txt"
    note.write_text("a note")
    edited = ana.send("Club", "first draft for @bob")
    ana("edit", "Club", edited, "second draft")
    ana("edit", "Club", edited, "third draft")
    captioned, bare = (it["seq"] for it in ana("send", "Club", "old caption", "--file", note, "--file", note))
    ana("edit", "Club", captioned, "")
    ana("edit", "Club", bare, "new caption")
    regretted = ana.send("Club", "regretted")
    ana("edit", "Club", regretted, "regretted even so")
    bob("react", "Club", regretted, "👍")
    ana("delete", "Club", regretted, "--for", "everyone")


def _reactions(people: People) -> None:
    ana, bob, cy = people.devices.values()
    liked, dropped = ana.send("Club", "liked"), ana.send("Club", "no longer liked")
    for device, emoji in [(cy, "👍🏽"), (cy, "🕊\ufe0f"), (bob, "🕊"), (ana, "🎉")]:
        device("react", "Club", liked, emoji)
    for device, emoji in [(ana, "😀"), (bob, "👍"), (cy, "🎉"), (bob, "--undo")]:
        device("react", "Club", dropped, emoji)


def line(lines: Lines, text: str) -> dict[str, Any]:
    return next(it for it in lines if it["text"] == text)


def test_the_newest_edit_stands(seen: dict[str, Lines]) -> None:
    assert [text for text in texts(seen["bob"]) if "draft" in text] == ["third draft"]
    assert line(seen["bob"], "third draft")["edited_at"] and not line(seen["bob"], "liked")["edited_at"]


def test_an_edit_gives_or_takes_a_caption_in_an_album(seen: dict[str, Lines]) -> None:
    first, second = (it for it in seen["bob"] if it["kind"] == "file")
    assert (first["text"], second["text"]) == (None, "new caption")
    assert first["file"]["album"] == second["file"]["album"] is not None


def test_a_deleted_message_shows_no_edit_and_no_reaction(seen: dict[str, Lines]) -> None:
    (deleted,) = (it for it in seen["bob"] if it["kind"] == "deleted")
    assert (deleted["text"], deleted["edited_at"], deleted["reactions"]) == (None, None, [])


def test_a_reaction_is_changed_or_taken_back(seen: dict[str, Lines]) -> None:
    assert [it["by"] for it in line(seen["ana"], "liked")["reactions"]] == [["bob", "cy"], ["ana"]]
    assert [it["by"] for it in line(seen["ana"], "no longer liked")["reactions"]] == [["cy"], ["ana"]]


@pytest.mark.parametrize(("name", "for_cy"), [("ana", None), ("bob", "Neighbour"), ("cy", None)])
def test_the_newest_display_name_shows_unless_there_is_a_nickname(
    seen: dict[str, Lines], name: str, for_cy: str | None
) -> None:
    shown = {(it["from"], it["from_display_name"]) for it in seen[name]}
    assert shown == {("ana", "Ana Núñez"), ("bob", "Bobby"), ("cy", for_cy)}


def test_a_forwarded_message_mentions_nobody(seen: dict[str, Lines]) -> None:
    asked = [(it["from"], it["forwarded"], it["mentions_me"]) for it in seen["cy"] if it["text"] == "ask @Cy."]
    assert asked == [("ana", False, True), ("bob", True, False)]
    # The other is the mention that an edit took out of its text.
    assert sum(it["mentions_me"] for lines in seen.values() for it in lines) == 2


def test_a_cleared_chat_keeps_only_later_messages_and_only_for_whoever_cleared_it(seen: dict[str, Lines]) -> None:
    assert [text for text in texts(seen["ana"]) if "clearing" in text] == ["after the clearing"]
    assert len([text for text in texts(seen["bob"]) if "clearing" in text]) == 3


def test_a_private_read_marker_verifies(people: People, seen: dict[str, Lines]) -> None:
    with closing(Database(people.database)) as db:
        stored = db.markers(bytes.fromhex(line(seen["bob"], "the last word")["conversation"]))
    markers = [decode(ReadMarker, decode(Signed, marker).payload) for marker in stored]
    assert any(marker.is_private and marker.last_public for marker in markers)


def test_an_edit_mentions_nobody(people: People, seen: dict[str, Lines]) -> None:
    ana, bob, _ = people.devices.values()
    ana("edit", "Club", line(seen["ana"], "the last word")["seq"], "the last word, @bob")
    assert not line(bob("history", "Club"), "the last word, @bob")["mentions_me"]
