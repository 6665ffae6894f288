//! The public methods. Each converts its arguments, and calls one flow or reads one view.
//!
//! Each boxes its future in an inner function. The body of an `async fn` is compiled in the crate
//! that awaits it, with everything that it awaits in turn. The inner function is neither async nor
//! generic, so the flow behind it is compiled once, here, and not again in every app.

mod account;
mod amendments;
mod boxing;
mod chats;
mod claim;
mod client;
mod contacts;
mod devices;
mod files;
mod import;
mod live;
mod options;
mod outbox;
mod profiles;
mod recovery;
mod resuming;
mod setup;
mod shares;
mod tidying;

pub use claim::{Claim, ClaimStep};
pub use client::Client;
pub use live::{Listener, Watch};
pub use setup::{Approval, DeviceLink};
pub use shares::ClaimApproval;
