"""One conversation's rows taken together, and "What a history lists"."""

from collections.abc import Iterator
from dataclasses import dataclass

from .accounts import Accounts
from .amendments import Amendments, DisplayNames, Edited, Reactions, is_amendment
from .conversations import Conversation
from .crypto import digest
from .database import Database, parse_row
from .errors import Problems, present, require
from .imports import Claim, claim_of, importer, twin
from .keys import Keyring
from .marks import Marks, check_marker
from .order import in_listed_order
from .records import DELETED, STARRED, Body, Checkpoint, File, Header, Row, Signed
from .rows import check_body, check_deletion, check_header, first_accepted_at, hash_after, message_key, open_body
from .sharing import openable_epochs, readable_spans
from .text_rules import mentions
from .undeletions import Undeletions
from .wire import decode

Facts = dict[str, str | int | None]
Line = dict[str, str | int | bool | Facts | Reactions | None]


@dataclass(frozen=True)
class Entry:
    id: bytes
    kind: str
    author: bytes | None = None
    text: str | None = None
    reply_to: int | None = None
    file: File | None = None


def _facts(file: File) -> Facts:
    return {
        "name": file.name,
        "size": file.blob.size,
        "content_type": file.content_type,
        "width": file.width,
        "height": file.height,
        "album": file.album,
        "voice_ms": file.voice_ms,
    }


