//! Chats as people use them: naming one, reading it, and acting on its messages.

mod actions;
mod deleting;
mod groups;
mod history;
mod inbox;
mod locating;
mod naming;
mod rendering;

pub use groups::GroupChange;
pub use history::{History, HistoryQuery};
pub use locating::MessageRef;
pub use naming::ChatRef;
pub(crate) use naming::{Resolved, fold_title, typed_name};
pub(crate) use rendering::{content_of, text_of};
