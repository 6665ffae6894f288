//! The command from outside: its JSON, its exit codes and its messages.
#![cfg(unix)]

mod accounts;
mod app;
mod chats;
mod cluster;
mod custody;
mod device_keys;
mod disks;
mod files;
mod format_1;
mod kills;
#[cfg(target_os = "linux")]
mod large_file;
#[cfg(target_os = "linux")]
mod leaks;
mod looks;
#[cfg(target_os = "linux")]
mod memory;
mod networks;
mod proxies;
mod rollbacks;
mod rpc;
mod serving;
mod shapes;
mod stage;
mod theft;
