//! The server key: the OPRF seed of OPAQUE, and a seed for what the server seals to itself and
//! signs.
//!
//! It opens no message and no envelope. It lives outside the database so that a stolen database
//! allows no guessing.

use std::{fs, io, io::Write, net::IpAddr, path::Path};

use heirloom_protocol::{
    AccountId, Hash, HolderId, Micros, Name,
    crypto::{Secret, SigningKey},
    labels::{self, Label},
    wire::Escrow,
};
use opaque_ke::{CipherSuite, Ristretto255, ServerSetup, TripleDh, ksf::Identity};
use rand_core_06::OsRng;
use zeroize::Zeroizing;

use crate::{
    Error,
    location::{folder_of, private_folder, sync_folder},
    push::Vapid,
};

const FIRST_WORD: &str = "heirloom-server-key-1";

pub(crate) struct Suite;

impl CipherSuite for Suite {
    type OprfCs = Ristretto255;
    type KeyExchange = TripleDh<Ristretto255, sha2_010::Sha512>;
    // Only clients stretch.
    type Ksf = Identity;
}

pub(crate) struct ServerKey {
    pub(crate) opaque: ServerSetup<Suite>,
    pub(crate) release: SigningKey,
    pub(crate) push: Vapid,
    /// What the database keeps, to recognise its key.
    pub(crate) check: Hash,
    ticket: Secret,
    /// Seals the server's part of each set's wrapping key.
    parts: Secret,
}

impl ServerKey {
    /// `None` if there is no such file.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>, Error> {
        match fs::read_to_string(path).map(Zeroizing::new) {
            Ok(text) => Self::parse(&text)
                .map(Some)
                .ok_or_else(|| Error::WrongServerKey(path.to_owned())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::File(path.to_owned(), error)),
        }
    }

    pub(crate) fn create(path: &Path) -> Result<Self, Error> {
        let (seed, opaque) = (Secret::random(), ServerSetup::<Suite>::new(&mut OsRng));
        let secret = Zeroizing::new([&seed.expose_secret()[..], &opaque.serialize()].concat());
        let text = Zeroizing::new(hex::encode(&secret[..]));
        let folder = folder_of(path);
        private_folder(folder)?;
        let write = || {
            // A temporary file is private from the start, and a crash leaves no half-written key.
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            writeln!(file, "{FIRST_WORD} {}", *text)?;
            file.as_file().sync_all()?;
            file.persist_noclobber(path)?;
            sync_folder(folder)
        };
        match write() {
            Ok(()) => Ok(Self::new(&seed, opaque)),
            // Another node on this machine was first.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                Self::read(path)?.ok_or_else(|| Error::File(path.to_owned(), error))
            }
            Err(error) => Err(Error::File(path.to_owned(), error)),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let secret =
            Zeroizing::new(hex::decode(text.trim().strip_prefix(FIRST_WORD)?.trim()).ok()?);
        let (seed, opaque) = secret.split_at_checked(32)?;
        Some(Self::new(
            &Secret::from_slice(seed)?,
            ServerSetup::deserialize(opaque).ok()?,
        ))
    }

    fn new(seed: &Secret, opaque: ServerSetup<Suite>) -> Self {
        Self {
            check: seed.derive_public(labels::KEY_SERVER_CHECK, &[&opaque.serialize()]),
            release: SigningKey::new(&seed.derive(labels::KEY_SERVER_RELEASE, &[])),
            push: Vapid::derive(seed),
            ticket: seed.derive(labels::KEY_SERVER_TICKET, &[]),
            parts: seed.derive(labels::KEY_SERVER_PART, &[]),
            opaque,
        }
    }

    /// Ties its tickets to one database.
    pub(crate) fn salted(self, salt: Hash) -> Self {
        Self {
            ticket: self
                .ticket
                .derive(labels::KEY_SERVER_TICKET, &[salt.as_ref()]),
            ..self
        }
    }

    /// Names where passphrase tries come from, so that the database holds no address and links no
    /// two accounts.
    ///
    /// An IPv6 address counts as its /48, which one person can easily have.
    pub(crate) fn source_of_tries(&self, name: &Name, address: IpAddr) -> Hash {
        let network = match address {
            IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
            IpAddr::V6(address) => address.to_bits() >> 80 << 80,
        };
        self.ticket.derive_public(
            labels::KEY_SERVER_ADDRESS,
            &[&network.to_be_bytes(), name.as_str().as_bytes()],
        )
    }

    /// Binds a part to its set, so that nobody can file a copy under a set of their own and claim
    /// it there.
    pub(crate) fn seal_part(&self, account: AccountId, set: HolderId, part: &Secret) -> Vec<u8> {
        let context = [account.as_ref(), set.as_ref()];
        self.parts
            .seal(labels::SEAL_SERVER_PART, &context, part.expose_secret())
    }

    /// `None` if the escrow has no part, or has one that was sealed under another server key.
    pub(crate) fn open_part(&self, escrow: &Escrow) -> Option<Secret> {
        let context = [escrow.account.as_ref(), escrow.holder.as_ref()];
        let sealed = &escrow.shares.as_ref()?.sealed_part;
        Secret::from_slice(
            &self
                .parts
                .open(labels::SEAL_SERVER_PART, &context, sealed)?,
        )
    }

    /// State that a client carries for the server, so that no node has to remember it.
    pub(crate) fn seal_ticket(
        &self,
        purpose: Label,
        expires_at: Micros,
        parts: &[&[u8]],
    ) -> Vec<u8> {
        let plaintext = Zeroizing::new([&[&expires_at.to_be_bytes()[..]], parts].concat().concat());
        self.ticket.seal(purpose, &[], &plaintext)
    }

    pub(crate) fn open_ticket(&self, purpose: Label, sealed: &[u8], now: Micros) -> Option<Ticket> {
        let plaintext = self.ticket.open(purpose, &[], sealed)?;
        let (expires_at, contents) = plaintext.split_first_chunk()?;
        let expires_at = Micros::from_be_bytes(*expires_at);
        let ticket = Ticket {
            nonce: sealed[..24].to_vec(),
            expires_at,
            contents: Zeroizing::new(contents.to_vec()),
        };
        (now < expires_at).then_some(ticket)
    }
}

pub(crate) struct Ticket {
    /// Names the ticket, for those that work once.
    pub(crate) nonce: Vec<u8>,
    pub(crate) expires_at: Micros,
    pub(crate) contents: Zeroizing<Vec<u8>>,
}
