//! Every route, tried on Ana's things by everyone who has no right to them.

use std::collections::BTreeSet;

use futures_util::{SinkExt, StreamExt};
use heirloom_client_core::{
    ConversationId, GroupChange,
    hazmat::{EpochKey, HolderKey},
};
use heirloom_escrow::{Login, Passphrase, Registration};
use heirloom_protocol::{
    Hash, MessageId, Record,
    crypto::Secret,
    routes::{self, Request},
    wire::{RefusalCode::*, *},
};
use heirloom_tests::{Api, PASSPHRASE, Phone, Thief, World, mutated};
use prost::Message;

type Answer = Result<(), RefusalCode>;
const OK: Answer = Ok(());
const READERS_ROUTES: [&str; 11] = [
    "account/state",
    "blob/get",
    "chains",
    "compare",
    "inbox",
    "log",
    "log/lasting",
    "markers",
    "marks",
    "names",
    "pages",
];

/// Ana and Ben are in a group. Cai was removed from it, and Ana's laptop from her account, before
/// it got a file.
struct Scene {
    world: World,
    members: [Phone; 2],
    ana: Thief,
    /// Someone with no token, a stranger, a former member, and a removed device.
    outsiders: [Thief; 4],
    group: ConversationId,
    file: (Target, Header),
    challenge: Info,
}

impl Scene {
    async fn set() -> Self {
        let (world, [ana, ben, cai, dan]) = World::with(["ana", "ben", "cai", "dan"]).await;
        let (group, laptop) = (
            ana.founds("Club", &["ben", "cai"]).await,
            world.link(&ana, "laptop").await,
        );
        let mut outsiders = [
            Thief::of(&world, &dan).await,
            Thief::of(&world, &dan).await,
            Thief::of(&world, &cai).await,
            Thief::of(&world, &laptop).await,
        ];
        outsiders[0].api = Api::at(&world.url);
        ana.change_group(group, GroupChange::Remove(vec!["cai".into()]))
            .await
            .unwrap();
        ana.remove_device(laptop.device()).await.unwrap();
        let seq = ana
            .sends_file(group, world.file("plan.txt", "the plan"))
            .await;
        ben.catch_up().await.unwrap();
        ben.mark_read(group, None).await.unwrap();
        ana.star(group, seq, true).await.unwrap();
        let header: Header = world.records("SELECT record FROM messages WHERE body IS NOT NULL")[0]
            .unverified()
            .unwrap();
        let file = (
            Target {
                seq,
                author: header.account,
                id: header.id,
            },
            header,
        );
        let challenge = outsiders[0].call(&GetInfo {}).await.unwrap();
        let inside = Thief::of(&world, &ana).await;
        ben.catch_up().await.unwrap();
        Self {
            ana: inside,
            outsiders,
            group,
            file,
            challenge,
            members: [ana, ben],
            world,
        }
    }

    /// Stored bytes that no outsider may be sent.
    fn private(&self) -> Vec<Vec<u8>> {
        let anas = "account = (SELECT key FROM accounts WHERE name = 'ana')";
        let queries = [
            "SELECT body FROM messages WHERE body IS NOT NULL",
            "SELECT record FROM messages WHERE seq > 2",
            "SELECT marker FROM markers",
            "SELECT mark FROM marks",
            &format!("SELECT vault FROM vaults WHERE {anas}"),
            &format!("SELECT escrow FROM escrows WHERE {anas}"),
            // Anyone may keep a recovery holder's box for her.
            "SELECT box FROM person_boxes JOIN holders ON id = holder WHERE is_device = 1 AND holders.account = @ana",
            &format!("SELECT box FROM epoch_boxes WHERE {anas}"),
        ];
        let found = queries.map(|sql| self.world.query::<Vec<u8>>(sql, &[]));
        assert!(found.iter().all(|rows| !rows.is_empty()));
        found
            .concat()
            .into_iter()
            .chain(self.world.stored_parts().iter().flat_map(std::fs::read))
            .collect()
    }
}

type Builder<'a> = Box<dyn Fn(&Thief) -> Vec<u8> + 'a>;

struct Route<'a> {
    path: &'static str,
    request: Builder<'a>,
    /// For each outsider, and then for Ana.
    answers: [Answer; 5],
}

