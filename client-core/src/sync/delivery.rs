//! Takes in what the server sent: chains first, then rows checked on every core, then one
//! transaction.

use std::collections::{BTreeMap, BTreeSet};

use heirloom_protocol::{
    AccountId, ConversationId, message,
    wire::{
        AccountState, Chains, Cursor, Header, Inbox, Log, Mark, Page, Range, ReadMarker, Row,
        Signed, entry::What,
    },
};

use super::opening::{Opened, Sealed, open_all};
use crate::{
    Client, Error, Result,
    heal::KEPT,
    store::{Tx, state},
    threads::blocking,
};

/// Nothing in it is believed yet.
#[derive(Default)]
pub(crate) struct Delivery {
    account: Option<AccountState>,
    pub(crate) chains: Option<Chains>,
    pub(crate) rows: Vec<(ConversationId, Row)>,
    /// The server says that `rows` has every row in these ranges.
    covered: Vec<Range>,
    last_seqs: Vec<(ConversationId, u64)>,
    pub(crate) markers: Vec<Signed>,
    pub(super) marks: Vec<Signed>,
    /// The log entries that it covers: after the first cursor, through the second.
    entries: Option<(Cursor, Cursor)>,
}

impl Delivery {
    pub(crate) fn from_log(after: Cursor, log: Log) -> Result<Self> {
        let mut delivery = Self {
            account: log.account,
            chains: log.chains,
            ..Self::default()
        };
        let mut last = after;
        for entry in log.entries {
            if Some(entry.cursor.number) != last.number.checked_add(1) {
                return Err(Error::tampered(
                    "the server's log skips or repeats an entry",
                ));
            }
            last = entry.cursor;
            match entry.what {
                Some(What::Row(it)) => delivery.rows.push((it.conversation, it.row)),
                Some(What::Marker(marker)) => delivery.markers.push(marker),
                Some(What::Mark(mark)) => delivery.marks.push(mark),
                Some(What::AccountChanged(_) | What::BoxSupplied(_)) | None => {}
            }
        }
        delivery.entries = (last != after).then_some((after, last));
        Ok(delivery)
    }

    pub(super) fn from_inbox(inbox: Inbox) -> Self {
        let mut delivery = Self {
            chains: Some(inbox.chains),
            ..Self::default()
        };
        for entry in inbox.entries {
            delivery
                .last_seqs
                .push((entry.conversation, entry.last_seq.min(KEPT - 1)));
            delivery.markers.extend(entry.markers);
            entry
                .newest
                .into_iter()
                .for_each(|page| delivery.add_page(page));
        }
        delivery
    }

    pub(super) fn add_page(&mut self, page: Page) {
        self.covered.push(page.range);
        self.marks.extend(page.marks);
        self.rows.extend(
            page.rows
                .into_iter()
                .map(|row| (page.range.conversation, row)),
        );
    }
}

impl Client {
    pub(crate) async fn take_in(&self, mut delivery: Delivery) -> Result<()> {
        if let Some(account) = delivery.account.take() {
            let apply = move |tx: &Tx<'_>| {
                let verdict = tx.add_account_state(&account, &tx.me.device, None)?;
                Ok((
                    verdict,
                    account.more || account.links.first >= tx.chain_length(tx.me.account)?,
                ))
            };
            let (verdict, is_partial) = self.write(apply).await?;
            verdict?;
            if is_partial {
                self.refresh_account().await?;
            }
        }
        let mut is_cut = false;
        if let Some(chains) = delivery.chains.take() {
            is_cut = chains.more;
            self.learn(chains).await?;
        }
        if delivery.is_empty() {
            return Ok(());
        }
        let look = move |tx: &Tx<'_>| {
            let (conversations, accounts) = tx.lacking(&delivery, is_cut)?;
            let is_ready = conversations.is_empty() && accounts.is_empty();
            let sealed = is_ready
                .then(|| tx.new_rows(std::mem::take(&mut delivery.rows)))
                .transpose()?;
            Ok((delivery, sealed.ok_or((conversations, accounts))))
        };
        let (mut delivery, sealed) = self.read(look).await?;
        let sealed = match sealed {
            Ok(sealed) => sealed,
            Err((conversations, accounts)) => {
                self.fetch_conversations(conversations).await?;
                self.fetch_accounts(accounts).await?;
                let rows = std::mem::take(&mut delivery.rows);
                self.read(|tx| tx.new_rows(rows)).await?
            }
        };
        let opened = blocking(|| Ok(open_all(sealed))).await?;
        self.write_cache(move |tx| tx.keep(delivery, opened)).await
    }
}

