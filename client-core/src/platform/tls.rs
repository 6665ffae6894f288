//! Chooses the TLS backend of an HTTP client.
//!
//! OpenSSL 3.0 takes a few tenths of a second to read the system's certificates, so that happens
//! once, or not at all.

use std::sync::{Arc, LazyLock};

use reqwest::ClientBuilder;
use rustls::{ClientConfig, RootCertStore};

use crate::error::{Error, Result};

pub(super) fn with_system_certificates(builder: ClientBuilder) -> Result<ClientBuilder> {
    static SYSTEM: LazyLock<native_tls::Result<native_tls::TlsConnector>> =
        LazyLock::new(native_tls::TlsConnector::new);
    let connector = SYSTEM.as_ref().map_err(Error::unreachable)?;
    Ok(builder.tls_backend_preconfigured(connector.clone()))
}

/// For plain HTTP. reqwest always sets up a backend, and the system's always reads the
/// certificates. This one trusts nobody, and costs nothing.
#[allow(deprecated)] // Its algorithms are never used.
pub(super) fn with_no_certificates(builder: ClientBuilder) -> Result<ClientBuilder> {
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(Error::unreachable)?
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth();
    Ok(builder.tls_backend_preconfigured(config))
}
