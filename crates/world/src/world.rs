//! The learned twin, and the questions that it answers.

use gemelo_series::{Column, Frame, Grid, GridError, History, Kind, Progress, Schema, Span, Time, listed};
use jiff::tz::TimeZone;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::{Channel, Rhythm, Track};
use crate::estimates::{Band, combine};
use crate::fill::{self, FillModel};
use crate::forecast::{self, ForecastModel, Past};
use crate::{Accuracy, Entity, Estimated, Estimates, Form, Link, Origins, WorldError};

/// The most values, without their intervals, in one forecast.
const MOST_ANSWERED: usize = 50_000_000;

/// A learned model of a system's signals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct World {
    pub(crate) schema: Schema,
    pub(crate) grid: Grid,
    pub(crate) entities: Vec<Entity>,
    pub(crate) links: Vec<Link>,
    pub(crate) accuracy: Vec<Accuracy>,
    pub(crate) held_out_from: Time,
    pub(crate) scored_horizon: Span,
    pub(crate) rhythm: Rhythm,
    pub(crate) channels: Vec<Channel>,
    pub(crate) fills: Vec<FillModel>,
    pub(crate) forecasts: Vec<ForecastModel>,
}

impl World {
    /// Its signals and step, and what was assumed about them.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The rows that it learned from.
    pub fn grid(&self) -> Grid {
        self.grid
    }

    /// The zone whose clock it lives by.
    pub fn timezone(&self) -> TimeZone {
        self.rhythm.zone()
    }

    /// Its entities, each with its own graph.
    pub fn entities(&self) -> &[Entity] {
        &self.entities
    }

    /// The links between its entities, strongest first.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// The held-out errors of each signal that changes.
    pub fn accuracy(&self) -> &[Accuracy] {
        &self.accuracy
    }

    /// The start of the stretch on which [`World::accuracy`] was measured.
    pub fn held_out_from(&self) -> Time {
        self.held_out_from
    }

    /// How far ahead the forecasts in [`World::accuracy`] looked.
    pub fn scored_horizon(&self) -> Span {
        self.scored_horizon
    }

