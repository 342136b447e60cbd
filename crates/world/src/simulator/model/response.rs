//! One channel's next step, from its own past and that of its causes.

use gemelo_series::Role;

use super::cause::{Retap, linear_regressors};
use super::{Bend, Cause, Companion, Draw, GROUP, Hold, Network};
use crate::data::{Hour, Timetable};
use crate::numeric::{Gram, narrowed, widened};
use crate::soundness::Size;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Response {
    pub(crate) role: Role,
    /// The first is the channel's own past.
    pub(crate) causes: Vec<Cause>,
    pub(crate) law: Law,
    /// Within one step, a channel can only act on those of a higher rank.
    pub(crate) rank: f32,
    /// Over the calendar's waves, the age of a row, then each cause's group.
    pub(crate) sums: Gram,
    pub(crate) penalty: f64,
    /// The linear part, fitted one step ahead: a constant, then a weight for each regressor of the sums.
    pub(crate) fit: Vec<f32>,
    /// The standard deviation of the linear part's held-out errors.
    pub(crate) noise: f32,
    /// The share of its distance from its mean that the channel loses in each row, if it would otherwise run away.
    pub(crate) leak: f32,
    /// The values of a [`Bend::Routine`].
    pub(crate) routine: Option<Timetable>,
    /// At most one on each side.
    pub(crate) holds: Vec<Hold>,
    pub(crate) draws: Vec<Draw>,
    /// None where it did not lower the error of held-out runs.
    pub(crate) network: Option<Network>,
    pub(crate) companions: Vec<Companion>,
    /// The other channels that make a difference to it, strongest first.
    pub(crate) uses: Vec<Use>,
    /// Half the width of its 90% interval, in standard deviations of the simulated paths.
    pub(crate) half_width: f32,
    /// The share of its channel's variance that the hour of the week does not explain.
    pub(crate) off_routine: f32,
}

/// What a response predicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Law {
    /// The change from the last row.
    Change,
    /// The log-odds of being on.
    Switch,
    /// Nothing: the channel is set from outside, and keeps its value.
    Held,
    /// The value, whatever the last row's was.
    Level,
}

/// Another channel that makes a difference to a response.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Use {
    pub(crate) channel: usize,
    /// The share of the error of free runs that it removes, beyond what its routine would.
    pub(crate) strength: f32,
    /// The rows after which its changes show most.
    pub(crate) delay: usize,
    /// Whether it is strong enough to be shown as a link, or the user asked for that link.
    pub(crate) is_link: bool,
}

impl Response {
    /// A normal distribution's 90% interval, and a margin for what a response gets wrong. It serves where no held-out
    /// run has measured the width.
    pub(crate) const USUAL_HALF_WIDTH: f32 = 1.645 * 1.15;

    /// Whether nothing in the system drives its channel.
    pub(crate) fn is_set_from_outside(&self) -> bool {
        self.rank < 0.0
    }

    /// The channel whose response it is.
    pub(crate) fn channel(&self) -> usize {
        self.causes[0].tap.channel
    }

    /// The channels that it reads, some of them more than once.
    pub(crate) fn channels(&self) -> impl Iterator<Item = usize> {
        let causes = self.causes.iter().flat_map(Cause::channels);
        let setpoints = self.holds.iter().map(|hold| hold.setpoint.channel);
        let drawn = self.draws.iter().map(|draw| draw.channel);
        causes.chain(setpoints).chain(drawn)
    }

    /// The waves of the calendar that it was fitted on.
    pub(crate) fn waves(&self) -> usize {
        self.sums.regressors() - 1 - GROUP * self.causes.len()
    }

    /// Its channel's usual value at each hour, if it keeps that. A meter of efforts keeps only what it uses beside them.
    pub(crate) fn own_routine(&self) -> Option<&Timetable> {
        self.routine.as_ref().filter(|_| self.law != Law::Level)
    }

