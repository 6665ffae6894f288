//! Steps that change how an account is recovered, or that use a recovery secret.

use std::time::Duration;

use heirloom_client_core::{
    Client, Error, RecoveryChange, RecoveryCode, RecoveryOutcome, RecoverySecret, Restore, Result,
};
use heirloom_protocol::wire::{AccountLink, Escrow};

use super::{
    Device, NAMES, Run,
    ledger::{Act, Newest},
};
use crate::{Folder, PASSPHRASE, Phone};

impl Run {
    /// The codes of this person's, among all that they have been shown, whose lookup ids are in
    /// this table.
    fn codes_in(&self, table: &str, owner: usize) -> Vec<String> {
        let stored = self.world.query::<Vec<u8>>(
            &format!("SELECT lookup FROM {table} WHERE lookup IS NOT NULL"),
            &[],
        );
        let ledger = self.ledger();
        let codes = ledger.people[owner]
            .codes
            .iter()
            .filter(|(_, lookup)| stored.iter().any(|it| it == lookup.as_ref()));
        codes.map(|(code, _)| code.clone()).collect()
    }

    /// There is always exactly one, and it is never a thief's.
    pub(super) fn working_code(&self, owner: usize) -> String {
        let mut codes = self.codes_in("escrows", owner);
        assert_eq!(codes.len(), 1, "that many codes of {}'s work", NAMES[owner]);
        codes.remove(0)
    }

    fn has_passphrase(&self, owner: usize) -> bool {
        let sql = format!(
            "SELECT escrow FROM escrows WHERE account = @{}",
            NAMES[owner]
        );
        let escrows = self.world.records(&sql);
        escrows
            .iter()
            .any(|it| it.unverified::<Escrow>().unwrap().passphrase.is_some())
    }

    pub(super) async fn restore(&mut self, owner: usize, removes_others: bool) -> Result<()> {
        self.restore_by(
            RecoverySecret::code(&self.working_code(owner))?,
            owner,
            removes_others,
        )
        .await
    }

    /// With a code that may still be pending, or with the passphrase, if the person has one of
    /// those.
    pub(super) async fn restore_by_any_secret(
        &mut self,
        owner: usize,
        removes_others: bool,
    ) -> Result<()> {
        if let Some(pending) = self.codes_in("pending_methods", owner).pop() {
            let outcome = self
                .restore_by(RecoverySecret::code(&pending)?, owner, removes_others)
                .await;
            self.ledger().tally.pending_codes_used += usize::from(outcome.is_ok());
            return outcome;
        }
        if removes_others || !self.has_passphrase(owner) {
            return self.restore(owner, removes_others).await;
        }
        self.restore_by(
            RecoverySecret::passphrase(NAMES[owner], PASSPHRASE)?,
            owner,
            false,
        )
        .await?;
        self.ledger().tally.passphrases_used += 1;
        Ok(())
    }

    async fn restore_by(
        &mut self,
        secret: RecoverySecret,
        owner: usize,
        removes_others: bool,
    ) -> Result<()> {
        let (mut request, folder) = (Restore::new(&self.network.url, secret), Folder::new());
        if removes_others {
            request = request.remove_others();
            let has_passphrase = self.has_passphrase(owner);
            let mut ledger = self.ledger();
            ledger.people[owner].has_changed_recovery |= has_passphrase;
            ledger.unwanted.extend(
                self.devices
                    .iter()
                    .filter(|it| it.owner == owner)
                    .map(|it| it.phone.device()),
            );
        }
        let client = Client::restore(folder.options(), request).await?;
        self.adopt(
            Phone {
                client,
                code: String::new(),
                folder,
            },
            owner,
        )
        .await;
        Ok(())
    }

    pub(super) async fn change_code(
        &self,
        device: &Device,
        has_proof: bool,
        what: &mut String,
    ) -> Result<()> {
        what.push_str(if has_proof {
            "replaces the code"
        } else {
            "asks for a new code"
        });
        let proof = RecoverySecret::code(&self.working_code(device.owner))?;
        {
            let mut ledger = self.ledger();
            // After a rollback there may be a hold, which makes any change wait.
            let may_wait = !has_proof || !ledger.lost_steps.is_empty();
            let person = &mut ledger.people[device.owner];
            let act = Act {
                step: self.step,
                serial: device.serial,
            };
            person.newest_code = Some(Newest::after(person.newest_code.as_ref(), act));
            person.expects_code = true;
            person.has_changed_recovery = true;
            person.has_asked |= may_wait;
        }
        match device
            .phone
            .change_recovery(RecoveryChange::NewCode, has_proof.then_some(&proof))
            .await
        {
            // A rival replaced it before it could be tried out.
            Err(error)
                if error
                    .to_string()
                    .contains("does not open as the server stored it") =>
            {
                return Ok(());
            }
            outcome => self.note_outcome(outcome?),
        };
        let code = device
            .phone
            .unsaved_code()
            .await?
            .map(|code| code.expose_secret().to_string());
        self.ledger().people[device.owner]
            .newest_code
            .iter_mut()
            .for_each(|newest| newest.outcome = code.clone());
        Ok(())
    }

