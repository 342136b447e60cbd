//! The twin's end of a source: the same for every protocol.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use async_trait::async_trait;
use gemelo_codelets::Backoff;
use gemelo_connect::{ConnectError, Description, Event, Forecast, Inlet, LONGEST_DELAY, Sink};
use gemelo_series::{Datum, Period, Reading, Recording, Span, Time};
use parking_lot::Mutex;

use super::Sinks;
use crate::LiveError;
use crate::clock::Clock;
use crate::forecasts::Forecasts;
use crate::guard::Switchboard;
use crate::health::Health;
use crate::intake::Intake;
use crate::storage::{Slot, Storage};

/// The zone, and the latitude and longitude, that a source has given.
pub(crate) const PLACE: Slot<(Option<String>, Option<[f64; 2]>)> = Slot::new("home");
/// Home Assistant is the one source with a history of its own.
const BOOKMARK: Slot<Time> = Slot::new("followed");

/// The parts that a source reaches.
#[derive(Clone)]
pub(crate) struct Wires {
    pub(crate) clock: Arc<Clock>,
    pub(crate) health: Arc<Health>,
    pub(crate) storage: Arc<Storage>,
    pub(crate) intake: Arc<Intake>,
    pub(crate) forecasts: Arc<Forecasts>,
    pub(crate) switchboard: Arc<Switchboard>,
    pub(crate) sinks: Arc<Sinks>,
}

pub(super) struct SourceInlet {
    name: String,
    wires: Wires,
    is_importing: AtomicBool,
    /// How often the clock had jumped when the bookmark was last moved.
    jumps: AtomicU64,
    /// For each key, its signal's name in the store. It is read when the source asks for the keys.
    names: Mutex<HashMap<String, String>>,
}

impl SourceInlet {
    pub(super) fn new(name: String, wires: Wires, has_history: bool) -> Self {
        wires.health.connecting(&name);
        let inlet = Self {
            name,
            wires,
            is_importing: false.into(),
            jumps: 0.into(),
            names: Mutex::default(),
        };
        if has_history {
            inlet.import(0.0);
        }
        inlet
    }

    fn import(&self, share: f64) {
        self.is_importing.store(true, Ordering::SeqCst);
        self.wires.intake.set_importing(Some(share));
    }

    fn miss_forecast(&self, reason: impl std::fmt::Display) {
        let note = format!("A forecast was not taken: {reason}.");
        self.wires.health.note("forecasts", note);
    }

    fn end_import(&self) {
        if self.is_importing.swap(false, Ordering::SeqCst) {
            self.wires.intake.past_has_changed();
            self.wires.intake.set_importing(None);
        }
    }
}

#[async_trait]
impl Inlet for SourceInlet {
    fn stamp(&self) -> Time {
        self.wires.clock.stamp()
    }

    fn connected(&self, sink: Option<Arc<dyn Sink>>) {
        self.end_import();
        if let Some(sink) = sink {
            self.wires.sinks.attach(&self.name, sink);
        }
        self.wires.health.report(&self.name, None);
    }

    fn disconnected(&self, error: &ConnectError) {
        self.end_import();
        self.wires.sinks.detach(&self.name);
        self.wires
            .health
            .report(&self.name, Some(format!("{error}; trying again")));
    }

    /// Tries until it works. Nothing is acknowledged meanwhile, so the source keeps what it has.
    async fn put(&self, readings: Vec<Reading>, deliveries: Vec<u64>) {
        let earliest = self.wires.clock.now() - LONGEST_DELAY;
        let mut backoff = Backoff::default();
        while self
            .wires
            .intake
            .put(readings.clone(), &deliveries, earliest)
            .await
            .is_err()
        {
            backoff.wait().await;
        }
    }

    fn put_past(&self, readings: Vec<Reading>) -> Result<(), ConnectError> {
        Ok(self.wires.intake.put_past(readings)?)
    }

