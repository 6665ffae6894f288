//! `import`.

use heirloom_client_core::{ErrorKind, Import, ImportedChat};
use heirloom_rpc::{
    objects,
    words::{count, local_time},
};

use super::Context;
use crate::{
    args,
    failure::{Failure, Outcome},
    output::inline,
};

/// A dry run names this many of a chat's authors.
const NAMED_AUTHORS: usize = 8;

impl Context {
    pub(super) async fn import(&self, args: args::Import) -> Outcome {
        let mut import = Import::new(args.path);
        if let Some(me) = args.me {
            import = import.me(me);
        }
        if let Some(order) = args.date_order {
            import = import.date_order(order);
        }
        if let Some(zone) = args.time_zone {
            import = import.time_zone(zone);
        }
        if args.dry_run {
            import = import.dry_run();
        }
        let label = if args.dry_run { "Reading" } else { "Importing" };
        let imported = self.client.import(import, self.out.rows_bar(label)).await;
        let chats = imported.map_err(|error| {
            Failure::from(error).if_waiting("The same command goes on from here")
        })?;

        let mut damaged = Vec::new();
        for chat in &chats {
            if let Some(damage) = &chat.damage {
                damaged.push(format!("\"{}\": {damage}", chat.title));
                continue;
            }
            let object = objects::ImportedChat::from(chat);
            self.out.show(object, || chat_text(chat, args.dry_run))?;
            if let Some(unreadable) = chat.skipped.get("unreadable") {
                let what = count(*unreadable as usize, "message");
                let warning = format!("{what} of \"{}\" could not be read", chat.title);
                self.out.warn("unreadable", warning);
            }
        }
        if args.dry_run {
            self.out
                .say("This was a dry run, so nothing was imported.")?;
        }
        let Some(first) = chats.iter().find_map(|chat| chat.damage.as_ref()) else {
            return Ok(());
        };
        let kind = if damaged.len() == 1 {
            first.kind()
        } else {
            ErrorKind::BadExport
        };
        let message = format!(
            "{} of {} cannot be imported. {}",
            damaged.len(),
            count(chats.len(), "chat"),
            damaged.join(". ")
        );
        Err(Failure::refused(kind.code(), message))
    }
}

fn chat_text(chat: &ImportedChat, is_dry_run: bool) -> String {
    let mut facts = vec![count(chat.messages as usize, "new message")];
    if chat.already_there > 0 {
        facts.push(format!("{} already there", chat.already_there));
    }
    if chat.files > 0 {
        facts.push(count(chat.files as usize, "file"));
    }
    if chat.files_lacking > 0 {
        facts.push(count(chat.files_lacking as usize, "file") + " lacking");
    }
    for (reason, number) in &chat.skipped {
        facts.push(format!("{number} skipped ({})", reason.replace('_', " ")));
    }
    let mut text = format!("\"{}\": {}", inline(&chat.title), facts.join(", "));
    if let (true, Some(first), Some(last)) = (is_dry_run, chat.first_at, chat.last_at) {
        let named = chat.authors.iter().take(NAMED_AUTHORS);
        let mut names: Vec<_> = named.map(|name| format!("\"{}\"", inline(name))).collect();
        if chat.authors.len() > NAMED_AUTHORS {
            names.push(count(chat.authors.len() - NAMED_AUTHORS, "other"));
        }
        text += &format!(
            "\n  from {} to {}, by {}",
            local_time(first),
            local_time(last),
            names.join(", ")
        );
    }
    text
}
