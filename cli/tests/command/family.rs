//! The commands for edits, reactions, profiles, requests and shared history, as people type them.

use crate::stage::Stage;

#[test]
fn an_edit_and_its_reactions_show_in_history_and_in_an_export() {
    let stage = Stage::with(&["ana", "ben"]);
    stage.run("ana", &["send", "@ben", "recipy"]).one();
    stage.run("ana", &["edit", "@ben", "2", "recipe"]).one();
    stage.run("ben", &["react", "@ana", "2", "👍"]).one();
    stage
        .run("ben", &["edit", "@ana", "2", "mine now"])
        .fails(1, "not_allowed", "only your own");
    stage
        .run("ben", &["react", "@ana", "2", "ok"])
        .fails(1, "bad_input", "exactly one emoji");

    let shown = stage.plainly("ben", &["history", "@ana"], b"").stdout;
    assert!(shown.contains("ana: recipe") && shown.contains("edited, 👍 ben"));
    let versions = stage.run("ben", &["versions", "@ana", "2"]);
    assert_eq!(versions.texts(), ["recipy", "recipe"]);

    stage.run("ben", &["export", "--to", "out"]).lines();
    let mut chats = std::fs::read_dir(stage.path("out")).unwrap();
    let folder = chats.next().unwrap().unwrap().path();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.file_stem().unwrap() == "messages" {
            let exported = std::fs::read_to_string(&path).unwrap();
            assert!(
                exported.contains("recipe") && exported.contains('👍'),
                "{exported}"
            );
        }
    }
}

#[test]
fn a_request_says_so_and_an_archived_chat_is_listed_apart() {
    let stage = Stage::with(&["ana", "eve"]);
    let named = ["profile", "set", "--display-name", "Ana's bank"];
    stage.run("eve", &named).lines();
    stage.run("eve", &["send", "@ana", "pay me"]).one();
    // A display name never stands alone in a terminal, where anyone could be anyone.
    let inbox = stage.plainly("ana", &["inbox"], b"").stdout;
    assert!(inbox.contains("request") && inbox.contains("Ana's bank (@eve): pay me"));

    stage.run("ana", &["archive", "@eve"]).lines();
    assert_eq!(stage.run("ana", &["inbox"]).lines().len(), 0);
    assert_eq!(
        stage.run("ana", &["inbox", "--archived"]).one()["request"],
        true
    );
    stage.run("ana", &["accept", "@eve"]).lines();
    stage.run("ana", &["clear", "@eve", "--yes"]).lines();
    assert_eq!(stage.run("ana", &["history", "@eve"]).texts(), [""; 0]);
    stage.run("eve", &["send", "@ana", "sorry"]).one();
    let chat = stage.run("ana", &["inbox"]).one();
    assert!(chat["request"] == false && chat["last"]["text"] == "sorry");
}

#[test]
fn history_is_shared_only_when_asked_for() {
    let stage = Stage::with(&["ana", "ben", "cai"]);
    stage.run("ana", &["group", "create", "Family"]).one();
    stage.run("ana", &["send", "Family", "the past"]).one();
    stage.run("ana", &["group", "add", "Family", "ben"]).one();
    let sharing = ["group", "add", "Family", "cai", "--share-history"];
    stage.run("ana", &sharing).one();
    assert_eq!(stage.run("ben", &["history", "Family"]).texts(), [""; 0]);
    assert_eq!(
        stage.run("cai", &["history", "Family"]).texts(),
        ["the past"]
    );
    let told = stage.plainly("ben", &["history", "Family"], b"").stdout;
    assert!(told.contains("shared the group's history with cai"));
}
