//! Heartbeats reach the engine a few times a second, however many nodes send them. Each turn of the engine costs a
//! snapshot and wakes three threads, which is far more than a heartbeat does.

use std::time::Duration;

use tokio::sync::mpsc;

use crate::engine::Input;

const INTERVAL: Duration = Duration::from_millis(100);
/// Past that, connections are not read until there is room.
const MOST_WAITING: usize = 1 << 16;

/// A heartbeat that follows no other closely is passed on at once. Call it inside the runtime.
pub(crate) fn gather_for(inputs: mpsc::Sender<Input>) -> mpsc::Sender<Input> {
    let (heartbeats, mut waiting) = mpsc::channel(MOST_WAITING);
    tokio::spawn(async move {
        let mut gathered = Vec::new();
        while waiting.recv_many(&mut gathered, MOST_WAITING).await > 0 {
            _ = inputs.send(Input::FromNodes(std::mem::take(&mut gathered))).await;
            tokio::time::sleep(INTERVAL).await;
        }
    });
    heartbeats
}
