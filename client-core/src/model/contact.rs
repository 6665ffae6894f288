//! Other people, as this account knows them.

use heirloom_protocol::AccountId;

/// An account and its name. A second account under a pinned name is shown as `name~` and the start
/// of its id.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Person {
    /// The account's name. Show this wherever the user decides whom to trust.
    pub name: String,
    /// What identifies the account.
    pub account: AccountId,
    /// The user's nickname for them, or else what they call themselves. Anyone can choose any.
    pub display_name: Option<String>,
    /// What to call them in a chat: the display name, or else the name. If someone else goes by the
    /// same, it has both, as in `Mum (@maria)`.
    pub label: String,
    /// Set if they have a [picture](crate::Client::picture). The number changes when it may have.
    pub picture: Option<u64>,
}

impl Person {
    /// Someone with no profile and no nickname.
    pub(crate) fn named(name: String, account: AccountId) -> Self {
        Self {
            label: name.clone(),
            name,
            account,
            display_name: None,
            picture: None,
        }
    }
}

/// Someone who has a display name, a nickname or a picture.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// Who, and how they are shown.
    pub person: Person,
    /// The display name that they chose themselves.
    pub own_name: Option<String>,
    /// What the user calls them. Nobody else sees it.
    pub nickname: Option<String>,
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
    /// Whether an heir reads their account, and so all that is sent to them.
    pub has_reader: bool,
}
