//! What is read before anyone is trusted.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::LazyLock;

use bstr::ByteSlice;
use jsonwebtoken::{EncodingKey, Header};
use sluice_config::{Config, Settings};
use sluice_model::Uid;
use sluice_model::message::ConfigFile;
use sluice_protocol::{Asker, Authenticator, Token, Tokens, fuzzing};
use tokio::runtime::{Builder, Runtime};

const SECRET: [u8; 32] = [7; 32];

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    write_secret("/etc/slurm.key", &SECRET);
    settings("AuthAltParameters=jwt_key=/etc/slurm.key")
});
static AUTHENTICATOR: LazyLock<Authenticator> = LazyLock::new(|| {
    _ = fs::remove_file("/etc/slurm.jwks");
    let authenticator = Authenticator::for_daemon(&SETTINGS).unwrap();
    authenticator.accept_tokens().unwrap();
    authenticator
});

fn settings(more: &str) -> Settings {
    let text = format!("SlurmctldHost=localhost\nSlurmUser=root\nAuthType=auth/slurm\nAuthAltTypes=auth/jwt\n{more}");
    fs::write("/etc/keys.conf", text).unwrap();
    Settings::load(Path::new("/etc/keys.conf")).unwrap()
}

fn write_secret(path: &str, content: &[u8]) {
    File::options().write(true).create(true).truncate(true).mode(0o600).open(path).unwrap().write_all(content).unwrap();
}

/// As a token, as the claims of a well signed one, and as either kind of JWKS.
pub fn keys_and_tokens(input: &[u8]) {
    static WITH_JWKS: LazyLock<Settings> = LazyLock::new(|| settings("AuthAltParameters=jwks=/etc/slurm.jwks"));
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
    let mut asker = Asker::this_process(&AUTHENTICATOR);
    let claims = serde_json::from_slice::<serde_json::Value>(input).ok();
    let key = EncodingKey::from_secret(&SECRET).unwrap();
    let signed = claims.and_then(|claims| jsonwebtoken::encode(&Header::default(), &claims, &key).ok());
    for jwt in signed.into_iter().chain([input.to_str_lossy().into()]) {
        RUNTIME.block_on(asker.present(Some(Token { jwt: jwt.as_str().into(), user: Some("user1".into()) })));
    }
    assert!(asker.identity().is_err(), "a token that nobody signed was accepted");
    write_secret("/etc/slurm.jwks", input);
    _ = (Authenticator::for_daemon(&SETTINGS), Tokens::configured(&WITH_JWKS));
}

pub fn handshake(input: &[u8]) {
    assert_eq!(fuzzing::greeting(&AUTHENTICATOR, input), None);
    fuzzing::certificate(input);
}

pub fn configless(input: &[u8]) {
    fuzzing::servers(input);
    if let Some(bundle) = minicbor::decode::<Vec<ConfigFile>>(input).ok().and_then(|it| fuzzing::bundle(it).ok()) {
        _ = (bundle.read(Config::load), bundle.install(Path::new("/tmp/cache"), Uid::ROOT));
        assert!(fs::read_dir("/tmp").unwrap().count() <= 1, "a file was left outside the cache");
    }
}
