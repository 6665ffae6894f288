//! The objects that calls return and that commands print, each made from the SDK's own.
//!
//! Scripts rely on these fields and on their order. Add fields at the end, and remove none. The doc
//! comments become the descriptions in the OpenRPC document.

mod account;
mod amendment;
mod chat;
mod event;
mod import;
mod message;
mod recovery;
mod shares;
mod standing;

pub use account::*;
pub use amendment::*;
pub use chat::*;
pub use event::*;
pub use import::*;
pub use message::*;
pub use recovery::*;
pub use shares::*;
pub use standing::*;

/// The objects for a list of the SDK's.
pub fn list<'a, Source: 'a, Object: From<&'a Source>>(
    sources: impl IntoIterator<Item = &'a Source>,
) -> Vec<Object> {
    sources.into_iter().map(Object::from).collect()
}
