//! Other people, as this account knows them.

use heirloom_protocol::AccountId;

/// An account and its name. A second account under a pinned name is shown as `name~` and the start
/// of its id.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Person {
    /// The name to show.
    pub name: String,
    /// What identifies the account.
    pub account: AccountId,
}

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
