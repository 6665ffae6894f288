//! `save` and `export`.

use std::{fs, path::Path};

use heirloom_client_core::{Chat, Content, ErrorKind, HistoryQuery, Message};
use heirloom_rpc::words::{count, export};

use super::Context;
use crate::{
    args::OneMessage,
    failure::{Exit, Failure, Outcome},
    objects::{Export, Saved},
    output::inline,
};

#[derive(Default)]
struct Exported {
    messages: usize,
    files: usize,
    /// Files that were not fetched, and why, if one was damaged.
    lacking: (usize, Option<Failure>),
}

impl Context {
    pub(super) async fn save(&self, OneMessage { chat, seq }: OneMessage, to: &Path) -> Outcome {
        let (message, _) = self.meant(&chat, seq).await?;
        let saved = self
            .client
            .save_file(
                message.conversation,
                &message,
                to,
                self.out.bytes_bar("Downloading"),
            )
            .await;
        let path = saved.map_err(|error| {
            Failure::from(error).if_waiting("The same command goes on from here")
        })?;
        let path = std::path::absolute(&path)
            .unwrap_or(path)
            .to_string_lossy()
            .into_owned();
        self.out.show(Saved { path: &path }, || {
            format!("Saved as {}", inline(&path))
        })
    }

    pub(super) async fn export(&self, to: &Path, chat: Option<String>) -> Outcome {
        let is_online = self.catch_up_if_possible().await?;
        let chats = match chat {
            Some(chat) => vec![self.client.chat(&chat).await?],
            None => self.client.inbox().await?,
        };
        crate::home::private_folder(to).map_err(|error| Failure::file(to, error))?;
        if fs::read_dir(to)
            .map_err(|error| Failure::file(to, error))?
            .next()
            .is_some()
        {
            return Err(Failure::refused(
                "file",
                format!(
                    "{} is not empty, and nothing was written; give a new folder",
                    to.display()
                ),
            ));
        }
        let mut exported = Exported::default();
        for chat in &chats {
            let folder = to.join(export::folder_name(chat));
            self.export_chat(chat, &folder, is_online, &mut exported)
                .await?;
        }
        let Exported {
            messages,
            files,
            lacking: (lacking, reason),
        } = exported;
        let object = Export {
            path: &to.to_string_lossy(),
            chats: chats.len(),
            messages,
            files,
            files_lacking: lacking,
        };
        self.out.show(object, || {
            let (chats, messages, files) = (
                count(chats.len(), "chat"),
                count(messages, "message"),
                count(files, "file"),
            );
            format!(
                "Wrote {chats}, with {messages} and {files}, to {}. None of it is encrypted.",
                to.display()
            )
        })?;
        match reason {
            Some(reason) => Err(Failure {
                message: format!(
                    "{} lacking, and the rest is written: {}",
                    count(lacking, "file"),
                    reason.message
                ),
                ..reason
            }),
            None if lacking > 0 => {
                self.out.warn(
                    "incomplete",
                    format_args!(
                        "{} left out, because files are fetched from the server",
                        count(lacking, "file")
                    ),
                );
                Ok(())
            }
            None => Ok(()),
        }
    }

    async fn export_chat(
        &self,
        chat: &Chat,
        folder: &Path,
        is_online: bool,
        exported: &mut Exported,
    ) -> Outcome {
        let query = if is_online {
            HistoryQuery::all()
        } else {
            HistoryQuery::all().offline()
        };
        let history = self.client.history(chat.conversation, query).await?;
        if !history.is_complete {
            self.out.warn(
                "incomplete",
                "history is still arriving, so some messages are left out; run `heirloom sync`, and export again",
            );
        }
        let unwritable = |error| Failure::file(folder, error);
        fs::create_dir(folder).map_err(unwritable)?;
        let mut entries = Vec::new();
        for message in &history.messages {
            let mut saved_as = None;
            if matches!(message.content, Content::File(_)) {
                if is_online {
                    saved_as = self.export_file(message, folder, exported).await?;
                }
                match saved_as {
                    Some(_) => exported.files += 1,
                    None => exported.lacking.0 += 1,
                }
            }
            entries.push(export::Entry { message, saved_as });
        }
        exported.messages += entries.len();
        for (name, text) in export::documents(chat, &entries) {
            fs::write(folder.join(name), text).map_err(unwritable)?;
        }
        Ok(())
    }

    /// The name that it was saved under, unless the server's copy is damaged.
    async fn export_file(
        &self,
        message: &Message,
        folder: &Path,
        exported: &mut Exported,
    ) -> Outcome<Option<String>> {
        match self
            .client
            .save_file(
                message.conversation,
                message,
                &folder.join(export::FILES),
                self.out.bytes_bar("Downloading"),
            )
            .await
        {
            Ok(path) => Ok(path
                .file_name()
                .map(|name| name.to_string_lossy().into_owned())),
            Err(error) if matches!(error.kind(), ErrorKind::Tampered | ErrorKind::NotFound) => {
                exported.lacking.1 = Some(Failure::new(Exit::Unverified, "damaged", error));
                Ok(None)
            }
            Err(error) => Err(Failure::from(error)
                .if_waiting("The export is not whole; run it again into a new folder")),
        }
    }
}
