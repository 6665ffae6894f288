//! Creates and changes groups, from the names that people type. What each link says is left to
//! `ledger::plans`.

use heirloom_protocol::{AccountId, ConversationId, Name, limits, wire::Role};

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    flows::{
        chats::{reading, sending},
        context::{Context, tolerate},
        core::Core,
        driver,
        fetch::{chain_updates, lookups},
        publish::conversation_links,
        send::{flush, uploads},
        upkeep::chores,
    },
    ledger::{
        plans::conversation_plan::{self, ChatEdit},
        text::titles,
        trust::succession,
    },
    model::{Chat, ChatRef, GroupChange, code_guard, quoted, typed_name},
    views::inbox,
};

pub(crate) async fn create(core: &Core, title: &str, names: Vec<String>) -> Result<Chat> {
    let edit = ChatEdit::FoundGroup {
        title: checked_title(title)?,
        members: look_up_newcomers(core, &names).await?,
    };
    apply(core, ConversationId::default(), &edit).await
}

/// `title` has come through [`imported_title`].
pub(crate) async fn create_imported(core: &Core, title: &str) -> Result<ConversationId> {
    let edit = ChatEdit::FoundImported(title.into());
    Ok(apply(core, ConversationId::default(), &edit)
        .await?
        .conversation)
}

/// An export's title, or a plain one if no group may have that.
pub(crate) fn imported_title(title: &str) -> String {
    checked_title(&titles::without_hidden_letters(title)).unwrap_or_else(|_| "Imported chat".into())
}

pub(crate) async fn change(core: &Core, chat: ChatRef, change: GroupChange) -> Result<Chat> {
    let id = reading::existing_chat(core, chat).await?;
    let edit = match change {
        GroupChange::Add(names) => ChatEdit::Add(look_up_newcomers(core, &names).await?),
        GroupChange::AddWithHistory(names) => {
            let server = core.session.server();
            server.check_is_updated("nobody was added").await?;
            ChatEdit::AddWithHistory(look_up_newcomers(core, &names).await?)
        }
        GroupChange::Remove(names) => ChatEdit::Remove(members_named(core, id, &names).await?),
        GroupChange::Promote(names) => {
            ChatEdit::SetRole(members_named(core, id, &names).await?, Role::Admin)
        }
        GroupChange::Demote(names) => {
            ChatEdit::SetRole(members_named(core, id, &names).await?, Role::Member)
        }
        GroupChange::Rename(title) => ChatEdit::Rename(checked_title(&title)?),
        GroupChange::Leave => ChatEdit::Leave,
    };
    // What was written before the change is for those who were members before it. Only a removal
    // and the like do not wait for files.
    match edit {
        ChatEdit::Add(_) | ChatEdit::AddWithHistory(_) | ChatEdit::Leave => {
            driver::run(core, |cx| uploads::flush_and_wait(cx, Some(id))).await?
        }
        _ => driver::run(core, flush::send_ready).await?,
    }
    if matches!(edit, ChatEdit::Leave) {
        // A re-key that is refused must not keep anyone in a group.
        tolerate(driver::run(core, |cx| drop_deleted_members(cx, id)).await)?;
    }
    match apply(core, id, &edit).await {
        // The try has fetched the members' chains, which may show that no admin is left.
        Err(error) if error.kind() == ErrorKind::NotAllowed => {
            if !core.db.read(move |tx| succession::is_due(tx, id)).await? {
                return Err(error);
            }
            apply(core, id, &ChatEdit::Rekey { refused: None }).await?;
            apply(core, id, &edit).await
        }
        outcome => outcome,
    }
}

async fn drop_deleted_members(cx: Context<'_>, id: ConversationId) -> Result<()> {
    chain_updates::members(cx, id).await?;
    if cx
        .db
        .read(move |tx| succession::has_deleted_member(tx, id))
        .await?
    {
        conversation_links::extend(cx, id, &ChatEdit::Rekey { refused: None }).await?;
    }
    Ok(())
}

async fn apply(core: &Core, id: ConversationId, edit: &ChatEdit) -> Result<Chat> {
    let id = driver::run(core, |cx| conversation_links::extend(cx, id, edit)).await?;
    if matches!(edit, ChatEdit::AddWithHistory(_)) {
        driver::run(core, chores::share_history).await?;
    }
    sending::introduce(core, id).await?;
    core.db.read(move |tx| inbox::chat(tx, id)).await
}

async fn look_up_newcomers(core: &Core, typed: &[String]) -> Result<Vec<AccountId>> {
    conversation_plan::check_size(typed.len())?;
    let names: Vec<Name> = typed
        .iter()
        .map(|name| typed_name(name))
        .collect::<Result<_>>()?;
    driver::run(core, |cx| lookups::resolve(cx, &names)).await
}

/// It goes by the names that the chat shows, so that a namesake can be removed too.
async fn members_named(
    core: &Core,
    id: ConversationId,
    typed: &[String],
) -> Result<Vec<AccountId>> {
    let members = core.db.read(move |tx| inbox::chat(tx, id)).await?.members;
    let mut accounts = Vec::new();
    for name in typed {
        let name = name.trim().trim_start_matches('@');
        let Some(member) = members
            .iter()
            .find(|member| member.person.name.eq_ignore_ascii_case(name))
        else {
            let message = format!(
                "nobody in the group is called {}; check its members",
                quoted(name)
            );
            return Err(Error::new(ErrorKind::NotFound, message));
        };
        accounts.push(member.person.account);
    }
    Ok(accounts)
}

fn checked_title(typed: &str) -> Result<String> {
    let title = typed.trim();
    ensure(
        !titles::is_blank(title),
        ErrorKind::BadInput,
        "the title is empty; give the group one",
    )?;
    ensure(
        !titles::has_hidden_letter(title),
        ErrorKind::BadInput,
        "the title has an invisible character, so it would pass for another; type it again",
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
    )?;
    Ok(title.to_owned())
}
