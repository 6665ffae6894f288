//! Edits, reactions and the tidying of an inbox: the steps, and what must come of them.

use heirloom_client_core::{Chat, Content, HistoryQuery, Message, Result};

use super::{
    Device, NAMES, Run,
    ledger::{Act, Ledger, Said},
};

/// One try at editing a message, or at one person's reaction to it.
pub(super) struct Try {
    pub(super) step: usize,
    /// The new text or emoji. A reaction that is taken back has none.
    pub(super) value: Option<String>,
    pub(super) is_acknowledged: bool,
}

/// The try that has to stand. None has to if a device may not have seen the one before, since the
/// devices' clocks, which are wrong, then decide.
fn decisive<'a>(ledger: &Ledger, said: &Said, tries: &'a [Try]) -> Option<&'a Try> {
    let took_turns = tries.windows(2).all(|pair| pair[0].step < pair[1].step);
    let is_certain = took_turns
        && tries.iter().all(|it| it.is_acknowledged)
        && !ledger.is_at_risk(said.queued_at..=tries.last()?.step);
    tries.last().filter(|_| is_certain)
}

/// The message shows nothing that nobody wrote and, where `has_followed`, all that has to stand.
pub(super) fn check(ledger: &Ledger, message: &Message, has_followed: bool, viewer: &str) {
    let (said, text) = (&ledger.said[&message.id], message.text());
    let was_tried = |tries: &[Try], value| tries.iter().any(|it| it.value.as_deref() == value);
    assert!(
        text == Some(&said.text) || was_tried(&said.edits, text),
        "{viewer} shows {message:?} for {}",
        said.text
    );
    if let Some(edit) = decisive(ledger, said, &said.edits).filter(|_| has_followed) {
        assert_eq!(text, edit.value.as_deref(), "{viewer}");
    }
    for (tries, name) in said.reactions.iter().zip(NAMES) {
        let mut reactions = message.reactions.iter();
        let own = reactions.find(|it| it.by.iter().any(|person| person.name == name));
        let emoji = own.map(|reaction| reaction.emoji.as_str());
        let context = format!("{viewer}, for {name}'s reaction to {}", said.text);
        assert!(emoji.is_none() || was_tried(tries, emoji), "{context}");
        if let Some(reaction) = decisive(ledger, said, tries).filter(|_| has_followed) {
            assert_eq!(emoji, reaction.value.as_deref(), "{context}");
        }
    }
}

impl Run {
    /// Edits one of the chat's newest messages, or reacts to it.
    pub(super) async fn amend(
        &self,
        device: &Device,
        chat: &Chat,
        random: &mut fastrand::Rng,
        what: &mut String,
    ) -> Result<()> {
        let phone = &device.phone;
        what.push_str("amends");
        phone.catch_up().await?;
        let mut messages = phone.history(chat, HistoryQuery::newest(4)).await?.messages;
        messages.retain(|message| {
            matches!(message.content, Content::Text(_) | Content::File(_))
                && self.ledger().said.contains_key(&message.id)
        });
        let Some(message) = random.choice(messages) else {
            return Ok(());
        };
        let is_edit = message.is_mine && random.u8(..4) > 0;
        let value = if is_edit {
            Some(format!("message edited {}.{}", self.step, device.serial))
        } else {
            random
                .choice([Some("👍".into()), Some("🎉".into()), None])
                .unwrap()
        };
        what.push_str(&format!(" {:?} with {value:?}", message.text().unwrap()));
        let note = |change: &dyn Fn(&mut Vec<Try>)| {
            let mut ledger = self.ledger();
            let said = ledger.said.get_mut(&message.id).unwrap();
            if is_edit {
                change(&mut said.edits);
            } else {
                change(&mut said.reactions[device.owner]);
            }
        };
        note(&|tries| {
            tries.push(Try {
                step: self.step,
                value: value.clone(),
                is_acknowledged: false,
            });
        });
        if is_edit {
            phone.edit(chat, &message, value.unwrap()).await?;
        } else {
            phone.react(chat, &message, value.as_deref()).await?;
        }
        note(&|tries| tries.last_mut().unwrap().is_acknowledged = true);
        self.ledger().tally.amendments += 1;
        Ok(())
    }

    /// An account's devices only have to agree on these.
    pub(super) async fn tidy(
        &self,
        device: &Device,
        chat: &Chat,
        act: Act,
        what: &mut String,
    ) -> Result<()> {
        let phone = &device.phone;
        if chat.is_request {
            what.push_str(&format!("accepts {:.6}", chat.conversation));
            phone.accept(chat).await
        } else if act.step.is_multiple_of(2) {
            what.push_str(&format!("archives {:.6}", chat.conversation));
            phone.archive(chat, !chat.is_archived).await
        } else {
            what.push_str("takes a display name");
            phone
                .set_display_name(Some(&format!("Name {}", act.step)))
                .await
        }
    }
}
