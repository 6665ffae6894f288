//! A device as a scenario uses it: the SDK, with verbs that panic on failure.

use std::{ops::Deref, time::Duration};

use heirloom_client_core::{
    Chat, ChatRef, Client, Content, ConversationId, DatabaseKey, Draft, Event, HistoryQuery,
    Listen, Listener, Message, NoticeKind, Options, ProblemKind, RecoverySecret, SignUp,
};
use heirloom_protocol::Clock;
use tempfile::TempDir;

use crate::until;

/// A device's folder and its key.
pub struct Folder {
    pub directory: TempDir,
    pub key: [u8; 32],
}

impl Folder {
    pub(crate) fn new() -> Self {
        Self {
            directory: tempfile::tempdir().unwrap(),
            key: *DatabaseKey::generate().expose_secret(),
        }
    }

    pub fn options(&self) -> Options {
        Options::new(
            self.directory.path(),
            DatabaseKey::from_bytes(&self.key).unwrap(),
        )
    }
}

/// One device, with everyday verbs that must succeed.
pub struct Phone {
    pub client: Client,
    /// The account's recovery sheet.
    pub code: String,
    pub folder: Folder,
}

impl Deref for Phone {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Phone {
    pub async fn sign_up(request: SignUp) -> heirloom_client_core::Result<Self> {
        let folder = Folder::new();
        let client = Client::sign_up(folder.options(), request).await?;
        let code = client
            .unsaved_code()
            .await?
            .map(|code| code.expose_secret().to_string())
            .unwrap_or_default();
        client.code_was_saved().await?;
        Ok(Self {
            client,
            code,
            folder,
        })
    }

    pub fn blank_folder() -> Folder {
        Folder::new()
    }

    /// Wipes the device. Only the sheet is left.
    pub async fn is_lost(self) -> String {
        self.close().await;
        self.code
    }

    pub fn secret(&self) -> RecoverySecret {
        RecoverySecret::code(&self.code).unwrap()
    }

    pub async fn restart(&mut self) {
        self.restart_with(Clock::default(), Duration::from_secs(25))
            .await;
    }

    pub async fn restart_with(&mut self, clock: Clock, ping_interval: Duration) {
        self.close().await;
        self.client = Client::open(self.folder.options().with_time(clock, ping_interval))
            .await
            .unwrap();
    }

    /// A second device with the same keys and data.
    pub async fn copy(&mut self) -> Phone {
        self.close().await;
        let folder = Folder {
            key: self.folder.key,
            ..Folder::new()
        };
        std::fs::copy(
            self.folder.directory.path().join("device.db"),
            folder.directory.path().join("device.db"),
        )
        .unwrap();
        if let Ok(sealed_files) =
            std::fs::read_dir(self.folder.directory.path().join("device.spool"))
        {
            let spool = folder.directory.path().join("device.spool");
            std::fs::create_dir(&spool).unwrap();
            for file in sealed_files.map(Result::unwrap) {
                std::fs::copy(file.path(), spool.join(file.file_name())).unwrap();
            }
        }
        self.restart().await;
        Phone {
            client: Client::open(folder.options()).await.unwrap(),
            code: self.code.clone(),
            folder,
        }
    }

    /// Returns the message's sequence.
    pub async fn tells(&self, chat: impl Into<ChatRef>, draft: impl Into<Draft>) -> u64 {
        self.catch_up().await.unwrap();
        self.send(chat, draft).await.unwrap().seq
    }

    /// Sends "0", "1" and so on.
    pub async fn counts_to(&self, chat: impl Into<ChatRef>, count: usize) -> Vec<String> {
        let (chat, texts): (ChatRef, Vec<_>) = (
            chat.into(),
            (0..count).map(|number| number.to_string()).collect(),
        );
        let ids = self
            .queue_all(
                texts
                    .iter()
                    .map(|text| (chat.clone(), text.as_str().into()))
                    .collect(),
            )
            .await
            .unwrap();
        self.deliver(&ids, |_| {}).await.unwrap();
        texts
    }

