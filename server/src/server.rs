//! Starting and stopping a server: its listeners and its background tasks. Answering a request is
//! left to `api` and `live`.

use std::{
    fmt, io,
    net::{SocketAddr, TcpListener},
    path::Path,
    sync::Arc,
    time::Duration,
};

use axum_server::{
    Handle,
    tls_openssl::{OpenSSLAcceptor, OpenSSLConfig},
};
use futures_util::future::BoxFuture;
use hyper_util::rt::TokioTimer;
use openssl::ssl::{SslAcceptor, SslFiletype, SslMethod};
use tokio::{net::TcpSocket, task::JoinHandle};

use crate::{
    Config, Error, api, browsers, chores, cluster, connections::Acceptor, custody, monitoring,
    node::Node, push,
};

/// How many connections may wait to be accepted, as when every device comes back after a restart.
const BACKLOG: u32 = 4096;
const GRACE: Duration = Duration::from_secs(10);
/// The most that a connection reads ahead, and so the longest head of a request.
const BUFFER_BYTES: usize = 64 << 10;

/// A running server. Dropping it stops it at once; [`Server::stop`] lets requests finish.
pub struct Server {
    url: String,
    metrics_url: Option<String>,
    node: Arc<Node>,
    handle: Handle<SocketAddr>,
    tls: Option<OpenSSLConfig>,
    serving: JoinHandle<io::Result<()>>,
}

impl Server {
    /// Opens or creates the storage, and listens.
    pub async fn start(config: Config) -> Result<Self, Error> {
        Self::starting(config).await
    }

    /// Boxed, so that the tasks it spawns are compiled and optimised with this crate, and not again
    /// in each caller.
    #[inline(never)]
    fn starting(config: Config) -> BoxFuture<'static, Result<Self, Error>> {
        Box::pin(Self::listen(config))
    }

    async fn listen(config: Config) -> Result<Self, Error> {
        let tls = load_certificate(&config)?.map(OpenSSLConfig::from_acceptor);
        let listen = config.listen;
        let cannot_listen = |error| Error::Listen(listen, error);
        let listener = bind(listen).map_err(cannot_listen)?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!(
            "{scheme}://{}",
            listener.local_addr().map_err(cannot_listen)?
        );

        let metrics = match config.metrics {
            Some(address) => Some(
                tokio::net::TcpListener::bind(address)
                    .await
                    .map_err(|error| Error::Listen(address, error))?,
            ),
            None => None,
        };
        let metrics_url = metrics
            .as_ref()
            .and_then(|it| it.local_addr().ok())
            .map(|address| format!("http://{address}/metrics"));

        let node = Arc::new(Node::open(config).await?);
        custody::replay::run(&node)
            .await
            .map_err(|failure| Error::Journal(failure.cause()))?;
        node.store.begin_hold_if_due(node.recovery_delay()).await?;
        node.in_background(chores::run_for_ever(node.clone()));
        node.in_background(chores::collect_strays_for_ever(node.clone()));
        node.in_background(custody::journal::catch_up_for_ever(node.clone()));
        node.in_background(push::wake_for_ever(node.clone()));
        cluster::start(&node);
        metrics
            .into_iter()
            .for_each(|listener| node.in_background(monitoring::serve(node.clone(), listener)));
        let service = browsers::add_to(api::router(node.clone()), &node.config)
            .into_make_service_with_connect_info::<SocketAddr>();
        let handle = Handle::new();
        let mut server = axum_server::from_tcp(listener)
            .map_err(cannot_listen)?
            .handle(handle.clone())
            .http1_only();
        let (patience, mut http) = (node.config.patience, server.http_builder().http1());
        // Vectored, or a reply would be copied into the connection's buffer and outlive its turn.
        http.timer(TokioTimer::new())
            .header_read_timeout(patience.head())
            .max_buf_size(BUFFER_BYTES)
            .writev(true);
        let acceptor = Acceptor {
            connections: node.connections.clone(),
            patience,
        };
        let serving = match tls.clone() {
            Some(tls) => {
                let acceptor = OpenSSLAcceptor::new(tls)
                    .handshake_timeout(patience.greeting())
                    .acceptor(acceptor);
                tokio::spawn(server.acceptor(acceptor).serve(service))
            }
            None => tokio::spawn(server.acceptor(acceptor).serve(service)),
        };
        Ok(Self {
            url,
            metrics_url,
            node,
            handle,
            tls,
            serving,
        })
    }

    /// Where it listens, such as `http://127.0.0.1:4646`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Where its metrics are, if it serves them.
    pub fn metrics_url(&self) -> Option<&str> {
        self.metrics_url.as_deref()
    }

    /// Reads the certificate and its key again, for the connections from now on. If that fails, the
    /// earlier ones stay in use.
    pub fn reload_certificate(&self) -> Result<(), Error> {
        if let (Some(tls), Some(renewed)) = (&self.tls, load_certificate(&self.node.config)?) {
            tls.reload_from_acceptor(renewed);
        }
        Ok(())
    }

    /// Takes no new requests, gives those at work ten seconds, and closes the database.
    pub async fn stop(mut self) {
        self.node.sessions.close_all();
        self.handle.graceful_shutdown(Some(GRACE));
        let _ = (&mut self.serving).await;
        self.node.tasks.close();
        let _ = tokio::time::timeout(GRACE, self.node.tasks.wait()).await;
        cluster::leave(&self.node).await;
        self.node.store.close().await;
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("url", &self.url)
            .finish_non_exhaustive()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.node.sessions.close_all();
        self.handle.shutdown();
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    // On Windows this would let another process take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)?.into_std()
}

/// `None` for a server that speaks plain HTTP.
fn load_certificate(config: &Config) -> Result<Option<Arc<SslAcceptor>>, Error> {
    let load = |chain: &Path, key: &Path| {
        let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
        builder.set_certificate_chain_file(chain)?;
        builder.set_private_key_file(key, SslFiletype::PEM)?;
        builder.check_private_key()?;
        Ok(Arc::new(builder.build()))
    };
    let loaded = config.tls.as_ref().map(|(chain, key)| load(chain, key));
    loaded
        .transpose()
        .map_err(|error: openssl::error::ErrorStack| Error::Tls(error.to_string()))
}
