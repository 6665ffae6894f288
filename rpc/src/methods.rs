//! Every method: its name, its function in `calls`, and what it is for.
//!
//! A new method is one function and one entry here. The OpenRPC document and the TypeScript types
//! follow from those.

use std::sync::LazyLock;

use crate::{
    Failure,
    calls::{
        acting, alerts, amending, devices, importing, meta, people, profiles, reading, recovery,
        resuming, sending, setup, shares, standing,
    },
    method::{Error, Method},
    wire::Code,
};

static ALL: LazyLock<Vec<Method>> = LazyLock::new(|| {
    let families = [
        connection(),
        device(),
        set_up(),
        other_devices(),
        recovery_methods(),
        guardians_and_heirs(),
        chats(),
        messages(),
        contacts_and_groups(),
        names_and_pictures(),
        imports(),
        notifications(),
    ];
    families.into_iter().flatten().collect()
});

pub(crate) fn all() -> &'static [Method] {
    &ALL
}

pub(crate) fn find(name: &str) -> Result<&'static Method, Error> {
    ALL.iter()
        .find(|method| method.name == name)
        .ok_or_else(|| {
            // The name is not repeated, in case it is a secret in the wrong place.
            let advice = "there is no such method; `rpc.discover` lists them";
            Error::new(Code::MethodNotFound, Failure::new("unknown_method", advice))
        })
}

fn connection() -> Vec<Method> {
    vec![
        Method::query("rpc.discover", meta::discover).about("Returns the OpenRPC document."),
        Method::query("qr_code", meta::qr_code)
            .about("Draws a text as rows of 0 and 1. One that is too long has no rows."),
        Method::query("unsubscribe", meta::unsubscribe)
            .about("Ends a subscription, and returns whether it was running."),
    ]
}

fn device() -> Vec<Method> {
    vec![
        Method::query("whoami", standing::whoami).about("Says whose device this is."),
        Method::query("standing", standing::standing)
            .about("Says how things stand with the device. It needs no account."),
        Method::subscription("watch_standing", standing::watch_standing)
            .about("Follows `standing`."),
        Method::subscription("listen", standing::listen)
            .about("Tells each event of the account once, and in order."),
        Method::action("sync", standing::sync)
            .about("Catches up with the server, sends what is queued, and finishes a restore."),
        Method::action("verify", standing::verify)
            .about("Fetches chats afresh, and checks every signature."),
        Method::query("usage", standing::usage)
            .about("Asks the server how much room the account's files take, and how much it has."),
        Method::query("notices", standing::notices)
            .about("Lists every security notice, oldest first."),
        Method::subscription("watch_notices", standing::watch_notices).about("Follows `notices`."),
        Method::action("dismiss_notices", standing::dismiss_notices)
            .about("Takes notices out of the standing."),
        Method::action("dismiss_backfill", standing::dismiss_backfill)
            .about("Takes a backfill that is over out of the standing."),
        Method::action("dismiss_repair", standing::dismiss_repair)
            .about("Takes a repaired typo out of the standing."),
        Method::action("end_tour", standing::end_tour)
            .about("Ends the newcomer's tour of a local server."),
    ]
}

fn set_up() -> Vec<Method> {
    vec![
        Method::action("sign_up", setup::sign_up)
            .about("Makes an account. Show the user its `sheet` next."),
        Method::action("restore", setup::restore)
            .about("Gets an account back. Older history then arrives in the background."),
        Method::query("start_link", setup::start_link)
            .about("Returns a code for another device of the account to approve."),
        Method::action("await_link", setup::await_link)
            .about("Waits for that approval, for up to ten minutes."),
        Method::query("cancel_link", setup::cancel_link).about("Stops waiting for that approval."),
        Method::action("set_server", setup::set_server)
            .about("Moves to a new address of the same server."),
        Method::action("leaving", setup::leaving).about("Says what a logout or a wipe would cost."),
        Method::subscription("watch_leaving", setup::watch_leaving).about("Follows `leaving`."),
        Method::action("logout", setup::logout)
            .about("Removes this device from its account, and deletes its data."),
        Method::action("wipe", setup::wipe).about("Deletes this device's data, and tells nobody."),
    ]
}

fn other_devices() -> Vec<Method> {
    vec![
        Method::action("devices", devices::devices).about("Lists the account's devices."),
        Method::subscription("watch_devices", devices::watch_devices).about("Follows `devices`."),
        Method::query("inspect_link", devices::inspect_link)
            .about("Returns the name of the device that shows a link code."),
        Method::action("approve_link", devices::approve_link)
            .about("Lets that device in. It will read all history."),
        Method::action("remove_device", devices::remove_device)
            .about("Cuts another device off, and changes the keys that it knew."),
        Method::action("undelete", devices::undelete)
            .about("Brings back what a removed device deleted for this account."),
        Method::query("unconfirmed", devices::unconfirmed)
            .about("Lists a removed device's messages that nobody vouches for."),
        Method::action("vouch", devices::vouch)
            .about("Confirms all of those messages as the user's own."),
    ]
}

