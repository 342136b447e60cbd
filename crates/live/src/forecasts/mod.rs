//! Other programs' forecasts, which are kept apart from the readings.
//!
//! A forecast of an outside signal is given to that signal. Any other becomes a signal of its own, `NAME/forecast`,
//! whose history is what had been forecast for each time. So the twin learns how far to trust it.

mod issues;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gemelo_connect::{Forecast, OWN_SIGNAL};
use gemelo_series::{Reading, Role, Span, Time};
use gemelo_store::{StoreError, Writer};
use gemelo_twin::{Config, Filter};
pub(crate) use issues::Issues;
use parking_lot::Mutex;

use crate::LiveError;
use crate::clock::Clock;
use crate::health::Health;
use crate::storage::Storage;
use crate::twins::Twins;

/// The kind of their records.
const FORECASTS: &str = "forecast";
/// The most signals with forecasts: a dozen weather services, and a few tariffs and roofs.
pub(crate) const MOST_FORECAST_SIGNALS: usize = 100;
/// An issue is kept until the readings have gone on for this long after its end, for questions about the last days.
const KEPT: Span = Span(7 * Span::DAY.0);

pub(crate) struct Forecasts {
    storage: Arc<Storage>,
    clock: Arc<Clock>,
    twins: Arc<Twins>,
    filter: Filter,
    /// For a signal, the forecast that the configuration gives it.
    assigned: BTreeMap<String, String>,
    kept: Span,
    state: Mutex<State>,
}

struct State {
    /// By the name of what they forecast.
    issues: BTreeMap<String, Issues>,
    /// The time up to which signals of their own have their history.
    recorded_until: Time,
    /// No issue has a value between that time and this one, so most readings need no look at them.
    next_value: Time,
}

/// What became of a forecast that was handed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reception {
    /// It is in the store.
    Stored,
    /// It says only what an earlier one did, which stays in force.
    Repeat,
    /// The configuration leaves its signal out.
    Unwanted,
}

impl Forecasts {
    /// If the store's forecasts cannot be read, it starts with none and says so.
    pub(crate) fn open(
        storage: Arc<Storage>,
        clock: Arc<Clock>,
        twins: Arc<Twins>,
        health: &Health,
        config: &Config,
    ) -> Result<Self, LiveError> {
        let stored = storage.read(|writer| {
            let all: Vec<Forecast> = writer.reader().records(FORECASTS, u32::MAX)?;
            Ok((all, writer.reader().last_before(clock.future())?))
        });
        let (all, newest) = stored.unwrap_or_else(|error| {
            tracing::error!("{error}");
            let note = "The stored forecasts cannot be read; `gemelo backup` saves those that can.";
            health.note("stored forecasts", note.into());
            Default::default()
        });
        let mut issues = BTreeMap::<String, Issues>::new();
        for forecast in all.into_iter().rev() {
            issues
                .entry(forecast.signal.clone())
                .or_default()
                .add(forecast);
        }
        let recorded_until = newest.unwrap_or(Time(i64::MIN));
        Ok(Self {
            storage,
            clock,
            twins,
            filter: Filter::new(config)?,
            assigned: config.live.forecasts.clone(),
            kept: config.live.retention.map_or(KEPT, |asked| asked.min(KEPT)),
            state: Mutex::new(State {
                issues,
                recorded_until,
                next_value: recorded_until,
            }),
        })
    }

    /// Keeps forecasts, unless one of them must be refused. They are on the disk on return.
    pub(crate) fn put(&self, forecasts: Vec<Forecast>) -> Result<Vec<Reception>, LiveError> {
        let mut state = self.state.lock();
        self.check(&forecasts, &state)?;
        let mut receptions = Vec::new();
        for forecast in forecasts {
            receptions.push(self.keep(forecast, &mut state)?);
        }
        drop(state);
        if receptions.contains(&Reception::Stored) {
            self.storage.sync()?;
        }
        Ok(receptions)
    }

    /// All issues, by the name of what they forecast.
    pub(crate) fn issues(&self) -> BTreeMap<String, Issues> {
        self.state.lock().issues.clone()
    }

    /// The names that a forecast for one of the twin's signals may have, the likeliest first.
    pub(crate) fn names_for<'a>(&'a self, signal: &'a str) -> Vec<&'a str> {
        match self.assigned.get(signal) {
            Some(name) => vec![name],
            None => [signal]
                .into_iter()
                .chain(signal.strip_suffix(OWN_SIGNAL))
                .collect(),
        }
    }

