use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sluice_model::message::TokenRequest;
use sluice_model::{Cause, Gid, Uid, User};

use super::Site;
use crate::{Asker, Authenticator, Token};

fn site() -> Site {
    let mut site = Site::new("local");
    site.settings.tokens.are_accepted = true;
    site.settings.tokens.secret_key = Some(site.folder.path().join("slurm.key"));
    site
}

fn daemon() -> Authenticator {
    let site = site();
    let daemon = site.daemon();
    daemon.accept_tokens().unwrap();
    daemon
}

fn named_root(uid: Uid) -> User {
    User { uid, gid: Gid(0), name: "root".into(), group_name: "root".into(), groups: vec![] }
}

async fn token_of(daemon: &Authenticator, name: &str) -> Token {
    let request = TokenRequest { user: Some(name.into()), lifespan: None };
    daemon.tokens().unwrap().issue(&named_root(Uid::ROOT), &request).await.unwrap()
}

#[tokio::test]
async fn nobody_gets_a_token_for_a_name_that_leads_to_another_uid() {
    let issued = daemon().tokens().unwrap().issue(&named_root(Uid(54_321)), &TokenRequest::default()).await;
    assert_eq!(issued.unwrap_err().cause, Cause::InvalidUser);
}

#[tokio::test]
async fn a_change_of_key_reaches_connections_that_are_open() {
    let site = site();
    let daemon = site.daemon();
    daemon.accept_tokens().unwrap();
    let mut asker = Asker::new(&daemon, None);
    asker.present(Some(token_of(&daemon, "root").await)).await;
    daemon.accept_tokens().unwrap();
    assert!(asker.identity().is_ok());
    std::fs::write(site.folder.path().join("slurm.key"), "another key, which is long enough").unwrap();
    daemon.accept_tokens().unwrap();
    assert_eq!(asker.identity().unwrap_err().cause, Cause::Authentication);
}

#[tokio::test]
async fn a_token_never_stands_for_a_daemon_nor_lends_its_identity_to_the_connection() {
    let daemon = daemon();
    let mut asker = Asker::new(&daemon, None);
    asker.present(Some(token_of(&daemon, "root").await)).await;
    assert_eq!(asker.identity().unwrap().uid, Uid::ROOT);
    assert_eq!(asker.identity_without_token().unwrap_err().cause, Cause::Authentication);
    asker.present(None).await;
    assert!(asker.identity().is_err());
}

#[tokio::test]
async fn a_bad_token_does_not_fall_back_on_the_connection_or_the_token_before() {
    let daemon = daemon();
    let mut asker = Asker::this_process(&daemon);
    asker.present(Some(token_of(&daemon, "root").await)).await;
    asker.present(Some(token_of(&daemon, "no such user").await)).await;
    assert!(asker.identity().is_err());
    asker.present(None).await;
    assert_eq!(asker.identity(), asker.identity_without_token());
}

#[test]
fn a_token_is_refused_with_any_character_changed() {
    let (daemon, runtime) = (daemon(), tokio::runtime::Builder::new_current_thread().build().unwrap());
    let good = runtime.block_on(token_of(&daemon, "root"));
    assert!(!format!("{good:?}").contains(&good.jwt));
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() };
    proptest!(config, |(place in 0..good.jwt.len(), other in "[A-Za-z0-9._=é\\x00-]{0,2}")| {
        let (mut bad, mut asker) = (good.clone(), Asker::new(&daemon, None));
        bad.jwt.replace_range(place..=place, &other);
        runtime.block_on(asker.present(Some(bad.clone())));
        prop_assert_eq!(asker.identity().is_ok(), bad == good);
    });
}

#[tokio::test]
async fn the_dashboard_s_token_serves_nothing_else_and_acts_for_nobody_else() {
    let daemon = daemon();
    let token = daemon.tokens().unwrap().issue_for_dashboard(&named_root(Uid::ROOT), 60).await.unwrap();
    let mut asker = Asker::new(&daemon, None);
    asker.present(Some(token.clone())).await;
    assert_eq!(asker.identity_for_dashboard().unwrap().uid, Uid::ROOT);
    assert_eq!(asker.identity().unwrap_err().cause, Cause::Authentication);
    asker.present(Some(Token { user: Some("nobody".into()), ..token })).await;
    assert!(asker.identity_for_dashboard().is_err());
}
