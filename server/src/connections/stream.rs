//! A TCP connection that counts against the limits, and that can be closed from outside.

use std::{
    future::{Pending, Ready, pending, ready},
    io::{self, IoSlice},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use axum::{Extension, middleware::AddExtension};
use axum_server::accept::Accept;
use futures_util::{
    FutureExt,
    future::{Abortable, abortable},
};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};
use tokio_io_timeout::TimeoutWriter;
use tower_layer::Layer;

use super::{Connections, Seat};
use crate::patience::Patience;

/// Seats each new connection, and gives its requests the [`Seat`].
#[derive(Clone)]
pub(crate) struct Acceptor {
    pub(crate) connections: Arc<Connections>,
    pub(crate) patience: Patience,
}

pub(crate) struct Stream {
    tcp: Pin<Box<TimeoutWriter<TcpStream>>>,
    /// It ends when the connection has to make way.
    closing: Abortable<Pending<()>>,
    seat: Arc<Seat>,
}

impl<S> Accept<TcpStream, S> for Acceptor {
    type Stream = Stream;
    type Service = AddExtension<S, Arc<Seat>>;
    type Future = Ready<io::Result<(Stream, Self::Service)>>;

    fn accept(&self, tcp: TcpStream, service: S) -> Self::Future {
        ready(self.seat(tcp).map(|stream| {
            let service = Extension(stream.seat.clone()).layer(service);
            (stream, service)
        }))
    }
}

impl Acceptor {
    fn seat(&self, tcp: TcpStream) -> io::Result<Stream> {
        let (closing, closer) = abortable(pending());
        let seat = self.connections.admit(tcp.peer_addr()?.ip(), closer);
        let seat = Arc::new(seat.ok_or(io::ErrorKind::ConnectionRefused)?);
        tcp.set_nodelay(true)?;
        let mut tcp = TimeoutWriter::new(tcp);
        tcp.set_timeout(Some(self.patience.silence()));
        Ok(Stream {
            tcp: Box::pin(tcp),
            closing,
            seat,
        })
    }
}

impl Stream {
    fn if_open(&mut self, cx: &mut Context) -> io::Result<Pin<&mut TimeoutWriter<TcpStream>>> {
        match self.closing.poll_unpin(cx) {
            Poll::Pending => Ok(self.tcp.as_mut()),
            Poll::Ready(_) => Err(io::ErrorKind::ConnectionAborted.into()),
        }
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        self.get_mut().if_open(cx)?.poll_read(cx, buffer)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.get_mut().if_open(cx)?.poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        self.get_mut().if_open(cx)?.poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.tcp.is_write_vectored()
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.get_mut().tcp.as_mut().poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.get_mut().tcp.as_mut().poll_shutdown(cx)
    }
}
