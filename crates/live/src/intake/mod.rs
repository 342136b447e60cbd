//! The one way in: readings are dated and stored, and only then passed on and acknowledged.

mod journal;
mod past;
mod receipt;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gemelo_series::{Reading, Span, Time};
use gemelo_store::Origin;
use gemelo_twin::Filter;
use parking_lot::Mutex;
pub use receipt::Receipt;

use crate::LiveError;
use crate::board::Board;
use crate::clock::Clock;
use crate::forecasts::Forecasts;
use crate::guard::Claims;
use crate::health::Health;
use crate::storage::Storage;
use journal::Journal;

/// A reading that is older than this on arrival was brought by someone, and is never folded.
const BROUGHT: Span = Span::DAY;

/// What the memory `readings` holds. It changes whenever there is something for the codelets to look at.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Bell {
    batches: u64,
    time: Time,
    rings: u64,
}

pub(crate) struct Intake {
    storage: Arc<Storage>,
    clock: Arc<Clock>,
    health: Arc<Health>,
    claims: Arc<Claims>,
    forecasts: Arc<Forecasts>,
    filter: Filter,
    bell: Board<Bell>,
    journal: Mutex<Journal>,
    /// While a source is fetching the past, the share of it that it has.
    importing: Mutex<Option<f64>>,
    rings: AtomicU64,
    past_changes: AtomicU64,
    uploads: AtomicU64,
    readings: AtomicU64,
    malformed: AtomicU64,
    redated: AtomicU64,
}

impl Intake {
    pub(crate) fn new(
        storage: Arc<Storage>,
        clock: Arc<Clock>,
        health: Arc<Health>,
        claims: Arc<Claims>,
        forecasts: Arc<Forecasts>,
        filter: Filter,
        bell: Board<Bell>,
    ) -> Self {
        Self {
            storage,
            clock,
            health,
            claims,
            forecasts,
            filter,
            bell,
            journal: Mutex::default(),
            importing: Mutex::default(),
            rings: 0.into(),
            past_changes: 0.into(),
            uploads: 0.into(),
            readings: 0.into(),
            malformed: 0.into(),
            redated: 0.into(),
        }
    }

    /// Stores readings and passes them on. One that is dated before `earliest`, or in the future, comes from a wrong
    /// clock and is dated now. With `deliveries`, whose sender waits to forget them, they are on the disk on return.
    pub(crate) async fn put(
        &self,
        mut readings: Vec<Reading>,
        deliveries: &[u64],
        earliest: Time,
    ) -> Result<Receipt, LiveError> {
        readings.retain(|reading| self.wants(&reading.signal));
        let mut receipt = Receipt::default();
        let future = self.clock.future();
        // A source's clock is a better guess than ours while that is in doubt.
        let credible = earliest..if self.clock.is_in_doubt() {
            Time(i64::MAX)
        } else {
            future
        };
        for reading in readings
            .iter_mut()
            .filter(|reading| !credible.contains(&reading.time))
        {
            receipt.note_misdated(reading);
            reading.time = self.clock.stamp();
        }
        self.claims.attribute(&mut readings);
        self.record_forecasts(&readings)?;
        let is_brought = readings
            .iter()
            .any(|reading| future - reading.time > BROUGHT);
        self.pass_on(
            &readings,
            deliveries,
            if is_brought {
                Origin::Brought
            } else {
                Origin::Live
            },
            &mut receipt,
        )?;
        self.ring().await;
        if !deliveries.is_empty() {
            self.storage.sync()?;
        }
        Ok(receipt)
    }

    /// Stores readings of a replay, whose times are as they stand, and passes them on.
    pub(crate) fn put_replayed(&self, mut readings: Vec<Reading>) -> Result<(), LiveError> {
        readings.retain(|reading| self.wants(&reading.signal));
        self.pass_on(&readings, &[], Origin::Brought, &mut Receipt::default())
    }

    /// Whether the configuration lets a signal in.
    pub(crate) fn wants(&self, signal: &str) -> bool {
        self.filter.keeps(signal)
    }

    /// The batches from a number on, unless some of them are gone; and the number of the next.
    pub(crate) fn batches_since(&self, number: Option<u64>) -> (Option<Vec<Arc<[Reading]>>>, u64) {
        let journal = self.journal.lock();
        (
            number.and_then(|number| journal.since(number)),
            journal.end(),
        )
    }

    /// Wakes the codelets, and returns how often that has been done.
    pub(crate) async fn ring(&self) -> u64 {
        let rings = self.rings.fetch_add(1, Ordering::SeqCst) + 1;
        let batches = self.journal.lock().end();
        // The memory is in this process, and cannot fail.
        _ = self
            .bell
            .set(&Bell {
                batches,
                time: self.clock.now(),
                rings,
            })
            .await;
        rings
    }

    pub(crate) fn rings(&self) -> u64 {
        self.rings.load(Ordering::SeqCst)
    }

    /// The live readings that were stored since the start.
    pub(crate) fn readings(&self) -> u64 {
        self.readings.load(Ordering::Relaxed)
    }

    /// The messages and readings that were not.
    pub(crate) fn malformed(&self) -> u64 {
        self.malformed.load(Ordering::Relaxed)
    }

    pub(crate) fn count_malformed(&self) {
        self.malformed.fetch_add(1, Ordering::Relaxed);
    }

    /// Brings the forecasts that are signals of their own up to the time of these readings.
    fn record_forecasts(&self, readings: &[Reading]) -> Result<(), LiveError> {
        let Some(newest) = readings.iter().map(|reading| reading.time).max() else {
            return Ok(());
        };
        self.forecasts.record_until(newest, |mut values| {
            values.retain(|value| self.wants(&value.signal));
            self.pass_on(&values, &[], Origin::Live, &mut Receipt::default())
        })
    }

    fn pass_on(
        &self,
        readings: &[Reading],
        deliveries: &[u64],
        origin: Origin,
        receipt: &mut Receipt,
    ) -> Result<(), LiveError> {
        self.storage.write(|writer| {
            let stored = receipt.count(writer.append(readings, deliveries, origin)?);
            self.journal.lock().push(stored);
            Ok(())
        })?;
        self.readings
            .fetch_add(receipt.stored as u64, Ordering::Relaxed);
        self.tell_of_trouble(receipt);
        Ok(())
    }

    /// Tells the owner of readings that were not stored as they came, ever more rarely.
    fn tell_of_trouble(&self, receipt: &Receipt) {
        if has_doubled(&self.malformed, receipt.misfits.count) {
            tracing::warn!("{}", receipt.misfits);
        }
        if has_doubled(&self.redated, receipt.redated)
            && let Some(note) = receipt.clock_note()
        {
            self.health.note("a device's clock", note);
        }
    }
}

/// Adds to a counter, and says whether it has passed a power of two.
fn has_doubled(counter: &AtomicU64, more: usize) -> bool {
    let before = counter.fetch_add(more as u64, Ordering::Relaxed);
    before.checked_ilog2() != (before + more as u64).checked_ilog2()
}
