//! Choosing a response's causes, and fitting its linear part one step ahead.

use super::design::{Design, Target};
use crate::data::{Channel, FOLDS, Track, Training};
use crate::numeric::{Folded, Gram, PENALTY, Selection, narrowed, quantile};
use crate::simulator::model::cause::linear_regressors;
use crate::simulator::model::{Bend, Cause, GROUP, Law};

const MOST_CAUSES: usize = 8;
const MOST_BENDS: usize = 3;
/// The share of held-out error that a cause must remove, and that a switch's cause and a bend must. Switches that
/// follow one schedule predict each other a little, without causing each other.
const LEAST_GAIN: f64 = 0.001;
const LEAST_SWITCH_GAIN: f64 = 0.04;
const LEAST_BEND_GAIN: f64 = 0.005;
/// Rounds of Newton's method for a switch, while its causes are chosen and for the final fit.
const ROUGH_ROUNDS: usize = 5;
const FINAL_ROUNDS: usize = 12;

/// A linear part.
pub(super) struct Linear {
    pub(super) causes: Vec<Cause>,
    pub(super) sums: Gram,
    pub(super) penalty: f64,
    pub(super) fit: Vec<f32>,
    /// The fit without the last fold.
    pub(super) earlier_fit: Vec<f32>,
    pub(super) noise: f32,
}

pub(super) struct Regression<'a> {
    pub(super) target: &'a Target,
    pub(super) training: &'a Training,
    pub(super) channels: &'a [Channel],
}

