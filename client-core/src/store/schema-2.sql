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
