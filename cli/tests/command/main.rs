//! The command from outside: its JSON, its exit codes and its messages.
#![cfg(unix)]

mod accounts;
mod chats;
mod serving;
mod stage;
