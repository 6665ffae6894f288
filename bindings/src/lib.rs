//! The SDK for Swift, Kotlin and Python. It converts and forwards; every decision is made in
//! `heirloom-client-core`.
//!
//! Nothing here is exported as an enum, because a new case would break an exhaustive `switch` or
//! `when`. A set that can grow is a text code beside optional fields. A field that is later added
//! to a record needs a `#[uniffi(default)]`. Secrets are objects or plain arguments and never
//! fields of a record, whose fields the other side prints.

#![cfg(feature = "ffi")]
#![warn(missing_docs)]

mod account;
mod amending;
#[cfg(target_os = "android")]
mod android;
mod chats;
mod claim;
mod client;
mod contacts;
mod error;
mod feed;
mod files;
mod import;
mod linking;
mod live;
mod message;
mod profiles;
mod push;
mod recovery;
mod resuming;
mod runtime;
mod search;
mod secrets;
mod sending;
mod shares;
mod streams;

use heirloom_client_core as sdk;

uniffi::setup_scaffolding!("heirloom");

fn each<T, U: From<T>>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map(U::from).collect()
}
