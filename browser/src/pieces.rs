//! Turns what the SDK writes into pieces for a script, which takes them at its own pace.

use std::{
    io::{self, Write},
    pin::pin,
};

use heirloom_rpc::{Failure, Result};
use js_sys::{Function, Promise, Uint8Array};
use tokio::sync::mpsc;
use wasm_bindgen::{JsCast, JsValue};
use zeroize::Zeroizing;

/// A writer that never blocks.
pub(crate) struct Pieces(mpsc::UnboundedSender<Zeroizing<Vec<u8>>>);

impl Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .send(bytes.to_vec().into())
            .map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives `on_piece` whatever `work` writes, and waits each time for the promise that it returns.
pub(crate) async fn stream<T>(
    on_piece: &Function,
    work: impl AsyncFnOnce(Pieces) -> Result<T>,
) -> Result<T> {
    let (sender, mut pieces) = mpsc::unbounded_channel();
    let mut work = pin!(work(Pieces(sender)));
    // The work moves only while this loop polls it, so a slow reader holds it back.
    let output = loop {
        tokio::select! {
            biased;
            Some(piece) = pieces.recv() => pass_on(&piece, on_piece).await?,
            outcome = &mut work => break outcome?,
        }
    };
    while let Ok(piece) = pieces.try_recv() {
        pass_on(&piece, on_piece).await?;
    }
    Ok(output)
}

async fn pass_on(piece: &[u8], on_piece: &Function) -> Result {
    let cancelled = |_| Failure::new("cancelled", "nobody is waiting for the file any more");
    let taken = on_piece.call1(&JsValue::NULL, &Uint8Array::from(piece));
    let taken: Promise = taken.map_err(cancelled)?.unchecked_into();
    taken.await.map(drop).map_err(cancelled)
}
