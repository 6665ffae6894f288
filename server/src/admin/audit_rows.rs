//! Checks one conversation's rows: no gaps, the running hash, signatures, bodies, deletions and
//! checkpoints.

use heirloom_protocol::{
    Hash, Invalid,
    conversation::{self, Accounts, ConversationChain},
    message,
    wire::{Checkpoint, Row},
};

use super::audit::{Audit, refresh};
use crate::{failure::Outcome, store::Store};

pub(super) async fn check(
    audit: &mut Audit,
    store: &dyn Store,
    chain: &ConversationChain,
    accounts: &mut Accounts,
    last_seq: u64,
) -> Outcome<()> {
    let id = chain.id();
    // The running hash after each row, for the checkpoints of later ones.
    let mut hashes = std::collections::HashMap::from([(0, message::hash_before_first_row(id))]);
    let mut seq = 0;
    loop {
        let mut rows = store.rows_after(id, seq).await?;
        rows.retain(|row| row.seq <= last_seq);
        if rows.is_empty() {
            break;
        }
        for row in rows {
            audit.rows += 1;
            if row.seq != seq + 1 {
                audit.find_damage(
                    id,
                    format!("rows {} to {} are missing", seq + 1, row.seq - 1),
                );
            } else if hashes.get(&seq) != Some(&row.hash_before) {
                audit.find_damage(id, format!("the running hash breaks at row {}", row.seq));
            }
            let mut checked = check_row(&row, chain, accounts);
            if checked == Err(Invalid::UnknownSigner) {
                let author = message::unverified_header(&row.record).map(|header| header.account);
                let carrier =
                    message::unverified_carrier(&row.record).map(|carrier| carrier.account);
                refresh(store, accounts, author.into_iter().chain(carrier).collect()).await?;
                checked = check_row(&row, chain, accounts);
            }
            match checked {
                Ok(Some(Checkpoint { seq, hash, .. }))
                    if seq > 0 && hashes.get(&seq) != Some::<&Hash>(&hash) =>
                {
                    audit.find(
                        id,
                        format!(
                            "row {} vouches for other rows up to {seq} than are stored",
                            row.seq
                        ),
                    );
                }
                Ok(_) => {}
                Err(invalid @ Invalid::WrongBody) => {
                    audit.find_damage(id, format!("row {} fails: {invalid}", row.seq));
                }
                Err(invalid) => audit.find(id, format!("row {} fails: {invalid}", row.seq)),
            }
            seq = row.seq;
            hashes.insert(seq, row.hash_after());
        }
    }
    if seq < last_seq {
        audit.find_damage(id, format!("rows {} to {last_seq} are missing", seq + 1));
    }
    Ok(())
}

/// Returns the row's checkpoint.
fn check_row(
    row: &Row,
    chain: &ConversationChain,
    accounts: &Accounts,
) -> Result<Option<Checkpoint>, Invalid> {
    if row.is_link {
        let epoch = chain
            .epoch(conversation::link_hash(&row.record))
            .filter(|epoch| epoch.seq == row.seq);
        return Ok(epoch.ok_or(Invalid::OutOfOrder)?.checkpoint);
    }
    let author = accounts
        .get(&message::unverified_header(&row.record)?.account)
        .ok_or(Invalid::UnknownSigner)?;
    let carrier = message::unverified_carrier(&row.record)
        .and_then(|carrier| accounts.get(&carrier.account))
        .map(|it| &**it);
    let claim = message::Claim {
        signed: &row.record,
        seq: row.seq,
        conversation: chain,
        author,
        carrier,
    };
    let verified = message::verify_all(&[claim]).remove(0)?;
    match (&row.body, &row.deletion) {
        (Some(body), _) => verified.check_body(body)?,
        (None, Some(deletion)) => drop(verified.check_deletion(deletion, chain, author)?),
        (None, None) => return Err(Invalid::Rule("a body goes only by its author's deletion")),
    }
    // That of a message that was put back is of rows that are gone.
    Ok(Some(verified.header().checkpoint).filter(|_| carrier.is_none()))
}
