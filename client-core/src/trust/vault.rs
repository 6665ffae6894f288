//! The vault: what must survive a wipe, and the server must not forge.
//!
//! Entries are opaque, so a merge keeps those of later versions. Of two with one key, the higher
//! counter stands.

use std::collections::HashMap;

use bytes::Bytes;
use heirloom_protocol::{
    AccountId, ConversationId, Name,
    account::AccountChain,
    limits,
    wire::{PutVault, RefusalCode, SealedVault, SetBlock, Vault, VaultEntry, VaultStamp},
};

use crate::{
    Client, Error, ErrorKind, ProblemKind, Result,
    error::ensure,
    store::{Tx, state},
};

/// Strangers can start chats, so what is noted unasked stops here, well short of the vault's size
/// limit.
const MOST_DEFAULTS: usize = 6000;
/// The names that the user looks up or writes to are pinned until the vault has this many entries,
/// which always fit.
const MOST_WITH_PINS: usize = 9000;
/// The counter of what was noted unasked, which any choice of the user's outranks.
const DEFAULT_COUNTER: u64 = 1;

#[derive(Clone, Copy)]
pub(crate) enum Key<'a> {
    /// The value is the account's id.
    Pin(&'a str),
    Verified(AccountId),
    Block(AccountId),
    Mute(ConversationId),
    Conversation(ConversationId),
    /// The user accepts this member, whom the link with this hash added.
    Accept(heirloom_protocol::Hash, AccountId),
}

impl Key<'_> {
    fn bytes(self) -> Vec<u8> {
        let (prefix, subject): (&str, &[u8]) = match &self {
            Self::Pin(name) => ("pin/", name.as_bytes()),
            Self::Verified(id) => ("verified/", id.as_ref()),
            Self::Block(id) => ("block/", id.as_ref()),
            Self::Mute(id) => ("mute/", id.as_ref()),
            Self::Conversation(id) => ("conversation/", id.as_ref()),
            Self::Accept(link, member) => {
                return [b"accept/", link.as_ref(), member.as_ref()].concat();
            }
        };
        [prefix.as_bytes(), subject].concat()
    }
}