impl Regression<'_> {
    /// The cause that every response has.
    pub(super) fn own_past(&self) -> Cause {
        Cause::straight(self.target.channel, false)
    }

    /// Those of the `candidates` that lower held-out error beside the `certain` causes, each with the share that it
    /// removes, strongest first.
    pub(super) fn choose(&self, certain: &[Cause], candidates: &[Cause]) -> Vec<(Cause, f64)> {
        let least = match self.target.law {
            Law::Switch => LEAST_SWITCH_GAIN,
            _ => LEAST_GAIN,
        };
        self.select(certain, candidates, MOST_CAUSES, least)
    }

    /// The `certain` causes and the `chosen`, with thresholds on the strongest and their products where those help.
    pub(super) fn bent(
        &self,
        certain: &[Cause],
        chosen: &[Cause],
        may_bend: impl Fn(&Cause) -> bool,
    ) -> Vec<Cause> {
        let straight = [certain, chosen].concat();
        let bends = self.select(
            &straight,
            &self.bends(&straight, may_bend),
            MOST_BENDS,
            LEAST_BEND_GAIN,
        );
        if bends.is_empty() {
            return straight;
        }
        // Some causes only stood in for a bend.
        let both = [chosen, &without_gains(&bends)].concat();
        let kept = self.select(certain, &both, both.len(), LEAST_GAIN);
        [certain, &without_gains(&kept)].concat()
    }

    /// The one of some causes that fits the whole history best beside the `certain` ones, however little it adds.
    pub(super) fn best_of(&self, certain: &[Cause], candidates: &[Cause]) -> Option<Cause> {
        let sums = self.sums(&[certain, candidates].concat(), ROUGH_ROUNDS);
        let selection = self.selection(&sums, certain);
        let error = |at: usize| {
            let fit = sums.whole.ridge(&selection.used(&[at]), PENALTY);
            (sums.whole.error(&fit), candidates[at])
        };
        let errors = (0..candidates.len()).map(error);
        errors.min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
    }

    /// By how much a cause that stays 1 higher moves the channel in each row, beside the `certain` causes.
    pub(super) fn lasting_effect(&self, certain: &[Cause], cause: Cause) -> f32 {
        let fit = self.fit([certain, &[cause]].concat()).fit;
        fit[fit.len() - GROUP]
    }

    pub(super) fn fit(&self, causes: Vec<Cause>) -> Linear {
        let sums = self.sums(&causes, FINAL_ROUNDS);
        let waves = self.training.calendar.waves.len();
        let used = linear_regressors(&causes, waves, self.target.law);
        let penalty = match self.target.law {
            Law::Switch => switch_penalty(&sums),
            _ => sums.best_penalty(&used, &[1e-5, PENALTY, 1e-3]),
        };
        let errors = sums.errors(|others| others.ridge(&used, penalty));
        let variance = errors.iter().sum::<f64>() / sums.whole.weight().max(1.0);
        Linear {
            causes,
            penalty,
            fit: narrowed(sums.whole.ridge(&used, penalty)),
            earlier_fit: narrowed(sums.others[FOLDS - 1].ridge(&used, penalty)),
            noise: variance.sqrt() as f32,
            sums: sums.whole,
        }
    }

    /// For a switch, the last least-squares problem of Newton's method.
    fn sums(&self, causes: &[Cause], rounds: usize) -> Folded {
        let design = Design::new(causes, self.target, self.training);
        if self.target.law != Law::Switch {
            return design.one_step();
        }
        let channel = &self.channels[self.target.channel];
        let mut sums = design.as_switch(&[0.0], channel);
        for _ in 1..rounds {
            sums = design.as_switch(&sums.whole.ridge_on_all(switch_penalty(&sums)), channel);
        }
        sums
    }

    fn selection<'a>(&self, sums: &'a Folded, certain: &[Cause]) -> Selection<'a> {
        Selection {
            sums,
            base: self.training.calendar.waves.len() + 1 + GROUP * certain.len(),
            group: GROUP,
        }
    }

    fn select(
        &self,
        certain: &[Cause],
        candidates: &[Cause],
        most: usize,
        least: f64,
    ) -> Vec<(Cause, f64)> {
        if candidates.is_empty() {
            return Vec::new();
        }
        let sums = self.sums(&[certain, candidates].concat(), ROUGH_ROUNDS);
        let selection = self.selection(&sums, certain);
        let mut chosen = selection.choose(most, least);
        let is_rare = |at: &usize| {
            self.target.law != Law::Switch
                && candidates[*at].bend == Bend::None
                && moves_rarely(&self.training.tracks[candidates[*at].tap.channel])
        };
        selection.add_evident(&mut chosen, (0..candidates.len()).filter(is_rare));
        chosen.sort_by(|a, b| b.1.total_cmp(&a.1));
        let cause = |(at, gain): (usize, f64)| (candidates[at], gain);
        chosen.into_iter().map(cause).collect()
    }

    fn bends(&self, straight: &[Cause], may_bend: impl Fn(&Cause) -> bool) -> Vec<Cause> {
        let is_straight = |cause: &&Cause| cause.bend == Bend::None && may_bend(cause);
        let strongest: Vec<&Cause> = straight.iter().filter(is_straight).take(4).collect();
        let rows = self.training.spread(0, 1000);
        let mut bends = Vec::new();
        for (at, cause) in strongest.iter().enumerate() {
            let values = &self.training.tracks[cause.tap.channel].values;
            let mut values: Vec<f32> = rows.iter().map(|row| values[*row]).collect();
            let [low, high] = [0.02, 0.98].map(|share| quantile(&mut values, share));
            if !self.channels[cause.tap.channel].is_share && at < 3 {
                bends.extend([0.1, 0.3, 0.55, 0.8].map(|share| Cause {
                    bend: Bend::Above(low + share * (high - low)),
                    ..**cause
                }));
            }
            let product = |other: &&Cause| Cause {
                bend: Bend::Times(other.tap),
                is_immediate: cause.is_immediate && other.is_immediate,
                ..**cause
            };
            bends.extend(strongest[..at].iter().map(product));
        }
        bends
    }
}

pub(super) fn without_gains(chosen: &[(Cause, f64)]) -> Vec<Cause> {
    chosen.iter().map(|(cause, _)| *cause).collect()
}

/// A fixed pull, which keeps the weights finite when the history holds no exception to a switch's rule.
fn switch_penalty(sums: &Folded) -> f64 {
    0.02 / sums.whole.weight().max(1e-3)
}

/// Whether a channel moved so few times, as in a step test, that most stretches of the history cannot show its effect.
fn moves_rarely(track: &Track) -> bool {
    let mut moves = track.values.windows(2).filter(|pair| pair[1] != pair[0]);
    moves.nth(4 * FOLDS + track.missing().count()).is_none()
}
