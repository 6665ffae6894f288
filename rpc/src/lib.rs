//! Heirloom's calls, objects and subscriptions, stated once and spoken as JSON-RPC 2.0.
//!
//! This crate turns JSON into calls of the SDK, and their results into JSON. It leaves two things
//! to the program that uses it: a [`Host`] keeps the device's key and runs tasks, and a transport
//! moves the bytes, over a pipe, a socket or a worker's messages.
//! ```text
//! transport -> Lines -> serve -> methods -> calls -> Service -> heirloom-client-core
//!     ^                   |                   |         |
//!     +----- objects -----+-------------------+         +-> Host
//! ```
//!
//! `methods.rs` lists every call and subscription. [`discover`] describes them as an OpenRPC
//! document, from which the TypeScript types are made.

#![warn(missing_docs)]

mod calls;
mod chosen_files;
mod discovery;
mod failure;
mod host;
mod lines;
mod method;
mod methods;
pub mod objects;
mod online;
mod scalars;
mod service;
mod session;
mod subscription;
mod transfers;
mod wire;
pub mod words;

pub use calls::{MessageRef, Outgoing};
pub use chosen_files::ChosenExport;
pub use discovery::{Document, discover};
pub use failure::{Failure, Result};
pub use host::Host;
pub use lines::{LONGEST_CALL, Line, Lines};
pub use scalars::{Id, Secret, Time};
pub use service::Service;
pub use session::serve;
pub use transfers::{Download, Upload};
