//! Checks the shape of this crate's source: its layers, and its public API.

mod layers;
mod public_api;
mod source;
