//! The calls by which people use their chats: sending, reading, acting on a message, and managing
//! groups and contacts.

pub(crate) mod acting;
pub(crate) mod amending;
pub(crate) mod downloads;
pub(crate) mod forwarding;
pub(crate) mod groups;
pub(crate) mod importing;
pub(crate) mod people;
pub(crate) mod profiles;
pub(crate) mod reading;
pub(crate) mod resuming;
pub(crate) mod sending;
pub(crate) mod tidying;
