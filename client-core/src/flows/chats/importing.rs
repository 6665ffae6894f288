//! Imports an export. It is read twice: once to refuse it or sum it up, and once to send what the
//! account lacks, a batch at a time.
//!
//! No record of progress is kept. What has been imported is known by its ids, on any device.

use std::time::Duration;

use heirloom_import::{Export, Item, Message, Options, Summary, Survey};
use heirloom_protocol::ConversationId;

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    files::exports::{self, Batches},
    flows::{
        chats::{groups, sending},
        context::Callback,
        core::Core,
        driver,
        ingest::{backfill, indexing, log},
        publish::records,
        send::uploads,
    },
    ledger::{
        outbox::{
            import_matching,
            imports::{self, Destination, Wanted},
        },
        trust::holders,
    },
    model::{Import, ImportedChat, Progress, code_guard, quoted},
    platform::{tasks::blocking, time},
    timestamp::system_time,
};

/// An import waits out the server's limit on its rate, unless the server asks for longer than this.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(crate) async fn import(
    core: &Core,
    import: Import,
    progress: Callback<'_, Progress>,
) -> Result<Vec<ImportedChat>> {
    core.db.read(holders::check_is_not_reader).await?;
    let _one_at_a_time = core.importing.lock().await;
    let options = Options {
        now: system_time(core.db.read(|tx| Ok(tx.now)).await?),
        me: import.me,
        date_order: import.date_order,
        time_zone: import.time_zone,
    };
    let export = exports::open(import.place).await?;
    let summaries = survey(&export, &options, progress).await?;
    match learn_earlier_imports(core, import.is_dry_run).await {
        // What the device has will do for a dry run.
        Err(error) if import.is_dry_run && error.is_retryable() => {}
        outcome => outcome?,
    }

    let mut run = Run {
        core,
        batches: Batches::of(&export, &options)?,
        export,
        is_dry: import.is_dry_run,
        groups: core.db.read(import_matching::own_groups).await?,
        progress,
        done: 0,
        total: summaries.iter().map(|summary| summary.messages).sum(),
    };
    let mut reports = Vec::new();
    for summary in summaries {
        reports.push(run.import_chat(summary).await?);
    }
    if !run.is_dry {
        patiently(|| driver::run(core, records::upload_marks)).await?;
        indexing::drain(core).await?;
    }
    Ok(reports)
}

async fn survey(
    export: &Export,
    options: &Options,
    progress: Callback<'_, Progress>,
) -> Result<Vec<Summary>> {
    let mut batches = Batches::of(export, options)?;
    let mut survey = Survey::default();
    let mut done = 0;
    loop {
        let items = batches.next().await?;
        if items.is_empty() {
            break;
        }
        for item in items {
            done += u64::from(matches!(item, Item::Message(_)));
            survey.add(item);
        }
        progress(Progress { done, total: 0 });
    }
    if let Some(me) = &options.me
        && done > 0
    {
        let advice = format!(
            "nobody in the export is called {}; a dry run lists its authors",
            quoted(me)
        );
        let is_author = survey.chats.iter().any(|chat| chat.me.is_some());
        ensure(is_author, ErrorKind::BadInput, advice)?;
    }
    Ok(survey.chats)
}

/// Brings the groups of earlier imports up to date, with what other devices added, what a restore
/// has not come to, and what an interrupted import left in the outbox.
async fn learn_earlier_imports(core: &Core, is_dry_run: bool) -> Result<()> {
    patiently(|| driver::run(core, log::read)).await?;
    for group in core.db.read(import_matching::own_groups).await? {
        let only = Some(group);
        if !is_dry_run {
            patiently(|| driver::run(core, move |cx| uploads::flush_and_wait(cx, only))).await?;
        }
        patiently(|| driver::run(core, move |cx| backfill::fill_gaps(cx, only, &|_| {}))).await?;
    }
    Ok(())
}

async fn patiently<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    loop {
        let error = match attempt().await {
            Err(error) if error.kind() == ErrorKind::TooManyTries => error,
            outcome => return outcome,
        };
        match error.retry_after() {
            Some(pause) if pause <= LONGEST_PAUSE => {
                time::sleep(pause.max(Duration::from_secs(1))).await;
            }
            _ => return Err(error),
        }
    }
}

/// The second reading.
struct Run<'a> {
    core: &'a Core,
    export: Export,
    batches: Batches,
    is_dry: bool,
    groups: Vec<ConversationId>,
    progress: Callback<'a, Progress>,
    done: u64,
    total: u64,
}

