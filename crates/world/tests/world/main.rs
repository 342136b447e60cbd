//! The world twin against a simulated house whose truth is known.
#![expect(clippy::unwrap_used, reason = "helpers of tests may fail the test")]

mod accept;
mod control;
mod edit;
mod expectation;
mod faults;
mod fill;
mod forecast;
mod given;
mod incidents;
mod learn;
mod ordinary;
mod relearn;
mod repair;
mod rooms;
mod succession;
mod whatif;

use std::sync::LazyLock;

use gemelo_house::{House, START};
use gemelo_series::{History, Series, Span, Time};
use gemelo_world::{Estimates, LearnOptions, World};

const LEARNED_DAYS: i64 = 35;
/// The end of the days that the twin learns from.
const NOW: Time = Time(START.0 + LEARNED_DAYS * Span::DAY.0);

fn house() -> House {
    House::new(LEARNED_DAYS as u32 + 14, 3)
}

static TRUTH: LazyLock<History> = LazyLock::new(|| house().history());
static PAST: LazyLock<History> = LazyLock::new(|| TRUTH.during(|time| time <= NOW));
static WORLD: LazyLock<World> = LazyLock::new(|| learn(&PAST));

fn learn(history: &History) -> World {
    World::learn(history, &LearnOptions::default()).unwrap().0
}

/// A series with one reading an hour.
fn hourly(name: &str, values: impl IntoIterator<Item = f64>) -> Series {
    Series::numbers(
        name,
        (0..).map(|hour| START + Span::HOUR * hour).zip(values),
    )
}

/// The mean error of a signal's estimates against `truth`, and the share of true values inside the interval.
fn judge(estimates: &Estimates, truth: &History, name: &str) -> (f64, f64) {
    let signal = estimates.get(name).unwrap();
    let truth = truth.get(name).unwrap();
    let rows = (0..estimates.times.len()).filter(|row| signal.is_estimate(*row));
    let pairs: Vec<(usize, f64)> = rows
        .filter_map(|row| {
            Some((
                row,
                truth.values[truth.times.binary_search(&estimates.times[row]).ok()?],
            ))
        })
        .collect();
    assert!(!pairs.is_empty(), "{name} has no estimates");
    let error: f64 = pairs
        .iter()
        .map(|(row, truth)| (signal.values[*row] - truth).abs())
        .sum();
    let inside = pairs
        .iter()
        .filter(|(row, truth)| (signal.low[*row]..=signal.high[*row]).contains(truth))
        .count();
    (
        error / pairs.len() as f64,
        inside as f64 / pairs.len() as f64,
    )
}

/// The first so many hours of a history.
fn first_hours(history: &History, hours: usize) -> History {
    history.during(|time| time < START + Span::HOUR * hours as i64)
}

/// A history whose readings of one signal are missing in the rows that pass the test.
fn hiding(history: &History, name: &str, is_hidden: impl Fn(usize) -> bool) -> History {
    let mut history = history.clone();
    let series = history.series.iter_mut().find(|series| series.name == name);
    for (row, value) in series.unwrap().values.iter_mut().enumerate() {
        if is_hidden(row) {
            *value = f64::NAN;
        }
    }
    history
}

/// A daily wave between -1 and 1.
fn daily(hour: usize) -> f64 {
    (hour as f64 * std::f64::consts::TAU / 24.0).sin()
}

/// A series around 0, with a standard deviation near 1, that remembers about so many rows.
fn wandering(seed: u64, count: usize, rows: f64) -> Vec<f64> {
    let step = |level: &mut f64, draw: f64| {
        *level += (draw - 0.5) * (24.0 / rows).sqrt() - *level / rows;
        Some(*level)
    };
    noise(seed, count).into_iter().scan(0.0, step).collect()
}

/// Uniform from 0 to 1.
fn noise(seed: u64, count: usize) -> Vec<f64> {
    use rand::{RngExt, SeedableRng};
    rand::rngs::ChaCha8Rng::seed_from_u64(seed)
        .random_iter()
        .take(count)
        .collect()
}