    /// Hands `store` the history of the signals of their own, up to the time of a reading that has come. That history
    /// only ever keeps up with real readings, so it cannot make a dead system look alive.
    pub(crate) fn record_until(
        &self,
        newest: Time,
        store: impl FnOnce(Vec<Reading>) -> Result<(), LiveError>,
    ) -> Result<(), LiveError> {
        let mut state = self.state.lock();
        if state.recorded_until > newest && state.recorded_until >= self.clock.future() {
            // The clock has been set back.
            state.recorded_until = newest;
            state.next_value = newest;
        }
        let until = state.recorded_until.max(newest);
        if state.next_value <= newest {
            let mut readings = Vec::new();
            for (name, issues) in &state.issues {
                let due = issues.fallen_due(state.recorded_until, until);
                if !due.is_empty() && self.is_own_signal(name)? {
                    readings.extend(due.into_iter().map(|(time, value, issue)| Reading {
                        unit: issue.unit.clone(),
                        ..Reading::new(&own_signal(name), time, value.clone())
                    }));
                }
            }
            if !readings.is_empty() {
                readings.sort_by_key(|reading| reading.time);
                store(readings)?;
            }
            let next = state
                .issues
                .values()
                .filter_map(|issues| issues.next_after(until));
            state.next_value = next.min().unwrap_or(Time(i64::MAX));
        }
        state.recorded_until = until;
        Ok(())
    }

    /// Deletes the issues that ended long before the newest reading.
    pub(crate) fn forget(&self) -> Result<(), LiveError> {
        let mut state = self.state.lock();
        let before = state.recorded_until.min(self.clock.now()) - self.kept;
        let all = state.issues.values_mut();
        let expired: Vec<_> = all.flat_map(|issues| issues.expire(before)).collect();
        state.issues.retain(|_, issues| !issues.is_empty());
        self.storage.write(|writer| delete(writer, &expired))
    }

    fn check(&self, forecasts: &[Forecast], state: &State) -> Result<(), LiveError> {
        let mut new = BTreeSet::new();
        for Forecast { signal, issued, .. } in forecasts {
            if *issued >= self.clock.future() {
                return Err(LiveError::IssuedAhead {
                    signal: signal.clone(),
                    issued: *issued,
                });
            }
            if self.wants(signal) && !state.issues.contains_key(signal) {
                new.insert(signal);
            }
            if !new.is_empty() && state.issues.len() + new.len() > MOST_FORECAST_SIGNALS {
                return Err(LiveError::NoRoomForForecast(signal.clone()));
            }
        }
        Ok(())
    }

    fn keep(&self, forecast: Forecast, state: &mut State) -> Result<Reception, LiveError> {
        if !self.wants(&forecast.signal) {
            return Ok(Reception::Unwanted);
        }
        let known = state.issues.get(&forecast.signal);
        if known.is_some_and(|issues| issues.know(&forecast)) {
            return Ok(Reception::Repeat);
        }
        self.storage.write(|writer| {
            writer.put(FORECASTS, &key(&forecast), Some(forecast.issued), &forecast)?;
            state.next_value = state.next_value.min(forecast.start());
            let issues = state.issues.entry(forecast.signal.clone()).or_default();
            delete(writer, &issues.add(forecast))
        })?;
        Ok(Reception::Stored)
    }

    fn wants(&self, name: &str) -> bool {
        self.filter.keeps(name) || self.filter.keeps(&own_signal(name)) || self.is_assigned(name)
    }

    fn is_assigned(&self, name: &str) -> bool {
        self.assigned.values().any(|assigned| assigned == name)
    }

    /// A forecast of a signal that has yet to join the twin waits to see which role that gets.
    fn is_own_signal(&self, name: &str) -> Result<bool, LiveError> {
        let twin = self.twins.current();
        let role = |name: &str| {
            let world = twin.as_ref()?.world();
            let mut signals = world.schema().signals.iter();
            Some(world.role(signals.position(|signal| signal.name == name)?))
        };
        if name.ends_with(OWN_SIGNAL) || role(&own_signal(name)).is_some() {
            return Ok(true);
        }
        match role(name) {
            _ if self.is_assigned(name) => Ok(false),
            Some(role) => Ok(role != Role::Outside),
            None => self.storage.read(|writer| Ok(writer.about(name).is_none())),
        }
    }
}

/// The name under which a forecast is a signal of its own.
fn own_signal(name: &str) -> String {
    format!(
        "{}{OWN_SIGNAL}",
        name.strip_suffix(OWN_SIGNAL).unwrap_or(name)
    )
}

fn key(forecast: &Forecast) -> String {
    format!(
        "{} {} {}",
        forecast.issued,
        forecast.start(),
        forecast.signal
    )
}

fn delete(writer: &Writer, issues: &[Arc<Forecast>]) -> Result<(), StoreError> {
    let mut keys = issues.iter().map(|issue| key(issue));
    keys.try_for_each(|key| writer.forget_record(FORECASTS, &key))
}
