//! The command from outside: its JSON, its exit codes and its messages.
#![cfg(unix)]

mod accounts;
mod app;
mod chats;
mod cluster;
mod disks;
mod files;
mod format_1;
mod kills;
#[cfg(target_os = "linux")]
mod large_file;
mod looks;
#[cfg(target_os = "linux")]
mod memory;
mod serving;
mod stage;
