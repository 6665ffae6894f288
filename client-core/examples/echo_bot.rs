//! Answers each message with its own text, exactly once, across crashes.
//!
//! `cargo run --workspace --example echo_bot -- http://127.0.0.1:4646 echo ./echo-bot`

use std::{error::Error, fs, io::Write, path::Path};

use heirloom_client_core::{Client, DatabaseKey, Draft, ErrorKind, Event, Listen, Options, SignUp};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let [_, server, name, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give the server's address, the bot's name, and a folder".into());
    };
    let (key_file, cursor_file) = (
        Path::new(folder).join("key"),
        Path::new(folder).join("cursor"),
    );
    if !key_file.exists() {
        fs::create_dir_all(folder)?;
        save(&key_file, DatabaseKey::generate().expose_secret())?;
    }
    let options = Options::new(folder, DatabaseKey::from_bytes(&fs::read(key_file)?)?);
    let bot = match Client::sign_up(options.clone(), SignUp::new(server, name).without_code()).await
    {
        Err(error) if error.kind() == ErrorKind::FolderInUse => Client::open(options).await?,
        bot => bot?,
    };

    let stored = fs::read_to_string(&cursor_file)
        .ok()
        .map(|cursor| cursor.parse())
        .transpose()?;
    let mut listener = bot.listen(stored.into_iter().fold(Listen::default(), Listen::after));
    loop {
        let (cursor, event) = listener.next().await?;
        if let Event::Message { message, .. } = event
            && let (Some(text), Some(from), Some(seq)) =
                (message.text(), &message.from, message.seq)
            && from.account != bot.account()
        {
            // After a crash the message comes again, and its once key makes the second answer the
            // first.
            let answer = Draft::text(text).reply_to(seq).once(seq.to_string());
            if let Err(error) = bot.queue(message.conversation, answer).await {
                eprintln!("not answered: {error}");
            }
        }
        save(&cursor_file, cursor.to_string().as_bytes())?;
    }
}

/// Whole or not at all, and readable by this user alone.
fn save(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    file.persist(path)?.sync_all()
}
