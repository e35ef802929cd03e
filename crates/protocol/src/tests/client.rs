use sluice_model::message::{Change, Event, Query, Reply, Request, Watch};
use sluice_model::{Cause, JobId, Text};
use tokio::task::{JoinHandle, spawn_blocking};

use super::Site;
use crate::{Client, ClientError, Endpoint, Error, Listener, Receiver, Sender, Token, key_from_text};

fn listen(site: &Site) -> Listener {
    Listener::bind(&Endpoint::controller(&site.settings), site.daemon()).unwrap()
}

fn command<T: Send + 'static>(site: &Site, body: impl FnOnce(Client) -> T + Send + 'static) -> JoinHandle<T> {
    let client = Client::new(&site.settings);
    spawn_blocking(move || body(client))
}

async fn next_request(listener: &mut Listener) -> (Request, Receiver, Sender) {
    let (_, mut receiver, sender) = listener.accept().await;
    (receiver.receive().await.unwrap().unwrap(), receiver, sender)
}

#[tokio::test]
async fn a_change_that_was_sent_once_is_acknowledged() {
    let site = Site::new("local");
    let client = command(&site, |mut client| client.change(Change::Top(vec![])).unwrap());
    let (request, mut receiver, mut sender) = next_request(&mut listen(&site)).await;
    let Request::Change(key, _) = request else { panic!("{request:?}") };
    sender.send(&Reply::Done).await.unwrap();
    assert_eq!(client.await.unwrap(), Reply::Done);
    assert_eq!(receiver.receive().await.unwrap(), Some(Request::Received(key)));
}

#[tokio::test]
async fn a_change_whose_reply_was_lost_comes_again_with_its_key_and_keeps_its_receipt() {
    let site = Site::new("local");
    let mut listener = listen(&site);
    let client = command(&site, |mut client| client.change(Change::Top(vec![])).unwrap());
    let (first, _, _) = next_request(&mut listener).await;
    let (second, mut receiver, mut sender) = next_request(&mut listener).await;
    assert_eq!(first, second);
    sender.send(&Reply::Done).await.unwrap();
    assert_eq!(client.await.unwrap(), Reply::Done);
    assert_eq!(receiver.receive::<Request>().await.unwrap(), None);
}

#[tokio::test]
async fn a_query_starts_again_only_before_its_first_reply() {
    let site = Site::new("local");
    let mut listener = listen(&site);
    let client = command(&site, |mut client| client.query(Query::Config).unwrap().collect::<Vec<_>>());
    drop(next_request(&mut listener).await);
    let (_, _, mut sender) = next_request(&mut listener).await;
    sender.send(&Reply::Done).await.unwrap();
    drop(sender);
    assert!(matches!(client.await.unwrap()[..], [Ok(Reply::Done), Err(_)]));
}

#[tokio::test]
async fn a_watch_goes_on_after_a_broken_connection() {
    let site = Site::new("local");
    let mut listener = listen(&site);
    let notice = |text: &str| Event::Notice(Text::from(text));
    let client = command(&site, |mut client| client.watch(Watch::End(JobId(1))).collect::<Result<Vec<_>, _>>());
    for replies in [vec![Reply::Event(notice("before"))], vec![Reply::Event(notice("after")), Reply::End]] {
        let (request, _, mut sender) = next_request(&mut listener).await;
        assert_eq!(request, Request::Watch(Watch::End(JobId(1))));
        replies.iter().for_each(|reply| sender.queue(reply).unwrap());
        sender.flush().await.unwrap();
    }
    assert_eq!(client.await.unwrap().unwrap(), [notice("before"), notice("after")]);
}

#[tokio::test]
async fn a_token_goes_out_only_when_it_changes_and_waits_for_no_answer() {
    let site = Site::new("local");
    let mut listener = listen(&site);
    let token = |jwt: &str| Some(Token { jwt: jwt.into(), user: None });
    let client = command(&site, move |mut client| {
        for token in [token("a"), token("a"), token("b"), None] {
            client.present(token);
            client.ping().unwrap();
        }
        client.ping()
    });
    let (_, mut receiver, mut sender) = listener.accept().await;
    for presented in [Some(token("a")), None, Some(token("b")), Some(None)] {
        for expected in presented.map(Request::Present).into_iter().chain([Request::Query(Query::Ping)]) {
            assert_eq!(receiver.receive().await.unwrap(), Some(expected));
        }
        sender.send(&Reply::End).await.unwrap();
    }
    sender.send(&Reply::Refused(Cause::Authentication.because("expired"))).await.unwrap();
    assert!(
        matches!(client.await.unwrap(), Err(ClientError::Connection(Error::Authentication(why))) if why == "expired")
    );
}

#[tokio::test]
async fn a_chosen_key_gives_the_same_keys_again_and_is_never_acknowledged() {
    let site = Site::new("local");
    let client = command(&site, |mut client| {
        for changes in [[Change::TakeJobId, Change::TakeJobId], [Change::TakeJobId, Change::Top(vec![])]] {
            client.use_key(Some(key_from_text(b"mine")));
            changes.into_iter().for_each(|change| drop(client.change(change).unwrap()));
        }
    });
    let (_, mut receiver, mut sender) = listen(&site).accept().await;
    let mut sent = Vec::new();
    while let Some(request) = receiver.receive().await.unwrap() {
        let Request::KeptChange(key, fingerprint, _) = request else { panic!("{request:?}") };
        sent.push((key, fingerprint));
        sender.send(&Reply::Done).await.unwrap();
    }
    client.await.unwrap();
    assert_eq!(sent[0], sent[2]);
    assert!(sent[0].0 != sent[1].0 && sent[1].0 == sent[3].0 && sent[1].1 != sent[3].1);
}

#[test]
fn a_ping_with_no_controller_fails_in_slurms_words() {
    let error = Client::new(&Site::new("local").settings).ping().unwrap_err();
    assert!(error.to_string().starts_with("Unable to contact slurm controller (connect failure): "), "{error}");
}
