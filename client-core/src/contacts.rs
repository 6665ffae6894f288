//! Other people: who a name is pinned to, checking that with them, and blocking.

use heirloom_protocol::{
    AccountId, Name,
    account::AccountChain,
    crypto, labels,
    wire::{GetChains, KnownAccount, SetBlock, Signed},
};

use crate::{
    Client, Error, ErrorKind, Person, Result,
    chats::typed_name,
    error::ensure,
    store::Tx,
    trust::{unknown_name, vault::Key},
};

/// Someone whose name this account has pinned.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contact {
    /// Who.
    pub person: Person,
    /// Sixty digits that both people see alike, unless the server has put someone between them.
    pub safety_number: String,
    /// Whether the user has compared that number.
    pub is_verified: bool,
    /// Whether the user has blocked them.
    pub is_blocked: bool,
    /// Whether the server shows another identity than the pinned one. Nothing is sent until
    /// [`Client::trust_contact`].
    pub is_changed: bool,
    /// The safety number of that other identity, if it is another account.
    pub new_safety_number: Option<String>,
}

/// Each account gives thirty digits of its own, so that a forger must match one half and cannot
/// search both.
fn safety_number(one: AccountId, other: AccountId) -> String {
    let groups = |account: AccountId| {
        let hash = crypto::hash(labels::HASH_SAFETY_NUMBER, &[account.as_ref()]);
        let number = |bytes: &[u8]| {
            bytes
                .iter()
                .fold(0, |number, byte| number << 8 | u64::from(*byte))
        };
        hash.as_ref()
            .chunks_exact(5)
            .map(|bytes| format!("{:05}", number(bytes) % 100_000))
            .collect::<Vec<_>>()
    };
    [groups(one.min(other)), groups(one.max(other))]
        .concat()
        .join(" ")
}

impl Client {
    /// Everyone whose name is pinned, by name. It reads the device only.
    pub async fn contacts(&self) -> Result<Vec<Contact>> {
        self.read(|tx| {
            let names = tx.pinned_names()?.into_iter();
            names.map(|name| tx.contact(&name)).collect()
        })
        .await
    }

    /// One person. A name that the device does not know yet is looked up, and pinned.
    pub async fn contact(&self, name: &str) -> Result<Contact> {
        let name = typed_name(name)?;
        let read = |name: Name| self.read(move |tx| tx.contact(&name));
        match self.look_up(std::slice::from_ref(&name)).await {
            Err(error) if error.is_retryable() => read(name).await.map_err(|_| error),
            Err(error) => Err(error),
            Ok(_) => read(name).await,
        }
    }

    /// Marks a contact as verified if `number`, read out by them, is the safety number. Only its
    /// digits matter.
    pub async fn verify_contact(&self, name: &str, number: &str) -> Result<Contact> {
        let digits = |text: &str| {
            unicode_normalization::UnicodeNormalization::nfkc(text)
                .filter(char::is_ascii_digit)
                .collect::<String>()
        };
        let (contact, typed) = (self.contact(name).await?, digits(number));
        let advice = format!(
            "a safety number has 60 digits, and that has {}; give all 12 groups",
            typed.len()
        );
        ensure(typed.len() == 60, ErrorKind::BadInput, advice)?;
        let advice = if contact
            .new_safety_number
            .is_some_and(|new| digits(&new) == typed)
        {
            "that is the number of the new identity; trust the contact, and then verify again"
        } else {
            "the safety numbers differ; check for a typo. If there is none, someone else may hold that name, so send nothing private"
        };
        ensure(
            digits(&contact.safety_number) == typed,
            ErrorKind::KeyChanged,
            advice,
        )?;
        self.note_contact(&contact.person, |tx, account| {
            tx.vault_flag(Key::Verified(account), true)
        })
        .await
    }

