//! The controller's word about the step and about `srun`'s own allocation. Listening for it also keeps them alive.

use std::thread;
use std::time::Duration;

use sluice_config::Settings;
use sluice_model::StepId;
use sluice_model::message::Watch;
use sluice_protocol::{Client, Events};
use tokio::sync::mpsc::UnboundedSender;

use super::News;
use crate::console;

/// A step that is over by then is spared the threads and connections. Until then, a watch of the caller's, unread,
/// shows the controller that `srun` lives.
pub const DELAY: Duration = Duration::from_millis(250);

pub fn start(
    settings: &Settings,
    steps: impl Iterator<Item = StepId>,
    allocation: Option<Events>,
    news: &UnboundedSender<News>,
) {
    if let Some(events) = allocation {
        follow(None, move || events, news.clone());
    }
    for (component, step) in steps.enumerate() {
        let mut client = Client::new(settings);
        // A step is its process's user's, as nodes take no tokens.
        client.present(None);
        follow(Some(component), move || client.watch(Watch::Attend(step.run.job, Some(step.number))), news.clone());
    }
}

/// The watch stays open for as long as the process lives.
fn follow(component: Option<usize>, open: impl FnOnce() -> Events + Send + 'static, news: UnboundedSender<News>) {
    let pass_on =
        move || open().map_while(Result::ok).for_each(|event| drop(news.send(News::Controller(component, event))));
    if let Err(error) = thread::Builder::new().spawn(pass_on) {
        console::error(format_args!("cannot wait for the controller: {}", sluice_model::describe(&error)));
    }
}