    /// Every signal at every row of a history, with an estimate wherever a reading is missing.
    ///
    /// # Errors
    /// If the history has none of the twin's signals, or is too large.
    pub fn fill(&self, history: &History, form: Form, progress: &Progress) -> Result<Estimates, WorldError> {
        let frame = self.frame(history)?;
        let advance = progress.stage("Filling", self.channels.len() as u64);
        let (mut tracks, calendar) = (self.tracks(&frame), self.rhythm.calendar(frame.grid));
        let propagation = fill::propagate(&self.fills, &mut tracks, &calendar, form);
        let bands = fill::estimate(&self.fills, &self.channels, &tracks, &calendar, form, &advance);
        let column = |(at, column): (usize, &Column)| {
            let (signal, own) = (&self.schema.signals[at], Channel::of_signal(&self.channels, at));
            let mut estimated = Estimated::measured(signal, column);
            if own.is_empty() {
                (0..frame.grid.rows)
                    .filter(|row| column.values[*row].is_nan())
                    .for_each(|row| estimated.set(row, combine(signal, &[])));
            } else if signal.kind == Kind::Meter {
                let mut counted = bands[own.start].as_slice();
                for hole in &tracks[own.start].holes {
                    // What a meter counted is also unknown in the first row after its totals were.
                    let rows = (hole.start..hole.end).filter(|row| column.values[*row].is_nan()).collect::<Vec<_>>();
                    for run in rows.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()) {
                        let own = &counted[run.start - hole.start..hole.len()];
                        let after = column.values.get(run.end).zip(own.get(run.len())).filter(|_| form == Form::Whole);
                        let before = run.start.checked_sub(1).map(|row| column.values[row]);
                        estimated.count(
                            signal,
                            run.clone(),
                            &own[..run.len()],
                            before,
                            after.map(|(total, last)| (*total, last.mean)),
                        );
                    }
                    counted = &counted[hole.len()..];
                }
            } else {
                for (hole, row) in tracks[own.start].missing().enumerate() {
                    estimated.set(
                        row,
                        combine(signal, &bands[own.clone()].iter().map(|bands| bands[hole]).collect::<Vec<_>>()),
                    );
                }
            }
            estimated
        };
        let signals = frame.columns.par_iter().enumerate().map(column).collect();
        let times = (0..frame.grid.rows).map(|row| frame.grid.time(row)).collect();
        Ok(Estimates { times, origins: Vec::new(), signals, notes: frame.notes, propagation })
    }

    /// Every signal over the `horizon` after each origin. A forecast sees nothing later than its origin.
    ///
    /// # Errors
    /// If the history has none of the twin's signals, an origin lies outside it, or the answer is too large.
    pub fn forecast(&self, history: &History, horizon: Span, origins: Origins) -> Result<Estimates, WorldError> {
        let frame = self.frame(history)?;
        let (grid, origins) = (frame.grid, origin_rows(frame.grid, origins)?);
        let horizon = (horizon.ratio(grid.step).ceil() as usize).max(1);
        let cells = origins.len().saturating_mul(horizon).saturating_mul(self.schema.signals.len());
        if cells > MOST_ANSWERED {
            return Err(WorldError::AnswerTooLarge { cells, limit: MOST_ANSWERED });
        }
        let (mut tracks, calendar) = (self.tracks(&frame), self.rhythm.calendar(grid));
        fill::propagate(&self.fills, &mut tracks, &calendar, Form::Live);
        let lead = forecast::lead_in(&self.rhythm);
        let before = self.rhythm.calendar(Grid { start: grid.start - grid.step * lead as i64, rows: lead + 1, ..grid });
        let led: Vec<Vec<f32>> = self
            .forecasts
            .par_iter()
            .zip(&tracks)
            .map(|(model, track)| model.with_lead_in(&track.values, &before))
            .collect();
        let column = |(at, column): (usize, &Column)| {
            let (signal, own) = (&self.schema.signals[at], Channel::of_signal(&self.channels, at));
            let past = |channel: usize| {
                Past::new(
                    &led[channel],
                    self.forecasts[channel].leaders.iter().map(|other| &led[*other][..]),
                    &self.rhythm,
                )
            };
            let pasts: Vec<Past<'_>> = own.clone().map(past).collect();
            let mut estimated = Estimated::measured(
                signal,
                &Column {
                    values: vec![f64::NAN; origins.len() * horizon],
                    states: column.states.clone(),
                    channels: Vec::new(),
                },
            );
            for (first, &origin) in (0..).step_by(horizon).zip(&origins) {
                let ahead = |(channel, past): (usize, &Past<'_>)| {
                    self.forecasts[channel].forecast(past, lead + origin, horizon, &self.channels[channel])
                };
                let bands: Vec<Vec<Band>> = own.clone().zip(&pasts).map(ahead).collect();
                let last_read = (0..=origin).rev().find(|row| !column.values[*row].is_nan());
                if signal.kind == Kind::Meter {
                    let since = |row: usize| {
                        tracks[own.start].values[row + 1..=origin]
                            .iter()
                            .map(|value| self.channels[own.start].unstandardise(*value))
                            .sum::<f64>()
                    };
                    estimated.count(
                        signal,
                        first..first + horizon,
                        &bands[0],
                        last_read.map(|row| column.values[row] + since(row)),
                        None,
                    );
                    continue;
                }
                for row in 0..horizon {
                    let bands: Vec<Band> = bands.iter().map(|bands| bands[row]).collect();
                    // A signal that never changed in training stays at its last value.
                    let held = last_read.filter(|_| bands.is_empty()).map(|row| [column.values[row]; 3]);
                    estimated.set(first + row, held.unwrap_or_else(|| combine(signal, &bands)));
                }
            }
            estimated
        };
        Ok(Estimates {
            signals: frame.columns.par_iter().enumerate().map(column).collect(),
            times: origins
                .iter()
                .flat_map(|origin| (1..=horizon).map(move |ahead| grid.time(origin + ahead)))
                .collect(),
            origins: origins.iter().flat_map(|origin| std::iter::repeat_n(grid.time(*origin), horizon)).collect(),
            notes: frame.notes,
            propagation: None,
        })
    }

    pub(crate) fn frame(&self, history: &History) -> Result<Frame, WorldError> {
        self.schema.frame(history).map_err(|error| match error {
            GridError::Empty => WorldError::NoSharedSignals {
                wanted: listed(self.schema.signals.iter().map(|signal| &signal.name)),
                found: listed(history.series.iter().map(|series| &series.name)),
            },
            error => error.into(),
        })
    }

    /// The channels of a frame in standard deviations.
    pub(crate) fn tracks(&self, frame: &Frame) -> Vec<Track> {
        let scaled = |channel: &Channel| {
            frame.columns[channel.signal].channels[channel.part]
                .iter()
                .map(|value| channel.standardise(*value))
                .collect()
        };
        self.channels.par_iter().map(|channel| Track::new(scaled(channel))).collect()
    }
}

/// For each origin, the last row that is not after it.
fn origin_rows(grid: Grid, origins: Origins) -> Result<Vec<usize>, WorldError> {
    let (from, every) = match origins {
        Origins::End => (grid.end(), None),
        Origins::At(time) => (time, None),
        Origins::Rolling(time, every) => (time, Some(every.max(grid.step))),
    };
    if from < grid.start || from >= grid.end() + grid.step {
        return Err(WorldError::OriginOutside { from, first: grid.start, last: grid.end() });
    }
    let times = std::iter::successors(Some(from), |time| every.map(|every| *time + every));
    Ok(times.map(|time| ((time - grid.start).0 / grid.step.0) as usize).take_while(|row| *row < grid.rows).collect())
}
