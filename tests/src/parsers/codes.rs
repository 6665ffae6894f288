//! Any text as something that people type, and any bytes as an envelope.

use std::sync::LazyLock;

use heirloom_escrow::{
    ClaimCode, Contents, LinkCode, Passphrase, RecoveryCode, RecoverySeed, Share, SharedSecret,
    WrappingKey,
};
use heirloom_protocol::{AccountId, ConversationId, HolderId, Name, wire::HolderKind};

use super::tagged;

static ENVELOPE: LazyLock<(WrappingKey, Vec<u8>)> = LazyLock::new(|| {
    let key = RecoveryCode::generate().stretch().unwrap().wrapping_key;
    let envelope = key.seal(&Contents::new(
        RecoverySeed::generate(),
        Default::default(),
        Default::default(),
    ));
    (key, envelope)
});

/// Whatever is read, is read the same again from how it is then shown.
pub(super) fn check(input: &[u8]) -> bool {
    let Some((kind, bytes)) = input.split_first() else {
        return false;
    };
    let text = &*String::from_utf8_lossy(bytes);
    match kind % 9 {
        0 => RecoveryCode::read(text).is_ok_and(|read| {
            let again = RecoveryCode::read(&read.code.expose_secret()).unwrap();
            assert!(
                again.repair.is_none() && again.code.expose_secret() == read.code.expose_secret()
            );
            true
        }),
        1 => LinkCode::read(text).is_ok_and(|code| {
            assert_eq!(
                LinkCode::read(&code.expose_secret()).unwrap().channel(),
                code.channel()
            );
            assert!(code.open(0, bytes).is_none());
            true
        }),
        2 => Passphrase::new(text).is_ok_and(|passphrase| passphrase.check_strength("ana").is_ok()),
        3 => Name::typed(text)
            .inspect(|name| assert_eq!(Name::canonical(name.as_str()).as_ref(), Some(name)))
            .is_some(),
        4 => text
            .parse::<ConversationId>()
            .inspect(|id| assert_eq!(id.to_string().parse(), Ok(*id)))
            .is_ok(),
        5 => {
            let (key, envelope) = &*ENVELOPE;
            assert_eq!(key.open(bytes).is_ok(), bytes == envelope);
            bytes == envelope
        }
        7 => Share::read(text).is_ok_and(|read| {
            assert_eq!(
                Share::read(&read.share.expose_secret()).unwrap().share,
                read.share
            );
            true
        }),
        8 => ClaimCode::read(text)
            .inspect(|code| assert_eq!(ClaimCode::read(&code.to_string()), Ok(*code)))
            .is_ok(),
        _ => RecoveryCode::find_in(text).is_some_and(|code| {
            assert_eq!(
                RecoveryCode::find_in(&code.expose_secret())
                    .unwrap()
                    .expose_secret(),
                code.expose_secret()
            );
            true
        }),
    }
}

pub(super) fn samples() -> Vec<Vec<u8>> {
    let dealt = SharedSecret::deal(AccountId::random(), HolderKind::Heir, 2, 2, 0).unwrap();
    vec![
        tagged(7, &*dealt.shares[0].expose_secret()),
        tagged(8, ClaimCode(HolderId::random()).to_string()),
        tagged(
            0,
            format!(
                "Recovery code:\r\n{}\r\nKeep it safe.",
                *RecoveryCode::generate().expose_secret()
            ),
        ),
        tagged(1, &*LinkCode::generate().expose_secret()),
        tagged(2, "crème brûlée près de 한글 — otter’s kettle"),
        tagged(3, " Ana.B_1 "),
        tagged(4, ConversationId::random().to_string()),
        tagged(5, &ENVELOPE.1),
        tagged(
            6,
            format!(
                "is this it? {}",
                RecoveryCode::generate().expose_secret().to_lowercase()
            ),
        ),
    ]
}
