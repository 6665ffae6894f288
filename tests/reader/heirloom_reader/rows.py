"""One row at a time: rules M1 to M7, the running hash, and opening a body."""

from .accounts import Accounts
from .conversations import Conversation, Epoch
from .crypto import derive, digest, u64, unpad, unseal, verify
from .errors import present, require
from .holders import Holder
from .records import Body, Carrier, Header, Row, Signed
from .wire import decode


def hash_after(row: Row) -> bytes:
    return digest(
        "row", row.hash_before + u64(row.seq) + u64(row.accepted_at) + bytes([row.is_link]) + row.record.payload
    )


def check_header(row: Row, conversation: Conversation, accounts: Accounts) -> Header:
    """M1 to M4: who wrote the row, and that they were allowed to."""
    header, device = _signed_header(row.record, conversation, accounts)
    epoch = present(conversation.known.get(header.epoch), "M3: unknown epoch")
    require(epoch.link.commitment, "M3: the epoch has no key")
    _check_seat(header, device, epoch)
    if row.record.endorsement is None:
        _check_place(row, header.epoch, conversation)
        return header
    signed = decode(Signed, row.record.endorsement)
    carrier = decode(Carrier, signed.payload)
    device = accounts[carrier.account].device(carrier.device, "M7")
    verify(signed, "carrier", device.keys.signing_key)
    require(carrier.header == digest("header", row.record.payload), "M7: the carrier's word is for another message")
    require(epoch.seq < row.seq, "M7: the row is before its epoch")
    _check_seat(carrier, device, _check_place(row, carrier.epoch, conversation))
    return header


def first_accepted_at(row: Row) -> int | None:
    """When the server first took a message that was put back, if its carrier says. The row must have passed M7."""
    if row.record.endorsement is None:
        return None
    return decode(Carrier, decode(Signed, row.record.endorsement).payload).first_accepted_at


def _check_place(row: Row, name: bytes, conversation: Conversation) -> Epoch:
    epoch = present(conversation.by_hash.get(name), "M3: unknown epoch")
    following = conversation.epochs[epoch.link.position + 1 : epoch.link.position + 2]
    require(epoch.seq < row.seq and all(row.seq < later.seq for later in following), "M3: outside its epoch")
    return epoch


def check_deletion(signed: Signed, header: Header, conversation: Conversation, accounts: Accounts) -> None:
    """M6: that a row's `deletion` really deletes it."""
    deletion, device = _signed_header(signed, conversation, accounts)
    target = present(deletion.deletes, "M6: the deletion deletes nothing")
    require((deletion.account, target.id) == (header.account, header.id), "M6: the deletion is for another message")
    require(header.deletes is None, "M6: a deletion cannot be deleted")
    if epoch := conversation.by_hash.get(deletion.epoch):
        _check_seat(deletion, device, epoch)


def check_body(row: Row, header: Header) -> bytes:
    body = present(row.body, "M6: the body was withheld")
    require(len(body) <= 98_304 and digest("body", body) == header.body_hash, "M5: the body is not the one signed")
    return body


def message_key(epoch_key: bytes, header: Header) -> bytes:
    return derive(epoch_key, "message", header.salt)


def open_body(sealed: bytes, header: Header, epoch_key: bytes) -> Body:
    context = header.conversation + header.epoch + header.account + header.id
    return decode(Body, unpad(unseal(message_key(epoch_key, header), "body", context, sealed)))


def _signed_header(signed: Signed, conversation: Conversation, accounts: Accounts) -> tuple[Header, Holder]:
    header = decode(Header, signed.payload)
    require(header.version == 1, "the header is of another format")
    require(len(header.salt) == 16, "M1: the salt has the wrong length")
    if header.deletes:
        require(header.silent and header.deletes.author == header.account, "M1: a deletion is silent, and one's own")
    device = accounts[header.account].device(header.device, "M2")
    verify(signed, "header", device.keys.signing_key)  # M2
    require(header.conversation == conversation.id, "M2: from another conversation")
    return header, device


def _check_seat(header: Header | Carrier, device: Holder, epoch: Epoch) -> None:
    seat = present(epoch.seats.get(header.account), "M4: the author is not a member")
    require(not device.removed_as_of(seat.pinned), "M4: the device was removed")
