//! Writing a link of this account's chain, with its boxes.

use std::sync::Arc;

use heirloom_protocol::{
    HolderId, Invalid, Record, VERSION,
    account::{AccountChain, holder_id, link_hash},
    crypto::Secret,
    limits,
    wire::{
        AccountLink, AccountLinks, Countersignature, Enrolment, Escrow, ExtendAccount, HolderKind,
        NewHolder, PersonBox, RefusalCode, Signed,
    },
};

use crate::{
    Client, Error, ErrorKind, NoticeKind, Result,
    keys::{HolderKey, PersonKey},
    net::Session,
    store::{Tx, state},
    sync::MOST_CONFLICTS,
};

/// What a link changes. With nothing set, it only starts a generation.
#[derive(Clone, Default)]
pub(super) struct Change {
    /// Each one's countersignature, and a device's name.
    pub(super) add: Vec<(Signed, Option<String>)>,
    pub(super) escrows: Vec<Signed>,
    pub(super) remove: Vec<HolderId>,
    pub(super) deletes_account: bool,
    pub(super) release: Option<Signed>,
}

pub(super) fn too_many_devices() -> Error {
    let advice = "remove one, or restore and remove all others";
    Error::new(
        ErrorKind::TooLarge,
        format!(
            "the account has {} devices, which is the limit; {advice}",
            limits::DEVICES
        ),
    )
}

impl Client {
    /// Has `signer` make the change that `decide` gives for the newest chain, if any. `reader`
    /// fetches that chain.
    pub(super) async fn extend_account(
        &self,
        (signer, reader): (&Arc<HolderKey>, &Session),
        decide: impl Fn(&Tx<'_>, &AccountChain) -> Result<Option<Change>> + Clone + Send + 'static,
    ) -> Result<()> {
        for _ in 0..MOST_CONFLICTS {
            let (signer, decide) = (signer.clone(), decide.clone());
            let plan = move |tx: &Tx<'_>| {
                decide(tx, &*tx.own()?)?
                    .map(|change| tx.plan_account_link(&signer, change))
                    .transpose()
            };
            let Some((first, request)) = self.write(plan).await? else {
                return Ok(());
            };
            match self.call(&request).await {
                Err(error) if error.is(RefusalCode::Conflict) => {
                    self.refresh_account_as(reader).await?
                }
                Err(error) => {
                    let advice = "the account's devices have used up their room for changes; restore with a recovery secret";
                    return Err(error.explain(RefusalCode::TooLarge, ErrorKind::TooLarge, advice));
                }
                Ok(accepted) => {
                    let request = ExtendAccount {
                        link: request.link.endorsed(accepted),
                        ..request
                    };
                    return self.write(move |tx| tx.keep_own_link(first, request)).await;
                }
            }
        }
        Err(Error::busy())
    }

    pub(super) fn as_device(&self) -> (&Arc<HolderKey>, &Session) {
        (&self.0.me.device, &self.0.session)
    }

    /// Starts a generation if a device logged out, or if the current one does not open.
    pub(crate) async fn heal_generation(&self) -> Result<()> {
        if self.read(|tx| tx.needs_generation()).await? {
            self.refresh_account().await?;
            self.extend_account(self.as_device(), |tx, _| {
                Ok(tx.needs_generation()?.then(Change::default))
            })
            .await?;
        }
        Ok(())
    }
}

