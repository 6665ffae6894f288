//! Each limit at its edge: the most is taken, and one more is refused.
//!
//! Those on texts, attachments, devices, members, growth and time are with their features.

use heirloom_client_core::{ConversationId, Draft, ErrorKind, Listen, SignUp};
use heirloom_protocol::{
    BlobId, Hash, Record, blob, limits, message,
    routes::Request,
    wire::{self, *},
};
use heirloom_tests::{Thief, World, refusal};
use prost::Message;

async fn edge<R: Request>(who: &Thief, most: usize, request: impl Fn(usize) -> R) {
    assert_eq!(
        who.call(&request(most + 1)).await.err(),
        Some(RefusalCode::TooLarge),
        "{} at {most}",
        R::PATH
    );
    assert_eq!(
        who.call(&request(most)).await.err(),
        None,
        "{} at {most}",
        R::PATH
    );
}

async fn notes() -> (World, Thief, ConversationId) {
    let (world, [ana]) = World::with(["ana"]).await;
    ana.tells("@ana", "first").await;
    let conversation = ana.messages("@ana").await[0].conversation;
    let ana = Thief::of(&world, &ana).await;
    (world, ana, conversation)
}

/// Pads a message to `length` bytes with a field that no reader knows.
fn padded(message: &impl Message, length: usize) -> Vec<u8> {
    let mut bytes = message.encode_to_vec();
    let rest = length - bytes.len() - 2;
    let filler = (rest - 3..rest)
        .rfind(|filler| filler + prost::length_delimiter_len(*filler) == rest)
        .unwrap();
    prost::encoding::bytes::encode(999, &vec![0; filler], &mut bytes);
    bytes
}

pub fn signed_at_length<R: Record>(record: &R, length: usize, by: &Thief) -> Signed {
    let payload = padded(record, length);
    let signature = by.device.signing.sign(R::LABEL, &payload).to_vec().into();
    Signed {
        payload: payload.into(),
        signature,
        endorsement: None,
    }
}

#[tokio::test]
async fn the_server_takes_the_most_of_each_list_and_no_more() {
    let (_world, ana, conversation) = notes().await;
    let (items, account) = (limits::ITEMS_PER_REQUEST, ana.account);
    edge(&ana, items, |count| FindNames {
        names: vec!["ana".into(); count],
    })
    .await;
    edge(&ana, items, |count| GetPages {
        ranges: vec![
            Range {
                conversation,
                lowest: 1,
                highest: 1
            };
            count
        ],
        ..Default::default()
    })
    .await;
    edge(&ana, items, |count| GetChains {
        accounts: vec![KnownAccount { account, known: 1 }; count],
        ..GetChains::default()
    })
    .await;
    let conversations = |count| {
        vec![
            KnownConversation {
                conversation,
                known: 9
            };
            count
        ]
    };
    edge(&ana, items, |count| GetChains {
        conversations: conversations(count),
        ..GetChains::default()
    })
    .await;
    let message = ana.seal(ana.header(conversation), "again");
    edge(&ana, items, |count| SendBatches {
        batches: vec![Batch {
            messages: vec![message.clone(); count],
        }],
    })
    .await;
    edge(&ana, 100, |newest| GetInbox {
        after: None,
        newest: newest as u32,
        ..Default::default()
    })
    .await;
    let sealed = EpochBox::default().sign(&ana.device.signing);
    edge(&ana, limits::BOXES_PER_PART, |count| StageBoxes {
        epoch: Hash::default(),
        boxes: vec![sealed.clone(); count],
    })
    .await;
}

#[tokio::test]
async fn the_server_takes_the_largest_of_each_thing_and_no_larger() {
    let (world, ana, conversation) = notes().await;
    let (account, device, bytes) = (ana.account, ana.device.id, |length| {
        bytes::Bytes::from(vec![1; length])
    });
    let sending = |header_bytes, body_bytes| {
        let body = bytes(body_bytes);
        let header = Header {
            salt: bytes(16),
            body_hash: message::body_hash(&body),
            ..ana.header(conversation)
        };
        let header = signed_at_length(&header, header_bytes, &ana);
        SendBatches {
            batches: vec![Batch {
                messages: vec![SealedMessage { header, body }],
            }],
        }
    };
    edge(&ana, limits::BODY_BYTES, |length| sending(500, length)).await;
    edge(&ana, limits::HEADER_BYTES, |length| sending(length, 100)).await;
    assert_eq!(world.count("messages WHERE body IS NOT NULL"), 3);

    let version = world.query::<u64>("SELECT version FROM vaults", &[])[0] + 1;
    let generation = ana.own_chain().current_generation().id;
    edge(&ana, limits::VAULT_BYTES, |length| PutVault {
        vault: SealedVault {
            version,
            generation,
            ciphertext: bytes(length),
        },
    })
    .await;
    edge(&ana, limits::BOX_BYTES, |length| PutLinkStep {
        channel: Hash::random(),
        step: 0,
        sealed: bytes(length),
    })
    .await;
    edge(&ana, 256, |length| Typing {
        conversation,
        account,
        sealed: bytes(length),
        ..Typing::default()
    })
    .await;
    let largest = blob::sealed_size(limits::ATTACHMENT_BYTES) as usize;
    edge(&ana, largest, |size| BeginBlob {
        blob: BlobId::random(),
        size: size as u64,
    })
    .await;

    let first: Header = world.records("SELECT record FROM messages WHERE seq = 2")[0]
        .unverified()
        .unwrap();
    let message_key = ana.epoch_keys[&first.epoch]
        .message_key(&first)
        .expose_secret()
        .to_vec();
    let report = |length| Report {
        conversation,
        seq: 2,
        message_key: message_key.clone().into(),
        reason: "x".repeat(length),
    };
    edge(&ana, limits::REASON_BYTES, report).await;
    let (target, kind) = (
        Target {
            seq: 2,
            author: account,
            id: first.id,
        },
        MarkKind::Starred.into(),
    );
    let mark = |counter| Mark {
        conversation,
        account,
        device,
        target,
        kind,
        set: true,
        counter: counter as u64,
        first_by: None,
        until: None,
    };
    edge(&ana, limits::HIGHEST_NUMBER as usize, |counter| PutMark {
        mark: mark(counter).sign(&ana.device.signing),
    })
    .await;

    for (length, answer) in [
        (limits::REQUEST_BYTES, None),
        (limits::REQUEST_BYTES + 1, Some(RefusalCode::TooLarge)),
    ] {
        assert_eq!(
            ana.api
                .post(GetLog::PATH, padded(&GetLog::default(), length))
                .await
                .err(),
            answer
        );
    }
}

