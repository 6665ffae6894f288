//! `doctor`: each check says what it found, and what to do about it.

use std::{fmt::Display, time::Duration};

use heirloom_client_core::{Client, Event, Listen, SendState};
use heirloom_rpc::words::count;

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
    let status = client.recovery_status().await?;
    let mut findings: Vec<_> = status
        .broken
        .iter()
        .map(|broken| broken.message.clone())
        .collect();
    let is_well = status.has_way_back() && findings.is_empty();
    if is_well {
        findings.push("it is set; `heirloom recovery check` tries it".into());
    } else if !status.has_way_back() {
        findings.push(
            "losing every device would lose all history; run `heirloom recovery new-code`".into(),
        );
    }
    findings.extend(
        status
            .pending
            .iter()
            .map(|change| format!("Pending: {}", pending_text(change))),
    );
    let findings = findings
        .iter()
        .map(|it| it.trim_end_matches('.'))
        .collect::<Vec<_>>()
        .join(". ");
    checkup.expect("recovery", is_well, &findings, &findings)?;
    let is_asked_by_another = status
        .pending
        .iter()
        .any(|change| change.device != client.device());
    let advice = "another device asks to change recovery; see `heirloom recovery status`";
    checkup.expect(
        "requests",
        !is_asked_by_another,
        "no other device asks to change recovery",
        advice,
    )?;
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
