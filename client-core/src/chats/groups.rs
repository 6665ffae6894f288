use heirloom_protocol::{AccountId, ConversationId, limits, wire::Role};

use super::{naming::quoted, typed_name};
use crate::{Chat, ChatRef, Client, ErrorKind, Result, code_guard, error::ensure, send::Edit};

/// A change to a group. Each but leaving needs an admin, and brings a new key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum GroupChange {
    /// Adds people by name. They read from their joining on.
    Add(Vec<String>),
    /// Removes members. They keep what they could read before.
    Remove(Vec<String>),
    /// Makes members admins.
    Promote(Vec<String>),
    /// Makes admins plain members.
    Demote(Vec<String>),
    /// Gives the group a new title.
    Rename(String),
    /// Takes this account out.
    Leave,
}

impl Client {
    /// Creates a group with this account as its admin.
    pub async fn create_group(
        &self,
        title: &str,
        names: &[impl AsRef<str> + Sync],
    ) -> Result<Chat> {
        let (title, members) = (checked_title(title)?, self.newcomers(names).await?);
        let id = self
            .extend_conversation(
                ConversationId::default(),
                Edit::FoundGroup { title, members },
            )
            .await?;
        self.chat(id).await
    }

    /// Changes a group, and returns it as it is then.
    pub async fn change_group(
        &self,
        chat: impl Into<ChatRef>,
        change: GroupChange,
    ) -> Result<Chat> {
        let chat = chat.into();
        let id = self.read(move |tx| tx.existing(&chat)).await?;
        let edit = match change {
            GroupChange::Add(names) => Edit::Add(self.newcomers(&names).await?),
            GroupChange::Remove(names) => Edit::Remove(self.members_named(id, names).await?),
            GroupChange::Promote(names) => {
                Edit::SetRole(self.members_named(id, names).await?, Role::Admin)
            }
            GroupChange::Demote(names) => {
                Edit::SetRole(self.members_named(id, names).await?, Role::Member)
            }
            GroupChange::Rename(title) => Edit::Rename(checked_title(&title)?),
            GroupChange::Leave => Edit::Leave,
        };
        // What was written before the change is for those who were members before it. A removal
        // waits for no file.
        match edit {
            Edit::Add(_) | Edit::Leave => self.flush_with_uploads(Some(id)).await?,
            _ => self.flush_ready().await?,
        }
        self.extend_conversation(id, edit).await?;
        self.chat(id).await
    }

    async fn newcomers(&self, names: &[impl AsRef<str> + Sync]) -> Result<Vec<AccountId>> {
        let advice = format!("a group has at most {} members; add fewer", limits::MEMBERS);
        ensure(names.len() <= limits::MEMBERS, ErrorKind::TooLarge, advice)?;
        self.resolve_names(
            names
                .iter()
                .map(|name| typed_name(name.as_ref()))
                .collect::<Result<_>>()?,
        )
        .await
    }

    /// By the names that the chat shows, so that a namesake can be removed too.
    async fn members_named(
        &self,
        id: ConversationId,
        names: Vec<String>,
    ) -> Result<Vec<AccountId>> {
        let members = self.chat(id).await?.members;
        let find = |typed: &String| {
            let name = typed.trim().trim_start_matches('@');
            let member = members
                .iter()
                .find(|member| member.person.name.eq_ignore_ascii_case(name));
            let missing = || {
                let message = format!(
                    "nobody in the group is called {}; check its members",
                    quoted(name)
                );
                crate::Error::new(ErrorKind::NotFound, message)
            };
            member
                .map(|member| member.person.account)
                .ok_or_else(missing)
        };
        names.iter().map(find).collect()
    }
}

fn checked_title(typed: &str) -> Result<String> {
    let title = typed.trim();
    ensure(
        !title.is_empty(),
        ErrorKind::BadInput,
        "the title is empty; give the group one",
    )?;
    code_guard::check_text("the title", title, code_guard::LEAVE_OUT)?;
    let advice = format!(
        "the title is longer than {} bytes; shorten it",
        limits::LABEL_BYTES
    );
    ensure(
        title.len() <= limits::LABEL_BYTES,
        ErrorKind::TooLarge,
        advice,
    )
    .map(|()| title.to_owned())
}
