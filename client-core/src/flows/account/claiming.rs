//! The new device's side of a claim: it gathers shares, starts the wait, and comes back when that
//! is over. The link that then lets it in is left to `entering`.
//!
//! A claim takes weeks, so all of it is stored in the folder's database before the folder has an
//! account, and any later process can go on with it.

use std::collections::HashMap;

use bytes::Bytes;
use heirloom_escrow::{ClaimCode, Share, SharedSecret};
use heirloom_protocol::{
    Micros, Name, Record,
    crypto::Secret,
    limits,
    wire::{Claim, ClaimApproval, ClaimState, HolderKind, PutClaim, PutClaimOffer, RefusalCode},
};
use zeroize::Zeroizing;

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    flows::{
        account::{
            entering,
            gathering::{self, FoundSet, Gathered},
            unfinished,
        },
        core::{self, Core},
        fetch::envelopes,
    },
    keys::{HolderKey, offers, shares},
    model::{
        AddedShare, ClaimRequest, Gathering, Options, ShareRole, checked_device_name, typed_name,
    },
    platform::tasks::blocking,
    remote::server::Server,
    store::{self, claims::OwnClaim},
};

pub(crate) enum Step {
    Gathering(Gathering),
    Waiting { ready_at: Micros },
    Entered(Box<Core>),
}

pub(crate) struct Claiming {
    options: Options,
    request: ClaimRequest,
    server: Server,
    name: Name,
    stored: OwnClaim,
    gathered: Gathered,
    /// Whether the stored shares have been checked again, against the chain as it is now.
    is_loaded: bool,
    /// Each approval that was looked at, with what is wrong with it, if anything.
    approvals: HashMap<Bytes, Option<String>>,
    has_dropped_shares: bool,
    is_offered: bool,
}

/// What the folder's claim is for, if it has one that was not cancelled.
pub(crate) async fn stored_request(options: Options) -> Result<Option<ClaimRequest>> {
    let stored = load(&options).await?.filter(|stored| !stored.is_cancelled);
    Ok(stored.map(|stored| {
        ClaimRequest::new(&stored.server, &stored.name, role_of(&stored))
            .device_name(&stored.device_name)
    }))
}

fn role_of(stored: &OwnClaim) -> ShareRole {
    if stored.is_heir {
        ShareRole::Heir
    } else {
        ShareRole::Guardians
    }
}

async fn load(options: &Options) -> Result<Option<OwnClaim>> {
    if !core::has_database(options) {
        return Ok(None);
    }
    let options = options.clone();
    blocking(move || store::claims::own(&core::open_store(&options)?.sql())).await
}

/// Refuses to give up a claim whose wait has begun, unless the user has agreed.
fn check_may_discard(options: &Options, stored: &OwnClaim) -> Result<()> {
    let name = &stored.name;
    let advice = if stored.is_cancelled {
        format!(
            "a restore of {name} with shares was cancelled; discard it to begin again, which \
             alerts the account's devices again"
        )
    } else {
        format!("a restore of {name} with shares is waiting; go on with that, or discard it")
    };
    let has_nothing_to_lose = stored.ready_at.is_none() && !stored.is_cancelled;
    ensure(
        has_nothing_to_lose || options.discards_unfinished,
        ErrorKind::UnfinishedSignUp,
        advice,
    )
}

impl Claiming {
    /// Goes on with the folder's claim if it is the same one, and otherwise begins. It needs no
    /// network.
    pub(crate) async fn open(options: Options, request: ClaimRequest) -> Result<Self> {
        let server = Server::at(&request.server)?;
        let name = typed_name(&request.name)?;
        let device_name = checked_device_name(&request.device_name)?;
        ensure(
            request.role == ShareRole::Guardians || !request.removes_others,
            ErrorKind::BadInput,
            "an heir only reads, and cannot remove anything",
        )?;
        let earlier = load(&options).await?;
        let in_use = earlier.as_ref().and_then(|it| Server::at(&it.server).ok());
        server.check_private(options.allows_plain_http, in_use)?;

        // The address may have changed during the wait, so it does not tell two claims apart.
        let is_same = |it: &OwnClaim| {
            it.name == name.as_str() && role_of(it) == request.role && !it.is_cancelled
        };
        let stored = match earlier {
            Some(stored) if is_same(&stored) => OwnClaim {
                server: server.url(),
                device_name,
                ..stored
            },
            other => {
                if let Some(stored) = &other {
                    check_may_discard(&options, stored)?;
                }
                if let Some(core) = Core::open_if_set_up(options.clone()).await? {
                    unfinished::discard(&core).await?;
                }
                OwnClaim {
                    seed: Secret::random(),
                    server: server.url(),
                    name: name.to_string(),
                    is_heir: request.role == ShareRole::Heir,
                    device_name,
                    since: options.clock.now(),
                    shares: Zeroizing::default(),
                    ready_at: None,
                    is_cancelled: false,
                }
            }
        };
        Ok(Self {
            options,
            request,
            server,
            name,
            stored,
            gathered: Gathered::default(),
            is_loaded: false,
            approvals: HashMap::new(),
            has_dropped_shares: false,
            is_offered: false,
        })
    }

