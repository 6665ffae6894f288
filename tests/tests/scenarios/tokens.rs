//! What a token, a lookup id, a device's key or a stranger's patience is good for.

use std::time::Duration;

use heirloom_client_core::*;
use heirloom_escrow::{Login, Passphrase};
use heirloom_protocol::{Record, routes::Request, wire};
use heirloom_tests::*;
use prost::Message as _;

const DAY: Duration = Duration::from_secs(24 * 3600);

#[tokio::test]
async fn a_deletion_with_a_bad_signature_erases_nothing() {
    let (world, [ana]) = World::with(["ana"]).await;
    let seq = ana
        .sends_file("@ana", world.file("plan.txt", "the plan"))
        .await;
    let (thief, message) = (
        Thief::of(&world, &ana).await,
        ana.messages("@ana").await.remove(0),
    );
    let deletes = Some(wire::Target {
        seq,
        author: ana.account(),
        id: message.id,
    });
    let mut deletion = thief.seal(
        wire::Header {
            deletes,
            silent: Some(true),
            ..thief.header(message.conversation)
        },
        "",
    );
    let mut signature = deletion.header.signature.to_vec();
    signature[0] ^= 1;
    deletion.header.signature = signature.into();
    assert_eq!(
        thief.send(deletion).await,
        Err(wire::RefusalCode::InvalidRecord)
    );
    assert_eq!(
        world
            .restore(&ana.code)
            .await
            .opens("@ana", seq)
            .await
            .unwrap(),
        b"the plan"
    );
}