#[tokio::test]
async fn a_page_has_5000_rows_at_most_and_says_where_it_was_cut() {
    let (_world, ana, conversation) = notes().await;
    for _ in 0..4 {
        let messages = (0..limits::PAGE_ROWS / 4)
            .map(|_| ana.seal(ana.header(conversation), ""))
            .collect();
        ana.call(&SendBatches {
            batches: vec![Batch { messages }],
        })
        .await
        .unwrap();
    }
    let everything = GetPages {
        ranges: vec![Range {
            conversation,
            lowest: 0,
            highest: u64::MAX,
        }],
        ..Default::default()
    };
    let page = ana.call(&everything).await.unwrap().pages.remove(0);
    assert_eq!((page.rows.len(), page.range.lowest), (limits::PAGE_ROWS, 3));
    let log = ana
        .call(&wire::GetLog {
            limit: Some(u32::MAX),
            ..GetLog::default()
        })
        .await
        .unwrap();
    assert_eq!((log.entries.len(), log.more), (limits::PAGE_ROWS, true));
}

#[tokio::test]
async fn a_device_takes_the_longest_of_each_thing_and_says_what_to_shorten() {
    let (world, [ana]) = World::with(["ana"]).await;
    let text = |length| "x".repeat(length);
    let drafts: [(usize, &dyn Fn(usize) -> Draft); 3] = [
        (limits::LABEL_BYTES, &|length| {
            Draft::custom(text(length), [], None)
        }),
        (limits::TEXT_BYTES, &|length| {
            Draft::custom("kind", text(length), Some(text(limits::FALLBACK_BYTES)))
        }),
        (limits::FALLBACK_BYTES, &|length| {
            Draft::custom("kind", [], Some(text(length)))
        }),
    ];
    for (most, draft) in drafts {
        assert_eq!(
            refusal(ana.send("@ana", draft(most + 1)).await),
            ErrorKind::TooLarge
        );
        ana.send("@ana", draft(most)).await.unwrap();
    }
    assert_eq!(
        refusal(ana.report("@ana", 2, &text(limits::REASON_BYTES + 1)).await),
        ErrorKind::TooLarge
    );
    assert_eq!(
        refusal(
            ana.create_group(&text(limits::LABEL_BYTES + 1), &["ana"])
                .await
        ),
        ErrorKind::TooLarge
    );
    let group = ana
        .create_group(&text(limits::LABEL_BYTES), &["ana"])
        .await
        .unwrap()
        .conversation;
    assert_eq!(
        refusal(
            ana.create_group("All", &vec!["ana"; limits::MEMBERS + 1])
                .await
        ),
        ErrorKind::TooLarge
    );

    let opening = |count| (0..count).fold(Listen::default(), |listen, _| listen.open(group));
    assert_eq!(
        refusal(ana.listen(opening(limits::SHORT_LIST + 1)).next().await),
        ErrorKind::TooLarge
    );
    drop(ana.goes_online(opening(limits::SHORT_LIST)).await);

    let sign_up = |name, device| {
        world.sign_up(
            SignUp::new(&world.url, &text(name))
                .device_name(&text(device))
                .without_code(),
        )
    };
    assert_eq!(
        refusal(sign_up(limits::NAME_BYTES + 1, 1).await),
        ErrorKind::BadInput
    );
    assert_eq!(
        refusal(sign_up(1, limits::LABEL_BYTES + 1).await),
        ErrorKind::BadInput
    );
    let longest = sign_up(limits::NAME_BYTES, limits::LABEL_BYTES)
        .await
        .unwrap();
    assert_eq!(
        longest.devices().await.unwrap()[0].name,
        text(limits::LABEL_BYTES)
    );
}
