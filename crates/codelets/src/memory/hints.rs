//! Watching a memory that is kept elsewhere: read it when there is a hint that it changed, and now and then regardless.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::{Revision, Snapshot};
use crate::Error;

/// How long a change goes unnoticed if its hint is lost.
pub(super) const RECHECK: Duration = Duration::from_secs(2);

/// Who waits for which key.
#[derive(Default)]
pub(super) struct Hints(Mutex<HashMap<Vec<u8>, watch::Sender<()>>>);

impl Hints {
    pub(super) fn about(&self, key: &[u8]) -> watch::Receiver<()> {
        self.0.lock().entry(key.to_vec()).or_default().subscribe()
    }

    pub(super) fn give(&self, key: &[u8]) {
        if let Some(sender) = self.0.lock().get(key) {
            sender.send_replace(());
        }
    }
}

pub(super) async fn until_changed<Read: Future<Output = Result<Snapshot, Error>>>(
    seen: Revision,
    mut hints: Option<watch::Receiver<()>>,
    interval: Duration,
    read: impl Fn() -> Read,
) -> Result<Snapshot, Error> {
    loop {
        let snapshot = read().await?;
        if snapshot.revision != seen {
            return Ok(snapshot);
        }
        match &mut hints {
            Some(hints) => _ = tokio::time::timeout(interval, hints.changed()).await,
            None => tokio::time::sleep(interval).await,
        }
    }
}
