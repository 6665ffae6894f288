//! Account chains, and which account a name means.

use std::sync::Arc;

use heirloom_protocol::{
    AccountId, HolderId, Invalid,
    account::{AccountChain, link_hash},
    conversation::Accounts,
    wire::{AccountLink, AccountLinks, Signed},
};

use super::vault::Key;
use crate::{Error, ErrorKind, NoticeKind, Person, Result, error::OrStorage, store::Tx};

impl Tx<'_> {
    pub(crate) fn account(&self, id: AccountId) -> Result<Option<Arc<AccountChain>>> {
        if let Some(chain) = self.cache.borrow().accounts.get(&id) {
            return Ok(Some(chain.clone()));
        }
        let links = self.all::<Signed>(
            "SELECT link FROM account_links WHERE account = ? ORDER BY position",
            &[&id],
        )?;
        if links.is_empty() {
            return Ok(None);
        }
        let chain = Arc::new(AccountChain::reload(&links).or_storage()?);
        self.cache.borrow_mut().accounts.insert(id, chain.clone());
        Ok(Some(chain))
    }

    /// Those of the chains that this device has.
    pub(crate) fn accounts(&self, ids: impl IntoIterator<Item = AccountId>) -> Result<Accounts> {
        ids.into_iter()
            .filter_map(|id| self.account(id).transpose().map(|chain| Ok((id, chain?))))
            .collect()
    }

    pub(crate) fn own(&self) -> Result<Arc<AccountChain>> {
        let advice =
            "setting up this device did not finish; run its sign-up, restore or link again";
        self.account(self.me.account)?
            .ok_or_else(|| Error::new(ErrorKind::NoAccount, advice))
    }

    pub(crate) fn chain_length(&self, id: AccountId) -> Result<u32> {
        Ok(self.account(id)?.map_or(0, |chain| chain.length()))
    }

    pub(crate) fn knows_device(&self, account: AccountId, device: HolderId) -> Result<bool> {
        Ok(self
            .account(account)?
            .is_some_and(|chain| chain.holder(device).is_some()))
    }

    /// Keeps the links that pass. A chain is never shortened, so a removal that was seen stays
    /// seen.
    pub(crate) fn add_account_links(&self, got: &AccountLinks) -> Result<Result<(), Invalid>> {
        let mut chain = self.account(got.account)?;
        let known = chain.as_ref().map_or(0, |chain| chain.length());
        if got.first > known {
            return Ok(Ok(()));
        }
        let before = chain.clone();
        let mut verdict = Ok(());
        for (position, link) in (got.first..).zip(&got.links) {
            verdict = match &mut chain {
                Some(seen)
                    if position < known
                        && seen.links()[position as usize].hash == link_hash(link) =>
                {
                    continue;
                }
                Some(_) if position < known => Err(Invalid::OutOfOrder),
                Some(seen) if self.is_doubtful_own_link(before.as_deref(), seen, link)? => Err(
                    Invalid::Rule("it brings back a removed holder, on the server's word alone"),
                ),
                Some(seen) => Arc::make_mut(seen).extend(link),
                None => AccountChain::verify(got.account, std::slice::from_ref(link)).and_then(
                    |first| {
                        (first.server() == self.me.server)
                            .then(|| chain = Some(Arc::new(first)))
                            .ok_or(Invalid::WrongPlace)
                    },
                ),
            };
            if verdict.is_err() {
                break;
            }
            self.run(
                "INSERT INTO account_links VALUES (?, ?, ?)",
                &[&got.account, &position, link],
            )?;
        }
        if let Some(chain) = chain {
            self.cache
                .borrow_mut()
                .accounts
                .insert(got.account, chain.clone());
            if let Some(before) = before.filter(|_| chain.length() > known) {
                if self.overrules_seen_removal(&before, &chain)? {
                    self.note_changed(chain.name().as_str(), got.account)?;
                }
                self.note_resumed(&chain)?;
            }
            let name = chain.name().as_str();
            let is_new = self.run(
                "INSERT OR IGNORE INTO accounts VALUES (?, ?)",
                &[&got.account, &name],
            )? > 0;
            if is_new {
                // A pin may only now turn out to name another person's account.
                self.cache.borrow_mut().names.clear();
            }
            let is_namesake = is_new && self.account_named(name)? != Some(got.account);
            if is_namesake
                || (verdict == Err(Invalid::OutOfOrder) && got.account != self.me.account)
            {
                self.note_changed(name, got.account)?;
            }
        }
        if let Err(invalid) = verdict {
            let name = self.person(got.account)?.name;
            let message = match invalid {
                Invalid::NewerFormat => {
                    format!("{name}'s account has changed in a newer format. Update Heirloom.")
                }
                _ => format!(
                    "The server's copy of {name}'s devices failed its check, because {invalid}. It was ignored."
                ),
            };
            self.notify(
                format!("{} {known}", got.account),
                NoticeKind::Tampering,
                message,
            )?;
        }
        Ok(verdict)
    }

    /// A contact's doubtful link only stops sending until the user decides. This account's would
    /// get its keys.
    fn is_doubtful_own_link(
        &self,
        before: Option<&AccountChain>,
        chain: &AccountChain,
        link: &Signed,
    ) -> Result<bool> {
        let revives = || {
            link.unverified::<AccountLink>()
                .is_ok_and(|link| !link.revives.is_empty())
        };
        let Some(before) = before.filter(|before| before.id() == self.me.account && revives())
        else {
            return Ok(false);
        };
        let mut extended = chain.clone();
        Ok(extended.extend(link).is_ok() && self.overrules_seen_removal(before, &extended)?)
    }

    /// Stops sending to `name` until the user decides.
    pub(crate) fn note_changed(&self, name: &str, claimant: AccountId) -> Result<()> {
        if name != self.me.name {
            self.run("INSERT OR IGNORE INTO changed_names VALUES (?)", &[&name])?;
        }
        let message = format!(
            "The server shows another identity for {name} than the one seen before. Compare safety numbers before you trust it."
        );
        self.notify(claimant, NoticeKind::KeyChanged, message)
    }

    /// The pinned account, or else the first one seen under that name.
    pub(crate) fn account_named(&self, name: &str) -> Result<Option<AccountId>> {
        if name == self.me.name {
            return Ok(Some(self.me.account));
        }
        match self.pin(name)? {
            Some(pinned) => Ok(Some(pinned)),
            None => self.one(
                "SELECT id FROM accounts WHERE name = ? ORDER BY rowid",
                &[&name],
            ),
        }
    }

    /// Any device of the account can write the vault, so a pin counts only if it does not name
    /// someone else's account.
    fn pin(&self, name: &str) -> Result<Option<AccountId>> {
        let pinned = self
            .vault_value(Key::Pin(name))?
            .and_then(|pin| AccountId::try_from(&pin[..]).ok());
        let Some(pinned) = pinned else {
            return Ok(None);
        };
        let is_another = self.any(
            "SELECT 1 FROM accounts WHERE id = ? AND name != ?",
            &[&pinned, &name],
        )?;
        Ok((!is_another).then_some(pinned))
    }

    pub(crate) fn person(&self, account: AccountId) -> Result<Person> {
        if let Some(name) = self.cache.borrow().names.get(&account) {
            return Ok(Person {
                name: name.clone(),
                account,
            });
        }
        let name =
            match self.one::<String>("SELECT name FROM accounts WHERE id = ?", &[&account])? {
                Some(name) if self.account_named(&name)? == Some(account) => name,
                Some(name) => format!("{name}~{account:.8}"),
                None => {
                    return Ok(Person {
                        name: format!("~{account:.8}"),
                        account,
                    });
                }
            };
        self.cache.borrow_mut().names.insert(account, name.clone());
        Ok(Person { name, account })
    }

    /// Trust on first use, for someone who wrote first. Strangers cannot fill the vault this way.
    pub(crate) fn pin_if_room(&self, chain: &AccountChain) -> Result<()> {
        let name = chain.name().as_str();
        if chain.id() != self.me.account && self.account_named(name)? == Some(chain.id()) {
            self.vault_default(Key::Pin(name), chain.id().as_ref())?;
        }
        Ok(())
    }

    /// Trust on first use, for someone whom the user looks up or writes to. It fails if the pin
    /// finds no room.
    pub(crate) fn pin_if_new(&self, chain: &AccountChain) -> Result<()> {
        let name = chain.name().as_str();
        if chain.id() == self.me.account
            || self.pin(name)?.is_some()
            || self.account_named(name)? != Some(chain.id())
        {
            return Ok(());
        }
        if !self.vault_has_entry(Key::Pin(name))? {
            return self.vault_pin(name, chain.id());
        }
        let message = format!(
            "A device of this account had pinned the name {name} to someone else's account, or to none. That was \
             undone. Compare safety numbers with {name}, and remove any device that is not yours."
        );
        self.notify(format!("pin {name}"), NoticeKind::KeyChanged, message)?;
        self.vault_set(Key::Pin(name), chain.id().as_ref())
    }
}
