"""The reader and the command list the same history."""

import pytest
from conftest import World
from product import read


@pytest.mark.parametrize("name", ["ana", "bob", "cy"])
def test_the_reader_agrees_with_the_command(world: World, name: str) -> None:
    reading = read(world.database, world.code(name))
    assert (reading.status, reading.errors) == (0, "")
    assert reading.lines == world.histories[name]


def test_the_history_has_what_the_comparison_is_meant_to_cover(world: World) -> None:
    lines = world.histories["ana"]
    texts = {line["text"] for line in lines}
    assert len({line["conversation"] for line in lines}) == 5
    assert {line["kind"] for line in lines} == {"text", "file", "event", "deleted"}
    assert any(line["starred"] for line in lines) and any(line["reply_to"] for line in lines)
    assert {"a note to self", "dee was here", "goodbye", "after another removal"} <= texts
    assert not {"before ana is added", "while ana is out", "after ana left", "deleted for ana"} & texts


def test_a_file_is_listed_with_its_caption_and_what_its_sender_says_of_it(world: World) -> None:
    bare, captioned = (line for line in read(world.database, world.code("ana")).lines if line["kind"] == "file")
    assert (bare["text"], bare["file"]["name"], bare["file"]["size"]) == (None, "empty 空.txt", 0)
    assert (captioned["text"], captioned["reply_to"], captioned["starred"]) == ("a caption", bare["seq"], True)
    assert [captioned["file"][fact] for fact in ("content_type", "width", "height")] == ["image/png", 3, 2]