impl Delivery {
    fn is_empty(&self) -> bool {
        let lengths = [
            self.rows.len(),
            self.covered.len(),
            self.last_seqs.len(),
            self.markers.len(),
            self.marks.len(),
        ];
        self.entries.is_none() && lengths == [0; 5]
    }
}

impl Tx<'_> {
    /// The chains of which the device has too little to judge the delivery. `is_cut`: some were
    /// left out for size.
    fn lacking(
        &self,
        delivery: &Delivery,
        is_cut: bool,
    ) -> Result<(BTreeSet<ConversationId>, BTreeSet<AccountId>)> {
        let (mut conversations, mut devices) = (BTreeSet::new(), BTreeSet::new());
        for (id, _) in &delivery.last_seqs {
            conversations.extend((is_cut || self.conversation(*id)?.is_none()).then_some(*id));
        }
        for (id, row) in &delivery.rows {
            let carrier = message::unverified_carrier(&row.record).filter(|_| !row.is_link);
            devices.extend(carrier.as_ref().map(|it| (it.account, it.device)));
            let Some(chain) = self.conversation(*id)? else {
                conversations.insert(*id);
                devices.extend(
                    row.record
                        .unverified::<Header>()
                        .ok()
                        .filter(|_| !row.is_link)
                        .map(|it| (it.account, it.device)),
                );
                continue;
            };
            if row.is_link {
                conversations.extend(
                    chain
                        .current()
                        .is_none_or(|epoch| epoch.seq < row.seq)
                        .then_some(*id),
                );
            } else if let Ok(header) = row.record.unverified::<Header>() {
                conversations.extend(
                    chain
                        .epoch(carrier.map_or(header.epoch, |it| it.epoch))
                        .is_none()
                        .then_some(*id),
                );
                devices.insert((header.account, header.device));
                devices.extend(
                    row.deletion
                        .iter()
                        .flat_map(Signed::unverified::<Header>)
                        .map(|it| (it.account, it.device)),
                );
            }
        }
        devices.extend(
            delivery
                .markers
                .iter()
                .flat_map(Signed::unverified::<ReadMarker>)
                .map(|it| (it.account, it.device)),
        );
        devices.extend(
            delivery
                .marks
                .iter()
                .flat_map(Signed::unverified::<Mark>)
                .map(|it| (self.me.account, it.device)),
        );
        let mut accounts = BTreeSet::new();
        for (account, device) in devices {
            accounts.extend((!self.knows_device(account, device)?).then_some(account));
        }
        Ok((conversations, accounts))
    }

    fn new_rows(&self, rows: Vec<(ConversationId, Row)>) -> Result<Vec<Sealed>> {
        let mut sealed = Vec::with_capacity(rows.len());
        let taken = self.taken_places(&Vec::from_iter(
            rows.iter()
                .map(|(conversation, row)| (*conversation, row.seq)),
        ))?;
        for (conversation, row) in rows.into_iter().filter(|(_, row)| row.seq < KEPT) {
            if !(taken.contains(&(conversation, row.seq)) && self.holds(conversation, &row)?) {
                sealed.extend(self.prepare(conversation, row)?);
            }
        }
        Ok(sealed)
    }

    fn keep(&self, delivery: Delivery, opened: Vec<Opened>) -> Result<()> {
        // Marks go first, so that what was deleted for this account is never written.
        delivery
            .marks
            .iter()
            .try_for_each(|mark| self.add_mark(mark))?;
        delivery
            .markers
            .iter()
            .try_for_each(|marker| self.add_marker(marker))?;
        for (conversation, last_seq) in delivery.last_seqs {
            self.conversation(conversation)?
                .map_or(Ok(()), |chain| self.reach(&chain, last_seq))?;
        }
        let mut by_conversation = BTreeMap::<_, Vec<_>>::new();
        opened.into_iter().for_each(|row| {
            by_conversation
                .entry(row.conversation)
                .or_default()
                .push(row)
        });
        for (conversation, rows) in by_conversation {
            self.add_rows(&*self.known_conversation(conversation)?, rows)?;
        }
        delivery
            .covered
            .iter()
            .try_for_each(|range| self.cover(range))?;
        // A listener may be ahead of the device, or behind it.
        if let (Some((after, last)), Some(device)) = (delivery.entries, self.get(state::CURSOR)?)
            && (after.number..last.number).contains(&device.number)
        {
            self.set(state::CURSOR, &last)?;
        }
        Ok(())
    }
}
