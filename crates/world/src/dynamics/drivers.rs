//! Finding the channels of other entities whose past improves a channel's prediction (Granger, 1969).

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::Training;
use crate::graph::Neighbours;
use crate::numeric::{Folded, Gram, Regressor, Vectors, dot, memory, strongest};

/// The rows over which a channel's past is remembered.
const MEMORIES: [f32; 3] = [4.0, 16.0, 64.0];
/// Regressors for each channel: its level, its last change, and its memories.
const GROUP: usize = 2 + MEMORIES.len();
/// The most channels of its own entity that a channel's prediction starts from.
const MOST_MATES: usize = 7;
const MOST_DRIVERS: usize = 4;
/// Channels that each of the two screens puts forward.
const SCREENED: usize = 6;
const SCREENED_ROWS: usize = 8192;
/// A driver must remove this share of the held-out squared error.
const LEAST_GAIN: f64 = 0.008;
const PENALTY: f64 = 1e-4;
const LONGEST_DELAY: usize = 24;

/// The channels whose past matters to one channel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Drivers {
    /// Of its own entity.
    pub(crate) mates: Vec<usize>,
    /// Of other entities, strongest first.
    pub(crate) outside: Vec<Driver>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Driver {
    pub(crate) channel: usize,
    /// The share of the held-out squared one-step error that it removes.
    pub(crate) gain: f32,
    /// The rows after which its changes show most.
    pub(crate) delay: usize,
}

impl Drivers {
    /// `entities` numbers each channel's entity, and `may_join` says whether one channel may drive another.
    pub(crate) fn of_all(
        training: &Training,
        neighbours: &[Neighbours],
        entities: &[usize],
        may_join: &(impl Fn(usize, usize) -> bool + Sync),
        advance: &(impl Fn(u64) + Sync),
    ) -> Vec<Self> {
        let (count, rows) = (entities.len(), training.spread(2, SCREENED_ROWS));
        let room = (training.active.len() / 120).max(1);
        let mates_of = |at: usize| {
            let ranked = neighbours[at].by_change.iter().chain(&neighbours[at].by_level).copied().chain(0..count);
            let mut mates = Vec::new();
            for other in ranked.filter(|other| *other != at && entities[*other] == entities[at]) {
                if !mates.contains(&other) && mates.len() < MOST_MATES.min(room) {
                    mates.push(other);
                }
            }
            mates
        };
        let mates: Vec<Vec<usize>> = (0..count).into_par_iter().map(mates_of).collect();
        if entities.iter().all(|entity| *entity == entities[0]) {
            return mates.into_iter().map(|mates| Self { mates, outside: Vec::new() }).collect();
        }
        let errors = Vectors::standardised(count, rows.len(), |at| {
            let errors = Regression::new(at, &mates[at], training).errors();
            rows.iter().map(|row| errors[*row]).collect()
        });
        let screen = |change: f32| -> Vec<Vec<usize>> {
            let values = |at: usize| &training.tracks[at].values;
            let past = |at: usize| rows.iter().map(|row| values(at)[row - 1] - change * values(at)[row - 2]).collect();
            let table = errors.correlations(&Vectors::standardised(count, rows.len(), past));
            let outside =
                |at: usize| (0..count).filter(move |other| entities[*other] != entities[at] && may_join(*other, at));
            (0..count)
                .into_par_iter()
                .map(|at| strongest(outside(at), SCREENED, |other| table[at * count + other]))
                .collect()
        };
        let (by_level, by_change) = (screen(0.0), screen(1.0));
        drop(errors);
        let choose = |(at, mates): (usize, Vec<usize>)| {
            let together = neighbours[at].by_change.iter().take(3).chain(neighbours[at].by_level.iter().take(3));
            let together = together.filter(|other| entities[**other] != entities[at]);
            let mut candidates: Vec<usize> =
                by_level[at].iter().chain(&by_change[at]).chain(together).copied().collect();
            candidates.sort_unstable();
            candidates.dedup();
            advance(1);
            Self { outside: select(at, &mates, &candidates, training), mates }
        };
        mates.into_par_iter().enumerate().map(choose).collect()
    }

    /// All of them, those of other entities first.
    pub(crate) fn channels(&self) -> Vec<usize> {
        self.outside.iter().map(|driver| driver.channel).chain(self.mates.iter().copied()).collect()
    }
}