    /// Accepts whoever the server now shows under this name, and accepts them in groups where they
    /// are unconfirmed.
    pub async fn trust_contact(&self, name: &str) -> Result<Contact> {
        let name = typed_name(name)?;
        ensure(
            name.as_str() != self.name(),
            ErrorKind::BadInput,
            "that is your own name; name a contact",
        )?;
        let (_, account) = self
            .look_up(std::slice::from_ref(&name))
            .await?
            .pop()
            .ok_or_else(|| unknown_name(&name))?;
        let whole = GetChains {
            accounts: vec![KnownAccount { account, known: 0 }],
            conversations: Vec::new(),
        };
        let links = self
            .call(&whole)
            .await?
            .accounts
            .pop()
            .unwrap_or_default()
            .links;
        self.note_contact(
            &Person {
                name: name.to_string(),
                account,
            },
            move |tx, account| {
                tx.adopt_branch(account, &links)?;
                tx.vault_set(Key::Pin(name.as_str()), account.as_ref())?;
                tx.run(
                    "DELETE FROM changed_names WHERE name = ?",
                    &[&name.as_str()],
                )?;
                for id in tx.all("SELECT id FROM conversations WHERE peer IS NULL", &[])? {
                    let mut unconfirmed = tx
                        .unconfirmed_members(&*tx.known_conversation(id)?)?
                        .into_iter()
                        .filter(|it| it.0 == account);
                    unconfirmed.try_for_each(|(_, link)| {
                        tx.vault_flag(Key::Accept(link, account), true)
                    })?;
                }
                Ok(())
            },
        )
        .await
    }

    /// Blocks someone, or unblocks them. The server refuses their direct messages and invitations
    /// from then on.
    pub async fn block_contact(&self, name: &str, is_blocked: bool) -> Result<Contact> {
        let person = self.contact(name).await?.person;
        ensure(
            person.account != self.account(),
            ErrorKind::BadInput,
            "that is your own name; name a contact",
        )?;
        self.call(&SetBlock {
            account: person.account,
            blocked: is_blocked,
        })
        .await?;
        self.note_contact(&person, move |tx, account| {
            tx.vault_flag(Key::Block(account), is_blocked)
        })
        .await
    }

    async fn note_contact(
        &self,
        person: &Person,
        note: impl FnOnce(&Tx<'_>, AccountId) -> Result<()> + Send + 'static,
    ) -> Result<Contact> {
        let (name, account) = (typed_name(&person.name)?, person.account);
        let contact = self
            .write(move |tx| note(tx, account).and_then(|()| tx.contact(&name)))
            .await?;
        self.save_vault().await.map(|()| contact)
    }
}

impl Tx<'_> {
    fn contact(&self, name: &Name) -> Result<Contact> {
        let account = self
            .account_named(name.as_str())?
            .ok_or_else(|| unknown_name(name))?;
        let is_changed = self.any(
            "SELECT 1 FROM changed_names WHERE name = ?",
            &[&name.as_str()],
        )? || self
            .account(account)?
            .map_or(Ok(false), |chain| self.lacks_a_removal(&chain))?;
        let other = self.one(
            "SELECT id FROM accounts WHERE name = ? AND id != ? ORDER BY rowid DESC",
            &[&name.as_str(), &account],
        )?;
        Ok(Contact {
            person: Person {
                name: name.to_string(),
                account,
            },
            safety_number: safety_number(self.me.account, account),
            is_verified: self.vault_has(Key::Verified(account))?,
            is_blocked: self.vault_has(Key::Block(account))?,
            is_changed,
            new_safety_number: other
                .filter(|_| is_changed)
                .map(|other| safety_number(self.me.account, other)),
        })
    }

    /// Replaces a contact's chain with the server's branch of it, unless that undoes a removal.
    fn adopt_branch(&self, account: AccountId, links: &[Signed]) -> Result<()> {
        let branch = AccountChain::verify(account, links)
            .map_err(|invalid| Error::invalid("the contact's chain", invalid))?;
        self.give_up_lost_links(&branch)?;
        let Some(seen) = self
            .account(account)?
            .filter(|seen| !seen.contains(&branch.head()) && !branch.contains(&seen.head()))
        else {
            return Ok(());
        };
        if seen
            .holders()
            .any(|it| !it.is_active() && branch.holder(it.id).is_some_and(|it| it.is_active()))
        {
            return Err(Error::tampered(
                "the server's chain for this contact brings back a device or secret that they removed",
            ));
        }
        self.run("DELETE FROM account_links WHERE account = ?", &[&account])?;
        self.cache.borrow_mut().accounts.remove(&account);
        self.unsettle_dropped_links()?;
        (0u32..).zip(links).try_for_each(|(at, link)| {
            self.run(
                "INSERT INTO account_links VALUES (?, ?, ?)",
                &[&account, &at, link],
            )
            .map(drop)
        })
    }
}
