//! An answer on its way out: whole and with its length if it is short, and otherwise piece by piece.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};

use http::HeaderValue;
use http::header::CONTENT_TYPE;
use hyper::body::{Bytes, Frame, SizeHint};
use tokio::sync::{mpsc, oneshot};

use super::media::Media;
use crate::{Answer, Status, Style};

const PIECE_BYTES: usize = 256 << 10;

pub type Response = http::Response<Body>;

pub enum Body {
    Whole(Option<Bytes>),
    /// `None` marks the end. Without it the answer broke off, and so must the response.
    Pieces(mpsc::Receiver<Option<Bytes>>),
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        match self.get_mut() {
            Self::Whole(bytes) => Poll::Ready(bytes.take().map(|bytes| Ok(Frame::data(bytes)))),
            Self::Pieces(pieces) => pieces.poll_recv(context).map(|piece| match piece {
                Some(piece) => piece.map(|bytes| Ok(Frame::data(bytes))),
                None => Some(Err(io::Error::other("the answer broke off"))),
            }),
        }
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(bytes) => SizeHint::with_exact(bytes.as_ref().map_or(0, Bytes::len) as u64),
            Self::Pieces(_) => SizeHint::default(),
        }
    }
}

pub fn response(status: Status, content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn whole(status: Status, content_type: &'static str, bytes: impl Into<Bytes>) -> Response {
    response(status, content_type, Body::Whole(Some(bytes.into())))
}

/// Why a request reached no route.
#[derive(Clone)]
pub struct Rejection(Status, String);

impl Rejection {
    pub fn new(status: Status, why: impl Display) -> Self {
        Self(status, why.to_string())
    }

    pub fn status(&self) -> Status {
        self.0
    }
}

impl From<Rejection> for Response {
    fn from(Rejection(status, why): Rejection) -> Self {
        whole(status, "text/plain", why)
    }
}

fn broke_off(why: impl Display) -> Rejection {
    Rejection::new(Status::BAD_GATEWAY, format_args!("The answer broke off: {why}"))
}

pub fn at_once(answer: &Answer, media: Media, style: Style) -> Result<Response, Rejection> {
    let mut bytes = Vec::new();
    media.format.write(style, &answer.data, &mut bytes).map_err(broke_off)?;
    Ok(whole(answer.status, media.name, bytes))
}

/// Blocks until the connection has taken all but the last pieces.
pub fn send(answer: Answer, media: Media, style: Style, to: oneshot::Sender<Response>) {
    let mut outlet = Outlet { head: Some((answer.status, media, to)), pieces: None, buffer: Vec::new() };
    let written = media.format.write(style, &answer.data, &mut outlet);
    match (written, outlet.head.take()) {
        (Ok(()), Some((status, media, to))) => _ = to.send(whole(status, media.name, outlet.buffer)),
        (Err(why), Some((.., to))) => _ = to.send(broke_off(why).into()),
        (Ok(()), None) => _ = outlet.flush().and_then(|()| outlet.pass_on(None)),
        (Err(why), None) => tracing::debug!("an answer broke off: {why}"),
    }
}

struct Outlet {
    /// Until the first piece is full.
    head: Option<(Status, Media, oneshot::Sender<Response>)>,
    pieces: Option<mpsc::Sender<Option<Bytes>>>,
    buffer: Vec<u8>,
}

impl Outlet {
    fn pass_on(&mut self, piece: Option<Bytes>) -> io::Result<()> {
        if let Some((status, media, to)) = self.head.take() {
            let (sender, receiver) = mpsc::channel(1);
            self.pieces = Some(sender);
            _ = to.send(response(status, media.name, Body::Pieces(receiver)));
        }
        self.pieces.as_ref().and_then(|pieces| pieces.blocking_send(piece).ok()).ok_or(ErrorKind::BrokenPipe.into())
    }
}

impl Write for Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() >= PIECE_BYTES {
            self.flush()?;
        }
        self.buffer.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let piece = mem::take(&mut self.buffer);
        self.pass_on(Some(piece.into()))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use http_body_util::BodyExt;
    use hyper::body::Body as _;

    use super::*;
    use crate::shape::Data;
    use crate::{Format, Problem};

    /// A list of so many lines, each of a kilobyte. The one at `fails_at` fails.
    async fn list(format: Format, length: usize, fails_at: Option<usize>) -> Response {
        let (sender, receiver) = oneshot::channel();
        std::thread::spawn(move || {
            let items = (0..length).map(move |index| match Some(index) == fails_at {
                true => Err(Problem::invalid_query("gone")),
                false => Ok(Data::Text("x".repeat(1000).into())),
            });
            let data = Data::Object(vec![("lines", Data::Stream(RefCell::new(Box::new(items))))]);
            send(Answer { status: Status::OK, data }, format.into(), Style::Pretty, sender);
        });
        receiver.await.expect("an answer")
    }

    #[tokio::test]
    async fn a_short_answer_has_its_length_and_a_long_one_arrives_whole() {
        assert!(list(Format::Json, 3, None).await.body().size_hint().exact().is_some());
        let bytes = list(Format::Json, 1000, None).await.into_body().collect().await.expect("the end").to_bytes();
        let value: serde_json::Value = serde_json::from_slice(&bytes).expect("JSON");
        assert_eq!(value["lines"].as_array().map(Vec::len), Some(1000));
    }

    #[tokio::test]
    async fn an_endless_list_starts_to_arrive_in_either_format() {
        for format in [Format::Json, Format::Yaml] {
            assert!(list(format, usize::MAX, None).await.into_body().frame().await.is_some_and(|piece| piece.is_ok()));
        }
    }

    #[tokio::test]
    async fn a_list_that_breaks_off_is_never_taken_for_whole() {
        assert_eq!(list(Format::Json, 3, Some(2)).await.status(), Status::BAD_GATEWAY);
        assert!(list(Format::Json, 1000, Some(999)).await.into_body().collect().await.is_err());
    }
}