    pub(super) async fn toggle_passphrase(
        &self,
        device: &Device,
        has_proof: bool,
        what: &mut String,
    ) -> Result<()> {
        let (change, words) = match self.has_passphrase(device.owner) {
            true => (RecoveryChange::RemovePassphrase, "removes the passphrase"),
            false => (
                RecoveryChange::set_passphrase(PASSPHRASE),
                "sets a passphrase",
            ),
        };
        what.push_str(&format!("{words}, with proof: {has_proof}"));
        let proof = RecoverySecret::code(&self.working_code(device.owner))?;
        self.ledger().people[device.owner].has_changed_recovery = true;
        match device
            .phone
            .change_recovery(change, has_proof.then_some(&proof))
            .await
        {
            Err(error)
                if error
                    .to_string()
                    .contains("does not open as the server stored it") =>
            {
                Ok(())
            }
            outcome => outcome.map(|outcome| self.note_outcome(outcome)),
        }
    }

    fn note_outcome(&self, outcome: RecoveryOutcome) {
        self.ledger().tally.pending_changes += usize::from(outcome != RecoveryOutcome::Done);
    }

    /// The user writes down each code that a device of theirs makes, whether or not it comes to
    /// work.
    pub(super) async fn note_new_code(&self, device: &Device) {
        if !std::mem::take(&mut self.ledger().people[device.owner].expects_code) {
            return;
        }
        for device in self
            .devices
            .iter()
            .filter(|it| it.owner == device.owner && !self.is_stolen(it))
        {
            for code in device.phone.steal_keys().await.unwrap().unsaved_codes {
                let lookup = RecoveryCode::read(&code)
                    .unwrap()
                    .code
                    .stretch()
                    .unwrap()
                    .lookup;
                self.ledger().people[device.owner]
                    .codes
                    .insert(code.to_string(), lookup);
                device.phone.code_was_saved().await.unwrap();
            }
        }
    }

    /// The promise is that an owner who returns within the wait keeps the account, so they do.
    pub(super) async fn outlast_the_wait(&mut self) {
        self.take_all_back().await;
        self.story.tell(format!("{}: eight days pass", self.step));
        self.time.pass(Duration::from_secs(8 * 86_400));
        self.advance_claims().await;
    }

    /// Notes each account in whose chain the server has overruled a removal, since a rollback may
    /// take that link away.
    pub(super) fn note_overrulings(&self) {
        if !self.ledger().has_lost_journal {
            return;
        }
        for (owner, name) in NAMES.into_iter().enumerate() {
            let links = self.world.records(&format!(
                "SELECT link FROM account_links WHERE account = @{name}"
            ));
            let revived = links
                .iter()
                .flat_map(|link| link.unverified::<AccountLink>().unwrap().revives);
            self.ledger().people[owner].revived.extend(revived);
        }
    }

    pub(super) fn note_refusal(&self, device: &Device, error: &Error) {
        let mut ledger = self.ledger();
        let was_removed =
            ledger.unwanted.contains(&device.phone.device()) && ledger.lost_steps.len() > 1;
        let is_refusal = error
            .to_string()
            .contains("does not take this account's changes back");
        ledger.people[device.owner].was_refused |= was_removed && is_refusal;
    }

    pub(super) fn is_contested(&self, owner: usize) -> bool {
        self.note_overrulings();
        self.ledger().is_contested(owner)
    }

    /// Whether a message that names people names one whose account is contested.
    pub(super) fn names_a_contested_account(&self, message: &str) -> bool {
        let words: Vec<_> = message
            .split(|letter: char| !letter.is_alphabetic())
            .collect();
        (0..NAMES.len()).any(|owner| words.contains(&NAMES[owner]) && self.is_contested(owner))
    }
}
