//! One account on a server. Links and checks are real; person keys are only tracked, by who was
//! given which.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use heirloom_client_core::hazmat::HolderKey;
use heirloom_protocol::{
    ACCOUNT_LINK_VERSION_2, AccountId, DAY, Hash, HolderId, Micros, Record, VERSION,
    account::{AccountChain, Holder, KEM_KEY_BYTES, link_hash},
    wire::*,
};
use heirloom_server::hazmat::{AcceptingKeys, Circumstances, check_link, put_back};

use super::{
    Custody,
    cast::{Cast, OWN_DEVICE, STOLEN_DEVICE},
    moves::{Branch, Step},
};

const WAIT: Micros = 7 * DAY;

/// A link that the server took, with all that a device keeps of it.
#[derive(Clone)]
pub(super) struct Written {
    pub(super) link: Signed,
    /// Those for recovery holders.
    boxes: Vec<(HolderId, Signed)>,
    escrows: Vec<(HolderId, Signed)>,
    pub(super) revokes: Vec<HolderId>,
}

#[derive(Clone)]
pub(super) struct Server {
    pub(super) chain: AccountChain,
    circumstances: Circumstances,
    /// The links that the backup has.
    founding: Vec<Written>,
    /// The ordinary links since the backup was made or restored.
    pub(super) written: Vec<Written>,
    /// The generations that each holder has been given, on any branch.
    knows: BTreeMap<HolderId, BTreeSet<Hash>>,
    /// Those whom the lost branch removed, and whom the thief is therefore taken to have.
    revoked: BTreeSet<HolderId>,
    /// The chain as the lost branch left it.
    lost: Option<Arc<AccountChain>>,
    /// The owner's device, once it has seen links that the server lacks. It writes nothing before
    /// it has healed.
    absent: Option<HolderId>,
    history: Vec<String>,
}

fn new_generation() -> Generation {
    Generation {
        kem_key: vec![1; KEM_KEY_BYTES].into(),
        ..Generation::default()
    }
}

/// Nothing here opens a share, so one of any value will do.
fn enrolment(cast: &Cast, key: &HolderKey, account: AccountId) -> NewHolder {
    let set = key.public.kind().has_shares().then(|| ShareSet {
        needed: 1,
        wait_seconds: 0,
        claim_key: cast.server.verifying_key().as_bytes().to_vec().into(),
        commitments: vec![ShareCommitment::default()],
    });
    NewHolder {
        enrolment: key.enrolment_with(account, set),
        sealed_name: None,
    }
}

impl Server {
    /// A set cannot be in the first link, so the first of `methods` adds it in a second.
    pub(super) fn found(cast: &Cast, methods: &[HolderKind]) -> Self {
        let (sets, secrets): (Vec<_>, Vec<_>) = methods.iter().partition(|kind| kind.has_shares());
        let mut server = Self::with_first_link(cast, &secrets);
        server.history = vec![format!("a backup is made, with {methods:?}")];
        for kind in sets {
            let (signer, chain) = (cast.first(secrets[0]), &server.chain);
            let link = AccountLink {
                version: ACCOUNT_LINK_VERSION_2,
                position: chain.length(),
                account: Some(chain.id()),
                previous: Some(chain.head().hash),
                signer: signer.id,
                add: vec![enrolment(cast, cast.first(kind), chain.id())],
                ..AccountLink::default()
            };
            let link = link.sign(&signer.signing);
            let mut chain = chain.clone();
            chain.extend(&link).unwrap();
            let written = Written::new(cast, &chain, link, 0);
            server = server.with_chain(chain, [cast.first(kind).id].into_iter());
            server.circumstances.accepted_at.fill(0);
            server.hand_out_keys(signer.id);
            server.founding.push(written);
        }
        server
    }

    fn with_first_link(cast: &Cast, methods: &[HolderKind]) -> Self {
        let own = cast.named(OWN_DEVICE);
        let holders = [own, cast.named(STOLEN_DEVICE)]
            .into_iter()
            .chain(methods.iter().map(|kind| cast.first(*kind)));
        let link = AccountLink {
            version: VERSION,
            founding: Some(Founding {
                name: "ana".into(),
                server: Hash::default(),
            }),
            signer: own.id,
            add: holders
                .map(|key| NewHolder {
                    enrolment: key.founding_enrolment(own.id),
                    sealed_name: None,
                })
                .collect(),
            generation: Some(new_generation()),
            ..AccountLink::default()
        };
        let link = link.sign(&own.signing);
        let chain = AccountChain::start(&link).unwrap();
        let founding = Written::new(cast, &chain, link, 0);
        let working = founding.escrows.iter().map(|(holder, _)| *holder).collect();
        Self {
            circumstances: Circumstances {
                now: WAIT,
                wait: WAIT,
                accepted_at: vec![0],
                holds: Vec::new(),
                working,
                claimants: BTreeMap::new(),
            },
            knows: chain
                .holders()
                .map(|holder| (holder.id, [chain.current_generation().id].into()))
                .collect(),
            chain,
            founding: vec![founding],
            written: Vec::new(),
            revoked: BTreeSet::new(),
            lost: None,
            absent: Some(own.id),
            history: Vec::new(),
        }
    }

