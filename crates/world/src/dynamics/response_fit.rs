//! Finding each channel's causes and fitting its response.
//!
//! Under feedback control, a regression on the same row gets effects backward: the heater runs when the room is
//! cold. So a cause acts within the same step only where that cannot be the controller's doing: when nothing in
//! the system predicts the cause, or between a switch and a faster or slower channel.

use rayon::prelude::*;

use super::Drivers;
use super::response::{Bend, Cause, GROUP, Law, MEMORIES, Response, Tap, widened};
use super::selection::{PENALTY, Selection};
use crate::data::{Channel, Training};
use crate::graph::Neighbours;
use crate::learn::Scope;
use crate::numeric::{Folded, Gram, Regressor, mean, memory, quantile};

const MOST_CAUSES: usize = 8;
const MOST_BENDS: usize = 3;
/// The share of held-out error that a cause must remove, and that a bend must.
const LEAST_GAIN: f64 = 0.001;
const LEAST_BEND_GAIN: f64 = 0.015;
/// A channel counts as set from outside if the others' past removes less than this share of its error.
const MOST_EXPLAINED: f32 = 0.03;
/// Of a longer history, evenly spread stretches of this many rows in all are used.
const MOST_ROWS: usize = 16_000;

/// A response for each channel that is due.
pub(crate) fn fit_responses(
    training: &Training,
    scope: &Scope<'_>,
    drivers: &[Drivers],
    neighbours: &[Neighbours],
    kept: &[Option<&Response>],
    advance: &(impl Fn(u64) + Sync),
) -> Vec<Option<Response>> {
    let rank = |at: usize| {
        kept[at].map_or_else(
            || rank(&training.tracks[at].all_readings(), &scope.channels[at], scope.inputs[at], &drivers[at]),
            |kept| kept.rank,
        )
    };
    let ranks: Vec<f32> = (0..drivers.len()).into_par_iter().map(rank).collect();
    let fit = |at: usize| {
        let is_switch = |at: usize| scope.channels[at].is_share;
        let is_immediate = |other: usize| {
            (ranks[other], other) < (ranks[at], at) && (ranks[other] < 0.0 || is_switch(at) || is_switch(other))
        };
        let mut candidates = drivers[at].channels();
        for other in neighbours[at].by_change.iter().take(3).filter(|other| ranks[**other] < 0.0) {
            candidates.extend((!candidates.contains(other)).then_some(*other));
        }
        let causes = candidates.into_iter().map(|other| Cause {
            tap: Tap::of(other),
            bend: Bend::None,
            is_immediate: is_immediate(other),
        });
        let law = if scope.inputs[at] {
            Law::Held
        } else if is_switch(at) {
            Law::Switch
        } else {
            Law::Change
        };
        advance(1);
        fit(at, causes.filter(|_| law != Law::Held).collect(), law, ranks[at], training, scope.channels)
    };
    (0..drivers.len()).into_par_iter().with_max_len(4).map(|at| scope.due[at].then(|| fit(at))).collect()
}

/// Folds newer history into a response, giving it this share of the weight.
pub(crate) fn update_response(response: &mut Response, channel: &Channel, training: &Training, share: f64) {
    let design = Design::new(&response.causes, training);
    let sums = match response.law {
        Law::Switch => design.around(&widened(&response.fits[0]), channel, training).whole,
        _ => Gram::of(&design.columns(training), &design.scales, 0..design.scales.len()),
    };
    response.sums.absorb(&sums, share);
    response.solve();
}

/// Channels set from outside come first, with a negative rank. Within each group, slower ones come first.
fn rank(values: &[f32], channel: &Channel, is_input: bool, drivers: &Drivers) -> f32 {
    let changes = || values.windows(2).map(|pair| pair[1] - pair[0]).filter(|change| !change.is_nan());
    // Of a setting and a sensor that follows it exactly, the setting is the one without noise.
    let held = mean(changes().map(|change| f32::from(change == 0.0))) as f32;
    let roughness = (mean(changes().map(|change| change * change)) as f32).min(4.0)
        * (1.0 - 0.3 * held)
        * if channel.is_share { 0.5 } else { 1.0 };
    roughness
        - if is_input {
            20.0
        } else if drivers.explained < MOST_EXPLAINED {
            10.0
        } else {
            0.0
        }
}