fn recovery_methods() -> Vec<Method> {
    vec![
        Method::action("recovery_status", recovery::recovery_status)
            .about("Says how the account can be recovered."),
        Method::subscription("watch_recovery_status", recovery::watch_recovery_status)
            .about("Follows `recovery_status`."),
        Method::query("sheet", recovery::sheet)
            .about("Returns the new recovery code, for as long as the device holds it."),
        Method::action("confirm_sheet", recovery::confirm_sheet)
            .about("Checks the user's copy of that code. The device then forgets it."),
        Method::action("check_recovery", recovery::check_recovery)
            .about("Succeeds if a secret would restore the account now."),
        Method::action("change_recovery", recovery::change_recovery)
            .about("Changes a recovery method, or deletes the account."),
        Method::action("cancel_recovery_changes", recovery::cancel_recovery_changes)
            .about("Cancels every claim, and every pending change of recovery."),
    ]
}

fn guardians_and_heirs() -> Vec<Method> {
    vec![
        Method::query("share_costs", shares::share_costs)
            .about("Returns what the user must hear before `change_recovery` makes a set."),
        Method::query("share_sheets", shares::share_sheets)
            .about("Returns the shares to print, for as long as the device holds them."),
        Method::action("confirm_share_sheets", shares::confirm_share_sheets)
            .about("Has the device forget those shares, once the user has kept them."),
        Method::action("check_share", shares::check_share)
            .about("Succeeds if a sheet is of a set that works now. It starts no wait."),
        Method::query("held_shares", shares::held_shares)
            .about("Lists the shares that this account holds for others."),
        Method::subscription("watch_held_shares", shares::watch_held_shares)
            .about("Follows `held_shares`."),
        Method::action("decline_shares", shares::decline_shares)
            .about("Gives up the shares that this account holds for someone, who is told."),
        Method::query("inspect_claim", shares::inspect_claim)
            .about("Checks a new device's link code, and returns what to tell the guardian first."),
        Method::action("approve_claim", shares::approve_claim)
            .about("Gives this account's share to that device."),
        Method::action("claim", shares::claim).about(
            "Takes the next step of a restore through guardians, or as an heir. It needs no account.",
        ),
    ]
}

fn chats() -> Vec<Method> {
    vec![
        Method::query("inbox", reading::inbox)
            .about("Lists the chats, most recently active first, requests and archived ones too."),
        Method::subscription("watch_inbox", reading::watch_inbox).about("Follows `inbox`."),
        Method::query("new_chats", reading::new_chats)
            .about("Lists the direct chats whose first message is queued or has failed."),
        Method::subscription("watch_new_chats", reading::watch_new_chats)
            .about("Follows `new_chats`."),
        Method::query("first_unread", resuming::first_unread)
            .about("Returns a chat's first unread message, and fetches it if need be."),
        Method::query("saved_draft", resuming::saved_draft)
            .about("Returns what was typed in a chat, and not sent."),
        Method::query("save_draft", resuming::save_draft)
            .about("Stores what is typed in a chat, on this device alone."),
        Method::query("history", reading::history).about("Reads a chat backwards."),
        Method::query("history_after", reading::history_after).about("Reads a chat forwards."),
        Method::subscription("watch_history", reading::watch_history)
            .about("Follows a part of a chat, as far as the device has it."),
        Method::subscription("watch_timeline", reading::watch_timeline)
            .about("Follows a chat's newest messages, its outbox, and who is typing."),
        Method::query("message", reading::message).about("Returns one message, as it is now."),
        Method::query("quoted_message", reading::quoted_message)
            .about("Returns the message that this one answers, and fetches it if need be."),
        Method::query("message_at", reading::message_at)
            .about("Returns a chat's first message from a time on, or else its newest."),
        Method::query("versions", amending::versions)
            .about("Lists what a message said when it was sent, and after each edit."),
        Method::query("search", reading::search).about("Searches what the device has."),
        Method::subscription("watch_search", reading::watch_search).about("Follows `search`."),
        Method::query("starred", reading::starred)
            .about("Lists the starred messages, newest first."),
        Method::subscription("watch_starred", reading::watch_starred).about("Follows `starred`."),
    ]
}

