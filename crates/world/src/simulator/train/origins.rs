//! Where in a history free runs start.

use std::ops::Range;

use crate::data::{FOLDS, Training};
use crate::numeric::{LANES, scattered};
use crate::simulator::run::Batch;

/// A run is this share of the history long, so that the last fold holds several.
const RUNS_IN_A_HISTORY: usize = 16;
/// At least enough rows to show more than one step does, and at most a day of quarter hours.
const ROWS: Range<usize> = 4..96;
/// Runs overlap, so more origins than this teach little more.
const MOST_ORIGINS: usize = 1024;
/// The batches of runs by which a response is judged.
const JUDGED_BATCHES: usize = 3;
/// Rows times channels in the runs of a whole system, which bounds their tapes to 16 MB.
pub(super) const MOST_CELLS: usize = 1 << 18;
/// The rows that a run's first features look back.
const LEAD: usize = 3;

/// The length of the free runs on a history with readings in this many rows.
pub(crate) fn free_run_rows(active_rows: usize) -> usize {
    (active_rows / RUNS_IN_A_HISTORY).clamp(ROWS.start, ROWS.end)
}

pub(super) struct Origins {
    /// The last row before each run, in order.
    pub(super) all: Vec<usize>,
    /// The length of each run.
    pub(super) rows: usize,
    /// How many runs end before the last fold, and how many start before it.
    pub(super) early: usize,
    first_held_out: usize,
}

impl Origins {
    pub(super) fn of(training: &Training) -> Self {
        let rows = free_run_rows(training.active.len());
        let mut all = training.spread(LEAD, MOST_ORIGINS);
        all.retain(|origin| origin + rows < training.calendar.rows());
        let held_out = training.folds[FOLDS - 1].start;
        Self {
            early: all.partition_point(|origin| origin + rows < held_out),
            first_held_out: all.partition_point(|origin| origin + 1 < held_out),
            all,
            rows,
        }
    }

    /// Batches from the last fold. None if it is too short for a run.
    pub(super) fn held_out(&self) -> Vec<Batch> {
        Self::spread_over(self.first_held_out..self.all.len(), JUDGED_BATCHES)
    }

    /// As many such batches as a run of this many channels at once has room for.
    pub(super) fn held_out_for(&self, channels: usize) -> Vec<Batch> {
        let batches = MOST_CELLS / (channels * self.rows).max(1);
        Self::spread_over(
            self.first_held_out..self.all.len(),
            batches.clamp(1, JUDGED_BATCHES),
        )
    }

    /// Batches from the whole history.
    pub(super) fn throughout(&self) -> Vec<Batch> {
        Self::spread_over(0..self.all.len(), JUDGED_BATCHES)
    }

    /// This many batches, spread evenly over some of the origins, unless there are none.
    pub(super) fn spread_over(origins: Range<usize>, batches: usize) -> Vec<Batch> {
        let pick = |run: usize| {
            let share = (run as f64 + scattered(run)) / (batches * LANES) as f64;
            origins.start + (share * origins.len() as f64) as usize
        };
        let batch = |batch: usize| std::array::from_fn(|lane| pick(batch * LANES + lane));
        let count = if origins.is_empty() { 0 } else { batches };
        (0..count).map(batch).collect()
    }
}
