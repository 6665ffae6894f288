"""Bringing in another messenger's export."""

from datetime import UTC, datetime

import pytest
from heirloom import HeirloomError, ImportRequest

from conftest import World


async def test_an_export_is_imported_once_its_date_order_is_given(world: World) -> None:
    ana = await world.person("ana")
    export = world.root / "Family.txt"
    export.write_text("03/04/21, 10:00 - Mum: lunch on Sunday?\n")
    with pytest.raises(HeirloomError) as refusal:
        await ana.import_chats(ImportRequest(path=str(export)))
    assert refusal.value.code() == "date_order"

    [chat] = await ana.import_chats(ImportRequest(path=str(export), date_order="dmy", time_zone="UTC"))
    assert (chat.title, chat.messages, chat.authors) == ("Family", 1, ["Mum"])
    [listed] = await ana.inbox()
    assert listed.last
    assert listed.last.imported
    assert (listed.last.imported.author, listed.last.imported.at) == ("Mum", datetime(2021, 4, 3, 10, tzinfo=UTC))
