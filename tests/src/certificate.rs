//! Certificates for servers on loopback, and for their authorities.

use std::{fs, path::Path};

use openssl::{
    asn1::Asn1Time,
    ec::{EcGroup, EcKey},
    error::ErrorStack,
    hash::MessageDigest,
    nid::Nid,
    pkey::{PKey, Private},
    x509::{
        X509, X509Name,
        extension::{BasicConstraints, SubjectAlternativeName},
    },
};

/// It is for 127.0.0.1.
pub struct Certificate {
    certificate: X509,
    key: PKey<Private>,
}

#[derive(Default)]
pub struct Terms<'a> {
    /// Without one, it signs itself.
    pub issuer: Option<&'a Certificate>,
    pub is_authority: bool,
    pub has_expired: bool,
}

impl Certificate {
    pub fn new(name: &str, terms: Terms<'_>) -> Self {
        Self::sign(name, terms).unwrap()
    }

    fn sign(name: &str, terms: Terms<'_>) -> Result<Self, ErrorStack> {
        let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
        let key = PKey::from_ec_key(EcKey::generate(&curve)?)?;
        let mut subject = X509Name::builder()?;
        subject.append_entry_by_nid(Nid::COMMONNAME, name)?;
        let subject = subject.build();
        let (issuer, issuers_key) = match terms.issuer {
            Some(issuer) => (issuer.certificate.subject_name(), &issuer.key),
            None => (&*subject, &key),
        };
        let end = if terms.has_expired {
            Asn1Time::from_unix(1)?
        } else {
            Asn1Time::days_from_now(1)?
        };

        let mut builder = X509::builder()?;
        builder.set_version(2)?;
        builder.set_subject_name(&subject)?;
        builder.set_issuer_name(issuer)?;
        builder.set_pubkey(&key)?;
        builder.set_not_before(&*Asn1Time::from_unix(0)?)?;
        builder.set_not_after(&end)?;
        let address = SubjectAlternativeName::new()
            .ip("127.0.0.1")
            .build(&builder.x509v3_context(None, None))?;
        builder.append_extension(address)?;
        if terms.is_authority {
            builder.append_extension(BasicConstraints::new().critical().ca().build()?)?;
        }
        builder.sign(issuers_key, MessageDigest::sha256())?;
        Ok(Self {
            certificate: builder.build(),
            key,
        })
    }

    pub fn pem(&self) -> Vec<u8> {
        self.certificate.to_pem().unwrap()
    }

    /// Writes `cert.pem`, with the intermediates after it, and `key.pem`.
    pub fn write_to(&self, folder: &Path, intermediates: &[&Self]) {
        let chain = [&[self], intermediates].concat();
        let pem = Vec::from_iter(chain.into_iter().flat_map(Self::pem));
        fs::write(folder.join("cert.pem"), pem).unwrap();
        let key = self.key.private_key_to_pem_pkcs8().unwrap();
        fs::write(folder.join("key.pem"), key).unwrap();
    }
}
