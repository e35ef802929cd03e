//! One connection: TLS if the client starts it, HTTP/1.1, and an end to clients that stall.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, ReadBuf};
use tokio::sync::watch;
use tokio::time::{Sleep, sleep, timeout};

use super::credentials::Peer;
use super::exchange::{Session, Thread};
use super::service::Service;

/// For the head of the next request, for its body, and for each write of the answer.
pub const CLIENT_PATIENCE: Duration = Duration::from_secs(60);
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 100;
/// Closing with input unread resets the connection, and the client may lose the answer that says why.
const LINGER: Duration = Duration::from_secs(2);
/// The first byte of a TLS session, which starts no HTTP method.
const TLS_HANDSHAKE: u8 = 0x16;

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub struct Accepted {
    pub stream: Box<dyn Stream>,
    pub peer: Peer,
}

pub async fn serve(
    Accepted { stream, peer }: Accepted,
    service: Arc<Service>,
    mut stop: watch::Receiver<()>,
    thread: Thread,
) {
    let mut stream: Box<dyn Stream> = Box::new(Impatient { stream, stalled: None });
    let Ok(_seat) = service.connections.try_acquire() else { return turn_away(stream, &service).await };
    let mut is_encrypted = false;
    if service.tls.is_some() {
        let secured = tokio::select! {
            secured = timeout(CLIENT_PATIENCE, secure(stream, &service)) => secured,
            _ = stop.changed() => return,
        };
        match secured.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(secured) => (stream, is_encrypted) = secured,
            Err(error) => return tracing::debug!("{}: {error}", peer.source),
        }
    }
    let session = Session::new(service.clone(), peer, is_encrypted, thread);
    if let Err(error) = converse(&mut stream, &session, &mut stop).await {
        tracing::debug!("{}: {error}", session.peer.source);
    }
    close(stream).await;
}

/// Also says whether the stream is now encrypted.
async fn secure(stream: Box<dyn Stream>, service: &Service) -> io::Result<(Box<dyn Stream>, bool)> {
    let mut stream = BufReader::new(stream);
    let starts_tls = stream.fill_buf().await?.first() == Some(&TLS_HANDSHAKE);
    Ok(match &service.tls {
        Some(acceptor) if starts_tls => (Box::new(acceptor.accept(stream).await?), true),
        _ => (Box::new(stream), false),
    })
}

async fn converse(
    stream: &mut Box<dyn Stream>,
    session: &Arc<Session>,
    stop: &mut watch::Receiver<()>,
) -> hyper::Result<()> {
    let answer = service_fn(|request| {
        let session = session.clone();
        async move { Ok::<_, Infallible>(session.answer(request).await) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(CLIENT_PATIENCE);
    http.max_header_size(MAX_HEAD_BYTES).max_headers(MAX_HEADERS).half_close(true).title_case_headers(true);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), answer));
    tokio::select! {
        ended = &mut connection => return ended,
        _ = stop.changed() => {}
    }
    connection.as_mut().graceful_shutdown();
    connection.await
}

async fn turn_away(mut stream: Box<dyn Stream>, service: &Service) {
    let why = format!("slurmrestd has reached its limit of {} open connections\n", service.max_connections);
    let head = "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Type: text/plain\r\nContent-Length";
    _ = stream.write_all(format!("{head}: {}\r\n\r\n{why}", why.len()).as_bytes()).await;
    close(stream).await;
}

async fn close(mut stream: Box<dyn Stream>) {
    let drain = async {
        _ = stream.shutdown().await;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    _ = timeout(LINGER, drain).await;
}

/// Fails a write that the client has not let through in time.
struct Impatient {
    stream: Box<dyn Stream>,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl Impatient {
    fn watch(&mut self, written: Poll<io::Result<usize>>, context: &mut Context) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.stalled = None;
            return written;
        }
        let deadline = self.stalled.get_or_insert_with(|| Box::pin(sleep(CLIENT_PATIENCE)));
        deadline.as_mut().poll(context).map(|()| Err(ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Impatient {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Impatient {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.watch(written, context)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
