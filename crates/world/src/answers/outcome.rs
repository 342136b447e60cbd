//! What there is to say about a plan's outcome: its effects, its totals, and what the history cannot vouch for.

use gemelo_series::{Kind, Role, Signal, Span, listed, total_unit};
use serde::Serialize;

use crate::World;
use crate::estimates::Band;
use crate::numeric::mean;

/// Smaller changes, in standard deviations, are not worth a line.
const SMALLEST_CHANGE: f64 = 0.02;
/// A signal that left less than this share of its variance to anything but the hour of the week ran on a fixed schedule.
const LEAST_OFF_ROUTINE: f32 = 0.005;

/// How a plan changes one signal. For a switch the figures are shares of time, and for a meter they are per step.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Effect {
    /// The signal's name.
    pub signal: String,
    /// Its mean with no intervention.
    pub baseline: f64,
    /// Its mean under the plan.
    pub planned: f64,
    /// The difference at the last row.
    pub final_change: f64,
    /// The mean size of the difference, in the signal's standard deviations.
    pub size: f64,
}

/// What a meter counts over a plan.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Total {
    /// The meter's name.
    pub signal: String,
    /// The unit of the total, if that is known: `kWh` for a power in `kW`.
    pub unit: Option<String>,
    /// Whether the signal is a power, so that the total is its mean times the hours. Otherwise its rows were added up.
    pub is_power: bool,
    /// The total with no intervention.
    pub baseline: f64,
    /// The total under the plan.
    pub planned: f64,
    /// That total if every row were at the lower end of its 90% interval.
    pub low: f64,
    /// And at the upper end.
    pub high: f64,
}

/// A signal of a plan whose effect the twin cannot tell. That is not to say that it has none.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Unknown {
    /// The signal's name.
    pub signal: String,
    /// Why the history does not show its effect.
    pub reason: String,
    /// What would settle it.
    pub remedy: String,
}

/// Two runs, channel by channel, over the rows of a plan.
pub(super) struct Outcome<'a> {
    pub(super) world: &'a World,
    pub(super) is_forced: Vec<bool>,
    pub(super) followers: Vec<usize>,
    pub(super) planned: Vec<&'a [Band]>,
    pub(super) baseline: Vec<&'a [Band]>,
}

