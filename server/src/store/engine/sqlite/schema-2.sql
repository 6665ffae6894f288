-- Format 2 on SQLite.

-- When the server took each account link. Format 1 kept no such time, so its links get one that is
-- not too early.
CREATE TABLE link_times (
    account INTEGER NOT NULL,
    position INTEGER NOT NULL,
    accepted_at INTEGER NOT NULL,
    PRIMARY KEY (account, position)
) STRICT, WITHOUT ROWID;
INSERT INTO link_times (account, position, accepted_at)
    SELECT l.account, l.position, COALESCE(MAX(h.last_seen), 0) FROM account_links l
    LEFT JOIN holders h ON h.account = l.account GROUP BY l.account, l.position;

-- `version` rises with each change of an account's chain, envelopes or requests. The custody
-- journal has that version if `is_journaled`, and in any case the first `journaled_length` links.
-- `replayed_version` is the newest that was read back from it. `held_since` is the start of the
-- account's own hold. Until a turn ends, holders of a lower rank than the code or the passphrase
-- write no link.
CREATE TABLE custody (
    account INTEGER PRIMARY KEY,
    version INTEGER NOT NULL,
    is_journaled INTEGER NOT NULL DEFAULT 0,
    journaled_length INTEGER NOT NULL DEFAULT 0,
    replayed_version INTEGER NOT NULL DEFAULT 0,
    held_since INTEGER NOT NULL DEFAULT 0,
    code_turn_until INTEGER NOT NULL DEFAULT 0,
    passphrase_turn_until INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX custody_by_journal ON custody (is_journaled);
INSERT INTO custody (account, version) SELECT key, 1 FROM accounts;

-- One row: the hold on all accounts. The operator makes it due, and a serving node begins it. It
-- `has_strays` until the blobs that the rollback left without a row have been collected.
CREATE TABLE hold (
    id INTEGER PRIMARY KEY,
    is_due INTEGER NOT NULL,
    since INTEGER NOT NULL,
    has_strays INTEGER NOT NULL
) STRICT;
INSERT INTO hold (id, is_due, since, has_strays) VALUES (1, 0, 0, 0);

-- The recovery holder that a device's request adds. `box` has the person key of `generation`.
CREATE TABLE pending_methods (
    account INTEGER NOT NULL,
    device BLOB NOT NULL,
    holder BLOB NOT NULL,
    lookup BLOB UNIQUE,
    escrow BLOB NOT NULL,
    generation BLOB NOT NULL,
    box BLOB NOT NULL,
    PRIMARY KEY (account, device)
) STRICT;

-- Passphrase tries from one address since its last success. `address` is a keyed hash.
CREATE TABLE passphrase_tries (
    account INTEGER NOT NULL,
    address BLOB NOT NULL,
    tries_in_run INTEGER NOT NULL,
    tried_at INTEGER NOT NULL,
    PRIMARY KEY (account, address)
) STRICT, WITHOUT ROWID;
CREATE INDEX passphrase_tries_by_time ON passphrase_tries (tried_at);

-- What an account has used in the day that began at `since`. `kind` is an `Allowance`.
CREATE TABLE allowances (
    account INTEGER NOT NULL, kind INTEGER NOT NULL, since INTEGER NOT NULL, used INTEGER NOT NULL,
    PRIMARY KEY (account, kind)
) STRICT, WITHOUT ROWID;

-- For each removed device, the undeletion that reaches furthest back.
CREATE TABLE undeletions (
    account INTEGER NOT NULL,
    removed BLOB NOT NULL,
    since INTEGER NOT NULL,
    undeletion BLOB NOT NULL,
    PRIMARY KEY (account, removed)
) STRICT;

-- Deleted accounts whose data has yet to be dropped.
CREATE TABLE purges (account INTEGER PRIMARY KEY) STRICT;
INSERT INTO purges (account) SELECT key FROM accounts WHERE generation_position < 0;

-- Running backups. No blob is collected while one renews its lease.
CREATE TABLE backups (id INTEGER PRIMARY KEY, leased_until INTEGER NOT NULL) STRICT;

-- Readers, guardians and heirs. Their tokens only fetch.
CREATE TABLE limited_holders (
    account INTEGER NOT NULL, id BLOB NOT NULL, PRIMARY KEY (account, id)
) STRICT, WITHOUT ROWID;

-- An index of the boxes in the escrow of the set `holder`. `guardian` is an id and not a key, since
-- after a rollback that account may come back later than this one. `box` is a `ShareBox`.
CREATE TABLE guardianships (
    account INTEGER NOT NULL,
    holder BLOB NOT NULL,
    guardian BLOB NOT NULL,
    since INTEGER NOT NULL,
    box BLOB NOT NULL,
    receipt BLOB,
    is_declined INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (account, holder, guardian)
) STRICT;
CREATE INDEX guardianships_by_guardian ON guardianships (guardian);

-- New devices that ask for shares, and the shares that guardians have boxed to them.
CREATE TABLE claim_offers (
    device BLOB PRIMARY KEY, offer BLOB NOT NULL, expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX claim_offers_by_expiry ON claim_offers (expires_at);
CREATE TABLE claim_approvals (
    device BLOB NOT NULL, guardian INTEGER NOT NULL, box BLOB NOT NULL,
    PRIMARY KEY (device, guardian)
) STRICT;

-- The claims on the set `holder`. A cancelled one stays, so that its device is told.
CREATE TABLE claims (
    account INTEGER NOT NULL,
    device BLOB NOT NULL,
    holder BLOB NOT NULL,
    claim BLOB NOT NULL,
    ready_at INTEGER NOT NULL,
    is_cancelled INTEGER NOT NULL,
    PRIMARY KEY (account, device)
) STRICT;

-- An invite of format 1 has one use, and never expires.
ALTER TABLE invites ADD COLUMN uses_left INTEGER NOT NULL DEFAULT 1;
ALTER TABLE invites ADD COLUMN expires_at INTEGER;
ALTER TABLE invites ADD COLUMN label TEXT;

-- An account with no `quota` has the server's. One whose name is released has a `name` that nobody
-- can type in its place. At `trim_at`, its log loses the entries that are older than `trim_before`.
ALTER TABLE accounts ADD COLUMN quota INTEGER;
ALTER TABLE accounts ADD COLUMN is_name_released INTEGER NOT NULL DEFAULT 0;
ALTER TABLE accounts ADD COLUMN trim_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE accounts ADD COLUMN trim_before INTEGER NOT NULL DEFAULT 0;
CREATE INDEX accounts_by_trim ON accounts (trim_at);

-- The SHA-256 of the part. One from format 1, or one that was put back, gets it at the next backup.
ALTER TABLE blob_parts ADD COLUMN digest BLOB;

-- Entries that were trimmed from `log`, and whose news a device would not find in its inbox.
CREATE TABLE lasting_entries (
    account INTEGER NOT NULL,
    number INTEGER NOT NULL,
    tag INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    conversation INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    detail INTEGER NOT NULL,
    PRIMARY KEY (account, number)
) STRICT, WITHOUT ROWID;

-- Each backup that this database has been through. One that lacks a backup's id is older than it.
CREATE TABLE snapshots (id INTEGER NOT NULL PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Acknowledged messages that `fold.sql` has yet to move into the other tables. It has no index, so
-- that a commit writes only its last pages. All its rows are from one `process`. Only SQLite has it.
CREATE TABLE tail (
    position INTEGER PRIMARY KEY,
    process INTEGER NOT NULL,
    tag INTEGER NOT NULL,
    is_silent INTEGER NOT NULL,
    conversation INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    account INTEGER NOT NULL,
    id BLOB NOT NULL,
    accepted_at INTEGER NOT NULL,
    hash_before BLOB NOT NULL,
    hash_after BLOB NOT NULL,
    record BLOB NOT NULL,
    body BLOB NOT NULL
) STRICT;
