//! Chooses the TLS backend of an HTTP client, and puts its failures into words.

use std::sync::Arc;

use reqwest::ClientBuilder;
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};

use crate::error::{Error, ErrorKind, Result};

#[cfg(target_os = "linux")]
pub(super) fn with_system_certificates(builder: ClientBuilder) -> Result<ClientBuilder> {
    use crate::platform::native::certificates::SystemVerifier;

    let config = rustls_config()?;
    let algorithms = config.crypto_provider().signature_verification_algorithms;
    let verifier = SystemVerifier::new(algorithms);
    let config = config
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    Ok(builder.tls_backend_preconfigured(config))
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
pub(super) fn with_system_certificates(builder: ClientBuilder) -> Result<ClientBuilder> {
    Ok(builder.tls_backend_native())
}

/// On Android, OpenSSL would read only the certificates that the phone was shipped with. The
/// platform's verifier also knows what was added or distrusted since, and it works only with
/// rustls.
#[cfg(target_os = "android")]
pub(super) fn with_system_certificates(builder: ClientBuilder) -> Result<ClientBuilder> {
    use rustls_platform_verifier::BuilderVerifierExt;

    let config = rustls_config()?
        .with_platform_verifier()
        .map_err(Error::unreachable)?
        .with_no_client_auth();
    Ok(builder.tls_backend_preconfigured(config))
}

/// For plain HTTP. reqwest always sets up a backend, and the system's always reads the
/// certificates. This one trusts nobody, and costs nothing.
pub(super) fn with_no_certificates(builder: ClientBuilder) -> Result<ClientBuilder> {
    let config = rustls_config()?
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth();
    Ok(builder.tls_backend_preconfigured(config))
}

#[allow(deprecated)] // The other provider would add a C library to every build.
fn rustls_config() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>> {
    ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .with_safe_default_protocol_versions()
        .map_err(Error::unreachable)
}

/// What to tell the user, if `failure` is one of TLS. The backends tell their reasons
/// only in words, so this goes by those of OpenSSL and rustls.
///
/// The error counts as passing, because a network's sign-in page causes the same.
pub(super) fn explain(failure: &str) -> Option<Error> {
    let failure = failure.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| failure.contains(phrase));
    if says(&["close_notify"]) {
        return Some(Error::unreachable("the connection was cut"));
    }
    let explanation = if says(&[
        "wrong version number",
        "packet length too long",
        "invalidcontenttype",
    ]) {
        "it does not speak TLS at that address; check the port, or ask its operator whether the \
         address begins with http://"
    } else if !says(&["certificate"]) {
        return None;
    } else if says(&["expired", "not yet valid", "not valid yet", "notvalidyet"]) {
        "its certificate has expired or is not valid yet; check this device's clock, and then ask \
         the operator to renew the certificate"
    } else if says(&["mismatch", "not valid for name", "notvalidforname"]) {
        "its certificate is for another name; check the address, and whether this network wants \
         you to sign in first"
    } else {
        "its certificate is not from an authority that this device trusts; if the operator runs \
         their own, add it to the system's certificates. Otherwise this network may be \
         intercepting connections"
    };
    let message = format!("cannot reach the server safely: {explanation}");
    Some(Error::new(ErrorKind::Unreachable, message))
}
