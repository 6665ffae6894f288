//! Scenarios across the SDK and a real server. One binary, so that it links once.

mod chain_rules;
mod contacts;
mod delivery;
mod devices;
mod docs;
mod files;
mod flipped_bytes;
mod groups;
mod healing;
mod live;
mod lying_about_keys;
mod lying_about_losses;
mod lying_about_rows;
mod messages;
mod model;
mod moving;
mod nodes;
mod operating;
mod photos;
mod push;
mod recovery;
mod restore;
mod search;
mod services;
mod simulation;
mod vectors;
