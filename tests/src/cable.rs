//! A reverse proxy between a device and its server.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

use crate::World;

#[derive(Default)]
struct Counts {
    connections: AtomicUsize,
    /// Connections with a lower number forward nothing.
    dead_below: AtomicUsize,
    sockets: AtomicUsize,
    strays: AtomicUsize,
    socket_bytes_up: AtomicUsize,
}

/// A reverse proxy that serves the server under `/chat`, and closes connections that are idle.
pub struct Cable {
    pub url: String,
    counts: Arc<Counts>,
    _task: AbortOnDropHandle<()>,
}

impl Cable {
    pub async fn to(world: &World, idle_limit: Duration) -> Self {
        let (listener, counts) = (
            TcpListener::bind("127.0.0.1:0").await.unwrap(),
            Arc::<Counts>::default(),
        );
        let (url, server, shared) = (
            format!("http://{}/chat", listener.local_addr().unwrap()),
            world.config.listen,
            counts.clone(),
        );
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((device, _)) = listener.accept().await {
                connections.spawn(forward(
                    device,
                    TcpStream::connect(server).await.unwrap(),
                    shared.clone(),
                    idle_limit,
                ));
            }
        });
        Self {
            url,
            counts,
            _task: AbortOnDropHandle::new(task),
        }
    }

    /// The open WebSockets stay open, and carry nothing from now on.
    pub fn go_silent(&self) {
        self.counts
            .dead_below
            .store(self.counts.connections.load(Relaxed), Relaxed);
    }

    /// How many WebSockets were opened.
    pub fn sockets(&self) -> usize {
        self.counts.sockets.load(Relaxed)
    }

    pub fn socket_bytes_up(&self) -> usize {
        self.counts.socket_bytes_up.load(Relaxed)
    }

    /// How many requests were for a path outside `/chat`.
    pub fn strays(&self) -> usize {
        self.counts.strays.load(Relaxed)
    }
}

async fn forward(
    mut device: TcpStream,
    mut server: TcpStream,
    counts: Arc<Counts>,
    idle_limit: Duration,
) -> std::io::Result<()> {
    let (number, mut is_socket) = (counts.connections.fetch_add(1, Relaxed), false);
    let (mut up, mut down) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    loop {
        let (length, is_up) = tokio::select! {
            length = device.read(&mut up) => (length?, true),
            length = server.read(&mut down) => (length?, false),
            () = tokio::time::sleep(idle_limit), if is_socket => return Ok(()),
        };
        if length == 0 {
            return Ok(());
        } else if is_socket && number < counts.dead_below.load(Relaxed) {
            continue;
        } else if !is_up {
            device.write_all(&down[..length]).await?;
            continue;
        }
        let mut bytes = up[..length].to_vec();
        if is_socket {
            counts.socket_bytes_up.fetch_add(length, Relaxed);
        } else if let Some(method) = ["GET ", "POST "]
            .iter()
            .find(|method| bytes.starts_with(method.as_bytes()))
        {
            let prefix: Vec<_> = bytes
                .drain(method.len()..method.len() + "/chat".len())
                .collect();
            counts
                .strays
                .fetch_add(usize::from(prefix != b"/chat"), Relaxed);
            is_socket = *method == "GET ";
            counts.sockets.fetch_add(is_socket.into(), Relaxed);
        }
        server.write_all(&bytes).await?;
    }
}
