//! Readings from Home Assistant: its history and statistics first, then its events, and after a break the gap.
//! Its forecasts are taken beside them.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gemelo_series::{Period, Reading, Span, Time};
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};

use super::forecasts::{Provider, carried, keep_asking};
use super::names::Names;
use super::sink::HubSink;
use super::{Client, Home, Hub};
use crate::{ConnectError, Event, Inlet, Source};

/// States are asked for this far back, which is more than Home Assistant keeps by default.
const STATES_REACH: Span = Span(60 * Span::DAY.0);
/// Statistics are asked for this far back, so that the twin sees every season.
const STATISTICS_REACH: Span = Span(365 * Span::DAY.0);
/// What happened just before we connected reaches the recorder only with its next commit, every five seconds by
/// default. So that minute is asked for again, after each of these waits.
const RECHECKS: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(70)];
/// A day of this many entities stays well under the limit of a message.
const ENTITIES_AT_ONCE: usize = 40;
/// The most events that are stored in one transaction.
const EVENTS_AT_ONCE: usize = 1000;
/// Events after which the home's entities, or its units, may be others.
const REGISTRY_EVENTS: [&str; 2] = ["entity_registry_updated", "core_config_updated"];

/// A Home Assistant as a source. While it is connected, it is a sink too.
pub struct HubSource {
    /// Where it is.
    pub hub: Hub,
    /// The service that tells of alarms, such as `notify.phone`.
    pub notify: String,
}

impl HubSource {
    /// Its name among the parts of a twin's health.
    pub const NAME: &str = "home_assistant";
}

#[async_trait]
impl Source for HubSource {
    fn name(&self) -> String {
        Self::NAME.into()
    }

    async fn follow(&mut self, inlet: Arc<dyn Inlet>) -> Result<Infallible, ConnectError> {
        let (client, events, mut ended) = self.hub.connect().await?;
        let following = async {
            let (connection, caught_up) =
                Connection::catch_up(client.clone(), &self.notify, &*inlet).await?;
            let providers = connection.providers.subscribe();
            // A weather service may take its time, which readings must not wait for.
            tokio::select! {
                failure = connection.follow(events, caught_up) => failure,
                failure = keep_asking(&client, providers, &*inlet) => failure,
            }
        };
        tokio::select! {
            biased;
            Ok(error) = &mut ended => Err(error),
            failure = following => failure,
        }
    }
}

struct Connection<'a> {
    client: Client,
    notify: &'a str,
    inlet: &'a dyn Inlet,
    home: Home,
    names: Names,
    providers: watch::Sender<Vec<(String, Provider)>>,
}

impl<'a> Connection<'a> {
    /// Subscribes, and stores all that has happened up to the time that it returns.
    async fn catch_up(
        client: Client,
        notify: &'a str,
        inlet: &'a dyn Inlet,
    ) -> Result<(Self, Time), ConnectError> {
        let subscription = |kind: &str| json!({ "type": "subscribe_events", "event_type": kind });
        client.call(subscription("state_changed")).await?;
        // A read-only user may not hear all of these, and can do without.
        for kind in REGISTRY_EVENTS.into_iter().chain(["automation_triggered"]) {
            _ = client.call(subscription(kind)).await;
        }
        let (home, states) = Home::ask(&client).await?;
        let names = Names::of(&home, inlet)?;
        let mut connection = Self {
            client,
            notify,
            inlet,
            providers: watch::Sender::new(home.providers()),
            home,
            names,
        };
        let now = inlet.stamp();
        connection.import(now).await?;
        let present = states
            .iter()
            .flat_map(|state| connection.home.present(state))
            .collect();
        inlet.put_past(connection.translate(present)?)?;
        for state in &states {
            connection.take_forecasts(state, &Value::Null, now)?;
        }
        inlet.set_bookmark(now)?;
        connection.offer_sink();
        Ok((connection, now))
    }