    /// Its routine at each of some hours, or nothing if it has none.
    pub(crate) fn routine_over(&self, hours: &[Hour]) -> Vec<f32> {
        let over = |routine: &Timetable| routine.over(hours);
        self.routine.as_ref().map(over).unwrap_or_default()
    }

    /// Renumbers its channels, and solves it again without those that are gone.
    pub(crate) fn rewire(&mut self, map: &dyn Fn(usize) -> Option<usize>) {
        let renumber = |channel: &mut usize| map(*channel).map(|new| *channel = new).is_some();
        self.companions
            .retain_mut(|companion| renumber(&mut companion.leader));
        self.retap(&|channel| map(channel).map(|channel| (channel, 1.0, 0.0)));
    }

    /// This response in the place of `other`, reading the channels that `map` gives. The curves of its companions
    /// belong to the place, and so does its turn within a step.
    pub(crate) fn in_place_of(mut self, other: &Self, map: Retap<'_>) -> Self {
        self.retap(map);
        Self {
            rank: other.rank,
            companions: other.companions.clone(),
            ..self
        }
    }

    fn retap(&mut self, map: Retap<'_>) {
        let renumber = |channel: &mut usize| map(*channel).map(|new| *channel = new.0).is_some();
        self.uses.retain_mut(|used| renumber(&mut used.channel));
        self.draws.retain_mut(|draw| {
            let moved = map(draw.channel).map(|(channel, scale, _)| (channel, draw.weight * scale));
            moved
                .map(|moved| (draw.channel, draw.weight) = moved)
                .is_some()
        });
        self.holds.retain_mut(|hold| hold.setpoint.retap(map));

        let waves = self.waves();
        let mut kept: Vec<usize> = (0..self.sums.regressors()).collect();
        for at in (0..self.causes.len()).rev() {
            if !self.causes[at].retap(map) {
                let first = waves + 1 + GROUP * at;
                kept.drain(first..first + GROUP);
                self.causes.remove(at);
                if let Some(network) = &mut self.network {
                    network.remove_cause(at, waves);
                }
            }
        }
        if kept.len() < self.sums.regressors() {
            // A cause that joined two channels has taken the other one with it.
            let read: Vec<usize> = self.channels().collect();
            self.uses.retain(|used| read.contains(&used.channel));
            let before = self.sums.error(&widened(&self.fit)).max(1e-12);
            self.sums = self.sums.keeping(&kept);
            self.solve();
            let growth = (self.sums.error(&widened(&self.fit)) / before).sqrt();
            self.noise *= growth.clamp(1.0, 100.0) as f32;
        }
    }

    /// Fits the linear part to the sums anew.
    pub(crate) fn solve(&mut self) {
        let used = linear_regressors(&self.causes, self.waves(), self.law);
        self.fit = narrowed(self.sums.ridge(&used, self.penalty));
    }

    pub(crate) fn is_sound(&self, channel: usize, size: Size) -> bool {
        let regressors = size.waves + 1 + GROUP * self.causes.len();
        let own = self.causes.first();
        let needs_routine = self.causes.iter().any(|cause| cause.bend == Bend::Routine);
        let is_network_sound =
            |network: &Network| network.is_sound(self.causes.len(), size.waves, size.slots);
        own.is_some_and(|own| own.bend == Bend::None && own.tap.channel == channel)
            && size.has(self.channels())
            && size.has(self.uses.iter().map(|used| used.channel))
            && size.has(self.companions.iter().map(|companion| companion.leader))
            && self.uses.iter().all(|used| used.delay <= 1 << 16)
            && self.fit.len() == 1 + regressors
            && self.sums.is_sound(regressors)
            && (self.routine.is_some() || !needs_routine)
            && self.routine.iter().all(|table| table.is_sound(size.slots))
            && self.network.iter().all(is_network_sound)
            && self.companions.iter().all(Companion::is_sound)
    }
}
