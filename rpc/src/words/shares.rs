//! Guardians and heirs, in the words that the command and the app both use.

use std::time::{Duration, SystemTime};

use heirloom_client_core::{Client, HeldShare, PendingClaim, ShareRole, ShareSet, ShareSheet};
use zeroize::Zeroizing;

use super::{count, local_time};

/// A wait, such as "28 days".
pub fn wait(wait: Duration) -> String {
    let seconds = wait.as_secs();
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    match units
        .iter()
        .find(|(unit, _)| seconds > 0 && seconds.is_multiple_of(*unit))
    {
        Some((unit, noun)) => count(seconds / unit, noun),
        None => count(seconds, "second"),
    }
}

/// What the user must hear before making a set.
pub fn costs(role: ShareRole, needed: usize) -> Vec<String> {
    let outcome = match role {
        ShareRole::Heir => "can read all your messages",
        _ => "gets your account and all your messages",
    };
    let holders = if needed == 1 {
        "One person alone can start the wait".to_owned()
    } else {
        format!("Any {needed} shares start the wait")
    };
    vec![
        format!("{holders}. Unless one of your devices cancels it, whoever started it {outcome}."),
        "Together with whoever runs the server, enough shares can read everything at once, with \
         no wait and no warning."
            .to_owned(),
        "Your other devices, and everyone in your chats, need a current version of Heirloom from \
         now on."
            .to_owned(),
    ]
}

/// What a guardian must hear before approving.
pub fn approval_warnings(held: &HeldShare) -> Vec<String> {
    let name = &held.owner.name;
    let enough = if held.needed == 1 {
        "Your share alone is enough".to_owned()
    } else {
        format!(
            "Any {} of the {} shares are enough",
            held.needed, held.count
        )
    };
    match held.role {
        ShareRole::Heir => vec![
            format!(
                "{enough} for that device to read all of {name}'s messages, after a wait that \
                 {name}'s devices can cancel. It can never write as {name}."
            ),
            format!(
                "Approve only if you know that {name} has died or wants this, and the heir gave \
                 you the code by voice or face to face. A message can be anyone's."
            ),
        ],
        _ => vec![
            format!(
                "{enough} for that device to get {name}'s account and all its messages, after a \
                 wait that {name}'s devices can cancel."
            ),
            format!(
                "Approve only if {name} gave you the code by voice or face to face. A message can \
                 be anyone's, so call {name} on a number that you know."
            ),
        ],
    }
}

/// One line on how a set stands.
pub fn set_text(set: &ShareSet) -> String {
    let mut holders = Vec::new();
    for guardian in &set.guardians {
        holders.push(format!(
            "{} {}",
            guardian.person.name,
            guardian.state.meaning()
        ));
    }
    if set.sheets > 0 {
        let tried = tried_text(set.tried_at);
        holders.push(format!("{} on paper, {tried}", set.sheets));
    }
    format!("{}: {}", set_terms(set), holders.join("; "))
}

/// When a sheet, a code or a passphrase was last checked.
pub fn tried_text(tried_at: Option<SystemTime>) -> String {
    match tried_at {
        Some(time) => format!("last checked on {}", local_time(time)),
        None => "never checked".to_owned(),
    }
}

/// What a set asks for, without who holds its shares. An heir's reader is told no more than this.
pub fn set_terms(set: &ShareSet) -> String {
    format!(
        "{} of {} needed, then a wait of {}",
        set.needed,
        count(set.guardians.len() + set.sheets, "share"),
        wait(set.wait)
    )
}

/// One line on a claim that waits.
pub fn claim_text(claim: &PendingClaim) -> String {
    let ready_at = local_time(claim.ready_at);
    match claim.role {
        ShareRole::Heir => format!(
            "someone has enough of your heir's shares, and can read everything from {ready_at}"
        ),
        _ => format!(
            "someone has enough of your guardians' shares, and gets this account from {ready_at}"
        ),
    }
}

/// The heading of a sheet.
pub(crate) fn sheet_title(role: ShareRole) -> &'static str {
    match role {
        ShareRole::Heir => "Heirloom share sheet for an heir",
        _ => "Heirloom share sheet for a guardian",
    }
}

/// What a sheet can and cannot do, for whoever finds it years later.
pub(crate) fn sheet_paragraphs(name: &str, sheet: &ShareSheet) -> Vec<String> {
    let mut paragraphs = Vec::new();
    if let Some(time) = sheet.pending_until {
        paragraphs.push(format!(
            "Pending: this sheet works only once {name}'s device has been online after {}, and \
             only if that is not cancelled first.",
            humantime::format_rfc3339_seconds(time + Duration::from_secs(1))
        ));
    }
    let enough = if sheet.needed == 1 {
        "This sheet is enough by itself".to_owned()
    } else {
        format!(
            "Any {} of the {} shares are enough",
            sheet.needed, sheet.count
        )
    };
    let wait = wait(sheet.wait);
    let (can, cannot) = match sheet.role {
        ShareRole::Heir => (
            format!("to read, search and export all of {name}'s messages"),
            format!("It never lets anyone write as {name}, or change or delete anything."),
        ),
        _ => (
            format!("to give {name} the account and all its messages back"),
            format!("It stops working once it has been used, or {name} has made newer shares."),
        ),
    };
    paragraphs.push(format!(
        "What it can do. {enough} {can}, after a wait of {wait}."
    ));
    let alone = if sheet.needed == 1 {
        ""
    } else {
        "Alone it opens nothing. "
    };
    paragraphs.push(format!(
        "What it cannot do. {alone}It cannot be used in secret, unless whoever runs the server \
         helps: each of {name}'s devices is told when the wait starts, and can cancel it. {cannot}"
    ));
    paragraphs.push(
        "Keep it with your important papers. Give it only to someone whom you know by face or by \
         voice, and never send it in a message."
            .to_owned(),
    );
    paragraphs
}

/// The page to print, with all that its holder needs.
pub fn sheet(client: &Client, sheet: &ShareSheet) -> Zeroizing<String> {
    let name = client.name();
    let server = client.server_url();
    let plain_http = if client.is_connection_private() {
        ""
    } else {
        " --allow-plain-http"
    };
    let way = match sheet.role {
        ShareRole::Heir => "As an heir",
        _ => "With guardians",
    };
    let paragraphs: Vec<_> = sheet_paragraphs(name, sheet)
        .iter()
        .map(|paragraph| wrapped(paragraph, 78))
        .collect();
    Zeroizing::new(format!(
        "{title}

Name:    {name}
Server:  {server}
Made:    {made}

Share {number} of {count}:

    {share}

{paragraphs}

To use it:

  1. Install Heirloom on a new device.
  2. Run `heirloom app`, choose Restore, and then \"{way}\". Or run:
     heirloom restore --server {server}{plain_http} --name {name} --{role}
  3. Type the share from each sheet. Capitals, dashes and spaces do not matter.
     For a share that someone holds in Heirloom, read them the code on the screen.
  4. After the wait, do step 2 again on the same device.
",
        title = sheet_title(sheet.role).to_uppercase(),
        made = local_time(sheet.since),
        number = sheet.number,
        count = sheet.count,
        share = *sheet.share,
        paragraphs = paragraphs.join("\n\n"),
        role = sheet.role.code(),
    ))
}

/// Breaks a paragraph at spaces, since a printer cuts long lines off.
fn wrapped(paragraph: &str, width: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in paragraph.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + 1 + word.len() <= width => {
                line.push(' ');
                line.push_str(word);
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}
