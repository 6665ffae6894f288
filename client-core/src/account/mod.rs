//! The account's life: making it, getting it back, and changing who holds it.
//!
//! Every change is one link, written by `extending.rs`. What the device then believes is left to
//! `trust`.

mod completion;
mod devices;
mod ending;
mod extending;
mod linking;
mod methods;
mod recovery;
mod requests;
mod restore;
mod setup;
mod sign_up;
mod status;
mod taking_back;

pub(crate) use devices::no_such_device;
pub use devices::{AddedMember, Device, Removal};
pub use ending::Leaving;
pub use linking::{Approval, DeviceLink};
pub use methods::RecoverySecret;
pub use recovery::{RecoveryChange, RecoveryOutcome};
pub use requests::PendingChange;

pub use restore::Restore;
pub(crate) use setup::Fetched;
pub use sign_up::SignUp;
pub use status::{BrokenMethod, RecoveryStatus};
pub use taking_back::TakeBack;
