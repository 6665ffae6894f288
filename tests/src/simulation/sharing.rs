//! Steps that give shares out, and that use them.

use heirloom_client_core::{
    Claim, ClaimRequest, ClaimStep, Content, HistoryQuery, NewShareSet, RecoveryChange,
    RecoverySecret, Result, ShareRole,
};

use super::{Device, NAMES, Run};
use crate::{Folder, Phone};

/// A claim that has begun. It is advanced now and then, through whatever happens meanwhile.
pub(super) struct Waiting {
    owner: usize,
    request: ClaimRequest,
    folder: Folder,
}

impl Run {
    /// Two of three: one of the other people, and two sheets.
    pub(super) async fn share_out(
        &self,
        device: &Device,
        random: &mut fastrand::Rng,
        what: &mut String,
    ) -> Result<()> {
        let role = [ShareRole::Guardians, ShareRole::Heir][random.usize(..2)];
        let guardian = NAMES[(device.owner + random.usize(1..NAMES.len())) % NAMES.len()];
        what.push_str(&format!("makes a set for {role:?}, with {guardian}"));
        let set = NewShareSet::new(role, 2)
            .guardian(guardian)
            .sheets(2)
            .wait(super::WAIT);
        let proof = RecoverySecret::code(&self.working_code(device.owner))?;
        self.ledger().people[device.owner].has_changed_recovery = true;
        let outcome = device
            .phone
            .change_recovery(RecoveryChange::SetShares(set), Some(&proof))
            .await;
        let sheets = device.phone.unsaved_sheets().await?;
        self.ledger().people[device.owner].sheets.extend(sheets);
        device.phone.sheets_were_saved().await?;
        outcome.map(drop)
    }

    pub(super) fn owners_with_sheets(&self) -> Vec<usize> {
        let ledger = self.ledger();
        (0..NAMES.len())
            .filter(|owner| !ledger.people[*owner].sheets.is_empty())
            .collect()
    }

    /// Tries all the sheets that a person has ever had, and asks their guardians too.
    pub(super) async fn begin_claim(&mut self, owner: usize) -> Result<()> {
        let mut sheets = self.ledger().people[owner].sheets.clone();
        let Some(newest) = sheets.last() else {
            return Ok(());
        };
        let role = newest.role;
        let request = ClaimRequest::new(&self.network.url, NAMES[owner], role);
        let folder = Folder::new();
        let mut claim = Claim::open(folder.options(), request.clone()).await?;
        let asks_guardian = self.random.bool();
        sheets.retain(|sheet| sheet.role == role && (sheet.number == 2 || !asks_guardian));
        for sheet in sheets {
            let _may_be_of_an_older_set = claim.add_share(&sheet.share).await;
        }
        if let ClaimStep::Gathering(gathering) = claim.advance().await? {
            for device in self.devices.iter().filter(|it| it.owner != owner) {
                if let Ok(approval) = device
                    .phone
                    .claim_approval(NAMES[owner], &gathering.link_code)
                    .await
                {
                    approval.approve().await?;
                }
            }
        }
        if let ClaimStep::Waiting { .. } = claim.advance().await? {
            self.waiting.push(Waiting {
                owner,
                request,
                folder,
            });
        }
        Ok(())
    }

    /// Over a calm network, so that the user is shown the new code of a claim that goes through.
    pub(super) async fn advance_claims(&mut self) {
        for waiting in std::mem::take(&mut self.waiting) {
            let Waiting {
                owner,
                request,
                folder,
            } = waiting;
            let claim = Claim::open(folder.options(), request.clone()).await;
            let step = claim.unwrap().advance().await;
            self.story.tell(format!(
                "   a claim on {}, for {:?}: {step:?}",
                NAMES[owner], request.role
            ));
            match step {
                Ok(ClaimStep::Restored(client)) => {
                    self.let_in(
                        Phone {
                            client,
                            code: String::new(),
                            folder,
                        },
                        owner,
                    )
                    .await;
                }
                Ok(_) => self.waiting.push(Waiting {
                    owner,
                    request,
                    folder,
                }),
                Err(error) => self.check_outcome(owner, Err(error)),
            }
        }
    }

    async fn let_in(&mut self, phone: Phone, owner: usize) {
        self.ledger().tally.claims_granted += 1;
        if phone.is_reader() {
            return self.readers.push((phone, owner));
        }
        {
            let person = &mut self.ledger().people[owner];
            person.expects_code = true;
            person.has_changed_recovery = true;
            person.newest_code = None;
        }
        self.adopt(phone, owner).await;
        self.note_new_code(self.devices.last().unwrap()).await;
    }

    /// A reader that is still in reads all that a device restored with the code reads.
    pub(super) async fn check_readers(&self) {
        let texts = async |phone: &Phone| {
            let mut texts = std::collections::BTreeSet::new();
            for chat in phone.inbox().await.unwrap() {
                let history = phone
                    .history(chat.conversation, HistoryQuery::all().offline())
                    .await;
                let messages = history.unwrap().messages.into_iter();
                texts.extend(
                    messages
                        .filter(|it| matches!(it.content, Content::Text(_)))
                        .map(|it| it.id),
                );
            }
            texts
        };
        for (reader, owner) in &self.readers {
            if let Err(error) = reader.sync().await {
                self.check_outcome(*owner, Err(error));
                continue;
            }
            let restored = self.devices.iter().rfind(|it| it.owner == *owner).unwrap();
            // A reader that has only now put itself back gets its key from the owner's next sync.
            restored.phone.sync().await.unwrap();
            reader.sync().await.unwrap();
            let (read, due) = (texts(reader).await, texts(&restored.phone).await);
            assert!(
                due.is_subset(&read) || self.is_contested(*owner),
                "{}'s reader lacks messages",
                NAMES[*owner]
            );
        }
    }
}
