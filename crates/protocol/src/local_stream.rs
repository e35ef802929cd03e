//! An async Unix socket whose writer sleeps on while the other end reads.
//!
//! Linux announces room to write after each read at the other end, and `tokio`'s own socket always listens for that, so
//! every message wakes its sender once more. This one listens only once it has been full.

#![allow(unsafe_code)]

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::task::coop::poll_proceed;

use crate::{Receiver, Sender, halves};

type Registration = AsyncFd<Arc<UnixStream>>;

fn register(socket: &Arc<UnixStream>, interest: Interest) -> io::Result<Registration> {
    // SAFETY: the registration holds a share in the socket, whose descriptor nothing replaces.
    Ok(unsafe { AsyncFd::register_with_interest(Arc::clone(socket), interest) }?)
}

pub(crate) struct LocalListener(AsyncFd<UnixListener>);

impl LocalListener {
    /// The socket does not block.
    pub fn new(socket: UnixListener) -> io::Result<Self> {
        // SAFETY: the registration owns the socket, whose descriptor nothing replaces.
        Ok(Self(unsafe { AsyncFd::register_with_interest(socket, Interest::READABLE) }?))
    }

    pub async fn accept(&self) -> io::Result<LocalStream> {
        LocalStream::new(self.0.async_io(Interest::READABLE, UnixListener::accept).await?.0)
    }
}

pub struct LocalStream {
    /// `None` if it could not be made anew.
    registration: Option<Registration>,
    socket: Arc<UnixStream>,
    has_been_full: bool,
    /// The task that last read, which a new registration would not wake.
    reader: Waker,
}

impl LocalStream {
    /// Call it inside a runtime.
    pub fn new(socket: UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let socket = Arc::new(socket);
        let registration = Some(register(&socket, Interest::READABLE)?);
        Ok(Self { registration, socket, has_been_full: false, reader: Waker::noop().clone() })
    }

    pub fn split(self) -> (Receiver, Sender) {
        halves::split(self)
    }

    fn registration(&self) -> io::Result<&Registration> {
        self.registration.as_ref().ok_or_else(|| ErrorKind::NotConnected.into())
    }

    fn listen_for_room(&mut self) -> io::Result<()> {
        (self.registration, self.has_been_full) = (None, true);
        self.reader.wake_by_ref();
        self.registration = Some(register(&self.socket, Interest::READABLE | Interest::WRITABLE)?);
        Ok(())
    }
}

impl AsFd for LocalStream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl AsyncRead for LocalStream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.reader.clone_from(context.waker());
        loop {
            let mut readiness = ready!(self.registration()?.poll_read_ready(context))?;
            let Ok(count) = readiness.try_io(|_| (&*self.socket).read(buffer.initialize_unfilled())) else { continue };
            let count = count?;
            // A short read has emptied the socket, which another call need not find out.
            if (1..buffer.remaining()).contains(&count) {
                readiness.clear_ready();
            }
            buffer.advance(count);
            return Poll::Ready(Ok(()));
        }
    }
}

impl AsyncWrite for LocalStream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        if !self.has_been_full {
            ready!(poll_proceed(context)).made_progress();
            let written = (&*self.socket).write(bytes);
            if !written.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
                return Poll::Ready(written);
            }
            self.listen_for_room()?;
        }
        loop {
            let mut readiness = ready!(self.registration()?.poll_write_ready(context))?;
            if let Ok(written) = readiness.try_io(|_| (&*self.socket).write(bytes)) {
                return Poll::Ready(written);
            }
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(self.socket.shutdown(Shutdown::Write))
    }
}

#[cfg(test)]
mod tests {
    use sluice_model::Text;

    use super::*;

    #[tokio::test]
    async fn a_waiting_reader_still_hears_after_its_writer_has_filled_the_socket() {
        let (near, far) = UnixStream::pair().unwrap();
        let [(mut answers, mut questions), (mut heard, mut echo)] =
            [near, far].map(|socket| LocalStream::new(socket).unwrap().split());
        let answer = tokio::spawn(async move { answers.receive::<Text>().await });
        tokio::task::yield_now().await;

        let long = Text::from(vec![7; 4 << 20]);
        let (sent, question) = tokio::join!(questions.send(&long), heard.receive::<Text>());
        sent.unwrap();
        echo.send(&question.unwrap().unwrap()).await.unwrap();
        assert!(answer.await.unwrap().unwrap() == Some(long));

        questions.close().await.unwrap();
        assert!(heard.receive::<Text>().await.unwrap().is_none());
    }
}
