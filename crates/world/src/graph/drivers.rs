//! Finding the channels of other entities whose past improves a channel's prediction (Granger, 1969).

use rayon::prelude::*;

use crate::data::Training;
use crate::graph::Neighbours;
use crate::learn::Scope;
use crate::numeric::{
    Folded, Gram, PENALTY, Regressor, Selection, Vectors, dot, errors_into, gain, memory, strongest,
};

/// The rows over which a channel's past is remembered.
const MEMORIES: [f32; 3] = [4.0, 16.0, 64.0];
/// Regressors for each channel: its level, its last change, and its memories.
const GROUP: usize = 2 + MEMORIES.len();
/// The most channels of its own entity that a channel's prediction starts from.
const MOST_MATES: usize = 7;
const MOST_DRIVERS: usize = 5;
/// Channels that each of the two screens puts forward.
const SCREENED: usize = 6;
const SCREENED_ROWS: usize = 8192;
/// The share of the held-out squared error that a driver must remove, and that one must remove to make a link.
const LEAST_GAIN: f64 = 0.002;
const LINK_GAIN: f64 = 0.008;
const LONGEST_DELAY: usize = 24;

/// The channels whose past matters to one channel.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Drivers {
    /// Of its own entity.
    pub(crate) mates: Vec<usize>,
    /// Of other entities, strongest first.
    pub(crate) outside: Vec<Driver>,
    /// The share of its held-out squared error that all of them remove together.
    pub(crate) explained: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Driver {
    pub(crate) channel: usize,
    /// The share of the held-out squared one-step error that it removes.
    pub(crate) gain: f32,
    /// The rows after which its changes show most.
    pub(crate) delay: usize,
    /// Whether it makes a link: it is strong enough, or the user asked for that link.
    pub(crate) is_link: bool,
    pub(crate) is_asked_for: bool,
}

impl Drivers {
    /// Empty for the channels that `is_wanted` passes over.
    pub(crate) fn of_all(
        training: &Training,
        neighbours: &[Neighbours],
        scope: &Scope<'_>,
        is_wanted: &[bool],
        advance: &(impl Fn(u64) + Sync),
    ) -> Vec<Self> {
        let entities = &scope.entities;
        let count = scope.entities.len();
        let rows = training.spread(2, SCREENED_ROWS);
        let room = (training.active.len() / 120).max(1);
        let mates_of = |at: usize| {
            let ranked = neighbours[at]
                .by_change
                .iter()
                .chain(&neighbours[at].by_level)
                .copied()
                .chain(0..count);
            let mut mates = Vec::new();
            for other in ranked.filter(|other| *other != at && entities[*other] == entities[at]) {
                if !mates.contains(&other) && mates.len() < MOST_MATES.min(room) {
                    mates.push(other);
                }
            }
            mates
        };
        let mates: Vec<Vec<usize>> = (0..count).into_par_iter().map(mates_of).collect();
        let errors = Vectors::standardised(count, rows.len(), |at| {
            if !is_wanted[at] {
                return Vec::new();
            }
            let errors = Regression::new(at, &mates[at], training).errors();
            rows.iter().map(|row| errors[*row]).collect()
        });
        let screen = |change: f32| -> Vec<Vec<usize>> {
            let values = |at: usize| &training.tracks[at].values;
            let past = |at: usize| {
                rows.iter()
                    .map(|row| values(at)[row - 1] - change * values(at)[row - 2])
                    .collect()
            };
            let table = errors.correlations(&Vectors::standardised(count, rows.len(), past));
            let best = |at: usize| {
                let outside = || {
                    (0..count).filter(move |other| {
                        entities[*other] != entities[at] && scope.may_join(*other, at)
                    })
                };
                let asked_for = outside().filter(|other| scope.is_asked_for(*other, at));
                [
                    strongest(outside(), SCREENED, |other| table[at * count + other]),
                    strongest(asked_for, 2, |other| table[at * count + other]),
                ]
                .concat()
            };
            (0..count).into_par_iter().map(best).collect()
        };
        let by_level = screen(0.0);
        let by_change = screen(1.0);
        drop(errors);
        let choose = |(at, mates): (usize, Vec<usize>)| {
            let together = neighbours[at]
                .by_change
                .iter()
                .take(3)
                .chain(neighbours[at].by_level.iter().take(3));
            let together = together.filter(|other| entities[**other] != entities[at]);
            let mut candidates: Vec<usize> = by_level[at]
                .iter()
                .chain(&by_change[at])
                .chain(together)
                .copied()
                .collect();
            candidates.sort_unstable();
            candidates.dedup();
            advance(1);
            if is_wanted[at] {
                select(at, mates, &candidates, training, scope)
            } else {
                Self::default()
            }
        };
        mates.into_par_iter().enumerate().map(choose).collect()
    }

