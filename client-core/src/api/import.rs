//! Bringing in the history of another messenger.

use crate::{
    api::{
        boxing::{Boxed, shareable},
        client::Client,
    },
    error::Result,
    flows::{chats::importing, context::Callback, core::Core},
    model::{Import, ImportedChat, Progress},
};

impl Client {
    /// Makes a group of each chat in an export, with this account as its only member.
    ///
    /// It adds only what the account lacks, so the same call resumes an import that was cut short,
    /// or takes in a later export. The whole export is read before anything is added, so a refusal
    /// of its dates changes nothing. A damaged chat is reported, and the others are imported.
    ///
    /// Progress is in messages. Its `total` is 0 during that first reading.
    pub async fn import(
        &self,
        import: Import,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<Vec<ImportedChat>> {
        fn boxed<'a>(
            core: &'a Core,
            import: Import,
            progress: Callback<'a, Progress>,
        ) -> Boxed<'a, Vec<ImportedChat>> {
            Box::pin(importing::import(core, import, progress))
        }
        boxed(&self.core, import, &shareable(progress)).await
    }
}
