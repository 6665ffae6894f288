-- Format 1 on PostgreSQL and CockroachDB, but for its three largest tables, which are in
-- `schema-1-partitioned.sql` and `schema-1-cockroach.sql`. The SQLite file of the same name says
-- what the columns mean.

CREATE TABLE server (
    id BYTEA PRIMARY KEY,
    ticket_salt BYTEA NOT NULL,
    key_check BYTEA,
    backup_until BIGINT NOT NULL DEFAULT 0,
    state BIGINT NOT NULL DEFAULT 0,
    started_at BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE release_keys (
    public_key BYTEA PRIMARY KEY
);

CREATE TABLE invites (
    hash BYTEA PRIMARY KEY
);

CREATE TABLE used_tickets (
    nonce BYTEA PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

CREATE TABLE link_steps (
    channel BYTEA NOT NULL,
    step BIGINT NOT NULL,
    sealed BYTEA NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (channel, step)
);
CREATE INDEX link_steps_by_expiry ON link_steps (expires_at);

CREATE TABLE accounts (
    key BIGINT PRIMARY KEY,
    id BYTEA NOT NULL UNIQUE,
    name TEXT NOT NULL UNIQUE,
    length BIGINT NOT NULL,
    generation BYTEA NOT NULL,
    generation_position BIGINT NOT NULL,
    tries_in_run BIGINT NOT NULL DEFAULT 0,
    tries_ever BIGINT NOT NULL DEFAULT 0,
    tried_at BIGINT NOT NULL DEFAULT 0,
    is_suspended BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE account_links (
    account BIGINT NOT NULL,
    position BIGINT NOT NULL,
    link BYTEA NOT NULL,
    PRIMARY KEY (account, position)
);

CREATE TABLE holders (
    account BIGINT NOT NULL,
    id BYTEA NOT NULL,
    is_device BIGINT NOT NULL,
    is_active BIGINT NOT NULL,
    last_seen BIGINT NOT NULL,
    PRIMARY KEY (account, id)
);

CREATE TABLE person_boxes (
    account BIGINT NOT NULL,
    holder BYTEA NOT NULL,
    position BIGINT NOT NULL,
    generation BYTEA NOT NULL,
    box BYTEA NOT NULL,
    PRIMARY KEY (account, holder, position, generation)
);

CREATE TABLE escrows (
    account BIGINT NOT NULL,
    holder BYTEA NOT NULL,
    lookup BYTEA UNIQUE,
    escrow BYTEA NOT NULL,
    PRIMARY KEY (account, holder)
);

CREATE TABLE requests (
    account BIGINT NOT NULL,
    device BYTEA NOT NULL,
    request BYTEA NOT NULL,
    ready_at BIGINT NOT NULL,
    PRIMARY KEY (account, device)
);

CREATE TABLE vaults (
    account BIGINT PRIMARY KEY,
    version BIGINT NOT NULL,
    vault BYTEA NOT NULL
);

CREATE TABLE blocks (
    account BIGINT NOT NULL,
    blocked BIGINT NOT NULL,
    PRIMARY KEY (account, blocked)
);

CREATE TABLE conversations (
    key BIGINT PRIMARY KEY,
    id BYTEA NOT NULL UNIQUE,
    is_direct BIGINT NOT NULL,
    length BIGINT NOT NULL,
    epoch BYTEA NOT NULL,
    is_stale BIGINT NOT NULL,
    member_count BIGINT NOT NULL,
    last_seq BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    hash BYTEA NOT NULL
);

CREATE TABLE members (
    conversation BIGINT NOT NULL,
    account BIGINT NOT NULL,
    generation_position BIGINT NOT NULL,
    PRIMARY KEY (conversation, account)
);

CREATE TABLE spans (
    account BIGINT NOT NULL,
    conversation BIGINT NOT NULL,
    first_seq BIGINT NOT NULL,
    last_seq BIGINT,
    PRIMARY KEY (account, conversation, first_seq)
);
CREATE INDEX spans_by_conversation ON spans (conversation);

CREATE TABLE additions (
    account BIGINT NOT NULL,
    adder BIGINT NOT NULL,
    times BIGINT NOT NULL,
    PRIMARY KEY (account, adder)
);

CREATE TABLE conversation_links (
    conversation BIGINT NOT NULL,
    position BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    PRIMARY KEY (conversation, position)
);

CREATE TABLE epoch_boxes (
    conversation BIGINT NOT NULL,
    account BIGINT NOT NULL,
    position BIGINT NOT NULL,
    supplier BIGINT NOT NULL,
    generation_position BIGINT NOT NULL,
    box BYTEA NOT NULL,
    PRIMARY KEY (conversation, account, position, supplier, generation_position)
);

CREATE TABLE staged_boxes (
    account BIGINT NOT NULL,
    device BYTEA NOT NULL,
    recipient BYTEA NOT NULL,
    epoch BYTEA NOT NULL,
    box BYTEA NOT NULL,
    PRIMARY KEY (account, device, recipient)
);

CREATE TABLE markers (
    conversation BIGINT NOT NULL,
    account BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    marker BYTEA NOT NULL,
    PRIMARY KEY (conversation, account)
);

CREATE TABLE marks (
    account BIGINT NOT NULL,
    conversation BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    kind BIGINT NOT NULL,
    counter BIGINT NOT NULL,
    mark BYTEA NOT NULL,
    PRIMARY KEY (account, conversation, seq, kind)
);

CREATE TABLE reports (
    reporter BIGINT NOT NULL,
    conversation BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    reported_at BIGINT NOT NULL,
    reason BYTEA NOT NULL,
    message_key BYTEA NOT NULL,
    row BYTEA NOT NULL,
    PRIMARY KEY (reporter, conversation, seq)
);

CREATE TABLE blobs (
    id BYTEA PRIMARY KEY,
    account BIGINT NOT NULL,
    size BIGINT NOT NULL,
    parts BIGINT NOT NULL,
    conversation BIGINT,
    seq BIGINT,
    expires_at BIGINT
);
CREATE INDEX blobs_by_account ON blobs (account, size, expires_at);
CREATE INDEX blobs_by_row ON blobs (conversation, seq);
CREATE INDEX blobs_by_expiry ON blobs (expires_at);

CREATE TABLE blob_parts (
    blob BYTEA NOT NULL,
    part BIGINT NOT NULL,
    PRIMARY KEY (blob, part)
);

CREATE TABLE push_endpoints (
    account BIGINT NOT NULL,
    device BYTEA NOT NULL,
    endpoint BYTEA NOT NULL,
    PRIMARY KEY (account, device)
);

CREATE TABLE nodes (
    key BIGINT PRIMARY KEY,
    alive_until BIGINT NOT NULL
);

CREATE TABLE sessions (
    account BIGINT NOT NULL,
    device BYTEA NOT NULL,
    node BIGINT NOT NULL,
    PRIMARY KEY (account, device, node)
);
CREATE INDEX sessions_by_node ON sessions (node);

CREATE TABLE outbox (
    conversation BIGINT PRIMARY KEY,
    since BIGINT NOT NULL,
    deliveries BYTEA NOT NULL
);

CREATE TABLE log_heads (
    account BIGINT PRIMARY KEY,
    number BIGINT NOT NULL
);
