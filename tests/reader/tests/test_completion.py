"""The reader and the command agree on an account whose new code joined with no device's help (A12)."""

import time
from pathlib import Path

from product import Device, account_links, read, serve


def test_a_code_that_completed_itself_reads_the_whole_history(tmp_path: Path) -> None:
    lost, found, bob = (Device(tmp_path / name) for name in ("lost", "found", "bob"))
    old_code, new_code, database = tmp_path / "old.code", tmp_path / "new.code", tmp_path / "server" / "server.db"
    with serve(database.parent, recovery_delay="1s") as url:
        ana = lost("init", "ana", "--server", url)[0]
        old_code.write_text(ana["recovery_code"])
        bob_code = tmp_path / "bob.code"
        bob_code.write_text(bob("init", "bob", "--server", url)[0]["recovery_code"])
        lost.send("@bob", "before the request")
        request = lost("recovery", "new-code")[0]
        assert request["status"] == "pending"
        new_code.write_text(request["recovery_code"])
        bob.send("@ana", "during the wait")

        time.sleep(1.5)
        found("restore", "--server", url, "--code-file", new_code)
        found.send("@bob", "after the completion")
        bob.send("@ana", "welcome back")
        assert any(link.request for link in account_links(database, ana["account"]))

        for device, code in ((found, new_code), (bob, bob_code)):
            reading = read(database, code)
            assert (reading.status, reading.errors, reading.lines) == (0, "", device.history())
            assert len(reading.lines) == 4
        assert read(database, old_code).status == 6