fn messages() -> Vec<Method> {
    vec![
        Method::action("send", sending::send)
            .about("Queues a message, and waits until the server has it."),
        Method::action("queue", sending::queue)
            .about("Queues a message. It goes out in the background."),
        Method::action("edit", amending::edit)
            .about("Queues a new text for one of this account's messages."),
        Method::action("react", amending::react)
            .about("Queues a reaction, in place of this account's earlier one."),
        Method::action("forward", amending::forward)
            .about("Queues a copy of a message for another chat. A file is fetched first."),
        Method::query("outbox", sending::outbox)
            .about("Lists the messages that wait or have failed."),
        Method::action("retry", sending::retry).about("Queues a failed message again."),
        Method::action("cancel", sending::cancel).about("Takes a message out of the outbox."),
        Method::query("typing", sending::typing)
            .about("Shows this account as typing, for five seconds."),
        Method::action("mark_read", acting::mark_read).about("Moves the read marker forward."),
        Method::action("queue_read", resuming::queue_read).about(
            "Moves the read marker over what the device has. It goes out in the background.",
        ),
        Method::action("mute", acting::mute).about("Mutes a chat, or unmutes it."),
        Method::action("accept", acting::accept).about("Accepts a stranger's request."),
        Method::action("archive", acting::archive).about("Puts a chat away, or brings it back."),
        Method::action("clear", acting::clear)
            .about("Deletes all of a chat's messages on this account's devices, for good."),
        Method::action("star", acting::star).about("Stars a message, or takes the star off."),
        Method::action("delete", acting::delete).about("Deletes a message, for good."),
        Method::query("report", acting::report)
            .about("Reports a message, which lets the server's operator read it."),
        Method::query("seen_by", acting::seen_by)
            .about("Lists who has read a message, in a group of any size."),
    ]
}

fn contacts_and_groups() -> Vec<Method> {
    vec![
        Method::query("contacts", people::contacts).about("Lists everyone whose name is pinned."),
        Method::subscription("watch_contacts", people::watch_contacts).about("Follows `contacts`."),
        Method::action("contact", people::contact)
            .about("Returns one person. A new name is looked up, and pinned."),
        Method::subscription("watch_contact", people::watch_contact).about("Follows `contact`."),
        Method::action("verify_contact", people::verify_contact)
            .about("Marks a contact as verified, if the safety number is right."),
        Method::action("trust_contact", people::trust_contact)
            .about("Accepts whoever the server now shows under a name."),
        Method::action("block_contact", people::block_contact)
            .about("Blocks someone, or unblocks them."),
        Method::action("create_group", people::create_group)
            .about("Makes a group, with this account as its admin."),
        Method::action("change_group", people::change_group)
            .about("Changes a group, and returns it as it is then."),
    ]
}

fn names_and_pictures() -> Vec<Method> {
    vec![
        Method::query("people", profiles::people)
            .about("Lists everyone who has a display name, a nickname or a picture."),
        Method::subscription("watch_people", profiles::watch_people).about("Follows `people`."),
        Method::query("picture", profiles::picture)
            .about("Returns someone's picture, as a small JPEG in hex."),
        Method::query("group_picture", profiles::group_picture)
            .about("Returns a group's picture, as a small JPEG in hex."),
        Method::action("set_display_name", profiles::set_display_name)
            .about("Sets the name that accepted chats see beside this account's."),
        Method::action("set_picture", profiles::set_picture)
            .about("Sets the picture that accepted chats see."),
        Method::action("set_nickname", profiles::set_nickname)
            .about("Gives someone a name that only this account sees."),
        Method::action("set_group_picture", profiles::set_group_picture)
            .about("Sets a group's picture. It needs an admin."),
        Method::query("privacy", profiles::privacy)
            .about("Says whether this account's reading and typing are kept from others."),
        Method::subscription("watch_privacy", profiles::watch_privacy).about("Follows `privacy`."),
        Method::action("set_privacy", profiles::set_privacy).about("Changes `privacy`."),
    ]
}

fn imports() -> Vec<Method> {
    vec![
        Method::action("import", importing::import)
            .about("Imports another messenger's export, and adds only what is new."),
        Method::subscription("watch_import", importing::watch_import)
            .about("Follows how far an import has come. It is null while there is none."),
        Method::query("stop_import", importing::stop_import)
            .about("Stops an import. What it has added stays."),
    ]
}

fn notifications() -> Vec<Method> {
    vec![
        Method::query("notifications", alerts::notifications)
            .about("Fetches what is new, and returns each message that is worth an alert, once."),
        Method::query("push_key", alerts::push_key)
            .about("Returns the server's VAPID key in hex, for subscribing to a push service."),
        Method::query("set_push", alerts::set_push)
            .about("Has the server wake this device through Web Push while it has no socket."),
    ]
}
