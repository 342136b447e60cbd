//! What the codelets that follow the readings share: a place in the journal, and rows laid out for the twin.

use std::collections::HashMap;
use std::sync::Arc;

use gemelo_codelets::Step;
use gemelo_series::Rolling;

use crate::live::Live;
use crate::{Error, Period, Reading, Recording, Series, Span, Time, Twin};

/// The rows that the models look back over. Their longest memory has faded to a ten-thousandth by then.
pub(super) const WINDOW: usize = 1400;

pub(super) struct Follower {
    pub(super) live: Live,
    name: &'static str,
    next: Option<u64>,
    pub(super) twin: Option<Arc<Twin>>,
    pub(super) now: Time,
}

impl Follower {
    pub(super) fn new(live: Live, name: &'static str) -> Self {
        Self { live, name, next: None, twin: None, now: Time::default() }
    }

    /// The readings since the last call, or `None` if the codelet must start again from the store: at first, with a new
    /// twin, after falling behind, when the past has changed, and when the clock has jumped.
    pub(super) fn news(&mut self, step: &mut Step) -> Option<Vec<Arc<[Reading]>>> {
        let (now, twin, journal) = (self.live.now(), self.live.twin(), self.live.journal.lock());
        let has_jumped =
            self.live.replay_time.is_none() && !(Span::MINUTE * -1..Span::HOUR).contains(&(now - self.now));
        let is_same = twin.as_ref().map(Arc::as_ptr) == self.twin.as_ref().map(Arc::as_ptr) && !has_jumped;
        let batches = self.next.filter(|_| is_same).and_then(|next| journal.since(next));
        (self.next, self.twin, self.now) = (Some(journal.end()), twin, now);
        step.output(&format!("{}-progress", self.name), (journal.end(), now));
        batches
    }
}

/// The twin's signals on its grid.
pub(super) struct Rows {
    pub(super) rolling: Rolling,
    /// Each signal's position, and how it is recorded.
    signals: HashMap<String, (usize, Recording)>,
}

impl Rows {
    /// Holds the store's readings from `start` on, or from its first. No row is complete yet.
    pub(super) fn load(live: &Live, twin: &Twin, start: Time) -> Result<Self, Error> {
        let (reader, world, now) = (live.reader()?, twin.world(), live.now());
        let start =
            reader.extent()?.period.map_or(now + Span(1), |stored| stored.start.clamp(start.min(now), now + Span(1)));
        let mut rows =
            Self { rolling: Rolling::new(&world.schema().signals, world.grid(), start), signals: HashMap::new() };
        for (at, signal) in world.schema().signals.iter().enumerate() {
            let series =
                reader.series(&signal.name, Period { start: start - world.grid().step, end: Time(i64::MAX) })?;
            series.iter().for_each(|series| rows.rolling.push(at, series));
            // What is live is no table, whatever the store was first filled from.
            let recording =
                series.filter(|_| live.replay_time.is_some()).map(|series| series.recording).unwrap_or_default();
            rows.signals.insert(signal.name.clone(), (at, recording));
        }
        Ok(rows)
    }

    pub(super) fn has(&self, signal: &str) -> bool {
        self.signals.contains_key(signal)
    }

    pub(super) fn take(&mut self, reading: &Reading) {
        if let Some(&(at, recording)) = self.signals.get(&reading.signal) {
            self.rolling.push(at, &Series { recording, ..reading.series() });
        }
    }
}
