//! `admin invite`, `admin invites` and `admin revoke-invite`.

use heirloom_rpc::words::{count, local_time};
use heirloom_server::{Admin, Invite, InviteTerms};
use url::{Url, form_urlencoded};

use super::objects::{self, ListedInvite};
use crate::{
    args,
    failure::Outcome,
    output::{Output, inline},
    text::{STRONG, plain, qr_code, styled, table},
};

pub(super) async fn make(admin: &Admin, args: args::Invite, out: Output) -> Outcome {
    let mut terms = InviteTerms::default();
    if let Some(lifetime) = args.expires {
        terms.lifetime = lifetime.0;
    }
    terms.uses = args.uses;
    terms.label = args.label;
    let new = admin.invite(terms).await?;
    let link = args
        .app_url
        .map(|app| link_to(app, &new.code, args.public_url));
    let object = objects::Invite {
        invite: &new.code,
        link: link.as_ref().map(Url::as_str),
        listed: ListedInvite::from(&new.invite),
    };
    out.show(object, || match &link {
        Some(link) => {
            let (code, terms) = (qr_code(link.as_str()), terms_text(&new.invite));
            format!("{code}\n{link}\n\nIt is good for {terms}.")
        }
        // Scripts take the whole output as the code.
        None => new.code.clone(),
    })
}

/// A browser sends the fragment to no server, so the invite reaches no log.
fn link_to(mut app: Url, code: &str, server: Option<Url>) -> Url {
    let mut fragment = form_urlencoded::Serializer::new(String::new());
    fragment.append_pair("invite", code);
    if let Some(server) = server {
        fragment.append_pair("server", server.as_str().trim_end_matches('/'));
    }
    app.set_fragment(Some(&fragment.finish()));
    app
}

pub(super) async fn list(admin: &Admin, out: Output) -> Outcome {
    let invites = admin.invites().await?;
    let row = |invite: &Invite| {
        [
            styled(STRONG, &invite.id),
            plain(terms_text(invite)),
            plain(inline(invite.label.as_deref().unwrap_or(""))),
        ]
    };
    out.show_all(
        invites.iter().map(ListedInvite::from),
        table(invites.iter().map(row)),
        "No invite is open.",
    )
}

pub(super) async fn revoke(admin: &Admin, id: &str, out: Output) -> Outcome {
    let invite = admin.revoke_invite(id).await?;
    out.show(ListedInvite::from(&invite), || {
        format!("Invite {} no longer works.", invite.id)
    })
}

fn terms_text(invite: &Invite) -> String {
    let uses = count(invite.uses_left, "account");
    match invite.expires_at {
        Some(time) => format!("{uses}, until {}", local_time(time)),
        None => format!("{uses}, with no expiry"),
    }
}
