//! Any bytes as a socket's frame or a reply, with the checks that their records meet first.

use heirloom_protocol::{Record, account::AccountChain, blob, crypto::Secret, message, wire::*};
use prost::Message;

use super::{cast::CAST, tagged};

/// What decodes is the same after it has been passed on.
fn decoded<M: Message + Default + PartialEq + std::fmt::Debug>(bytes: &[u8]) -> Option<M> {
    let message = M::decode(bytes).ok()?;
    assert_eq!(
        M::decode(&message.encode_to_vec()[..]).as_ref(),
        Ok(&message)
    );
    Some(message)
}

pub(super) fn check(input: &[u8]) -> bool {
    let Some((kind, bytes)) = input.split_first() else {
        return false;
    };
    match kind % 4 {
        0 => decoded(bytes).map(from_device),
        1 => decoded(bytes).map(from_server),
        2 => decoded(bytes).map(inbox),
        _ => decoded(bytes).map(blob_part),
    }
    .is_some()
}

fn from_device(frame: ClientFrame) {
    let Some(client_frame::What::Send(request)) = frame.what else {
        return;
    };
    for sealed in request.batches.iter().flat_map(|batch| &batch.messages) {
        let _ = message::unverified_header(&sealed.header);
    }
}

fn from_server(frame: ServerFrame) {
    let Some(server_frame::What::Log(log)) = frame.what else {
        return;
    };
    log.chains.iter().for_each(chains);
    for entry in log.entries {
        match entry.what {
            Some(entry::What::Row(it)) => row(&it.row),
            Some(entry::What::Marker(marker)) => drop(CAST.ana().check_marker(&marker)),
            Some(entry::What::Mark(mark)) => drop(CAST.ana().check_mark(&mark)),
            _ => {}
        }
    }
}

fn inbox(inbox: Inbox) {
    chains(&inbox.chains);
    inbox
        .entries
        .iter()
        .flat_map(|entry| &entry.newest)
        .flat_map(|page| &page.rows)
        .for_each(row);
}

fn chains(chains: &Chains) {
    chains
        .accounts
        .iter()
        .for_each(|it| drop(AccountChain::verify(it.account, &it.links)));
    for links in &chains.conversations {
        let mut chain = heirloom_protocol::conversation::ConversationChain::new(links.conversation);
        links
            .links
            .iter()
            .for_each(|link| _ = chain.extend(&link.record, link.seq, &CAST.accounts));
    }
}

/// Nothing but the one header that was signed may count.
fn row(row: &Row) {
    row.hash_after();
    if let Ok(verified) = message::verify(&row.record, row.seq, &CAST.group, CAST.ana()) {
        assert_eq!(verified.header(), &CAST.header());
        assert!(verified.check_body(row.body()).is_err());
    }
}

fn blob_part(request: PutBlobPart) {
    let size = request
        .data
        .first_chunk()
        .map_or(0, |bytes| u64::from_le_bytes(*bytes));
    let sealed = blob::sealed_size(size);
    assert_eq!(
        blob::part_size(sealed, request.part) > 0,
        request.part < blob::part_count(sealed)
    );
    // No chunks make an empty part, which the file's size and digest then refuse.
    let opened = blob::open_part(
        &Secret::filled(|_| {}),
        request.blob,
        request.part,
        &request.data,
    );
    assert_eq!(opened.is_some(), request.data.is_empty());
}

pub(super) fn samples() -> Vec<Vec<u8>> {
    let (conversation, header) = (CAST.group.id(), CAST.header().sign(&CAST.device.signing));
    let row = Row {
        seq: 2,
        record: header.clone(),
        body: Some(vec![3; 104].into()),
        ..Row::default()
    };
    let link = Row {
        seq: 1,
        is_link: true,
        record: CAST.group_link.clone(),
        ..Row::default()
    };
    let chains = Chains {
        accounts: vec![AccountLinks {
            account: CAST.people[0],
            first: 0,
            links: vec![CAST.founding.clone()],
        }],
        conversations: vec![ConversationLinks {
            conversation,
            links: vec![link],
            ..ConversationLinks::default()
        }],
        ..Chains::default()
    };
    let messages = vec![SealedMessage {
        header,
        body: vec![3; 104].into(),
    }];
    let send = client_frame::What::Send(SendBatches {
        batches: vec![Batch { messages }],
    });
    let hello = client_frame::What::Hello(Hello {
        open: vec![conversation],
        ..Hello::default()
    });
    let what = Some(entry::What::Row(ConversationRow {
        conversation,
        row: row.clone(),
        tells_deletion: None,
    }));
    let log = server_frame::What::Log(Log {
        entries: vec![Entry {
            what,
            ..Entry::default()
        }],
        ..Log::default()
    });
    let newest = Some(Page {
        rows: vec![row],
        ..Page::default()
    });
    let entries = vec![InboxEntry {
        conversation,
        newest,
        ..InboxEntry::default()
    }];
    vec![
        tagged(
            0,
            ClientFrame {
                id: 1,
                what: Some(send),
            }
            .encode_to_vec(),
        ),
        tagged(
            0,
            ClientFrame {
                id: 1,
                what: Some(hello),
            }
            .encode_to_vec(),
        ),
        tagged(
            1,
            ServerFrame {
                id: 0,
                what: Some(log),
            }
            .encode_to_vec(),
        ),
        tagged(
            2,
            Inbox {
                entries,
                chains,
                ..Inbox::default()
            }
            .encode_to_vec(),
        ),
        tagged(
            3,
            PutBlobPart {
                data: vec![1; 64].into(),
                ..PutBlobPart::default()
            }
            .encode_to_vec(),
        ),
    ]
}
