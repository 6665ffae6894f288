"""The section "Imported messages": whose claims count, and what they say."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from .amendments import Reactions
from .conversations import Conversation
from .records import Body, Header, Imported, Row
from .rows import first_accepted_at

LATEST_TIME = 253_000_000_000_000_000  # Late in the year 9987, which can still be written down.


@dataclass(frozen=True)
class Claim:
    imported: Imported
    written_at: int

    def time(self, row: Row) -> int:
        stated = first_accepted_at(row)
        taken_at = row.accepted_at if stated is None else min(stated, row.accepted_at)
        return max(1, min(self.written_at + self.imported.tie, taken_at))

    def reactions(self) -> Reactions:
        return [{"emoji": it.emoji, "by": it.by, "imported": True, "count": it.count} for it in self.imported.reactions]

    def facts(self) -> dict[str, str | int | None]:
        at = datetime(1970, 1, 1) + timedelta(microseconds=max(0, min(self.written_at, LATEST_TIME)))
        facts = {
            "source": self.imported.source,
            "author": self.imported.author,
            "at": at.isoformat(timespec="microseconds") + "Z",
            "lacking_file": self.imported.lacking_file,
            "forwarded_from": self.imported.forwarded_from,
        }
        return {name: value for name, value in facts.items() if value is not None}


def importer(conversation: Conversation) -> bytes | None:
    first = conversation.epochs[0]
    while first.lost:
        first = first.lost
    is_group = first.link.conversation is None
    return first.link.account if first.link.is_imported and is_group else None


def claim_of(body: Body | None, header: Header, conversation: Conversation) -> Claim | None:
    if body and body.imported and header.imported and header.account == importer(conversation):
        return Claim(body.imported, body.composed_at)
    return None


def twin(message_id: bytes) -> bytes:
    return message_id[:-1] + bytes([message_id[-1] ^ 1])
