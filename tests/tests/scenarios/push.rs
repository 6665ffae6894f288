use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use heirloom_client_core::*;
use heirloom_tests::*;
use openssl::{bn, ec, ecdsa::EcdsaSig, nid::Nid};
use tokio::sync::{mpsc, oneshot};
use web_push_native::p256::{SecretKey, elliptic_curve::sec1::ToEncodedPoint};

const AUTH: [u8; 16] = [7; 16];
const DEADLINE: Duration = Duration::from_secs(30);

fn subscription_key() -> SecretKey {
    SecretKey::from_slice(&[9; 32]).unwrap()
}

pub fn endpoint(url: &str) -> Option<PushEndpoint> {
    Some(PushEndpoint::new(
        url,
        subscription_key()
            .public_key()
            .to_encoded_point(false)
            .as_bytes(),
        &AUTH,
    ))
}

pub fn decrypt(body: Vec<u8>) -> Vec<u8> {
    web_push_native::decrypt(body, &subscription_key(), &AUTH.into()).unwrap()
}

pub async fn world_that_pushes_to_loopback() -> (World, [Phone; 2]) {
    let configure = |config: &mut heirloom_server::Config| {
        config.allow_push_to("127.0.0.1").unwrap();
        config.set_push_contact("operator@example.org").unwrap_err();
        config
            .set_push_contact("mailto:operator@example.org")
            .unwrap();
    };
    World::configured(configure).await.and(["ana", "ben"]).await
}

pub struct WakeUp {
    pub path: String,
    headers: HeaderMap,
    body: Vec<u8>,
    reply: oneshot::Sender<(StatusCode, [(&'static str, &'static str); 1])>,
}

impl WakeUp {
    fn answer(self, status: u16, header: (&'static str, &'static str)) {
        self.reply
            .send((StatusCode::from_u16(status).unwrap(), [header]))
            .unwrap();
    }
}

/// A push service on loopback that answers only when the test says.
pub async fn push_service() -> (String, mpsc::UnboundedReceiver<WakeUp>) {
    let (listener, (sender, wake_ups)) = (
        tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(),
        mpsc::unbounded_channel(),
    );
    let url = format!("http://{}", listener.local_addr().unwrap());
    let take = move |uri: axum::http::Uri, headers, body: bytes::Bytes| async move {
        let (reply, answer) = oneshot::channel();
        sender
            .send(WakeUp {
                path: uri.path().into(),
                headers,
                body: body.into(),
                reply,
            })
            .unwrap();
        answer.await.unwrap_or((StatusCode::CREATED, [("x", "")]))
    };
    tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(take)).await });
    (url, wake_ups)
}

/// Checks the token's signature, and returns its claims.
fn vapid_claims(authorization: &str, key: &[u8]) -> serde_json::Value {
    let (token, stated_key) = authorization
        .strip_prefix("vapid t=")
        .unwrap()
        .split_once(", k=")
        .unwrap();
    let ((signed, signature), decode) = (token.rsplit_once('.').unwrap(), |text| {
        URL_SAFE_NO_PAD.decode(text).unwrap()
    });
    let group = ec::EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
    let point =
        ec::EcPoint::from_bytes(&group, key, &mut bn::BigNumContext::new().unwrap()).unwrap();
    let [r, s] =
        [0..32, 32..64].map(|half| bn::BigNum::from_slice(&decode(signature)[half]).unwrap());
    let (signature, digest) = (
        EcdsaSig::from_private_components(r, s).unwrap(),
        openssl::sha::sha256(signed.as_bytes()),
    );
    assert!(
        decode(stated_key) == key
            && signature
                .verify(
                    &digest,
                    &ec::EcKey::from_public_key(&group, &point).unwrap()
                )
                .unwrap()
    );
    serde_json::from_slice(&decode(signed.split_once('.').unwrap().1)).unwrap()
}

#[tokio::test]
async fn a_wake_up_says_nothing_is_coalesced_and_never_delays_a_send() {
    let ((_world, [ana, ben]), (url, mut wake_ups)) =
        (world_that_pushes_to_loopback().await, push_service().await);
    ben.set_push(endpoint(&format!("{url}/ben"))).await.unwrap();
    ana.tells("@ben", "one").await;
    let first = soon(wake_ups.recv()).await.unwrap();
    assert_eq!(
        (decrypt(first.body.clone()), &first.body[16..20]),
        (b"wake".into(), &4096_u32.to_be_bytes()[..])
    );
    assert_eq!(
        ["content-encoding", "topic", "urgency", "ttl"]
            .map(|name| first.headers[name].to_str().unwrap()),
        ["aes128gcm", "wake", "high", "604800"]
    );
    let claims = vapid_claims(
        first.headers["authorization"].to_str().unwrap(),
        &ben.push_key().await.unwrap(),
    );
    assert!(
        claims["aud"] == url
            && claims["sub"] == "mailto:operator@example.org"
            && claims["exp"].is_u64()
    );

    // The push service has not answered yet.
    for text in ["two", "three", "four"] {
        ana.tells("@ben", text).await;
    }
    drop(first);
    soon(wake_ups.recv()).await.unwrap();
    assert!(
        tokio::time::timeout(Duration::from_secs(3), wake_ups.recv())
            .await
            .is_err()
    );
}

