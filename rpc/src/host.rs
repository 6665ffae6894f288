//! What this crate needs of the program around it: a place for a device, tasks, and time.

use std::time::Duration;

use futures_util::future::BoxFuture;
use heirloom_client_core::Options;

use crate::{Result, objects::LocalServer};

/// Where one device lives.
pub trait Host: Send + Sync {
    /// The options that open the device which is here, if one is.
    fn stored_device(&self) -> BoxFuture<'_, Result<Option<Options>>>;

    /// The options of a device that is about to be set up. This makes and keeps its key.
    fn new_device(&self) -> BoxFuture<'_, Result<Options>>;

    /// Discards the key of a device whose database is gone.
    fn forget_device(&self);

    /// Where the device is stored, in words for its user.
    fn location(&self) -> String;

    /// The server that runs in the same program, if one does.
    fn local_server(&self) -> Option<LocalServer>;

    /// Remembers that the newcomer's tour of the local server is over.
    fn end_tour(&self) -> Result;

    /// Whether a caller may name a path on this machine. A page may not, since it could otherwise
    /// read files that the user never chose.
    fn may_read_paths(&self) -> bool {
        false
    }

    /// Runs a task in the background.
    fn spawn(&self, task: BoxFuture<'static, ()>);

    /// Waits for this long.
    fn sleep(&self, time: Duration) -> BoxFuture<'static, ()>;
}