    async fn follow(
        mut self,
        mut events: mpsc::Receiver<Value>,
        caught_up: Time,
    ) -> Result<Infallible, ConnectError> {
        let mut batch = Vec::new();
        let mut bookmark = caught_up;
        let mut rechecks = VecDeque::from(RECHECKS.map(|wait| Instant::now() + wait));
        loop {
            let recheck = sleep_until(rechecks.front().copied().unwrap_or_else(Instant::now));
            tokio::select! {
                count = events.recv_many(&mut batch, EVENTS_AT_ONCE) => if count == 0 {
                    // The connection's own task says why it ended.
                    return std::future::pending().await;
                },
                () = recheck, if !rechecks.is_empty() => {
                    rechecks.pop_front();
                    self.import_states(Period { start: caught_up - Span::MINUTE, end: caught_up }).await?;
                    continue;
                }
            }
            if batch.iter().any(|event| {
                REGISTRY_EVENTS
                    .iter()
                    .any(|kind| event["event_type"] == *kind)
            }) {
                self.home = Home::ask(&self.client).await?.0;
                self.names = Names::of(&self.home, self.inlet)?;
                self.offer_sink();
            }
            let arrival = self.inlet.stamp();
            for change in batch.iter().map(|event| &event["data"]) {
                self.take_forecasts(&change["new_state"], &change["old_state"], arrival)?;
            }
            let readings: Vec<Reading> = batch
                .drain(..)
                .flat_map(|event| self.home.changes(&event))
                .collect();
            let providers = self.home.providers();
            if *self.providers.borrow() != providers {
                self.providers.send_replace(providers);
            }
            let newest = readings.last().map_or(bookmark, |reading| reading.time);
            let readings = self.translate(readings)?;
            self.inlet.put(readings, Vec::new()).await;
            if newest - bookmark > Span::MINUTE {
                self.inlet.set_bookmark(newest)?;
                bookmark = newest;
            }
        }
    }

    fn take_forecasts(&self, state: &Value, before: &Value, now: Time) -> Result<(), ConnectError> {
        carried(state, before, now)
            .into_iter()
            .try_for_each(|forecast| self.inlet.put_forecast(forecast))
    }

    fn offer_sink(&self) {
        let sink = HubSink {
            client: self.client.clone(),
            home: self.home.clone(),
            notify: self.notify.to_owned(),
        };
        self.inlet.connected(Some(Arc::new(sink)));
    }

    fn translate(&mut self, readings: Vec<Reading>) -> Result<Vec<Reading>, ConnectError> {
        self.names.translate(readings, &self.home, self.inlet)
    }

    /// Stores what has happened since Home Assistant was last followed, a day at a time.
    async fn import(&mut self, now: Time) -> Result<(), ConnectError> {
        let bookmark = self.inlet.bookmark()?;
        let earliest = now - STATES_REACH;
        // A bookmark that was set under a wrong clock says nothing.
        let start = bookmark
            .filter(|time| *time <= now)
            .map_or(earliest, |time| earliest.max(time - Span::MINUTE));
        let mut first_states = HashMap::new();
        for day in (0..)
            .map(|days| start + Span::DAY * days)
            .take_while(|day| *day <= now)
        {
            self.inlet
                .tell(Event::Importing((day - start).ratio(now - start)))
                .await;
            for (signal, time) in self
                .import_states(Period {
                    start: day,
                    end: day + Span::DAY,
                })
                .await?
            {
                first_states.entry(signal).or_insert(time);
            }
        }
        if bookmark.is_none() {
            self.import_statistics(&first_states, now).await?;
        }
        let location = Some(self.home.location).filter(|location| *location != [0.0; 2]);
        self.inlet
            .tell(Event::Place {
                zone: self.home.zone.clone(),
                location,
            })
            .await;
        Ok(())
    }

    /// Stores the recorder's states of a period. Returns when each signal's first one was.
    async fn import_states(
        &mut self,
        period: Period,
    ) -> Result<HashMap<String, Time>, ConnectError> {
        let ids: Vec<String> = self.home.entities().map(|(id, _)| id.clone()).collect();
        let mut first_states = HashMap::new();
        for some in ids.chunks(ENTITIES_AT_ONCE) {
            let readings = self.home.history(&self.client, some, period).await?;
            for reading in &readings {
                first_states
                    .entry(reading.signal.clone())
                    .or_insert(reading.time);
            }
            self.inlet.put_past(self.translate(readings)?)?;
        }
        Ok(first_states)
    }

    async fn import_statistics(
        &mut self,
        first_states: &HashMap<String, Time>,
        now: Time,
    ) -> Result<(), ConnectError> {
        let measured = self
            .home
            .entities()
            .filter(|(_, registered)| registered.unit.is_some());
        for id in measured.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            let period = Period {
                start: now - STATISTICS_REACH,
                end: first_states.get(&id).copied().unwrap_or(now),
            };
            let hours = self.home.statistics(&self.client, &id, period).await?;
            self.inlet.put_statistics(self.translate(hours)?)?;
        }
        Ok(())
    }
}
