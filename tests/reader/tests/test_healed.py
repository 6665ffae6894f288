"""The reader and the command agree on a server that was restored from a backup, and then healed."""

from pathlib import Path

from product import Device, admin, read, restore_backup, serve


def test_the_reader_agrees_with_the_command_on_a_healed_history(tmp_path: Path) -> None:
    people = {name: Device(tmp_path / name) for name in ("ana", "bob", "cy", "dee")}
    ana, bob, cy, dee = people.values()
    laptop, codes = Device(tmp_path / "laptop"), {name: tmp_path / f"{name}.code" for name in people}
    with serve(tmp_path / "old") as url:
        for name, device in people.items():
            codes[name].write_text(device("init", name, "--server", url)[0]["recovery_code"])
        laptop("restore", "--server", url, "--code-file", codes["ana"], "--device-name", "laptop")
        ana("group", "create", "Club", "bob", "cy")
        old = ana.send("Club", "backed up")
        admin("backup", "--data", tmp_path / "old", "--to", tmp_path / "backup")

        ana("delete", "Club", old, "--for", "everyone")
        ana("group", "add", "Club", "dee")
        ana("group", "promote", "Club", "dee")
        question = dee.send("Club", "lost")
        ana("device", "remove", "laptop")
        codes["ana"].write_text(ana("recovery", "new-code", "--code-file", codes["ana"])[0]["recovery_code"])
        ana("group", "remove", "Club", "cy")
        ana("star", "Club", ana.send("Club", "an answer", "--reply-to", question))
        ana.send("@bob", "a chat that was lost whole")

    # Twice, so that resume links are lost in turn.
    for folder in ("first", "second"):
        data = tmp_path / folder
        restore_backup(tmp_path / "backup", tmp_path / "old", data)
        with serve(data, url.removeprefix("http://")):
            if folder == "first":
                laptop.send("Club", "from a device that was removed")
                bob.send("@ana", "the same chat, begun again")
            for device in (ana, bob, cy, dee, ana):
                device("sync")
            bob.send("Club", f"after the {folder} loss")
            for name in ("ana", "bob", "dee"):
                history = people[name].history()
                reading = read(data / "server.db", codes[name])
                assert (reading.status, reading.errors, reading.lines) == (0, "", history)
            assert {"lost", "an answer", "a chat that was lost whole"} <= {line["text"] for line in ana.history()}
            club = [line["seq"] for line in ana("history", "Club", "--all")]
            assert folder == "second" or club != sorted(club), "no row was displaced, so their order was not compared"
