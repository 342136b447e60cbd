//! Two forecasts that use what is known ahead: an ensemble that also sees the course of some covariates, and the
//! expectation from those alone, with its latest errors carried forward.

use super::repeats::{nearness, shifts};
use super::view::{Described, OWN_INPUTS, Query, WIDEST_INPUT};
use crate::data::Calendar;
use crate::ensemble::Ensemble;
use crate::expectation::{Expectation, Surroundings};
use crate::numeric::memory;
use crate::soundness::Size;

pub(crate) const COVARIATE_INPUTS: usize = 13;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Conditional {
    /// Its neighbours are the covariates.
    pub(crate) expectation: Expectation,
    /// By what factor the expectation's errors on new rows exceed those on the last rows that it learned.
    pub(crate) optimism: f32,
    /// For each covariate, its share of what knowing them all is worth.
    pub(crate) importances: Vec<f32>,
    pub(crate) ensemble: Ensemble,
}

/// Some covariates over the rows from `first` on, past and future alike.
pub(super) struct Covariates {
    first: usize,
    period: usize,
    channels: Vec<usize>,
    /// For each, its values, and their means over a sixth of a period and over a whole one.
    series: Vec<[Vec<f32>; 3]>,
}

pub(super) fn width(covariates: usize) -> usize {
    OWN_INPUTS + COVARIATE_INPUTS * covariates
}

impl Conditional {
    /// With its covariates renumbered, unless one of them is gone.
    pub(super) fn rewired(mut self, map: &dyn Fn(usize) -> Option<usize>) -> Option<Self> {
        self.expectation.rewire(map);
        (self.expectation.neighbours().len() == self.importances.len()).then_some(self)
    }

    pub(super) fn is_sound(&self, size: Size) -> bool {
        self.expectation.is_sound(size)
            && self.optimism >= 1.0
            && self.importances.len() == self.expectation.neighbours().len()
            && self
                .importances
                .iter()
                .all(|share| (0.0..=1.0).contains(share))
            && self.ensemble.is_sound(width(self.importances.len()))
    }
}

impl Covariates {
    pub(super) fn new(
        channels: &[usize],
        values: impl Fn(usize) -> Vec<f32>,
        first: usize,
        period: usize,
    ) -> Self {
        let with_means = |channel: &usize| {
            let values = values(*channel);
            let [short, long] =
                [period as f32 / 6.0, period as f32].map(|rows| memory(&values, rows.max(1.0)));
            [values, short, long]
        };
        Self {
            first,
            period,
            channels: channels.to_vec(),
            series: channels.iter().map(with_means).collect(),
        }
    }

    /// The conditional ensemble's inputs for some queries that were `described`.
    pub(super) fn table(&self, described: &Described, queries: &[Query]) -> Vec<f32> {
        let mut table = Vec::with_capacity(queries.len() * width(self.series.len()));
        let described_width = described.table.len() / queries.len().max(1);
        for (at, query) in queries.iter().enumerate() {
            table.extend(&described.table[at * described_width..][..OWN_INPUTS]);
            let origin = query.origin - self.first;
            let row = origin + query.ahead;
            // The channel's own past already reflects what the covariates did on the same earlier days.
            let shifts = shifts(origin, query.ahead, self.period).unwrap_or([0; 3]);
            let nearness = nearness(query.ahead, self.period);
            let start = table.len();
            for (kind, series) in self.series.iter().flat_map(|own| own.iter().enumerate()) {
                let news = |row: usize| {
                    series[row] - shifts.iter().map(|shift| series[row - shift]).sum::<f32>() / 3.0
                };
                table.extend([
                    series[row],
                    news(row),
                    series[row] - series[row - shifts[0]],
                ]);
                if kind < 2 {
                    table.extend([series[row] - series[origin], nearness * news(origin)]);
                }
            }
            for input in &mut table[start..] {
                *input = input.clamp(-WIDEST_INPUT, WIDEST_INPUT);
            }
        }
        table
    }

    /// An expectation from these covariates at the origin and at the row of each query. `calendar` starts at row 0.
    pub(super) fn expected(
        &self,
        expectation: &Expectation,
        calendar: &Calendar,
        queries: &[Query],
    ) -> Vec<[f32; 2]> {
        let ends = |query: &Query| [query.origin, query.row()].map(|row| row - self.first);
        let mut rows: Vec<usize> = queries.iter().flat_map(ends).collect();
        rows.sort_unstable();
        rows.dedup();
        let length = self.series.first().map_or(0, |own| own[0].len());
        let values = |channel: usize| {
            let at = self.channels.iter().position(|own| *own == channel);
            &self.series[at.expect("its neighbours are the covariates")][0][..]
        };
        let around = Surroundings {
            values: &values,
            calendar: &calendar.slice(self.first..self.first + length),
            absent: &vec![0; length],
        };
        let levels = expectation.estimate(&around, &rows).lasting;
        queries
            .iter()
            .map(|query| ends(query).map(|row| levels[row]))
            .collect()
    }
}

/// An expectation with the error at the origin fading into part of the mean error of the day before.
pub(super) fn with_errors_carried(
    expected: f32,
    [last, of_the_day]: [f32; 2],
    ahead: usize,
    period: usize,
) -> f32 {
    /// About this share of one day's error is there on the next.
    const LASTING: f32 = 0.6;
    let nearness = nearness(ahead, period);
    expected + nearness * last + (1.0 - nearness) * LASTING * of_the_day
}
