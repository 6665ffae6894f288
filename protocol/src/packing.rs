//! Leaving out of a page what its reader can work out, which is nearly half of a short message.
//!
//! Unpacking gives back the very bytes that were signed, and they are then checked as any others.

use std::collections::HashMap;

use prost::Message;

use crate::{
    ConversationId, Hash, Invalid,
    invalid::require,
    limits, message,
    wire::{Checkpoint, Header, PackedRow, Page, Row, Signed, Writer},
};

/// The running hash after each row of a page, by its sequence number.
type Hashes = HashMap<u64, Hash>;

impl Page {
    /// Packs each row that would unpack to itself. Links, tombstones, files and rows that were put
    /// back or are damaged stay as they are.
    pub fn pack(&mut self) {
        let mut hashes = Hashes::new();
        let mut writers = HashMap::new();
        let mut rows = std::mem::take(&mut self.rows);
        rows.sort_by_key(|row| row.seq);
        for row in rows {
            let hash_after = row.hash_after();
            let seq = row.seq;
            match pack(&row, self.range.conversation, &hashes) {
                Some((packed, writer)) => {
                    let index = writers.entry(writer).or_insert_with_key(|writer| {
                        self.writers.push(writer.clone());
                        self.writers.len() as u32 - 1
                    });
                    self.packed.push(PackedRow {
                        writer: *index,
                        ..packed
                    });
                }
                None => self.rows.push(row),
            }
            hashes.insert(seq, hash_after);
        }
    }

    /// Moves the packed rows back among the others, newest first.
    pub fn unpack(&mut self) -> Result<(), Invalid> {
        if self.packed.is_empty() {
            return Ok(());
        }
        require(self.packed.len() <= limits::PAGE_ROWS, Invalid::TooLarge)?;
        let writers = std::mem::take(&mut self.writers);
        let mut hashes = Hashes::from_iter(self.rows.iter().map(|it| (it.seq, it.hash_after())));
        for packed in std::mem::take(&mut self.packed) {
            let row = writers
                .get(packed.writer as usize)
                .and_then(|writer| unpack(packed, writer, self.range.conversation, &hashes))
                .ok_or(Invalid::Malformed)?;
            hashes.insert(row.seq, row.hash_after());
            self.rows.push(row);
        }
        self.rows.sort_by_key(|row| std::cmp::Reverse(row.seq));
        Ok(())
    }
}

fn pack(row: &Row, conversation: ConversationId, hashes: &Hashes) -> Option<(PackedRow, Writer)> {
    let header = Header::decode(row.record.payload.clone()).ok()?;
    let unless_known = |seq, hash| (hashes.get(&seq) != Some(&hash)).then_some(hash);
    let writer = Writer {
        epoch: header.epoch,
        account: header.account,
        device: header.device,
    };
    let packed = PackedRow {
        seq: row.seq,
        accepted_at: row.accepted_at,
        hash_before: unless_known(row.seq.checked_sub(1)?, row.hash_before),
        checkpoint_hash: unless_known(header.checkpoint.seq, header.checkpoint.hash),
        checkpoint_seq: header.checkpoint.seq,
        verified_from: header.checkpoint.verified_from,
        writer: 0,
        version: header.version,
        id: header.id,
        salt: header.salt,
        silent: header.silent,
        imported: header.imported,
        signature: row.record.signature.clone(),
        body: row.body.clone()?,
    };
    let unpacked = unpack(packed.clone(), &writer, conversation, hashes)?;
    (unpacked == *row).then_some((packed, writer))
}

fn unpack(
    packed: PackedRow,
    writer: &Writer,
    conversation: ConversationId,
    hashes: &Hashes,
) -> Option<Row> {
    let or_known = |seq, stated: Option<Hash>| stated.or_else(|| hashes.get(&seq).copied());
    let header = Header {
        version: packed.version,
        conversation,
        epoch: writer.epoch,
        account: writer.account,
        device: writer.device,
        id: packed.id,
        salt: packed.salt,
        body_hash: message::body_hash(&packed.body),
        checkpoint: Checkpoint {
            seq: packed.checkpoint_seq,
            hash: or_known(packed.checkpoint_seq, packed.checkpoint_hash)?,
            verified_from: packed.verified_from,
        },
        silent: packed.silent,
        imported: packed.imported,
        ..Header::default()
    };
    Some(Row {
        seq: packed.seq,
        accepted_at: packed.accepted_at,
        hash_before: or_known(packed.seq.checked_sub(1)?, packed.hash_before)?,
        is_link: false,
        record: Signed {
            payload: header.encode_to_vec().into(),
            signature: packed.signature,
            endorsement: None,
        },
        body: Some(packed.body),
        deletion: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{AccountId, BlobId, MessageId, wire::Range};

    /// Twenty messages that two people write in turn, newest first.
    fn page() -> Page {
        let conversation = ConversationId::random();
        let accounts = [AccountId::random(), AccountId::random()];
        let mut hash_before = Hash::random();
        let mut rows = Vec::new();
        for seq in 11..=30 {
            let body = vec![seq as u8; 104];
            let header = Header {
                conversation,
                account: accounts[seq as usize % 2],
                id: MessageId::random(),
                salt: vec![1; message::SALT_BYTES].into(),
                body_hash: message::body_hash(&body),
                checkpoint: Checkpoint {
                    seq: seq - 1,
                    hash: hash_before,
                    verified_from: 1,
                },
                ..Header::default()
            };
            let row = Row {
                seq,
                hash_before,
                record: Signed {
                    payload: header.encode_to_vec().into(),
                    signature: vec![2; 64].into(),
                    endorsement: None,
                },
                body: Some(body.into()),
                ..Row::default()
            };
            hash_before = row.hash_after();
            rows.insert(0, row);
        }
        let range = Range {
            conversation,
            lowest: 11,
            highest: 30,
        };
        Page {
            range,
            rows,
            ..Page::default()
        }
    }

    #[test]
    fn a_page_packs_to_under_two_thirds_and_unpacks_to_itself() {
        let whole = page();
        let mut page = whole.clone();
        page.pack();
        assert_eq!((page.rows.len(), page.writers.len()), (0, 2));
        assert!(3 * page.encoded_len() < 2 * whole.encoded_len());
        page.unpack().unwrap();
        assert_eq!(page, whole);
    }

    #[test]
    fn unusual_and_damaged_rows_come_through_as_they_are() {
        let changes: [fn(&mut Row); 7] = [
            |row| row.is_link = true,
            |row| row.body = Some("another body".into()),
            |row| row.deletion = row.body.take().map(|_| Signed::default()),
            |row| row.hash_before = Hash::random(),
            |row| row.record.endorsement = Some(Box::default()),
            |row| row.record.payload = [&row.record.payload[..], &[0xf8, 7, 1]].concat().into(),
            |row| {
                let mut header = Header::decode(row.record.payload.clone()).unwrap();
                header.blobs.push(BlobId::random());
                row.record.payload = header.encode_to_vec().into();
            },
        ];
        for change in changes {
            let mut whole = page();
            change(&mut whole.rows[7]);
            let mut page = whole.clone();
            page.pack();
            page.unpack().unwrap();
            assert_eq!(page, whole);
        }
    }

    #[test]
    fn a_page_that_lacks_what_its_rows_name_is_refused() {
        let changes: [fn(&mut Page); 3] = [
            |page| page.writers.truncate(1),
            |page| page.packed[0].hash_before = None,
            |page| page.packed.reverse(),
        ];
        for change in changes {
            let mut page = page();
            page.pack();
            change(&mut page);
            assert_eq!(page.unpack(), Err(Invalid::Malformed));
        }
    }
}
