//! Getting a device with shares: through guardians, or as an heir.

use std::{sync::Arc, time::SystemTime};

use tokio::sync::Mutex;
use zeroize::Zeroizing;

use crate::{
    client::Client,
    error::Result,
    runtime::run,
    sdk,
    secrets::Options,
    shares::{AddedShare, parse_role},
};

/// A new device on its way into an account. It takes days or weeks, and is stored in the device's
/// folder, so keep the folder's key.
#[derive(uniffi::Object)]
pub struct Claim(Arc<Mutex<sdk::Claim>>);

/// How far a claim has come. Exactly one of the three is there.
#[derive(Default, uniffi::Record)]
pub struct ClaimStep {
    /// Shares are lacking. Show the link code, and advance again every few seconds.
    pub gathering: Option<Gathering>,
    /// There are enough, and the account's devices have been told. Advance again at this time.
    pub ready_at: Option<SystemTime>,
    /// The device is usable. Then `finish_restore`. Through guardians it has a new `unsaved_code`.
    pub client: Option<Arc<Client>>,
}

/// A claim that lacks shares.
#[derive(uniffi::Record)]
pub struct Gathering {
    /// What to read out to each guardian. It is no secret, and changes after a week.
    pub link_code: String,
    /// How many good shares the device has.
    pub have: u32,
    /// How many it needs, from the first good share on.
    pub needed: Option<u32>,
    /// Sentences in English that name each guardian whose share is wrong, or who cannot help.
    pub problems: Vec<String>,
}

#[uniffi::export]
impl Claim {
    /// Begins a claim on the account `name`, or goes on with the folder's. `role` is `guardians` or
    /// `heir`.
    #[uniffi::constructor(default(device_name = None, remove_others = false))]
    pub async fn open(
        options: Arc<Options>,
        server: String,
        name: String,
        role: String,
        device_name: Option<String>,
        remove_others: bool,
    ) -> Result<Self> {
        let mut request = sdk::ClaimRequest::new(&server, &name, parse_role(&role)?);
        if let Some(device_name) = &device_name {
            request = request.device_name(device_name);
        }
        if remove_others {
            request = request.remove_others();
        }
        let claim = run(move || sdk::Claim::open(options.0.clone(), request)).await?;
        Ok(Self(Arc::new(Mutex::new(claim))))
    }

    /// Adds a share as typed or pasted. A wrong one fails with the reason, and changes nothing.
    pub async fn add_share(&self, typed: String) -> Result<AddedShare> {
        let claim = self.0.clone();
        let typed = Zeroizing::new(typed);
        let added = run(async move || claim.lock().await.add_share(&typed).await).await?;
        Ok(added.into())
    }

    /// Takes guardians' approvals, starts the wait once there are enough shares, and restores once
    /// that is over.
    pub async fn advance(&self) -> Result<ClaimStep> {
        let claim = self.0.clone();
        let mut step = ClaimStep::default();
        match run(async move || claim.lock().await.advance().await).await? {
            sdk::ClaimStep::Gathering(it) => {
                step.gathering = Some(Gathering {
                    link_code: it.link_code,
                    have: it.have as u32,
                    needed: it.needed.map(|needed| needed as u32),
                    problems: it.problems,
                });
            }
            sdk::ClaimStep::Waiting { ready_at } => step.ready_at = Some(ready_at),
            sdk::ClaimStep::Restored(client) => step.client = Some(Arc::new(Client(client))),
        }
        Ok(step)
    }
}
