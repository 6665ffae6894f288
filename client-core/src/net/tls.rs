//! OpenSSL 3.0 takes a few tenths of a second to read the system's certificates, so that happens
//! once, or not at all.

use std::sync::{Arc, LazyLock};

use reqwest::ClientBuilder;
use rustls::{ClientConfig, RootCertStore};

use super::unreachable;
use crate::Result;

pub(super) fn with(builder: ClientBuilder) -> Result<ClientBuilder> {
    static SYSTEM: LazyLock<native_tls::Result<native_tls::TlsConnector>> =
        LazyLock::new(native_tls::TlsConnector::new);
    Ok(builder.tls_backend_preconfigured(SYSTEM.as_ref().map_err(unreachable)?.clone()))
}

/// reqwest always sets up a backend, and the system's always reads them. This one trusts nobody,
/// and costs nothing.
#[allow(deprecated)] // Its algorithms are never used.
pub(super) fn without(builder: ClientBuilder) -> Result<ClientBuilder> {
    let config =
        ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = config
        .with_safe_default_protocol_versions()
        .map_err(unreachable)?;
    Ok(builder.tls_backend_preconfigured(
        config
            .with_root_certificates(RootCertStore::empty())
            .with_no_client_auth(),
    ))
}
