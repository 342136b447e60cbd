//! How a signal was recorded, which decides what the time between two readings means.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Recording, Series, Span};

/// At most this many gaps, spread over the series, are examined.
const EXAMINED: usize = 2048;

/// When a signal's readings are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sampling {
    /// At this regular interval. A reading that does not come is missing.
    Every(Span),
    /// At uneven times. A value holds for at most this long.
    Uneven(Span),
    /// Only when the value changes. It holds until the next reading.
    OnChange,
}

impl fmt::Display for Sampling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Every(period) => write!(f, "every {period}"),
            Self::Uneven(_) => f.write_str("uneven"),
            Self::OnChange => f.write_str("on change"),
        }
    }
}

impl Sampling {
    /// How old a reading may be before the next is overdue.
    pub fn patience(self) -> Span {
        match self {
            Self::Every(period) => period + Span(period.0 / 2),
            Self::Uneven(longest) => longest,
            Self::OnChange => Span(i64::MAX),
        }
    }

    /// Recognises the sampling from the times and values of a series.
    pub fn of(series: &Series) -> Self {
        let gaps = gaps(series);
        let tabular = series.recording == Recording::Table;
        let Some(&median) = gaps.get(gaps.len().saturating_sub(1) / 2) else {
            return if tabular {
                Self::Uneven(Span(1))
            } else {
                Self::OnChange
            };
        };
        let share = |tolerance: f64| {
            gaps.iter()
                .filter(|gap| (gap.ratio(median) - 1.0).abs() <= tolerance)
                .count() as f64
                / gaps.len() as f64
        };
        let pauses = || {
            series
                .times
                .windows(2)
                .any(|pair| (pair[1] - pair[0]).ratio(median) > 1.5)
        };
        if series.recording == Recording::Changes && (share(0.1) < 0.98 || pauses()) {
            return Self::OnChange;
        }
        if tabular || (gaps.len() >= 3 && share(0.1) >= 0.98) {
            return Self::Every(if share(0.0) > 0.5 {
                median
            } else {
                tidy(median)
            });
        }
        let changes: Vec<f64> = examined(series)
            .map(|at| (series.values[at] - series.values[at - 1]).abs())
            .collect();
        let repeats =
            changes.iter().filter(|change| **change == 0.0).count() as f64 / changes.len() as f64;
        // A coarse sensor read on a timer would often repeat itself.
        let finest = changes
            .iter()
            .copied()
            .filter(|change| *change > 0.0)
            .fold(f64::INFINITY, f64::min);
        let coarse = 8 * changes
            .iter()
            .filter(|change| **change < 1.5 * finest)
            .count()
            > changes.len();
        let unrepeated = repeats < 0.05 && (coarse || !series.states.is_empty());
        if share(0.1) >= 0.6 && !unrepeated && gaps.len() >= 3 {
            Self::Every(if share(0.0) > 0.5 {
                median
            } else {
                tidy(median)
            })
        } else if repeats < 0.2 || gaps.len() < 20 || !series.states.is_empty() {
            Self::OnChange
        } else {
            Self::Uneven(gaps[gaps.len() * 98 / 100] * 3)
        }
    }
}

/// Whether nearly all of a series' readings come at this interval, so that a pause is an outage and no rest.
pub(crate) fn keeps_to(series: &Series, period: Span) -> bool {
    let gaps = gaps(series);
    let punctual = gaps
        .iter()
        .filter(|gap| (gap.ratio(period) - 1.0).abs() <= 0.1);
    punctual.count() as f64 >= 0.9 * gaps.len() as f64
}

/// Positions of readings that have a predecessor, spread evenly.
fn examined(series: &Series) -> impl Iterator<Item = usize> {
    (1..series.times.len()).step_by((series.times.len() / EXAMINED) | 1)
}

/// A sorted sample of the positive gaps between readings.
pub(crate) fn gaps(series: &Series) -> Vec<Span> {
    let mut gaps: Vec<Span> = examined(series)
        .map(|at| series.times[at] - series.times[at - 1])
        .collect();
    gaps.retain(|gap| gap.0 > 0);
    gaps.sort_unstable();
    gaps
}

/// The round interval that a jittery clock was aiming at, if there is one.
fn tidy(period: Span) -> Span {
    let round = round_step(period);
    if (period.ratio(round) - 1.0).abs() < 0.05 {
        round
    } else {
        period
    }
}

/// The nearest step that people would choose.
pub(crate) fn round_step(wanted: Span) -> Span {
    let milliseconds = [1, 2, 5, 10, 20, 50, 100, 200, 500].map(|count| Span(1000 * count));
    let sixtieths = [Span::SECOND, Span::MINUTE]
        .into_iter()
        .flat_map(|unit| [1, 2, 5, 10, 15, 30].map(|n| unit * n));
    let hours = [1, 2, 3, 6, 12, 24, 7 * 24, 30 * 24].map(|count| Span::HOUR * count);
    let distance = |step: &Span| step.ratio(wanted).ln().abs();
    let steps = milliseconds.into_iter().chain(sixtieths).chain(hours);
    steps
        .min_by(|a, b| distance(a).total_cmp(&distance(b)))
        .unwrap_or(wanted)
}
