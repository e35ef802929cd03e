use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sluice_model::message::TokenRequest;
use sluice_model::{Cause, Gid, Uid, User};

use super::Site;
use crate::{Asker, Authenticator, Token};

fn daemon() -> Authenticator {
    let mut site = Site::new("local");
    site.settings.tokens.are_accepted = true;
    site.settings.tokens.secret_key = Some(site.folder.path().join("slurm.key"));
    let daemon = site.daemon();
    daemon.accept_tokens().unwrap();
    daemon
}

fn token_of(daemon: &Authenticator, name: &str) -> Token {
    let root = User { uid: Uid::ROOT, gid: Gid(0), name: "root".into(), group_name: "root".into(), groups: vec![] };
    daemon.tokens().unwrap().issue(&root, &TokenRequest { user: Some(name.into()), lifespan: None }).unwrap()
}

#[tokio::test]
async fn a_token_never_stands_for_a_daemon_nor_lends_its_identity_to_the_connection() {
    let daemon = daemon();
    let mut asker = Asker::new(&daemon, None);
    asker.present(Some(token_of(&daemon, "root"))).await;
    assert_eq!(asker.identity().unwrap().uid, Uid::ROOT);
    assert_eq!(asker.identity_without_token().unwrap_err().cause, Cause::Authentication);
    asker.present(None).await;
    assert!(asker.identity().is_err());
}

#[tokio::test]
async fn a_bad_token_does_not_fall_back_on_the_connection_or_the_token_before() {
    let daemon = daemon();
    let mut asker = Asker::this_process(&daemon);
    asker.present(Some(token_of(&daemon, "root"))).await;
    asker.present(Some(token_of(&daemon, "no such user"))).await;
    assert!(asker.identity().is_err());
    asker.present(None).await;
    assert_eq!(asker.identity(), asker.identity_without_token());
}

#[test]
fn a_token_is_refused_with_any_character_changed() {
    let (daemon, runtime) = (daemon(), tokio::runtime::Builder::new_current_thread().build().unwrap());
    let good = token_of(&daemon, "root");
    assert!(!format!("{good:?}").contains(&good.jwt));
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() };
    proptest!(config, |(place in 0..good.jwt.len(), other in "[A-Za-z0-9._=é\\x00-]{0,2}")| {
        let (mut bad, mut asker) = (good.clone(), Asker::new(&daemon, None));
        bad.jwt.replace_range(place..=place, &other);
        runtime.block_on(asker.present(Some(bad.clone())));
        prop_assert_eq!(asker.identity().is_ok(), bad == good);
    });
}
