//! Linking a device, in four steps that are each sealed under the link code: the newcomer's keys,
//! the account, the newcomer's countersignature, and the chain's head with the newcomer in it.

use std::{fmt, sync::Arc, time::Duration};

use heirloom_escrow::LinkCode;
use heirloom_protocol::{
    account::holder_id,
    crypto::Secret,
    limits,
    wire::{
        DeviceGrant, DeviceOffer, Enrolment, GetLinkStep, Head, HolderKind, PutLinkStep,
        RefusalCode, Signed,
    },
};
use prost::Message;
use zeroize::Zeroizing;

use super::{
    extending::Change,
    setup::{Fetched, device_name, folder_in_use},
};
use crate::{
    Client, Error, ErrorKind, Options, Result, keys::HolderKey, net::Server, store::state,
};

const OFFER: u32 = 0;
const GRANT: u32 = 1;
const COUNTERSIGNATURE: u32 = 2;
const DONE: u32 = 3;
/// The wait between looks doubles from the first to the second, which stays within the limit per
/// address.
const PAUSES: (Duration, Duration) = (Duration::from_millis(20), Duration::from_secs(1));
const LIFETIME: Duration = Duration::from_micros(limits::LINK_CODE_LIFETIME.unsigned_abs());
/// The newcomer answers by itself, so it takes this long only if it is gone.
const ANSWER_DEADLINE: Duration = Duration::from_secs(30);

struct Channel {
    server: Server,
    code: LinkCode,
}

fn spent() -> Error {
    Error::new(
        ErrorKind::BadLinkCode,
        "that link code has expired, was used, or is another server's; start again on the new device",
    )
}

fn or_spent(error: Error) -> Error {
    if error.is(RefusalCode::NotFound) || error.is(RefusalCode::Conflict) {
        spent()
    } else {
        error
    }
}

impl Channel {
    async fn put(&self, step: u32, message: &impl Message) -> Result<()> {
        let sealed = self.code.seal(step, &message.encode_to_vec()).into();
        self.server
            .call(
                &PutLinkStep {
                    channel: self.code.channel(),
                    step,
                    sealed,
                },
                None,
            )
            .await
            .map(drop)
            .map_err(or_spent)
    }

    async fn get<M: Message + Default>(&self, step: u32) -> Result<Option<M>> {
        let got = self
            .server
            .call(
                &GetLinkStep {
                    channel: self.code.channel(),
                    step,
                },
                None,
            )
            .await
            .map_err(or_spent)?;
        let open = |sealed: bytes::Bytes| {
            let message = self
                .code
                .open(step, &sealed)
                .and_then(|plaintext| M::decode(&plaintext[..]).ok());
            message.ok_or_else(|| {
                Error::tampered("a step of linking was not sealed under the link code")
            })
        };
        got.sealed.map(open).transpose()
    }

    async fn wait_for<M: Message + Default>(&self, step: u32, patience: Duration) -> Result<M> {
        let look = async {
            let mut pause = PAUSES.0;
            loop {
                match self.get(step).await {
                    Ok(Some(message)) => return Ok(message),
                    Err(error) if !error.is_retryable() => return Err(error),
                    _ => tokio::time::sleep(pause).await,
                }
                pause = PAUSES.1.min(pause * 2);
            }
        };
        tokio::time::timeout(patience, look)
            .await
            .map_err(|_| spent())?
    }
}

/// A new device that waits for an enrolled one to approve it.
pub struct DeviceLink {
    options: Options,
    channel: Channel,
    seed: Secret,
}

impl DeviceLink {
    /// Leaves this device's keys with the server for ten minutes.
    pub async fn start(options: Options, server: &str, name: &str) -> Result<Self> {
        if let Some(client) = Client::open_if_set_up(options.clone()).await? {
            return Err(folder_in_use(&client));
        }
        let (channel, seed) = (
            Channel {
                server: Server::at(server)?,
                code: LinkCode::generate(),
            },
            Secret::random(),
        );
        channel
            .server
            .check_private(options.allows_plain_http, None)?;
        channel
            .put(
                OFFER,
                &DeviceOffer {
                    keys: HolderKey::new(&seed, HolderKind::Device).public,
                    name: device_name(name)?,
                },
            )
            .await?;
        Ok(Self {
            options,
            channel,
            seed,
        })
    }

    /// The one-time code to show, as text or as a QR code.
    pub fn code(&self) -> Zeroizing<String> {
        self.channel.code.expose_secret()
    }

    /// Waits for the approval, and returns once the device is usable, as [`Client::restore`] does.
    pub async fn finish(self) -> Result<Client> {
        let Self {
            options,
            channel,
            seed,
        } = self;
        let device = Arc::new(HolderKey::new(&seed, HolderKind::Device));
        let grant: DeviceGrant = channel.wait_for(GRANT, LIFETIME).await?;
        channel
            .put(COUNTERSIGNATURE, &device.enrolment(grant.account))
            .await?;
        let head: Head = channel.wait_for(DONE, 2 * ANSWER_DEADLINE).await?;
        let fetched = Fetched::verify(&channel.server, grant.account, head, device, None).await?;
        let client = Client::create(options, (&channel.server, &fetched.chain), seed, |sql| {
            sql.set(state::RESTORING, &true)
        })
        .await?;
        fetched.keep(&client).await?;
        client.read_log().await?;
        Ok(client)
    }
}

/// A new device that asks to join. Name it to the user, say that it will read all history, and ask.
pub struct Approval {
    client: Client,
    channel: Channel,
    offer: DeviceOffer,
}

impl Client {
    /// Looks up the device that shows this link code. Nothing is granted before
    /// [`Approval::approve`].
    pub async fn approval(&self, link_code: &str) -> Result<Approval> {
        let channel = Channel {
            server: self.0.session.server(),
            code: LinkCode::read(link_code)?,
        };
        let offer: DeviceOffer = channel.get(OFFER).await?.ok_or_else(spent)?;
        if channel.get::<DeviceGrant>(GRANT).await?.is_some()
            || offer.keys.kind() != HolderKind::Device
        {
            return Err(spent());
        }
        device_name(&offer.name)?;
        Ok(Approval {
            client: self.clone(),
            channel,
            offer,
        })
    }
}

impl Approval {
    /// What the new device calls itself.
    pub fn device_name(&self) -> &str {
        &self.offer.name
    }

    /// Adds the device to the account, and returns its id.
    pub async fn approve(self) -> Result<crate::DeviceId> {
        let Self {
            client,
            channel,
            offer,
        } = self;
        client.refresh_account().await?;
        let head = || client.read(|tx| Ok(tx.own()?.head()));
        channel
            .put(
                GRANT,
                &DeviceGrant {
                    account: client.account(),
                    head: head().await?,
                },
            )
            .await?;
        let enrolment: Signed = channel.wait_for(COUNTERSIGNATURE, ANSWER_DEADLINE).await?;
        if enrolment
            .unverified::<Enrolment>()
            .is_ok_and(|it| it.keys != offer.keys)
        {
            return Err(Error::tampered(
                "the device that answered is not the one that was shown",
            ));
        }
        let change = Change {
            add: vec![(enrolment, Some(offer.name))],
            ..Change::default()
        };
        client
            .extend_account(client.as_device(), move |_, _| Ok(Some(change.clone())))
            .await?;
        channel.put(DONE, &head().await?).await?;
        Ok(holder_id(&offer.keys))
    }
}

impl fmt::Debug for DeviceLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("DeviceLink(..)")
    }
}

impl fmt::Debug for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Approval(..)")
    }
}
