//! The live twin's connections. Each keeps trying, and says once what is wrong.

mod announce;
mod broker;
mod camera;
mod hub;
pub(super) mod replay;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use gemelo_codelets::Backoff;
use gemelo_connect::home_assistant::{Client, Home};
use gemelo_connect::mqtt::Publisher;
use gemelo_perceive::View;
use parking_lot::Mutex;
use serde_json::json;

use super::{Live, Present};
use crate::{Alarm, Error};

/// What is said of a connection until its first attempt has ended.
pub(crate) const CONNECTING: &str = "connecting";

#[derive(Default)]
pub(crate) struct Connections {
    broker: Mutex<Option<Publisher>>,
    hub: Mutex<Option<(Client, Arc<Home>)>>,
    hub_task: Mutex<Option<tokio::task::AbortHandle>>,
    /// For each stream, whether it gives pictures, and its last picture or spectrogram.
    pub(crate) views: Mutex<BTreeMap<String, (bool, View)>>,
    wants_everything: AtomicBool,
    is_importing: AtomicBool,
}

impl Connections {
    pub(super) fn broker(&self) -> Option<Publisher> {
        self.broker.lock().clone()
    }

    pub(super) fn hub(&self) -> Option<(Client, Arc<Home>)> {
        self.hub.lock().clone()
    }

    /// Whether a listener has come that has not heard all values yet. Asking clears it.
    pub(super) fn wants_everything(&self) -> bool {
        self.wants_everything.swap(false, Ordering::Relaxed)
    }

    pub(super) fn is_importing(&self) -> bool {
        self.is_importing.load(Ordering::Relaxed)
    }
}

impl Live {
    pub(super) fn connect(&self) -> Result<(), Error> {
        broker::start(self)?;
        hub::start(self)?;
        camera::start(self)?;
        self.spawn(announce::serve);
        Ok(())
    }

    /// What a signal's source calls it now.
    pub(crate) fn alias(&self, signal: &str) -> String {
        self.writer.lock().about(signal).and_then(|about| about.alias.clone()).unwrap_or(signal.to_owned())
    }

    pub(super) fn publish<'a>(&self, values: impl Iterator<Item = (&'a String, &'a Present)>) {
        if let Some(broker) = self.connections.broker() {
            values.for_each(|(name, own)| _ = broker.send(&broker::topic(name), json!(own).to_string()));
        }
    }

    /// Tells of a new alarm in the log, at the webhook and in Home Assistant.
    pub(super) fn notify(&self, alarm: &Alarm) {
        if self.replay_time.is_some() {
            return;
        }
        let text = format!("{}: {}, since {}", alarm.signal, alarm.kind, alarm.start);
        tracing::warn!(signal = alarm.signal, "alarm: {text}");
        self.connections
            .broker()
            .into_iter()
            .for_each(|broker| _ = broker.send("gemelo/$alarm", json!(alarm).to_string()));
        if let Some(webhook) = self.config.live.webhook.clone() {
            let body = json!({ "text": text, "alarm": alarm });
            self.spawn(
                |live| async move { live.insist("webhook", || gemelo_connect::post(&webhook.0, None, &body)).await },
            );
        }
        if let Some((client, _)) = self.connections.hub() {
            // Notifications are Markdown, in which a signal's name must stay text.
            let message: String = text.chars().map(|c| if "[]<>`".contains(c) { ' ' } else { c }).collect();
            let service = self.config.live.notify.clone().unwrap_or("persistent_notification.create".into());
            let data = json!({ "title": "gemelo", "message": message });
            self.spawn(|live| async move {
                live.insist("notifications", || client.call_service(&service, data.clone())).await
            });
        }
    }

    /// Tries a delivery for about ten minutes.
    async fn insist<Sent: Future<Output = Result<(), gemelo_connect::ConnectError>>>(
        &self,
        part: &str,
        send: impl Fn() -> Sent,
    ) {
        let mut backoff = Backoff::default();
        let attempts = async {
            while let Err(error) = send().await {
                self.report(part, Some(error.to_string()));
                backoff.wait().await;
            }
            self.report(part, None);
        };
        _ = tokio::time::timeout(Duration::from_secs(600), attempts).await;
    }
}