    pub async fn founds(&self, title: &str, names: &[&str]) -> ConversationId {
        self.create_group(title, names).await.unwrap().conversation
    }

    /// Everything in a chat, having caught up.
    pub async fn messages(&self, chat: impl Into<ChatRef>) -> Vec<Message> {
        self.catch_up().await.unwrap();
        self.history(chat, HistoryQuery::all())
            .await
            .unwrap()
            .messages
    }

    /// A chat's texts, with deleted and unreadable messages in angle brackets, and no events.
    pub async fn reads(&self, chat: impl Into<ChatRef>) -> Vec<String> {
        let line = |message: Message| match &message.content {
            Content::Event(_) => None,
            Content::Deleted => Some("<deleted>".into()),
            Content::Unreadable(problem) => Some(format!("<{}>", problem.code())),
            _ => message.text().map(String::from),
        };
        self.messages(chat)
            .await
            .into_iter()
            .filter_map(line)
            .collect()
    }

    /// Each reaction to a message, as its emoji and then its people's names.
    pub async fn sees_reactions(&self, chat: impl Into<ChatRef>, seq: u64) -> Vec<String> {
        let messages = self.messages(chat).await;
        let message = messages.iter().find(|it| it.seq == Some(seq)).unwrap();
        let mut lines = Vec::new();
        for reaction in &message.reactions {
            let names: Vec<_> = reaction.by.iter().map(|it| it.name.as_str()).collect();
            lines.push(format!("{} {}", reaction.emoji, names.join(" ")));
        }
        lines
    }

    /// A chat as the inbox has it, having caught up.
    pub async fn looks_at(&self, chat: impl Into<ChatRef>) -> Chat {
        self.catch_up().await.unwrap();
        self.chat(chat).await.unwrap()
    }

    pub async fn sends_file(&self, chat: impl Into<ChatRef>, path: std::path::PathBuf) -> u64 {
        self.tells(
            chat,
            Draft::file(heirloom_client_core::Attachment::new(path)),
        )
        .await
    }

    /// The bytes of a message's file.
    pub async fn opens(
        &self,
        chat: impl Into<ChatRef>,
        seq: u64,
    ) -> heirloom_client_core::Result<Vec<u8>> {
        self.catch_up().await?;
        let folder = tempfile::tempdir().unwrap();
        Ok(std::fs::read(self.save_file(chat, seq, folder.path(), |_| {}).await?).unwrap())
    }

    pub async fn finds(&self, query: &str) -> Vec<String> {
        let hits = self
            .search(heirloom_client_core::Search::new(query).limit(usize::MAX))
            .await
            .unwrap()
            .hits;
        hits.iter()
            .map(|hit| hit.message.text().unwrap().to_owned())
            .collect()
    }

    /// The kinds of notice since the last time.
    pub async fn is_told(&self) -> Vec<NoticeKind> {
        self.take_notices()
            .await
            .unwrap()
            .iter()
            .map(|notice| notice.kind)
            .collect()
    }

    /// What is wrong with what the device has fetched, having fetched everything.
    pub async fn damage(&self) -> Vec<ProblemKind> {
        self.finish_restore(|_| {})
            .await
            .unwrap()
            .damaged
            .iter()
            .map(|problem| problem.kind)
            .collect()
    }

    /// What `verify` finds on the server now.
    pub async fn verifies(&self) -> Vec<ProblemKind> {
        self.verify(None)
            .await
            .unwrap()
            .iter()
            .flat_map(|chat| &chat.problems)
            .map(|problem| problem.kind)
            .collect()
    }

    pub async fn goes_online(&self, listen: Listen) -> Listener {
        let mut listener = self.listen(listen);
        until(&mut listener, |_, event| {
            (event == Event::Ready).then_some(())
        })
        .await;
        listener
    }
}
