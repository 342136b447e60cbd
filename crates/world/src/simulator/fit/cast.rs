//! The part that each channel plays, and which others may therefore act on it.

use gemelo_series::{Kind, Role};
use rayon::prelude::*;

use super::order::{Action, PROMPT_COMMAND, ranks, size};
use super::pairing::{Aim, aims};
use crate::data::{Timetable, Training};
use crate::graph::{Drivers, Neighbours, rests_and_jumps, role_by_behaviour};
use crate::learn::Scope;
use crate::simulator::model::{Bend, Cause, Law, Response};

/// Up to this many outside channels are all tried on everything. Of more, only those that screening puts forward.
const FEW_OUTSIDE: usize = 8;
/// The most settings and commands of its own entity that are tried on a channel unscreened.
const MOST_LEVERS: usize = 6;
/// A routine must explain this many times the share of the variance that its number of values does by chance.
const ROUTINE_AGAINST_CHANCE: f32 = 3.0;

/// A meter that is part of another has at most this share of its size.
const LARGEST_PART: f64 = 0.75;

pub(crate) struct Cast<'a> {
    pub(crate) scope: &'a Scope<'a>,
    pub(crate) drivers: &'a [Drivers],
    neighbours: &'a [Neighbours],
    pub(crate) roles: Vec<Role>,
    pub(super) ranks: Vec<f32>,
    /// Each channel's mean at each hour of the week, without the last fold, on which the responses will be judged.
    pub(crate) routines: Vec<Option<Timetable>>,
    /// The share of each channel's variance that its routine leaves.
    pub(super) off_routine: Vec<f32>,
    /// For each reading, the set-points that aim at it.
    pub(super) aims: Vec<Vec<Aim>>,
    /// The set-points that aim at some reading.
    pub(super) is_aimed: Vec<bool>,
    members: Vec<Vec<usize>>,
    outside: Vec<usize>,
}

impl<'a> Cast<'a> {
    /// The roles of all channels. Those that `kept` their responses keep their roles too.
    pub(crate) fn roles(
        training: &Training,
        scope: &Scope<'_>,
        drivers: &[Drivers],
        kept: &[Option<&Response>],
    ) -> Vec<Role> {
        let role = |at: usize| {
            let known = kept[at].map(|response| response.role);
            let known = known.or_else(|| scope.declared[at].role_of(scope.signals[at]));
            known.unwrap_or_else(|| {
                let readings = training.tracks[at].all_readings();
                role_by_behaviour(&scope.channels[at], &readings, &drivers[at])
            })
        };
        (0..drivers.len()).into_par_iter().map(role).collect()
    }

    pub(crate) fn new(
        training: &Training,
        scope: &'a Scope<'a>,
        (drivers, neighbours): (&'a [Drivers], &'a [Neighbours]),
        roles: Vec<Role>,
        kept: &[Option<&Response>],
    ) -> Self {
        let describe = |at: usize| {
            let readings = training.tracks[at].all_readings();
            let whole = Timetable::of_means(&readings, &training.calendar);
            let earlier = training.before_last_fold(&readings);
            let routine = Timetable::of_means(&earlier, &training.calendar);
            let off_routine = whole.as_ref().map_or(1.0, |routine| {
                routine.unexplained(&readings, &training.calendar.hours)
            });
            (routine, off_routine)
        };
        let (routines, off_routine) = (0..roles.len()).into_par_iter().map(describe).unzip();
        let ranks = ranks(training, scope, (drivers, &roles), kept);
        let members = scope.members();
        let aims = aims(training, scope, &roles, &members);
        let mut is_aimed = vec![false; roles.len()];
        for aim in aims.iter().flatten() {
            is_aimed[aim.setpoint] = true;
        }
        Self {
            scope,
            drivers,
            neighbours,
            outside: (0..roles.len())
                .filter(|at| roles[*at] == Role::Outside)
                .collect(),
            roles,
            ranks,
            routines,
            off_routine,
            aims,
            is_aimed,
            members,
        }
    }

    pub(super) fn law(&self, at: usize) -> Law {
        if self.scope.declared[at].is_input {
            Law::Held
        } else if self.scope.channels[at].is_share {
            Law::Switch
        } else {
            Law::Change
        }
    }

