//! The command from outside: its JSON, its exit codes and its messages.
#![cfg(unix)]

mod accounts;
mod app;
mod chats;
mod cluster;
mod files;
#[cfg(target_os = "linux")]
mod large_file;
mod looks;
mod serving;
mod stage;
