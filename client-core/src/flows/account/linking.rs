//! Links a new device, in four steps that are each sealed under the link code: the new device's
//! keys, the account, the new device's enrolment, and the chain's head with the new device in it.

use std::{sync::Arc, time::Duration};

use heirloom_escrow::LinkCode;
use heirloom_protocol::{
    HolderId,
    account::holder_id,
    crypto::Secret,
    limits,
    wire::{
        DeviceGrant, DeviceOffer, Enrolment, GetLinkStep, Head, HolderKind, PutLinkStep,
        RefusalCode, Signed,
    },
};

use crate::{
    error::{Error, ErrorKind, Result},
    flows::{
        account::unfinished,
        core::Core,
        driver,
        fetch::{holder_access::HolderAccess, own_state},
        ingest::log,
        publish::account_links::{self, Signer},
    },
    keys::HolderKey,
    ledger::{
        plans::account_plan::{AccountChange, Newcomer},
        trust::chains,
    },
    model::{Options, checked_device_name},
    platform::time,
    remote::{retry::Backoff, server::Server},
    store::state,
};

const OFFER: u32 = 0;
const GRANT: u32 = 1;
const ENROLMENT: u32 = 2;
const DONE: u32 = 3;

/// The pauses between looks stay within the server's limit for one address.
const LOOKING: Backoff = Backoff::new(Duration::from_millis(20), Duration::from_secs(1));
const CODE_LIFETIME: Duration = Duration::from_micros(limits::LINK_CODE_LIFETIME.unsigned_abs());
/// The new device answers by itself, so it takes this long only if it is gone.
const ANSWER_DEADLINE: Duration = Duration::from_secs(30);

/// The new device's side.
pub(crate) struct Joining {
    options: Options,
    channel: Channel,
    seed: Secret,
}

impl Joining {
    pub(crate) async fn start(options: Options, server: &str, name: &str) -> Result<Self> {
        let channel = Channel {
            server: Server::at(server)?,
            code: LinkCode::generate(),
        };
        channel
            .server
            .check_private(options.allows_plain_http, None)?;
        if let Some(core) = Core::open_if_set_up(options.clone()).await? {
            unfinished::discard(&core).await?;
        }
        let seed = Secret::random();
        let offer = DeviceOffer {
            keys: HolderKey::new(&seed, HolderKind::Device).public,
            name: checked_device_name(name)?,
        };
        channel.put(OFFER, &offer).await?;
        Ok(Self {
            options,
            channel,
            seed,
        })
    }

    pub(crate) fn code(&self) -> &LinkCode {
        &self.channel.code
    }

    pub(crate) async fn finish(self) -> Result<Core> {
        let Self {
            options,
            channel,
            seed,
        } = self;
        let device = Arc::new(HolderKey::new(&seed, HolderKind::Device));
        let grant: DeviceGrant = channel.wait_for(GRANT, CODE_LIFETIME).await?;
        channel
            .put(ENROLMENT, &device.enrolment(grant.account))
            .await?;
        let head: Head = channel.wait_for(DONE, 2 * ANSWER_DEADLINE).await?;
        let access =
            HolderAccess::verify(&channel.server, grant.account, head, device, None).await?;
        let core = Core::create(options, &channel.server, &access.chain, seed, |sql| {
            sql.set(state::RESTORING, &true)
        })
        .await?;
        access.store_in(&core).await?;
        driver::run(&core, log::read).await?;
        Ok(core)
    }
}

/// The enrolled device's side.
pub(crate) struct Approving {
    channel: Channel,
    pub(crate) offer: DeviceOffer,
}

impl Approving {
    pub(crate) async fn look_up(core: &Core, link_code: &str) -> Result<Self> {
        let channel = Channel {
            server: core.session.server(),
            code: LinkCode::read(link_code)?,
        };
        let offer: DeviceOffer = channel.get(OFFER).await?.ok_or_else(spent)?;
        let is_granted_already = channel.get::<DeviceGrant>(GRANT).await?.is_some();
        if is_granted_already || offer.keys.kind() != HolderKind::Device {
            return Err(spent());
        }
        checked_device_name(&offer.name)?;
        Ok(Self { channel, offer })
    }

    pub(crate) async fn approve(self, core: &Core) -> Result<HolderId> {
        let Self { channel, offer } = self;
        let head = || core.db.read(|tx| Ok(chains::own(tx)?.head()));
        driver::run(core, own_state::refresh).await?;
        channel
            .put(
                GRANT,
                &DeviceGrant {
                    account: core.me.account,
                    head: head().await?,
                },
            )
            .await?;
        let enrolment: Signed = channel.wait_for(ENROLMENT, ANSWER_DEADLINE).await?;
        if enrolment
            .unverified::<Enrolment>()
            .is_ok_and(|answered| answered.keys != offer.keys)
        {
            return Err(Error::tampered(
                "the device that answered is not the one that was shown",
            ));
        }
        let change = AccountChange {
            add: vec![Newcomer {
                enrolment,
                name: Some(offer.name),
            }],
            ..AccountChange::default()
        };
        driver::run(core, |cx| {
            let change = change.clone();
            account_links::extend(cx, Signer::Device, move |_, _| Ok(Some(change.clone())))
        })
        .await?;
        channel.put(DONE, &head().await?).await?;
        Ok(holder_id(&offer.keys))
    }
}

/// The mailbox on the server that the link code names.
struct Channel {
    server: Server,
    code: LinkCode,
}

impl Channel {
    async fn put(&self, step: u32, message: &impl prost::Message) -> Result<()> {
        let request = PutLinkStep {
            channel: self.code.channel(),
            step,
            sealed: self.code.seal(step, &message.encode_to_vec()).into(),
        };
        self.server.call(&request, None).await.map_err(or_spent)?;
        Ok(())
    }

    async fn get<M: prost::Message + Default>(&self, step: u32) -> Result<Option<M>> {
        let request = GetLinkStep {
            channel: self.code.channel(),
            step,
        };
        let Some(sealed) = self
            .server
            .call(&request, None)
            .await
            .map_err(or_spent)?
            .sealed
        else {
            return Ok(None);
        };
        match self
            .code
            .open(step, &sealed)
            .and_then(|plaintext| M::decode(&plaintext[..]).ok())
        {
            Some(message) => Ok(Some(message)),
            None => Err(Error::tampered(
                "a step of linking was not sealed under the link code",
            )),
        }
    }

    async fn wait_for<M: prost::Message + Default>(
        &self,
        step: u32,
        patience: Duration,
    ) -> Result<M> {
        let keep_looking = async {
            let mut backoff = LOOKING;
            loop {
                match self.get(step).await {
                    Ok(Some(message)) => return Ok(message),
                    Err(error) if !error.is_retryable() => return Err(error),
                    _ => time::sleep(backoff.next_pause()).await,
                }
            }
        };
        time::timeout(patience, keep_looking)
            .await
            .ok_or_else(spent)?
    }
}

fn spent() -> Error {
    Error::new(
        ErrorKind::BadLinkCode,
        "that link code has expired, was used, or is another server's; start again on the new \
         device",
    )
}

fn or_spent(error: Error) -> Error {
    if error.is(RefusalCode::NotFound) || error.is(RefusalCode::Conflict) {
        spent()
    } else {
        error
    }
}
