//! The events of a browser's object, as a queue that a task can wait on.

use tokio::sync::mpsc;
use wasm_bindgen::{JsCast, JsValue, closure::Closure};
use web_sys::{Event, EventTarget};

use crate::error::Error;

/// It stops listening when it is dropped.
pub(crate) struct Events {
    queue: mpsc::UnboundedReceiver<Event>,
    listener: Closure<dyn Fn(Event)>,
    sources: Vec<(EventTarget, &'static str)>,
}

impl Events {
    pub(crate) fn new() -> Self {
        let (sender, queue) = mpsc::unbounded_channel();
        Self {
            queue,
            listener: Closure::new(move |event| drop(sender.send(event))),
            sources: Vec::new(),
        }
    }

    pub(crate) fn listen(&mut self, target: &EventTarget, kinds: &[&'static str]) {
        for kind in kinds {
            // Adding a listener throws only for an argument of the wrong type.
            let _ = target
                .add_event_listener_with_callback(kind, self.listener.as_ref().unchecked_ref());
            self.sources.push((target.clone(), kind));
        }
    }

    /// Cancelling it loses no event.
    pub(crate) async fn next(&mut self) -> Event {
        let event = self.queue.recv().await;
        event.expect("the listener, which holds the sender, lives as long as the queue")
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        for (target, kind) in &self.sources {
            let _ = target
                .remove_event_listener_with_callback(kind, self.listener.as_ref().unchecked_ref());
        }
    }
}

/// The error for an exception of the browser's, such as for an address that its policy forbids.
pub(crate) fn forbidden(_: JsValue) -> Error {
    Error::unreachable("the browser does not let this app connect there")
}
