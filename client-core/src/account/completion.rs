//! An opened envelope, and how a recovery method whose wait is over adds itself to the chain with
//! no device's help.

use std::sync::Arc;

use heirloom_protocol::{
    ACCOUNT_LINK_VERSION_2, AccountId, Hash, Name, Record,
    account::AccountChain,
    crypto::Secret,
    wire::{
        AccountLink, AccountState, Completion, ExtendAccount, Head, NewHolder, PersonBox,
        RecoveryRequest, RefusalCode, Release, Signed,
    },
};

use super::setup::Fetched;
use crate::{
    Error, ErrorKind, Result,
    error::ensure,
    keys::{HolderKey, PersonKey},
    net::Server,
};

/// What a recovery secret has opened. Only `account`, `head` and `holder` come from the envelope,
/// and are believed.
pub(super) struct Unsealed {
    pub(super) account: AccountId,
    pub(super) head: Head,
    pub(super) holder: Arc<HolderKey>,
    /// The name that was typed with a passphrase.
    pub(super) name: Option<Name>,
    pub(super) escrow: Signed,
    pub(super) state: AccountState,
    /// Present if the holder is not in the chain yet.
    pub(super) completion: Option<Completion>,
}

impl Unsealed {
    /// Verifies the chain of a holder that is in it.
    pub(super) async fn verify(&self, server: &Server) -> Result<Fetched> {
        let state = Some(self.state.clone());
        let fetched =
            Fetched::verify(server, self.account, self.head, self.holder.clone(), state).await?;
        fetched
            .chain
            .check_escrow(&self.escrow)
            .map_err(|invalid| Error::invalid("the envelope", invalid))?;
        self.check_name(&fetched.chain)?;
        let is_current = fetched
            .chain
            .holder(self.holder.id)
            .is_some_and(|holder| holder.is_active());
        if is_current {
            Ok(fetched)
        } else {
            Err(RefusalCode::WrongSecret.into())
        }
    }

    fn check_name(&self, chain: &AccountChain) -> Result<()> {
        match &self.name {
            Some(name) if name != chain.name() => Err(Error::tampered(
                "the server answered with another name's account",
            )),
            _ => Ok(()),
        }
    }

    /// Verifies the chain of a holder that is not in it yet.
    async fn chain_before(&self, server: &Server) -> Result<AccountChain> {
        let chain = AccountChain::verify(self.account, &self.state.links.links);
        let chain = chain.map_err(|invalid| Error::invalid("the account's chain", invalid))?;
        if !chain.knows(&self.head) {
            return Err(Error::tampered(
                "the server shows an older chain of this account than it must have",
            ));
        }
        let advice = "the account was made on another server; check the address";
        ensure(
            chain.server() == server.info().await?.server,
            ErrorKind::WrongServer,
            advice,
        )?;
        self.check_name(&chain).map(|()| chain)
    }

    /// The person key that the server has held back for this holder, with its generation.
    fn held_key(&self, chain: &AccountChain) -> Option<(Hash, Arc<PersonKey>)> {
        let sealed = self
            .completion
            .as_ref()?
            .person_box
            .as_ref()?
            .unverified::<PersonBox>()
            .ok()?;
        let key = PersonKey::unbox(&sealed, &self.holder, chain.generation(sealed.generation)?)?;
        Some((sealed.generation, Arc::new(key)))
    }

    pub(super) async fn would_open_current_key(&self, server: &Server) -> Result<bool> {
        let chain = self.chain_before(server).await?;
        Ok(self
            .held_key(&chain)
            .is_some_and(|(generation, _)| generation == chain.current_generation().id))
    }

    /// Writes the version 2 link that the request asked for (A12).
    pub(super) async fn complete(&self, server: &Server, completion: &Completion) -> Result<()> {
        let mut chain = self.chain_before(server).await?;
        let invalid = |invalid| Error::invalid("the request for this secret", invalid);
        let request = completion
            .request
            .unverified::<RecoveryRequest>()
            .map_err(invalid)?;
        // Without the older keys this link would remove the earlier method, and leave nothing that
        // opens the history.
        let older = self.held_key(&chain).ok_or_else(|| {
            Error::tampered("the key that was kept for this secret does not open")
        })?;

        let key = PersonKey::new(Secret::random());
        let previous = chain.head().hash;
        let link = AccountLink {
            version: ACCOUNT_LINK_VERSION_2,
            position: chain.length(),
            account: Some(self.account),
            previous: Some(previous),
            signer: self.holder.id,
            created_at: completion
                .release
                .unverified::<Release>()
                .map_err(invalid)?
                .released_at,
            add: vec![NewHolder {
                enrolment: self.holder.enrolment(self.account),
                sealed_name: None,
            }],
            remove: request.change.remove,
            generation: Some(key.generation(previous, &[older])),
            release: Some(completion.release.clone()),
            request: Some(completion.request.clone()),
            ..AccountLink::default()
        };
        let link = link.sign(&self.holder.signing);
        chain.extend(&link).map_err(invalid)?;

        let generation = chain.current_generation().id;
        let boxes = chain
            .active_holders()
            .map(|holder| key.box_to(self.account, generation, holder, &self.holder))
            .collect();
        let extension = ExtendAccount {
            link,
            boxes,
            escrows: vec![self.escrow.clone()],
            ..ExtendAccount::default()
        };
        server.call(&extension, None).await.map(drop)
    }
}
