//! `rpc`: carries JSON-RPC over stdin and stdout. What the lines mean is left to `heirloom-rpc`.

use std::{
    io::{self, Read, Write},
    thread,
};

use futures_util::stream;
use heirloom_rpc::{Line, Lines};
use tokio::sync::mpsc;
use zeroize::{Zeroize, Zeroizing};

use crate::{
    failure::{Failure, Outcome},
    home::Home,
    host,
    output::{escaped, output_failure},
};

/// Larger than the standard library's own buffer, which is then bypassed and keeps no secret.
const PIECE_BYTES: usize = 64 << 10;

pub(super) async fn rpc(mut home: Home) -> Outcome {
    if home.reads_password_from_stdin() {
        let advice = "`rpc` reads its calls from stdin; give the device password in another file";
        return Err(Failure::usage(advice));
    }
    // A program is at the other end, so nobody would answer a prompt.
    home.out.json = true;
    let service = host::service_for_parent(&home);
    host::open(&service, &home).await?;

    let (to_session, mut calls) = mpsc::channel(1);
    let (to_stdout, answers) = mpsc::channel(1);
    // A read cannot be interrupted, so it gets a thread that the runtime does not wait for.
    let reader = thread::spawn(move || read_calls(&to_session));
    let writer = tokio::task::spawn_blocking(move || write_answers(answers));
    let input = stream::poll_fn(|context| calls.poll_recv(context));
    heirloom_rpc::serve(service.clone(), input, to_stdout).await;
    service.close().await;

    let written = writer.await.unwrap_or_else(|error| Err(error.into()));
    written.map_err(output_failure)?;
    // The output is still open, so the session ended because the reader did.
    match reader.join() {
        Ok(Err(error)) => Err(Failure::file("standard input".as_ref(), error)),
        _ => Ok(()),
    }
}

fn read_calls(session: &mpsc::Sender<Line>) -> io::Result<()> {
    let mut lines = Lines::default();
    let mut piece = Zeroizing::new(vec![0; PIECE_BYTES]);
    loop {
        let length = match io::stdin().read(&mut piece) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            length => length?,
        };
        let complete = match length {
            0 => Vec::from_iter(lines.finish()),
            _ => lines.push(&piece[..length]),
        };
        for line in complete {
            if session.blocking_send(line).is_err() {
                return Ok(());
            }
        }
        piece[..length].zeroize();
        if length == 0 {
            return Ok(());
        }
    }
}

fn write_answers(mut answers: mpsc::Receiver<String>) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    while let Some(answer) = answers.blocking_recv() {
        writeln!(stdout, "{}", escaped(&answer))?;
        stdout.flush()?;
    }
    Ok(())
}
