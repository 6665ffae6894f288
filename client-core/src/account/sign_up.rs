use std::fmt;

use heirloom_protocol::{
    Hash, Name, Record, VERSION,
    account::AccountChain,
    crypto::Secret,
    wire::{AccountLink, AccountLinks, ExtendAccount, Founding, HolderKind, NewHolder},
};
use zeroize::Zeroizing;

use super::{
    methods::{NewMethod, RecoverySecret},
    setup::{device_name, folder_in_use, waiting_period},
};
use crate::{
    Client, Error, ErrorKind, Options, Result,
    chats::typed_name,
    keys::{HolderKey, PersonKey},
    net::Server,
    store::state,
};

/// How to make an account.
#[derive(Clone)]
#[must_use]
pub struct SignUp {
    server: String,
    name: String,
    invite: Option<String>,
    device_name: String,
    passphrase: Option<Zeroizing<String>>,
    has_code: bool,
}

impl SignUp {
    /// An account called `name` on the server at this address, with a recovery code.
    pub fn new(server: &str, name: &str) -> Self {
        Self {
            server: server.into(),
            name: name.into(),
            invite: None,
            device_name: "device".into(),
            passphrase: None,
            has_code: true,
        }
    }

    /// With an invite from the server's operator.
    pub fn invite(self, invite: &str) -> Self {
        Self {
            invite: Some(invite.into()),
            ..self
        }
    }

    /// What the account's other devices call this one. The server cannot read it.
    pub fn device_name(self, name: &str) -> Self {
        Self {
            device_name: name.into(),
            ..self
        }
    }

    /// With a passphrase as well.
    pub fn passphrase(self, passphrase: &str) -> Self {
        Self {
            passphrase: Some(Zeroizing::new(passphrase.into())),
            ..self
        }
    }

    /// With no recovery code. With no passphrase either, losing every device loses all history.
    pub fn without_code(self) -> Self {
        Self {
            has_code: false,
            ..self
        }
    }
}

impl fmt::Debug for SignUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SignUp")
            .field("server", &self.server)
            .finish_non_exhaustive()
    }
}

impl Client {
    /// Makes an account and its first device. Show the user [`Client::unsaved_code`] next.
    ///
    /// If it was cut short, the same call finishes it.
    pub async fn sign_up(options: Options, request: SignUp) -> Result<Self> {
        let (name, server) = (typed_name(&request.name)?, Server::at(&request.server)?);
        let passphrase = request
            .passphrase
            .as_ref()
            .map(|typed| RecoverySecret::new_passphrase(&name, typed))
            .transpose()?;
        let earlier = Self::open_if_set_up(options.clone()).await?;
        server.check_private(options.allows_plain_http, earlier.as_ref())?;
        let client = match earlier {
            Some(client) => client,
            None => Self::found(options, &server, &name, &request, passphrase.as_ref()).await?,
        };
        let founding = client.read(|tx| tx.get(state::FOUNDING)).await?;
        let founding = founding
            .filter(|_| client.name() == name.as_str() && client.server_url() == server.url());
        let founding = ExtendAccount {
            invite: request.invite,
            ..founding.ok_or_else(|| folder_in_use(&client))?
        };
        let accepted = client.call(&founding).await;
        if accepted
            .as_ref()
            .is_err_and(|error| matches!(error.kind(), ErrorKind::NameTaken | ErrorKind::BadInvite))
            && client.read(|tx| tx.chain_length(tx.me.account)).await? == 0
        {
            client.erase().await?;
        }
        let link = founding.link.endorsed(accepted?);
        client
            .write(move |tx| {
                let links = AccountLinks {
                    account: tx.me.account,
                    first: 0,
                    links: vec![link],
                };
                tx.keep_escrows(&founding.escrows)?;
                tx.add_own_links(&links, &founding.boxes, &tx.me.device)?
            })
            .await?;
        let code = client
            .unsaved_code()
            .await?
            .map(|code| RecoverySecret::code(&code.expose_secret()))
            .transpose()?;
        for secret in code.iter().chain(&passphrase) {
            secret.prove(&server, client.account()).await?;
        }
        client.read_log().await?;
        if code.is_none() {
            client.write(|tx| tx.clear(state::FOUNDING)).await?;
        }
        Ok(client)
    }

    /// Stores a first link and its keys before the server hears of them.
    async fn found(
        options: Options,
        server: &Server,
        name: &Name,
        request: &SignUp,
        passphrase: Option<&RecoverySecret>,
    ) -> Result<Self> {
        let device_name = device_name(&request.device_name)?;
        let info = server.info().await?;
        let (code, mut methods) = (request.has_code.then(RecoverySecret::new_code), Vec::new());
        for secret in code.iter().chain(passphrase) {
            methods.push(NewMethod::make(server, secret).await?);
        }
        let (seed, person) = (Secret::random(), PersonKey::new(Secret::random()));
        let device = HolderKey::new(&seed, HolderKind::Device);
        let holder = |key: &HolderKey, sealed_name| NewHolder {
            enrolment: key.founding_enrolment(device.id),
            sealed_name,
        };
        let first = holder(
            &device,
            Some(person.seal_device_name(device.id, &device_name)),
        );
        let link = AccountLink {
            version: VERSION,
            founding: Some(Founding {
                name: name.to_string(),
                server: info.server,
            }),
            signer: device.id,
            created_at: options.clock.now(),
            add: [first]
                .into_iter()
                .chain(methods.iter().map(|method| holder(&method.holder, None)))
                .collect(),
            generation: Some(person.generation(Hash::default(), &[])),
            ..AccountLink::default()
        };
        let link = link.sign(&device.signing);
        let chain = AccountChain::start(&link)
            .map_err(|invalid| Error::invalid("the new account", invalid))?;
        let boxes = chain
            .holders()
            .map(|holder| person.box_to(chain.id(), chain.head().hash, holder, &device))
            .collect();
        let unsaved = code.zip(methods.first().map(|method| method.holder.id));
        let escrows = methods
            .into_iter()
            .map(|method| method.into_escrow(chain.id(), chain.head()))
            .collect();
        let founding = ExtendAccount {
            link,
            boxes,
            escrows,
            ..ExtendAccount::default()
        };
        let wait = waiting_period(&info);
        Self::create(options, (server, &chain), seed, move |sql| {
            sql.set(state::FOUNDING, &founding)?;
            sql.set(state::RECOVERY_WAIT, &wait)?;
            unsaved.map_or(Ok(()), |(code, holder)| sql.keep_unsaved(&code, holder))
        })
        .await
    }
}
