//! `admin accounts`, and the commands that change one account.

use bytesize::ByteSize;
use heirloom_rpc::words::{count, local_time};
use heirloom_server::{Account, Admin};

use super::{
    done,
    objects::{self, Suspended},
};
use crate::{
    failure::{Failure, Outcome},
    output::Output,
    text::{FAINT, NOTABLE, STRONG, Text, plain, styled, table},
};

pub(super) async fn list(admin: &Admin, out: Output) -> Outcome {
    let accounts = admin.accounts().await?;
    out.show_all(
        accounts.iter().map(objects::Account::from),
        table(accounts.iter().map(row)),
        "There are no accounts yet.",
    )
}

fn row(account: &Account) -> [Text; 6] {
    let marks = [
        (account.is_suspended, "suspended"),
        (account.is_deleted, "deleted"),
        (account.is_name_released, "name released"),
    ];
    let marks = Vec::from_iter(
        marks
            .into_iter()
            .filter_map(|(holds, mark)| holds.then_some(mark)),
    );
    let seen = account.last_seen.map(local_time);
    [
        styled(STRONG, &account.name),
        plain(count(account.devices, "device")),
        plain(space_text(account)),
        styled(
            FAINT,
            format_args!("made {}", local_time(account.created_at)),
        ),
        styled(
            FAINT,
            seen.map_or(String::new(), |time| format!("seen {time}")),
        ),
        styled(NOTABLE, marks.join(", ")),
    ]
}

fn space_text(account: &Account) -> String {
    let used = ByteSize(account.blob_bytes);
    match account.quota {
        Some(quota) => format!("{used} of {}", ByteSize(quota)),
        None => used.to_string(),
    }
}

pub(super) async fn set_quota(
    admin: &Admin,
    name: &str,
    bytes: Option<u64>,
    out: Output,
) -> Outcome {
    admin.set_quota(name, bytes).await?;
    let account = admin.account(name).await?;
    let (name, space) = (&account.name, space_text(&account));
    out.show(objects::Account::from(&account), || match bytes {
        None => format!("{name} uses {space}, and has the server's quota."),
        Some(quota) if quota < account.blob_bytes => {
            format!("{name} uses {space}. Nothing is deleted, but no new file is taken.")
        }
        Some(_) => format!("{name} uses {space}."),
    })
}

pub(super) async fn suspend(admin: &Admin, name: &str, is_suspended: bool, out: Output) -> Outcome {
    admin.suspend(name, is_suspended).await?;
    let object = Suspended {
        suspended: is_suspended,
    };
    out.show(object, || match is_suspended {
        true => "Suspended.",
        false => "No longer suspended.",
    })
}

pub(super) async fn release_name(admin: &Admin, name: &str, out: Output) -> Outcome {
    let account = admin.account(name).await?;
    let name = &account.name;
    if account.is_name_released {
        let message = format!("the name of {name} is released already");
        return Err(Failure::refused("server", message));
    }
    let stakes = match account.last_seen.filter(|_| !account.is_deleted) {
        None => "That account is deleted.".to_owned(),
        Some(time) => format!(
            "That account is not deleted: it has {}, and was last seen {}. Nobody will be able to \
             write to it directly, and only its recovery code will restore it, not its passphrase \
             or guardians. Be sure that it is its owner who asks.",
            count(account.devices, "device"),
            local_time(time)
        ),
    };
    let question = format!("{stakes} Free the name {name} for a new account, for good?");
    out.confirm(out.yes, question)?;
    admin.release_name(&account).await?;
    let text = format!(
        "The name {name} is free, and everyone in its chats is told. Each of them has to trust \
         its next owner before they can write to each other."
    );
    done(out, &text)
}
