-- One schema for every engine, in SQLite's words: `postgres.rs` translates it.
-- `key` columns are this database's own short names. Blobs named after a record hold its protobuf `Signed`.

-- One row. No blob is collected before `backup_until`. `state` is a `State`. `started_at` is the newest start of a node.
CREATE TABLE server (
    id BLOB PRIMARY KEY, ticket_salt BLOB NOT NULL, key_check BLOB, backup_until INTEGER NOT NULL DEFAULT 0,
    state INTEGER NOT NULL DEFAULT 0, started_at INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;
CREATE TABLE release_keys (public_key BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;
CREATE TABLE invites (hash BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;
CREATE TABLE used_tickets (nonce BLOB PRIMARY KEY, expires_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE link_steps (
    channel BLOB NOT NULL, step INTEGER NOT NULL, sealed BLOB NOT NULL, expires_at INTEGER NOT NULL,
    PRIMARY KEY (channel, step)
) STRICT;
CREATE INDEX link_steps_by_expiry ON link_steps (expires_at);

CREATE TABLE accounts (
    key INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    name TEXT NOT NULL UNIQUE,
    length INTEGER NOT NULL,
    -- The current generation and the position of its link; -1 once the account is deleted.
    generation BLOB NOT NULL,
    generation_position INTEGER NOT NULL,
    -- Passphrase tries with no success: since the last success, and ever.
    tries_in_run INTEGER NOT NULL DEFAULT 0,
    tries_ever INTEGER NOT NULL DEFAULT 0,
    tried_at INTEGER NOT NULL DEFAULT 0,
    is_suspended INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE TABLE account_links (
    account INTEGER NOT NULL, position INTEGER NOT NULL, link BLOB NOT NULL, PRIMARY KEY (account, position)
) STRICT;
CREATE TABLE holders (
    account INTEGER NOT NULL, id BLOB NOT NULL, is_device INTEGER NOT NULL, is_active INTEGER NOT NULL,
    last_seen INTEGER NOT NULL, PRIMARY KEY (account, id)
) STRICT, WITHOUT ROWID;
-- `position` is that of the link that brought the box.
CREATE TABLE person_boxes (
    account INTEGER NOT NULL, holder BLOB NOT NULL, position INTEGER NOT NULL, generation BLOB NOT NULL,
    box BLOB NOT NULL, PRIMARY KEY (account, holder, position, generation)
) STRICT;
CREATE TABLE escrows (
    account INTEGER NOT NULL, holder BLOB NOT NULL, lookup BLOB UNIQUE, escrow BLOB NOT NULL,
    PRIMARY KEY (account, holder)
) STRICT;
CREATE TABLE requests (
    account INTEGER NOT NULL, device BLOB NOT NULL, request BLOB NOT NULL, ready_at INTEGER NOT NULL,
    PRIMARY KEY (account, device)
) STRICT;
-- `vault` is a `SealedVault`.
CREATE TABLE vaults (account INTEGER PRIMARY KEY, version INTEGER NOT NULL, vault BLOB NOT NULL) STRICT;
CREATE TABLE blocks (
    account INTEGER NOT NULL, blocked INTEGER NOT NULL, PRIMARY KEY (account, blocked)
) STRICT, WITHOUT ROWID;

CREATE TABLE conversations (
    key INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    is_direct INTEGER NOT NULL,
    length INTEGER NOT NULL,
    epoch BLOB NOT NULL,
    is_stale INTEGER NOT NULL,
    member_count INTEGER NOT NULL,
    -- The newest row, and the running hash after it.
    last_seq INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    hash BLOB NOT NULL
) STRICT;
CREATE TABLE members (
    conversation INTEGER NOT NULL, account INTEGER NOT NULL, generation_position INTEGER NOT NULL,
    PRIMARY KEY (conversation, account)
) STRICT, WITHOUT ROWID;
-- The rows that an account may read. `last_seq` is NULL while it is a member.
CREATE TABLE spans (
    account INTEGER NOT NULL, conversation INTEGER NOT NULL, first_seq INTEGER NOT NULL, last_seq INTEGER,
    PRIMARY KEY (account, conversation, first_seq)
) STRICT, WITHOUT ROWID;
CREATE INDEX spans_by_conversation ON spans (conversation);
-- How often `adder` has put the account into a conversation.
CREATE TABLE additions (
    account INTEGER NOT NULL, adder INTEGER NOT NULL, times INTEGER NOT NULL, PRIMARY KEY (account, adder)
) STRICT, WITHOUT ROWID;
CREATE TABLE conversation_links (
    conversation INTEGER NOT NULL, position INTEGER NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (conversation, position)
) STRICT, WITHOUT ROWID;
-- `supplier` is 0 for the box that came with the link, and otherwise the account that supplied it later. A supplier
-- gives one box for each generation of the recipient's. A lost epoch has its resume link's `position`.
CREATE TABLE epoch_boxes (
    conversation INTEGER NOT NULL, account INTEGER NOT NULL, position INTEGER NOT NULL, supplier INTEGER NOT NULL,
    generation_position INTEGER NOT NULL, box BLOB NOT NULL,
    PRIMARY KEY (conversation, account, position, supplier, generation_position)
) STRICT;
CREATE TABLE staged_boxes (
    account INTEGER NOT NULL, device BLOB NOT NULL, recipient BLOB NOT NULL, epoch BLOB NOT NULL, box BLOB NOT NULL,
    PRIMARY KEY (account, device, recipient)
) STRICT;

-- Rows are appended in arrival order, which keeps a commit's writes together, and pages read the key backwards.
-- A link has no `id` and no `body`. A tombstone has a `deletion` in place of its `body`.
CREATE TABLE messages (
    conversation INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    account INTEGER NOT NULL,
    id BLOB,
    accepted_at INTEGER NOT NULL,
    hash_before BLOB NOT NULL,
    record BLOB NOT NULL,
    body BLOB,
    deletion BLOB,
    PRIMARY KEY (conversation, seq),
    UNIQUE (conversation, account, id)
) STRICT;
CREATE TABLE markers (
    conversation INTEGER NOT NULL, account INTEGER NOT NULL, seq INTEGER NOT NULL, marker BLOB NOT NULL,
    PRIMARY KEY (conversation, account)
) STRICT;
CREATE TABLE marks (
    account INTEGER NOT NULL, conversation INTEGER NOT NULL, seq INTEGER NOT NULL, kind INTEGER NOT NULL,
    counter INTEGER NOT NULL, mark BLOB NOT NULL, PRIMARY KEY (account, conversation, seq, kind)
) STRICT;
-- `row` is a copy of the `Row`, so that its author cannot delete the evidence.
CREATE TABLE reports (
    reporter INTEGER NOT NULL, conversation INTEGER NOT NULL, seq INTEGER NOT NULL, reported_at INTEGER NOT NULL,
    reason BLOB NOT NULL, message_key BLOB NOT NULL, row BLOB NOT NULL, PRIMARY KEY (reporter, conversation, seq)
) STRICT;

-- A blob has a `conversation` and `seq` once a message names it, and an `expires_at` before that. Once that message is
-- deleted, or the blob is being collected, `expires_at` is 0.
CREATE TABLE blobs (
    id BLOB PRIMARY KEY, account INTEGER NOT NULL, size INTEGER NOT NULL, parts INTEGER NOT NULL,
    conversation INTEGER, seq INTEGER, expires_at INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX blobs_by_account ON blobs (account, size, expires_at);
CREATE INDEX blobs_by_row ON blobs (conversation, seq);
CREATE INDEX blobs_by_expiry ON blobs (expires_at);
CREATE TABLE blob_parts (blob BLOB NOT NULL, part INTEGER NOT NULL, PRIMARY KEY (blob, part)) STRICT, WITHOUT ROWID;
-- `endpoint` is a `PushEndpoint`.
CREATE TABLE push_endpoints (
    account INTEGER NOT NULL, device BLOB NOT NULL, endpoint BLOB NOT NULL, PRIMARY KEY (account, device)
) STRICT;

-- The devices that are online at each node of several. They count while the node renews `alive_until`.
CREATE TABLE nodes (key INTEGER PRIMARY KEY, alive_until INTEGER NOT NULL) STRICT;
CREATE TABLE sessions (
    account INTEGER NOT NULL, device BLOB NOT NULL, node INTEGER NOT NULL, PRIMARY KEY (account, device, node)
) STRICT, WITHOUT ROWID;
CREATE INDEX sessions_by_node ON sessions (node);

-- What a conversation has accepted and not yet fanned out, as `Deliveries`, which join by concatenation.
CREATE TABLE outbox (conversation INTEGER PRIMARY KEY, since INTEGER NOT NULL, deliveries BLOB NOT NULL) STRICT;
CREATE TABLE log_heads (account INTEGER PRIMARY KEY, number INTEGER NOT NULL) STRICT;
-- Pointers only: `log.rs` says what `seq` and `detail` mean for each kind.
CREATE TABLE log (
    account INTEGER NOT NULL, number INTEGER NOT NULL, tag INTEGER NOT NULL, kind INTEGER NOT NULL,
    conversation INTEGER NOT NULL, seq INTEGER NOT NULL, detail INTEGER NOT NULL, PRIMARY KEY (account, number)
) STRICT, WITHOUT ROWID;
-- `preview` is a copy of the `Row` at `preview_seq`, if that is small. SQLite writes none.
CREATE TABLE inbox (
    account INTEGER NOT NULL, conversation INTEGER NOT NULL, last_seq INTEGER NOT NULL, preview_seq INTEGER,
    preview BLOB, PRIMARY KEY (account, conversation)
) STRICT, WITHOUT ROWID;
