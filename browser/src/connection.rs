//! One tab's JSON-RPC connection. What the lines mean is left to `heirloom-rpc`.

use std::sync::Arc;

use futures_util::stream;
use heirloom_rpc::{Line, Service};
use js_sys::Function;
use tokio::sync::mpsc;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;

/// Freeing it ends its subscriptions. Calls that are running are finished first.
#[wasm_bindgen]
pub struct Connection(mpsc::UnboundedSender<Line>);

impl Connection {
    pub(crate) fn serve(service: Arc<Service>, on_line: Function) -> Self {
        let (calls, mut waiting) = mpsc::unbounded_channel();
        let input = stream::poll_fn(move |context| waiting.poll_recv(context));
        let (output, mut answers) = mpsc::channel::<String>(1);
        spawn_local(heirloom_rpc::serve(service, input, output));
        spawn_local(async move {
            while let Some(answer) = answers.recv().await {
                if on_line.call1(&JsValue::NULL, &answer.into()).is_err() {
                    break;
                }
            }
        });
        Self(calls)
    }
}

#[wasm_bindgen]
impl Connection {
    /// Takes one call or batch.
    pub fn send(&self, line: String) {
        // It fails only once the tab has stopped taking answers.
        let _ = self.0.send(Line::new(line.into_bytes()));
    }
}