class History:
    def __init__(
        self,
        conversation: bytes,
        db: Database,
        accounts: Accounts,
        keyring: Keyring,
        undeletions: Undeletions,
        names: DisplayNames,
        problems: Problems,
    ) -> None:
        self._db, self._accounts, self._keyring, self._problems = db, accounts, keyring, problems
        self._where = f"conversation {conversation.hex()}"
        self._me = keyring.account.id
        self._chain = Conversation(conversation, accounts)
        self._marks = Marks(conversation, keyring.account, undeletions)
        self._rows: dict[int, Row] = {}  # Only those in the reader's spans.
        self._headers: dict[int, Header] = {}  # Only those that pass M1 to M4.
        self._first: dict[tuple[bytes, bytes], int] = {}  # By account and id: the row that counts,
        self._deleted_at: dict[tuple[bytes, bytes], int] = {}  # and a row that deletes it.
        self._names, self._amendments = names, Amendments(accounts)
        self._openable: set[bytes] = set()
        self._displaced: dict[int, int] = {}
        self._forwarded: set[int] = set()
        self._claims: dict[int, Claim] = {}  # Only those that count.

    def lines(self) -> Iterator[Line]:
        self._load()
        self._read_headers()
        self._check_hashes()
        self._openable, self._displaced = openable_epochs(self._chain, self._me), self._stated_times()
        entries = dict(self._listed())
        rows = [self._rows[seq] for seq in entries]
        claimed = {seq: claim.time(self._rows[seq]) for seq, claim in self._claims.items()}
        late = {seq: claimed[seq] for seq, claim in self._claims.items() if claim.imported.is_late}
        for row in in_listed_order(rows, self._displaced | late, claimed):
            yield self._line(row.seq, entries[row.seq])

    def _listed(self) -> Iterator[tuple[int, Entry]]:
        links = {epoch.seq: epoch for epoch in self._chain.epochs}
        for seq, row in self._rows.items():
            if epoch := links.get(seq):
                is_listed = epoch.is_event and not (seq == 1 and importer(self._chain))
                entry = Entry(epoch.hash[:16], "event", epoch.link.account) if is_listed else None
            elif header := self._headers.get(seq):
                entry = self._message(row, header)
            else:
                entry = Entry(hash_after(row)[:16], "unreadable")  # The id that it claims proves nothing.
            if entry and not self._marks.has(DELETED, seq, entry.id) and not self._is_cleared(row):
                yield seq, entry

    def _first_time(self, row: Row) -> int:
        stated = self._displaced.get(row.seq)
        return row.accepted_at if stated is None else max(0, min(stated, row.accepted_at))

    def _is_cleared(self, row: Row) -> bool:
        return self._marks.clears(row.seq, self._first_time(row), row.seq in self._displaced)

    def _stated_times(self) -> dict[int, int]:
        """The time that each displaced row claims. A row that failed its checks stays where it is."""
        times = {it.seq: it.lost.link.created_at for it in self._chain.epochs if it.lost and it.link.is_backdated}
        for seq in self._headers:
            if (time := first_accepted_at(self._rows[seq])) is not None:
                times[seq] = time
        return times

    def _line(self, seq: int, entry: Entry) -> Line:
        line: Line = {
            "conversation": self._chain.id.hex(),
            "seq": seq,
            "id": entry.id.hex(),
            "kind": entry.kind,
            "from": self._accounts[entry.author].name if entry.author else None,
            "from_account": entry.author.hex() if entry.author else None,
            "text": entry.text,
            "reply_to": entry.reply_to,
            "starred": entry.kind in ("text", "file", "custom") and self._marks.has(STARRED, seq, entry.id),
        }
        line["imported"] = self._claims[seq].facts() if seq in self._claims else None
        if entry.file:
            line["file"] = _facts(entry.file)
        return line | self._amended(seq, entry)

    def _amended(self, seq: int, entry: Entry) -> Line:
        """The fields that depend on edits, reactions and forwarding. Only a row with content shows any of these."""
        text, forwarded, mentions_me = entry.text, False, False
        edited: Edited | None = None
        reactions: Reactions = []
        if entry.kind in ("text", "file", "custom"):
            header, forwarded = self._headers[seq], seq in self._forwarded
            reactions = self._amendments.reactions((header.account, header.id))
        if claim := self._claims.get(seq):
            reactions = [*reactions, *claim.reactions()]
        elif entry.kind in ("text", "file"):
            key = message_key(self._keyring.epoch_keys[header.epoch], header)
            if edited := self._amendments.edited((header.account, header.id), key):
                text = edited.text if entry.kind == "text" else edited.text or None
            # The text as it was sent decides, whatever an edit says.
            is_named = mentions(entry.text, self._keyring.account.name)
            mentions_me = is_named and not forwarded and header.account != self._me
        return {
            "text": text,
            "edited_at": edited.at if edited else None,
            "reactions": reactions,
            "forwarded": forwarded,
            "mentions_me": mentions_me,
        }

    def _add_amendment(self, row: Row, header: Header, body: Body) -> None:
        if self._marks.has(DELETED, row.seq, header.id):
            return
        if body.profile:  # No `CLEARED` mark covers a profile.
            self._names.add_profile(header.account, body.profile, self._first_time(row))
        elif not self._is_cleared(row):
            self._amendments.add(header.account, body, self._first_time(row))

    def _row(self, seq: int) -> str:
        return f"{self._where} row {seq}"

    def _load(self) -> None:
        chain, rows = self._chain, {}
        # Links outside the reader's spans are checked too: the chain is what defines the spans.
        for stored in self._db.rows(chain.id):
            with self._problems.at(self._row(stored[0])):
                row = rows[stored[0]] = parse_row(stored)
                if row.is_link:
                    chain.extend(row)
        for box in self._db.epoch_boxes(chain.id, self._me):
            with self._problems.at(f"{self._where} epoch box"):
                self._keyring.add_epoch_box(decode(Signed, box), chain, self._accounts)

        # Nothing follows the newest row to vouch for it, so take every hint of how far the rows should go.
        last_seq = max([self._db.last_seq(chain.id), *rows])
        for mark in self._db.marks(chain.id, self._me):
            with self._problems.at(f"{self._where} mark"):
                last_seq = max(last_seq, self._marks.add(decode(Signed, mark)).seq)
        for marker in self._db.markers(chain.id):
            with self._problems.at(f"{self._where} marker"):
                last_seq = max(last_seq, check_marker(decode(Signed, marker), chain.id, self._accounts).seq)

        spans = readable_spans(chain, self._me, last_seq)
        if not spans:
            self._problems.add(self._where, "no valid link makes this account a member")
        for span in spans:
            found = [seq for seq in rows if seq in span]
            self._rows.update((seq, rows[seq]) for seq in found)
            for before, after in zip([span.start - 1, *found], [*found, span.stop], strict=True):
                if after > before + 1:
                    self._problems.add(self._where, f"rows {before + 1} to {after - 1} are missing")

    def _read_headers(self) -> None:
        for seq, row in self._rows.items():
            if row.is_link:
                continue
            with self._problems.at(self._row(seq)):
                header = self._headers[seq] = check_header(row, self._chain, self._accounts)
                first = self._first.setdefault((header.account, header.id), seq)
                require(first == seq, f"a replay of row {first}")
                if header.deletes:
                    self._deleted_at[header.account, header.deletes.id] = seq

    def _check_hashes(self) -> None:
        """A mismatch is reported, but hides no message and voids no link."""
        after = {0: digest("first-row", self._chain.id)} | {seq: hash_after(row) for seq, row in self._rows.items()}
        for seq, row in self._rows.items():
            if after.get(seq - 1, row.hash_before) != row.hash_before:
                self._problems.add(self._row(seq), "the running hash does not follow from the row before")
        stated: dict[int, Checkpoint | None] = {e.seq: e.link.checkpoint for e in self._chain.epochs}
        # That of a message that was put back is of rows that are gone.
        stated.update(
            (seq, it.checkpoint) for seq, it in self._headers.items() if not self._rows[seq].record.endorsement
        )
        for seq, checkpoint in stated.items():
            if checkpoint and checkpoint.seq and seq in self._rows:
                with self._problems.at(self._row(seq)):
                    require(checkpoint.seq < seq, "its checkpoint is not before it")
                    agrees = after.get(checkpoint.seq, checkpoint.hash) == checkpoint.hash
                    require(agrees, f"its checkpoint disagrees with row {checkpoint.seq}")

    def _message(self, row: Row, header: Header) -> Entry | None:
        name = (header.account, header.id)
        if self._first[name] != row.seq or header.epoch not in self._openable:
            return None
        deleted = name in self._deleted_at and header.deletes is None
        body: Body | None = None
        # Rows that will not be listed are checked all the same, so that damage to them is reported.
        with self._problems.at(self._row(row.seq)):
            if row.body is None and row.deletion:
                check_deletion(row.deletion, header, self._chain, self._accounts)
                deleted = True
            else:
                sealed = check_body(row, header)
                key = present(self._keyring.epoch_keys.get(header.epoch), "no key for its epoch")
                body = open_body(sealed, header, key)
        if body and is_amendment(body):
            if not deleted:
                self._add_amendment(row, header, body)
            return None
        if header.silent or (body and body.vouch):
            return None
        if claim := claim_of(body, header, self._chain):
            self._claims[row.seq] = claim
        if header.imported and (deleted or (body and not claim)):
            return None
        if claim and claim.imported.lacking_file is not None and (header.account, twin(header.id)) in self._first:
            return None
        if deleted or body is None:
            return Entry(header.id, "deleted" if deleted else "unreadable", header.account)
        if body.is_forwarded:
            self._forwarded.add(row.seq)
        target = body.reply_to
        reply_to = self._first.get((target.author, target.id), target.seq) if target else None
        if body.text is not None:
            return Entry(header.id, "text", header.account, body.text, reply_to)
        if body.file:
            return Entry(header.id, "file", header.account, body.file.caption, reply_to, body.file)
        return Entry(header.id, "custom", header.account, body.fallback, reply_to)
