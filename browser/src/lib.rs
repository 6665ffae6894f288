//! A Heirloom device in a browser's worker: the SDK and its JSON-RPC API, as WebAssembly.
//!
//! This crate is to a worker what the command's `host.rs` and `app/` are to a process. It keeps the
//! device's key, and carries lines and files. Sharing the device between tabs is left to
//! `web/js/browser`. Whatever it throws is a failure of the API, as JSON.

#![cfg(target_family = "wasm")]

mod connection;
mod device;
mod export;
mod files;
mod host;
mod key;
mod pieces;
mod qr;
mod web_crypto;
