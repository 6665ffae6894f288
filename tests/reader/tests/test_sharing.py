"""The reader and the command agree on what a newcomer can read, with and without shared history."""

from pathlib import Path

from people import People, texts
from product import admin, restore_backup, serve


def test_a_newcomer_reads_the_past_only_as_far_as_it_was_shared(tmp_path: Path) -> None:
    with serve(tmp_path / "server") as url:
        people = People(tmp_path, url, "ana", "bob", "cy", "dee", "eve")
        ana, bob, cy, _, _ = people.devices.values()
        ana("profile", "set", "--display-name", "Ana")
        ana("group", "create", "Club", "eve")
        old = ana.send("Club", "a secret")
        ana("group", "remove", "Club", "eve")
        ana.send("Club", "while alone")
        ana("group", "add", "Club", "bob")
        ana("edit", "Club", old, "an edited secret")
        ana("react", "Club", old, "👍")
        ana.send("Club", "since bob")
        ana("group", "add", "Club", "cy", "--share-history")
        ana("group", "promote", "Club", "bob", "cy")
        cy("group", "add", "Club", "dee", "--share-history")
        bob("group", "add", "Club", "eve", "--share-history")

        # Bob can open the edit's row, but not the text inside it.
        history = people.agreed("bob")
        assert texts(history) == ["since bob"] and history[0]["from_display_name"] == "Ana"
        # Cy had the past from Ana, and has passed it on to Dee.
        for name in ("cy", "dee"):
            assert texts(people.agreed(name)) == ["an edited secret", "while alone", "since bob"]
        # Eve has her own first span and what Bob had, which leaves a gap.
        assert texts(people.agreed("eve")) == ["an edited secret", "since bob"]


def test_shared_history_amendments_and_a_clearing_outlast_a_restore_from_a_backup(tmp_path: Path) -> None:
    with serve(tmp_path / "server") as url:
        people = People(tmp_path, url, "ana", "bob", "cy")
        ana, bob, cy = people.devices.values()
        ana("group", "create", "Club", "bob")
        old = ana.send("Club", "backed up")
        admin("backup", "--data", tmp_path / "server", "--to", tmp_path / "backup")

        ana("group", "rename", "Club", "Club house")
        ana.send("Club house", "under a lost epoch")
        ana("edit", "Club house", old, "edited since")
        bob("clear", "Club house")
        ana("group", "add", "Club house", "cy", "--share-history")
        cy("react", "Club house", old, "🎉")
        ana.send("Club house", "since cy")
        bob("sync")

    people.database = tmp_path / "restored" / "server.db"
    restore_backup(tmp_path / "backup", tmp_path / "server", people.database.parent)
    with serve(people.database.parent, url.removeprefix("http://")):
        for device in (ana, bob, cy):
            device("sync")
        history = people.agreed("cy")
        assert texts(history) == ["edited since", "under a lost epoch", "since cy"]
        assert any(line["reactions"] for line in history)
        assert texts(people.agreed("bob")) == ["since cy"]
