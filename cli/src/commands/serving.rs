//! `serve`.

use std::{io, pin::pin};

use futures_util::{Stream, StreamExt, stream};
use heirloom_server::{BlobLocation, Config, DatabaseLocation, Registration, Server, Storage};

use crate::{
    args,
    failure::{Failure, Outcome},
    home::default_folder,
    objects::Serving,
    output::Output,
};

pub(super) async fn serve(args: args::Serve, out: Output) -> Outcome {
    let mut config = Config::new(storage(&args.storage)?, args.listen);
    config.registration = if args.registration == args::Registration::Open {
        Registration::Open
    } else {
        Registration::Invite
    };
    config.tls = args.tls_cert.zip(args.tls_key);
    (config.recovery_delay, config.rate_limits) = (args.recovery_delay, !args.no_rate_limits);
    config.forget_passphrases = args.forget_passphrases;
    args.nats
        .iter()
        .try_for_each(|urls| config.use_nats(urls))
        .map_err(Failure::usage)?;
    args.trusted_proxy
        .iter()
        .try_for_each(|network| config.trust_proxy(network))
        .map_err(Failure::usage)?;
    args.push_allow
        .iter()
        .try_for_each(|network| config.allow_push_to(network))
        .map_err(Failure::usage)?;
    args.push_contact
        .iter()
        .try_for_each(|address| config.set_push_contact(address))
        .map_err(Failure::usage)?;
    for origin in &args.allow_origin {
        config.allow_origin(origin).map_err(Failure::usage)?;
    }
    if let Some(folder) = &args.web {
        config.serve_web_app(folder).map_err(Failure::usage)?;
    }
    (config.quota, config.metrics) = (args.quota.as_u64(), args.metrics_listen);
    config.startup_wait = args.startup_wait;
    let max_connections = make_room_for(args.max_connections.get());
    config.max_connections = max_connections;
    config.max_connections_per_address = args.max_connections_per_address.get();
    let new_key = Some(config.storage.server_key.clone()).filter(|path| !path.exists());
    run(config, |server| {
        if let Some(path) = new_key {
            let advice = "Keep a copy apart from the database's backups: passphrases need it, and it keeps a stolen database from being guessed at";
            out.warn("new_server_key", format_args!("made the server key {}. {advice}", path.display()));
        }
        let serving = Serving {
            url: server.url(),
            metrics_url: server.metrics_url(),
            max_connections,
        };
        out.show(serving, || format!("Serving at {}, for up to {max_connections} connections", server.url()))
    })
    .await
}

async fn run(config: Config, ready: impl FnOnce(&Server) -> Outcome) -> Outcome {
    let mut stop = pin!(stop_signal()?);
    let mut hang_ups = hang_ups()?;
    let server = tokio::select! {
        started = Server::start(config) => started?,
        () = &mut stop => return Ok(()),
    };
    ready(&server)?;
    loop {
        tokio::select! {
            () = &mut stop => break,
            Some(()) = hang_ups.next() => {
                if let Err(error) = server.reload_certificate() {
                    tracing::error!(%error, "the earlier certificate stays in use");
                }
            }
        }
    }
    server.stop().await;
    Ok(())
}

/// Raises the process's limit on open files as far as the connections need and the system allows.
/// Returns how many connections fit.
#[cfg(unix)]
fn make_room_for(connections: usize) -> usize {
    use rustix::process::{Resource, getrlimit, setrlimit};

    /// For the database, attachments, push requests, and connections that are about to be closed.
    const OTHER_FILES: u64 = 256;
    let needed = (connections as u64).saturating_add(OTHER_FILES);
    let mut limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < needed) {
        limit.current = Some(limit.maximum.map_or(needed, |most| most.min(needed)));
        // The limit is read again, whether or not this worked.
        let _ = setrlimit(Resource::Nofile, limit);
    }
    match getrlimit(Resource::Nofile).current {
        Some(files) if files < needed => {
            let fitting = files.saturating_sub(OTHER_FILES).max(files / 2);
            connections.min(fitting as usize)
        }
        _ => connections,
    }
}

#[cfg(windows)]
fn make_room_for(connections: usize) -> usize {
    connections
}

/// Each SIGHUP from now on.
fn hang_ups() -> Outcome<impl Stream<Item = ()> + Unpin> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut signals = signal(SignalKind::hangup()).map_err(no_signals)?;
        Ok(stream::poll_fn(move |cx| signals.poll_recv(cx)))
    }
    #[cfg(windows)]
    Ok(stream::pending())
}

fn no_signals(error: io::Error) -> Failure {
    Failure::refused("system", format!("cannot listen for signals: {error}"))
}

/// Listens from now, so that a signal right after "ready" is not missed.
pub(super) fn stop_signal() -> Outcome<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (
            signal(SignalKind::interrupt()).map_err(no_signals)?,
            signal(SignalKind::terminate()).map_err(no_signals)?,
        )
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::windows::{ctrl_c, ctrl_close};
        (
            ctrl_c().map_err(no_signals)?,
            ctrl_close().map_err(no_signals)?,
        )
    };
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Everything in its default place under `--data`.
pub(super) fn default_storage(args: &args::Storage) -> Outcome<Storage> {
    Ok(Storage::under(
        args.data
            .clone()
            .map_or_else(|| default_folder("server", "--data"), Ok)?,
    ))
}

pub(super) fn storage(args: &args::Storage) -> Outcome<Storage> {
    let mut it = default_storage(args)?;
    it.server_key = args.server_key.clone().unwrap_or(it.server_key);
    it.blobs = args
        .blobs
        .as_deref()
        .map_or(Ok(it.blobs), BlobLocation::parse)
        .map_err(Failure::usage)?;
    it.database = args
        .database
        .as_deref()
        .map_or(Ok(it.database), DatabaseLocation::parse)
        .map_err(Failure::usage)?;
    Ok(it)
}
