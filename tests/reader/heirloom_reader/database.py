"""The queries under "The server's database". What they return is unverified."""

import sqlite3
from pathlib import Path

from .errors import require
from .records import Row, Signed
from .wire import decode

_ACCOUNT = "account = (SELECT key FROM accounts WHERE id = ?)"
_CONVERSATION = "conversation = (SELECT key FROM conversations WHERE id = ?)"

StoredRow = tuple[int, int, bytes, int, bytes, bytes | None, bytes | None]


class Database:
    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
        self._connection.execute("BEGIN")  # One snapshot, even if the server is running.
        self._has_tail = self._has_table("tail")  # A database of format 1 lacks it.

    def close(self) -> None:
        self._connection.close()

    def _blobs(self, column: str, source: str, *values: bytes) -> list[bytes]:
        # SQLite lets any column hold any type; the cast leaves a wrong one to fail as a malformed record.
        query = f"SELECT CAST({column} AS BLOB) FROM {source}"
        return [blob for (blob,) in self._connection.execute(query, values) if blob is not None]

    def _has_table(self, name: str) -> bool:
        return self._connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone() is not None

    def escrows(self, lookup: bytes) -> list[bytes]:
        return self._blobs("escrow", "escrows WHERE lookup = ?", lookup)

    def escrows_without_lookup(self) -> list[bytes]:
        return self._blobs("escrow", "escrows WHERE lookup IS NULL")

    def account_links(self, account: bytes) -> list[bytes]:
        return self._blobs("link", f"account_links WHERE {_ACCOUNT} ORDER BY position", account)

    def person_boxes(self, account: bytes, holder: bytes) -> list[bytes]:
        return self._blobs("box", f"person_boxes WHERE {_ACCOUNT} AND holder = ?", account, holder)

    def vaults(self, account: bytes) -> list[bytes]:
        return self._blobs("vault", f"vaults WHERE {_ACCOUNT}", account)

    def inbox(self, account: bytes) -> list[bytes]:
        return self._blobs(
            "id", f"conversations WHERE key IN (SELECT conversation FROM inbox WHERE {_ACCOUNT})", account
        )

    def epoch_boxes(self, conversation: bytes, account: bytes) -> list[bytes]:
        return self._blobs("box", f"epoch_boxes WHERE {_CONVERSATION} AND {_ACCOUNT}", conversation, account)

    def marks(self, conversation: bytes, account: bytes) -> list[bytes]:
        return self._blobs("mark", f"marks WHERE {_CONVERSATION} AND {_ACCOUNT}", conversation, account)

    def undeletions(self, account: bytes) -> list[bytes]:
        if not self._has_table("undeletions"):
            return []  # A database of format 1 lacks the table.
        return self._blobs("undeletion", f"undeletions WHERE {_ACCOUNT}", account)

    def markers(self, conversation: bytes) -> list[bytes]:
        return self._blobs("marker", f"markers WHERE {_CONVERSATION}", conversation)

    def last_seq(self, conversation: bytes) -> int:
        query = "SELECT CAST(last_seq AS INTEGER) FROM conversations WHERE id = ?"
        return max((seq or 0 for (seq,) in self._connection.execute(query, (conversation,))), default=0)

    def rows(self, conversation: bytes) -> list[StoredRow]:
        columns = "conversation, seq, accepted_at, hash_before, id, record, body"
        source = f"SELECT {columns}, deletion FROM messages"
        if self._has_tail:
            source += f" UNION ALL SELECT {columns}, NULL FROM tail"
        query = f"""
            SELECT CAST(seq AS INTEGER), CAST(accepted_at AS INTEGER), CAST(hash_before AS BLOB), id IS NULL,
                   CAST(record AS BLOB), CAST(body AS BLOB), CAST(deletion AS BLOB)
            FROM ({source}) WHERE {_CONVERSATION} ORDER BY 1"""
        return self._connection.execute(query, (conversation,)).fetchall()


def parse_row(stored: StoredRow) -> Row:
    seq, accepted_at, hash_before, is_link, record, body, deletion = stored
    require(None not in (accepted_at, hash_before, record), "malformed: a column is null")
    tombstone = None if deletion is None else decode(Signed, deletion)
    return Row(seq, accepted_at, hash_before, bool(is_link), decode(Signed, record), body, tombstone)
