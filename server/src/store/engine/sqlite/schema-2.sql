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