    /// Whether a plan or a controller sets the channel.
    pub(super) fn is_lever(&self, at: usize) -> bool {
        matches!(self.roles[at], Role::Setpoint | Role::Command)
    }

    /// Whether a cause of a channel may act only in proportion, given all of its `causes`.
    ///
    /// Where a controller watches a reading, a threshold on that reading or on its neighbours predicts what the
    /// controller is about to do. A plan that forces the command would still get that, so no such threshold is allowed.
    pub(crate) fn must_be_straight(&self, cause: &Cause, at: usize, causes: &[Cause]) -> bool {
        self.roles[cause.tap.channel] == Role::Sensor
            && cause.bend != Bend::Routine
            && causes
                .iter()
                .any(|cause| self.watches(cause.tap.channel, at))
    }

    /// Whether one channel is a command that depends on another, which is a reading.
    fn watches(&self, command: usize, reading: usize) -> bool {
        self.roles[command] == Role::Command
            && self.roles[reading] == Role::Sensor
            && self.law(command) != Law::Held
            && self.drivers[command].channels().contains(&reading)
    }

    /// Those of a reading's causes that are switches which it trips between two rows, as a tank does its pump.
    ///
    /// The row after such a change holds an unknown share of a step's effect, which the reading's last value seems to
    /// explain. So those rows are not learned from, and neither are free runs, which cannot leave them out.
    pub(crate) fn tripped_switches(
        &self,
        at: usize,
        causes: &[Cause],
        training: &Training,
    ) -> Vec<usize> {
        let is_tripped = |cause: &&Cause| {
            let switch = &self.scope.channels[cause.tap.channel];
            cause.is_immediate
                && switch.is_share
                && !switch.is_averaged
                && self.watches(cause.tap.channel, at)
                && Action::of(cause.tap.channel, at, training).begins_between_rows()
        };
        causes
            .iter()
            .filter(is_tripped)
            .map(|cause| cause.tap.channel)
            .collect()
    }

    /// Whether one channel is a set-point of another.
    pub(crate) fn aims_at(&self, setpoint: usize, reading: usize) -> bool {
        self.aims[reading]
            .iter()
            .any(|aim| aim.setpoint == setpoint)
    }

    /// One channel as a cause of another. It acts within the step only if it takes its turn first, and nothing in the
    /// system predicts it, or it is a prompt command, or either is a switch, or the other is a meter.
    pub(super) fn cause(&self, from: usize, to: usize) -> Cause {
        let is_switch = |at: usize| self.scope.channels[at].is_share;
        let is_immediate = (self.ranks[from], from) < (self.ranks[to], to)
            && (self.ranks[from] <= PROMPT_COMMAND
                || is_switch(to)
                || is_switch(from)
                || self.roles[to] == Role::Meter);
        Cause::straight(from, is_immediate)
    }

    /// A channel's routine as a cause of its own, if it has one that is more than chance.
    pub(super) fn routine_cause(&self, at: usize, training: &Training) -> Option<Cause> {
        let chance = self.routines[at].as_ref()?.values.len() as f32 / training.active.len() as f32;
        (1.0 - self.off_routine[at] > ROUTINE_AGAINST_CHANCE * chance).then_some(Cause::routine(at))
    }

    /// The outside channels that may matter to a channel, most likely first.
    pub(super) fn weather(&self, at: usize) -> Vec<usize> {
        let screened = self.neighbours[at].by_level.iter();
        let unscreened = self.outside.iter();
        let unscreened = unscreened.filter(|_| self.outside.len() <= FEW_OUTSIDE);
        let is_usable = |other: &usize| {
            self.roles[*other] == Role::Outside
                && self.scope.channels[*other].signal != self.scope.channels[at].signal
                && self.scope.may_join(*other, at)
        };
        distinct(screened.chain(unscreened).copied().filter(is_usable))
    }

