//! A history made ready to learn from.

use std::borrow::Cow;

use gemelo_series::{Frame, Grid, History, Kind, Schema, Signal, Span, listed};
use jiff::tz::TimeZone;
use rayon::prelude::*;

use super::Design;
use crate::accept::Past;
use crate::data::{Channel, Rhythm, Track, Training, blank_dead_sensors, glitch_note};
use crate::graph::place_remaining;
use crate::{World, WorldError};

/// Fewer rows than this cannot be both learned from and checked on.
pub(super) const FEWEST_ROWS: usize = 60;
/// A signal needs readings in this many rows.
pub(super) const FEWEST_READINGS: usize = 12;
/// Screening compares every pair of channels, which past this many takes too much memory.
const MOST_CHANNELS: usize = 10_000;

pub(crate) struct Material {
    pub(super) schema: Schema,
    pub(super) grid: Grid,
    pub(super) rhythm: Rhythm,
    pub(super) channels: Vec<Channel>,
    pub(super) training: Training,
}

impl Material {
    /// Works out signals, step and rhythm from the history.
    pub(super) fn of(
        history: &History,
        design: &Design,
        step: Option<Span>,
        zone: TimeZone,
    ) -> Result<Self, WorldError> {
        let history = without_skipped(history, design);
        let mut schema = Schema::of(&history, step)?;
        schema
            .signals
            .retain(|signal| !design.removed.contains(&signal.entity));
        for name in &design.inputs {
            schema.find(name)?;
        }
        if step.is_none() && schema.step > Span::DAY * 27 {
            return Err(WorldError::TooCoarse);
        }
        let frame = lay_out(&mut schema, &history, design, 0, FEWEST_READINGS)?;
        let rhythm = Rhythm::of(&zone, schema.step, active_rows(&frame));
        let mut material = Self::scaled(schema, frame, rhythm, &[]).noting_withheld(&history);
        if place_remaining(
            &mut material.schema.signals,
            &material.channels,
            &material.training,
        ) {
            material
                .schema
                .notes
                .push("names reveal no entities, so signals that move together are grouped".into());
        }
        Ok(material)
    }

    /// Keeps a twin's signals, scales, step and rhythm, and puts the `added` signals after its own.
    pub(crate) fn beside(
        world: &World,
        history: &History,
        added: Vec<Signal>,
    ) -> Result<Self, WorldError> {
        Self::beside_with(world, history, added, FEWEST_READINGS)
    }

    /// The same, where an added signal needs readings in `fewest` rows.
    pub(super) fn beside_with(
        world: &World,
        history: &History,
        added: Vec<Signal>,
        fewest: usize,
    ) -> Result<Self, WorldError> {
        let history = without_skipped(history, &world.design);
        let mut schema = world.schema.clone();
        schema.signals.extend(added);
        let frame = lay_out(
            &mut schema,
            &history,
            &world.design,
            world.schema.signals.len(),
            fewest,
        )?;
        Ok(
            Self::scaled(schema, frame, world.rhythm.clone(), &world.channels)
                .noting_withheld(&history),
        )
    }

    fn noting_withheld(mut self, history: &History) -> Self {
        for (signal, series) in self.schema.matching(history).into_iter().enumerate() {
            for period in series.iter().flat_map(|series| &series.withheld) {
                let rows = self.grid.row_of(period.start)..self.grid.row_of(period.end);
                self.training.withheld.entry(signal).or_default().push(rows);
            }
        }
        self
    }

    /// The first channels keep the scales of `known`.
    fn scaled(mut schema: Schema, frame: Frame, rhythm: Rhythm, known: &[Channel]) -> Self {
        let columns = frame.columns.into_iter().enumerate();
        let raw: Vec<(usize, usize, Vec<f64>)> = columns
            .flat_map(|(signal, column)| {
                (0..)
                    .zip(column.channels)
                    .map(move |(part, values)| (signal, part, values))
            })
            .collect();
        let scale = |(at, (signal, part, values)): (usize, (usize, usize, Vec<f64>))| {
            let channel = known.get(at).cloned().unwrap_or_else(|| {
                Channel::of(
                    (signal, &schema.signals[signal]),
                    part,
                    &values,
                    schema.step,
                )
            });
            let track = channel.cleaned_track(&values);
            (channel, track)
        };
        let (channels, (tracks, glitches)): (Vec<Channel>, (Vec<Track>, Vec<usize>)) =
            raw.into_par_iter().enumerate().map(scale).unzip();
        schema.notes.extend(
            glitch_note(&schema, &channels, &glitches).filter(|note| !schema.notes.contains(note)),
        );
        Self {
            training: Training::new(tracks, rhythm.calendar(frame.grid)),
            schema,
            grid: frame.grid,
            rhythm,
            channels,
        }
    }
}

fn without_skipped<'a>(history: &'a History, design: &Design) -> Cow<'a, History> {
    if design.skipped.is_empty() {
        Cow::Borrowed(history)
    } else {
        Cow::Owned(history.without(&design.skipped))
    }
}

fn active_rows(frame: &Frame) -> usize {
    (0..frame.grid.rows)
        .filter(|row| {
            frame
                .columns
                .iter()
                .any(|column| !column.values[*row].is_nan())
        })
        .count()
}

/// Lays the history out, and drops the signals with readings in under `fewest` rows, apart from the first `kept`.
fn lay_out(
    schema: &mut Schema,
    history: &History,
    design: &Design,
    kept: usize,
    fewest: usize,
) -> Result<Frame, WorldError> {
    let channels: usize = schema.signals.iter().map(Signal::channels).sum();
    if channels > MOST_CHANNELS {
        return Err(WorldError::TooManySignals {
            signals: channels,
            limit: MOST_CHANNELS,
        });
    }
    let mut frame = schema.frame(history)?;
    if kept == 0 {
        schema.notes.append(&mut frame.notes);
    }
    let dead = blank_dead_sensors(&schema.signals, &mut frame, |signal| {
        design.declared(&signal.name).role_of(signal)
    });
    schema
        .notes
        .extend(dead.filter(|note| !schema.notes.contains(note)));
    for (at, (signal, column)) in schema.signals.iter().zip(&mut frame.columns).enumerate() {
        let past = Past::of(&signal.name, &design.changes, schema.step);
        if !past.is_empty() {
            // A signal that has no models yet is better learned from the wrong rows than lost.
            past.prepare_for_learning(
                column,
                &frame.grid.times(),
                if at < kept { 0 } else { FEWEST_ROWS },
            );
        }
    }
    let rows = active_rows(&frame);
    if rows < FEWEST_ROWS {
        return Err(WorldError::TooLittleHistory {
            rows,
            step: schema.step,
            needed: FEWEST_ROWS,
        });
    }
    let all = std::mem::take(&mut schema.signals)
        .into_iter()
        .zip(std::mem::take(&mut frame.columns));
    let mut sparse = Vec::new();
    for (at, (signal, column)) in all
        .enumerate()
        .filter(|(_, (signal, _))| signal.kind != Kind::Text)
    {
        let readings = column
            .channels
            .first()
            .unwrap_or(&column.values)
            .iter()
            .filter(|value| !value.is_nan());
        if at >= kept && readings.count() < fewest {
            sparse.push(signal.name);
        } else {
            schema.signals.push(signal);
            frame.columns.push(column);
        }
    }
    schema.notes.extend(
        (!sparse.is_empty()).then(|| format!("too few readings to learn: {}", listed(&sparse))),
    );
    if frame
        .columns
        .iter()
        .all(|column| column.channels.is_empty())
    {
        Err(WorldError::NothingChanges)
    } else {
        Ok(frame)
    }
}
