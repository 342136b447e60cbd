//! Which one signal, once ignored, makes the rest agree?

use super::{Detector, RECENT, are_related};
use crate::faults::gauge::{NOISE, SHIFT};
use crate::numeric::strongest;

/// A channel is a suspect from this share of a limit on.
pub(super) const SUSPICIOUS: f32 = 0.5;
const MOST_SUSPECTS: usize = 10;
const MOST_CANDIDATES: usize = 4;

pub(super) struct Blame {
    pub(super) channel: usize,
    /// The other suspects that still disagree without it. If there are several, it is the process.
    pub(super) unexplained: Vec<usize>,
    /// Whether no other channel would explain nearly as much.
    pub(super) is_clear: bool,
}

impl Detector<'_> {
    /// Looks into the disagreement around a channel.
    pub(super) fn blame(&self, around: usize) -> Blame {
        let uses = |user: usize, other: usize| {
            self.dependents[other]
                .iter()
                .any(|dependent| dependent.channel == user)
        };
        let is_related = |at: usize| are_related(&self.entities, &self.dependents, [at, around]);
        let is_suspect = |at: &usize| {
            *at == around
                || (self.states[*at].is_trusted()
                    && self.states[*at].ratio > SUSPICIOUS
                    && is_related(*at))
        };
        let suspects = strongest(
            (0..self.states.len()).filter(is_suspect),
            MOST_SUSPECTS,
            |at| self.disagreement(at, None).max(self.states[at].ratio),
        );
        let left_by = |ignored: usize| {
            let left = |at: usize| {
                if uses(at, ignored) {
                    self.disagreement(at, Some(ignored))
                } else {
                    self.disagreement(at, None).max(self.states[at].ratio)
                }
            };
            suspects
                .iter()
                .filter(|at| **at != ignored)
                .map(|at| (*at, left(*at)))
                .collect::<Vec<_>>()
        };
        let cost = |left: &[(usize, f32)]| left.iter().map(|(_, ratio)| ratio * ratio).sum::<f32>();
        let mut tried: Vec<_> = suspects
            .iter()
            .take(MOST_CANDIDATES)
            .map(|at| (*at, left_by(*at)))
            .collect();
        tried.sort_by(|a, b| cost(&a.1).total_cmp(&cost(&b.1)));
        let is_clear = tried
            .get(1)
            .is_none_or(|second| cost(&second.1) > cost(&tried[0].1) + 0.3);
        let (channel, left) = tried.swap_remove(0);
        Blame {
            channel,
            unexplained: left
                .into_iter()
                .filter(|(_, ratio)| *ratio > 1.0)
                .map(|(at, _)| at)
                .collect(),
            is_clear,
        }
    }

    /// A channel's errors over the last rows as a share of their limits, perhaps with another channel ignored.
    fn disagreement(&self, at: usize, ignored: Option<usize>) -> f32 {
        const ROWS: usize = RECENT - 2;
        let watch = &self.watches[at];
        let state = &self.states[at];
        let [(quick, quick_growth), (level, level_growth)] = [&watch.quick, &watch.level]
            .map(|relation| relation.without(|channel| Some(channel) == ignored));
        let baseline = self.usual[at] - level.estimate(|channel, _| self.usual[channel], &[]);
        let mut noise = 0.0;
        let mut shift = 0.0;
        for back in 0..ROWS {
            let value = |channel: usize, lag: usize| self.recent[back + lag][channel];
            let waves = &self.waves[back];
            noise += ((value(at, 0) - quick.estimate(value, waves))
                / quick.size_at(state.expected))
            .powi(2)
                / ROWS as f32;
            shift += (value(at, 0) - level.estimate(value, waves) - baseline)
                / level.size_at(state.expected)
                / ROWS as f32;
        }
        // The smallest fault worth an alarm is a size in the signal's unit, so it does not grow with the errors.
        let limit = |test: usize, growth: f32| {
            state.limits[test].min(
                watch.limits[test]
                    .by_chance(self.rows_per_alarm)
                    .max(state.limits[test] / growth),
            )
        };
        (noise.sqrt() / limit(NOISE, quick_growth)).max(shift.abs() / limit(SHIFT, level_growth))
    }
}