    fn device(&self) -> HolderKey {
        let kind = match self.request.role {
            ShareRole::Guardians => HolderKind::Device,
            ShareRole::Heir => HolderKind::Reader,
        };
        HolderKey::new(&self.stored.seed, kind)
    }

    fn seed(&self) -> Secret {
        Secret::filled(|bytes| *bytes = *self.stored.seed.expose_secret())
    }

    async fn save(&self) -> Result<()> {
        let options = self.options.clone();
        let copy = OwnClaim {
            seed: self.seed(),
            server: self.stored.server.clone(),
            name: self.stored.name.clone(),
            device_name: self.stored.device_name.clone(),
            shares: self.stored.shares.clone(),
            ..self.stored
        };
        blocking(move || {
            core::open_store(&options)?.set_up(|sql| store::claims::set_own(&sql, &copy))
        })
        .await
    }

    /// Adds a share, and stores all that are good.
    async fn gather(&mut self, share: Share) -> Result<usize> {
        let role = self.request.role;
        let number = self
            .gathered
            .add(&self.server, &self.name, role, share)
            .await?;
        // Sized once, so that growing leaves no copy behind.
        let mut lines = Zeroizing::new(String::with_capacity(64 * limits::SHARES));
        for share in &self.gathered.shares {
            lines.push_str(&share.expose_secret());
            lines.push('\n');
        }
        self.stored.shares = lines;
        self.save().await?;
        Ok(number)
    }

    /// Checks the stored shares again, since their set may have been replaced meanwhile.
    async fn load_shares(&mut self) -> Result<()> {
        if self.is_loaded {
            return Ok(());
        }
        for line in self.stored.shares.clone().lines() {
            let share = Share::read(line)?.share;
            let role = self.request.role;
            match self
                .gathered
                .add(&self.server, &self.name, role, share)
                .await
            {
                Ok(_) => {}
                Err(error) if error.kind() != ErrorKind::WrongSecret => return Err(error),
                Err(_) if self.stored.ready_at.is_some() => return self.end_if_replaced().await,
                Err(_) => self.has_dropped_shares = true,
            }
        }
        self.is_loaded = true;
        Ok(())
    }

    /// Stores that the claim is over, so that no later run alarms the owner again unasked.
    async fn end<T>(&mut self, reason: Error) -> Result<T> {
        self.stored.is_cancelled = true;
        self.stored.shares = Zeroizing::default();
        self.save().await?;
        Err(reason)
    }

    /// The server does not take the shares. Only the account's chain can show that they are void,
    /// so a wrong address, or a server that has gone back, costs neither them nor the wait.
    async fn end_if_replaced<T>(&mut self) -> Result<T> {
        let first = self.stored.shares.lines().next().unwrap_or_default();
        let share = Share::read(first)?.share;
        if gathering::is_void(&self.server, &self.name, &share).await? {
            return self.end(replaced()).await;
        }
        let advice = "that server does not know these shares; check its address, or try again \
                      later. Nothing is lost";
        Err(Error::new(ErrorKind::NotFound, advice))
    }

    pub(crate) async fn add_share(&mut self, typed: &str) -> Result<AddedShare> {
        let reading = Share::read(typed)?;
        // A folder with a device has had enough shares. It may have been let in just before an
        // interruption, which uses the set up, and that must not pass for a cancellation.
        let advice = "this device has enough shares already; go on without any more";
        let has_device = Core::open_if_set_up(self.options.clone()).await?.is_some();
        ensure(!has_device, ErrorKind::WrongSecret, advice)?;
        self.load_shares().await?;
        let is_repeat = self.gathered.shares.contains(&reading.share);
        Ok(AddedShare {
            role: self.request.role,
            number: self.gather(reading.share).await?,
            is_repeat,
            repair: reading.repair.map(|repair| repair.to_string()),
        })
    }

    /// Does all that can be done now.
    pub(crate) async fn advance(&mut self) -> Result<Step> {
        if self.stored.is_cancelled {
            return Err(RefusalCode::Cancelled.into());
        }
        if let Some(core) = entering::go_on_if_enrolled(&self.options).await? {
            return Ok(Step::Entered(Box::new(core)));
        }
        self.load_shares().await?;
        if self.gathered.join()?.is_none() {
            self.take_approvals().await?;
        }
        let Some((secret, found)) = self.gathered.join()? else {
            return Ok(Step::Gathering(self.gathering()));
        };
        let claim = Claim {
            account: found.chain.id(),
            holder: found.set.id,
            keys: self.device().public,
        };
        let claim = claim.sign(&secret.claim_key());
        let state = match self.server.call(&PutClaim { claim }, None).await {
            Ok(state) => state,
            Err(error) if error.is(RefusalCode::Cancelled) => return self.end(error).await,
            Err(error) if error.is(RefusalCode::WrongSecret) => {
                return self.end_if_replaced().await;
            }
            Err(error) => return Err(explain_refusal(error)),
        };
        if state.recovery.is_some() {
            let core = self.enter(&secret, found, state).await?;
            return Ok(Step::Entered(Box::new(core)));
        }
        if self.stored.ready_at.replace(state.ready_at) != Some(state.ready_at) {
            self.save().await?;
        }
        Ok(Step::Waiting {
            ready_at: state.ready_at,
        })
    }

