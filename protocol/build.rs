//! Generates the `wire` module from the files in `proto/`, with the ids of `ids.rs` in place of
//! generated ones.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut config = prost_build::Config::new();
    for id in [
        "AccountId",
        "ConversationId",
        "HolderId",
        "MessageId",
        "BlobId",
        "Hash",
    ] {
        config.extern_path(format!(".heirloom.v1.{id}"), format!("crate::{id}"));
    }
    // prost cannot tell that the ids are `Copy`.
    for small in [
        "Head",
        "Checkpoint",
        "Target",
        "Range",
        "Member",
        "KnownAccount",
        "KnownConversation",
        "SeenAccount",
        "SeenRow",
    ] {
        config.type_attribute(format!(".heirloom.v1.{small}"), "#[derive(Copy)]");
    }
    config
        .bytes(["."])
        .compile_fds(protox::compile(["records.proto", "api.proto"], ["proto"])?)?;
    Ok(())
}
