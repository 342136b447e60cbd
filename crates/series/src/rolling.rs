//! A frame that grows as readings come in, with the rows that laying out the whole history would give.

use crate::resample::{Resampler, counted};
use crate::signal::as_words;
use crate::{Cause, Column, Frame, Grid, Kind, Recording, Sampling, Series, Signal, Span, Time};

/// How many earlier totals a meter's count depends on.
const METER_ROWS: usize = 16;

/// A signal with more states than this sends free text, which is not kept.
const MOST_STATES: usize = 8 * crate::kind::MAX_STATES;

/// The latest complete rows, and the readings that the coming ones need.
#[derive(Clone, Debug)]
pub struct Rolling {
    signals: Vec<Signal>,
    /// Each signal's readings in its own terms, from the last before the open row on.
    tails: Vec<Series>,
    frame: Frame,
}

impl Rolling {
    /// Its first row will be the one that `time` counts toward, on the steps of `grid`.
    pub fn new(signals: &[Signal], grid: Grid, time: Time) -> Self {
        let grid = Grid {
            start: grid.start + grid.step * grid.row_of(time),
            rows: 0,
            ..grid
        };
        let frame = Frame {
            grid,
            columns: signals
                .iter()
                .map(|signal| Column::empty(signal, 0))
                .collect(),
            notes: Vec::new(),
        };
        Self {
            signals: signals.to_vec(),
            tails: vec![Series::default(); signals.len()],
            frame,
        }
    }

    /// The complete rows.
    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    /// Takes readings of the signal at a position. Any that are older than its last, or repeat it, are passed over, and
    /// so is a sample of unknown age.
    pub fn push(&mut self, at: usize, series: &Series) {
        let signal = &self.signals[at];
        let tail = &mut self.tails[at];
        // One reading alone may share no state with those that were learned.
        let is_switch_of_words =
            signal.kind == Kind::OnOff && !signal.states.is_empty() && !series.states.is_empty();
        let as_new_state = || is_switch_of_words.then(|| as_words(series, signal.states.clone()));
        let (mut values, states) = signal
            .decode(series)
            .or_else(as_new_state)
            .unwrap_or_else(|| (vec![f64::NAN; series.values.len()], Vec::new()));
        if signal.kind != Kind::Angle {
            renumber(
                &mut values,
                &states,
                signal.states.len(),
                &mut self.frame.columns[at].states,
            );
        }
        let is_ageless = |at: usize| {
            signal.sampling != Sampling::OnChange && series.causes.get(at) == Some(&Cause::Retained)
        };
        tail.recording = series.recording;
        for (at, (time, value)) in series.times.iter().zip(values).enumerate() {
            let is_news =
                tail.times
                    .last()
                    .zip(tail.values.last())
                    .is_none_or(|(last_time, last_value)| {
                        time > last_time
                            || (time == last_time && value.to_bits() != last_value.to_bits())
                    });
            if is_news && !is_ageless(at) {
                tail.times.push(*time);
                tail.values.push(value);
            }
        }
    }

    /// Completes the rows for which no more readings can come after `now`, and returns them.
    pub fn close(&mut self, now: Time) -> Frame {
        let before = self.frame.grid;
        let rows = usize::try_from(before.row_of(now + Span(1)))
            .unwrap_or(0)
            .saturating_sub(before.rows);
        let grid = Grid {
            start: before.time(before.rows),
            rows,
            ..before
        };
        let silent = vec![false; rows];
        let column = |((signal, tail), known): ((&Signal, &mut Series), &mut Column)| {
            let sampling = signal.sampling;
            let tabular = tail.recording == Recording::Table;
            let readings = Resampler {
                times: &tail.times,
                values: &tail.values,
                sampling,
                tabular,
                grid,
                silent: &silent,
            };
            let column = known.extend(
                signal,
                Column::resampled(signal, readings, known.states.clone()),
            );
            let used = tail
                .times
                .partition_point(|time| *time <= grid.time(rows) - grid.step)
                .saturating_sub(2);
            tail.times.drain(..used);
            tail.values.drain(..used);
            column
        };
        let columns = self
            .signals
            .iter()
            .zip(&mut self.tails)
            .zip(&mut self.frame.columns)
            .filter(|_| rows > 0)
            .map(column)
            .collect();
        self.frame.grid.rows += rows;
        Frame {
            grid,
            columns,
            notes: Vec::new(),
        }
    }

