"""The reader opens what each released format stored."""

import shutil
from pathlib import Path

import pytest
from product import read

FIXTURES = Path(__file__).parents[2] / "fixtures"


# Format 2's server was killed with that message in its tail.
@pytest.mark.parametrize(("fixture", "text"), [("format-1", "After healing"), ("format-2", "The last word")])
def test_a_fixtures_database_is_read_to_its_newest_message(fixture: str, text: str, tmp_path: Path) -> None:
    server = shutil.copytree(FIXTURES / fixture / "server", tmp_path / "server")
    reading = read(server / "server.db", FIXTURES / fixture / "code.txt")
    assert (reading.status, reading.errors) == (0, "")
    assert text in [line["text"] for line in reading.lines]
