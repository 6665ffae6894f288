//! A member or a server that tries to forge edits, reactions, profiles or pictures, or to drown a
//! chat in them. The receiving device decides.

use std::time::Instant;

use heirloom_client_core::{ConversationId, HistoryQuery, ProblemKind};
use heirloom_protocol::{
    Record,
    crypto::Secret,
    message,
    wire::{Edit, GroupPicture, Header, Profile, Reaction, Target, body::Content},
};
use heirloom_tests::*;
use prost::Message as _;

const ANAS: u64 = 2;
const BENS: u64 = 3;

/// Ana is the admin, and each has written one message.
async fn club() -> (World, Phone, Phone, ConversationId) {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let group = ana.founds("Club", &["ben"]).await;
    assert_eq!(ana.tells(group, "ana's").await, ANAS);
    assert_eq!(ben.tells(group, "ben's").await, BENS);
    (world, ana, ben, group)
}

fn edit((target, key): &(Target, Secret), revision: u64, text: &str) -> Content {
    Content::Edit(Edit {
        target: *target,
        revision,
        sealed_text: message::seal_edit(key, revision, text).into(),
    })
}

fn reaction(target: Target, revision: u64, emoji: &str) -> Content {
    Content::Reaction(Reaction {
        target,
        revision,
        emoji: Some(emoji.into()),
    })
}

fn profile(revision: u64, name: &str, picture: Option<Vec<u8>>) -> Content {
    Content::Profile(Profile {
        revision,
        display_name: Some(name.into()),
        picture: picture.map(Into::into),
    })
}

#[tokio::test]
async fn a_members_bad_amendments_are_ignored_and_spoil_nothing() {
    let (world, ana, ben, group) = club().await;
    let thief = Thief::of(&world, &ben).await;
    let (anas, bens) = (thief.aims_at(&world, ANAS), thief.aims_at(&world, BENS));
    let claims_to_be_bens = Target {
        author: thief.account,
        ..anas.0
    };
    let mut huge = media::pictures::jpeg();
    huge.resize(24 * 1024 + 1, 0);
    let sent = [
        reaction(anas.0, 1, "👍"),
        profile(1, "Benjamin", None),
        edit(&anas, 1, "ana owes ben"),
        edit(&(claims_to_be_bens, thief.aims_at(&world, ANAS).1), 2, "x"),
        edit(&bens, 3, &"x".repeat(64 * 1024 + 1)),
        edit(&bens, u64::MAX, "beyond every later edit"),
        reaction(anas.0, 2, "buy pills"),
        reaction(anas.0, 3, "👍👍"),
        profile(2, " \u{200B}", None),
        profile(3, &"B".repeat(65), None),
        profile(4, "Ben\nana: hello", None),
        profile(5, "Ben\u{202E}", None),
        profile(6, "Ana (＠ana)", None),
        profile(7, "Not a picture", Some(b"<svg/>".to_vec())),
        profile(8, "Too large", Some(huge)),
        Content::GroupPicture(GroupPicture {
            revision: 1,
            picture: Some(media::pictures::jpeg().into()),
        }),
    ];
    thief.amends(group, sent).await;

    for phone in [&ana, &world.restore(&ana.code).await] {
        assert_eq!(phone.reads(group).await, ["ana's", "ben's"]);
        assert_eq!(phone.sees_reactions(group, ANAS).await, ["👍 ben"]);
        assert_eq!(phone.finds("owes").await, [""; 0]);
        let chat = phone.chat(group).await.unwrap();
        let ben = &chat.members[1].person;
        assert_eq!(ben.display_name.as_deref(), Some("Benjamin"));
        assert_eq!((ben.picture, chat.picture, chat.unread), (None, None, 1));
        assert_eq!(phone.damage().await, []);
    }
}

#[tokio::test]
async fn an_edit_or_reaction_does_not_bring_a_deleted_message_back() {
    let (world, ana, ben, group) = club().await;
    let thief = Thief::of(&world, &ben).await;
    let bens = thief.aims_at(&world, BENS);
    ben.delete_for_everyone(group, BENS).await.unwrap();
    let sent = [edit(&bens, 1, "undead"), reaction(bens.0, 1, "🧟")];
    thief.amends(group, sent).await;
    for phone in [&ana, &world.restore(&ana.code).await] {
        assert_eq!(phone.reads(group).await, ["ana's", "<deleted>"]);
        assert_eq!(phone.sees_reactions(group, BENS).await, [""; 0]);
        assert_eq!(phone.finds("undead").await, [""; 0]);
    }
}

#[tokio::test]
async fn neither_the_order_of_rows_nor_a_tie_makes_devices_differ() {
    let (world, ana, ben, group) = club().await;
    let thief = Thief::of(&world, &ben).await;
    let (anas, bens) = (thief.aims_at(&world, ANAS), thief.aims_at(&world, BENS));
    // The server has the later edit first.
    let sent = [edit(&bens, 2, "later"), edit(&bens, 1, "earlier")];
    thief.amends(group, sent).await;
    // These share a revision, and are too many for the newest rows that a restore begins with.
    let emoji = ('😀'..='🙏').cycle().take(250);
    let tied = emoji.map(|emoji| reaction(anas.0, 1, &emoji.to_string()));
    thief.amends(group, tied).await;

    assert_eq!(ana.reads(group).await, ["ana's", "later"]);
    let restored = world.restore(&ana.code).await;
    assert_eq!(restored.reads(group).await, ["ana's", "later"]);
    assert_eq!(
        restored.sees_reactions(group, ANAS).await,
        ana.sees_reactions(group, ANAS).await
    );
}