    /// Forgets all but this many of the latest rows.
    pub fn keep(&mut self, rows: usize) {
        let grid = self.frame.grid;
        let old = self.frame.grid.rows.saturating_sub(rows);
        for values in self
            .frame
            .columns
            .iter_mut()
            .flat_map(|column| column.channels.iter_mut().chain([&mut column.values]))
        {
            values.drain(..old);
        }
        self.frame.grid = Grid {
            start: grid.time(old),
            rows: grid.rows - old,
            ..grid
        };
    }

    /// Whether a signal has a value now: its last reading has one, and the next is not overdue.
    pub fn is_heard(&self, at: usize, now: Time) -> bool {
        let last = self.tails[at]
            .times
            .last()
            .zip(self.tails[at].values.last());
        last.is_some_and(|(time, value)| {
            !value.is_nan() && now - *time <= self.signals[at].sampling.patience()
        })
    }

    /// The complete rows, and after them one of each signal's present value.
    pub fn with_present(&self, now: Time) -> Frame {
        let mut frame = self.frame.clone();
        let grid = Grid {
            start: frame.grid.time(frame.grid.rows),
            rows: 1,
            ..frame.grid
        };
        for (at, (signal, known)) in self.signals.iter().zip(&mut frame.columns).enumerate() {
            let value = self.tails[at]
                .values
                .last()
                .copied()
                .filter(|_| self.is_heard(at, now))
                .unwrap_or(f64::NAN);
            let readings = Resampler {
                times: &[grid.start],
                values: &[value],
                sampling: signal.sampling,
                tabular: true,
                grid,
                silent: &[false],
            };
            known.extend(
                signal,
                Column::resampled(signal, readings, known.states.clone()),
            );
            // A meter has counted for only a part of the open row, so its last full count stands in.
            if let (Kind::Meter, [.., last, open]) = (
                signal.kind,
                known
                    .channels
                    .first_mut()
                    .map_or(&mut [][..], Vec::as_mut_slice),
            ) {
                *open = if open.is_nan() { *open } else { *last };
            }
        }
        frame.grid.rows += 1;
        frame
    }
}

/// Makes `values`, which count one series' `states`, count all that have been `heard`. The first `learned` are the same
/// in both.
fn renumber(values: &mut [f64], states: &[String], learned: usize, heard: &mut Vec<String>) {
    if states.len() <= learned {
        return;
    }
    for value in values.iter_mut().filter(|value| **value >= learned as f64) {
        let state = &states[*value as usize];
        if !heard.contains(state) && heard.len() < MOST_STATES {
            heard.push(state.clone());
        }
        *value = heard
            .iter()
            .position(|known| known == state)
            .map_or(f64::NAN, |at| at as f64);
    }
}

impl Column {
    /// Appends the rows that follow, and returns them as they are in that context.
    fn extend(&mut self, signal: &Signal, mut next: Self) -> Self {
        if signal.kind == Kind::Meter {
            let earlier = &self.values[self.values.len().saturating_sub(METER_ROWS)..];
            next.channels[0] = counted(&[earlier, &next.values].concat()).split_off(earlier.len());
        }
        self.values.extend(&next.values);
        for (known, next) in self.channels.iter_mut().zip(&next.channels) {
            known.extend(next);
        }
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_that_was_never_learned_is_a_reading() {
        let hour = |count: i64| Time(0) + Span::HOUR * count;
        for learned in [&["on", "off"][..], &["eco", "auto", "boost"], &["dry"]] {
            let states = learned.iter().copied().cycle();
            let signal = Signal::of(&Series::words("mode", (0..30).map(hour).zip(states)));
            let grid = Grid {
                start: hour(0),
                step: Span::HOUR,
                rows: 30,
            };
            let mut rolling = Rolling::new(&[signal], grid, hour(30));
            for (count, state) in [(30, "jammed"), (31, "wet"), (32, "jammed")] {
                rolling.push(0, &Series::words("mode", [(hour(count), state)]));
                let column = rolling
                    .close(hour(count) + Span::MINUTE * 30)
                    .columns
                    .remove(0);
                assert!(!column.values[0].is_nan(), "{learned:?}");
                assert_eq!(column.states[column.values[0] as usize], state);
            }
        }
    }
}
