//! What a logout or a wipe costs, in the words that the command and the app both use.

use heirloom_client_core::Leaving;

use super::{count, local_time};

/// Something that the user must hear first.
pub struct Loss {
    /// A code that never changes.
    pub code: &'static str,
    /// One or two sentences.
    pub message: String,
}

/// What leaving would cost. The first is always about the history.
pub fn losses(leaving: &Leaving) -> Vec<Loss> {
    let mut losses = vec![loss_of_history(leaving)];
    if leaving.unsent > 0 {
        let message = format!(
            "It has {} that the server has not taken, and no other copy exists.",
            count(leaving.unsent, "message")
        );
        losses.push(Loss {
            code: "unsent",
            message,
        });
    }
    if leaving.has_unsaved_code {
        let message = "It has the only copy of your newest recovery code.".into();
        losses.push(Loss {
            code: "unsaved_code",
            message,
        });
    }
    if let Some(pending) = &leaving.pending {
        let (what, ready_at) = (&pending.what, local_time(pending.ready_at));
        let message = if pending.needs_device {
            format!(
                "It has asked to {what}. That happens only if this device is online after \
                 {ready_at}."
            )
        } else {
            format!(
                "It has asked to {what}. Until {ready_at} only your earlier code or passphrase \
                 works."
            )
        };
        losses.push(Loss {
            code: "pending",
            message,
        });
    }
    losses
}

fn loss_of_history(leaving: &Leaving) -> Loss {
    let others = count(leaving.other_devices, "other device");
    let (code, message) = match (leaving.other_devices, leaving.has_way_back) {
        _ if leaving.is_last_copy => (
            "last_device",
            "The account is deleted, so nothing brings this history back. Export it first.".into(),
        ),
        (0, true) => (
            "last_device",
            "This is your only device, so only your recovery code or passphrase brings your \
             history back."
                .into(),
        ),
        (0, false) => (
            "last_device",
            "This is your only device and you have no recovery code that works. All your \
             history will be lost for good, and the account with it."
                .into(),
        ),
        // A device that was wiped or lost stays on the list, so the list is no comfort.
        (_, true) => (
            "maybe_last_device",
            format!(
                "The account lists {others}, but a wiped or lost one still counts. If none is \
                 left, only your recovery code or passphrase brings your history back."
            ),
        ),
        (_, false) => (
            "maybe_last_device",
            format!(
                "The account lists {others}, but a wiped or lost one still counts. You have no \
                 recovery code that works, so if none is left, all your history will be lost \
                 for good."
            ),
        ),
    };
    Loss { code, message }
}
