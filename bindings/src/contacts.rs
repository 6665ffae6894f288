//! People, and whether they are who they seem.

use crate::{client::Client, each, error::Result, sdk};

/// An account and its name.
#[derive(uniffi::Record)]
pub struct Person {
    /// The account's name. Show this wherever the user decides whom to trust.
    pub name: String,
    /// What identifies the account.
    pub account: String,
    /// The user's nickname for them, or else what they call themselves.
    #[uniffi(default = None)]
    pub display_name: Option<String>,
    /// What to call them in a chat. It has the account's name too if someone else goes by it.
    #[uniffi(default = "")]
    pub label: String,
    /// Set if they have a picture. The number changes when it may have.
    #[uniffi(default = None)]
    pub picture: Option<u64>,
}

impl From<sdk::Person> for Person {
    fn from(it: sdk::Person) -> Self {
        Self {
            name: it.name,
            account: it.account.to_string(),
            display_name: it.display_name,
            label: it.label,
            picture: it.picture,
        }
    }
}

/// Someone whose name this account has pinned.
#[derive(uniffi::Record)]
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
    /// `trust_contact`.
    pub is_changed: bool,
    /// The safety number of that other identity, if it is another account.
    pub new_safety_number: Option<String>,
    /// Whether an heir reads their account, and so all that is sent to them.
    #[uniffi(default)]
    pub has_reader: bool,
}

impl From<sdk::Contact> for Contact {
    fn from(it: sdk::Contact) -> Self {
        let sdk::Contact {
            person,
            safety_number,
            is_verified,
            is_blocked,
            is_changed,
            new_safety_number,
            has_reader,
            ..
        } = it;
        Self {
            person: person.into(),
            safety_number,
            is_verified,
            is_blocked,
            is_changed,
            new_safety_number,
            has_reader,
        }
    }
}

#[uniffi::export]
impl Client {
    /// Everyone whose name is pinned, by name. It reads the device only.
    pub async fn contacts(&self) -> Result<Vec<Contact>> {
        self.call(async |client| client.contacts().await)
            .await
            .map(each)
    }

    /// One person, from the device alone.
    pub async fn stored_contact(&self, name: String) -> Result<Contact> {
        self.call(async move |client| client.stored_contact(&name).await)
            .await
            .map(Contact::from)
    }

    /// One person. A name that the device does not know yet is looked up, and pinned.
    pub async fn contact(&self, name: String) -> Result<Contact> {
        self.call(async move |client| client.contact(&name).await)
            .await
            .map(Into::into)
    }

    /// Marks a contact as verified if `number`, read out by them, is the safety number.
    pub async fn verify_contact(&self, name: String, number: String) -> Result<Contact> {
        self.call(async move |client| client.verify_contact(&name, &number).await)
            .await
            .map(Into::into)
    }

    /// Accepts whoever the server now shows under this name.
    pub async fn trust_contact(&self, name: String) -> Result<Contact> {
        self.call(async move |client| client.trust_contact(&name).await)
            .await
            .map(Into::into)
    }

    /// Refuses someone's direct messages and invitations, or takes them again.
    pub async fn block_contact(&self, name: String, is_blocked: bool) -> Result<Contact> {
        self.call(async move |client| client.block_contact(&name, is_blocked).await)
            .await
            .map(Into::into)
    }
}
