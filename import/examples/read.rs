//! Prints what an export holds, with no account and no server:
//! `cargo run -p heirloom-import --example read -- PATH`.

use std::{error::Error, sync::Arc, time::SystemTime};

use heirloom_import::{Export, Folder, Item, Options};
use jiff::Timestamp;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("name an export")?;
    let export = Export::open(Arc::new(Folder::at(path)?))?;
    for item in export.read(&Options::new(SystemTime::now()))? {
        match item? {
            Item::Message(message) => {
                let at = Timestamp::from_microsecond(message.at)?;
                println!("{at} {}: {:?}", message.author, message.text);
                if let Some(file) = message.file {
                    println!("    {file:?}");
                }
                for reaction in message.reactions {
                    println!("    {reaction:?}");
                }
            }
            Item::Skipped(why) => println!("skipped: {}", why.code()),
            Item::End(chat) => match chat.damage {
                Some(damage) => return Err(damage.into()),
                None => println!("end of a chat from {}", chat.source.code()),
            },
        }
    }
    Ok(())
}
