//! The label of every signature, hash, derivation and sealing. No label serves two purposes.

/// `heirloom/v1/`, a purpose, and a zero byte, so that no label is the start of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(&'static str);

impl Label {
    pub fn as_bytes(self) -> &'static [u8] {
        self.0.as_bytes()
    }

    /// The label followed by `context`. Every part but the last has a fixed length.
    pub fn with(self, context: &[&[u8]]) -> Vec<u8> {
        let mut bytes = self.as_bytes().to_vec();
        context
            .iter()
            .for_each(|part| bytes.extend_from_slice(part));
        bytes
    }
}

macro_rules! labels {
    ($($name:ident = $purpose:literal;)*) => {
        $(pub const $name: Label = Label(concat!("heirloom/v1/", $purpose, "\0"));)*
        pub const ALL: &[Label] = &[$($name),*];
    };
}

labels! {
    SIGN_ACCOUNT_LINK = "sign/account-link";
    SIGN_ENROLMENT = "sign/enrolment";
    SIGN_ESCROW = "sign/escrow";
    SIGN_PERSON_BOX = "sign/person-box";
    SIGN_REQUEST = "sign/request";
    SIGN_RELEASE = "sign/release";
    SIGN_CONVERSATION_LINK = "sign/conversation-link";
    SIGN_EPOCH_BOX = "sign/epoch-box";
    SIGN_HEADER = "sign/header";
    SIGN_MARKER = "sign/marker";
    SIGN_MARK = "sign/mark";
    SIGN_SIGN_IN = "sign/sign-in";
    SIGN_ACCEPTANCE = "sign/acceptance";
    SIGN_CARRIER = "sign/carrier";
    SIGN_COUNTERSIGNATURE = "sign/countersignature";
    SIGN_UNDELETION = "sign/undeletion";
    SIGN_CUSTODY = "sign/custody";
    SIGN_CLAIM = "sign/claim";
    SIGN_CLAIM_OFFER = "sign/claim-offer";
    SIGN_SHARE_RECEIPT = "sign/share-receipt";

    HASH_ACCOUNT_LINK = "hash/account-link";
    HASH_CONVERSATION_LINK = "hash/conversation-link";
    HASH_HOLDER = "hash/holder";
    HASH_DIRECT = "hash/direct";
    HASH_HEADER = "hash/header";
    HASH_BODY = "hash/body";
    HASH_BLOB = "hash/blob";
    HASH_FIRST_ROW = "hash/first-row";
    HASH_ROW = "hash/row";
    HASH_CODE_CHECK = "hash/code-check";
    HASH_LINK_CODE_CHECK = "hash/link-code-check";
    HASH_SAFETY_NUMBER = "hash/safety-number";
    HASH_INVITE = "hash/invite";
    HASH_CLAIM_CODE_CHECK = "hash/claim-code-check";
    HASH_SHARE_LOCATOR = "hash/share-locator";

    SALT_CODE = "salt/code";
    SALT_PASSPHRASE = "salt/passphrase";
    OPAQUE_CONTEXT = "opaque/context";

    KEY_CODE_WRAP = "key/code-wrap";
    KEY_CODE_LOOKUP = "key/code-lookup";
    KEY_PASSPHRASE_WRAP = "key/passphrase-wrap";
    KEY_ENVELOPE = "key/envelope";
    KEY_ENVELOPE_COMMITMENT = "key/envelope-commitment";
    KEY_HOLDER_SIGNING = "key/holder-signing";
    KEY_HOLDER_KEM = "key/holder-kem";
    KEY_PERSON_KEM = "key/person-kem";
    KEY_OLDER = "key/older";
    KEY_VAULT = "key/vault";
    KEY_DEVICE_NAME = "key/device-name";
    KEY_ONCE = "key/once";
    KEY_COMMITMENT = "key/commitment";
    KEY_TITLE = "key/title";
    KEY_TYPING = "key/typing";
    KEY_MESSAGE = "key/message";
    KEY_EDIT = "key/edit";
    KEY_LINK_CHANNEL = "key/link-channel";
    KEY_LINK_STEP = "key/link-step";
    KEY_SERVER_CHECK = "key/server-check";
    KEY_SERVER_TICKET = "key/server-ticket";
    KEY_SERVER_PUSH = "key/server-push";
    KEY_SERVER_RELEASE = "key/server-release";
    KEY_SERVER_ADDRESS = "key/server-address";
    KEY_SERVER_PART = "key/server-part";
    KEY_SHARE_LOOKUP = "key/share-lookup";
    KEY_SHARE_COMMITMENT = "key/share-commitment";
    KEY_SHARES_WRAP = "key/shares-wrap";
    KEY_CLAIM_SIGNING = "key/claim-signing";
    KEY_CLAIM_CHANNEL = "key/claim-channel";
    KEY_CLAIM_OFFER = "key/claim-offer";

    BOX_PERSON = "box/person";
    BOX_EPOCH = "box/epoch";
    BOX_SHARE = "box/share";
    BOX_APPROVAL = "box/approval";
    BOX_SERVER_PART = "box/server-part";

    SEAL_ENVELOPE = "seal/envelope";
    SEAL_OLDER = "seal/older";
    SEAL_VAULT = "seal/vault";
    SEAL_DEVICE_NAME = "seal/device-name";
    SEAL_TITLE = "seal/title";
    SEAL_TYPING = "seal/typing";
    SEAL_BODY = "seal/body";
    SEAL_EDIT = "seal/edit";
    SEAL_CLAIM_OFFER = "seal/claim-offer";
    SEAL_CHUNK = "seal/chunk";
    SEAL_LINK_STEP = "seal/link-step";
    SEAL_DEVICE_KEY = "seal/device-key";
    SEAL_CHALLENGE = "seal/challenge";
    SEAL_TOKEN = "seal/token";
    SEAL_PASSPHRASE_STATE = "seal/passphrase-state";
    SEAL_SERVER_PART = "seal/server-part";
    SEAL_WAKE_UP = "seal/wake-up";
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn no_two_labels_are_the_same() {
        let distinct: HashSet<_> = super::ALL.iter().map(|label| label.as_bytes()).collect();
        assert_eq!(distinct.len(), super::ALL.len());
    }
}
