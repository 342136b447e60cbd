//! A frame as the models see it: scaled channels, their holes, and the clock.

mod calendar;
mod channel;
mod dead;
mod glitches;
mod holidays;
mod nights;
mod timetable;
mod track;

use std::collections::HashMap;
use std::ops::Range;

pub(crate) use calendar::{Calendar, DAY_MARKS, Hour, MOST_SLOTS, Rhythm};
pub(crate) use channel::Channel;
pub(crate) use dead::blank_dead_sensors;
pub(crate) use glitches::glitch_note;
pub(crate) use holidays::{Witness, behaves_like, is_witness};
pub(crate) use nights::longest_night;
pub(crate) use timetable::Timetable;
pub(crate) use track::Track;

use crate::numeric::scattered;

/// The number of stretches that a history is cut into. The last is the held-out one that users are told about.
pub(crate) const FOLDS: usize = 5;

/// A history to learn from.
pub(crate) struct Training {
    pub(crate) tracks: Vec<Track>,
    pub(crate) calendar: Calendar,
    /// Consecutive stretches with about as many readings each.
    pub(crate) folds: Vec<Range<usize>>,
    /// The rows in which any signal has a reading.
    pub(crate) active: Vec<usize>,
    /// For a signal's position, the rows whose readings were taken out as faulty.
    pub(crate) withheld: HashMap<usize, Vec<Range<i64>>>,
}

impl Training {
    pub(crate) fn new(tracks: Vec<Track>, calendar: Calendar) -> Self {
        let rows = calendar.rows();
        let mut missing = vec![0; rows];
        tracks
            .iter()
            .flat_map(Track::missing)
            .for_each(|row| missing[row] += 1);
        let active: Vec<usize> = (0..rows)
            .filter(|row| missing[*row] < tracks.len())
            .collect();
        let edge = |fold: usize| {
            active
                .get(active.len() * fold / FOLDS)
                .copied()
                .unwrap_or(rows)
        };
        let folds = (0..FOLDS).map(|fold| edge(fold)..edge(fold + 1)).collect();
        Self {
            folds,
            tracks,
            calendar,
            active,
            withheld: HashMap::new(),
        }
    }

    /// From -1 at the start of the history to 0 at its end and ever after. It takes up the drift of whatever is not
    /// measured, such as the room around a machine, so that the rest of a fit describes the system as it is now. In a
    /// history long enough to show whole days such things come and go, and it is 0 throughout.
    pub(crate) fn age(&self, row: usize) -> f32 {
        if self.calendar.waves.is_empty() {
            row as f32 / self.calendar.rows() as f32 - 1.0
        } else {
            0.0
        }
    }

    /// Some values with NaN in the last fold.
    pub(crate) fn before_last_fold(&self, values: &[f32]) -> Vec<f32> {
        let mut earlier = values.to_vec();
        earlier[self.folds[FOLDS - 1].start..].fill(f32::NAN);
        earlier
    }

    /// At most `most` active rows from `first` on, spread over the history.
    pub(crate) fn spread(&self, first: usize, most: usize) -> Vec<usize> {
        spread(
            &self.active[self.active.partition_point(|row| *row < first)..],
            most,
        )
    }

    /// The same among the rows in which a channel has a reading.
    pub(crate) fn spread_over_readings(&self, channel: usize, most: usize) -> Vec<usize> {
        let present = self.tracks[channel].presence(0);
        let rows: Vec<usize> = (0..present.len())
            .filter(|row| present[*row] > 0.0)
            .collect();
        spread(&rows, most)
    }

    pub(crate) fn fold_of(&self, row: usize) -> usize {
        self.folds
            .partition_point(|fold| fold.end <= row)
            .min(FOLDS - 1)
    }

    /// Whether it has nearly every weekday twice, so that a day's own events can be told from its weekday's.
    pub(crate) fn shows_weekdays(&self) -> bool {
        const FEWEST_DAYS: usize = 13;
        self.calendar.days_among(&self.active) >= FEWEST_DAYS
    }
}

fn spread(rows: &[usize], most: usize) -> Vec<usize> {
    let pick =
        |at: usize| rows[((at as f64 + scattered(at)) * rows.len() as f64 / most as f64) as usize];
    if rows.len() <= most {
        rows.to_vec()
    } else {
        (0..most).map(pick).collect()
    }
}
