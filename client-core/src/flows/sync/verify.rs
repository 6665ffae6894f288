//! Checks the server's copy of history, by restoring it into a scratch database and comparing that
//! with what this device has.

use std::{
    collections::BTreeSet,
    io,
    path::Path,
    sync::{Arc, Mutex},
};

use heirloom_protocol::{ConversationId, conversation::Accounts};

use crate::{
    error::{Error, ErrorKind, OrStorage, Result},
    files::sink::Sink,
    flows::{
        core::Core,
        driver,
        ingest::{backfill, file_checks, log},
    },
    ledger::trust::{chains, chat_names, problems, vault},
    model::{ChatRef, DatabaseKey, Options, Problem, ProblemKind, Verification, blobs_of},
    platform::disk::ScratchFolder,
    store::{self, Tx, rows::RowPlace, state},
    views::{status, verification},
};

/// How many of the device's rows are compared in one transaction.
const ROWS_AT_ONCE: usize = 5000;

/// What this device had before the copy was made, so that the copy cannot honestly be the older
/// one.
struct Before {
    accounts: Accounts,
    vault_version: u64,
    last_seqs: Vec<(ConversationId, u64)>,
}

pub(crate) async fn verify(core: &Core, chat: Option<ChatRef>) -> Result<Vec<Verification>> {
    let only = core
        .db
        .read(move |tx| chat.map(|chat| chat_names::existing(tx, &chat)).transpose())
        .await?;
    let before = core
        .db
        .read(move |tx| {
            let mut last_seqs = Vec::new();
            for id in chosen_conversations(tx, only)? {
                last_seqs.push((id, store::conversations::last_seq(tx, id)?));
            }
            Ok(Before {
                accounts: chains::accounts(tx, store::accounts::all(tx)?)?,
                vault_version: vault::stamp(tx)?.version,
                last_seqs,
            })
        })
        .await?;
    let folder = ScratchFolder::inside(&core.options.folder, "verify-").or_storage()?;
    let copy = make_copy(core, folder.path(), only).await?;

    let (mut problems, mut chats) = copy
        .db
        .write(move |tx| {
            check_account(tx, &before.accounts, before.vault_version)?;
            Ok((
                store::problems::all(tx)?,
                BTreeSet::from_iter(chosen_conversations(tx, only)?),
            ))
        })
        .await?;
    for (id, last_seq) in before.last_seqs {
        if chats.contains(&id) {
            compare_rows(core, &copy, id, last_seq, &mut problems).await?;
        } else {
            chats.insert(id);
            problems.push(Problem {
                kind: ProblemKind::OmittedChat,
                conversation: Some(id),
                rows: None,
            });
        }
    }
    if only.is_none() {
        chats.extend(problems.iter().filter_map(|problem| problem.conversation));
    }

    let reports = copy
        .db
        .read(move |tx| {
            let mut reports = Vec::new();
            if problems
                .iter()
                .any(|problem| problem.conversation.is_none())
            {
                reports.push(verification::report(tx, None, &problems)?);
            }
            for id in chats {
                reports.push(verification::report(tx, Some(id), &problems)?);
            }
            Ok(reports)
        })
        .await;
    copy.db.close().await;
    reports
}

fn chosen_conversations(tx: &Tx, only: Option<ConversationId>) -> Result<Vec<ConversationId>> {
    let mut ids = store::conversations::all(tx)?;
    ids.retain(|id| only.is_none_or(|only| only == *id));
    Ok(ids)
}

/// Makes a twin of this device in `folder`, which remembers nothing and fetches everything, files
/// included.
async fn make_copy(core: &Core, folder: &Path, only: Option<ConversationId>) -> Result<Core> {
    let (own, seed) = core
        .db
        .read(|tx| Ok((chains::own(tx)?, tx.get(state::SEED)?)))
        .await?;
    let seed = seed.ok_or_else(|| Error::damaged("its seed is gone"))?;
    let options = Options::new(folder, DatabaseKey::generate());
    let is_reader = core.me.is_reader();
    let set_up = move |sql: &store::Sql| match is_reader {
        true => sql.set(state::IS_READER, &true),
        false => Ok(()),
    };
    let copy = Core::create(options, &core.session.server(), &own, seed, set_up).await?;
    driver::run(&copy, |cx| log::read_inbox(cx, None)).await?;
    driver::run(&copy, |cx| backfill::fill_gaps(cx, only, &|_| {})).await?;
    let files = copy
        .db
        .read(move |tx| {
            let mut files = Vec::new();
            store::rows::each_content(tx, only, |row| {
                for blob in blobs_of(&row.content) {
                    files.push((
                        RowPlace {
                            conversation: row.conversation,
                            seq: row.seq,
                        },
                        blob,
                    ));
                }
            })?;
            Ok(files)
        })
        .await?;
    for (row, blob) in files {
        let nowhere = Sink::new(Arc::new(Mutex::new(io::sink())));
        match driver::run_unless_lost(&copy, |cx| {
            file_checks::download(cx, row, &blob, nowhere.clone(), &|_| {})
        })
        .await
        {
            // A damaged file has been noted as a problem, and a deleted one is none.
            Err(error) if matches!(error.kind(), ErrorKind::Tampered | ErrorKind::NotFound) => {}
            outcome => outcome?,
        }
    }
    Ok(copy)
}

/// Notes in the copy where it is older than the device.
fn check_account(tx: &Tx, seen_accounts: &Accounts, seen_vault: u64) -> Result<()> {
    for (id, seen) in seen_accounts {
        if chains::account(tx, *id)?.is_some_and(|shown| !shown.contains(&seen.head())) {
            problems::add_for_account(tx, ProblemKind::OlderChain)?;
        }
    }
    if vault::stamp(tx)?.version < seen_vault {
        problems::add_for_account(tx, ProblemKind::OlderVault)?;
    }
    if !status::recovery(tx)?.broken.is_empty() {
        problems::add_for_account(tx, ProblemKind::BrokenRecovery)?;
    }
    Ok(())
}

/// Adds a problem for each run of the device's rows that the copy lacks or has replaced.
async fn compare_rows(
    core: &Core,
    copy: &Core,
    id: ConversationId,
    last_seq: u64,
    problems: &mut Vec<Problem>,
) -> Result<()> {
    let mut after = 0;
    loop {
        let rows = core
            .db
            .read(move |tx| {
                store::rows::verified_between(tx, id, after, last_seq + 1, ROWS_AT_ONCE)
            })
            .await?;
        let Some(last) = rows.last() else {
            return Ok(());
        };
        after = last.seq;
        for (seq, kind) in copy
            .db
            .read(move |tx| verification::differences(tx, id, &rows))
            .await?
        {
            if let Some(previous) = problems.last_mut()
                && previous.kind == kind
                && previous.conversation == Some(id)
                && let Some(rows) = &mut previous.rows
                && rows.end() + 1 == seq
            {
                *rows = *rows.start()..=seq;
            } else {
                problems.push(Problem {
                    kind,
                    conversation: Some(id),
                    rows: Some(seq..=seq),
                });
            }
        }
    }
}
