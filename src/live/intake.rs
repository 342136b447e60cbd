//! The one way in: readings are stored, and only then passed on and acknowledged.

use std::sync::atomic::Ordering;

use gemelo_codelets::Backoff;
use gemelo_series::plural;
use gemelo_store::{MOST_SIGNALS, Misfits, StoreError, Writer};
use serde_json::json;

use super::Live;
use crate::{Cause, Datum, Error, History, Reading, Span, Time};

/// A change this soon after the twin's command is its result, or else someone's objection.
pub(super) const ANSWER: Span = Span(30 * Span::SECOND.0);

impl Live {
    /// Stores readings and passes them on. Returns those that the store does not take. If they came with the digests of
    /// `deliveries`, whose sender waits to forget them, they are on the disk by then.
    ///
    /// # Errors
    /// If the store cannot be written; then none is stored.
    pub async fn put(&self, mut readings: Vec<Reading>, deliveries: Vec<u64>) -> Result<Misfits, Error> {
        readings.retain(|reading| self.filter.keeps(&reading.signal));
        self.attribute(&mut readings);
        let unfit = self.write(|writer| {
            let (stored, unfit) = writer.append(&readings, &deliveries)?;
            self.counters.readings.fetch_add(stored.len() as u64, Ordering::Relaxed);
            self.journal.lock().push(stored);
            Ok(unfit)
        })?;
        self.count(&unfit);
        self.tick().await;
        if deliveries.is_empty() { Ok(unfit) } else { self.sync().map(|()| unfit) }
    }

    /// Counts readings that were not stored, and logs them ever more rarely.
    fn count(&self, unfit: &Misfits) {
        let before = self.counters.malformed.fetch_add(unfit.count as u64, Ordering::Relaxed);
        if before.checked_ilog2() != (before + unfit.count as u64).checked_ilog2() {
            tracing::warn!("{unfit}");
        }
    }

    /// Returns once all that is stored would survive a power cut.
    pub(crate) fn sync(&self) -> Result<(), Error> {
        self.write(|writer| writer.sync())
    }

    /// [`Live::put`], trying until it works. Nothing is acknowledged meanwhile, so the source keeps what it has.
    pub(super) async fn put_patiently(&self, readings: Vec<Reading>, deliveries: Vec<u64>) {
        let mut backoff = Backoff::default();
        while self.put(readings.clone(), deliveries.clone()).await.is_err() {
            backoff.wait().await;
        }
    }

    /// Stores readings from the past, which nothing acts on. Call [`Live::past_has_changed`] after the last.
    pub(super) fn put_past(&self, mut readings: Vec<Reading>) -> Result<Misfits, Error> {
        readings.retain(|reading| self.filter.keeps(&reading.signal));
        let mut unfit = Misfits::default();
        for part in readings.chunks(5000) {
            unfit.add(self.write(|writer| writer.append(part, &[]))?.1);
        }
        self.count(&unfit);
        Ok(unfit)
    }

    pub(super) fn past_has_changed(&self) {
        self.journal.lock().interrupt();
        self.wake_learner();
    }

    /// Adds a history to the store, and learns from it if there is no twin or it gives a better one. Returns the readings
    /// that the store does not take.
    ///
    /// # Errors
    /// If the store cannot be written, or has no room for all the signals; then it is left as it was.
    pub fn import(&self, history: &History) -> Result<Misfits, Error> {
        let (new, room) = self.write(|writer| {
            let is_new = |name: &str| self.filter.keeps(name) && writer.about(name).is_none();
            Ok((history.series.iter().filter(|series| is_new(&series.name)).count(), writer.room()))
        })?;
        if new > room {
            return Err(Error::Config(format!(
                "the history has {}, and the store has room for {room} more of its {MOST_SIGNALS}; \
                 leave some out, or choose among them with `include`",
                plural(new, "new signal")
            )));
        }
        self.describe(history)?;
        let mut unfit = Misfits::default();
        for series in &history.series {
            for first in (0..series.times.len()).step_by(50_000) {
                unfit.add(self.put_past(
                    (first..series.times.len().min(first + 50_000)).map(|at| series.reading(at)).collect(),
                )?);
            }
        }
        self.past_has_changed();
        self.sync().map(|()| unfit)
    }

    pub(super) fn describe(&self, history: &History) -> Result<(), Error> {
        history.series.iter().filter(|series| self.filter.keeps(&series.name)).try_for_each(|series| {
            self.write(|writer| {
                writer.describe(&series.name, |about| {
                    (about.entity, about.kind) =
                        (series.entity.clone().or(about.entity.take()), series.kind.or(about.kind));
                    about.hourly_until =
                        series.hourly.checked_sub(1).map(|last| series.times[last]).or(about.hourly_until);
                    about.recording = series.recording;
                })
            })
        })
    }

    /// Runs something on the store's writer, and reports when that starts or stops failing.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&mut Writer) -> Result<T, StoreError>) -> Result<T, Error> {
        let result = tokio::task::block_in_place(|| work(&mut self.writer.lock()));
        self.report("store", result.as_ref().err().map(ToString::to_string));
        Ok(result?)
    }

    /// The time for a reading that brings none: now, but later than any given before.
    pub(crate) fn stamp(&self) -> Time {
        let now = self.now().0;
        Time(
            now.max(
                self.last_stamp
                    .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |last| Some(now.max(last + 1)))
                    .unwrap_or(now)
                    + 1,
            ),
        )
    }

    /// Wakes the codelets that follow the readings.
    pub(super) async fn tick(&self) {
        let news = json!({ "batches": self.journal.lock().end(), "time": self.now() });
        self.tell("readings", news).await;
    }

    /// Marks what the twin's own commands caused, since sources cannot be relied on to.
    fn attribute(&self, readings: &mut [Reading]) {
        let claims = self.claims.borrow().clone();
        for reading in readings
            .iter_mut()
            .filter(|reading| !matches!(reading.cause, Cause::Restart | Cause::Retained | Cause::Automation))
        {
            let Some((_, value)) = claims
                .get(&reading.signal)
                .filter(|(time, _)| (Span(-Span::SECOND.0)..ANSWER).contains(&(reading.time - *time)))
            else {
                continue;
            };
            reading.cause = match &reading.value {
                Datum::Word(word) if !word.eq_ignore_ascii_case(value) && !word.ends_with("ing") => Cause::Override,
                Datum::Number(number) if [0.0, 1.0].contains(number) && value.parse() != Ok(*number) => Cause::Override,
                _ => Cause::Twin,
            };
        }
    }
}
