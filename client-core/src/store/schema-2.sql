-- Format 2.

-- A notice stays on an app's screen until it `is_dismissed`.
ALTER TABLE notices ADD COLUMN is_dismissed INTEGER NOT NULL DEFAULT 0;
UPDATE notices SET is_dismissed = is_shown;

-- `boxed` is the generation that the server holds for the request's new holder. `seen_at` is when this device first
-- saw the request, by its own clock.
ALTER TABLE requests ADD COLUMN boxed BLOB;
ALTER TABLE requests ADD COLUMN seen_at INTEGER;
-- The hashes of requests that are known to be cancelled, in case a rollback brings one back.
CREATE TABLE cancelled_requests (hash BLOB PRIMARY KEY) WITHOUT ROWID;
-- Recovery methods that are in the account's chain, and that the server cannot open the account with.
CREATE TABLE broken_methods (holder BLOB PRIMARY KEY, is_forgotten INTEGER NOT NULL) WITHOUT ROWID;

-- An entry `is_own` if its present value was chosen on this device.
ALTER TABLE vault ADD COLUMN is_own INTEGER NOT NULL DEFAULT 0;
-- A time of the server's clock. Whatever it accepted from then on came after this block was chosen.
ALTER TABLE vault ADD COLUMN chosen_by INTEGER;
-- Those whom the user has blocked or unblocked here, until the server has been told.
CREATE TABLE unsent_blocks (account BLOB PRIMARY KEY) WITHOUT ROWID;

-- A row that the server lost is shown at `first_at`, when the server first took it, and not by its sequence.
ALTER TABLE messages ADD COLUMN first_at INTEGER;
UPDATE messages SET first_at = accepted_at WHERE seq >= 4503599627370496;
CREATE INDEX displaced_messages ON messages (conversation, first_at, seq) WHERE first_at IS NOT NULL;
-- A marker's `PutBackRead`.
ALTER TABLE markers ADD COLUMN put_back_seq INTEGER NOT NULL DEFAULT 0;
ALTER TABLE markers ADD COLUMN put_back_until INTEGER NOT NULL DEFAULT 0;

-- For each removed device, the undeletion that reaches furthest back.
CREATE TABLE undeletions (
    removed BLOB PRIMARY KEY, since INTEGER NOT NULL, undeletion BLOB NOT NULL, is_unsent INTEGER NOT NULL
);
-- This device's deletions in chats where it may not write. One is offered until `offered_until`, or until the server has it.
CREATE TABLE tombstones (
    conversation BLOB NOT NULL, id BLOB NOT NULL, header BLOB NOT NULL, offered_until INTEGER,
    PRIMARY KEY (conversation, id)
);