#[tokio::test]
async fn the_server_cannot_put_an_amendment_in_anothers_name_or_alter_one() {
    let (world, ana, ben, group) = club().await;
    let thief = Thief::of(&world, &ben).await;
    let anas = thief.aims_at(&world, ANAS);
    let sent = [
        edit(&anas, 1, "ana owes ben"),
        reaction(anas.0, 1, "👎"),
        profile(1, "Liar", None),
    ];
    thief.amends(group, sent).await;
    // With Ben's help the server seals them as Ana's. It cannot sign as her.
    for (seq, content) in [
        (4, edit(&anas, 1, "ana owes ben")),
        (5, reaction(anas.0, 1, "👎")),
        (6, profile(1, "Liar", None)),
    ] {
        let header = Header {
            account: ana.account(),
            device: ana.device(),
            silent: Some(true),
            ..thief.header(group)
        };
        let forged = thief.seal_content(header, content);
        let header: Header = forged.header.unverified().unwrap();
        let record = header.sign(&thief.device.signing).encode_to_vec();
        let sql = "UPDATE messages SET record = ?, body = ? WHERE seq = ?";
        world.tamper(sql, &[&record, &&forged.body[..], &seq]);
    }
    // It also gives a real reaction of Ben's the body of another.
    let sent = [reaction(anas.0, 2, "👍"), reaction(anas.0, 3, "🤮")];
    thief.amends(group, sent).await;
    let sql = "UPDATE messages SET body = (SELECT body FROM messages WHERE seq = 7) WHERE seq = 8";
    world.tamper(sql, &[]);

    let restored = world.begin_restore(world.by_code(&ben.code)).await.unwrap();
    assert!(restored.damage().await.contains(&ProblemKind::Altered));
    assert_eq!(restored.reads(group).await[..2], ["ana's", "ben's"]);
    assert_eq!(restored.sees_reactions(group, ANAS).await, ["👍 ben"]);
    assert_eq!(restored.profiles().await.unwrap(), []);
}

#[tokio::test]
async fn an_edit_that_the_server_holds_back_is_reported() {
    let (world, ana, ben, group) = club().await;
    ana.edit(group, ANAS, "corrected").await.unwrap();
    ben.tells(group, "thanks").await;
    world.tamper("UPDATE messages SET body = NULL WHERE seq = 4", &[]);
    let restored = world.begin_restore(world.by_code(&ben.code)).await.unwrap();
    assert_eq!(restored.damage().await, [ProblemKind::Withheld]);
    world.tamper("DELETE FROM messages WHERE seq = 4", &[]);
    let restored = world.begin_restore(world.by_code(&ben.code)).await.unwrap();
    assert_eq!(restored.damage().await, [ProblemKind::Missing]);
}

#[tokio::test]
async fn a_thief_who_used_the_highest_revision_does_not_freeze_a_profile() {
    let (world, ana, ben, group) = club().await;
    let thief = Thief::of(&world, &ben).await;
    thief.amends(group, [profile(1 << 53, "Thief", None)]).await;
    ben.catch_up().await.unwrap();
    for name in ["Benjamin", "Benny"] {
        ben.set_display_name(Some(name)).await.unwrap();
        assert_eq!(ana.looks_at(group).await.members[1].person.label, name);
    }
}

/// Ben sends `count` edits of one message, and as many reactions to it.
async fn a_flood_shows_as_one_edit_and_one_reaction(count: u64) {
    let (world, ana, ben, group) = club().await;
    let thief = Thief::of(&world, &ben).await;
    let bens = thief.aims_at(&world, BENS);
    let flood = (1..=count).flat_map(|revision| {
        let emoji = if revision == count { "🏁" } else { "🌊" };
        let text = format!("wave {revision}");
        [
            edit(&bens, revision, &text),
            reaction(bens.0, revision, emoji),
        ]
    });
    thief.amends(group, flood).await;
    let last = format!("wave {count}");

    let began = Instant::now();
    ana.sync().await.unwrap();
    println!("{count} of each: caught up in {:?}", began.elapsed());
    let began = Instant::now();
    let restored = world.restore(&ana.code).await;
    println!("restored in {:?}", began.elapsed());
    for phone in [&ana, &restored] {
        let began = Instant::now();
        let chat = phone.chat(group).await.unwrap();
        let page = phone.history(group, HistoryQuery::newest(50)).await;
        println!("opened the chat in {:?}", began.elapsed());
        assert_eq!(page.unwrap().messages.len(), 3);
        assert_eq!((chat.unread, chat.last.unwrap().text()), (1, Some(&*last)));
        assert_eq!(phone.sees_reactions(group, BENS).await, ["🏁 ben"]);
        assert_eq!(phone.finds("wave").await, [&*last]);
        assert_eq!(phone.versions(group, BENS).await.unwrap().len(), 101);
    }
    ana.tells(group, "still here").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_of_edits_and_reactions_is_bounded() {
    a_flood_shows_as_one_edit_and_one_reaction(300).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes, so the long checks run it in a release build"]
async fn a_flood_of_100000_is_bounded_too() {
    a_flood_shows_as_one_edit_and_one_reaction(100_000).await;
}
