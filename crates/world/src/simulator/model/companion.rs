//! Readings that only ever move in the same step, such as a turbine's firing temperature and its output.
//!
//! A history cannot tell which drives the other, or whether something unlogged drives both. Whoever forces one of them
//! has said that the machine is run to that point, so the other goes where it has always been at that point.

use crate::numeric::{mean, quantile};

/// The curve has at most this many points, each with at least [`FEWEST_ROWS`] rows.
const MOST_POINTS: usize = 12;
const FEWEST_ROWS: usize = 8;
/// The changes of the two must correlate at least this closely.
const LEAST_CORRELATION: f32 = 0.7;
/// And the curve must leave at most this share of the follower's variance.
const MOST_UNEXPLAINED: f64 = 0.25;

/// Where a channel stands when its `leader` has some value. Everything is standardised.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Companion {
    pub(crate) leader: usize,
    /// At least two, in order of the leader's value.
    pub(crate) points: Vec<Point>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Point {
    pub(crate) leader: f32,
    pub(crate) mean: f32,
    pub(crate) deviation: f32,
}

impl Companion {
    /// The curve through pairs of the leader's and the follower's readings, if they keep close company. `changes`
    /// holds the same for their changes from the row before.
    pub(crate) fn fit(leader: usize, levels: &[[f32; 2]], changes: &[[f32; 2]]) -> Option<Self> {
        let product = |a: usize, b: usize| mean(changes.iter().map(|pair| pair[a] * pair[b]));
        let correlation = product(0, 1) / (product(0, 0) * product(1, 1)).sqrt();
        if correlation.is_nan() || correlation.abs() < f64::from(LEAST_CORRELATION) {
            return None;
        }
        let mut leading: Vec<f32> = levels.iter().map(|pair| pair[0]).collect();
        let [low, high] = [0.0, 1.0].map(|share| quantile(&mut leading, share));
        let mut bins = vec![Vec::new(); MOST_POINTS];
        for pair in levels {
            let bin = ((pair[0] - low) / (high - low) * MOST_POINTS as f32) as usize;
            bins[bin.min(MOST_POINTS - 1)].push(*pair);
        }
        bins.retain(|bin| bin.len() >= FEWEST_ROWS);
        let centre = |bin: &Vec<[f32; 2]>| Point {
            leader: mean(bin.iter().map(|pair| pair[0])) as f32,
            mean: mean(bin.iter().map(|pair| pair[1])) as f32,
            deviation: 0.0,
        };
        let mut companion = Self {
            leader,
            points: bins.iter().map(centre).collect(),
        };
        if !companion.is_sound() {
            return None;
        }
        let unexplained = |pairs: &[[f32; 2]]| {
            let departure = |pair: &[f32; 2]| (pair[1] - companion.at(pair[0]).mean).powi(2);
            mean(pairs.iter().map(departure))
        };
        let is_close = unexplained(levels) <= MOST_UNEXPLAINED;
        let variances: Vec<f64> = bins.iter().map(|bin| unexplained(bin)).collect();
        for (point, variance) in companion.points.iter_mut().zip(variances) {
            point.deviation = variance.sqrt() as f32;
        }
        is_close.then_some(companion)
    }

    /// The straight line that a correlation stands for.
    pub(crate) fn straight(leader: usize, correlation: f32) -> Self {
        let point = |leader: f32| Point {
            leader,
            mean: correlation * leader,
            deviation: (1.0 - correlation * correlation).max(0.0).sqrt(),
        };
        Self {
            leader,
            points: vec![point(-1.0), point(1.0)],
        }
    }

    /// The curve at a value of the leader. Past its ends it goes on straight.
    pub(crate) fn at(&self, leader: f32) -> Point {
        let next = self.points.partition_point(|point| point.leader < leader);
        let next = next.clamp(1, self.points.len() - 1);
        let (below, above) = (self.points[next - 1], self.points[next]);
        let share = (leader - below.leader) / (above.leader - below.leader);
        Point {
            leader,
            mean: below.mean + share * (above.mean - below.mean),
            deviation: below.deviation
                + share.clamp(0.0, 1.0) * (above.deviation - below.deviation),
        }
    }

    pub(super) fn is_sound(&self) -> bool {
        self.points.len() >= 2 && self.points.is_sorted_by(|a, b| a.leader < b.leader)
    }
}
