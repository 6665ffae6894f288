//! `app` and `up`.

use std::path::PathBuf;

use heirloom_server::{Config, Registration, Server, Storage};

use super::serving::stop_signal;
use crate::{
    app::WebApp,
    args::{Browser, Up},
    failure::Outcome,
    home::{Home, default_folder},
    objects::AppStarted,
    output::Output,
};

pub(super) async fn app(home: Home, browser: Browser) -> Outcome {
    let (stop, out) = (stop_signal()?, home.out);
    let app = WebApp::for_device(home).await?;
    let started = AppStarted {
        url: None,
        app_url: app.url().into(),
    };
    out.show(started, || {
        format!("{}\n\nCtrl-C stops it.", invitation(&app))
    })?;
    run(app, browser, out, stop).await;
    Ok(())
}

pub(super) async fn up(
    args: Up,
    home: Option<PathBuf>,
    password_file: Option<PathBuf>,
    out: Output,
) -> Outcome {
    let data = args
        .data
        .map_or_else(|| default_folder("server", "--data"), Ok)?;
    let mut config = Config::new(Storage::under(&data), args.listen);
    let is_local = args.listen.ip().is_loopback();
    if is_local {
        (config.registration, config.rate_limits) = (Registration::Open, false);
    }
    let (stop, server) = (stop_signal()?, Server::start(config).await?);
    let url = server.url();
    let devices = data.join("devices");
    let first = match home {
        Some(chosen) => Home::new(Some(chosen), password_file, out)?,
        None => Home::managed(devices.join("1"), password_file, out),
    };
    let app = WebApp::beside_server(url, &devices, first).await?;
    let started = AppStarted {
        url: Some(url),
        app_url: app.url().into(),
    };
    out.show(started, || {
        let invites = if is_local { "" } else { "\nMaking an account needs a code from `heirloom admin invite`." };
        let (data, app) = (data.display(), invitation(&app));
        format!("Heirloom is serving at {url}, with its data in {data}.{invites}\n\n{app}\n\nCtrl-C stops both.")
    })?;
    run(app, args.browser, out, stop).await;
    server.stop().await;
    Ok(())
}

fn invitation(app: &WebApp) -> String {
    format!(
        "The web app is at this address, which opens your messages, so keep it to yourself:\n\n    {}",
        *app.url()
    )
}

async fn run(app: WebApp, browser: Browser, out: Output, stop: impl Future<Output = ()>) {
    // The error would quote the address.
    if !browser.no_browser && open::that_detached(&*app.one_time_url()).is_err() {
        out.warn(
            "no_browser",
            "no browser could be started; open the web app's address yourself",
        );
    }
    stop.await;
    app.stop().await;
}
