-- Blobs named after a record hold its protobuf `Signed`. Only what passed its checks is stored, but for unreadable rows.

-- Single values: `state.rs` names them.
CREATE TABLE state (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
-- `number` is where the log's cursor stood when the notice was made.
CREATE TABLE notices (
    id INTEGER PRIMARY KEY, subject TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, message TEXT NOT NULL,
    at INTEGER NOT NULL, number INTEGER NOT NULL, is_shown INTEGER NOT NULL DEFAULT 0
);
-- `conversation` is zeros for the account itself, and `seq` is 0 for a whole conversation.
CREATE TABLE problems (
    conversation BLOB NOT NULL, seq INTEGER NOT NULL, kind TEXT NOT NULL, through INTEGER NOT NULL,
    PRIMARY KEY (conversation, seq, kind)
) WITHOUT ROWID;

CREATE TABLE accounts (id BLOB NOT NULL UNIQUE, name TEXT NOT NULL);
CREATE INDEX accounts_by_name ON accounts (name);
CREATE TABLE account_links (
    account BLOB NOT NULL, position INTEGER NOT NULL, link BLOB NOT NULL, PRIMARY KEY (account, position)
);
-- Links of others that this device has seen, and that a server which went back has not taken again. Oldest first.
CREATE TABLE lost_account_links (account BLOB NOT NULL, link BLOB NOT NULL);
CREATE INDEX lost_links_by_account ON lost_account_links (account);
-- Names whose account or chain is not the one seen before. Nothing is sent to them until the user decides.
CREATE TABLE changed_names (name TEXT PRIMARY KEY) WITHOUT ROWID;

-- A key `is_wrapped` if a later one that this device has wraps it.
CREATE TABLE person_keys (generation BLOB PRIMARY KEY, key BLOB NOT NULL, is_wrapped INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE person_boxes (
    generation BLOB NOT NULL, recipient BLOB NOT NULL, box BLOB NOT NULL, PRIMARY KEY (generation, recipient)
);
CREATE TABLE escrows (holder BLOB PRIMARY KEY, escrow BLOB NOT NULL);
-- New recovery codes, until the user has saved one. A code whose link got no answer may yet be the one that counts.
CREATE TABLE unsaved_codes (holder BLOB NOT NULL, code TEXT NOT NULL);
CREATE TABLE requests (device BLOB PRIMARY KEY, request BLOB NOT NULL, ready_at INTEGER NOT NULL);
CREATE TABLE last_seen (device BLOB PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE vault (
    key BLOB PRIMARY KEY, value BLOB NOT NULL, counter INTEGER NOT NULL, is_unsent INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX unsent_vault ON vault (key) WHERE is_unsent;

-- `peer` is the other account of a direct conversation. It is in the inbox once it has an `active_at`.
CREATE TABLE conversations (
    id BLOB PRIMARY KEY, peer BLOB, title TEXT, folded_title TEXT, last_seq INTEGER NOT NULL DEFAULT 0, active_at INTEGER
) WITHOUT ROWID;
CREATE INDEX conversations_by_title ON conversations (folded_title);
CREATE TABLE conversation_links (
    conversation BLOB NOT NULL, position INTEGER NOT NULL, seq INTEGER NOT NULL, link BLOB NOT NULL,
    PRIMARY KEY (conversation, position)
);
-- Links that followed row `shared`, the last that a server which went back still had. `place` orders them among the kept
-- rows of `messages`, whose `seq` is 2^52 or more.
CREATE TABLE lost_links (
    conversation BLOB NOT NULL, place INTEGER NOT NULL, seq INTEGER NOT NULL, shared INTEGER NOT NULL, link BLOB NOT NULL,
    PRIMARY KEY (conversation, place)
);
-- Lost rows that the read marker had passed.
CREATE TABLE read_rows (conversation BLOB NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (conversation, seq)) WITHOUT ROWID;
-- A box `is_waiting` while the person key that it was sealed to is lacking.
CREATE TABLE epoch_boxes (
    epoch BLOB NOT NULL, signer BLOB NOT NULL, box BLOB NOT NULL, is_waiting INTEGER NOT NULL, PRIMARY KEY (epoch, signer)
);
CREATE INDEX waiting_boxes ON epoch_boxes (epoch) WHERE is_waiting;
CREATE TABLE epoch_keys (epoch BLOB PRIMARY KEY, key BLOB NOT NULL) WITHOUT ROWID;
-- Members of a lost epoch who get their box once their own account has healed.
CREATE TABLE owed_boxes (epoch BLOB NOT NULL, account BLOB NOT NULL, PRIMARY KEY (epoch, account)) WITHOUT ROWID;
-- Work that a conversation is owed: `chores.rs` names the kinds.
CREATE TABLE chores (
    conversation BLOB NOT NULL, kind INTEGER NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (conversation, kind, position)
) WITHOUT ROWID;

-- `at` orders rows across conversations: the time of acceptance, times 1024, plus what makes it unique.
-- `content` is the opened `Body`. The signed row is kept beside it, so that it can be shown to others.
CREATE TABLE messages (
    at INTEGER NOT NULL,
    conversation BLOB NOT NULL,
    seq INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    is_listed INTEGER NOT NULL,
    can_be_unread INTEGER NOT NULL,
    author BLOB,
    device BLOB,
    id BLOB NOT NULL,
    epoch_position INTEGER,
    checkpoint INTEGER,
    problem TEXT,
    accepted_at INTEGER NOT NULL,
    hash_before BLOB NOT NULL,
    hash_after BLOB NOT NULL,
    content BLOB,
    is_link INTEGER NOT NULL,
    record BLOB NOT NULL,
    body BLOB,
    UNIQUE (conversation, seq)
);
-- Not the table's key: a restore brings one chat after another, and would then write to every page each time.
CREATE UNIQUE INDEX messages_by_time ON messages (at);
-- Ids are random, so for the same reason this begins with the chat.
CREATE INDEX messages_by_id ON messages (conversation, id);
CREATE INDEX unread_messages ON messages (conversation, seq) WHERE can_be_unread;
-- Rows that this account may read and this device lacks.
CREATE TABLE gaps (
    conversation BLOB NOT NULL, lowest INTEGER NOT NULL, highest INTEGER NOT NULL, PRIMARY KEY (conversation, lowest)
) WITHOUT ROWID;
-- Checkpoints whose row has not arrived yet. `stated_in` is the row that carries one.
CREATE TABLE checkpoints (
    conversation BLOB NOT NULL, seq INTEGER NOT NULL, hash BLOB NOT NULL, stated_in INTEGER NOT NULL,
    PRIMARY KEY (conversation, seq, stated_in)
) WITHOUT ROWID;
CREATE TABLE deletions (
    conversation BLOB NOT NULL, author BLOB NOT NULL, id BLOB NOT NULL, header BLOB NOT NULL,
    PRIMARY KEY (conversation, author, id)
);
CREATE TABLE vouches (
    conversation BLOB NOT NULL, account BLOB NOT NULL, device BLOB NOT NULL, voucher BLOB NOT NULL, through INTEGER NOT NULL,
    PRIMARY KEY (conversation, account, device, voucher)
) WITHOUT ROWID;
-- A marker or mark `is_logged` once it has come from the server.
CREATE TABLE markers (
    conversation BLOB NOT NULL, account BLOB NOT NULL, seq INTEGER NOT NULL, is_unsent INTEGER NOT NULL,
    marker BLOB NOT NULL, is_logged INTEGER NOT NULL, PRIMARY KEY (conversation, account)
);
CREATE INDEX unsent_markers ON markers (conversation) WHERE is_unsent;
CREATE TABLE marks (
    conversation BLOB NOT NULL, seq INTEGER NOT NULL, kind INTEGER NOT NULL, id BLOB NOT NULL, is_set INTEGER NOT NULL,
    counter INTEGER NOT NULL, is_unsent INTEGER NOT NULL, mark BLOB NOT NULL, is_logged INTEGER NOT NULL,
    PRIMARY KEY (conversation, seq, kind)
);
CREATE INDEX unsent_marks ON marks (conversation) WHERE is_unsent;

-- Plaintext: a message is sealed when it is sent. It has a `recipient` until that name is resolved,
-- which `may_be_title` of a group that the device had not heard of, if it was typed with no `@`.
CREATE TABLE outbox (
    number INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE, conversation BLOB, recipient TEXT, body BLOB NOT NULL,
    is_silent INTEGER NOT NULL, deletes BLOB, failure TEXT, failure_message TEXT,
    has_file INTEGER NOT NULL, needs_upload INTEGER NOT NULL, may_be_title INTEGER NOT NULL DEFAULT 0,
    is_once INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX outbox_uploads ON outbox (conversation, number) WHERE needs_upload;
-- Where each message went that was queued on this device.
CREATE TABLE sent (id BLOB PRIMARY KEY, conversation BLOB NOT NULL) WITHOUT ROWID;

CREATE TABLE index_queue (at INTEGER PRIMARY KEY);
CREATE TABLE indexed (at INTEGER PRIMARY KEY, scope TEXT NOT NULL, folded TEXT NOT NULL);
CREATE VIRTUAL TABLE search USING fts5 (tokens, content = '', columnsize = 0, detail = none, tokenize = ascii);
INSERT INTO search (search, rank) VALUES ('secure-delete', 1), ('automerge', 12);
