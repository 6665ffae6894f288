//! Calling a server's routes and socket directly, for tests that need to bypass the SDK.

use std::sync::Arc;

use bytes::Bytes;
use heirloom_client_core::{AccountId, hazmat::HolderKey};
use heirloom_protocol::{
    Record,
    routes::Request,
    wire::{GetInfo, Info, Refusal, RefusalCode, SignIn, SignInProof},
};
use prost::Message;
use tokio::net::TcpStream;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{client::IntoClientRequest, protocol::WebSocketConfig},
};

pub type Socket = WebSocketStream<TcpStream>;

/// A server's routes, called without the SDK. One that cannot be reached is `Unavailable`.
#[derive(Clone)]
pub struct Api {
    pub url: String,
    http: reqwest::Client,
    pub token: String,
    device: Option<(AccountId, Arc<HolderKey>)>,
}

impl Api {
    pub fn at(url: &str) -> Self {
        Self {
            url: url.into(),
            http: crate::http(),
            token: String::new(),
            device: None,
        }
    }

    pub async fn signed_in(&self, account: AccountId, device: &Arc<HolderKey>) -> Self {
        let mut api = Self {
            device: Some((account, device.clone())),
            ..self.clone()
        };
        api.sign_in_again().await.unwrap();
        api
    }

    /// A node that has started since takes the old token no more.
    pub async fn sign_in_again(&mut self) -> Result<(), RefusalCode> {
        let (account, device) = self.device.clone().ok_or(RefusalCode::NotSignedIn)?;
        let Info {
            server, challenge, ..
        } = self.call(&GetInfo {}).await?;
        let proof = SignInProof {
            server,
            account,
            holder: device.id,
            challenge,
        }
        .sign(&device.signing);
        self.token = self.call(&SignIn { proof }).await?.token;
        Ok(())
    }

    pub async fn call<R: Request>(&self, request: &R) -> Result<R::Reply, RefusalCode> {
        self.post(R::PATH, request.encode_to_vec())
            .await
            .map(|reply| R::Reply::decode(reply).unwrap())
    }

    pub async fn post(&self, path: &str, body: Vec<u8>) -> Result<Bytes, RefusalCode> {
        let post = self
            .http
            .post(format!("{}/{path}", self.url))
            .bearer_auth(&self.token);
        let response = post
            .body(body)
            .send()
            .await
            .map_err(|_| RefusalCode::Unavailable)?;
        let is_ok = response.status().is_success();
        let body = response
            .bytes()
            .await
            .map_err(|_| RefusalCode::Unavailable)?;
        if is_ok {
            Ok(body)
        } else {
            Err(Refusal::decode(body).unwrap().code())
        }
    }

    pub async fn socket(&self) -> Option<Socket> {
        let address = self.url.trim_start_matches("http://");
        let mut request = format!("ws://{address}/v1/live")
            .into_client_request()
            .unwrap();
        request.headers_mut().insert(
            "authorization",
            format!("Bearer {}", self.token).parse().unwrap(),
        );
        let stream = TcpStream::connect(address).await.ok()?;
        stream.set_nodelay(true).ok()?;
        let config = WebSocketConfig::default().read_buffer_size(4 << 10);
        Some(
            tokio_tungstenite::client_async_with_config(request, stream, Some(config))
                .await
                .ok()?
                .0,
        )
    }
}
