//! The links that the owner and the thief try to write.

use heirloom_protocol::{
    HolderId,
    account::Holder,
    wire::HolderKind::{self, Code, Device, Guardians, Heir, Passphrase, Reader},
};

use super::{
    cast::{Cast, OWN_DEVICE, STOLEN_DEVICE},
    server::Server,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Branch {
    Lost,
    New,
}

/// One link, before it has keys.
#[derive(Clone, Default)]
pub(super) struct Step {
    /// On whose word it is made.
    pub(super) by: HolderId,
    pub(super) adds: Vec<HolderKind>,
    pub(super) removes: Vec<HolderId>,
    pub(super) deletes_account: bool,
    /// A device asked for it a waiting period ago. The method that it adds, if any, signs it.
    pub(super) has_waited: bool,
}

impl Step {
    fn by(holder: &Holder) -> Self {
        Self {
            by: holder.id,
            ..Self::default()
        }
    }

    fn adding(mut self, kind: HolderKind) -> Self {
        self.adds.push(kind);
        self
    }

    fn removing<'a>(mut self, holders: impl IntoIterator<Item = &'a Holder>) -> Self {
        self.removes
            .extend(holders.into_iter().map(|holder| holder.id));
        self
    }
}

/// What an owner does about a theft or a leak, and what the thief does until then.
pub(super) fn before_rollback(cast: &Cast, server: &Server) -> Vec<Step> {
    let chain = &server.chain;
    let active = |name| {
        chain
            .holder(cast.named(name).id)
            .filter(|holder| holder.is_active())
    };
    let devices = || chain.active_holders().filter(|holder| holder.is_device());
    let (code, passphrase) = (
        chain.recovery_method(Code),
        chain.recovery_method(Passphrase),
    );
    let mut steps = Vec::new();

    if let Some(secret) = code.or(passphrase) {
        steps.push(Step::by(secret).adding(Code).removing(code));
        steps.push(Step::by(secret).adding(Device).removing(devices()));
        steps.push(Step {
            deletes_account: true,
            ..Step::by(secret)
        });
        steps.extend(passphrase.map(|passphrase| Step::by(secret).removing([passphrase])));
    }
    if let Some(own) = active(OWN_DEVICE) {
        steps.extend(active(STOLEN_DEVICE).map(|stolen| Step::by(own).removing([stolen])));
        steps.extend(chain.has_recovery().then(|| Step {
            has_waited: true,
            ..Step::by(own).adding(Code).removing(code)
        }));
    }
    if let Some(stolen) = active(STOLEN_DEVICE).filter(|_| devices().count() < 3) {
        steps.push(Step::by(stolen).adding(Device));
    }
    for set in chain.active_holders().filter(|it| it.kind.has_shares()) {
        if let Some(secret) = code.or(passphrase) {
            steps.push(Step::by(secret).adding(set.kind).removing([set]));
            steps.push(Step::by(secret).removing([set]));
        }
        steps.extend(with_set(server, set));
    }
    if let Some(own) = active(OWN_DEVICE) {
        let readers = chain.active_holders().filter(|holder| holder.is_reader());
        steps.extend(readers.map(|reader| Step::by(own).removing([reader])));
    }
    steps
}

/// The links that a set's own key can sign.
fn with_set(server: &Server, set: &Holder) -> Vec<Step> {
    if set.kind == Heir {
        return vec![Step::by(set).adding(Reader)];
    }
    let restores = || Step::by(set).adding(Device).adding(Code);
    vec![
        restores()
            .removing([set])
            .removing(server.chain.recovery_method(Code)),
        restores().removing(server.chain.active_holders()),
    ]
}

/// What each active holder can try, whoever has it. No request or claim is ready yet, since the
/// owner returns within the wait.
pub(super) fn after_rollback(server: &Server) -> Vec<Step> {
    let chain = &server.chain;
    let devices = || chain.active_holders().filter(|holder| holder.is_device());
    let mut steps = Vec::new();
    for holder in chain
        .active_holders()
        .filter(|holder| server.can_act(holder))
    {
        let others = || chain.active_holders().filter(|other| other.id != holder.id);
        if holder.kind.has_shares() {
            steps.extend(with_set(server, holder));
            continue;
        }
        if holder.is_reader() {
            steps.push(Step::by(holder).removing([holder]));
            continue;
        }
        if holder.is_device() {
            steps.push(Step::by(holder).removing([holder]));
            steps.push(
                Step::by(holder)
                    .adding(Device)
                    .removing(others().filter(|other| other.is_device())),
            );
            continue;
        }
        steps.push(Step::by(holder).adding(Device).removing(devices()));
        if server.is_revoked(holder) {
            steps.push(
                Step::by(holder)
                    .adding(Device)
                    .adding(holder.kind)
                    .removing(chain.active_holders()),
            );
            steps.push(Step {
                deletes_account: true,
                ..Step::by(holder)
            });
            let other_kind = if holder.kind == Code {
                Passphrase
            } else {
                Code
            };
            steps.extend(
                chain
                    .recovery_method(other_kind)
                    .is_none()
                    .then(|| Step::by(holder).adding(other_kind)),
            );
            // A thief's own guardians or heir would be a way in that outlasts the secret.
            let absent = [Guardians, Heir]
                .into_iter()
                .find(|kind| server.has_set() && chain.recovery_method(*kind).is_none());
            steps.extend(absent.map(|kind| Step::by(holder).adding(kind)));
        }
    }
    steps
}