impl Tx<'_> {
    /// Returns the link's position, and the request.
    fn plan_account_link(
        &self,
        signer: &HolderKey,
        change: Change,
    ) -> Result<(u32, ExtendAccount)> {
        let own = self.own()?;
        let (position, previous) = (own.length(), own.head().hash);
        // Whoever leaves by its own hand must not know the next key.
        let is_last_word = change.deletes_account
            || (own.device(signer.id).is_ok() && change.remove == [signer.id]);
        let current = self.person_key(own.current_generation().id)?;
        let rotates = !is_last_word && (!change.remove.is_empty() || self.needs_generation()?);
        let key = current
            .filter(|_| !rotates)
            .unwrap_or_else(|| Arc::new(PersonKey::new(Secret::random())));
        let new_holder = |(enrolment, name): (Signed, Option<String>)| {
            let id = holder_id(&enrolment.unverified::<Enrolment>().unwrap_or_default().keys);
            NewHolder {
                enrolment,
                sealed_name: name.map(|name| key.seal_device_name(id, &name)),
            }
        };
        let link = AccountLink {
            version: VERSION,
            position,
            account: Some(own.id()),
            previous: Some(previous),
            founding: None,
            signer: signer.id,
            created_at: self.now,
            add: change.add.into_iter().map(new_holder).collect(),
            remove: change.remove,
            generation: rotates
                .then(|| {
                    self.root_keys()
                        .map(|older| key.generation(previous, &older))
                })
                .transpose()?,
            deletes_account: change.deletes_account.then_some(true),
            release: change.release,
            ..AccountLink::default()
        };
        let (link, mut after) = (link.sign(&signer.signing), AccountChain::clone(&own));
        after.extend(&link).map_err(|invalid| match invalid {
            Invalid::TooLarge => too_many_devices(),
            Invalid::RemovedSigner if signer.id == self.me.device.id => {
                RefusalCode::DeviceRemoved.into()
            }
            Invalid::RemovedSigner => RefusalCode::WrongSecret.into(),
            _ => Error::new(
                ErrorKind::NotAllowed,
                format!("that change does not fit the account any more, because {invalid}"),
            ),
        })?;
        if rotates {
            self.set(state::REKEY_AFTER, &position)?;
        }
        let due = after
            .active_holders()
            .filter(|holder| rotates || holder.added == position);
        let generation = after.current_generation().id;
        let boxes = due
            .map(|holder| key.box_to(own.id(), generation, holder, signer))
            .collect();
        let mut request = ExtendAccount {
            link,
            boxes,
            escrows: change.escrows,
            ..ExtendAccount::default()
        };
        if rotates {
            for pending in self.pending_methods(&after)? {
                request.pending_boxes.push(key.box_to_pending(
                    own.id(),
                    generation,
                    &pending.keys,
                    signer,
                ));
            }
        }
        // The server decides whether this device's word lets a passphrase overrule the code.
        let device = &self.me.device;
        if signer.public.kind() == HolderKind::Passphrase && own.device(device.id).is_ok() {
            let countersignature = Countersignature {
                link: link_hash(&request.link),
                device: device.id,
            };
            request.countersignature = Some(countersignature.sign(&device.signing));
        }
        Ok((position, request))
    }

    /// From the device's own record: a removal holds here even if the server then hides it.
    fn keep_own_link(&self, first: u32, request: ExtendAccount) -> Result<()> {
        let newest: Option<i64> = self.one("SELECT MAX(id) FROM notices", &[])?.flatten();
        self.keep_escrows(&request.escrows)?;
        for sealed in request
            .pending_boxes
            .iter()
            .flat_map(Signed::unverified::<PersonBox>)
        {
            self.note_boxed(sealed.recipient, sealed.generation)?;
        }
        let links = AccountLinks {
            account: self.me.account,
            first,
            links: vec![request.link],
        };
        self.add_own_links(&links, &request.boxes, &self.me.device)??;
        // What the user has just done here is no news to them.
        self.run(
            "UPDATE notices SET is_shown = 1, is_dismissed = 1 WHERE id > COALESCE(?, 0) AND kind = ?",
            &[&newest, &NoticeKind::RecoveryChanged],
        )
        .map(drop)
    }

    pub(crate) fn keep_escrows(&self, escrows: &[Signed]) -> Result<()> {
        for signed in escrows {
            let holder = signed.unverified::<Escrow>().unwrap_or_default().holder;
            self.run(
                "INSERT OR REPLACE INTO escrows VALUES (?, ?)",
                &[&holder, signed],
            )?;
        }
        Ok(())
    }
}
