//! How far each member has read. Uploading this account's markers is left to `flows`.
//!
//! A marker is a sequence number, and everything up to it is read. But a row that was put back has
//! a new, high number and is shown at its old time, so it can be read while rows with lower numbers
//! are not. A marker names those rows by their time.

use heirloom_protocol::{
    ConversationId, Micros, Record,
    conversation::{Change, ConversationChain},
    wire::{PutBackRead, ReadMarker, Signed, Target},
};

use crate::{
    error::{Error, ErrorKind, Result},
    ledger::{
        timeline::marks,
        trust::{
            chains, consent,
            vault::{self, VaultKey},
        },
    },
    store::{
        self, Tx,
        chores::ChoreKind,
        markers::{ReadCandidate, ReadState},
        rows::{RowFacts, SET_ASIDE_FROM},
    },
};

/// Checks and stores a marker from the server.
pub(crate) fn add(tx: &Tx, signed: &Signed) -> Result<()> {
    let claimed = signed.unverified::<ReadMarker>().unwrap_or_default();
    match chains::account(tx, claimed.account)?.and_then(|chain| chain.check_marker(signed).ok()) {
        // An honest server does not pass these on.
        Some(marker) if marker.is_private() && marker.account != tx.me.account => Ok(()),
        Some(marker) => store::markers::advance(tx, &marker, signed, false),
        None => marks::report_forgery(tx, claimed.conversation),
    }
}

pub(crate) fn own(tx: &Tx, conversation: ConversationId) -> Result<ReadState> {
    Ok(store::markers::get(tx, conversation, tx.me.account)?.unwrap_or_default())
}

/// What the user is done with: what they have read, and all that came before they first joined or
/// last left the group. Leaving moves no marker, because that would tell the others that those rows were seen.
pub(crate) fn done_with(tx: &Tx, chain: &ConversationChain) -> Result<ReadState> {
    let mut read = own(tx, chain.id())?;
    let epochs = chain.epochs();
    let spans = chain.spans(tx.me.account);
    if let Some(first) = spans.first() {
        read.seq = read.seq.max(first.start() - 1);
    }
    for span in spans {
        let last_link = epochs.get(epochs.partition_point(|link| link.seq < *span.end()));
        if last_link.is_some_and(|link| link.changes.contains(&Change::Left(tx.me.account))) {
            read.seq = read.seq.max(*span.end());
        }
    }
    Ok(read)
}

/// How many messages the user is not done with, but for what people wrote while they were blocked.
pub(crate) fn count_unread(tx: &Tx, chain: &ConversationChain) -> Result<u64> {
    let read = done_with(tx, chain)?;
    let mut unread = store::markers::count_unread(tx, chain.id(), read)?;
    if unread == 0 {
        return Ok(0);
    }
    for (account, since) in vault::blocked_since(tx)? {
        if !chain.spans(account).is_empty() {
            unread -= store::markers::count_unread_by(tx, chain.id(), read, account, since)?;
        }
    }
    Ok(unread)
}

pub(crate) fn is_by_blocked(tx: &Tx, row: &RowFacts) -> Result<bool> {
    match row.author {
        Some(author) => vault::is_blocked(tx, author),
        None => Ok(false),
    }
}

/// Whether a row should raise an alert. In a muted group only a mention does, and in a request
/// nothing does.
pub(crate) fn alerts(tx: &Tx, conversation: ConversationId, row: &RowFacts) -> Result<bool> {
    let chain = chains::known_conversation(tx, conversation)?;
    let ignores_mute = row.mentions_me && !chain.is_direct();
    Ok(is_news(tx, done_with(tx, &chain)?, row)?
        && (ignores_mute || !vault::is_set(tx, VaultKey::Mute(conversation))?)
        && !consent::is_request(tx, &chain)?)
}

/// Whether an unread message mentions this account.
pub(crate) fn has_unread_mention(tx: &Tx, chain: &ConversationChain) -> Result<bool> {
    let read = done_with(tx, chain)?;
    let mut has_one = false;
    store::rows::each_mention_after(tx, chain.id(), read.seq, |row| {
        has_one = is_news(tx, read, &row)?;
        Ok(!has_one)
    })?;
    Ok(has_one)
}

fn is_news(tx: &Tx, read: ReadState, row: &RowFacts) -> Result<bool> {
    Ok(row.can_be_unread && !read.covers(row.seq, row.first_at) && !is_by_blocked(tx, row)?)
}

/// Marks a chat as read through the row at `through`, or through its newest row.
pub(crate) fn read(tx: &Tx, conversation: ConversationId, through: Option<u64>) -> Result<()> {
    let last = store::conversations::last_seq(tx, conversation)?;
    let set_aside = SET_ASIDE_FROM..2 * SET_ASIDE_FROM;
    match through {
        None => read_until(tx, conversation, last, Micros::MAX),
        Some(seq) if seq <= last || set_aside.contains(&seq) => {
            read_through_row(tx, conversation, seq)
        }
        Some(_) => Err(Error::new(
            ErrorKind::NotFound,
            format!("the chat ends at {last}; a marker cannot pass that"),
        )),
    }
}

