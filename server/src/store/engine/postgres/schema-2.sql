-- Format 2 on PostgreSQL and CockroachDB. It only adds tables, since CockroachDB cannot change a
-- table and fill it in one transaction. The SQLite file of the same name says what the columns
-- mean.

CREATE TABLE link_times (
    account BIGINT NOT NULL,
    position BIGINT NOT NULL,
    accepted_at BIGINT NOT NULL,
    PRIMARY KEY (account, position)
);
INSERT INTO link_times (account, position, accepted_at)
    SELECT l.account, l.position, COALESCE(MAX(h.last_seen), 0) FROM account_links l
    LEFT JOIN holders h ON h.account = l.account GROUP BY l.account, l.position;

CREATE TABLE custody (
    account BIGINT PRIMARY KEY,
    version BIGINT NOT NULL,
    is_journaled BIGINT NOT NULL DEFAULT 0,
    journaled_length BIGINT NOT NULL DEFAULT 0,
    replayed_version BIGINT NOT NULL DEFAULT 0,
    held_since BIGINT NOT NULL DEFAULT 0,
    code_turn_until BIGINT NOT NULL DEFAULT 0,
    passphrase_turn_until BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX custody_by_journal ON custody (is_journaled);
INSERT INTO custody (account, version) SELECT key, 1 FROM accounts;

CREATE TABLE hold (
    id BIGINT PRIMARY KEY,
    is_due BIGINT NOT NULL,
    since BIGINT NOT NULL,
    has_strays BIGINT NOT NULL
);
INSERT INTO hold (id, is_due, since, has_strays) VALUES (1, 0, 0, 0);

CREATE TABLE pending_methods (
    account BIGINT NOT NULL,
    device BYTEA NOT NULL,
    holder BYTEA NOT NULL,
    lookup BYTEA UNIQUE,
    escrow BYTEA NOT NULL,
    generation BYTEA NOT NULL,
    box BYTEA NOT NULL,
    PRIMARY KEY (account, device)
);

CREATE TABLE passphrase_tries (
    account BIGINT NOT NULL,
    address BYTEA NOT NULL,
    tries_in_run BIGINT NOT NULL,
    tried_at BIGINT NOT NULL,
    PRIMARY KEY (account, address)
);
CREATE INDEX passphrase_tries_by_time ON passphrase_tries (tried_at);

CREATE TABLE allowances (
    account BIGINT NOT NULL,
    kind BIGINT NOT NULL,
    since BIGINT NOT NULL,
    used BIGINT NOT NULL,
    PRIMARY KEY (account, kind)
);

CREATE TABLE undeletions (
    account BIGINT NOT NULL,
    removed BYTEA NOT NULL,
    since BIGINT NOT NULL,
    undeletion BYTEA NOT NULL,
    PRIMARY KEY (account, removed)
);

CREATE TABLE purges (
    account BIGINT PRIMARY KEY
);
INSERT INTO purges (account) SELECT key FROM accounts WHERE generation_position < 0;

CREATE TABLE backups (
    id BIGINT PRIMARY KEY,
    leased_until BIGINT NOT NULL
);