impl Outcome<'_> {
    fn channels(&self) -> std::ops::Range<usize> {
        0..self.planned.len()
    }

    fn signal(&self, at: usize) -> &Signal {
        &self.world.schema.signals[self.world.channels[at].signal]
    }

    fn differences(&self, at: usize) -> impl DoubleEndedIterator<Item = f64> {
        let rows = self.planned[at].iter().zip(self.baseline[at]);
        rows.map(|(with, without)| with.value - without.value)
    }

    /// The mean size of a channel's change, in its standard deviations.
    fn change(&self, at: usize) -> f64 {
        mean(self.differences(at).map(f64::abs)) / self.world.channels[at].deviation
    }

    pub(super) fn effects(&self) -> Vec<Effect> {
        let is_listed = |at: &usize| {
            !self.is_forced[*at]
                && self.change(*at) >= SMALLEST_CHANGE
                && !matches!(self.signal(*at).kind, Kind::Category | Kind::Angle)
        };
        let effect = |at: usize| {
            Some(Effect {
                signal: self.signal(at).name.clone(),
                baseline: mean(self.baseline[at].iter().map(|band| band.value)),
                planned: mean(self.planned[at].iter().map(|band| band.value)),
                final_change: self.differences(at).next_back()?,
                size: self.change(at),
            })
        };
        let mut effects: Vec<Effect> = self
            .channels()
            .filter(is_listed)
            .filter_map(effect)
            .collect();
        effects.sort_by(|a, b| b.size.total_cmp(&a.size));
        effects
    }

    pub(super) fn totals(&self) -> Vec<Total> {
        let is_meter = |at: &usize| {
            self.world.models[*at].response.role == Role::Meter
                && matches!(self.signal(*at).kind, Kind::Measurement | Kind::Meter)
        };
        let total = |at: usize| {
            let (unit, is_power) = total_unit(self.signal(at));
            let hours = self.world.schema.step.ratio(Span::HOUR);
            let weight = if is_power { hours } else { 1.0 };
            let sum =
                |bands: &[Band], end: fn(&Band) -> f64| weight * bands.iter().map(end).sum::<f64>();
            Total {
                signal: self.signal(at).name.clone(),
                unit,
                is_power,
                baseline: sum(self.baseline[at], |band| band.value),
                planned: sum(self.planned[at], |band| band.value),
                low: sum(self.planned[at], |band| band.low),
                high: sum(self.planned[at], |band| band.high),
            }
        };
        self.channels().filter(is_meter).map(total).collect()
    }

    pub(super) fn unknowns(&self) -> Vec<Unknown> {
        let world = self.world;
        let responses = world.responses();
        let mut is_used = vec![false; world.schema.signals.len()];
        let mut holds = vec![false; responses.len()];
        for (at, response) in responses.iter().enumerate() {
            let used = response.uses.iter().map(|used| used.channel);
            let is_following = self.followers.contains(&at);
            let leaders = response.companions.iter().filter(|_| is_following);
            for channel in used.chain(leaders.map(|own| own.leader)) {
                is_used[world.channels[channel].signal] = true;
            }
            for hold in &response.holds {
                holds[hold.setpoint.channel] = true;
            }
        }
        for signal in world.fusion.iter().flat_map(|fused| &fused.places.1) {
            is_used[*signal] = true;
        }
        let unknown = |at: usize| {
            let signal = self.signal(at).name.clone();
            let response = responses[at];
            let is_set = matches!(response.role, Role::Setpoint | Role::Command);
            let (reason, remedy) = if !holds[at] && response.off_routine < LEAST_OFF_ROUTINE {
                (
                    "it only ever followed its weekly schedule, so its effect cannot be told from that of the hour",
                    "move it off its schedule for a few hours on several days, and learn again",
                )
            } else if is_used[world.channels[at].signal] {
                return None;
            } else if is_set {
                (
                    "no other signal followed it clearly in the history",
                    "move it further or more often at times of your choosing, log what it acts on, and learn again",
                )
            } else if response.role == Role::Outside {
                (
                    "no other signal followed it clearly in the history",
                    "learn from a longer history, in which it varies more",
                )
            } else {
                (
                    "it is only a reading, and no other signal followed it clearly in the history",
                    "force what sets it instead, or learn from a history in which it was moved on purpose",
                )
            };
            Some(Unknown {
                signal,
                reason: reason.into(),
                remedy: remedy.into(),
            })
        };
        let is_changed = |at: &usize| self.is_forced[*at] && self.change(*at) >= SMALLEST_CHANGE;
        let mut unknowns: Vec<Unknown> = self
            .channels()
            .filter(is_changed)
            .filter_map(unknown)
            .collect();
        unknowns.dedup_by(|a, b| a.signal == b.signal);
        unknowns
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        /// A free signal may pass its range by this share of it before that is worth a warning.
        const MARGIN: f64 = 0.05;
        let leaves = |at: &usize| {
            let (low, high) = self.world.channels[*at].seen;
            let margin = f64::from(!self.is_forced[*at]) * MARGIN * (high - low);
            let is_outside = |band: &Band| band.value < low - margin || band.value > high + margin;
            self.signal(*at).kind == Kind::Measurement && self.planned[*at].iter().any(is_outside)
        };
        let (set, free): (Vec<usize>, Vec<usize>) = self
            .channels()
            .filter(leaves)
            .partition(|at| self.is_forced[*at]);
        let with_range = |at: usize| {
            let (low, high) = self.world.channels[at].seen;
            format!(
                "{} ({} to {})",
                self.signal(at).name,
                low as f32,
                high as f32
            )
        };
        let followers = self.followers.iter();
        let is_poor = |signal: &String| {
            let mut scores = self.world.accuracy.iter();
            let score = scores
                .find(|own| own.signal == *signal)
                .and_then(|own| own.free_run);
            score.is_some_and(|score| score.error > score.naive)
        };
        let changed = self.effects().into_iter().map(|effect| effect.signal);
        let all: [(&str, Vec<String>); 4] = [
            (
                "the plan goes outside the history's range, so the answer is an extrapolation",
                set.into_iter().map(with_range).collect(),
            ),
            (
                "the outcome goes outside the history's range, where the twin is untested",
                free.into_iter().map(with_range).collect(),
            ),
            (
                "these only ever moved in step with a forced signal, and are taken to follow it",
                followers.map(|at| self.signal(*at).name.clone()).collect(),
            ),
            (
                "the twin simulates these worse than a naive guess does, so do not rely on their figures",
                changed.filter(is_poor).collect(),
            ),
        ];
        all.into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(text, names)| format!("{text}: {}", listed(names)))
            .collect()
    }
}