#[tokio::test]
async fn a_lookup_id_leads_only_to_the_envelope_and_the_chain() {
    let (world, [ana, _ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "pins a name").await;
    ana.change_recovery(RecoveryChange::NewCode, None)
        .await
        .unwrap();
    let lookup = world
        .query::<Vec<u8>>("SELECT lookup FROM escrows WHERE account = @ana", &[])
        .remove(0);
    let found = Api::at(&world.url)
        .call(&wire::FindEscrow {
            lookup: lookup[..].try_into().unwrap(),
        })
        .await
        .unwrap();
    let wire::AccountState { links, boxes, .. } = found.state.clone();
    assert!(
        found.state
            == wire::AccountState {
                links,
                boxes,
                ..Default::default()
            }
    );
}

#[tokio::test]
async fn a_mark_from_a_device_that_is_known_to_be_removed_erases_nothing() {
    let (world, [ana]) = World::with(["ana"]).await;
    let seq = ana.tells("@ana", "keep me").await;
    let stolen = world.link(&ana, "stolen").await;
    let (thief, message) = (
        Thief::of(&world, &stolen).await,
        ana.messages("@ana").await.remove(0),
    );
    ana.remove_device(stolen.device()).await.unwrap();
    let liar = Liar::to(&world, &ana).await;
    let mark = wire::Mark {
        conversation: message.conversation,
        account: ana.account(),
        device: stolen.device(),
        target: wire::Target {
            seq,
            author: ana.account(),
            id: message.id,
        },
        kind: wire::MarkKind::Deleted.into(),
        set: true,
        counter: 1,
        ..Default::default()
    };
    let forged = mark.sign(&thief.device.signing);
    liar.rewrite(move |_: &wire::GetLog, log| {
        for entry in &mut log.entries {
            if let Some(wire::entry::What::Mark(mark)) = &mut entry.what {
                *mark = forged.clone();
            }
        }
    });
    ana.star("@ana", seq, true).await.unwrap();
    assert_eq!(ana.reads("@ana").await, ["keep me"]);
}

/// Stores `entries` as the whole vault, as a modified client could.
async fn overwrite_vault(
    world: &World,
    thief: &Thief,
    entries: Vec<(Vec<u8>, Vec<u8>)>,
    counter: u64,
) {
    let entry = |(key, value): (Vec<u8>, Vec<u8>)| wire::VaultEntry {
        key: key.into(),
        value: value.into(),
        counter,
    };
    let vault = wire::Vault {
        entries: entries.into_iter().map(entry).collect(),
    };
    let version = world
        .query::<u64>("SELECT version FROM vaults WHERE account = @ana", &[])
        .pop()
        .unwrap_or(0)
        + 1;
    let generation = thief.own_chain().current_generation().id;
    let vault =
        thief.person_keys[&generation].seal_vault(thief.account, generation, version, &vault);
    thief.call(&wire::PutVault { vault }).await.unwrap();
}

#[tokio::test]
async fn a_thiefs_pin_and_verification_do_not_survive_a_take_back() {
    let (world, [ana, ben, eve]) = World::with(["ana", "ben", "eve"]).await;
    ana.tells("@ben", "hello").await;
    ana.tells("@eve", "hello").await;
    let eves = eve.account().as_bytes().to_vec();
    let entries = vec![
        (b"pin/ben".to_vec(), eves.clone()),
        ([b"verified/", &eves[..]].concat(), vec![1]),
    ];
    overwrite_vault(&world, &Thief::of(&world, &ana).await, entries, 1 << 50).await;

    let ana = world
        .begin_restore(world.by_code(&ana.code).remove_others())
        .await
        .unwrap();
    // If Ben's chain arrives before Eve's, the pin looks sound for a moment, and he looks changed.
    if let Err(error) = ana.send("@ben", "for ben").await {
        assert_eq!(error.kind(), ErrorKind::KeyChanged);
        assert_eq!(
            ana.trust_contact("ben").await.unwrap().person.account,
            ben.account()
        );
        ana.tells("@ben", "for ben").await;
    }
    assert_eq!(eve.reads("@ana").await, ["hello"]);
    assert_eq!(ben.reads("@ana").await, ["hello", "for ben"]);
    assert!(!ana.contact("eve").await.unwrap().is_verified);
    let notices = ana.notices().await.unwrap();
    assert!(
        notices.iter().any(|it| it
            .message
            .contains("Marked as verified on another device: eve.")),
        "{notices:?}"
    );
}

#[tokio::test]
async fn with_thousands_of_chats_a_new_contact_is_pinned_or_clearly_refused() {
    let (world, [ana, _ben, _cai]) = World::with(["ana", "ben", "cai"]).await;
    let pins = |count: u32| {
        (0..count)
            .map(|number| (format!("pin/n{number}").into_bytes(), vec![1; 32]))
            .collect()
    };
    let pinned = async |thief: &Thief, name: &str| {
        let sealed = world
            .query::<Vec<u8>>("SELECT vault FROM vaults WHERE account = @ana", &[])
            .remove(0);
        let sealed = wire::SealedVault::decode(&sealed[..]).unwrap();
        let vault = thief.person_keys[&sealed.generation]
            .open_vault(thief.account, &sealed)
            .unwrap();
        vault
            .entries
            .iter()
            .any(|entry| entry.key == format!("pin/{name}"))
    };
    let keys = Thief::of(&world, &ana).await;
    overwrite_vault(&world, &keys, pins(6000), 1).await;
    ana.tells("@ben", "hello").await;
    ana.catch_up().await.unwrap();
    assert!(pinned(&keys, "ben").await);

    overwrite_vault(&world, &keys, pins(9000), 1).await;
    ana.catch_up().await.unwrap();
    let error = ana.send("@cai", "hello").await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::TooLarge && error.to_string().contains("9000"),
        "{error}"
    );
}

#[tokio::test]
async fn one_stranger_cannot_keep_the_owner_from_trying_the_passphrase() {
    let world = World::configured(|config| config.trust_proxy("127.0.0.1/32").unwrap()).await;
    world
        .sign_up(SignUp::new(&world.url, "ana").passphrase(PASSPHRASE))
        .await
        .unwrap();
    let opaque = Login::start(&Passphrase::new(PASSPHRASE).unwrap())
        .unwrap()
        .1
        .into();
    let request = wire::BeginPassphrase {
        name: "ana".into(),
        opaque,
    }
    .encode_to_vec();
    // The address is only named in a header, which the server believes from its proxy on loopback.
    let may_try = async |address: &str| {
        let post = http().post(format!("{}/{}", world.url, wire::BeginPassphrase::PATH));
        post.header("x-forwarded-for", address)
            .body(request.clone())
            .send()
            .await
            .unwrap()
            .status()
            .is_success()
    };
    for _ in 0..20 {
        while may_try("192.0.2.1").await {}
        world.pass(DAY);
    }
    while may_try("192.0.2.1").await {}
    world
        .begin_restore(world.by_passphrase("ana", PASSPHRASE))
        .await
        .unwrap();

    let mut tries = 0;
    for host in 2..100 {
        tries += usize::from(may_try(&format!("192.0.2.{host}")).await);
    }
    assert_eq!(
        tries, 63,
        "all addresses together stay under the account's ceiling"
    );
}
