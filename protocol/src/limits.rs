//! The limits that clients and the server share.

use crate::{DAY, Micros, SECOND, wire};

pub const NAME_BYTES: usize = 32;
pub const TEXT_BYTES: usize = 64 << 10;
/// A sealed, padded body: the longest text, or a custom message's data and fallback, with room to
/// spare.
pub const BODY_BYTES: usize = 96 << 10;
pub const HEADER_BYTES: usize = 1 << 10;
pub(crate) const ENDORSEMENT_BYTES: usize = 256;
/// A group's title, a device's name, or a custom message's type.
pub const LABEL_BYTES: usize = 256;
pub const FALLBACK_BYTES: usize = 4 << 10;
pub const REASON_BYTES: usize = 4 << 10;
pub const DISPLAY_NAME_CHARS: usize = 64;
/// One emoji. The longest so far has 35 bytes.
pub const EMOJI_BYTES: usize = 64;
/// An author can edit a message any number of times, so only so many of the newest are listed.
pub const LISTED_EDITS: usize = 100;
/// A person's or a group's picture, which travels inside a message.
pub const PICTURE_BYTES: usize = 24 << 10;
pub const ATTACHMENT_BYTES: u64 = 2 << 30;
pub const MEMBERS: usize = 1024;
/// Above this, read markers are not fanned out and inboxes keep no preview.
pub const SMALL_GROUP_MEMBERS: usize = 32;
pub const DEVICES: usize = 32;
pub const READERS: usize = 8;
/// Devices, readers, and one recovery method of each kind.
pub(crate) const HOLDERS: usize = DEVICES + READERS + 4;
/// Shares in one set. Their commitments have to fit in an enrolment.
pub const SHARES: usize = 10;
/// An escrow has a box for each guardian.
pub(crate) const ESCROW_BYTES: usize = 16 << 10;
/// Claims that wait for one set at once.
pub const CLAIMS: usize = 8;
/// Shares that one account is shown as holding for others.
pub const HELD_SHARES: usize = 100;
pub const CLAIM_OFFER_LIFETIME: Micros = 7 * DAY;
pub const PAGE_ROWS: usize = 5000;
pub const PAGE_BYTES: usize = 8 << 20;
/// A page may pass `PAGE_BYTES` by its last row or chain, and by its framing.
pub const REPLY_BYTES: usize = 2 * PAGE_BYTES;
pub const REQUEST_BYTES: usize = 1 << 20;
pub const LINK_BYTES: usize = 256 << 10;
/// What one member may have signed of a conversation's chain, and an account's devices of its chain
/// in a row. The server alone keeps this and the next three, so they can be raised.
pub const LINK_BYTES_PER_SIGNER: usize = 4 << 20;
/// The same member's, with what devices signed that a recovery method has since shut out.
pub const LINK_BYTES_PER_MEMBER: usize = 16 << 20;
/// How often one account may put another into a conversation.
pub const ADDITIONS: u64 = 10_000;
pub const ACCOUNT_CHAIN_BYTES: usize = 32 << 20;
/// A signed box, or any other small signed record.
pub const BOX_BYTES: usize = 2 << 10;
/// How many boxes travel in one request.
pub const BOXES_PER_PART: usize = 400;
pub const VAULT_BYTES: usize = 768 << 10;
/// Messages in one `SendBatches`, and names, chains or ranges in one lookup.
pub const ITEMS_PER_REQUEST: usize = 2000;
/// Chats that one socket has open for typing, and epochs that one link asks boxes for.
pub const SHORT_LIST: usize = 64;
/// How many old messages an account may delete for everyone in a day without a recovery secret.
pub const OLD_DELETIONS: u64 = 100;
pub const LINK_STEPS: u32 = 4;
pub const LINK_CODE_LIFETIME: Micros = 600 * SECOND;
/// Sequences and counters stay exact in JSON and within SQL's signed integers.
pub const HIGHEST_NUMBER: u64 = 1 << 53;

/// What a server publishes.
pub fn published() -> wire::Limits {
    wire::Limits {
        text_bytes: TEXT_BYTES as u64,
        attachment_bytes: ATTACHMENT_BYTES,
        members: MEMBERS as u64,
        devices: DEVICES as u64,
        page_rows: PAGE_ROWS as u64,
        page_bytes: PAGE_BYTES as u64,
        request_bytes: REQUEST_BYTES as u64,
    }
}
