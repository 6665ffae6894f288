//! The web app: a page, served on loopback, through which a browser uses this process's devices.
//!
//! Keys stay here. The page gets plaintext, so every request passes [`guard`] first. Its calls are
//! those of `heirloom-rpc`. The routes that carry them are private to the page, and change with it.

mod assets;
mod files;
mod guard;
mod import;
mod refusal;
mod transport;

use std::{
    net::Ipv4Addr,
    path::Path,
    sync::{Arc, OnceLock},
};

use axum::{
    Router,
    extract::{self, DefaultBodyLimit, FromRequestParts},
    http::request::Parts,
    middleware,
    routing::{get, post},
    serve::ListenerExt,
};
use heirloom_rpc::{LONGEST_CALL, Service};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use zeroize::Zeroizing;

use self::{guard::Guard, refusal::Refusal};
use crate::{
    failure::{Failure, Outcome},
    home::Home,
    host::{self, LocalServer},
};

/// How many devices `up` has room for, each in a tab of its own.
const LOCAL_DEVICES: usize = 8;

pub(crate) struct WebApp {
    app: Arc<App>,
    guard: Arc<Guard>,
    _serving: AbortOnDropHandle<std::io::Result<()>>,
}

struct App {
    devices: Vec<Arc<Service>>,
}

impl WebApp {
    pub(crate) async fn for_device(home: Home) -> Outcome<Self> {
        let device = host::service(&home, None);
        host::open(&device, &home).await?;
        Self::serve(App {
            devices: vec![device],
        })
        .await
    }

    /// With `first`, and further devices in numbered folders under `folder`.
    pub(crate) async fn beside_server(url: &str, folder: &Path, first: Home) -> Outcome<Self> {
        let mut homes = vec![first.clone()];
        homes.extend(
            (2..=LOCAL_DEVICES).map(|number| first.sibling(folder.join(number.to_string()))),
        );
        let local = Arc::new(LocalServer {
            url: url.replace("//0.0.0.0:", "//127.0.0.1:"),
            tour_mark: folder.join("toured"),
            devices: OnceLock::new(),
        });
        let mut devices = Vec::new();
        for home in homes {
            let device = host::service(&home, Some(local.clone()));
            if let Err(failure) = host::open(&device, &home).await {
                home.out.warn(failure.code, failure.message);
            }
            devices.push(device);
        }
        local
            .devices
            .get_or_init(|| devices.iter().map(Arc::downgrade).collect());
        Self::serve(App { devices }).await
    }

    async fn serve(app: App) -> Outcome<Self> {
        let failed =
            |error| Failure::refused("system", format!("cannot listen on loopback: {error}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .await
            .map_err(failed)?;
        let (app, guard) = (
            Arc::new(app),
            Arc::new(Guard::new(listener.local_addr().map_err(failed)?)?),
        );
        let router = Router::new()
            .route("/api/{device}/rpc", post(transport::one_call))
            .route("/api/{device}/upload", post(files::upload))
            .route("/api/{device}/download", post(files::download))
            .route("/api/{device}/import", get(import::socket))
            .route("/api/{device}/socket", get(transport::socket))
            .route_layer(middleware::from_fn_with_state(
                guard.clone(),
                guard::require_secret,
            ))
            .route(
                "/api/launch",
                post(guard::trade_ticket).with_state(guard.clone()),
            )
            .fallback(get(assets::serve))
            .layer(DefaultBodyLimit::max(LONGEST_CALL))
            .layer(middleware::from_fn_with_state(
                guard.clone(),
                guard::protect,
            ))
            .with_state(app.clone());
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving =
            AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future()));
        Ok(Self {
            app,
            guard,
            _serving: serving,
        })
    }

    /// Good until this process ends.
    pub(crate) fn url(&self) -> Zeroizing<String> {
        self.guard.url()
    }

    /// For a browser's command line, which other users of the machine can read.
    pub(crate) fn one_time_url(&self) -> Zeroizing<String> {
        self.guard.one_time_url()
    }

    pub(crate) async fn stop(self) {
        for device in &self.app.devices {
            device.close().await;
        }
    }
}

/// The device that a route names.
struct Named(Arc<Service>);

impl FromRequestParts<Arc<App>> for Named {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Refusal> {
        let number = extract::Path::<usize>::from_request_parts(parts, app)
            .await
            .ok();
        let device = number.and_then(|number| app.devices.get(number.checked_sub(1)?));
        let unknown = || {
            Refusal::new(
                "no_such_device",
                "there is no such device; open the address that was printed",
            )
        };
        device.cloned().map(Self).ok_or_else(unknown)
    }
}
