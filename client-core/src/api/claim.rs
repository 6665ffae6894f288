//! Getting a device with shares: through guardians, or as an heir.

use std::{fmt, time::SystemTime};

use crate::{
    api::{boxing::Boxed, client::Client},
    error::Result,
    flows::account::claiming::{self, Claiming, Step},
    model::{AddedShare, ClaimRequest, Gathering, Options},
    timestamp::system_time,
};

/// A new device on its way into an account. It takes days or weeks, and is stored in the device's
/// folder, so keep the folder's key.
pub struct Claim(Claiming);

/// How far a claim has come. These three are all that there will be.
#[derive(Debug)]
pub enum ClaimStep {
    /// Shares are lacking. Show the link code, and advance again every few seconds.
    Gathering(Gathering),
    /// There are enough, and the account's devices have been told.
    Waiting {
        /// When to advance again.
        ready_at: SystemTime,
    },
    /// The device is usable, as after [`Client::restore`]. Through guardians it has a new
    /// [`Client::unsaved_code`]. An heir's [`Client::is_reader`].
    Restored(Client),
}

impl Claim {
    /// Begins a claim, or goes on with the folder's if that is for the same name and role.
    pub async fn open(options: Options, request: ClaimRequest) -> Result<Self> {
        fn boxed(options: Options, request: ClaimRequest) -> Boxed<'static, Claiming> {
            Box::pin(Claiming::open(options, request))
        }
        boxed(options, request).await.map(Self)
    }

    /// The request with which to go on, if the folder has a claim. It needs no network.
    pub async fn stored(options: Options) -> Result<Option<ClaimRequest>> {
        fn boxed(options: Options) -> Boxed<'static, Option<ClaimRequest>> {
            Box::pin(claiming::stored_request(options))
        }
        boxed(options).await
    }

    /// Adds a share as typed or pasted, a whole sheet included, and repairs small typos. A wrong
    /// one fails with the reason, and changes nothing.
    pub async fn add_share(&mut self, typed: &str) -> Result<AddedShare> {
        fn boxed<'a>(claiming: &'a mut Claiming, typed: &'a str) -> Boxed<'a, AddedShare> {
            Box::pin(claiming.add_share(typed))
        }
        boxed(&mut self.0, typed).await
    }

    /// Does all that can be done now: takes guardians' approvals, starts the wait once there are
    /// enough shares, and restores once that is over.
    pub async fn advance(&mut self) -> Result<ClaimStep> {
        fn boxed(claiming: &mut Claiming) -> Boxed<'_, Step> {
            Box::pin(claiming.advance())
        }
        Ok(match boxed(&mut self.0).await? {
            Step::Gathering(gathering) => ClaimStep::Gathering(gathering),
            Step::Waiting { ready_at } => ClaimStep::Waiting {
                ready_at: system_time(ready_at),
            },
            Step::Entered(core) => ClaimStep::Restored(Client::new(*core)),
        })
    }
}

impl fmt::Debug for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Claim(..)")
    }
}
