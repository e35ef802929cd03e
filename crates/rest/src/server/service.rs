//! What all connections share.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use hyper::body::Bytes;
use nix::sys::resource::{Resource, getrlimit};
use sluice_config::Settings;
use sluice_protocol::{AccountingClient, Token};
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;

use super::router::Router;
use super::{Authentication, Options};
use crate::{Clients, Format, Offer, Plugin, Style, openapi};

/// Slurm's default for `--max-connections`.
const DEFAULT_MAX_REQUESTS: usize = 124;
const MAX_CONNECTIONS: usize = 8192;
const MAX_OWN_THREADS: usize = 32;
/// The rest of the descriptors are for the connections to the daemons.
const DESCRIPTOR_SHARE: u64 = 2;
/// Well before the controller closes an idle connection.
const KEEP_CLIENTS: Duration = Duration::from_secs(30);

pub struct Service {
    pub settings: Settings,
    pub router: Router,
    pub authentications: Vec<Authentication>,
    pub tls: Option<TlsAcceptor>,
    pub max_connections: usize,
    pub max_requests: usize,
    pub connections: Semaphore,
    /// One for each request, from before its body is read until its answer is written.
    pub requests: Arc<Semaphore>,
    /// One for each route that is at work.
    pub threads: Arc<Semaphore>,
    /// One for each connection that has a thread to itself.
    pub own_threads: Arc<Semaphore>,
    pub has_public_metrics: bool,
    pub(crate) own: crate::own::State,
    offer: Offer,
    /// By `Format`.
    styles: [Style; 2],
    document: OnceLock<Bytes>,
    /// The last used last.
    idle: Mutex<Vec<(Clients, Instant)>>,
}

impl Service {
    pub fn new(options: Options, settings: Settings, tls: Option<TlsAcceptor>) -> Self {
        let descriptors = getrlimit(Resource::RLIMIT_NOFILE).map_or(u64::MAX, |(soft, _)| soft);
        let max_connections = MAX_CONNECTIONS.min((descriptors / DESCRIPTOR_SHARE).try_into().unwrap_or(usize::MAX));
        let max_requests = options.max_requests.map_or(DEFAULT_MAX_REQUESTS, NonZeroUsize::get).min(MAX_CONNECTIONS);
        let threads = options.threads.map_or(max_requests, NonZeroUsize::get).min(max_requests);
        Self {
            settings,
            router: Router::new(&options.offer),
            authentications: options.authentications.unwrap_or(vec![Authentication::Local, Authentication::Jwt]),
            tls,
            max_connections,
            max_requests,
            connections: Semaphore::new(max_connections),
            requests: Semaphore::new(max_requests).into(),
            threads: Semaphore::new(threads).into(),
            own_threads: Semaphore::new(threads.min(MAX_OWN_THREADS)).into(),
            has_public_metrics: options.has_public_metrics,
            own: Default::default(),
            offer: options.offer,
            styles: [options.json_style, options.yaml_style],
            document: OnceLock::new(),
            idle: Mutex::default(),
        }
    }

    pub fn style(&self, format: Format) -> Style {
        self.styles[format as usize]
    }

    /// The OpenAPI document, in JSON. That is YAML too.
    pub fn document(&self) -> Bytes {
        let write = || {
            let mut text = Vec::new();
            _ = self.style(Format::Json).write_json(&openapi::document(&self.offer), &mut text);
            text.into()
        };
        self.document.get_or_init(write).clone()
    }

    /// Lends out connections to the daemons that speak for this token, or without one for the server's own user.
    pub fn with_clients<T>(&self, token: Option<&Token>, plugin: Plugin, work: impl FnOnce(&mut Clients) -> T) -> T {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = {
            let mut idle = idle();
            let stale = idle.partition_point(|(_, since)| since.elapsed() > KEEP_CLIENTS);
            idle.drain(..stale);
            idle.pop()
        };
        let mut clients = kept.map_or_else(|| Clients::new(&self.settings), |(clients, _)| clients);
        // Only a new connection waits for the history to catch up with the controller.
        if plugin == Plugin::Slurmdbd {
            clients.accounting = AccountingClient::new(&self.settings);
        }
        clients.controller.present(token.cloned());
        clients.accounting.present(token.cloned());
        clients.controller.use_key(None);
        let done = work(&mut clients);
        idle().push((clients, Instant::now()));
        done
    }
}