fn route<'a, R: Request>(answers: [Answer; 5], request: impl Fn(&Thief) -> R + 'a) -> Route<'a> {
    Route {
        path: R::PATH,
        request: Box::new(move |who| request(who).encode_to_vec()),
        answers,
    }
}

fn signed_in(stranger: Answer, former: Answer, ana: Answer) -> [Answer; 5] {
    [Err(NotSignedIn), stranger, former, Err(DeviceRemoved), ana]
}

fn table(scene: &Scene) -> Vec<Route<'_>> {
    let Scene {
        ana,
        file: (target, header),
        challenge: info,
        ..
    } = scene;
    let (conversation, account, target, epoch, blob) = (
        scene.group,
        ana.account,
        *target,
        header.epoch,
        header.blobs[0],
    );
    let passphrase = || Passphrase::new(PASSPHRASE).unwrap();
    let own = signed_in(OK, OK, OK);
    let none_pending = signed_in(Err(NotFound), Err(NotFound), Err(NotFound));
    let anas = |code| signed_in(Err(code), Err(code), OK);
    let readers = signed_in(Err(NotAMember), Err(NotFound), OK);
    let members_past = signed_in(Err(NotAMember), OK, OK);
    vec![
        route([OK; 5], |_| GetInfo {}),
        route(
            [
                Err(NotSignedIn),
                Err(NotSignedIn),
                Err(NotSignedIn),
                Err(DeviceRemoved),
                OK,
            ],
            move |who| {
                let proof = SignInProof {
                    server: info.server,
                    account,
                    holder: who.device.id,
                    challenge: info.challenge.clone(),
                };
                SignIn {
                    proof: proof.sign(&who.device.signing),
                }
            },
        ),
        route([Err(WrongSecret); 5], |_| FindEscrow {
            lookup: Hash::random(),
        }),
        route([OK; 5], move |_| RegisterPassphrase {
            name: "ana".into(),
            opaque: Registration::start(&passphrase()).unwrap().1.into(),
        }),
        route([OK; 5], move |_| BeginPassphrase {
            name: "ana".into(),
            opaque: Login::start(&passphrase()).unwrap().1.into(),
        }),
        route([Err(Conflict); 5], |_| FinishPassphrase {
            state: info.challenge.clone(),
            opaque: vec![0; 64].into(),
        }),
        route([OK; 5], |_| PutLinkStep {
            channel: Hash::random(),
            step: 0,
            sealed: vec![1; 64].into(),
        }),
        route([Err(NotFound); 5], |_| GetLinkStep {
            channel: Hash::random(),
            step: 0,
        }),
        route(own, |_| GetAccountState { known: 0 }),
        route(none_pending, |_| CancelRequests { device: None }),
        // Her account lives, so it has no ending to show.
        route(
            [
                Err(NotSignedIn),
                Err(NotSignedIn),
                Err(NotSignedIn),
                Err(NotAllowed),
                Err(NotAllowed),
            ],
            move |who| {
                let proof = SignInProof {
                    server: info.server,
                    account,
                    holder: who.device.id,
                    challenge: info.challenge.clone(),
                };
                GetEnding {
                    proof: proof.sign(&who.device.signing),
                    known: 0,
                }
            },
        ),
        route(none_pending, move |who| {
            let (generation, pending) = (
                ana.own_chain().current_generation().id,
                HolderKey::new(&Secret::random(), HolderKind::Code),
            );
            let person_box = ana.person_keys[&generation].box_to_pending(
                account,
                generation,
                &pending.public,
                &who.device,
            );
            SupplyRequest {
                person_box,
                escrow: None,
            }
        }),
        route(anas(InvalidRecord), move |who| {
            let undeletion = Undeletion {
                account,
                device: who.device.id,
                removed: scene.outsiders[3].device.id,
                since: 0,
            };
            Undelete {
                undeletion: undeletion.sign(&who.device.signing),
            }
        }),
        route(
            signed_in(Err(NotAllowed), Err(NotAllowed), Err(NotAllowed)),
            move |_| AllowDeletion {
                device: ana.device.id,
            },
        ),
        route(
            signed_in(Err(NotAMember), Err(NotAMember), Err(NotFound)),
            move |who| {
                let deletes = Some(Target {
                    id: MessageId::random(),
                    author: who.account,
                    ..target
                });
                let header = Header {
                    account: who.account,
                    device: who.device.id,
                    deletes,
                    silent: Some(true),
                    ..ana.header(conversation)
                };
                DeleteMessage {
                    deletion: ana.epoch_keys[&epoch]
                        .seal_message(header, &Body::default(), &who.device)
                        .header,
                }
            },
        ),
        route(anas(NotFound), move |_| AttachBlobs {
            conversation,
            message: target.id,
        }),
        route(none_pending, |_| ReleaseRequest {}),
        route(anas(InvalidRecord), move |who| {
            let change = GuardedChange {
                account,
                device: who.device.id,
                deletes_account: true,
                ..GuardedChange::default()
            };
            OpenRequest {
                request: RecoveryRequest {
                    change,
                    ..RecoveryRequest::default()
                }
                .sign(&who.device.signing),
                ..OpenRequest::default()
            }
        }),
        route(anas(Conflict), |_| {
            let version = scene
                .world
                .query::<u64>("SELECT version FROM vaults WHERE account = @ana", &[])[0]
                + 1;
            PutVault {
                vault: SealedVault {
                    version,
                    generation: ana.own_chain().current_generation().id,
                    ..SealedVault::default()
                },
            }
        }),
        route(own, move |_| SetBlock {
            account,
            blocked: false,
        }),
        route(own, |_| FindNames {
            names: vec!["ana".into()],
        }),
        route(own, move |_| GetChains {
            accounts: vec![KnownAccount { account, known: 0 }],
            conversations: vec![KnownConversation {
                conversation,
                known: 0,
            }],
        }),
        route(own, move |_| StageBoxes {
            epoch,
            boxes: Vec::new(),
        }),
        route(
            signed_in(Err(NotAMember), Err(NotAMember), Err(NotAllowed)),
            move |who| SupplyBoxes {
                boxes: vec![ana.epoch_keys[&epoch].box_to(
                    (conversation, epoch),
                    ana.own_chain(),
                    (who.account, &who.device),
                )],
            },
        ),
        route(own, move |_| Compare {
            accounts: Vec::new(),
            rows: vec![SeenRow {
                conversation,
                seq: target.seq,
                hash: epoch,
            }],
        }),
        // The server never took these links, so they are nobody's to put back.
        route([Err(NotAllowed); 5], move |who| {
            let link = AccountLink {
                signer: who.device.id,
                remove: vec![ana.device.id],
                ..ana.account_link()
            };
            ResumeAccount {
                account,
                links: vec![link.sign(&who.device.signing)],
                ..ResumeAccount::default()
            }
        }),
        route(
            signed_in(Err(NotAllowed), Err(NotAllowed), Err(NotAllowed)),
            move |who| {
                let link = ana.conversation_link(conversation, &ana.epoch_keys[&epoch]);
                let link = ConversationLink {
                    account: who.account,
                    device: who.device.id,
                    ..link
                };
                ResumeConversation {
                    conversation,
                    links: vec![link.sign(&who.device.signing)],
                }
            },
        ),
        route(anas(NotAMember), move |who| {
            let SealedMessage { header, body } = ana.seal(ana.header(conversation), "lost");
            let (hash, device) = (
                heirloom_protocol::message::header_hash(&header),
                who.device.id,
            );
            let carrier = Carrier {
                header: hash,
                epoch,
                account: who.account,
                device,
                first_accepted_at: None,
            }
            .sign(&who.device.signing);
            let lost = LostMessage {
                header: header.endorsed(carrier),
                body: Some(body),
                deletion: None,
            };
            PutBack {
                conversation,
                messages: vec![lost],
            }
        }),
        route(anas(NotAMember), move |who| {
            let header = Header {
                account: who.account,
                device: who.device.id,
                ..ana.header(conversation)
            };
            let message =
                ana.epoch_keys[&epoch].seal_message(header, &Body::default(), &who.device);
            SendBatches {
                batches: vec![Batch {
                    messages: vec![message],
                }],
            }
        }),
        route(members_past, move |_| GetPages {
            ranges: vec![Range {
                conversation,
                lowest: 0,
                highest: 1 << 40,
            }],
            ..Default::default()
        }),
        route(own, |_| GetInbox {
            after: None,
            newest: 20,
            ..Default::default()
        }),
        route(own, |_| GetLog::default()),
        route(own, |_| GetLastingEntries::default()),
        route(own, |_| GetUsage {}),
        route(own, |_| GetMarks::default()),
        route(readers, move |who| {
            let marker = ReadMarker {
                conversation,
                account: who.account,
                device: who.device.id,
                through: target,
                ..Default::default()
            };
            PutMarker {
                marker: marker.sign(&who.device.signing),
            }
        }),
        route(members_past, move |_| GetMarkers { conversation }),
        route(readers, move |who| {
            let (account, device, kind) = (who.account, who.device.id, MarkKind::Starred.into());
            PutMark {
                mark: Mark {
                    conversation,
                    account,
                    device,
                    target,
                    kind,
                    set: true,
                    counter: 1,
                    first_by: None,
                    until: None,
                }
                .sign(&who.device.signing),
            }
        }),
        route(readers, move |_| {
            let message_key = ana.epoch_keys[&epoch]
                .message_key(header)
                .expose_secret()
                .to_vec()
                .into();
            Report {
                conversation,
                seq: target.seq,
                message_key,
                reason: String::new(),
            }
        }),
        route(anas(NotAMember), move |who| Typing {
            conversation,
            epoch,
            account: who.account,
            sealed: vec![1; 40].into(),
        }),
        route(anas(NotAllowed), move |_| BeginBlob {
            blob,
            size: scene.world.query("SELECT size FROM blobs", &[])[0],
        }),
        route(none_pending, move |_| PutBlobPart {
            blob,
            part: 0,
            data: vec![0; 64].into(),
        }),
        route(anas(NotFound), move |_| GetBlobPart { blob, part: 0 }),
        route(own, |_| SetPush { endpoint: None }),
        route(anas(NotAMember), move |who| {
            let key = EpochKey::new(Secret::random());
            let link = ConversationLink {
                account: who.account,
                device: who.device.id,
                ..ana.conversation_link(conversation, &key)
            };
            ExtendConversation {
                link: link.sign(&who.device.signing),
                ..ana.boxed(&link, |_| &key)
            }
        }),
        route(own, |who| MakeServerPart {
            keys: who.device.public.clone(),
        }),
        route(none_pending, move |who| {
            let (guardian, device) = (who.account, who.device.id);
            let receipt = ShareReceipt {
                account,
                guardian,
                device,
                ..ShareReceipt::default()
            };
            PutShareReceipt {
                receipt: receipt.sign(&who.device.signing),
            }
        }),
        route([Err(WrongSecret); 5], |_| FindShareSet {
            name: "ana".into(),
            lookup: Hash::random(),
        }),
        route([OK; 5], move |_| {
            let device = &scene.outsiders[0].device;
            let offer = ClaimOffer {
                sealed: None,
                keys: device.public.clone(),
                name: "ana".into(),
            };
            PutClaimOffer {
                offer: offer.sign(&device.signing),
            }
        }),
        route(own, move |_| GetClaimOffer {
            device: scene.outsiders[0].device.id,
        }),
        route(
            signed_in(Err(NotAllowed), Err(NotAllowed), Err(NotAllowed)),
            move |_| ApproveClaim {
                device: scene.outsiders[0].device.id,
                boxed_share: vec![1; 64].into(),
            },
        ),
        route([Err(InvalidRecord); 5], move |who| {
            let claim = Claim {
                account,
                holder: ana.device.id,
                keys: who.device.public.clone(),
            };
            PutClaim {
                claim: claim.sign(&who.device.signing),
            }
        }),
        // Last, since Ana's own try logs her out.
        route(
            [
                Err(InvalidRecord),
                Err(InvalidRecord),
                Err(InvalidRecord),
                Err(InvalidRecord),
                OK,
            ],
            |who| {
                let link = AccountLink {
                    signer: who.device.id,
                    remove: vec![ana.device.id],
                    ..ana.account_link()
                };
                ExtendAccount {
                    link: link.sign(&who.device.signing),
                    ..ExtendAccount::default()
                }
            },
        ),
    ]
}

