//! Readings and forecasts from a broker. A message is acknowledged once it is stored.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use async_trait::async_trait;
use gemelo_series::{Cause, Reading};

use super::backlog::Backlog;
use super::session::Message;
use super::sink::MqttSink;
use super::{Broker, Decoder, FORECAST_TOPICS, PAUSE_TOPIC, STATUS_TOPIC, forecast, is_reading};
use crate::{ConnectError, Event, Inlet, LONGEST_DELAY, Source};

/// Where Home Assistant says that it has started.
const HUB_STATUS_TOPIC: &str = "homeassistant/status";

/// A broker as a source. While it is connected, it is a sink too.
pub struct MqttSource {
    broker: Broker,
    client_id: String,
    topics: Vec<String>,
    command_topics: BTreeMap<String, String>,
    decoder: Decoder,
}

impl MqttSource {
    /// Its name among the parts of a twin's health.
    pub const NAME: &str = "mqtt";

    /// The broker keeps messages for `client_id` while we are away. With no `topics` it subscribes to all.
    /// `command_topics` names, for a signal, the topic that takes its bare value.
    pub fn new(
        broker: Broker,
        client_id: String,
        topics: &[String],
        command_topics: BTreeMap<String, String>,
    ) -> Self {
        let topics = match topics {
            [] => vec!["#".to_owned()],
            given => [
                given,
                &[
                    HUB_STATUS_TOPIC.into(),
                    PAUSE_TOPIC.into(),
                    format!("{FORECAST_TOPICS}#"),
                    Backlog::topic(&client_id),
                ],
            ]
            .concat(),
        };
        Self {
            broker,
            client_id,
            topics,
            command_topics,
            decoder: Decoder::default(),
        }
    }

    /// `has_waited` says that the broker queued the message while we were away.
    async fn decode(
        &mut self,
        message: &Message,
        has_waited: bool,
        inlet: &dyn Inlet,
    ) -> Vec<Reading> {
        let arrival = inlet.stamp();
        let Some(mut readings) = self
            .decoder
            .readings(message.topic(), message.payload(), arrival)
        else {
            inlet.tell(Event::Malformed).await;
            return Vec::new();
        };
        for reading in &mut readings {
            let is_dated = (arrival - LONGEST_DELAY..arrival).contains(&reading.time);
            if message.is_retained() || (has_waited && !is_dated) {
                reading.cause = Cause::Retained;
            }
        }
        readings
    }
}

#[async_trait]
impl Source for MqttSource {
    fn name(&self) -> String {
        Self::NAME.into()
    }

    async fn follow(&mut self, inlet: Arc<dyn Inlet>) -> Result<Infallible, ConnectError> {
        let mut session = self
            .broker
            .connect(&self.client_id, &self.topics, STATUS_TOPIC)
            .await?;
        let mut backlog = Backlog::new(&self.client_id, &session);
        session.publisher.retain(STATUS_TOPIC, "online".into());
        let sink = MqttSink {
            publisher: session.publisher.clone(),
            command_topics: self.command_topics.clone(),
        };
        inlet.connected(Some(Arc::new(sink)));
        loop {
            let messages = session.receive().await?;
            let mut readings = Vec::new();
            let mut deliveries = Vec::new();
            for message in &messages {
                let has_waited = backlog.holds(message);
                if let Some(event) = event(message, has_waited) {
                    inlet.tell(event).await;
                }
                match forecast(message.topic(), message.payload(), inlet.stamp()) {
                    Some(Ok(forecast)) => inlet.put_forecast(forecast)?,
                    Some(Err(error)) => {
                        inlet.tell(Event::Malformed).await;
                        inlet.tell(Event::NoForecast(error.to_string())).await;
                    }
                    None => {}
                }
                if !is_reading(message.topic()) || is_stored(message, &*inlet)? {
                    continue;
                }
                for reading in self.decode(message, has_waited, &*inlet).await {
                    // The broker sends what it retains at every connection, and most of it is what the store has.
                    if !message.is_retained()
                        || inlet.last_value(&reading.signal)?.as_ref() != Some(&reading.value)
                    {
                        readings.push(reading);
                    }
                }
                deliveries.extend(message.digest());
            }
            if !readings.is_empty() {
                inlet.put(readings, deliveries).await;
            }
            for message in &messages {
                session.acknowledge(message);
            }
            backlog.acknowledged(&messages, &session);
        }
    }
}

/// An old word to pause still holds. An old word to go on may have been taken back since.
fn event(message: &Message, has_waited: bool) -> Option<Event> {
    match (message.topic(), message.payload()) {
        (HUB_STATUS_TOPIC, b"online") => Some(Event::NewListener),
        (PAUSE_TOPIC, b"OFF") if has_waited || message.is_repeat() => None,
        (PAUSE_TOPIC, payload) if !message.is_retained() => Some(Event::Pause(payload != b"OFF")),
        _ => None,
    }
}

/// Whether the broker repeats a message because our acknowledgement did not reach it.
fn is_stored(message: &Message, inlet: &dyn Inlet) -> Result<bool, ConnectError> {
    match message.digest() {
        Some(digest) if message.is_repeat() => inlet.has_delivery(digest),
        _ => Ok(false),
    }
}
