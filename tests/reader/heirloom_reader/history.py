"""One conversation's rows taken together, and "What a history lists"."""

from collections.abc import Iterator
from dataclasses import dataclass

from .accounts import Accounts
from .conversations import Conversation
from .crypto import digest
from .database import Database, parse_row
from .errors import Problems, present, require
from .keys import Keyring
from .marks import Marks, check_marker
from .order import in_listed_order
from .records import DELETED, STARRED, Body, Checkpoint, File, Header, Row, Signed
from .rows import check_body, check_deletion, check_header, first_accepted_at, hash_after, open_body
from .undeletions import Undeletions
from .wire import decode

Facts = dict[str, str | int | None]
Line = dict[str, str | int | bool | Facts | None]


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
    }


class History:
    def __init__(
        self,
        conversation: bytes,
        db: Database,
        accounts: Accounts,
        keyring: Keyring,
        undeletions: Undeletions,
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

    def lines(self) -> Iterator[Line]:
        self._load()
        self._read_headers()
        self._check_hashes()
        entries = dict(self._listed())
        for row in in_listed_order([self._rows[seq] for seq in entries], self._stated_times()):
            yield self._line(row.seq, entries[row.seq])

    def _listed(self) -> Iterator[tuple[int, Entry]]:
        links = {epoch.seq: epoch for epoch in self._chain.epochs}
        for seq, row in self._rows.items():
            if epoch := links.get(seq):
                entry = Entry(epoch.hash[:16], "event", epoch.link.account) if epoch.is_event else None
            elif header := self._headers.get(seq):
                entry = self._message(row, header)
            else:
                entry = Entry(hash_after(row)[:16], "unreadable")  # The id that it claims proves nothing.
            if entry and not self._marks.has(DELETED, seq, entry.id):
                yield seq, entry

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
        if entry.file:
            line["file"] = _facts(entry.file)
        return line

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

        spans = chain.spans(self._me, last_seq)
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
        if self._first[name] != row.seq or self._me not in self._chain.known[header.epoch].seats:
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
        if header.silent or (body and body.vouch):
            return None
        if deleted or body is None:
            return Entry(header.id, "deleted" if deleted else "unreadable", header.account)
        target = body.reply_to
        reply_to = self._first.get((target.author, target.id), target.seq) if target else None
        if body.text is not None:
            return Entry(header.id, "text", header.account, body.text, reply_to)
        if body.file:
            return Entry(header.id, "file", header.account, body.file.caption, reply_to, body.file)
        return Entry(header.id, "custom", header.account, body.fallback, reply_to)
