//! `doctor`: each check says what it found, and what to do about it.

use std::{fmt::Display, time::Duration};

use heirloom_client_core::{Client, Event, Listen, RecoveryStatus, SendState};
use heirloom_rpc::words::{count, shares};

use super::recovery::advice_text;

use crate::{
    failure::{Exit, Failure, Outcome},
    home::Home,
    lines::pending_text,
    objects::Check,
    output::Output,
    text::{BAD, GOOD, plain, styled},
};

struct Checkup {
    out: Output,
    /// The exit code of the first check that failed.
    failed: Option<Exit>,
}

impl Checkup {
    fn note(&mut self, check: &str, outcome: Outcome<impl Display>) -> Outcome {
        let (is_well, message) = match outcome {
            Ok(found) => (true, found.to_string()),
            Err(failure) => {
                self.failed.get_or_insert(failure.exit);
                (false, failure.message)
            }
        };
        let object = Check {
            check,
            ok: is_well,
            message: &message,
        };
        let verdict = if is_well {
            styled(GOOD, "ok  ")
        } else {
            styled(BAD, "FAIL")
        };
        self.out.show_styled(object, || {
            verdict + plain(format_args!("  {check:<10}  {message}"))
        })
    }

    fn expect(&mut self, check: &str, holds: bool, well: &str, advice: impl Display) -> Outcome {
        self.note(
            check,
            if holds {
                Ok(well)
            } else {
                Err(Failure::refused("doctor", advice))
            },
        )
    }
}

pub(super) async fn doctor(home: &Home) -> Outcome {
    let mut checkup = Checkup {
        out: home.out,
        failed: None,
    };
    match home.open().await {
        Ok(client) => {
            checkup.note(
                "device",
                Ok(format!(
                    "{} opens, as a device of {}",
                    home.folder.display(),
                    client.name()
                )),
            )?;
            let checked = check(&mut checkup, home, &client).await;
            client.close().await;
            checked?;
        }
        Err(failure) => checkup.note("device", Err::<&str, _>(failure))?,
    }
    checkup.failed.map_or(Ok(()), |exit| {
        Err(Failure::new(
            exit,
            "doctor",
            "a check failed; its line says what to do",
        ))
    })
}

async fn check(checkup: &mut Checkup, home: &Home, client: &Client) -> Outcome {
    let advice = format_args!(
        "other users can read {0}; run: chmod 600 {0}",
        home.key_path().display()
    )
    .to_string();
    checkup.expect(
        "key_file",
        home.is_key_private(),
        "only you can read it",
        advice,
    )?;
    let advice = "the server's address has no TLS; ask its operator for an https:// one, and run `heirloom device set-server`";
    checkup.expect(
        "encryption",
        client.is_connection_private(),
        "the connection is private",
        advice,
    )?;
    // The log tells of no recovery method that has stopped working.
    let refreshed = async { client.catch_up().await.and(client.refresh().await) };
    let caught_up = refreshed
        .await
        .map(|()| format!("{} answers", client.server_url()));
    let is_online = caught_up.is_ok();
    checkup.note("server", caught_up.map_err(Failure::from))?;
    if is_online {
        let live = match tokio::time::timeout(
            Duration::from_secs(15),
            client.listen(Listen::default()).next(),
        )
        .await
        {
            Ok(Ok((_, Event::Ready))) => Ok("the WebSocket opens"),
            Ok(Ok((_, Event::Disconnected(error))) | Err(error)) => Err(Failure::from(error)),
            _ => Err(Failure::new(
                Exit::Unreachable,
                "unreachable",
                "the WebSocket does not open; a proxy must pass the Upgrade header",
            )),
        };
        checkup.note("live", live)?;
    }
    if !client.is_reader() {
        let status = client.recovery_status().await?;
        check_ways_back(checkup, &status)?;
        check_requests(checkup, client, &status)?;
    }
    let failed = client
        .outbox()
        .await?
        .iter()
        .filter(|message| message.state != SendState::Queued)
        .count();
    checkup.expect(
        "outbox",
        failed == 0,
        "nothing has failed",
        format_args!("{} failed; see `heirloom outbox`", count(failed, "message")),
    )?;
    let is_whole = client.has_all_history().await?;
    checkup.expect(
        "history",
        is_whole,
        "all of it is on this device",
        "some is not fetched yet; run `heirloom sync`",
    )
}

/// Only what would fail today fails the check. The reminders come with it either way.
fn check_ways_back(checkup: &mut Checkup, status: &RecoveryStatus) -> Outcome {
    let mut findings = Vec::new();
    for (what, since, tried_at) in [
        ("The code", status.code_since, status.code_tried_at),
        (
            "The passphrase",
            status.passphrase_since,
            status.passphrase_tried_at,
        ),
    ] {
        if since.is_some() {
            findings.push(format!(
                "{what} is set, and was {}",
                shares::tried_text(tried_at)
            ));
        }
    }
    if status.has_way_back() {
        findings.push("`heirloom recovery check` tries a secret".into());
    }
    findings.extend(status.broken.iter().map(|it| it.message.clone()));
    findings.extend(status.advice.iter().map(advice_text));
    for change in &status.pending {
        findings.push(format!("Pending: {}", pending_text(change)));
    }
    let sentences: Vec<_> = findings.iter().map(|it| it.trim_end_matches('.')).collect();
    let findings = sentences.join(". ");
    let is_well = status.broken.is_empty() && !status.advice.iter().any(|it| it.is_urgent);
    checkup.expect("recovery", is_well, &findings, &findings)?;

    for set in status.guardians.iter().chain(&status.heir) {
        let text = shares::set_text(set);
        checkup.expect(set.role.code(), !set.is_short(), &text, &text)?;
    }
    Ok(())
}

fn check_requests(checkup: &mut Checkup, client: &Client, status: &RecoveryStatus) -> Outcome {
    let mut alarms: Vec<_> = status.claims.iter().map(shares::claim_text).collect();
    if status.pending.iter().any(|it| it.device != client.device()) {
        alarms.push("another device asks to change recovery".into());
    }
    checkup.expect(
        "requests",
        alarms.is_empty(),
        "no other device asks to change recovery",
        format_args!("{}; see `heirloom recovery status`", alarms.join("; ")),
    )
}
