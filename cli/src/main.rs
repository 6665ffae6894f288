//! The `heirloom` command. It parses, prompts and prints; the work is done by the SDK and the
//! server crate.

mod app;
mod args;
mod commands;
mod failure;
mod home;
mod host;
mod input;
mod objects;
mod output;
mod sheet;

use std::process::ExitCode;

use clap::Parser;
use heirloom_rpc::words::{lines, text};
use tracing_subscriber::EnvFilter;

use crate::{
    args::{Cli, Command},
    failure::Failure,
    output::Output,
};

/// The server frees on one thread what it allocated on another, at which the system's allocator is
/// slow. It does not replace C's `malloc`: a preloaded library such as faketime calls that before
/// this allocator is ready.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let json = std::env::args_os()
                .take_while(|word| word != "--")
                .any(|word| word == "--json");
            if !json || !error.use_stderr() {
                error.exit();
            }
            return Output { json, yes: false }.fail(&Failure::usage(
                error
                    .render()
                    .to_string()
                    .trim_start_matches("error: ")
                    .trim(),
            ));
        }
    };
    let (out, is_server) = (
        Output {
            json: cli.json,
            yes: cli.yes,
        },
        matches!(
            cli.command,
            Command::Up(_) | Command::Serve(_) | Command::App(_)
        ),
    );
    if let Some(filter) = std::env::var("HEIRLOOM_LOG")
        .ok()
        .or(is_server.then(|| "warn".into()))
    {
        // The WebSocket library would log whole frames, and links in them carry names.
        // The PostgreSQL library would log a malformed line of `.pgpass`, password and all.
        let filter = EnvFilter::new(format!(
            "{filter},tungstenite=off,sqlx_postgres::options=off"
        ));
        tracing_subscriber::fmt()
            .json()
            .with_env_filter(filter)
            .with_writer(std::io::stderr)
            .init();
    }
    let mut builder = if is_server {
        tokio::runtime::Builder::new_multi_thread()
    } else {
        tokio::runtime::Builder::new_current_thread()
    };
    let runtime = builder
        .enable_all()
        .build()
        .map_err(|error| Failure::refused("system", format!("cannot start: {error}")));
    match runtime.and_then(|runtime| runtime.block_on(commands::run(cli, out))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => out.fail(&failure),
    }
}
