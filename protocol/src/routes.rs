//! Each request with its path and its reply. All are POSTs of protobuf, relative to the server's
//! URL.

use prost::Message;

use crate::wire::*;

pub trait Request: Message + Default + 'static {
    const PATH: &'static str;
    /// Whether it needs a device's token.
    const SIGNED_IN: bool;
    type Reply: Message + Default + 'static;
}

/// Tells the server's replies from a proxy's.
pub const CONTENT_TYPE: &str = "application/vnd.heirloom+protobuf";

/// The WebSocket, opened with a device's token.
pub const LIVE: &str = "v1/live";

macro_rules! routes {
    ($($signed_in:literal $path:literal: $request:ident => $reply:ident;)*) => {
        $(impl Request for $request {
            const PATH: &'static str = concat!("v1/", $path);
            const SIGNED_IN: bool = $signed_in;
            type Reply = $reply;
        })*
        /// Every path, and whether it needs a token.
        pub const ALL: &[(&str, bool)] = &[$(($request::PATH, $signed_in)),*];
    };
}

routes! {
    false "info": GetInfo => Info;
    false "sign-in": SignIn => Token;
    false "account/extend": ExtendAccount => Signed;
    false "account/resume": ResumeAccount => Done;
    false "account/ending": GetEnding => AccountLinks;
    false "escrow/find": FindEscrow => Recovery;
    false "passphrase/register": RegisterPassphrase => PassphraseOffer;
    false "passphrase/begin": BeginPassphrase => PassphraseChallenge;
    false "passphrase/finish": FinishPassphrase => Recovery;
    false "link-step/put": PutLinkStep => Done;
    false "link-step/get": GetLinkStep => LinkStep;
    false "shares/find": FindShareSet => FoundShareSet;
    false "claim/offer": PutClaimOffer => ClaimApprovals;
    false "claim/put": PutClaim => ClaimState;

    true "account/state": GetAccountState => AccountState;
    true "account/usage": GetUsage => Usage;
    true "request/open": OpenRequest => PendingRequest;
    true "request/supply": SupplyRequest => Done;
    true "request/cancel": CancelRequests => Done;
    true "request/release": ReleaseRequest => Signed;
    true "shares/part": MakeServerPart => ServerPart;
    true "shares/receipt": PutShareReceipt => Done;
    true "claim/inspect": GetClaimOffer => Signed;
    true "claim/approve": ApproveClaim => Done;
    true "vault/put": PutVault => Done;
    true "block/set": SetBlock => Done;
    true "names": FindNames => FoundNames;
    true "chains": GetChains => Chains;
    true "conversation/stage": StageBoxes => Done;
    true "conversation/extend": ExtendConversation => Row;
    true "conversation/supply": SupplyBoxes => Done;
    true "conversation/resume": ResumeConversation => Done;
    true "put-back": PutBack => Done;
    true "compare": Compare => Comparison;
    true "send": SendBatches => Sent;
    true "pages": GetPages => Pages;
    true "inbox": GetInbox => Inbox;
    true "log": GetLog => Log;
    true "log/lasting": GetLastingEntries => Log;
    true "marker/put": PutMarker => Done;
    true "markers": GetMarkers => Markers;
    true "mark/put": PutMark => Done;
    true "marks": GetMarks => Marks;
    true "marks/undelete": Undelete => Done;
    true "deletion/put": DeleteMessage => Done;
    true "deletion/allow": AllowDeletion => Done;
    true "report": Report => Done;
    true "typing": Typing => Done;
    true "blob/begin": BeginBlob => BlobParts;
    true "blob/put": PutBlobPart => Done;
    true "blob/get": GetBlobPart => BlobPart;
    true "blob/attach": AttachBlobs => Done;
    true "push/set": SetPush => Done;
}

/// Whether a reader's token opens this path. A route is closed to readers unless it is listed here.
pub fn is_open_to_readers(path: &str) -> bool {
    [
        GetAccountState::PATH,
        FindNames::PATH,
        GetChains::PATH,
        Compare::PATH,
        GetPages::PATH,
        GetInbox::PATH,
        GetLog::PATH,
        GetLastingEntries::PATH,
        GetMarkers::PATH,
        GetMarks::PATH,
        GetBlobPart::PATH,
    ]
    .contains(&path)
}

impl From<RefusalCode> for Refusal {
    fn from(code: RefusalCode) -> Self {
        Self {
            code: code.into(),
            ..Self::default()
        }
    }
}
