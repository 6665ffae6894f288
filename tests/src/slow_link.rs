//! A slow line between a device and its server, which all of the device's connections share.

use std::{sync::Arc, time::Duration};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::Mutex,
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

use crate::{Phone, World};

pub struct SlowLink {
    _task: AbortOnDropHandle<()>,
}

impl SlowLink {
    /// Puts itself between one device and the server. Each direction has this rate.
    pub async fn to(world: &World, phone: &Phone, bytes_per_second: usize) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = world.config.listen;
        let task = tokio::spawn(async move {
            let (uplink, downlink) = (Arc::<Mutex<()>>::default(), Arc::<Mutex<()>>::default());
            let mut directions = JoinSet::new();
            while let Ok((device, _)) = listener.accept().await {
                let (from_device, to_device) = device.into_split();
                let (from_server, to_server) =
                    TcpStream::connect(server).await.unwrap().into_split();
                directions.spawn(carry(
                    from_device,
                    to_server,
                    uplink.clone(),
                    bytes_per_second,
                ));
                directions.spawn(carry(
                    from_server,
                    to_device,
                    downlink.clone(),
                    bytes_per_second,
                ));
            }
        });
        phone.set_server(&url).await.unwrap();
        Self {
            _task: AbortOnDropHandle::new(task),
        }
    }
}

/// Each piece has the line to itself for as long as it takes.
async fn carry(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    line: Arc<Mutex<()>>,
    bytes_per_second: usize,
) -> std::io::Result<()> {
    let mut piece = vec![0; bytes_per_second / 20];
    loop {
        let length = from.read(&mut piece).await?;
        if length == 0 {
            return Ok(());
        }
        let turn = line.lock().await;
        tokio::time::sleep(Duration::from_secs_f64(
            length as f64 / bytes_per_second as f64,
        ))
        .await;
        drop(turn);
        to.write_all(&piece[..length]).await?;
    }
}
