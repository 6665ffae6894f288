//! The account's life: making it, getting it back, and changing who holds it.
//!
//! Every change is one link, written by `extending.rs`. What the device then believes is left to `trust`.

mod devices;
mod extending;
mod linking;
mod methods;
mod recovery;
mod requests;
mod restore;
mod setup;
mod sign_up;

pub use devices::{AddedMember, Device, Removal};
pub use linking::{Approval, DeviceLink};
pub use methods::RecoverySecret;
pub use recovery::{RecoveryChange, RecoveryOutcome, RecoveryStatus};
pub use requests::PendingChange;
pub(crate) use requests::describe_change;
pub use restore::Restore;
pub(crate) use setup::Fetched;
pub use sign_up::SignUp;
