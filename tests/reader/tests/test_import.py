"""The reader and the command agree on an imported chat."""

from pathlib import Path

from product import Device, read, serve

LATER = """13/06/21, 09:00 - Mum: older
14/06/21, 10:00 - Mum: first
14/06/21, 10:00 - Dad: plan.txt (file attached)
the plan
14/06/21, 10:00 - Mum: deleted
14/06/21, 09:59 - Dad: his clock went back
15/06/21, 10:00 - Dad: gone.jpg (file attached)
newer
"""


def test_later_exports_go_among_the_rows_by_their_claimed_times(tmp_path: Path) -> None:
    code, export = tmp_path / "code", tmp_path / "Family.txt"
    with serve(tmp_path / "server") as url:
        ana = Device(tmp_path / "ana")
        code.write_text(ana("init", "ana", "--server", url)[0]["recovery_code"])
        export.write_text("\n".join(LATER.splitlines()[1:6]))
        ana("import", export)
        ana("delete", "Family", 4, "--for", "everyone")
        ana.send("Family", "today")
        export.write_text(LATER)
        (tmp_path / "plan.txt").write_text("step one")
        ana("import", export)
        history = ana.history()
        reading = read(tmp_path / "server" / "server.db", code)
    assert (reading.status, reading.lines) == (0, history)
    texts = ["older", "first", "his clock went back", "the plan", "newer", "today"]
    assert [line["text"] for line in reading.lines] == texts
    assert reading.lines[0]["imported"]["author"] == "Mum"
