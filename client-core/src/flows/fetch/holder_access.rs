//! An account's chain as one of its holders fetches it, verified in memory. This is how a new
//! device learns of its account before it has a database.

use std::sync::Arc;

use heirloom_protocol::{
    AccountId, Invalid, Micros, SECOND,
    account::AccountChain,
    routes::Request,
    wire::{AccountState, GetAccountState, Head, Info},
};

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    flows::core::Core,
    keys::{HolderKey, PersonKey},
    ledger::intake::learning,
    remote::{
        gate::Gate,
        server::Server,
        session::{Credentials, Session},
    },
    store::state,
};

pub(crate) struct HolderAccess {
    pub(crate) chain: AccountChain,
    pub(crate) holder: Arc<HolderKey>,
    session: Session,
    /// The server's replies, with the links and the holder's boxes.
    pub(crate) pages: Vec<AccountState>,
    recovery_delay: Micros,
}

impl HolderAccess {
    /// `account` and `head` come from somewhere that the server cannot forge: an envelope, or
    /// another device. `first_page` is fetched if it is not given.
    pub(crate) async fn verify(
        server: &Server,
        account: AccountId,
        head: Head,
        holder: Arc<HolderKey>,
        first_page: Option<AccountState>,
    ) -> Result<Self> {
        let info = server.info().await?;
        let credentials = Credentials {
            server_id: info.server,
            account,
            holder: holder.clone(),
        };
        let session = Session::new(server.clone(), credentials, Gate::new(None), None);
        let pass = session.gate.pass();
        let first_page = match first_page {
            Some(page) => page,
            None => session.call(pass, &GetAccountState { known: 0 }).await?,
        };
        let mut chain =
            AccountChain::verify(account, &first_page.links.links).map_err(bad_chain)?;
        let mut pages = vec![first_page];
        // A later page begins with the last link that is known, so one with no other link brings
        // nothing.
        while pages
            .last()
            .is_some_and(|page| page.more && page.links.links.len() > 1)
        {
            let page = session
                .call(
                    pass,
                    &GetAccountState {
                        known: chain.length(),
                    },
                )
                .await?;
            for link in page.links.links.iter().skip(1) {
                chain.extend(link).map_err(bad_chain)?;
            }
            pages.push(page);
        }
        if chain.holder(holder.id).is_none() {
            return Err(older_chain());
        }
        check_chain(&chain, &head, &info)?;
        Ok(Self {
            chain,
            holder,
            session,
            pages,
            recovery_delay: recovery_delay(&info),
        })
    }

    /// Makes a request as this holder, and not as the device.
    pub(crate) async fn call<R: Request>(&self, request: &R) -> Result<R::Reply> {
        self.session.call(self.session.gate.pass(), request).await
    }

    pub(crate) fn opens_current_key(&self) -> bool {
        let current = self.chain.current_generation();
        self.pages
            .iter()
            .flat_map(|page| &page.boxes)
            .flat_map(|signed| self.chain.check_person_box(signed))
            .any(|sealed| {
                sealed.generation == current.id
                    && PersonKey::unbox(&sealed, &self.holder, current).is_some()
            })
    }

    /// Stores the chain, and the keys that the holder opens, on a device that is being set up. The
    /// device fetches the rest of the account's state itself.
    pub(crate) async fn store_in(&self, core: &Core) -> Result<()> {
        let pages = self.pages.clone();
        let holder = self.holder.clone();
        let recovery_delay = self.recovery_delay;
        core.db
            .write(move |tx| {
                tx.raise(state::RECOVERY_WAIT, &recovery_delay)?;
                learning::add_own_chain(tx, &pages, &holder)
            })
            .await
    }
}

/// Checks that a verified chain reaches `head`, and belongs to the server that gave `info`.
pub(super) fn check_chain(chain: &AccountChain, head: &Head, info: &Info) -> Result<()> {
    if !chain.knows(head) {
        return Err(older_chain());
    }
    let advice = "the account was made on another server; check the address";
    ensure(
        chain.server() == info.server,
        ErrorKind::WrongServer,
        advice,
    )
}

pub(crate) fn bad_chain(invalid: Invalid) -> Error {
    Error::invalid("the account's chain", invalid)
}

fn older_chain() -> Error {
    Error::tampered("the server shows an older chain of this account than it must have")
}

pub(crate) fn recovery_delay(info: &Info) -> Micros {
    Micros::try_from(info.recovery_delay_seconds)
        .unwrap_or(Micros::MAX)
        .saturating_mul(SECOND)
}
