//! Reads a view again whenever it may have changed. Bringing in new messages is left to a listener.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use heirloom_protocol::{ConversationId, conversation::direct_id};
use tokio::sync::watch;

use crate::{
    error::Result,
    flows::core::Core,
    ledger::trust::{
        chat_names::{self, Resolved},
        names,
    },
    model::{Chat, ChatRef, HistoryQuery, Person, Timeline},
    platform::{
        tasks::lock,
        time::{self, Instant},
    },
    store::Tx,
    views::{history, inbox, messages, unread},
};

/// Another process's writes, and typing that runs out, wake nobody, so they are looked for this
/// often.
const POLL: Duration = Duration::from_secs(1);

type View<T> = Arc<dyn Fn(&Tx) -> Result<T> + Send + Sync>;

pub(crate) struct Watcher<T> {
    core: Arc<Core>,
    view: View<T>,
    changes: watch::Receiver<()>,
    last: Option<T>,
}

impl<T: Clone + PartialEq + Send + 'static> Watcher<T> {
    fn new(core: Arc<Core>, view: impl Fn(&Tx) -> Result<T> + Send + Sync + 'static) -> Self {
        Self {
            changes: core.db.changes(),
            core,
            view: Arc::new(view),
            last: None,
        }
    }

    pub(crate) async fn next(&mut self) -> Result<T> {
        loop {
            self.changes.mark_unchanged();
            let seen = Unannounced::read(&self.core).await?;
            let view = self.view.clone();
            let current = self.core.db.read(move |tx| view(tx)).await?;
            if self.last.as_ref() != Some(&current) {
                self.last = Some(current.clone());
                return Ok(current);
            }
            self.wait_for_change(seen).await?;
        }
    }

    async fn wait_for_change(&mut self, seen: Unannounced) -> Result<()> {
        loop {
            let db = &self.core.db;
            let was_announced = tokio::select! {
                () = db.closed() => return Err(db.closed_error()),
                waited = time::timeout(POLL, self.changes.changed()) => waited.is_some(),
            };
            if was_announced || Unannounced::read(&self.core).await? != seen {
                return Ok(());
            }
        }
    }
}

/// What a view depends on, and may change with no announcement.
#[derive(PartialEq)]
struct Unannounced {
    data_version: u64,
    typists: usize,
}

impl Unannounced {
    async fn read(core: &Core) -> Result<Self> {
        let data_version = core.db.read(|tx| tx.data_version()).await?;
        let now = Instant::now();
        let typing = lock(&core.presence.typing);
        Ok(Self {
            data_version,
            typists: typing.values().filter(|until| **until > now).count(),
        })
    }
}

pub(crate) fn inbox(core: Arc<Core>) -> Watcher<Vec<Chat>> {
    Watcher::new(core, inbox::chats)
}

pub(crate) async fn timeline(
    core: Arc<Core>,
    chat: ChatRef,
    limit: u64,
) -> Result<Watcher<Timeline>> {
    let (chat, id) = core.db.read(move |tx| fix(tx, &chat)).await?;
    let open_chat = OpenChat {
        core: core.clone(),
        id: OnceLock::new(),
    };
    if let Some(id) = id {
        open_chat.set_id(id);
    }
    Ok(Watcher::new(core, move |tx| {
        let chat = chat_names::resolve(tx, &chat)?;
        let mut timeline = Timeline {
            messages: Vec::new(),
            typing: Vec::new(),
            first_unread: None,
        };
        if let Resolved::Chat(id) = chat {
            open_chat.set_id(id);
            timeline.messages = history::read(tx, id, HistoryQuery::newest(limit))?.messages;
            timeline.first_unread = unread::first(tx, id)?.seq();
            timeline.typing = typists(tx, &open_chat.core, id)?;
        }
        timeline.messages.extend(messages::queued_in(tx, &chat)?);
        Ok(timeline)
    }))
}

/// Names the chat in a way that a later rename or namesake cannot move, and gives its id if that is
/// known yet.
fn fix(tx: &Tx, chat: &ChatRef) -> Result<(ChatRef, Option<ConversationId>)> {
    match chat_names::resolve(tx, chat)? {
        Resolved::Chat(id) => Ok((id.into(), Some(id))),
        Resolved::Stranger(name) => {
            let peer = names::account_named(tx, name.as_str())?;
            Ok((
                format!("@{name}").into(),
                peer.map(|peer| direct_id(tx.me.account, peer)),
            ))
        }
    }
}

fn typists(tx: &Tx, core: &Core, id: ConversationId) -> Result<Vec<Person>> {
    let now = Instant::now();
    let typing = lock(&core.presence.typing).clone();
    let mut people = Vec::new();
    for ((conversation, account), until) in typing {
        if conversation == id && until > now {
            people.push(names::person(tx, account)?);
        }
    }
    people.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(people)
}

/// Has the server deliver a chat's typing, from when the chat's id is known until this is dropped.
struct OpenChat {
    core: Arc<Core>,
    id: OnceLock<ConversationId>,
}

impl OpenChat {
    fn set_id(&self, id: ConversationId) {
        if self.id.set(id).is_ok() {
            self.core
                .presence
                .watched
                .send_modify(|watched| watched.push(id));
        }
    }
}

impl Drop for OpenChat {
    fn drop(&mut self) {
        let Some(id) = self.id.get() else { return };
        self.core.presence.watched.send_modify(|watched| {
            if let Some(index) = watched.iter().position(|other| other == id) {
                watched.remove(index);
            }
        });
    }
}
