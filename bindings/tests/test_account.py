"""Devices, recovery and secrets."""

import asyncio

import pytest
from heirloom import Claim, Client, DatabaseKey, DeviceLink, Draft, HeirloomError, RecoverySecret

from conftest import World

PASSPHRASE = "otter's green kettle sings at dawn"


async def test_a_linked_device_reads_history_and_is_approved_once(world: World) -> None:
    ana = await world.person("ana")
    await ana.send("@ana", Draft.text("a note"))
    link = await DeviceLink.start(world.device("tablet"), world.url, "tablet")
    approval = await ana.approval(link.code().expose_secret())
    assert approval.device_name() == "tablet"
    tablet, added = await asyncio.gather(link.finish(), approval.approve())
    assert tablet.device() == added
    assert [message.text for message in (await tablet.history("@ana")).messages] == ["a note"]
    with pytest.raises(HeirloomError, match="start again"):
        await approval.approve()


async def test_a_change_of_recovery_waits_unless_it_has_proof(world: World) -> None:
    ana = await Client.sign_up(world.device("ana"), world.url, "ana", passphrase=PASSPHRASE, with_code=False)
    assert await ana.unsaved_code() is None
    asked = await ana.remove_passphrase(None)
    assert not asked.is_done and [it.ready_at for it in (await ana.recovery_status()).pending] == [asked.ready_at]
    await ana.cancel_recovery_changes()

    assert (await ana.replace_code(await RecoverySecret.passphrase("ana", PASSPHRASE))).is_done
    status = await ana.recovery_status()
    assert status.code_since and status.passphrase_since and not status.pending


async def test_a_guardian_and_a_sheet_start_a_wait_that_the_owner_cancels(world: World) -> None:
    ana, ben = await world.person("ana"), await world.person("ben")
    code = await ana.unsaved_code()
    assert code
    proof = await RecoverySecret.code(code.expose_secret())
    assert (await ana.set_shares("guardians", 2, ["ben"], sheets=1, proof=proof)).is_done
    (sheet,) = await ana.unsaved_sheets()

    claim = await Claim.open(world.device("new"), world.url, "ana", "guardians")
    assert (await claim.add_share(sheet.share.expose_secret())).number == 2
    gathering = (await claim.advance()).gathering
    assert gathering and (gathering.have, gathering.needed) == (1, 2)
    await (await ben.claim_approval("ana", gathering.link_code)).approve()
    assert (await claim.advance()).ready_at

    await ana.catch_up()
    assert [it.link_code for it in (await ana.recovery_status()).claims] == [gathering.link_code]
    await ana.cancel_recovery_changes()
    with pytest.raises(HeirloomError, match="cancel"):
        await claim.advance()


async def test_an_erased_device_holds_no_account(world: World) -> None:
    device = world.device("ana")
    await (await Client.sign_up(device, world.url, "ana")).erase()
    with pytest.raises(HeirloomError, match="holds no account"):
        await Client.open(device)


async def test_two_people_compare_safety_numbers(world: World) -> None:
    ana, ben = await world.person("ana"), await world.person("ben")
    number = (await ben.contact("ana")).safety_number
    assert (await ana.verify_contact("ben", number)).is_verified


async def test_no_secret_shows_when_its_holder_is_printed(world: World) -> None:
    code = await (await world.person("ana")).unsaved_code()
    assert code
    key, typed = DatabaseKey.generate(), code.expose_secret()
    for holder in (code, key, await RecoverySecret.code(typed), await RecoverySecret.passphrase("ana", PASSPHRASE)):
        # Python's own form, which has a type and an address, and no attribute but the handle.
        assert str(holder) == repr(holder) == object.__repr__(holder)
        assert list(vars(holder)) == ["_handle"]
    assert (await DatabaseKey.unlock(await key.lock("1234"), "1234")).expose_secret() == key.expose_secret()


async def test_what_a_removed_device_deleted_comes_back_and_leaving_says_what_is_at_stake(world: World) -> None:
    ana = await world.person("ana")
    await ana.send("@ana", Draft.text("a note"))
    link = await DeviceLink.start(world.device("stolen"), world.url, "stolen")
    approval = await ana.approval(link.code().expose_secret())
    stolen, _ = await asyncio.gather(link.finish(), approval.approve())
    (note,) = (await stolen.history("@ana")).messages
    seq = await stolen.locate(note)
    assert seq
    await stolen.delete_for_me("@ana", seq)

    assert (await ana.remove_device(stolen.device())).deleted == 1
    assert await ana.undelete(stolen.device()) == 1
    await ana.delete_message_for_everyone(note)
    assert [message.kind for message in (await ana.history("@ana")).messages] == ["deleted"]
    for notice in await ana.open_notices():
        await ana.dismiss_notice(notice.id)
    leaving = await ana.leaving()
    assert (await ana.open_notices(), leaving.other_devices, leaving.has_way_back) == ([], 0, True)


async def test_usage_counts_the_files_that_were_sent(world: World) -> None:
    ana = await world.person("ana")
    assert (await ana.usage()).used_bytes == 0
    (world.root / "plan.txt").write_text("the plan")
    await ana.send("@ana", Draft.file(str(world.root / "plan.txt")))
    usage = await ana.usage()
    assert 0 < usage.used_bytes < usage.quota_bytes