/// Adds the most helpful candidate while it helps on held-out stretches, then drops those that others made needless.
fn select(channel: usize, mates: &[usize], candidates: &[usize], training: &Training) -> Vec<Driver> {
    let regression = Regression::new(channel, &[mates, candidates].concat(), training);
    let sums = Folded::of(&regression.columns(), &regression.scales, &training.folds);
    let base = training.calendar.waves.len() + GROUP * (1 + mates.len());
    let used = |chosen: &[usize]| -> Vec<usize> {
        (0..base).chain(chosen.iter().flat_map(|at| base + GROUP * at..base + GROUP * (at + 1))).collect()
    };
    let errors = |chosen: &[usize]| sums.errors(|gram| gram.ridge(&used(chosen), PENALTY));
    // The gain of a typical stretch, so that one event cannot make a link.
    let gain = |without: &[f64], with: &[f64]| {
        let mut gains: Vec<f64> = without
            .iter()
            .zip(with)
            .filter(|(without, _)| **without > 0.0)
            .map(|(without, with)| 1.0 - with / without)
            .collect();
        gains.sort_by(f64::total_cmp);
        let overall = 1.0 - with.iter().sum::<f64>() / without.iter().sum::<f64>().max(1e-300);
        gains.get(gains.len().saturating_sub(1) / 2).map_or(0.0, |typical| typical.min(overall))
    };
    let least = LEAST_GAIN.max(15.0 / sums.whole.weight());
    let (mut chosen, mut current) = (Vec::new(), errors(&[]));
    while chosen.len() < MOST_DRIVERS {
        let with = |at: usize| [&chosen[..], &[at]].concat();
        let fitted = |at: usize| (sums.whole.error(&sums.whole.ridge(&used(&with(at)), PENALTY)), at);
        let open = (0..candidates.len()).filter(|at| !chosen.contains(at));
        let Some((_, best)) = open.map(fitted).min_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        let next = errors(&with(best));
        if gain(&current, &next) < least {
            break;
        }
        (chosen, current) = (with(best), next);
    }
    let gains = loop {
        let without = |gone: &usize| chosen.iter().copied().filter(|at| at != gone).collect::<Vec<_>>();
        let gains: Vec<f64> = chosen.iter().map(|at| gain(&errors(&without(at)), &current)).collect();
        let Some(weakest) =
            (0..gains.len()).filter(|at| gains[*at] < least).min_by(|a, b| gains[*a].total_cmp(&gains[*b]))
        else {
            break gains;
        };
        chosen.remove(weakest);
        current = errors(&chosen);
    };
    if chosen.is_empty() {
        return Vec::new();
    }
    let own_errors = regression.errors_of(&sums.whole.ridge(&used(&[]), PENALTY));
    let driver = |(at, gain): (&usize, f64)| {
        let values = &training.tracks[candidates[*at]].values;
        let persistence = dot(values, &values[1..]) / dot(values, values).max(1e-9);
        let news: Vec<f32> = values.windows(2).map(|pair| pair[1] - persistence * pair[0]).collect();
        let response = |delay: usize| dot(&news, &own_errors[(delay + 1).min(own_errors.len())..]);
        Driver { channel: candidates[*at], gain: gain as f32, delay: strongest(1..=LONGEST_DELAY, 1, response)[0] }
    };
    let mut drivers: Vec<Driver> = chosen.iter().zip(gains).map(driver).collect();
    drivers.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    drivers
}

/// A channel's next change from the clock, its own past and that of some others.
struct Regression<'a> {
    waves: &'a [Vec<f32>],
    /// Its own values first.
    pasts: Vec<(&'a [f32], [Vec<f32>; MEMORIES.len()])>,
    scales: Vec<f32>,
}

impl<'a> Regression<'a> {
    fn new(channel: usize, others: &[usize], training: &'a Training) -> Self {
        let values =
            [channel].into_iter().chain(others.iter().copied()).map(|at| training.tracks[at].values.as_slice());
        let pasts = values.map(|values| (values, MEMORIES.map(|rows| memory(values, rows)))).collect();
        Self { waves: &training.calendar.waves, pasts, scales: training.tracks[channel].presence(2) }
    }

    fn columns(&self) -> Vec<Regressor<'_>> {
        let mut columns: Vec<Regressor<'_>> = self.waves.iter().map(|wave| Regressor::level(wave, 0)).collect();
        for (values, memories) in &self.pasts {
            columns.extend([Regressor::level(values, 1), Regressor::change(values, 1)]);
            columns.extend(memories.iter().map(|memory| Regressor::level(memory, 1).minus(values, 1)));
        }
        columns.push(Regressor::change(self.pasts[0].0, 0));
        columns
    }

    fn errors(&self) -> Vec<f32> {
        let sums = Gram::of(&self.columns(), &self.scales, 0..self.scales.len());
        self.errors_of(&sums.ridge(&(0..sums.regressors()).collect::<Vec<_>>(), PENALTY))
    }

    /// The error of a fit at each row, or 0 where there is no reading.
    fn errors_of(&self, fit: &[f64]) -> Vec<f32> {
        let mut errors = vec![-fit[0] as f32; self.scales.len()];
        for (column, weight) in self.columns().iter().zip(fit[1..].iter().chain(&[-1.0])) {
            column.add_to(&mut errors[2..], 2, -*weight as f32);
        }
        errors[..2].fill(0.0);
        errors.iter().zip(&self.scales).map(|(error, scale)| error * scale).collect()
    }
}
