//! Hides the types of futures and callbacks, so that flows are not generic over an app's.

use std::sync::Mutex;

use futures_util::future::BoxFuture;

use crate::{error::Result, platform::tasks::lock};

pub(super) type Boxed<'a, T> = BoxFuture<'a, Result<T>>;

/// Lets each try of a flow call the app's callback.
pub(super) fn shareable<T>(callback: impl FnMut(T) + Send) -> impl Fn(T) + Send + Sync {
    let callback = Mutex::new(callback);
    move |value| lock(&callback)(value)
}