/// A refused batch counts as a refusal.
async fn ask(who: &Thief, path: &str, request: Vec<u8>) -> Result<bytes::Bytes, RefusalCode> {
    let reply = who.api.post(path, request).await?;
    let results = if path == SendBatches::PATH {
        Sent::decode(&reply[..]).unwrap().results
    } else {
        Vec::new()
    };
    results
        .iter()
        .find_map(|it| it.refusal)
        .map_or(Ok(reply), |refusal| Err(refusal.code()))
}

#[tokio::test]
async fn no_route_gives_or_changes_anything_for_nobody_a_stranger_a_former_member_or_a_removed_device()
 {
    let scene = Scene::set().await;
    let (table, private) = (table(&scene), scene.private());
    assert_eq!(
        BTreeSet::from_iter(table.iter().map(|route| route.path)),
        BTreeSet::from_iter(routes::ALL.iter().map(|(path, _)| *path))
    );
    for Route {
        path,
        request,
        answers,
    } in &table
    {
        for (nth, who) in scene.outsiders.iter().enumerate() {
            let reply = ask(who, path, request(who)).await;
            assert_eq!(
                reply.as_ref().map(drop).map_err(|code| *code),
                answers[nth],
                "{path}, outsider {nth}"
            );
            let reply = reply.unwrap_or_default();
            let is_in_reply =
                |bytes: &Vec<u8>| reply.windows(40).any(|it| it == &bytes[bytes.len() - 40..]);
            assert!(
                !private.iter().any(is_in_reply),
                "{path} told outsider {nth} too much"
            );
        }
    }
    for (who, may_connect) in scene.outsiders.iter().zip([false, true, true, false]) {
        assert_eq!(
            who.api.socket().await.is_some(),
            may_connect,
            "{}",
            routes::LIVE
        );
    }
    for member in &scene.members {
        assert_eq!(member.catch_up().await.unwrap().entries, 0);
    }
    assert_eq!(
        (scene.world.count("reports"), scene.world.audit().await),
        (0, vec![])
    );

    // So it was who asked that was refused, and not what.
    for Route {
        path,
        request,
        answers,
    } in &table
    {
        assert_eq!(
            ask(&scene.ana, path, request(&scene.ana)).await.map(drop),
            answers[4],
            "{path}"
        );
    }
}

