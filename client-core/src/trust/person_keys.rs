//! The account's person keys, each checked against its generation's link.

use std::sync::Arc;

use heirloom_protocol::{Hash, account::AccountChain, wire::Signed};

use crate::{
    NoticeKind, Result,
    keys::{HolderKey, PersonKey},
    store::{Tx, state},
};

impl Tx<'_> {
    pub(crate) fn person_key(&self, generation: Hash) -> Result<Option<Arc<PersonKey>>> {
        if let Some(key) = self.cache.borrow().person_keys.get(&generation) {
            return Ok(Some(key.clone()));
        }
        let key = self.one(
            "SELECT key FROM person_keys WHERE generation = ?",
            &[&generation],
        )?;
        let key = key.map(|key| Arc::new(PersonKey::new(key)));
        self.cache
            .borrow_mut()
            .person_keys
            .extend(key.clone().map(|key| (generation, key)));
        Ok(key)
    }

    /// The keys from which all the others that this device has can be opened. Normally that is the
    /// current one alone.
    pub(crate) fn root_keys(&self) -> Result<Vec<(Hash, Arc<PersonKey>)>> {
        let roots = self
            .all(
                "SELECT generation FROM person_keys WHERE NOT is_wrapped",
                &[],
            )?
            .into_iter();
        roots
            .filter_map(|id| self.person_key(id).transpose().map(|key| Ok((id, key?))))
            .collect()
    }

    /// Whether the current key may be known to someone who should not know it, is lacking here, or
    /// does not lead to all the older ones.
    pub(crate) fn needs_generation(&self) -> Result<bool> {
        let own = self.own()?;
        let roots = self.all::<Hash>(
            "SELECT generation FROM person_keys WHERE NOT is_wrapped",
            &[],
        )?;
        let current = own.current_generation().id;
        Ok(own.rotation_due()
            || roots != [current]
            || self.get(state::EXPOSED_GENERATION)? == Some(current))
    }

    pub(crate) fn add_person_boxes(&self, boxes: &[Signed], holder: &HolderKey) -> Result<()> {
        let (own, mut has_new_key) = (self.own()?, false);
        // Newest first: it usually wraps all the others, whose boxes then need no opening.
        for signed in boxes.iter().rev() {
            let claimed = signed
                .unverified::<heirloom_protocol::wire::PersonBox>()
                .unwrap_or_default();
            if self.any(
                "SELECT 1 FROM person_boxes WHERE generation = ? AND recipient = ?",
                &[&claimed.generation, &claimed.recipient],
            )? {
                continue;
            }
            let checked = own
                .check_person_box(signed)
                .ok()
                .and_then(|it| Some((own.generation(it.generation)?, it)));
            let Some((generation, sealed)) = checked else {
                let message = "The server sent a box of this account's key that no holder signed. It was ignored.";
                self.notify(own.length(), NoticeKind::Tampering, message.into())?;
                continue;
            };
            self.run(
                "INSERT INTO person_boxes VALUES (?, ?, ?)",
                &[&generation.id, &sealed.recipient, signed],
            )?;
            if sealed.recipient != holder.id || self.person_key(generation.id)?.is_some() {
                continue;
            }
            if let Some(key) = PersonKey::unbox(&sealed, holder, generation) {
                self.add_person_key(&own, generation.id, key)?;
                has_new_key = true;
            } else {
                let signer = self.describe_holder(&own, sealed.signer)?;
                let message = format!(
                    "A key from {signer} does not open, and is being replaced. Remove it unless you trust it."
                );
                self.notify(generation.id, NoticeKind::BadKey, message)?;
            }
        }
        if has_new_key {
            self.open_waiting_boxes()
        } else {
            Ok(())
        }
    }

    fn add_person_key(&self, own: &AccountChain, id: Hash, key: PersonKey) -> Result<()> {
        let mut found = vec![(id, key, false)];
        while let Some((id, key, is_wrapped)) = found.pop() {
            self.run(
                "INSERT OR IGNORE INTO person_keys VALUES (?, ?, ?)",
                &[&id, key.secret(), &is_wrapped],
            )?;
            let Some(generation) = own.generation(id) else {
                continue;
            };
            for (older, secret) in key.older(generation.previous, &generation.sealed_older) {
                let link = own
                    .generation(older)
                    .filter(|older| older.position < generation.position);
                let Some(key) = link.and_then(|link| PersonKey::checked(secret, link)) else {
                    continue;
                };
                if self.run(
                    "UPDATE person_keys SET is_wrapped = 1 WHERE generation = ?",
                    &[&older],
                )? == 0
                {
                    found.push((older, key, true));
                }
            }
        }
        Ok(())
    }
}