    /// This backup, restored when the server had come as far as `lost`.
    pub(super) fn restored_after(&self, lost: &Self, has_hold: bool) -> Self {
        let mut restored = self.restored_again_after(lost);
        restored.circumstances.now = lost.circumstances.now + 1;
        restored
            .circumstances
            .holds
            .extend(has_hold.then_some(restored.circumstances.now));
        restored.lost = Some(Arc::new(lost.chain.clone()));
        restored.revoked = lost
            .chain
            .holders()
            .filter(|holder| !holder.is_active())
            .map(|holder| holder.id)
            .collect();
        restored
    }

    /// What people know does not go back with the server.
    pub(super) fn restored_again_after(&self, lost: &Self) -> Self {
        let mut history = lost.history.clone();
        history.push("the server goes back".into());
        Self {
            knows: lost.knows.clone(),
            history,
            ..self.clone()
        }
    }

    pub(super) fn history(&self) -> String {
        self.history.join("; ")
    }

    fn works(&self, holder: &Holder) -> bool {
        holder.is_active()
            && (!holder.is_method() || self.circumstances.working.contains(&holder.id))
    }

    pub(super) fn can_act(&self, holder: &Holder) -> bool {
        self.works(holder) && self.absent != Some(holder.id)
    }

    pub(super) fn is_revoked(&self, holder: &Holder) -> bool {
        let is_new = |holder: &Holder| {
            self.lost
                .as_ref()
                .is_none_or(|lost| lost.holder(holder.id).is_none())
        };
        self.chain
            .descendants(self.revoked.iter().copied(), is_new)
            .contains(&holder.id)
    }

    pub(super) fn custody(&self) -> Custody {
        let holders = self
            .chain
            .holders()
            .filter(|holder| self.works(holder))
            .map(|holder| holder.id);
        (!self.chain.is_deleted()).then(|| holders.collect())
    }

    pub(super) fn working_methods(&self) -> BTreeSet<HolderId> {
        self.chain
            .holders()
            .filter(|holder| holder.is_method() && self.works(holder))
            .map(|holder| holder.id)
            .collect()
    }

    pub(super) fn devices(&self) -> impl Iterator<Item = HolderId> {
        let devices = self.chain.active_holders().filter(|it| it.is_device());
        devices.map(|device| device.id)
    }

    /// An heir restores nothing.
    pub(super) fn can_be_restored(&self) -> bool {
        self.chain
            .holders()
            .any(|holder| holder.kind.restores() && self.works(holder))
    }

    pub(super) fn can_be_used(&self) -> bool {
        self.devices().next().is_some() || self.can_be_restored()
    }

    pub(super) fn has_set(&self) -> bool {
        self.founding.len() > 1
    }

    pub(super) fn is_set(&self, id: HolderId) -> bool {
        self.chain.holder(id).is_some_and(|it| it.kind.has_shares())
    }

    /// Whether a holder that was not revoked has ended this one or, if its link is not back, the
    /// one who added it.
    pub(super) fn was_rightly_ended(&self, id: HolderId) -> bool {
        let Some(holder) = self.chain.holder(id).filter(|holder| !holder.was_refused()) else {
            let lost = self.lost.as_ref().unwrap();
            return self.was_rightly_ended(lost.sponsor_of(lost.holder(id).unwrap()));
        };
        let sponsor = holder.removed.and_then(|position| {
            self.chain
                .holder(self.chain.links()[position as usize].sponsor)
        });
        sponsor.is_some_and(|sponsor| !self.is_revoked(sponsor))
    }

    fn has_logged_out(&self, device: HolderId) -> bool {
        self.chain
            .links()
            .iter()
            .any(|link| link.is_logout && link.signer == device)
    }

    /// A device that logs out cannot make the next key, so the next holder to write a link does
    /// (A6).
    pub(super) fn is_current_key_exposed(&self) -> bool {
        let current = self.chain.current_generation().id;

        let mut removed = self
            .chain
            .holders()
            .filter(|holder| !holder.is_active() && !self.has_logged_out(holder.id));
        !self.chain.is_deleted() && removed.any(|holder| self.knows[&holder.id].contains(&current))
    }

