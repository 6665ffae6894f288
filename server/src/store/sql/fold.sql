-- Moves the tail into the tables, as if each of its messages had been stored and fanned out at once.
-- Every other write begins with this, so the members are still those to whom the messages went.

INSERT OR FAIL INTO messages
        (conversation, seq, account, id, accepted_at, hash_before, record, body)
    SELECT conversation, seq, account, id, accepted_at, hash_before, record, body FROM tail;

UPDATE OR FAIL conversations SET last_seq = t.seq, last_at = t.accepted_at, hash = t.hash_after
    FROM (
        SELECT conversation, MAX(seq) AS seq, accepted_at, hash_after FROM tail
        GROUP BY conversation
    ) t
    WHERE key = t.conversation;

-- These are the numbers that sockets have been given already.
INSERT OR FAIL INTO log (account, number, tag, kind, conversation, seq, detail)
    SELECT m.account,
        COALESCE(h.number, 0) + row_number() OVER (PARTITION BY m.account ORDER BY t.position),
        t.tag, 0, t.conversation, t.seq, 0
    FROM tail t CROSS JOIN members m ON m.conversation = t.conversation
    LEFT JOIN log_heads h ON h.account = m.account;

INSERT OR REPLACE INTO log_heads (account, number)
    SELECT m.account, (SELECT MAX(number) FROM log l WHERE l.account = m.account)
    FROM members m WHERE m.conversation IN (SELECT conversation FROM tail);

INSERT OR FAIL INTO inbox (account, conversation, last_seq, preview_seq)
    SELECT m.account, t.conversation, t.last_seq, t.preview_seq
    FROM (
        SELECT conversation, MAX(seq) AS last_seq, MAX(iif(is_silent, NULL, seq)) AS preview_seq
        FROM tail GROUP BY conversation
    ) t
    CROSS JOIN members m WHERE m.conversation = t.conversation
    ON CONFLICT (account, conversation) DO UPDATE
    SET last_seq = excluded.last_seq,
        preview = iif(excluded.preview_seq IS NULL, inbox.preview, NULL),
        preview_seq = COALESCE(excluded.preview_seq, inbox.preview_seq);

DELETE FROM tail;
