//! Bounds the store. Age is counted in the time that the twin has run since a reading arrived, so neither a wrong clock
//! nor a wrong date can make anything old.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gemelo_codelets::Step;
use gemelo_series::{Span, Time, plural};
use gemelo_twin::LiveSettings;

use super::clock::Clock;
use super::connections::camera::EVENTS;
use super::forecasts::Forecasts;
use super::guard::ACTIONS;
use super::health::Health;
use super::incidents::Incidents;
use super::storage::Storage;
use super::wiring::Part;
use crate::LiveError;

/// Live readings are kept in full for a year and a month, so that the twin has seen each season at its own step.
const FOLD_AFTER: Span = Span(400 * Span::DAY.0);
/// The store is told this often how long the twin has run. More often would wear a memory card for nothing.
const TICK: Span = Span(10 * Span::MINUTE.0);
/// The work of one step, after which live readings have the store to themselves for a second.
const SHIFT: Duration = Duration::from_millis(200);

pub(super) struct Housekeeper {
    storage: Arc<Storage>,
    clock: Arc<Clock>,
    health: Arc<Health>,
    incidents: Arc<Incidents>,
    forecasts: Arc<Forecasts>,
    fold_after: Span,
    retention: Option<Span>,
    /// The uptime up to which the store has aged.
    counted: Span,
    may_have_work: bool,
    deleted: usize,
}

impl Housekeeper {
    pub(super) fn new(
        storage: Arc<Storage>,
        clock: Arc<Clock>,
        health: Arc<Health>,
        incidents: Arc<Incidents>,
        forecasts: Arc<Forecasts>,
        settings: &LiveSettings,
    ) -> Self {
        Self {
            counted: clock.uptime(),
            storage,
            clock,
            health,
            incidents,
            forecasts,
            fold_after: settings.fold_after.unwrap_or(FOLD_AFTER),
            retention: settings.retention,
            may_have_work: true,
            deleted: 0,
        }
    }

    /// Does one piece of what is due, and says whether there was one.
    fn work(&mut self) -> Result<bool, LiveError> {
        if let Some(retention) = self.retention
            && let Some(deleted) = self.storage.write(|writer| writer.forget(retention))?
        {
            self.deleted += deleted;
            return Ok(true);
        }
        Ok(self
            .storage
            .write(|writer| writer.fold(self.fold_after))?
            .is_some())
    }

    /// Deletes the records from before the oldest reading that is left.
    fn forget_records(&self) -> Result<(), LiveError> {
        let Some(oldest) = self
            .storage
            .read(|writer| writer.reader().first_from(Time(i64::MIN)))?
        else {
            return Ok(());
        };
        self.incidents.forget(oldest)?;
        self.storage.write(|writer| {
            writer.forget_records(ACTIONS, oldest, &[])?;
            writer.forget_records(EVENTS, oldest, &[])
        })
    }

    fn tell(&self) -> Result<(), LiveError> {
        if let Some(folded) = self.storage.read(|writer| writer.reader().folded())? {
            let note = format!(
                "Live readings up to {} are folded into hourly means and changes of state, which spares {}. \
                 Uploaded ones are kept as they came.",
                folded.until,
                plural(folded.readings, "reading")
            );
            self.health.note("folding", note);
        }
        if let Some(retention) = self.retention.filter(|_| self.deleted > 0) {
            let deleted = plural(self.deleted, "reading");
            let note = format!(
                "Since the start, {deleted} that came over {retention} ago went, as `retention` asks."
            );
            self.health.note("retention", note);
        }
        Ok(())
    }
}

impl Part for Housekeeper {
    fn step(&mut self, _: &mut Step) -> Result<(), LiveError> {
        let uptime = self.clock.uptime();
        if uptime >= self.counted + TICK {
            self.storage
                .write(|writer| writer.grow_older(Span(uptime.0 - self.counted.0)))?;
            self.counted = uptime;
            self.may_have_work = true;
            self.forecasts.forget()?;
        }
        let begun = Instant::now();
        while self.may_have_work && (begun.elapsed() < SHIFT || self.clock.manual().is_some()) {
            self.may_have_work = self.work()?;
            if !self.may_have_work {
                if self.deleted > 0 {
                    self.forget_records()?;
                }
                self.tell()?;
            }
        }
        Ok(())
    }
}
