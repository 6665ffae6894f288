-- Format 1's three largest tables on CockroachDB, which splits every table by its key and needs no
-- partitions.

CREATE TABLE messages (
    conversation BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    account BIGINT NOT NULL,
    id BYTEA,
    accepted_at BIGINT NOT NULL,
    hash_before BYTEA NOT NULL,
    record BYTEA NOT NULL,
    body BYTEA,
    deletion BYTEA,
    PRIMARY KEY (conversation, seq),
    UNIQUE (conversation, account, id)
);

CREATE TABLE log (
    account BIGINT NOT NULL,
    number BIGINT NOT NULL,
    tag BIGINT NOT NULL,
    kind BIGINT NOT NULL,
    conversation BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    detail BIGINT NOT NULL,
    PRIMARY KEY (account, number)
);

CREATE TABLE inbox (
    account BIGINT NOT NULL,
    conversation BIGINT NOT NULL,
    last_seq BIGINT NOT NULL,
    preview_seq BIGINT,
    preview BYTEA,
    PRIMARY KEY (account, conversation)
);
