//! The page and its parts, compiled in. They hold no secret.

use axum::{
    http::{StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use include_dir::{Dir, include_dir};

/// `web` in this crate is a link to the repository's, which Cargo follows when it packages.
static WEB: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/web");

pub(super) async fn serve(uri: Uri) -> Response {
    let path = uri
        .path()
        .strip_prefix('/')
        .filter(|path| !path.is_empty())
        .unwrap_or("index.html");
    let content_type = match path.rsplit('.').next() {
        Some("html") => Some("text/html; charset=utf-8"),
        Some("js") => Some("text/javascript; charset=utf-8"),
        Some("css") => Some("text/css; charset=utf-8"),
        Some("svg") => Some("image/svg+xml"),
        _ => None,
    };
    match content_type.zip(WEB.get_file(path)) {
        Some((content_type, file)) => {
            ([(header::CONTENT_TYPE, content_type)], file.contents()).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
