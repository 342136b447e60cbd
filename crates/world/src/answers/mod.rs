//! The questions that a twin answers: from a history to tracks, through the models, and back to signals.

mod check;
mod departure;
mod fill;
mod forecast;
mod future;
mod outcome;
mod plan;
mod repair;
mod rivals;
mod simulator;
mod whatif;

use std::ops::Range;

use gemelo_series::{Column, Frame, Grid, GridError, History, Kind, listed};
use rayon::prelude::*;

pub use check::Check;
pub use outcome::{Effect, Total, Unknown};
pub use plan::Plan;
pub(crate) use plan::setting;
pub use repair::Repair;
pub use simulator::{Courses, Simulator};
pub use whatif::WhatIf;

use crate::data::{Channel, Track, glitch_note};
use crate::estimates::{Band, combine};
use crate::{Estimated, Form, World, WorldError};

/// The share of a channel's range by which an estimate that an answer starts from may leave that range.
const WANDER: f32 = 0.1;
/// The most values, without their intervals, in one answer.
const MOST_ANSWERED: usize = 50_000_000;

impl World {
    /// The rows on which a history would be laid out.
    ///
    /// # Errors
    /// If the history has none of the twin's signals.
    pub fn grid_of(&self, history: &History) -> Result<Grid, WorldError> {
        Ok(self
            .schema
            .grid(history)
            .map_err(|error| self.misfit(history, error))?
            .0)
    }

    pub(crate) fn frame(&self, history: &History) -> Result<Frame, WorldError> {
        self.schema
            .frame(history)
            .map_err(|error| self.misfit(history, error))
    }

    fn misfit(&self, history: &History, error: GridError) -> WorldError {
        match error {
            GridError::Empty => WorldError::NoSharedSignals {
                wanted: listed(self.schema.signals.iter().map(|signal| &signal.name)),
                found: listed(history.series.iter().map(|series| &series.name)),
            },
            error => error.into(),
        }
    }

    /// The channels of a frame in standard deviations and without glitches, and a note on those.
    fn cleaned_tracks(&self, frame: &Frame) -> (Vec<Track>, Option<String>) {
        let cleaned =
            |channel: &Channel| channel.cleaned_track(&self.as_read_today(channel, frame));
        let (tracks, glitches): (Vec<Track>, Vec<usize>) =
            self.channels.par_iter().map(cleaned).unzip();
        (tracks, glitch_note(&self.schema, &self.channels, &glitches))
    }

    /// The same, with each hole and each glitch estimated from the past alone. The frame gains the note.
    fn live_tracks(&self, frame: &mut Frame) -> Vec<Track> {
        let (mut tracks, glitches) = self.cleaned_tracks(frame);
        frame.notes.extend(glitches);
        self.propagate(&mut tracks, &self.rhythm.calendar(frame.grid), Form::Live);
        // Over a hole of months an estimate can wander off, and nothing should start from there.
        for (track, channel) in tracks.iter_mut().zip(&self.channels) {
            let [low, high] = [channel.seen.0, channel.seen.1].map(|end| channel.standardise(end));
            for hole in &track.holes {
                let last = hole
                    .start
                    .checked_sub(1)
                    .map_or(low, |row| track.values[row]);
                let slack = WANDER * (high - low);
                for value in &mut track.values[hole.clone()] {
                    *value = value.max(low.min(last) - slack).min(high.max(last) + slack);
                }
            }
        }
        tracks
    }

    fn check_size(&self, rows: usize) -> Result<(), WorldError> {
        let cells = rows.saturating_mul(self.schema.signals.len());
        if cells > MOST_ANSWERED {
            Err(WorldError::AnswerTooLarge {
                cells,
                limit: MOST_ANSWERED,
            })
        } else {
            Ok(())
        }
    }

    /// Appends to a signal's column what its channels' `bands` say about the rows `ahead`, which follow the past.
    fn continue_signal(
        &self,
        signal: usize,
        column: &Column,
        tracks: &[Track],
        ahead: Range<usize>,
        bands: &[Vec<Band>],
        into: &mut Estimated,
    ) {
        let origin = ahead.start - 1;
        let rows = ahead.len();
        let own = Channel::of_signal(&self.channels, signal);
        let signal = &self.schema.signals[signal];
        let first = into.values.len();
        [&mut into.values, &mut into.low, &mut into.high]
            .into_iter()
            .for_each(|values| values.resize(first + rows, f64::NAN));
        let last_read = (0..=origin).rev().find(|row| !column.values[*row].is_nan());
        if signal.kind == Kind::Meter {
            let counted = |value: &f32| self.channels[own.start].unstandardise(*value);
            let total = |row: usize| {
                column.values[row]
                    + tracks[own.start].values[row + 1..=origin]
                        .iter()
                        .map(counted)
                        .sum::<f64>()
            };
            return into.count(
                signal,
                first..first + rows,
                &bands[0],
                last_read.map(total),
                None,
            );
        }
        // A signal that never changed in training stays at its last value.
        let held = last_read
            .filter(|_| bands.is_empty())
            .map(|row| [column.values[row]; 3]);
        for row in 0..rows {
            into.set(
                first + row,
                held.unwrap_or_else(|| {
                    combine(
                        signal,
                        &bands.iter().map(|bands| bands[row]).collect::<Vec<_>>(),
                    )
                }),
            );
        }
    }
}
