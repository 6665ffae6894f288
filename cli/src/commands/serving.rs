//! `serve`.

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
    let new_key = Some(config.storage.server_key.clone()).filter(|path| !path.exists());
    run(config, |server| {
        if let Some(path) = new_key {
            let advice = "Keep a copy apart from the database's backups: passphrases need it, and it keeps a stolen database from being guessed at";
            out.warn("new_server_key", format_args!("made the server key {}. {advice}", path.display()));
        }
        let serving = Serving {
            url: server.url(),
            metrics_url: server.metrics_url(),
        };
        out.show(serving, || format!("Serving at {}", server.url()))
    })
    .await
}

async fn run(config: Config, ready: impl FnOnce(&Server) -> Outcome) -> Outcome {
    let stop = stop_signal()?;
    let server = Server::start(config).await?;
    ready(&server)?;
    stop.await;
    server.stop().await;
    Ok(())
}

/// Listens from now, so that a signal right after "ready" is not missed.
pub(super) fn stop_signal() -> Outcome<impl Future<Output = ()>> {
    let failed = |error| Failure::refused("system", format!("cannot listen for signals: {error}"));
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (
            signal(SignalKind::interrupt()).map_err(failed)?,
            signal(SignalKind::terminate()).map_err(failed)?,
        )
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::windows::{ctrl_c, ctrl_close};
        (ctrl_c().map_err(failed)?, ctrl_close().map_err(failed)?)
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