    /// The server after it has taken the link for `step`, or its refusal.
    pub(super) fn take(
        &self,
        cast: &Cast,
        branch: Branch,
        step: &Step,
    ) -> Result<Self, RefusalCode> {
        let link = self.plan(cast, branch, step);
        let signed = link.sign(&cast.key(link.signer).signing);
        let mut chain = self.chain.clone();
        chain.extend(&signed).unwrap_or_else(|invalid| {
            panic!("{}; the next link is invalid: {invalid}", self.history())
        });
        // Before the rollback, the owner's own device stands behind their passphrase.
        let countersignature = (branch == Branch::Lost).then(|| {
            let device = cast.named(OWN_DEVICE);
            let countersignature = Countersignature {
                link: link_hash(&signed),
                device: device.id,
            };
            let key = &cast.key(device.id).signing;
            countersignature
                .sign(key)
                .verify(&key.verifying_key())
                .unwrap()
        });
        // Before the rollback, whoever uses a set has waited for it.
        let mut circumstances = self.circumstances.clone();
        if branch == Branch::Lost {
            let added = chain.holders().filter(|it| it.added == link.position);
            circumstances.claimants = added.map(|it| (it.id, step.by)).collect();
        }
        check_link(
            &circumstances,
            &self.chain,
            &chain,
            &link,
            countersignature.as_ref(),
        )?;

        let written = Written::new(cast, &chain, signed, self.circumstances.now);
        let mut next = self.with_chain(chain, written.escrows.iter().map(|(holder, _)| *holder));
        next.hand_out_keys(step.by);
        next.history.push(next.describe_newest_link(cast, step));
        next.written.push(written);
        Ok(next)
    }

    fn plan(&self, cast: &Cast, branch: Branch, step: &Step) -> AccountLink {
        let account = self.chain.id();
        let added: Vec<_> = step
            .adds
            .iter()
            .map(|kind| cast.later(branch, self.written.len(), *kind))
            .collect();
        let is_last_word = step.deletes_account
            || (!cast.key(step.by).public.kind().is_method() && step.removes == [step.by]);
        let rotates = !is_last_word
            && (!step.removes.is_empty()
                || self.chain.rotation_due()
                || step.has_waited
                || self.is_set(step.by));
        let mut link = AccountLink {
            version: VERSION,
            position: self.chain.length(),
            account: Some(account),
            previous: Some(self.chain.head().hash),
            signer: step.by,
            // Two branches never have the same link, since real ones have random keys.
            created_at: self.circumstances.now,
            add: added
                .iter()
                .map(|key| enrolment(cast, key, account))
                .collect(),
            remove: step.removes.clone(),
            generation: rotates.then(new_generation),
            deletes_account: step.deletes_account.then_some(true),
            ..AccountLink::default()
        };
        if step.adds.iter().any(|kind| kind.is_limited()) {
            link.version = ACCOUNT_LINK_VERSION_2;
        }
        if step.has_waited {
            let add = vec![added[0].id];
            let change = GuardedChange {
                account,
                device: step.by,
                add,
                remove: step.removes.clone(),
                deletes_account: false,
            };
            let enrolments = vec![link.add[0].enrolment.clone()];
            let request = RecoveryRequest {
                change: change.clone(),
                enrolments,
                created_at: 0,
            };
            link.request = Some(request.sign(&cast.key(step.by).signing));
            link.release = Some(
                Release {
                    change,
                    released_at: 0,
                }
                .sign(&cast.server),
            );
            link.version = ACCOUNT_LINK_VERSION_2;
            link.signer = added[0].id;
        }
        link
    }

    /// The server drops a removed holder's envelope.
    fn with_chain(&self, chain: AccountChain, escrowed: impl Iterator<Item = HolderId>) -> Self {
        let mut circumstances = self.circumstances.clone();
        circumstances.now += 1;
        circumstances
            .accepted_at
            .resize(chain.length() as usize, circumstances.now);
        circumstances.working.extend(escrowed);
        circumstances
            .working
            .retain(|id| chain.holder(*id).is_some_and(Holder::is_active));
        Self {
            chain,
            circumstances,
            ..self.clone()
        }
    }

    /// Each active holder gets the current key, which wraps all of this chain's keys that the
    /// link's maker had.
    fn hand_out_keys(&mut self, maker: HolderId) {
        let mut keys = self.knows[&maker].clone();
        keys.retain(|id| self.chain.generation(*id).is_some());
        keys.insert(self.chain.current_generation().id);
        for holder in self.chain.active_holders() {
            self.knows.entry(holder.id).or_default().extend(&keys);
        }
    }