/// Marks the row at `seq` as read, and all that is shown before it.
pub(crate) fn read_through_row(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<()> {
    match store::rows::get(tx, conversation, seq)? {
        Some(RowFacts {
            first_at: Some(first_at),
            ..
        }) => {
            let through = store::pages::last_in_place_by(tx, conversation, first_at, seq)?;
            read_until(tx, conversation, through, first_at)
        }
        Some(row) => match store::pages::displaced_at(tx, conversation, seq)? {
            // It was imported late, so rows with lower numbers are shown after it.
            Some(time) => {
                let through = store::pages::last_in_place_by(tx, conversation, time, seq)?;
                read_until(tx, conversation, through, time)
            }
            None => read_until(tx, conversation, seq, row.accepted_at),
        },
        None => read_until(tx, conversation, seq, Micros::MIN),
    }
}

/// As [`read_through_row`], but the marker stops before rows that the device lacks, which nobody
/// can have seen here.
pub(crate) fn read_stored_through_row(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
) -> Result<()> {
    let chain = chains::known_conversation(tx, conversation)?;
    let done = done_with(tx, &chain)?.seq;
    match store::gaps::oldest_between(tx, conversation, done, seq)? {
        // Nothing after what the user is done with can have been seen yet.
        Some(gap) if gap.lowest <= done => Ok(()),
        Some(gap) => read_through_row(tx, conversation, gap.lowest.saturating_sub(1)),
        None => read_through_row(tx, conversation, seq),
    }
}

/// Moves the marker over rows that were read before they were lost, but never over one that is
/// unread.
pub(crate) fn read_again(tx: &Tx, conversation: ConversationId) -> Result<()> {
    advance(tx, conversation, 0, Micros::MIN)?;
    // The marker has taken over from the single rows that are back, so those are dropped.
    store::markers::take_read_rows_after(tx, conversation, 0)?;
    Ok(())
}

fn read_until(tx: &Tx, conversation: ConversationId, through: u64, until: Micros) -> Result<()> {
    // No marker can name a row that is set aside, so those are remembered until they are back.
    store::markers::add_read_rows_set_aside(tx, conversation, until)?;
    advance(tx, conversation, through, until)
}

/// Adds to what is read: the rows up to `through`, those put back that are shown by `until`, and
/// those that were read before they were lost.
fn advance(tx: &Tx, conversation: ConversationId, through: u64, until: Micros) -> Result<()> {
    let before = own(tx, conversation)?;
    let mut through = through.max(before.seq);
    let candidates = store::markers::candidates_after(tx, conversation, through)?;
    let is_read = |row: &ReadCandidate| {
        row.was_read
            || before.covers(row.seq, row.first_at)
            || row.first_at.is_some_and(|at| at <= until)
    };

    // The plain sequence number goes as far as it can, since a format 1 device knows no other.
    let mut first_unread = first_unread_in_place(tx, conversation, through)?;
    for row in candidates
        .iter()
        .filter(|row| row.can_be_unread && !is_read(row))
    {
        first_unread = first_unread.min(row.seq);
    }
    for row in candidates
        .iter()
        .filter(|row| is_read(row) && row.seq < first_unread)
    {
        through = through.max(row.seq);
    }

    // Beyond that, the rows that were put back are covered by time, up to the first that is unread.
    let mut put_back: Option<PutBackRead> = None;
    for row in candidates.iter().filter(|row| row.seq > through) {
        let Some(first_at) = row.first_at else {
            continue;
        };
        if is_read(row) {
            put_back = Some(PutBackRead {
                seq: row.seq.max(put_back.unwrap_or_default().seq),
                until: first_at,
            });
        } else if row.can_be_unread {
            break;
        }
    }
    set(tx, conversation, through, put_back)
}

/// The first row after `seq` that is lacking, or that is unread and was never put back.
fn first_unread_in_place(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<u64> {
    let gap = store::gaps::oldest_between(tx, conversation, seq, u64::MAX)?;
    let first_lacking = gap.map_or(SET_ASIDE_FROM, |gap| gap.lowest);
    let first_unread = store::markers::first_unread_in_place(tx, conversation, seq)?;
    Ok(first_lacking.min(first_unread.unwrap_or(SET_ASIDE_FROM)))
}

/// Signs this account's marker, to be uploaded. One that is behind the stored marker has no effect.
pub(crate) fn set(
    tx: &Tx,
    conversation: ConversationId,
    mut seq: u64,
    put_back: Option<PutBackRead>,
) -> Result<()> {
    if seq == 0 {
        if put_back.is_none() {
            return Ok(());
        }
        // A marker has to name a row, and the link that added this account is never unread.
        let Some(chain) = chains::conversation(tx, conversation)? else {
            return Ok(());
        };
        let Some(span) = chain.spans(tx.me.account).into_iter().next() else {
            return Ok(());
        };
        seq = *span.start();
    }
    let mut through = Target {
        seq,
        ..Target::default()
    };
    if let Some(row) = store::rows::get(tx, conversation, seq)? {
        through.author = row.author.unwrap_or_default();
        through.id = row.id;
    }
    let earlier = store::markers::own_signed(tx, conversation)?;
    // A marker accepts the chat.
    if vault::is_set(tx, VaultKey::Profile)? && !consent::is_accepted(tx, conversation)? {
        store::chores::add(tx, conversation, ChoreKind::Introduce, 0)?;
    }
    let mut marker = ReadMarker {
        conversation,
        account: tx.me.account,
        device: tx.me.device.id,
        through,
        put_back,
        ..ReadMarker::default()
    };
    if vault::is_set(tx, VaultKey::HideActivity)? {
        marker.is_private = Some(true);
        marker.last_public = earlier.and_then(ReadMarker::public_form);
    }
    store::markers::advance(tx, &marker, &marker.sign(&tx.me.device.signing), true)
}
