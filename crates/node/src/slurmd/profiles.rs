//! Sends the steps' samples to InfluxDB. No step waits for it, and samples are kept through a short outage.

use std::cell::RefCell;
use std::time::Duration;

use sluice_daemon::web::Post;
use tokio::sync::Notify;

use super::node::Node;

/// Beyond this, new samples are dropped.
const MOST_BYTES: usize = 16 << 20;
/// Between two calls, so that samples share one.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Samples {
    /// In the line protocol.
    lines: RefCell<String>,
    has_more: Notify,
}

impl Samples {
    pub fn add(&self, lines: &str) {
        if self.lines.borrow().len() + lines.len() <= MOST_BYTES {
            self.lines.borrow_mut().push_str(lines);
            self.has_more.notify_one();
        }
    }
}

pub async fn keep_sending(node: &Node) -> ! {
    let mut has_complained = false;
    loop {
        node.samples.has_more.notified().await;
        let lines = node.samples.lines.take();
        let Some(server) = node.setup().profiles.clone().filter(|_| !lines.is_empty()) else { continue };
        let send = move || {
            let (url, query, login, time_limit) =
                (&server.url, &server.query, server.login.as_ref(), server.time_limit);
            Post { url, query, login, media_type: "text/plain", time_limit }
                .send(lines.as_bytes())
                .map_err(|it| (it, lines))
        };
        let failed = tokio::task::spawn_blocking(send).await.ok().and_then(Result::err);
        let is_news = !std::mem::replace(&mut has_complained, failed.is_some());
        if let Some((error, lines)) = failed {
            if is_news {
                tracing::error!("InfluxDB takes no profiles: {error}");
            }
            if !error.is_final() {
                node.samples.add(&lines);
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}