-- Sealed blobs that this device has sent, and keeps in its spool in case the server loses them. Newer ones have higher numbers.
CREATE TABLE kept_blobs (
    number INTEGER PRIMARY KEY, blob BLOB NOT NULL UNIQUE, size INTEGER NOT NULL, conversation BLOB NOT NULL,
    message BLOB NOT NULL, is_unsent INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX kept_blobs_by_message ON kept_blobs (conversation, message);

-- What the user has typed in a chat and not sent. `chat` is a group's id, or `@` and a name.
CREATE TABLE saved_drafts (chat TEXT PRIMARY KEY, text TEXT NOT NULL, reply_to BLOB);
CREATE INDEX queued_deletions ON outbox (conversation) WHERE deletes IS NOT NULL;
-- Sealed blobs that this device has fetched, and keeps in its cache. Newer ones have higher numbers.
CREATE TABLE fetched_blobs (
    number INTEGER PRIMARY KEY, blob BLOB NOT NULL UNIQUE, size INTEGER NOT NULL, is_thumbnail INTEGER NOT NULL,
    conversation BLOB NOT NULL, message BLOB NOT NULL
);
CREATE INDEX fetched_blobs_by_message ON fetched_blobs (conversation, message);

-- Format 1 took a chat's link for bad if it pinned an account link of version 2. A sync fetches altered rows again.
UPDATE messages SET problem = 'altered'
    WHERE (conversation, seq) IN (SELECT conversation, seq FROM problems WHERE kind = 'bad_link') AND problem = 'bad_link';
UPDATE OR REPLACE problems SET kind = 'altered' WHERE kind = 'bad_link' AND seq > 0;

-- Texts fold in more ways, and files are found by their names, so everything is indexed again.
INSERT OR IGNORE INTO index_queue (at) SELECT at FROM indexed;
DELETE FROM indexed;
INSERT INTO search (search) VALUES ('delete-all');
-- Titles fold in more ways too. An empty `folded_title` says that the title has to be folded when it is read.
UPDATE conversations SET folded_title = '' WHERE title IS NOT NULL;

-- An amendment is an edit, a reaction, a profile or a group's picture. `amends` is its `Subject`. It keeps that and its
-- `revision` when its content is erased.
ALTER TABLE messages ADD COLUMN amends BLOB;
ALTER TABLE messages ADD COLUMN revision INTEGER;
CREATE INDEX amendments ON messages (amends, kind, author, revision, at) WHERE amends IS NOT NULL;
-- The `at` of the edit whose text is to be indexed in place of the message's own.
ALTER TABLE index_queue ADD COLUMN edit INTEGER;
CREATE INDEX queued_silently ON outbox (conversation) WHERE is_silent;
-- With this, any number of reactions costs a reader of the chat nothing.
CREATE INDEX listed_messages ON messages (conversation, seq) WHERE is_listed;
ALTER TABLE messages ADD COLUMN mentions_me INTEGER NOT NULL DEFAULT 0;
CREATE INDEX mentions ON messages (conversation, seq) WHERE mentions_me;
-- The newest row in which this account has written or reacted.
ALTER TABLE conversations ADD COLUMN last_own_seq INTEGER NOT NULL DEFAULT 0;
UPDATE conversations SET last_own_seq = (SELECT COALESCE(MAX(seq), 0) FROM messages
    WHERE conversation = conversations.id AND seq <= conversations.last_seq AND is_listed AND NOT is_link
        AND author = (SELECT value FROM state WHERE name = 'account'));
-- Format 1 dropped what it did not know from `content`, so each sealed body is opened again.
INSERT INTO state (name, value) SELECT 'reopen_after', -1 WHERE EXISTS (SELECT 1 FROM messages);

-- An imported message is shown at `claimed_at`. One that `is_late` is displaced, as a lost row is, so `displaced_at` orders both.
ALTER TABLE messages ADD COLUMN claimed_at INTEGER;
ALTER TABLE messages ADD COLUMN is_late INTEGER NOT NULL DEFAULT 0;
ALTER TABLE messages ADD COLUMN shown_at INTEGER AS (COALESCE(claimed_at, first_at, accepted_at));
ALTER TABLE messages ADD COLUMN displaced_at INTEGER AS (CASE WHEN is_late OR first_at IS NOT NULL THEN shown_at END);
CREATE INDEX shown_displaced ON messages (conversation, displaced_at, seq) WHERE displaced_at IS NOT NULL;
CREATE INDEX imported_messages ON messages (conversation, claimed_at) WHERE claimed_at > 0;
-- The shares of this device's newest sets that go on sheets, until the user has saved them.
CREATE TABLE unsaved_shares (
    holder BLOB NOT NULL, number INTEGER NOT NULL, share TEXT NOT NULL, PRIMARY KEY (holder, number)
);
-- What this account's guardians have answered, as the server shows it. It is checked when it is read.
CREATE TABLE share_receipts (receipt BLOB PRIMARY KEY);
-- The shares that this account holds for others, as the server shows them. They are checked when they are read.
CREATE TABLE held_shares (
    account BLOB NOT NULL, holder BLOB NOT NULL, share_box BLOB NOT NULL, receipt BLOB,
    is_told INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (account, holder)
);
-- The claims on this account that wait.
CREATE TABLE claims (device BLOB PRIMARY KEY, claim BLOB NOT NULL, ready_at INTEGER NOT NULL);
-- At most one row: the claim by which this folder is getting its device. `shares` has one on each line.
CREATE TABLE own_claim (
    seed BLOB NOT NULL, server TEXT NOT NULL, name TEXT NOT NULL, is_heir INTEGER NOT NULL,
    device_name TEXT NOT NULL, since INTEGER NOT NULL, shares TEXT NOT NULL, ready_at INTEGER,
    is_cancelled INTEGER NOT NULL
);