    pub(crate) fn rewire(&mut self, map: &dyn Fn(usize) -> Option<usize>) {
        self.mates = self.mates.iter().filter_map(|mate| map(*mate)).collect();
        self.outside.retain_mut(|driver| {
            map(driver.channel)
                .map(|channel| driver.channel = channel)
                .is_some()
        });
    }

    /// All of them, those that make links first.
    pub(crate) fn channels(&self) -> Vec<usize> {
        let outside = |is_link: bool| {
            self.outside
                .iter()
                .filter(move |driver| driver.is_link == is_link)
                .map(|driver| driver.channel)
        };
        outside(true)
            .chain(self.mates.iter().copied())
            .chain(outside(false))
            .collect()
    }
}

fn select(
    channel: usize,
    mates: Vec<usize>,
    candidates: &[usize],
    training: &Training,
    scope: &Scope<'_>,
) -> Drivers {
    let regression = Regression::new(channel, &[&mates, candidates].concat(), training);
    let sums = Folded::of(&regression.columns(), &regression.scales, &training.folds);
    let alone = Selection {
        sums: &sums,
        base: training.calendar.waves.len() + GROUP,
        group: GROUP,
    };
    let selection = Selection {
        base: alone.base + GROUP * mates.len(),
        ..alone
    };
    // Nothing in the system drives what is set from outside.
    let mut chosen = selection.choose(
        if scope.declared[channel].is_input {
            0
        } else {
            MOST_DRIVERS
        },
        LEAST_GAIN,
    );
    let groups: Vec<usize> = chosen.iter().map(|(at, _)| *at).collect();
    let errors = selection.errors(&groups);
    let asked_for = (0..candidates.len())
        .filter(|at| scope.is_asked_for(candidates[*at], channel) && !groups.contains(at));
    let asked_for = asked_for.map(|at| {
        (
            at,
            gain(&errors, &selection.errors(&[&groups[..], &[at]].concat())).max(0.0),
        )
    });
    chosen.extend(asked_for.max_by(|a, b| a.1.total_cmp(&b.1)));

    let unexplained = if chosen.is_empty() {
        Vec::new()
    } else {
        regression.errors_of(&sums.whole.ridge(&selection.used(&[]), PENALTY))
    };
    let driver = |(at, gain): (usize, f64)| {
        let values = &training.tracks[candidates[at]].values;
        let persistence = dot(values, &values[1..]) / dot(values, values).max(1e-9);
        let news: Vec<f32> = values
            .windows(2)
            .map(|pair| pair[1] - persistence * pair[0])
            .collect();
        let delay = strongest(1..=LONGEST_DELAY, 1, |delay| {
            dot(&news, &unexplained[(delay + 1).min(unexplained.len())..])
        })[0];
        let is_asked_for = scope.is_asked_for(candidates[at], channel);
        Driver {
            channel: candidates[at],
            gain: gain as f32,
            delay,
            is_link: gain >= LINK_GAIN || is_asked_for,
            is_asked_for,
        }
    };
    let mut outside: Vec<Driver> = chosen.into_iter().map(driver).collect();
    outside.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    Drivers {
        mates,
        outside,
        explained: gain(&alone.errors(&[]), &errors) as f32,
    }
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
        let values = [channel]
            .into_iter()
            .chain(others.iter().copied())
            .map(|at| training.tracks[at].values.as_slice());
        let pasts = values
            .map(|values| (values, MEMORIES.map(|rows| memory(values, rows))))
            .collect();
        Self {
            waves: &training.calendar.waves,
            pasts,
            scales: training.tracks[channel].presence(2),
        }
    }

    fn columns(&self) -> Vec<Regressor<'_>> {
        let mut columns: Vec<Regressor<'_>> = self
            .waves
            .iter()
            .map(|wave| Regressor::level(wave, 0))
            .collect();
        for (values, memories) in &self.pasts {
            columns.extend([Regressor::level(values, 1), Regressor::change(values, 1)]);
            columns.extend(
                memories
                    .iter()
                    .map(|memory| Regressor::level(memory, 1).minus(values, 1)),
            );
        }
        columns.push(Regressor::change(self.pasts[0].0, 0));
        columns
    }

    fn errors(&self) -> Vec<f32> {
        let sums = Gram::of(&self.columns(), &self.scales, 0..self.scales.len());
        self.errors_of(&sums.ridge_on_all(PENALTY))
    }

    /// The error of a fit at each row, or 0 where there is no reading.
    fn errors_of(&self, fit: &[f64]) -> Vec<f32> {
        let mut errors = vec![0.0; self.scales.len()];
        errors_into(&mut errors[2..], 2, &self.columns(), fit);
        errors
            .iter()
            .zip(&self.scales)
            .map(|(error, scale)| error * scale)
            .collect()
    }
}
