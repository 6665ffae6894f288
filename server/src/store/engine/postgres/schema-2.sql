-- Format 2 on PostgreSQL and CockroachDB. The SQLite file of the same name says what the columns
-- mean. On CockroachDB the statements run one by one and may be repeated, so each has to fail with
-- a duplicate, or do nothing, if it has run before.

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

CREATE TABLE limited_holders (
    account BIGINT NOT NULL,
    id BYTEA NOT NULL,
    PRIMARY KEY (account, id)
);

CREATE TABLE guardianships (
    account BIGINT NOT NULL,
    holder BYTEA NOT NULL,
    guardian BYTEA NOT NULL,
    since BIGINT NOT NULL,
    box BYTEA NOT NULL,
    receipt BYTEA,
    is_declined BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (account, holder, guardian)
);
CREATE INDEX guardianships_by_guardian ON guardianships (guardian);

CREATE TABLE claim_offers (
    device BYTEA PRIMARY KEY,
    offer BYTEA NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX claim_offers_by_expiry ON claim_offers (expires_at);

CREATE TABLE claim_approvals (
    device BYTEA NOT NULL,
    guardian BIGINT NOT NULL,
    box BYTEA NOT NULL,
    PRIMARY KEY (device, guardian)
);

CREATE TABLE claims (
    account BIGINT NOT NULL,
    device BYTEA NOT NULL,
    holder BYTEA NOT NULL,
    claim BYTEA NOT NULL,
    ready_at BIGINT NOT NULL,
    is_cancelled BIGINT NOT NULL,
    PRIMARY KEY (account, device)
);

ALTER TABLE invites ADD COLUMN uses_left BIGINT NOT NULL DEFAULT 1;
ALTER TABLE invites ADD COLUMN expires_at BIGINT;
ALTER TABLE invites ADD COLUMN label TEXT;

ALTER TABLE accounts ADD COLUMN quota BIGINT;
ALTER TABLE accounts ADD COLUMN is_name_released BIGINT NOT NULL DEFAULT 0;
ALTER TABLE accounts ADD COLUMN trim_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE accounts ADD COLUMN trim_before BIGINT NOT NULL DEFAULT 0;
CREATE INDEX accounts_by_trim ON accounts (trim_at);

ALTER TABLE blob_parts ADD COLUMN digest BYTEA;

CREATE TABLE lasting_entries (
    account BIGINT NOT NULL,
    number BIGINT NOT NULL,
    tag BIGINT NOT NULL,
    kind BIGINT NOT NULL,
    conversation BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    detail BIGINT NOT NULL,
    PRIMARY KEY (account, number)
);

CREATE TABLE snapshots (id BIGINT NOT NULL PRIMARY KEY);
