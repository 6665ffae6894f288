//! NATS. Each account has a subject, which only the nodes with one of its sockets subscribe to.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use async_nats::{Client, ConnectOptions, Event, ServerAddr, connection::State};
use bytes::Bytes;
use futures_util::StreamExt;
use heirloom_protocol::{Hash, wire::Typing};
use percent_encoding::percent_decode_str;
use prost::Message;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::signal::Signal;
use crate::{
    Error, live::Growth, location::NatsLocation, node::Node, pending::lock, store::AccountKey,
};

/// Nothing waits for NATS longer than this.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Relay {
    client: Client,
    prefix: String,
    followed: Arc<Mutex<HashMap<AccountKey, Weak<Following>>>>,
}

/// A subscription, which ends when the account's last socket here lets go of it.
pub(crate) struct Following {
    is_confirmed: tokio::sync::OnceCell<()>,
    ended: CancellationToken,
    _ending: DropGuard,
}

impl Relay {
    /// Returns at once, and keeps connecting for as long as it takes.
    pub(super) async fn connect(location: &NatsLocation, server: Hash) -> Result<Self, Error> {
        let prefix = format!("heirloom.{server:.16}");
        let mut options = ConnectOptions::new()
            // The library's own prefix would be refused to a user who is limited to our subjects.
            .custom_inbox_prefix(format!("{prefix}.replies"))
            .name("heirloom")
            .no_echo()
            .retry_on_initial_connect()
            .ping_interval(Duration::from_secs(5))
            .subscription_capacity(256)
            .reconnect_delay_callback(|tries| Duration::from_millis(100) * tries.min(20) as u32)
            .event_callback(|event| async move {
                if event != Event::Connected {
                    tracing::warn!(%event, "NATS");
                }
            });
        let (mut servers, decode) = (Vec::new(), |text| {
            percent_decode_str(text).decode_utf8_lossy().into_owned()
        });
        let refused = || Error::NotAUrl("NATS", "nats://HOST:PORT");
        for url in &location.0 {
            options = match (url.username(), url.password()) {
                ("", _) => options,
                (user, Some(password)) => options.user_and_password(decode(user), decode(password)),
                (token, None) => options.token(decode(token)),
            };
            // Without its credentials, which the library would log.
            let address = format!(
                "{}://{}",
                url.scheme(),
                &url[url::Position::BeforeHost..url::Position::AfterPort]
            );
            servers.push(address.parse::<ServerAddr>().map_err(|_| refused())?);
        }
        let client = options.connect(servers).await.map_err(|_| refused())?;
        Ok(Self {
            client,
            prefix,
            followed: Arc::default(),
        })
    }

    pub(super) fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// With NATS up, returns once whatever other nodes publish for the account will arrive.
    pub(crate) async fn follow(&self, account: AccountKey, node: &Arc<Node>) -> Arc<Following> {
        let following = {
            let mut followed = lock(&self.followed);
            followed
                .get(&account)
                .and_then(Weak::upgrade)
                .unwrap_or_else(|| {
                    let ended = CancellationToken::new();
                    let it = Arc::new(Following {
                        is_confirmed: Default::default(),
                        _ending: ended.clone().drop_guard(),
                        ended,
                    });
                    followed.insert(account, Arc::downgrade(&it));
                    it
                })
        };
        following
            .is_confirmed
            .get_or_init(|| self.subscribe(account, node.clone(), following.ended.clone()))
            .await;
        following
    }

    async fn subscribe(&self, account: AccountKey, node: Arc<Node>, ended: CancellationToken) {
        let (client, prefix, followed) = (
            self.client.clone(),
            self.prefix.clone(),
            self.followed.clone(),
        );
        let (confirm, confirmed) = tokio::sync::oneshot::channel();
        let listen = async move {
            let Ok(mut signals) = client.subscribe(format!("{prefix}.{account}")).await else {
                return;
            };
            // Nobody answers this, and the server says so only after it has taken the subscription.
            let _ = timeout(
                PATIENCE,
                client.request(format!("{prefix}.nobody"), Bytes::new()),
            )
            .await;
            let _ = confirm.send(());
            while let Some(message) = signals.next().await {
                let signal = Signal::decode(message.payload).unwrap_or_default();
                signal.pass(&node.key, node.now(), account, &node.sessions);
            }
        };
        tokio::spawn(async move {
            ended.run_until_cancelled(listen).await;
            let mut followed = lock(&followed);
            if followed
                .get(&account)
                .is_some_and(|it| it.strong_count() == 0)
            {
                followed.remove(&account);
            }
        });
        if self.is_connected() {
            let _ = timeout(PATIENCE, confirmed).await;
        }
    }

    pub(super) async fn wake(&self, node: &Node, grown: HashMap<AccountKey, Growth>) {
        let mut signals = Vec::new();
        for (account, growth) in grown {
            let signal = Signal::wake(&node.key, node.now(), account, growth);
            signals.push((account, signal.encode_to_vec().into()));
        }
        self.publish(signals).await;
    }

    pub(crate) async fn pass_typing(&self, accounts: &[AccountKey], typing: &Typing) {
        let signal = Bytes::from(Signal::typing(typing.clone()).encode_to_vec());
        self.publish(
            accounts
                .iter()
                .map(|account| (*account, signal.clone()))
                .collect(),
        )
        .await;
    }

    /// What NATS cannot take now is dropped.
    async fn publish(&self, signals: Vec<(AccountKey, Bytes)>) {
        let publishing = async {
            for (account, signal) in signals {
                let _ = self
                    .client
                    .publish(format!("{}.{account}", self.prefix), signal)
                    .await;
            }
        };
        if self.is_connected() {
            let _ = timeout(PATIENCE, publishing).await;
        }
    }
}