    fn put_statistics(&self, hours: Vec<Reading>) -> Result<(), ConnectError> {
        if let Some(last) = hours.last() {
            let storage = &self.wires.storage;
            storage.write(|writer| {
                writer.describe(&last.signal, |about| about.hourly_until = Some(last.time))
            })?;
        }
        self.put_past(hours)
    }

    fn put_forecast(&self, mut forecast: Forecast) -> Result<(), ConnectError> {
        let storage = &self.wires.storage;
        let first_name = storage.read(|writer| writer.reader().named_now(&forecast.signal))?;
        forecast.signal = first_name.unwrap_or(forecast.signal);
        match self.wires.forecasts.put(vec![forecast]) {
            Err(refusal @ (LiveError::IssuedAhead { .. } | LiveError::NoRoomForForecast(_))) => {
                self.miss_forecast(refusal);
                Ok(())
            }
            result => Ok(result.map(drop)?),
        }
    }

    fn has_delivery(&self, digest: u64) -> Result<bool, ConnectError> {
        Ok(self
            .wires
            .storage
            .read(|writer| writer.has_delivery(digest))?)
    }

    fn last_value(&self, signal: &str) -> Result<Option<Datum>, ConnectError> {
        let end = self.wires.clock.future();
        let series = self.wires.storage.read(|writer| {
            writer.reader().series(
                signal,
                Period {
                    start: end - Span(1),
                    end,
                },
            )
        })?;
        Ok(
            series
                .and_then(|series| Some(series.reading(series.times.len().checked_sub(1)?).value)),
        )
    }

    fn register(
        &self,
        Description {
            name,
            key,
            entity,
            kind,
        }: Description,
    ) -> Result<Option<String>, ConnectError> {
        let first_name = key
            .as_ref()
            .and_then(|key| self.names.lock().get(key).cloned())
            .unwrap_or(name.clone());
        if !self.wires.intake.wants(&first_name) {
            return Ok(None);
        }
        self.wires.storage.write(|writer| {
            writer.describe(&first_name, |about| {
                about.key = key;
                about.alias = Some(name);
                about.recording = Recording::Changes;
                about.entity = entity;
                about.kind = kind;
            })
        })?;
        Ok(Some(first_name))
    }

    fn keys(&self) -> Result<Vec<String>, ConnectError> {
        let signals = self
            .wires
            .storage
            .read(|writer| writer.reader().signals())?;
        let mut names = self.names.lock();
        *names = signals
            .into_iter()
            .filter_map(|(name, about)| Some((about.key?, name)))
            .collect();
        Ok(names.keys().cloned().collect())
    }

    fn bookmark(&self) -> Result<Option<Time>, ConnectError> {
        Ok(self.wires.storage.get(&BOOKMARK)?)
    }

    fn set_bookmark(&self, time: Time) -> Result<(), ConnectError> {
        // What lay in the future by a clock that was behind has been left out, and a new connection fetches it.
        let jumps = self.wires.clock.jumps();
        if self.jumps.swap(jumps, Ordering::SeqCst) != jumps
            && !self.is_importing.load(Ordering::SeqCst)
        {
            return Err(LiveError::ClockWasSet.into());
        }
        Ok(self
            .wires
            .storage
            .set(&BOOKMARK, &time.min(self.wires.clock.now()))?)
    }

    async fn tell(&self, event: Event) {
        // What cannot be saved here is the problem of the controls or of the store, and not the connection's.
        match event {
            Event::Pause(true) => self.wires.switchboard.pause().await,
            Event::Pause(false) => {
                _ = self
                    .wires
                    .switchboard
                    .change(|controls| controls.paused = false)
                    .await
            }
            Event::NewListener => self.wires.sinks.welcome_listener(),
            Event::Malformed => self.wires.intake.count_malformed(),
            Event::NoForecast(reason) => self.miss_forecast(reason),
            Event::Importing(share) => self.import(share),
            Event::Place { zone, location } => {
                _ = self.wires.storage.set(&PLACE, &(Some(zone), location))
            }
        }
    }
}
