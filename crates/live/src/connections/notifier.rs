//! Tells of a new alarm in the log, at the webhook and through every sink.

use std::sync::Arc;
use std::time::Duration;

use gemelo_codelets::Backoff;
use gemelo_connect::{Alert, ConnectError};
use gemelo_series::{Span, Time};
use gemelo_twin::Secret;
use gemelo_world::Alarm;
use serde_json::json;

use super::Sinks;
use crate::health::Health;
use crate::tasks::Tasks;

/// A delivery is tried for this long, which outlasts a restart of Home Assistant.
const PATIENCE: Duration = Duration::from_secs(600);
/// In a cluster, an alarm that is older than this many steps has been told of by the node that ran the detector before.
const FRESH_STEPS: i64 = 2;

pub(crate) struct Notifier {
    pub(crate) sinks: Arc<Sinks>,
    pub(crate) health: Arc<Health>,
    pub(crate) tasks: Tasks,
    pub(crate) webhook: Option<Secret>,
    pub(crate) is_in_cluster: bool,
}

impl Notifier {
    pub(crate) fn tell_of(&self, alarm: &Alarm, now: Time, step: Span) {
        if self.is_in_cluster && now - alarm.raised > step * FRESH_STEPS {
            return;
        }
        let text = format!(
            "{}, since {}. {}",
            alarm.headline(),
            alarm.start,
            alarm.text()
        );
        tracing::warn!(signal = alarm.signal, "alarm: {text}");
        if let Some(Secret(address)) = self.webhook.clone() {
            let body = json!({ "text": text, "alarm": alarm });
            self.insist("webhook", move || {
                let address = address.clone();
                let body = body.clone();
                async move { gemelo_connect::post(&address, &body).await.map(|()| true) }
            });
        }
        let alert = Alert {
            text,
            alarm: json!(alarm),
        };
        for name in self.sinks.names() {
            let sinks = self.sinks.clone();
            let alert = alert.clone();
            self.insist("notifications", move || {
                let sink = sinks.get(&name);
                let alert = alert.clone();
                async move { sink.ok_or(ConnectError::NotConnected)?.alert(&alert).await }
            });
        }
    }

    /// `deliver` says whether its way of telling is one that the part's health is about.
    fn insist<Delivery>(&self, part: &'static str, deliver: impl Fn() -> Delivery + Send + 'static)
    where
        Delivery: Future<Output = Result<bool, ConnectError>> + Send,
    {
        let health = self.health.clone();
        let attempts = async move {
            let mut backoff = Backoff::default();
            loop {
                match deliver().await {
                    Ok(true) => return health.report(part, None),
                    Ok(false) => return,
                    // The connection has its own place in the twin's health.
                    Err(ConnectError::NotConnected) => {}
                    Err(error) => health.report(part, Some(error.to_string())),
                }
                backoff.wait().await;
            }
        };
        self.tasks
            .spawn(async { _ = tokio::time::timeout(PATIENCE, attempts).await });
    }
}
