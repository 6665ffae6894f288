//! The account's recovery code and passphrase.

use heirloom_escrow::RecoveryCode;

use crate::{
    api::{boxing::Boxed, client::Client},
    error::Result,
    flows::{account::recovery, core::Core},
    ledger::trust::escrows,
    model::{RecoveryChange, RecoveryOutcome, RecoverySecret, RecoveryStatus},
    views::status,
};

impl Client {
    /// A new recovery code that the user has yet to save. The device keeps it until
    /// [`Client::code_was_saved`].
    pub async fn unsaved_code(&self) -> Result<Option<RecoveryCode>> {
        fn boxed(core: &Core) -> Boxed<'_, Option<RecoveryCode>> {
            Box::pin(core.db.read(escrows::unsaved_code))
        }
        boxed(&self.core).await
    }

    /// Erases the code from the device, so that whoever steals the device does not get it.
    pub async fn code_was_saved(&self) -> Result<()> {
        fn boxed(core: &Core) -> Boxed<'_, ()> {
            Box::pin(core.db.write(escrows::note_code_saved))
        }
        boxed(&self.core).await
    }

    /// The account's recovery methods and pending changes, as the device last learned them.
    pub async fn recovery_status(&self) -> Result<RecoveryStatus> {
        fn boxed(core: &Core) -> Boxed<'_, RecoveryStatus> {
            Box::pin(core.db.read(status::recovery))
        }
        boxed(&self.core).await
    }

    /// Fetches the account's devices, recovery methods and pending changes, even if the log says
    /// nothing of them.
    pub async fn refresh(&self) -> Result<()> {
        fn boxed(core: &Core) -> Boxed<'_, ()> {
            Box::pin(recovery::refresh(core))
        }
        boxed(&self.core).await
    }

    /// A drill: succeeds if `secret` would restore this account now. It enrols nothing.
    pub async fn check_recovery(&self, secret: &RecoverySecret) -> Result<()> {
        fn boxed<'a>(core: &'a Core, secret: &'a RecoverySecret) -> Boxed<'a, ()> {
            Box::pin(recovery::check(core, secret))
        }
        boxed(&self.core, secret).await
    }

    /// Makes a change: at once with a current secret as `proof`, and otherwise after the server's
    /// recovery delay.
    ///
    /// Even with proof it waits during the hold after a rollback, and if a passphrase would
    /// overrule the code from a device that a passphrase has only just enrolled.
    pub async fn change_recovery(
        &self,
        change: RecoveryChange,
        proof: Option<&RecoverySecret>,
    ) -> Result<RecoveryOutcome> {
        fn boxed<'a>(
            core: &'a Core,
            change: RecoveryChange,
            proof: Option<&'a RecoverySecret>,
        ) -> Boxed<'a, RecoveryOutcome> {
            Box::pin(recovery::change(core, change, proof))
        }
        boxed(&self.core, change, proof).await
    }

    /// Cancels every claim, and every pending change of recovery, whichever device asked. A new
    /// sheet that was waiting is then void.
    pub async fn cancel_recovery_changes(&self) -> Result<()> {
        fn boxed(core: &Core) -> Boxed<'_, ()> {
            Box::pin(recovery::cancel_requests(core))
        }
        boxed(&self.core).await
    }
}
