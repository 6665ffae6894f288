//! What the server gives a browser: a socket with no header, leave to call from another origin, and
//! the app's files.

use std::{fs, path::Path, time::Duration};

use futures_util::{SinkExt, StreamExt};
use heirloom_protocol::wire::*;
use heirloom_server::{Config, Storage};
use heirloom_tests::{Socket, Thief, World, http, soon};
use prost::Message;
use reqwest::{Method, StatusCode};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::{Message as Frame, client::IntoClientRequest};

const APP: &str = "https://app.example.org";

async fn browsers_socket(world: &World) -> Socket {
    let address = world.config.listen;
    let mut request = format!("ws://{address}/v1/live")
        .into_client_request()
        .unwrap();
    request.headers_mut().insert("origin", APP.parse().unwrap());
    let stream = TcpStream::connect(address).await.unwrap();
    let (socket, _) = tokio_tungstenite::client_async(request, stream)
        .await
        .unwrap();
    socket
}

async fn next_frame(socket: &mut Socket) -> Vec<u8> {
    soon(socket.next())
        .await
        .unwrap()
        .unwrap()
        .into_data()
        .into()
}

async fn refusal_and_end(mut socket: Socket) -> RefusalCode {
    let refusal = Refusal::decode(&next_frame(&mut socket).await[..]).unwrap();
    assert!(!matches!(
        soon(socket.next()).await,
        Some(Ok(Frame::Binary(_)))
    ));
    refusal.code()
}

fn hello() -> Frame {
    let frame = ClientFrame {
        id: 0,
        what: Some(client_frame::What::Hello(Hello::default())),
    };
    Frame::binary(frame.encode_to_vec())
}

#[tokio::test]
async fn a_browsers_socket_gets_nothing_until_its_first_frame_is_a_devices_token() {
    let (world, [ana]) = World::with(["ana"]).await;
    let laptop = world.restore(&ana.code).await;
    let token = Thief::of(&world, &laptop).await.api.token;

    let mut socket = browsers_socket(&world).await;
    socket.send(Frame::text(&token)).await.unwrap();
    assert!(next_frame(&mut socket).await.is_empty());
    socket.send(hello()).await.unwrap();
    let first = ServerFrame::decode(&next_frame(&mut socket).await[..]).unwrap();
    assert!(matches!(first.what, Some(server_frame::What::Log(_))));

    for first in [hello(), Frame::text(""), Frame::text(&token[2..])] {
        let mut socket = browsers_socket(&world).await;
        socket.send(first).await.unwrap();
        assert_eq!(refusal_and_end(socket).await, RefusalCode::NotSignedIn);
    }

    ana.remove_device(laptop.device()).await.unwrap();
    let mut socket = browsers_socket(&world).await;
    socket.send(Frame::text(&token)).await.unwrap();
    assert_eq!(refusal_and_end(socket).await, RefusalCode::DeviceRemoved);
}

#[tokio::test]
async fn a_browsers_socket_that_gives_no_token_is_cut() {
    let world = World::configured(|it| it.set_patience(Duration::from_millis(300))).await;
    let socket = browsers_socket(&world).await;
    assert_eq!(refusal_and_end(socket).await, RefusalCode::Unavailable);
}

async fn allowed_origin(world: &World, method: Method, origin: &str) -> Option<String> {
    let response = http()
        .request(method, format!("{}/v1/info", world.url))
        .header("origin", origin)
        .header("access-control-request-method", "POST")
        .send()
        .await
        .unwrap();
    let allowed = response.headers().get("access-control-allow-origin")?;
    Some(allowed.to_str().unwrap().to_owned())
}

#[tokio::test]
async fn only_the_origins_that_the_operator_names_may_call_from_a_browser() {
    let closed = World::new().await;
    let open =
        World::configured(|it| it.allow_origin(" HTTPS://App.Example.org:443/").unwrap()).await;
    for method in [Method::OPTIONS, Method::POST] {
        assert_eq!(allowed_origin(&closed, method.clone(), APP).await, None);
        let allowed = allowed_origin(&open, method.clone(), APP).await;
        assert_eq!(allowed.as_deref(), Some(APP));
        for other in ["null", "http://app.example.org", "https://example.org"] {
            assert_eq!(allowed_origin(&open, method.clone(), other).await, None);
        }
    }
    let mut config = open.config.clone();
    for typed in ["*", "https://*.example.org", "app.example.org", "file:///a"] {
        let error = config.allow_origin(typed).unwrap_err();
        assert!(
            error.to_string().contains("write it as https://"),
            "{typed}"
        );
    }
}

#[tokio::test]
async fn the_server_serves_the_app_only_when_asked_and_only_from_a_build() {
    let scratch = tempfile::tempdir().unwrap();
    let app = scratch.path().join("app");
    fs::create_dir(&app).unwrap();
    fs::write(scratch.path().join("server.key"), "secret").unwrap();
    fs::write(app.join("index.html"), "the page").unwrap();
    let mut config = Config::new(Storage::under("unused"), ([127, 0, 0, 1], 0).into());
    let error = config.serve_web_app(&app).unwrap_err();
    assert!(error.to_string().contains("that `web/build` made"));
    fs::write(app.join("SHA256SUMS"), "").unwrap();

    let get = async |world: &World, path: &str| {
        let url = format!("{}/{path}", world.url);
        http().get(url).send().await.unwrap()
    };
    let plain = World::new().await;
    assert_eq!(get(&plain, "").await.status(), StatusCode::NOT_FOUND);

    let world = World::configured(|it| it.serve_web_app(&app).unwrap()).await;
    let outside = get(&world, "..%2fserver.key").await;
    assert_eq!(outside.status(), StatusCode::NOT_FOUND);
    let page = get(&world, "").await;
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    // Whoever serves the files from another host copies the policy from the docs.
    let for_another_host = policy.replace(
        "connect-src 'self'",
        "connect-src 'self' https://chat.example.org wss://chat.example.org",
    );
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/self-hosting.md");
    assert!(
        fs::read_to_string(docs)
            .unwrap()
            .contains(&for_another_host)
    );
    assert_eq!(page.text().await.unwrap(), "the page");
    world.and(["ana"]).await;
}
