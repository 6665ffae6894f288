//! Gives a conversation to messages that were queued for a word which the device did not know.
//! Asking the server is left to `flows`.

use heirloom_protocol::{Name, conversation::direct_id};

use crate::{
    error::{Error, ErrorKind, Result},
    ledger::{
        outbox::outcomes,
        trust::{
            chat_names::{self, Resolved},
            names,
        },
    },
    store::{self, Tx, outbox::BareRecipient},
};

/// Addresses a message to one of the account's chats, if its word fits one by now.
pub(crate) fn by_title(tx: &Tx, message: &BareRecipient) -> Result<()> {
    let word = &message.recipient;
    match chat_names::resolve(tx, &word.into()) {
        // Its id was made for a person of that name, so the group would not know it for a repeat.
        Ok(Resolved::Chat(chat))
            if message.is_once && store::conversations::peer(tx, chat)?.is_none() =>
        {
            let advice =
                format!("{word} is a group that this device has only now heard of; send it again");
            outcomes::fail(tx, message.id, &Error::new(ErrorKind::Ambiguous, advice))
        }
        Ok(Resolved::Chat(chat)) => store::outbox::set_conversation(tx, message.id, chat),
        Ok(Resolved::Stranger(_)) => Ok(()),
        Err(error) => outcomes::fail(tx, message.id, &error),
    }
}

/// Addresses the messages for a name that has just been looked up. `refusal` is why the name could
/// not be pinned, if so.
pub(crate) fn by_name(tx: &Tx, name: &Name, refusal: Option<&Error>) -> Result<()> {
    let ids = store::outbox::unaddressed_to(tx, name)?;
    if let Some(refusal) = refusal {
        return outcomes::fail_all(tx, &ids, refusal);
    }
    let Some(peer) = names::account_named(tx, name.as_str())? else {
        return outcomes::fail_all(tx, &ids, &names::unknown_name(name));
    };
    for id in ids {
        store::outbox::set_conversation(tx, id, direct_id(tx.me.account, peer))?;
    }
    Ok(())
}
