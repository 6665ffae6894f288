//! Checks a server's certificate with OpenSSL, against the authorities of a Linux system.
//!
//! Left to itself, OpenSSL 3.0 parses every authority first, which takes several times the CPU of
//! sending a message. So it is given only those that the server's chain names. rustls's own check
//! is as quick, but refuses the self-signed certificates that `openssl req` makes.

use std::{net::IpAddr, path::PathBuf, sync::OnceLock};

use openssl::{
    error::ErrorStack,
    stack::Stack,
    x509::{
        X509, X509PurposeId, X509StoreContext, X509VerifyResult,
        store::X509StoreBuilder,
        verify::{X509CheckFlags, X509VerifyParam},
    },
};
use rustls::{
    DigitallySignedStruct, Error, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use rustls_native_certs::load_certs_from_paths;

/// OpenSSL's level 2 refuses SHA-1, and keys of under 112 bits of security.
const SECURITY_LEVEL: i32 = 2;

type Authorities = Vec<CertificateDer<'static>>;

#[derive(Debug)]
pub(super) struct SystemVerifier {
    /// The authorities in the system's one file of them, which usually has them all.
    bundle: Authorities,
    /// These have a file for each, so they are read only if the bundle does not do.
    folders: Vec<PathBuf>,
    all: OnceLock<Authorities>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl SystemVerifier {
    /// It looks where OpenSSL does, so `SSL_CERT_FILE` and `SSL_CERT_DIR` count too.
    pub(super) fn new(algorithms: WebPkiSupportedAlgorithms) -> Self {
        let places = openssl_probe::probe();
        Self {
            bundle: load_certs_from_paths(places.cert_file.as_deref(), None).certs,
            folders: places.cert_dir,
            all: OnceLock::new(),
            algorithms,
        }
    }

    fn all_authorities(&self) -> &Authorities {
        self.all.get_or_init(|| {
            let mut all = self.bundle.clone();
            for folder in &self.folders {
                all.extend(load_certs_from_paths(None, Some(folder)).certs);
            }
            all
        })
    }
}

/// The authorities that have the name of an issuer of `chain`, or of one of theirs. One too many
/// does no harm, since all of them are trusted.
fn issuers_of(mut chain: Vec<X509>, authorities: &Authorities) -> Result<Vec<X509>, ErrorStack> {
    let mut others = Vec::from_iter(authorities);
    let mut found = Vec::new();
    while let Some(certificate) = chain.pop() {
        let issuer = certificate.issuer_name().to_der()?;
        let has_name = |it: &mut &CertificateDer| memchr::memmem::find(it, &issuer).is_some();
        for authority in others.extract_if(.., has_name) {
            if let Ok(authority) = X509::from_der(authority) {
                chain.push(authority.clone());
                found.push(authority);
            }
        }
    }
    Ok(found)
}

fn judge(
    server: &CertificateDer,
    intermediates: &[CertificateDer],
    name: &ServerName,
    authorities: &Authorities,
) -> Result<X509VerifyResult, ErrorStack> {
    let server = X509::from_der(server)?;
    let mut chain = vec![server.clone()];
    let mut untrusted = Stack::new()?;
    for intermediate in intermediates {
        let intermediate = X509::from_der(intermediate)?;
        untrusted.push(intermediate.clone())?;
        chain.push(intermediate);
    }

    let mut rules = X509VerifyParam::new()?;
    rules.set_purpose(X509PurposeId::SSL_SERVER)?;
    rules.set_auth_level(SECURITY_LEVEL);
    rules.set_hostflags(X509CheckFlags::NO_PARTIAL_WILDCARDS);
    match name {
        ServerName::IpAddress(address) => rules.set_ip(IpAddr::from(*address))?,
        name => rules.set_host(&name.to_str())?,
    }
    let mut trusted = X509StoreBuilder::new()?;
    trusted.set_param(&rules)?;
    for authority in issuers_of(chain, authorities)? {
        trusted.add_cert(authority)?;
    }
    X509StoreContext::new()?.init(&trusted.build(), &server, &untrusted, |context| {
        match (context.verify_cert()?, context.error()) {
            (false, X509VerifyResult::OK) => Ok(X509VerifyResult::APPLICATION_VERIFICATION),
            (_, verdict) => Ok(verdict),
        }
    })
}

fn refusal(reason: impl std::fmt::Display) -> Error {
    Error::General(format!("certificate verify failed: {reason}"))
}

impl ServerCertVerifier for SystemVerifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let judge_by =
            |authorities| judge(server, intermediates, name, authorities).map_err(refusal);
        let mut verdict = judge_by(&self.bundle)?;
        if verdict != X509VerifyResult::OK {
            verdict = judge_by(self.all_authorities())?;
        }
        match verdict {
            X509VerifyResult::OK => Ok(ServerCertVerified::assertion()),
            verdict => Err(refusal(verdict)),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, server, signature, &self.algorithms)
    }

    /// OpenSSL reads the key, because rustls cannot read a certificate of version 1.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let read_key = || X509::from_der(server)?.public_key()?.public_key_to_der();
        let key = read_key().map_err(refusal)?.into();
        crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
