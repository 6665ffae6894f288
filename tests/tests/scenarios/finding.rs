//! Passing messages on, albums and voice notes, and finding things by sender, date and kind.

use std::time::Duration;

use heirloom_client_core::*;
use heirloom_tests::{media::pictures, *};

const DAY: Duration = Duration::from_secs(24 * 3600);

fn file_of(message: &Message) -> &File {
    match &message.content {
        Content::File(file) => file,
        other => panic!("{other:?} is no file"),
    }
}

#[tokio::test]
async fn a_forwarded_copy_has_the_newest_text_and_outlives_the_original() {
    let (world, [ana, ben, cai]) = World::with(["ana", "ben", "cai"]).await;
    let text = ana.tells("@ben", "recipy").await;
    ana.edit("@ben", text, "recipe").await.unwrap();
    let file = ana
        .sends_file("@ben", world.file("soup.txt", "leeks"))
        .await;
    ben.catch_up().await.unwrap();
    ben.forward("@ana", text, "@cai").await.unwrap();
    let copy = ben.forward("@ana", file, "@cai").await.unwrap().seq;
    ana.delete_for_everyone("@ben", file).await.unwrap();

    let shown = cai.messages("@ben").await;
    assert_eq!(shown[0].text(), Some("recipe"));
    assert!(shown.iter().all(|message| message.is_forwarded));
    assert_eq!(cai.opens("@ben", copy).await.unwrap(), b"leeks");
    ben.catch_up().await.unwrap();
    let deleted = ben.forward("@ana", file, "@cai").await;
    assert_eq!(refusal(deleted), ErrorKind::NotAllowed);
}

#[tokio::test]
async fn search_narrows_by_sender_date_and_kind_and_a_date_finds_its_message() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    let monday = ana.tells("@ben", "trip plans").await;
    world.pass(DAY);
    let photo = |name| Attachment::new(world.file(name, pictures::jpeg())).caption("trip");
    let first_photo = ben
        .tells("@ana", Draft::file(photo("a.jpg")).in_album(7))
        .await;
    let second_photo = ben
        .tells("@ana", Draft::file(photo("b.jpg")).in_album(7))
        .await;
    world.pass(DAY);
    let tickets = ana
        .sends_file("@ben", world.file("tickets.pdf", "%PDF-"))
        .await;
    let length = Duration::from_millis(1500);
    let note = Attachment::new(world.file("note.ogg", b"OggS\0\x02")).voice_note(length);
    let note = ana.tells("@ben", Draft::file(note)).await;

    let ben = world.restore(&ben.code).await;
    let shown = ben.messages("@ana").await;
    assert_eq!(file_of(&shown[1]).album, Some(7));
    assert_eq!(file_of(&shown[4]).voice_length, Some(length));
    let finds = async |search: Search| {
        let hits = ben.search(search).await.unwrap().hits;
        Vec::from_iter(hits.iter().map(|hit| hit.message.seq.unwrap()))
    };
    let tuesday = shown[0].accepted_at.unwrap() + DAY / 2;
    let photos = [second_photo, first_photo];
    assert_eq!(finds(Search::new("trip").by("ana")).await, [monday]);
    assert_eq!(finds(Search::new("trip").before(tuesday)).await, [monday]);
    assert_eq!(finds(Search::new("trip").after(tuesday)).await, photos);
    let files = |kind| Search::new("").in_chat("@ana").files(kind);
    assert_eq!(finds(files(FileKind::Media)).await, photos);
    assert_eq!(finds(files(FileKind::Document)).await, [tickets]);
    assert_eq!(finds(files(FileKind::Audio)).await, [note]);
    assert_eq!(finds(files(FileKind::Any).by("ana")).await, [note, tickets]);

    let found = ben.message_at("@ana", tuesday).await.unwrap();
    assert_eq!(found.unwrap().seq, Some(first_photo));
}
