//! Serves the page and its parts. They hold no secret, so they need none.

use axum::{
    http::{StatusCode, Uri, header},
    response::{IntoResponse, Response},
};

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
    match content_type.zip(heirloom_web::file(path)) {
        Some((content_type, bytes)) => {
            ([(header::CONTENT_TYPE, content_type)], bytes).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