impl Tx<'_> {
    /// An empty value counts as none.
    pub(crate) fn vault_value(&self, key: Key<'_>) -> Result<Option<Vec<u8>>> {
        self.one(
            "SELECT value FROM vault WHERE key = ? AND LENGTH(value) > 0",
            &[&key.bytes()],
        )
    }

    pub(crate) fn vault_has(&self, key: Key<'_>) -> Result<bool> {
        Ok(self.vault_value(key)?.is_some())
    }

    /// Even an empty one.
    pub(crate) fn vault_has_entry(&self, key: Key<'_>) -> Result<bool> {
        self.any("SELECT 1 FROM vault WHERE key = ?", &[&key.bytes()])
    }

    /// What follows `prefix` in each key whose value a user chose, and not on this device.
    pub(crate) fn vault_choices_made_elsewhere(&self, prefix: &str) -> Result<Vec<Vec<u8>>> {
        let sql = "SELECT SUBSTR(key, LENGTH(?1) + 1) FROM vault
            WHERE SUBSTR(key, 1, LENGTH(?1)) = ?1 AND LENGTH(value) > 0 AND NOT is_own AND (counter > ?2 OR ?3)";
        // Only pins and chats are ever noted unasked, so any other entry is a choice whatever its
        // counter says.
        self.all(
            sql,
            &[
                &prefix.as_bytes().to_vec(),
                &DEFAULT_COUNTER,
                &(prefix != "pin/"),
            ],
        )
    }

    /// What follows `prefix` in each key, and whether that key has a value.
    fn vault_subjects(&self, prefix: &str) -> Result<impl Iterator<Item = (Vec<u8>, bool)>> {
        let sql = "SELECT SUBSTR(key, LENGTH(?1) + 1), LENGTH(value) > 0 FROM vault WHERE SUBSTR(key, 1, LENGTH(?1)) = ?1";
        self.all(sql, &[&prefix.as_bytes().to_vec()])
            .map(Vec::into_iter)
    }

    pub(crate) fn pinned_names(&self) -> Result<Vec<Name>> {
        let pinned = self.vault_subjects("pin/")?.filter(|(_, is_set)| *is_set);
        Ok(pinned
            .filter_map(|(name, _)| Name::canonical(str::from_utf8(&name).ok()?))
            .collect())
    }

    /// Everyone whom the user has ever blocked, and whether that still holds.
    pub(crate) fn blocks(&self) -> Result<Vec<SetBlock>> {
        let block = |(id, blocked): (Vec<u8>, _)| {
            Some(SetBlock {
                account: id[..].try_into().ok()?,
                blocked,
            })
        };
        Ok(self.vault_subjects("block/")?.filter_map(block).collect())
    }

    /// Chats that the vault lists and the device has no row of.
    pub(crate) fn omitted_chats(&self) -> Result<Vec<ConversationId>> {
        let (listed, mut omitted) = (
            self.vault_subjects("conversation/")?
                .filter(|(_, is_set)| *is_set),
            Vec::new(),
        );
        for id in listed.flat_map(|(id, _)| ConversationId::try_from(&id[..])) {
            omitted.extend((self.last_seq(id)? == 0).then_some(id));
        }
        Ok(omitted)
    }

    /// A wiped device has no memory, so the account's own signed messages and its vault must check
    /// each other.
    pub(crate) fn check_vault_against_messages(&self) -> Result<()> {
        let stored = self.vault_stamp()?;
        if self.get(state::STAMPED_VERSION)? > Some(stored.version) {
            self.add_account_problem(ProblemKind::OlderVault)?;
        }
        if self.get(state::STAMPED_GENERATION)? > Some(self.own()?.current_generation().position) {
            self.add_account_problem(ProblemKind::OlderChain)?;
        }
        Ok(())
    }

    /// Records a choice of the user's.
    pub(crate) fn vault_set(&self, key: Key<'_>, value: &[u8]) -> Result<()> {
        self.cache.borrow_mut().names.clear();
        let sql =
            "INSERT INTO vault (key, value, counter, is_unsent, is_own) VALUES (?1, ?2, ?3, 1, 1) ON CONFLICT DO UPDATE
            SET value = ?2, counter = MIN(MAX(?3, counter + 1), ?4), is_unsent = 1, is_own = 1";
        self.run(
            sql,
            &[
                &key.bytes(),
                &value.to_vec(),
                &(self.now / 1000).max(2),
                &limits::HIGHEST_NUMBER,
            ],
        )
        .map(drop)
    }

    pub(crate) fn vault_flag(&self, key: Key<'_>, is_set: bool) -> Result<()> {
        self.vault_set(key, if is_set { &[1] } else { &[] })
    }

    /// Notes something unasked, unless the key has an entry.
    pub(crate) fn vault_default(&self, key: Key<'_>, value: &[u8]) -> Result<()> {
        if !self.vault_has_entry(key)? {
            self.vault_add(key, value, MOST_DEFAULTS)?;
        }
        Ok(())
    }

    /// Pins a name that has no entry.
    pub(crate) fn vault_pin(&self, name: &str, account: AccountId) -> Result<()> {
        let advice = format!(
            "this account remembers {MOST_WITH_PINS} contacts, chats and settings, which is the limit, so {name} could \
             not be told from an impostor later; use another account for further contacts"
        );
        ensure(
            self.vault_add(Key::Pin(name), account.as_ref(), MOST_WITH_PINS)?,
            ErrorKind::TooLarge,
            advice,
        )
    }

    /// False if the vault has `most` entries already.
    fn vault_add(&self, key: Key<'_>, value: &[u8], most: usize) -> Result<bool> {
        let sql = "INSERT INTO vault (key, value, counter, is_unsent) SELECT ?, ?, ?, 1 WHERE (SELECT COUNT(*) FROM vault) < ?";
        Ok(self.run(
            sql,
            &[&key.bytes(), &value.to_vec(), &DEFAULT_COUNTER, &most],
        )? > 0)
    }

    /// `seen` is the version known before the server was asked, so its answer cannot honestly be
    /// older.
    pub(super) fn notice_vault_rollback(
        &self,
        seen: Option<u64>,
        got: Option<&SealedVault>,
    ) -> Result<()> {
        let version = got.map_or(0, |vault| vault.version);
        if version < seen.unwrap_or(0) {
            self.add_account_problem(ProblemKind::OlderVault)?;
            self.set(state::VAULT_VERSION, &version)?;
            self.run("UPDATE vault SET is_unsent = 1", &[])?;
        }
        Ok(())
    }

    pub(super) fn merge_vault(&self, own: &AccountChain, sealed: &SealedVault) -> Result<()> {
        if sealed.version <= self.get(state::VAULT_VERSION)?.unwrap_or(0) {
            return Ok(());
        }
        self.set(
            state::VAULT_VERSION,
            &sealed.version.min(limits::HIGHEST_NUMBER),
        )?;
        let generation = own
            .generation(sealed.generation)
            .map(|generation| generation.position);
        // A removed device still has the older keys, so a vault never goes back to one.
        let is_older = generation < self.get(state::VAULT_GENERATION)?;
        let key = self.person_key(sealed.generation)?;
        // The key of another branch: whoever has it merges what is theirs into the next version.
        let is_out_of_reach = key.is_none() && generation.is_some() && own.was_resumed();
        let vault = key.and_then(|key| key.open_vault(own.id(), sealed));
        let Some((vault, generation)) = vault.zip(generation).filter(|_| !is_older) else {
            self.run("UPDATE vault SET is_unsent = 1", &[])?;
            if is_out_of_reach {
                return Ok(());
            }
            return self.add_account_problem(if is_older && generation.is_some() {
                ProblemKind::OlderVault
            } else {
                ProblemKind::DamagedVault
            });
        };
        self.set(state::VAULT_GENERATION, &generation)?;
        self.cache.borrow_mut().names.clear();
        let local = self.all::<(Bytes, Bytes, u64, bool)>(
            "SELECT key, value, counter, is_unsent FROM vault",
            &[],
        )?;
        let mut local: HashMap<_, _> = local
            .into_iter()
            .map(|(key, value, counter, is_unsent)| (key, (value, counter, is_unsent)))
            .collect();
        let mut ours_stand = Vec::new();
        for VaultEntry {
            key,
            value,
            counter,
        } in vault.entries
        {
            let counter = counter.min(limits::HIGHEST_NUMBER);
            match local.remove(&key) {
                Some(ours) if ours == (value.clone(), counter, false) => {}
                Some((_, ours, _)) if ours > counter => ours_stand.push(key),
                Some((ours, same, true))
                    if same == counter && same > DEFAULT_COUNTER && ours != value => {}
                _ => {
                    let sql = "INSERT INTO vault (key, value, counter, is_unsent) VALUES (?1, ?2, ?3, 0) ON CONFLICT DO UPDATE
                        SET is_own = is_own AND value = ?2, value = ?2, counter = ?3, is_unsent = 0";
                    self.run(sql, &[&key, &value, &counter])?;
                }
            }
        }
        let mut unsent = ours_stand.into_iter().chain(local.into_keys());
        unsent.try_for_each(|key| {
            self.run("UPDATE vault SET is_unsent = 1 WHERE key = ?", &[&key])
                .map(drop)
        })
    }

    pub(crate) fn vault_stamp(&self) -> Result<VaultStamp> {
        let (version, generation) = (
            self.get(state::VAULT_VERSION)?,
            self.get(state::VAULT_GENERATION)?,
        );
        Ok(VaultStamp {
            version: version.unwrap_or(0),
            generation: generation.unwrap_or(0),
        })
    }

    /// The next version, if the server's lacks something or is under an older key.
    fn vault_to_save(&self) -> Result<Option<(SealedVault, Vault, u32)>> {
        let (own, stored) = (self.own()?, self.vault_stamp()?);
        let current = own.current_generation();
        let is_due = self.any("SELECT 1 FROM vault WHERE is_unsent", &[])?
            || (stored.version > 0 && stored.generation < current.position);
        let Some(key) = (if is_due {
            self.person_key(current.id)?
        } else {
            None
        }) else {
            return Ok(None);
        };
        let entries = self
            .all("SELECT key, value, counter FROM vault", &[])?
            .into_iter();
        let vault = Vault {
            entries: entries
                .map(|(key, value, counter)| VaultEntry {
                    key,
                    value,
                    counter,
                })
                .collect(),
        };
        Ok(Some((
            key.seal_vault(own.id(), current.id, stored.version + 1, &vault),
            vault,
            current.position,
        )))
    }
}

