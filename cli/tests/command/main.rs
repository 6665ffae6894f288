//! The command from outside: its JSON, its exit codes and its messages.
#![cfg(unix)]

mod accounts;
mod app;
mod backups;
mod beside_format_1;
mod chats;
mod cluster;
mod custody;
mod device_keys;
mod disks;
mod family;
mod files;
mod formats;
mod guardians;
mod import;
mod kills;
#[cfg(target_os = "linux")]
mod large_file;
#[cfg(target_os = "linux")]
mod leaks;
mod looks;
#[cfg(target_os = "linux")]
mod memory;
#[cfg(target_os = "linux")]
mod neighbours;
mod networks;
mod operating;
#[cfg(target_os = "linux")]
mod programs;
mod proxies;
mod rollbacks;
mod rpc;
mod serving;
mod shapes;
mod stage;
mod theft;
