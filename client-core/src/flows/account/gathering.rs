//! Gathers the shares of one set, and names each that is wrong. A share counts only if it matches
//! a commitment in the account's verified chain. Storing and using them is left to `claiming`.

use heirloom_escrow::{Share, SharedSecret};
use heirloom_protocol::{
    Name,
    account::{AccountChain, Holder},
    limits,
    wire::{FindShareSet, RefusalCode},
};

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    flows::fetch::holder_access,
    model::ShareRole,
    remote::server::Server,
};

/// An active set, as a share has led to it.
pub(super) struct FoundSet {
    pub(super) chain: AccountChain,
    pub(super) set: Holder,
    /// The guardians who have declined or gone, on the server's word.
    pub(super) absent: Vec<Name>,
}

/// Different shares of one set.
#[derive(Default)]
pub(super) struct Gathered {
    pub(super) found: Option<FoundSet>,
    pub(super) shares: Vec<Share>,
}

impl Gathered {
    pub(super) fn needed(&self) -> Option<usize> {
        Some(self.found.as_ref()?.set.shares.as_ref()?.needed as usize)
    }

    /// The secret, if there are enough shares.
    pub(super) fn join(&self) -> Result<Option<(SharedSecret, &FoundSet)>> {
        let Some(found) = &self.found else {
            return Ok(None);
        };
        match SharedSecret::join(found.chain.id(), &found.set, &self.shares) {
            Ok(secret) => Ok(Some((secret, found))),
            Err(heirloom_escrow::Error::TooFewShares) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Adds a share unless it is there, and returns its number. One that is not of the account's
    /// active set for `role` fails with `WrongSecret`, and changes nothing.
    pub(super) async fn add(
        &mut self,
        server: &Server,
        name: &Name,
        role: ShareRole,
        share: Share,
    ) -> Result<usize> {
        let known = self.found.as_ref();
        let number = match known.and_then(|it| share.number_in(it.chain.id(), &it.set)) {
            Some(number) => number.into(),
            None => {
                let (found, number) = find_set(server, name, role, &share).await?;
                if known.is_some_and(|known| known.chain.id() != found.chain.id()) {
                    return Err(not_theirs(name));
                }
                // Any shares so far are of a set that has been replaced by this one.
                self.shares.clear();
                self.found = Some(found);
                number
            }
        };
        if !self.shares.contains(&share) {
            self.shares.push(share);
        }
        Ok(number)
    }
}

async fn find_set(
    server: &Server,
    name: &Name,
    role: ShareRole,
    share: &Share,
) -> Result<(FoundSet, usize)> {
    let request = FindShareSet {
        name: name.to_string(),
        lookup: share.lookup(),
    };
    let reply = match server.call(&request, None).await {
        Err(error) if error.is(RefusalCode::WrongSecret) => return Err(not_theirs(name)),
        outcome => outcome?,
    };
    let chain = AccountChain::verify(reply.links.account, &reply.links.links)
        .map_err(holder_access::bad_chain)?;
    if chain.name() != name {
        return Err(Error::tampered(
            "the server answered with another name's account",
        ));
    }
    let (set, number) = place_in(&chain, share)?;
    let advice = match role {
        ShareRole::Guardians => format!(
            "that share is for {name}'s heir, not one of the guardians'; restore as an heir with it"
        ),
        ShareRole::Heir => format!(
            "that share is one of {name}'s guardians', not the heir's; restore through guardians \
             with it"
        ),
    };
    ensure(set.kind == role.kind(), ErrorKind::WrongSecret, advice)?;
    let absent = reply.absent.iter().take(limits::SHARES);
    let found = FoundSet {
        set: set.clone(),
        absent: absent.filter_map(|name| Name::canonical(name)).collect(),
        chain,
    };
    Ok((found, number))
}

/// Whether a chain that verifies shows that the share's set has ended.
pub(super) async fn is_void(server: &Server, name: &Name, share: &Share) -> Result<bool> {
    let request = FindShareSet {
        name: name.to_string(),
        lookup: share.lookup(),
    };
    let links = match server.call(&request, None).await {
        Err(error) if error.is(RefusalCode::WrongSecret) => return Ok(false),
        outcome => outcome?.links,
    };
    let chain =
        AccountChain::verify(links.account, &links.links).map_err(holder_access::bad_chain)?;
    let mut sets = chain.holders();
    Ok(sets.any(|set| share.number_in(chain.id(), set).is_some() && !set.is_active()))
}

/// The active set that a share is of, and its number there.
pub(super) fn place_in<'a>(chain: &'a AccountChain, share: &Share) -> Result<(&'a Holder, usize)> {
    let name = chain.name();
    let (set, number) = chain
        .holders()
        .find_map(|set| Some((set, share.number_in(chain.id(), set)?)))
        .ok_or_else(|| not_theirs(name))?;
    let advice = format!("{name} has deleted the account, so its shares open nothing");
    ensure(!chain.is_deleted(), ErrorKind::WrongSecret, advice)?;
    let advice = format!(
        "that share is from an older set of {name}'s, which has been replaced, removed or used; \
         look for a newer sheet"
    );
    ensure(set.is_active(), ErrorKind::WrongSecret, advice)?;
    Ok((set, number.into()))
}

fn not_theirs(name: &Name) -> Error {
    let advice = format!(
        "that share is from another account than {name}'s, or from a set that is still pending; \
         compare the name and the server with those on its sheet"
    );
    Error::new(ErrorKind::WrongSecret, advice)
}
