//! What browsers need beyond the routes: leave to call them from another origin, and the app's
//! files. The server gives neither unless the operator asks.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use axum::{
    Router,
    http::{HeaderValue, Method, header},
    middleware,
    response::Response,
};
use tower_http::{cors::CorsLayer, services::ServeDir};
use url::Url;

use crate::{Config, Error};

/// The one Trusted Types policy makes only the addresses of the app's two workers.
const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; \
    img-src 'self' blob:; media-src blob:; worker-src 'self'; manifest-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types heirloom";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    // The service worker keeps the files, and must get the new ones after an update.
    ("cache-control", "no-cache"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

/// No browser remembers an answer for longer.
const PREFLIGHT_LIFETIME: Duration = Duration::from_secs(24 * 3600);

pub(crate) fn add_to(mut routes: Router, config: &Config) -> Router {
    if !config.allowed_origins.is_empty() {
        routes = routes.layer(
            CorsLayer::new()
                .allow_origin(config.allowed_origins.clone())
                .allow_methods([Method::POST])
                .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE])
                .max_age(PREFLIGHT_LIFETIME),
        );
    }
    if let Some(folder) = &config.web_app {
        let files = ServeDir::new(folder)
            .precompressed_br()
            .precompressed_gzip();
        let app = Router::new()
            .fallback_service(files)
            .layer(middleware::map_response(protect));
        routes = routes.fallback_service(app);
    }
    routes
}

async fn protect(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Everything in the folder becomes public, so one that `web/build` did not make is refused.
pub(crate) fn check_app(folder: &Path) -> Result<PathBuf, Error> {
    let is_a_build = ["SHA256SUMS", "index.html"]
        .iter()
        .all(|name| folder.join(name).is_file());
    if !is_a_build {
        return Err(Error::NotAWebApp(folder.to_owned()));
    }
    Ok(folder.to_owned())
}

/// The origin of an address, as a browser writes it.
pub(crate) fn read_origin(typed: &str) -> Result<HeaderValue, Error> {
    let url = Url::parse(typed.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && !typed.contains('*'));
    url.and_then(|url| url.origin().ascii_serialization().parse().ok())
        .ok_or(Error::NotAUrl("an origin", "https://app.example.org"))
}