#[tokio::test]
async fn no_wake_up_is_for_a_silent_or_own_message_or_an_online_or_removed_device() {
    let ((world, [ana, ben]), (url, mut wake_ups)) =
        (world_that_pushes_to_loopback().await, push_service().await);
    let (online, removed) = (
        world.link(&ben, "online").await,
        world.link(&ben, "removed").await,
    );
    for (phone, path) in [
        (&ana, "ana"),
        (&ben, "ben"),
        (&online, "online"),
        (&removed, "removed"),
    ] {
        phone
            .set_push(endpoint(&format!("{url}/{path}")))
            .await
            .unwrap();
    }
    ben.remove_device(removed.device()).await.unwrap();
    let _listener = online.goes_online(Listen::default()).await;
    ana.tells("@ben", Draft::text("hush").silent()).await;
    assert!(
        tokio::time::timeout(Duration::from_secs(1), wake_ups.recv())
            .await
            .is_err()
    );
    ana.tells("@ben", "hello").await;
    assert_eq!(soon(wake_ups.recv()).await.unwrap().path, "/ben");
    assert!(
        tokio::time::timeout(Duration::from_secs(1), wake_ups.recv())
            .await
            .is_err()
    );
}

#[tokio::test]
async fn a_busy_service_is_tried_again_a_redirect_is_not_followed_and_a_gone_endpoint_is_dropped() {
    let ((world, [ana, ben]), (url, mut wake_ups)) =
        (world_that_pushes_to_loopback().await, push_service().await);
    for gone in [404, 410] {
        ben.set_push(endpoint(&format!("{url}/ben"))).await.unwrap();
        ana.tells("@ben", "one").await;
        for (status, header) in [
            (503, ("x", "")),
            (429, ("retry-after", "0")),
            (307, ("location", "/elsewhere")),
        ] {
            soon(wake_ups.recv()).await.unwrap().answer(status, header);
        }
        ana.tells("@ben", "two").await;
        let next = soon(wake_ups.recv()).await.unwrap();
        assert_eq!(next.path, "/ben");
        next.answer(gone, ("x", ""));
        eventually(async || world.count("push_endpoints") == 0).await;
    }
}

#[tokio::test]
async fn an_endpoint_that_is_not_public_is_refused_also_after_resolution() {
    let (world, [ana, ben]) =
        World::configured(|config| config.metrics = Some(([127, 0, 0, 1], 0).into()))
            .await
            .and(["ana", "ben"])
            .await;
    let mock = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = mock.local_addr().unwrap().port();
    assert_eq!(
        refusal(
            ben.set_push(endpoint(&format!("https://127.0.0.1:{port}/")))
                .await
        ),
        ErrorKind::BadInput
    );
    ben.set_push(endpoint(&format!("https://localhost:{port}/")))
        .await
        .unwrap();
    ana.tells("@ben", "hello").await;
    eventually(async || {
        metrics(world.server())
            .await
            .contains("heirloom_pushes_total{")
    })
    .await;
    mock.set_nonblocking(true).unwrap();
    assert!(mock.accept().is_err());
}

#[tokio::test]
async fn a_wake_up_becomes_notifications_for_what_is_unread_and_not_muted_each_once() {
    let (world, [ana, ben]) = World::with(["ana", "ben"]).await;
    ana.tells("@ben", "long ago").await;
    let (laptop, muted) = (
        world.link(&ben, "laptop").await,
        ana.founds("Noise", &["ben"]).await,
    );
    ben.catch_up().await.unwrap();
    ben.set_push(None).await.unwrap();
    ben.mute(muted, true).await.unwrap();
    ana.tells("@ben", "read elsewhere").await;
    laptop.catch_up().await.unwrap();
    laptop.mark_read("@ana", None).await.unwrap();
    ana.tells(muted, "chatter").await;
    ana.tells("@ben", "news").await;
    let shown = ben.notifications(DEADLINE).await.unwrap();
    assert_eq!(
        shown
            .iter()
            .map(|it| (&it.title[..], it.message.text()))
            .collect::<Vec<_>>(),
        [("ana", Some("news"))]
    );
    assert_eq!(ben.notifications(DEADLINE).await.unwrap(), []);
    ana.tells("@ben", "too late for this one").await;
    assert_eq!(
        ben.notifications(Duration::ZERO).await.unwrap().len()
            + ben.notifications(DEADLINE).await.unwrap().len(),
        1
    );
}