    /// Gathers what guardians have sent. A link code that has run out is replaced only after that,
    /// since its key alone opens the shares that it has brought.
    async fn take_approvals(&mut self) -> Result<()> {
        self.offer_and_gather().await?;
        let now = self.options.clock.now();
        let has_run_out = now.saturating_sub(self.stored.since) >= limits::CLAIM_OFFER_LIFETIME;
        if has_run_out && self.gathered.join()?.is_none() {
            self.stored.seed = Secret::random();
            self.stored.since = now;
            self.approvals.clear();
            self.is_offered = false;
            self.offer_and_gather().await?;
        }
        Ok(())
    }

    /// Leaves the offer with the server, and gathers the shares that guardians have boxed to it.
    async fn offer_and_gather(&mut self) -> Result<()> {
        let device = self.device();
        let offer = offers::seal(&device, &self.name);
        let reply = self.server.call(&PutClaimOffer { offer }, None).await?;
        if !self.is_offered {
            // The link code is about to be shown for the first time, so its key has to last.
            self.save().await?;
            self.is_offered = true;
        }
        for approval in reply.approvals.into_iter().take(2 * limits::SHARES) {
            if !self.approvals.contains_key(&approval.boxed_share) {
                let problem = self.take_approval(&approval, &device).await?;
                self.approvals.insert(approval.boxed_share, problem);
            }
        }
        Ok(())
    }

    /// Returns what is wrong with it, if anything.
    async fn take_approval(
        &mut self,
        approval: &ClaimApproval,
        device: &HolderKey,
    ) -> Result<Option<String>> {
        if let Some(share) = shares::open_approval(&approval.boxed_share, device) {
            match self.gather(share).await {
                Ok(_) => return Ok(None),
                Err(error) if error.kind() == ErrorKind::WrongSecret => {}
                Err(error) => return Err(error),
            }
        }
        let guardian = Name::canonical(&approval.guardian);
        let guardian = guardian.as_ref().map_or("a guardian", Name::as_str);
        Ok(Some(format!(
            "What {guardian} sent is not one of the shares, and was ignored. Ask them to approve \
             again, or ask someone else."
        )))
    }

    fn gathering(&self) -> Gathering {
        let mut problems: Vec<String> = self.approvals.values().flatten().cloned().collect();
        problems.sort();
        if self.has_dropped_shares {
            problems
                .push("The shares gathered earlier are of a set that was replaced since.".into());
        }
        for name in self.gathered.found.iter().flat_map(|found| &found.absent) {
            problems.push(format!(
                "{name} cannot help, having declined or deleted their account."
            ));
        }
        Gathering {
            link_code: ClaimCode(self.device().id).to_string(),
            have: self.gathered.shares.len(),
            needed: self.gathered.needed(),
            problems,
        }
    }

    /// The wait is over, and the server has released its part.
    async fn enter(
        &self,
        secret: &SharedSecret,
        found: &FoundSet,
        state: ClaimState,
    ) -> Result<Core> {
        let (account, set) = (found.chain.id(), found.set.id);
        let part = shares::open_server_part(state.boxed_part(), account, set, &self.device())
            .ok_or_else(|| Error::tampered("the server's part does not open"))?;
        let method = envelopes::open_released(
            &self.server,
            &secret.wrapping_key(&part),
            found.set.kind,
            self.name.clone(),
            state.recovery.unwrap_or_default(),
        )
        .await?;
        let entry = entering::Entry {
            options: self.options.clone(),
            server: &self.server,
            seed: self.seed(),
            device_name: self.stored.device_name.clone(),
            removes_others: self.request.removes_others,
        };
        entering::enter(entry, method).await
    }
}

fn replaced() -> Error {
    Error::new(
        ErrorKind::ClaimCancelled,
        "these shares have been replaced, removed or used since the wait began, so this restore is \
         over; talk to the account's owner",
    )
}

fn explain_refusal(error: Error) -> Error {
    let lost = "the server has lost its part of this set, so the shares open nothing; ask its \
                operator to put the old server key back";
    let crowded = "too many devices are waiting with these shares already; go on with one of those";
    error
        .explain(RefusalCode::NotFound, ErrorKind::NotFound, lost)
        .explain(RefusalCode::TooLarge, ErrorKind::TooLarge, crowded)
}
