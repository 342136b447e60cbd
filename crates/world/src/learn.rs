//! From a history to a world twin, stage by stage.

use gemelo_series::{Frame, History, Kind, Period, Progress, Schema, Span, listed};
use jiff::tz::TimeZone;
use rayon::prelude::*;

use crate::data::{Channel, FOLDS, Rhythm, Track, Training};
use crate::dynamics::{Drivers, Link};
use crate::graph::{Entity, Neighbours, place_remaining};
use crate::numeric::quantile;
use crate::{Accuracy, World, WorldError, fill, forecast};

/// Fewer rows than this cannot be both learned from and checked on.
const FEWEST_ROWS: usize = 60;
/// A signal needs readings in this many rows.
const FEWEST_READINGS: usize = 12;
/// Screening compares every pair of channels, which past this many takes too much memory.
const MOST_CHANNELS: usize = 10_000;

/// How to learn. The default works everything out from the history.
#[derive(Clone, Debug, Default)]
pub struct LearnOptions {
    /// Seeds every random choice.
    pub seed: u64,
    /// The time between rows.
    pub step: Option<Span>,
    /// The zone whose clock the system lives by. UTC by default.
    pub timezone: Option<TimeZone>,
    /// Periods not to learn from, such as holidays or maintenance.
    pub skipped: Vec<Period>,
    /// Receives the progress of each stage.
    pub progress: Progress,
}

impl World {
    /// Learns a twin.
    ///
    /// # Errors
    /// If the history is too short or too large, or nothing in it changes.
    pub fn learn(history: &History, options: &LearnOptions) -> Result<Self, WorldError> {
        let (mut schema, frame) = lay_out(history, options)?;
        let (grid, progress) = (frame.grid, &options.progress);
        let raw: Vec<(usize, usize, Vec<f64>)> = (frame.columns.into_iter().enumerate())
            .flat_map(|(signal, column)| {
                column.channels.into_iter().enumerate().map(move |(part, values)| (signal, part, values))
            })
            .collect();
        let scale = |(signal, part, values): (usize, usize, Vec<f64>)| {
            let channel = Channel::of((signal, &schema.signals[signal]), part, &values);
            let track = Track::new(values.iter().map(|value| channel.standardise(*value)).collect());
            (channel, track)
        };
        let (channels, tracks): (Vec<Channel>, Vec<Track>) = raw.into_par_iter().map(scale).unzip();
        let zone = options.timezone.clone().unwrap_or(TimeZone::UTC);
        let mut training = Training::new(tracks, Rhythm::of(&zone, grid.step, 0).calendar(grid));
        let rows = training.active.len();
        let rhythm = Rhythm::of(&zone, grid.step, rows);
        training.calendar = rhythm.calendar(grid);

        if place_remaining(&mut schema.signals, &channels, &training) {
            schema.notes.push("names reveal no entities, so signals that move together are grouped".into());
        }
        let mut names: Vec<&str> = Vec::new();
        let mut number = |name| {
            names.iter().position(|known| *known == name).unwrap_or_else(|| {
                names.push(name);
                names.len() - 1
            })
        };
        let numbers: Vec<usize> = schema.signals.iter().map(|signal| number(signal.entity.as_str())).collect();
        let entity_of: Vec<usize> = channels.iter().map(|channel| numbers[channel.signal]).collect();

        let advance = progress.stage("Finding links", channels.len() as u64);
        let entities = names.par_iter().map(|name| Entity::of(name, &schema.signals, &channels, &training)).collect();
        let neighbours = Neighbours::of_all(&channels, &training, &|_, _| true);
        let drivers = Drivers::of_all(&training, &neighbours, &entity_of, &|_, _| true, &advance);
        let sources: Vec<Vec<usize>> = drivers.iter().map(Drivers::channels).collect();

        let (fills, held_out): (Vec<_>, Vec<_>) =
            fill::train(&mut training, &channels, &neighbours, &sources, &entity_of, options.seed, progress)
                .into_iter()
                .unzip();

        let advance = progress.stage("Fitting forecasts", channels.len() as u64);
        let (forecasts, trials): (Vec<_>, Vec<_>) =
            forecast::train(&training, &sources, &rhythm, &advance).into_iter().unzip();

        let held_out_from = training.folds[FOLDS - 1].start;
        let usual = |track: &Track| {
            let mut earlier = track.readings(0..held_out_from);
            earlier.retain(|value| !value.is_nan());
            Some(quantile(&mut earlier, 0.5)).filter(|median| !median.is_nan()).unwrap_or(0.0)
        };
        let usual: Vec<f32> = training.tracks.par_iter().map(usual).collect();
        let accuracy = |(at, signal)| {
            let own = Channel::of_signal(&channels, at);
            (!own.is_empty()).then(|| {
                Accuracy::of(signal, &channels[own.clone()], &held_out[own.clone()], &trials[own.clone()], &usual[own])
            })
        };
        Ok(Self {
            accuracy: schema.signals.par_iter().enumerate().filter_map(accuracy).collect(),
            links: Link::all(&schema, &channels, &drivers),
            scored_horizon: grid.step * forecast::scored_horizon(&rhythm, rows) as i64,
            held_out_from: grid.time(held_out_from),
            grid,
            schema,
            entities,
            rhythm,
            channels,
            fills,
            forecasts,
        })
    }
}

/// The signals that can be learned, and their rows without the skipped periods.
fn lay_out(history: &History, options: &LearnOptions) -> Result<(Schema, Frame), WorldError> {
    let kept;
    let history = if options.skipped.is_empty() {
        history
    } else {
        kept = history.without(&options.skipped);
        &kept
    };
    let mut schema = Schema::of(history, options.step)?;
    let channels: usize = schema.signals.iter().map(|signal| signal.channels()).sum();
    if channels > MOST_CHANNELS {
        return Err(WorldError::TooManySignals { signals: channels, limit: MOST_CHANNELS });
    }
    let mut frame = schema.frame(history)?;
    schema.notes.append(&mut frame.notes);
    let rows =
        (0..frame.grid.rows).filter(|row| frame.columns.iter().any(|column| !column.values[*row].is_nan())).count();
    if rows < FEWEST_ROWS {
        return Err(WorldError::TooLittleHistory { rows, step: schema.step, needed: FEWEST_ROWS });
    }
    let (mut sparse, all) =
        (Vec::new(), std::mem::take(&mut schema.signals).into_iter().zip(std::mem::take(&mut frame.columns)));
    for (signal, column) in all.filter(|(signal, _)| signal.kind != Kind::Text) {
        if column.channels.first().unwrap_or(&column.values).iter().filter(|value| !value.is_nan()).count()
            < FEWEST_READINGS
        {
            sparse.push(signal.name);
        } else {
            schema.signals.push(signal);
            frame.columns.push(column);
        }
    }
    schema.notes.extend((!sparse.is_empty()).then(|| format!("too few readings to learn: {}", listed(&sparse))));
    if frame.columns.iter().all(|column| column.channels.is_empty()) {
        return Err(WorldError::NothingChanges);
    }
    Ok((schema, frame))
}