    fn describe_newest_link(&self, cast: &Cast, step: &Step) -> String {
        let added = self
            .chain
            .holders()
            .filter(|holder| holder.added == self.chain.head().position);
        let added: Vec<_> = added.map(|holder| cast.name(holder.id)).collect();
        let removed: Vec<_> = step.removes.iter().map(|id| cast.name(*id)).collect();
        let waited = if step.has_waited {
            ", after the wait,"
        } else {
            ""
        };
        match step.deletes_account {
            true => format!("{} deletes the account", cast.name(step.by)),
            false => format!(
                "{}{waited} adds {added:?} and removes {removed:?}",
                cast.name(step.by)
            ),
        }
    }

    /// A contact has links and boxes, but no envelopes, and offers one link at a time. `None` if it
    /// is refused.
    pub(super) fn offered_by_contact(&self, cast: &Cast, lost: &Written) -> Option<Self> {
        let boxes = lost
            .boxes
            .iter()
            .map(|(_, sealed)| sealed.clone())
            .collect();
        let offer = ResumeAccount {
            account: self.chain.id(),
            links: vec![lost.link.clone()],
            boxes,
            escrows: Vec::new(),
        };
        self.offered(cast, &offer, "a contact puts a link back")
    }

    /// A device that saw all of `branch` offers its links, with the envelopes and newest boxes of
    /// its methods.
    pub(super) fn offered_whole(&self, cast: &Cast, branch: &Self, what: &str) -> Self {
        let links = branch
            .written
            .iter()
            .map(|written| written.link.clone())
            .collect();
        let mut offer = ResumeAccount {
            account: self.chain.id(),
            links,
            ..ResumeAccount::default()
        };
        for method in branch.working_methods() {
            let newest = |of: fn(&Written) -> &Vec<(HolderId, Signed)>| {
                let all = branch.founding.iter().chain(&branch.written).flat_map(of);
                all.rev()
                    .find(|(holder, _)| *holder == method)
                    .map(|(_, signed)| signed.clone())
            };
            offer.boxes.extend(newest(|written| &written.boxes));
            offer.escrows.extend(newest(|written| &written.escrows));
        }
        self.offered(cast, &offer, what).unwrap_or_else(|| {
            let mut unchanged = self.clone();
            unchanged.history.push(format!("{what}, and is refused"));
            unchanged
        })
    }

    fn offered(&self, cast: &Cast, offer: &ResumeAccount, what: &str) -> Option<Self> {
        let keys = AcceptingKeys {
            current: &cast.server,
            all: &[cast.server.verifying_key()],
        };
        let resumption = put_back(&self.circumstances, keys, Some(&self.chain), offer).ok()?;
        let mut next = self.with_chain(
            resumption.chain,
            resumption.escrows.iter().map(|escrow| escrow.holder),
        );
        next.history.push(what.into());
        Some(next)
    }
}

impl Written {
    /// `link` is the newest of `chain`.
    fn new(cast: &Cast, chain: &AccountChain, link: Signed, now: Micros) -> Self {
        let (account, position, generation) = (
            chain.id(),
            chain.head().position,
            chain.current_generation(),
        );
        let signer = cast.key(chain.links()[position as usize].signer);
        let (mut boxes, mut escrows) = (Vec::new(), Vec::new());
        for method in chain.active_holders().filter(|holder| holder.is_method()) {
            if method.added == position || generation.position == position {
                let (generation, recipient) = (generation.id, method.id);
                let sealed = PersonBox {
                    account,
                    generation,
                    recipient,
                    signer: signer.id,
                    ..PersonBox::default()
                };
                boxes.push((method.id, sealed.sign(&signer.signing)));
            }
            if method.added == position {
                let lookup = (method.kind == HolderKind::Code).then(Hash::default);
                let passphrase =
                    (method.kind == HolderKind::Passphrase).then(PassphraseRecord::default);
                let escrow = Escrow {
                    account,
                    holder: method.id,
                    lookup,
                    passphrase,
                    shares: method.kind.has_shares().then(SharesRecord::default),
                    ..Escrow::default()
                };
                escrows.push((method.id, escrow.sign(&cast.key(method.id).signing)));
            }
        }
        let acceptance = Acceptance {
            link: link_hash(&link),
            at: Some(now),
        }
        .sign(&cast.server);
        let revokes = chain.links()[position as usize].strikes.clone();
        Self {
            link: link.endorsed(acceptance),
            boxes,
            escrows,
            revokes,
        }
    }
}