impl Run<'_> {
    async fn import_chat(&mut self, summary: Summary) -> Result<ImportedChat> {
        let mut report = ImportedChat::of(&summary);
        let chat = summary.chat.clone();
        let is_wanted = chat.damage.is_none() && summary.messages > 0;
        let mut destination = None;
        if is_wanted {
            destination = self.destination(summary).await?;
        }
        report.conversation = destination.map(|to| to.conversation);
        loop {
            let items = self.batches.next().await?;
            let has_ended = match items.last() {
                Some(Item::End(ended)) if *ended == chat => true,
                Some(Item::End(_)) | None => return Err(changed_meanwhile()),
                Some(_) => false,
            };
            let mut messages = Vec::new();
            for item in items {
                if let Item::Message(message) = item {
                    messages.push(message);
                }
            }
            self.done += messages.len() as u64;
            if is_wanted {
                self.add(destination, messages, &mut report).await?;
            }
            (self.progress)(Progress {
                done: self.done.min(self.total),
                total: self.total,
            });
            if has_ended {
                break;
            }
        }
        if let Some(group) = report.conversation.filter(|_| !self.is_dry) {
            self.core
                .db
                .write(move |tx| imports::mark_read(tx, group))
                .await?;
        }
        Ok(report)
    }

    /// Founds a group if the chat has none. A dry run then returns `None`.
    async fn destination(&mut self, summary: Summary) -> Result<Option<Destination>> {
        let core = self.core;
        let key = summary.chat.key;
        let title = groups::imported_title(&summary.chat.title);
        let candidates = self.groups.clone();
        let sought = title.clone();
        let found = core
            .db
            .read(move |tx| import_matching::find(tx, &candidates, &summary, &sought))
            .await?;
        let group = match found {
            Some(group) => group,
            None if self.is_dry => return Ok(None),
            None => {
                let group = patiently(|| groups::create_imported(core, &title)).await?;
                self.groups.push(group);
                group
            }
        };
        core.db
            .read(move |tx| Destination::new(tx, group, key).map(Some))
            .await
    }

    async fn add(
        &mut self,
        destination: Option<Destination>,
        mut messages: Vec<Message>,
        report: &mut ImportedChat,
    ) -> Result<()> {
        let core = self.core;
        // The group may be shared one day, by someone who has forgotten what is in it.
        for _ in messages.extract_if(.., |message| holds_code(message)) {
            *report
                .skipped
                .entry(ErrorKind::ContainsCode.code())
                .or_default() += 1;
        }
        let offered = messages.len();
        let wanted: Vec<Wanted> = match destination {
            None => messages.into_iter().map(Wanted::nowhere_yet).collect(),
            Some(to) => {
                core.db
                    .read(move |tx| imports::wanted(tx, to.conversation, messages))
                    .await?
            }
        };
        report.already_there += (offered - wanted.iter().filter(|it| it.is_new).count()) as u64;
        let Some(to) = destination.filter(|_| !self.is_dry && !wanted.is_empty()) else {
            for one in &wanted {
                count(report, one, exports::path_of(&one.message).is_some());
            }
            return Ok(());
        };

        let export = self.export.clone();
        let spool = core.spool.clone();
        let (wanted, blobs) = blocking(move || {
            let mut wanted = wanted;
            let mut blobs = Vec::new();
            for one in &mut wanted {
                if let Some(sealed) = exports::seal(&export, &one.message, &spool)? {
                    one.file = Some(sealed.description);
                    blobs.extend(sealed.blobs);
                }
            }
            wanted.retain(|one| one.is_new || one.file.is_some());
            Ok((wanted, blobs))
        })
        .await?;
        for one in &wanted {
            count(report, one, one.file.is_some());
        }
        // The blobs go through the transaction, so that they stay locked until it has committed.
        let (ids, blobs) = core
            .db
            .write(move |tx| Ok((imports::queue(tx, to, wanted)?, blobs)))
            .await?;
        drop(blobs);
        patiently(|| sending::deliver(core, &ids, &|_| {})).await
    }
}

fn holds_code(message: &Message) -> bool {
    code_guard::check_text("the text", &message.text, code_guard::LEAVE_OUT).is_err()
}

fn count(report: &mut ImportedChat, wanted: &Wanted, has_file: bool) {
    report.messages += u64::from(wanted.is_new);
    if has_file {
        report.files += 1;
    } else if wanted.message.file.is_some() {
        report.files_lacking += 1;
    }
}

fn changed_meanwhile() -> Error {
    let advice = "the export changed or went away while it was being read; import it again, which \
        goes on from here";
    Error::new(ErrorKind::File, advice)
}