    /// The amounts in a channel's entity that people set, or that were declared as inputs, and that may act on it.
    pub(super) fn settings(&self, at: usize) -> impl Iterator<Item = usize> {
        let is_setting = move |other: &usize| {
            let is_set =
                self.roles[*other] == Role::Setpoint && !self.scope.channels[*other].is_share;
            let may_act = self.roles[at] == Role::Meter || !self.is_aimed[*other];
            (is_set || self.scope.declared[*other].is_input) && may_act
        };
        let mates = self.members[self.scope.entities[at]].iter().copied();
        mates.filter(is_setting)
    }

    /// Whether a cause is a meter too large to be a part of another. Like machines, such as a roof's inverters, only
    /// share their causes.
    pub(super) fn is_sibling_meter(&self, cause: &Cause, at: usize) -> bool {
        let other = cause.tap.channel;
        let channels = self.scope.channels;
        [self.roles[other], self.roles[at]] == [Role::Meter; 2]
            && size(&channels[other]) >= LARGEST_PART * size(&channels[at])
            && !self.scope.is_asked_for(other, at)
    }

    /// One room acts on another through the reading that both control. Its heater or its humidity only hints at that.
    fn stand_in(&self, other: usize, at: usize) -> usize {
        let entity = self.scope.entities[other];
        let is_hint = !self.aims[at].is_empty()
            && self.aims[other].is_empty()
            && entity != self.scope.entities[at]
            && matches!(self.roles[other], Role::Sensor | Role::Command);
        let mut mates = self.members[entity].iter().copied().filter(|_| is_hint);
        mates
            .find(|mate| !self.aims[*mate].is_empty())
            .unwrap_or(other)
    }

    /// The channels that could be causes of one.
    pub(super) fn candidates(&self, at: usize, training: &Training) -> Vec<Cause> {
        let at_once = self.neighbours[at].by_change.iter().copied();
        let at_once = at_once.filter(|other| self.cause(*other, at).is_immediate);
        // A meter counts what many things do.
        let at_once = at_once.take(if self.roles[at] == Role::Meter { 8 } else { 3 });
        let mates = self.members[self.scope.entities[at]].iter().copied();
        let levers = mates.filter(|other| *other != at && self.is_lever(*other));
        let all = self.drivers[at].channels().into_iter().chain(at_once);
        let all = all
            .chain(levers.take(MOST_LEVERS))
            .chain(self.weather(at).into_iter().take(FEW_OUTSIDE));
        let follows_weather = self.roles[at] == Role::Outside
            || !(self.scope.channels[at].is_share
                || rests_and_jumps(&training.tracks[at].all_readings()));
        let may_act = |other: &usize| {
            let is_mate = self.scope.entities[*other] == self.scope.entities[at];
            match self.roles[at] {
                _ if self.law(at) == Law::Held => false,
                _ if self.scope.is_asked_for(*other, at) => true,
                // A set-point that glides is on a curve of the weather.
                Role::Outside | Role::Setpoint
                    if self.roles[*other] == Role::Outside && follows_weather =>
                {
                    true
                }
                // Any set-point may follow a mode, or a calendar of holidays.
                Role::Setpoint if !self.scope.channels[at].is_share => match self.roles[*other] {
                    Role::Outside => self.scope.channels[*other].is_share,
                    Role::Setpoint => self.scope.signals[*other].kind == Kind::Category,
                    _ => false,
                },
                Role::Outside | Role::Setpoint => false,
                // Motion, doors and windows are people's doing. What predicts them, or what they predict in
                // another place, only shares their routine.
                Role::Sensor if self.scope.channels[at].is_share => {
                    (is_mate && self.roles[*other] != Role::Setpoint)
                        || self.roles[*other] == Role::Command
                }
                Role::Sensor
                    if self.roles[*other] == Role::Sensor
                        && self.scope.channels[*other].is_share =>
                {
                    is_mate
                }
                // A set-point acts on readings only through the one that it aims at.
                Role::Sensor => !self.is_aimed[*other],
                Role::Command | Role::Meter => true,
            }
        };
        let all = all.map(|other| self.stand_in(other, at));
        let allowed = distinct(all.filter(may_act)).into_iter();
        allowed.map(|other| self.cause(other, at)).collect()
    }
}

fn distinct(channels: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut seen = std::collections::HashSet::new();
    channels.filter(|channel| seen.insert(*channel)).collect()
}