impl Client {
    /// Uploads the vault if it changed, merging with what other devices stored meanwhile.
    pub(crate) async fn save_vault(&self) -> Result<()> {
        for _ in 0..crate::sync::MOST_CONFLICTS {
            let Some((sealed, vault, generation)) = self.read(|tx| tx.vault_to_save()).await?
            else {
                return Ok(());
            };
            let advice = "the vault is full; the change holds on this device only";
            ensure(
                sealed.ciphertext.len() <= limits::VAULT_BYTES,
                ErrorKind::TooLarge,
                advice,
            )?;
            let version = sealed.version;
            match self.call(&PutVault { vault: sealed }).await {
                Err(error) if error.is(RefusalCode::Conflict) => self.refresh_account().await?,
                Err(error) => return Err(error),
                Ok(_) => {
                    let saved = move |tx: &Tx<'_>| {
                        tx.raise(state::VAULT_VERSION, &version)?;
                        tx.raise(state::VAULT_GENERATION, &generation)?;
                        let sql = "UPDATE vault SET is_unsent = 0 WHERE is_unsent AND key = ? AND value = ? AND counter = ?";
                        vault.entries.iter().try_for_each(|it| {
                            tx.run(sql, &[&it.key, &it.value, &it.counter]).map(drop)
                        })
                    };
                    return self.write(saved).await;
                }
            }
        }
        Err(Error::busy())
    }
}
