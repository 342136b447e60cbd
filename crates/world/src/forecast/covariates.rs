//! Which of the channels that can be known ahead a channel's forecast rests on.

use super::repeats::period;
use crate::data::{Rhythm, Training};
use crate::learn::Scope;
use crate::numeric::{Vectors, greedy_selection, strongest};

const MOST_COVARIATES: usize = 5;
/// Those that are chosen among.
const SHORTLIST: usize = 32;
const SCREENED_ROWS: usize = 4096;
/// Unless it was declared an input, a covariate must explain this share of a channel's changes for it to be worth a model.
const LEAST_EXPLAINED: f32 = 0.02;

/// The channels that can be known ahead, by their changes over a period. Those leave out what any two daily signals share.
pub(super) struct Candidates {
    channels: Vec<usize>,
    rows: Vec<usize>,
    period: usize,
    changes: Vectors,
    correlations: Vec<f32>,
}

fn changes(channels: &[usize], training: &Training, rows: &[usize], period: usize) -> Vectors {
    Vectors::standardised(channels.len(), rows.len(), |at| {
        let values = &training.tracks[channels[at]].values;
        rows.iter()
            .map(|row| values[*row] - values[row.saturating_sub(period)])
            .collect()
    })
}

impl Candidates {
    pub(super) fn of(training: &Training, rhythm: &Rhythm, is_covariate: &[bool]) -> Self {
        let channels: Vec<usize> = (0..is_covariate.len())
            .filter(|at| is_covariate[*at])
            .collect();
        let rows = training.spread(0, SCREENED_ROWS);
        let period = period(rhythm);
        let changes = changes(&channels, training, &rows, period);
        Self {
            correlations: changes.correlations(&changes),
            channels,
            rows,
            period,
            changes,
        }
    }

    /// A channel's covariates, each with its share of their importance. A covariate has none itself.
    pub(super) fn choose(
        &self,
        channel: usize,
        training: &Training,
        scope: &Scope<'_>,
    ) -> Vec<(usize, f32)> {
        let count = self.channels.len();
        if count == 0 || self.channels.contains(&channel) {
            return Vec::new();
        }
        let with_own =
            changes(&[channel], training, &self.rows, self.period).correlations(&self.changes);
        let allowed = (0..count).filter(|at| scope.may_join(channel, self.channels[*at]));
        let mut chosen = strongest(allowed, SHORTLIST, |at| with_own[at]);
        if chosen.len() > MOST_COVARIATES {
            let correlation = |a: usize, b: usize| {
                if a == count {
                    with_own[b]
                } else {
                    self.correlations[a * count + b]
                }
            };
            chosen = greedy_selection(
                correlation,
                count,
                &chosen,
                MOST_COVARIATES,
                LEAST_EXPLAINED / 10.0,
            );
        }
        let explained = |at: &usize| with_own[*at].powi(2);
        let matters = |at: &usize| {
            explained(at) >= LEAST_EXPLAINED || scope.declared[self.channels[*at]].is_input
        };
        if !chosen.iter().any(matters) {
            return Vec::new();
        }
        let importance = |at: &usize| explained(at) + LEAST_EXPLAINED / 2.0;
        let total: f32 = chosen.iter().map(importance).sum();
        chosen
            .iter()
            .map(|at| (self.channels[*at], importance(at) / total))
            .collect()
    }
}
