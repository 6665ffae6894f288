use heirloom_protocol::{ConversationId, wire};

use crate::{
    Chat, ChatRef, Client, HistoryQuery, Member, Result, Role, store::Tx, trust::vault::Key,
};

impl Client {
    /// Every chat, most recently active first. It reads the device only.
    pub async fn inbox(&self) -> Result<Vec<Chat>> {
        self.read(|tx| tx.inbox()).await
    }

    /// One chat. It reads the device only.
    pub async fn chat(&self, chat: impl Into<ChatRef>) -> Result<Chat> {
        let chat = chat.into();
        self.read(move |tx| tx.chat(tx.existing(&chat)?)).await
    }
}

impl Tx<'_> {
    pub(crate) fn inbox(&self) -> Result<Vec<Chat>> {
        let ids = self.all(
            "SELECT id FROM conversations WHERE active_at IS NOT NULL ORDER BY active_at DESC, id",
            &[],
        )?;
        ids.into_iter().map(|id| self.chat(id)).collect()
    }

    fn chat(&self, conversation: ConversationId) -> Result<Chat> {
        let chain = self.known_conversation(conversation)?;
        let mut members = Vec::new();
        for (account, seat) in chain.members() {
            let role = if seat.role == wire::Role::Admin {
                Role::Admin
            } else {
                Role::Member
            };
            members.push(Member {
                person: self.person(account)?,
                role,
            });
        }
        members.sort_by(|one, other| one.person.name.cmp(&other.person.name));

        Ok(Chat {
            conversation,
            title: self.title(conversation)?,
            is_group: !chain.is_direct(),
            is_member: self
                .conversation(conversation)?
                .is_some_and(|chain| chain.seat(self.me.account).is_some()),
            is_muted: self.vault_has(Key::Mute(conversation))?,
            members,
            last_seq: self.last_seq(conversation)?,
            unread: self.count_unread(conversation)?,
            last: self.history(conversation, HistoryQuery::newest(1))?.0.pop(),
        })
    }
}
