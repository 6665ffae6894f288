//! What `admin` prints with `--json`.
//!
//! Scripts rely on these fields and on their order. Add fields at the end, and remove none.

use heirloom_rpc::Time;
use serde::Serialize;

/// `admin invite`.
#[derive(Serialize)]
pub(super) struct Invite<'a> {
    pub(super) invite: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) link: Option<&'a str>,
    #[serde(flatten)]
    pub(super) listed: ListedInvite<'a>,
}

/// `admin invites` and `admin revoke-invite`.
#[derive(Serialize)]
pub(super) struct ListedInvite<'a> {
    id: &'a str,
    label: Option<&'a str>,
    uses_left: u32,
    expires_at: Option<Time>,
}

impl<'a> From<&'a heirloom_server::Invite> for ListedInvite<'a> {
    fn from(invite: &'a heirloom_server::Invite) -> Self {
        Self {
            id: &invite.id,
            label: invite.label.as_deref(),
            uses_left: invite.uses_left,
            expires_at: invite.expires_at.map(Time),
        }
    }
}

/// `admin accounts` and `admin quota`.
#[derive(Serialize)]
pub(super) struct Account<'a> {
    name: &'a str,
    created_at: Time,
    last_seen: Option<Time>,
    devices: u64,
    blob_bytes: u64,
    suspended: bool,
    quota: Option<u64>,
    deleted: bool,
    name_released: bool,
}

impl<'a> From<&'a heirloom_server::Account> for Account<'a> {
    fn from(account: &'a heirloom_server::Account) -> Self {
        Self {
            name: &account.name,
            created_at: Time(account.created_at),
            last_seen: account.last_seen.map(Time),
            devices: account.devices,
            blob_bytes: account.blob_bytes,
            suspended: account.is_suspended,
            quota: account.quota,
            deleted: account.is_deleted,
            name_released: account.is_name_released,
        }
    }
}

/// `admin suspend`.
#[derive(Serialize)]
pub(super) struct Suspended {
    pub(super) suspended: bool,
}

/// `admin backup`, `admin restore` and `admin check-backup`.
#[derive(Serialize)]
pub(super) struct Copied {
    blob_bytes: u64,
    missing_parts: usize,
    changed_parts: usize,
}

impl Copied {
    pub(super) fn new(blob_bytes: u64, damage: &[heirloom_server::Damage]) -> Self {
        let missing_parts = damage.iter().filter(|it| it.is_missing).count();
        Self {
            blob_bytes,
            missing_parts,
            changed_parts: damage.len() - missing_parts,
        }
    }
}

/// `admin migrate`.
#[derive(Serialize)]
pub(super) struct Migrated {
    pub(super) status: &'static str,
    pub(super) moved_database: bool,
    #[serde(flatten)]
    pub(super) blobs: Copied,
}

/// `admin reports`.
#[derive(Serialize)]
pub(super) struct Report<'a> {
    pub(super) reporter: &'a str,
    pub(super) reported_at: Time,
    pub(super) reason: &'a str,
    pub(super) conversation: &'a str,
    pub(super) seq: u64,
    pub(super) verified: bool,
    pub(super) author: Option<&'a str>,
    pub(super) text: Option<&'a str>,
    pub(super) file: Option<&'a str>,
    pub(super) id: &'a str,
}

/// `admin audit`.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(super) enum AuditEvent<'a> {
    Grant {
        key: &'a str,
        of: &'a str,
        position: u32,
        to: &'a str,
        by: &'a str,
    },
    Problem {
        subject: &'a str,
        problem: &'a str,
    },
    Summary {
        accounts: u64,
        conversations: u64,
        rows: u64,
        problems: usize,
    },
}