#[tokio::test]
async fn a_readers_token_only_fetches() {
    let scene = Scene::set().await;
    let [ana, ben] = &scene.members;
    let sheets = ana.shares_out(crate::heirs::heir_on_sheets()).await;
    let reader = Thief::of(&scene.world, &scene.world.inherit(&sheets).await).await;
    // Each may re-key the group, which the other then has to hear of.
    for member in [ana, ben, ana, ben] {
        member.sync().await.unwrap();
    }
    let mut open = Vec::new();
    for Route {
        path,
        request,
        answers,
    } in &table(&scene)
    {
        let needs_token =
            answers[0] == Err(NotSignedIn) && ![SignIn::PATH, GetEnding::PATH].contains(path);
        if needs_token && ask(&reader, path, request(&reader)).await.err() != Some(NotAllowed) {
            open.push(path.trim_start_matches("v1/"));
        }
    }
    open.sort_unstable();
    assert_eq!(open, READERS_ROUTES);
    for member in [ana, ben] {
        assert_eq!(member.catch_up().await.unwrap().entries, 0);
    }

    // A socket is no way round.
    let batches = vec![Batch {
        messages: vec![reader.seal(reader.header(scene.group), "forged")],
    }];
    let mut socket = reader.socket().await;
    for what in [
        client_frame::What::Hello(Hello::default()),
        client_frame::What::Send(SendBatches { batches }),
    ] {
        let frame = ClientFrame {
            id: 1,
            what: Some(what),
        };
        socket.send(frame.encode_to_vec().into()).await.unwrap();
    }
    let refusal = heirloom_tests::soon(async {
        loop {
            let frame =
                ServerFrame::decode(socket.next().await.unwrap().unwrap().into_data()).unwrap();
            if let Some(server_frame::What::Refusal(refusal)) = frame.what {
                break refusal.code();
            }
        }
    });
    assert_eq!(refusal.await, NotAllowed);
}

#[tokio::test]
async fn no_damaged_request_makes_the_server_fail() {
    let scene = Scene::set().await;
    for Route { path, request, .. } in &table(&scene) {
        let sample = request(&scene.ana);
        for seed in 0..40 {
            let damaged = mutated(&sample, &mut fastrand::Rng::with_seed(seed));
            assert_ne!(
                ask(&scene.ana, path, damaged).await.err(),
                Some(Unavailable),
                "{path}, seed {seed}"
            );
        }
    }
    let ben = &scene.members[1];
    assert_eq!(
        ben.opens(scene.group, scene.file.0.seq).await.unwrap(),
        b"the plan"
    );
}