fn fit(
    channel: usize,
    candidates: Vec<Cause>,
    law: Law,
    rank: f32,
    training: &Training,
    channels: &[Channel],
) -> Response {
    let mut causes = vec![Cause { tap: Tap::of(channel), bend: Bend::None, is_immediate: false }];
    let mut select = |candidates: Vec<Cause>, most: usize, least: f64| {
        let design = Design::new(&[&causes[..], &candidates].concat(), training);
        let sums = Folded::of(&design.columns(training), &design.scales, &training.folds);
        let selection =
            Selection { sums: &sums, base: training.calendar.waves.len() + GROUP * causes.len(), group: GROUP };
        let mut chosen = selection.choose(most, least);
        chosen.sort_by(|a, b| b.1.total_cmp(&a.1));
        let chosen: Vec<usize> = chosen.into_iter().map(|(at, _)| at).collect();
        causes.extend(chosen.iter().map(|at| candidates[*at]));
        let used = selection.used(&chosen);
        (Folded::from_parts(sums.parts.iter().map(|part| part.keeping(&used)).collect()), causes.clone())
    };
    let (mut sums, straight) = select(candidates, MOST_CAUSES, crate::knob("RGAIN", LEAST_GAIN));
    if law == Law::Change && straight.len() > 1 {
        sums = select(bends(&straight, training, channels), MOST_BENDS, crate::knob("BEND", LEAST_BEND_GAIN)).0;
    }
    let all: Vec<usize> = (0..sums.whole.regressors()).collect();
    let mut penalty = sums.best_penalty(&all, &[1e-6, 1e-5, PENALTY, 1e-3, 1e-2]).min(crate::knob("RPEN", 1.0));
    if law == Law::Switch {
        // Newton's method for the logistic regression, as repeated weighted least squares.
        let (design, mut fit) = (Design::new(&causes, training), vec![0.0; all.len() + 1]);
        for _ in 0..12 {
            sums = design.around(&fit, &channels[channel], training);
            // A fixed pull, which keeps the weights finite when the history holds no exception to the rule.
            penalty = crate::knob("SPULL", 0.02) / sums.whole.weight().max(1e-3);
            fit = sums.whole.ridge(&all, penalty);
        }
    }
    let fits: Vec<Vec<f64>> =
        [&sums.whole].into_iter().chain(&sums.others).map(|gram| gram.ridge(&all, penalty)).collect();
    let variance = fits[1..].iter().zip(&sums.parts).map(|(fit, part)| part.error(fit)).sum::<f64>()
        / sums.whole.weight().max(1.0);
    let fits = fits.into_iter().map(|fit| fit.into_iter().map(|weight| weight as f32).collect()).collect();
    Response { causes, law, rank, sums: sums.whole, penalty, fits, noise: variance.sqrt() as f32 }
}

/// Thresholds on the strongest causes, and their products.
fn bends(straight: &[Cause], training: &Training, channels: &[Channel]) -> Vec<Cause> {
    let (strongest, rows) = (&straight[..straight.len().min(4)], training.spread(0, 1000));
    let mut bends = Vec::new();
    for (at, cause) in strongest.iter().enumerate() {
        let mut values: Vec<f32> = rows.iter().map(|row| training.tracks[cause.tap.channel].values[*row]).collect();
        let [low, high] = [0.02, 0.98].map(|share| quantile(&mut values, share));
        if !channels[cause.tap.channel].is_share && at < 3 {
            bends.extend(
                [0.25, 0.5, 0.75].map(|share| Cause { bend: Bend::Above(low + share * (high - low)), ..*cause }),
            );
        }
        let product = |other: &Cause| Cause {
            bend: Bend::Times(other.tap),
            is_immediate: cause.is_immediate && other.is_immediate,
            ..*cause
        };
        bends.extend(strongest[..at].iter().map(product));
    }
    bends
}

/// The series from which a response's regressors are made.
struct Design {
    /// For each cause, its lag, its values and its memories.
    causes: Vec<(usize, Vec<f32>, Vec<Vec<f32>>)>,
    channel: usize,
    scales: Vec<f32>,
}

impl Design {
    fn new(causes: &[Cause], training: &Training) -> Self {
        let series = |cause: &Cause| {
            let values = cause.series(&|channel| &training.tracks[channel].values);
            // A memory as long as the history would only stand in for its trend, so it is left equal to the level.
            let remembered = |rows: &f32| {
                if 12.0 * rows > training.active.len() as f32 && *rows > 4.0 {
                    values.clone()
                } else {
                    memory(&values, *rows)
                }
            };
            let memories = MEMORIES.iter().map(remembered).collect();
            (usize::from(!cause.is_immediate), values, memories)
        };
        let mut scales = training.tracks[causes[0].tap.channel].presence(2);
        let every = training.active.len().div_ceil(MOST_ROWS);
        for rows in &training.folds {
            scales[rows.clone()]
                .chunks_mut(512)
                .enumerate()
                .filter(|(at, _)| at % every != 0)
                .for_each(|(_, scales)| scales.fill(0.0));
        }
        Self { channel: causes[0].tap.channel, causes: causes.iter().map(series).collect(), scales }
    }

    /// The regressors, and last the channel's change.
    fn columns<'a>(&'a self, training: &'a Training) -> Vec<Regressor<'a>> {
        let mut columns: Vec<Regressor<'_>> =
            training.calendar.waves.iter().map(|wave| Regressor::level(wave, 0)).collect();
        for (lag, values, memories) in &self.causes {
            columns.extend([
                Regressor::level(values, *lag),
                Regressor::change(values, *lag),
                Regressor::change(values, lag + 1),
            ]);
            columns.extend(memories.iter().map(|memory| Regressor::level(memory, *lag).minus(values, *lag)));
        }
        columns.push(Regressor::change(&self.causes[0].1, 0));
        columns
    }

    /// The least-squares problem that approximates a switch's logistic regression around a fit.
    fn around(&self, fit: &[f64], channel: &Channel, training: &Training) -> Folded {
        const REACH: usize = 3;
        let mut columns = self.columns(training);
        let mut odds = vec![fit[0] as f32; self.scales.len()];
        columns
            .iter()
            .zip(&fit[1..])
            .for_each(|(column, weight)| column.add_to(&mut odds[REACH..], REACH, *weight as f32));
        let mut scales = self.scales.clone();
        for ((odds, scale), value) in odds.iter_mut().zip(&mut scales).zip(&training.tracks[self.channel].values) {
            let chance = 1.0 / (1.0 + (-odds.clamp(-20.0, 20.0)).exp());
            let miss = channel.unstandardise(*value) as f32 - chance;
            let weight = (chance * (1.0 - chance)).max(0.1 * miss.abs()).max(1e-6);
            (*odds, *scale) = (*odds + miss / weight, *scale * weight.sqrt());
        }
        *columns.last_mut().expect("the target is always there") = Regressor::level(&odds, 0);
        Folded::of(&columns, &scales, &training.folds)
    }
}
