//! An opened envelope, and how a recovery method whose delay is over adds itself to the chain with
//! no device's help. Opening the envelope is left to `envelopes`.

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

use crate::{
    error::{Error, Result},
    flows::fetch::holder_access::{self, HolderAccess},
    keys::{HolderKey, PersonKey},
    ledger::trust::holders,
    remote::server::Server,
};

/// What a recovery secret has opened. Only `account`, `head` and `holder` come from the envelope,
/// and are believed.
pub(crate) struct Unsealed {
    pub(crate) account: AccountId,
    pub(super) head: Head,
    pub(crate) holder: Arc<HolderKey>,
    /// The name that was typed with a passphrase or with shares.
    pub(super) name: Option<Name>,
    pub(crate) escrow: Signed,
    pub(super) state: AccountState,
    /// It is present if the holder is not in the chain yet.
    pub(crate) completion: Option<Completion>,
}

impl Unsealed {
    /// Verifies the chain of a holder that is in it.
    pub(super) async fn verify(&self, server: &Server) -> Result<HolderAccess> {
        let first_page = Some(self.state.clone());
        let access = HolderAccess::verify(
            server,
            self.account,
            self.head,
            self.holder.clone(),
            first_page,
        )
        .await?;
        access
            .chain
            .check_escrow(&self.escrow)
            .map_err(|invalid| Error::invalid("the envelope", invalid))?;
        self.check_name(&access.chain)?;
        if !holders::is_active(&access.chain, self.holder.id) {
            return Err(RefusalCode::WrongSecret.into());
        }
        Ok(access)
    }

    /// Whether this secret leads to the account's current person key. It changes nothing.
    pub(crate) async fn opens_current_key(&self, server: &Server) -> Result<bool> {
        if self.completion.is_none() {
            return Ok(self.verify(server).await?.opens_current_key());
        }
        let chain = self.chain_before(server).await?;
        Ok(self
            .held_key(&chain)
            .is_some_and(|(generation, _)| generation == chain.current_generation().id))
    }

    /// Writes the version 2 link that the request asked for (rule A12).
    pub(super) async fn complete(&self, server: &Server, completion: &Completion) -> Result<()> {
        let mut chain = self.chain_before(server).await?;
        let bad_request = |invalid| Error::invalid("the request for this secret", invalid);
        let request = completion
            .request
            .unverified::<RecoveryRequest>()
            .map_err(bad_request)?;
        // Without the older keys this link would remove the earlier method, and leave nothing that
        // opens the history.
        let Some(older_key) = self.held_key(&chain) else {
            return Err(Error::tampered(
                "the key that was kept for this secret does not open",
            ));
        };
        let release = completion
            .release
            .unverified::<Release>()
            .map_err(bad_request)?;
        let key = PersonKey::new(Secret::random());
        let previous = chain.head().hash;
        let link = AccountLink {
            version: ACCOUNT_LINK_VERSION_2,
            position: chain.length(),
            account: Some(self.account),
            previous: Some(previous),
            signer: self.holder.id,
            created_at: release.released_at,
            add: vec![NewHolder {
                enrolment: self.holder.enrolment(self.account),
                sealed_name: None,
            }],
            remove: request.change.remove,
            generation: Some(key.generation(previous, &[older_key])),
            release: Some(completion.release.clone()),
            request: Some(completion.request.clone()),
            ..AccountLink::default()
        };
        let link = link.sign(&self.holder.signing);
        // The chain checks the request's signature before anything is sent. Only the server checks
        // the release's.
        chain.extend(&link).map_err(bad_request)?;
        let generation = chain.current_generation().id;
        let extension = ExtendAccount {
            link,
            boxes: chain
                .active_holders()
                .map(|holder| key.box_to(self.account, generation, holder, &self.holder))
                .collect(),
            escrows: vec![self.escrow.clone()],
            ..ExtendAccount::default()
        };
        server.call(&extension, None).await?;
        Ok(())
    }

    /// Verifies the chain of a holder that is not in it yet.
    async fn chain_before(&self, server: &Server) -> Result<AccountChain> {
        let chain = AccountChain::verify(self.account, &self.state.links.links)
            .map_err(holder_access::bad_chain)?;
        holder_access::check_chain(&chain, &self.head, &server.info().await?)?;
        self.check_name(&chain)?;
        Ok(chain)
    }

    fn check_name(&self, chain: &AccountChain) -> Result<()> {
        if self.name.as_ref().is_some_and(|name| name != chain.name()) {
            return Err(Error::tampered(
                "the server answered with another name's account",
            ));
        }
        Ok(())
    }

    /// The person key that the server has held back for this holder, with its generation.
    fn held_key(&self, chain: &AccountChain) -> Option<(Hash, Arc<PersonKey>)> {
        let signed = self.completion.as_ref()?.person_box.as_ref()?;
        let sealed = signed.unverified::<PersonBox>().ok()?;
        let key = PersonKey::unbox(&sealed, &self.holder, chain.generation(sealed.generation)?)?;
        Some((sealed.generation, Arc::new(key)))
    }
}
