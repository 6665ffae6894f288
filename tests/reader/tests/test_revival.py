"""The reader and the command agree on an account whose stolen device used a rollback to remove the owner's (A13)."""

from pathlib import Path

from product import Device, account_links, admin, read, restore_backup, serve


def test_the_reader_follows_a_device_that_was_revived(tmp_path: Path) -> None:
    phone, stolen, tablet, bob = (Device(tmp_path / name) for name in ("phone", "stolen", "tablet", "bob"))
    code, bob_code = tmp_path / "ana.code", tmp_path / "bob.code"
    with serve(tmp_path / "old") as url:
        ana = phone("init", "ana", "--server", url, "--device-name", "phone")[0]
        code.write_text(ana["recovery_code"])
        bob_code.write_text(bob("init", "bob", "--server", url)[0]["recovery_code"])
        stolen("restore", "--server", url, "--code-file", code, "--device-name", "stolen")
        phone.send("@bob", "backed up")
        admin("backup", "--data", tmp_path / "old", "--to", tmp_path / "backup")

        phone("device", "remove", "stolen")
        tablet.link(url, "tablet", approver=phone)
        tablet.send("@bob", "from a device that the backup lacks")
        phone.send("@bob", "lost")

    database = tmp_path / "new" / "server.db"
    restore_backup(tmp_path / "backup", tmp_path / "old", database.parent)
    with serve(database.parent, url.removeprefix("http://")):
        stolen("device", "remove", "phone")
        # This pins a head at which the phone was removed. The phone puts messages back under that pin all the same.
        stolen.send("@bob", "from the thief")
        phone("sync")
        revived = [key.hex() for link in account_links(database, ana["account"]) for key in link.revives]
        assert revived == [ana["device"]]
        assert {device["name"] for device in phone("device", "list")} == {"phone", "tablet"}
        phone.send("@bob", "from the revived device")
        tablet.send("@bob", "from the device that it had linked")

        # The thief's generation was boxed to the code and not to the phone, so only a restored device has every key.
        restored = Device(tmp_path / "restored")
        restored("restore", "--server", url, "--code-file", code)
        for device, its_code in ((restored, code), (bob, bob_code)):
            history, reading = device.history(), read(database, its_code)
            assert (reading.status, reading.errors, reading.lines) == (0, "", history)
            assert {"lost", "from the thief", "from the revived device"} <= {line["text"] for line in history}
