//! Finding each channel's causes, and fitting the linear part of its response one step ahead.

mod cast;
mod control;
mod degree_days;
mod design;
mod linear;
mod order;
mod pairing;

use gemelo_series::{Kind, Role};
use rayon::prelude::*;

pub(crate) use cast::Cast;
use control::Demand;
use design::{Design, Target};
use linear::{Linear, Regression, without_gains};

use super::model::hold::direction;
use super::model::{Bend, Cause, Companion, GROUP, Law, Response};
use crate::data::{Channel, Timetable, Training};
use crate::numeric::widened;

/// A command or a setting that removes this share of a channel's error is what sets that channel.
const LEAST_LEVER_GAIN: f64 = 0.05;
/// The weather or a setting may move a reading too slowly to show in one step, so each reading gets this many of those
/// anyway. Training on free runs shows what they do.
const WEATHER_CAUSES: usize = 4;
const SETTING_CAUSES: usize = 2;
/// But only while there are this many rows for each weight.
const ROWS_FOR_A_WEIGHT: f32 = 25.0;
/// The rows from which the curves of companions are drawn.
const COMPANION_ROWS: usize = 8192;

/// A response with only its linear part.
pub(crate) struct Fitted {
    pub(crate) response: Response,
    /// The linear part as it is without the last fold.
    pub(crate) earlier_fit: Vec<f32>,
}

/// A response for each channel that is due. Meters come last, since they may count the efforts of the others.
pub(crate) fn fit_responses(
    training: &Training,
    cast: &Cast<'_>,
    kept: &[Option<&Response>],
    advance: &(impl Fn(u64) + Sync),
) -> Vec<Option<Fitted>> {
    let fitter = Fitter { training, cast };
    let is_meter = |at: usize| cast.roles[at] == Role::Meter && cast.law(at) == Law::Change;
    let all = || (0..kept.len()).into_par_iter().with_max_len(4);
    let first = |at: usize| {
        let is_due = cast.scope.due[at] && !is_meter(at);
        is_due.then(|| fitter.fit(at)).inspect(|_| advance(1))
    };
    let mut fitted: Vec<Option<Fitted>> = all().map(first).collect();

    let response = |at: usize| fitted[at].as_ref().map(|own| &own.response).or(kept[at]);
    let responses = (0..kept.len()).filter_map(response);
    let held: Vec<&Response> = responses.filter(|own| !own.holds.is_empty()).collect();
    let demand = Demand::of(held.iter().copied(), cast.scope.channels, training);
    let meters: Vec<(usize, Fitted)> = all()
        .filter(|at| cast.scope.due[*at] && is_meter(*at))
        .map(|at| (at, fitter.fit_meter(at, &demand, &held)))
        .inspect(|_| advance(1))
        .collect();
    for (at, meter) in meters {
        fitted[at] = Some(meter);
    }
    fitted
}

/// Folds newer history into a response's routine and linear part, giving it this share of the weight. The linear part
/// is left as it is where free runs have shaped it, and in a meter of efforts.
pub(crate) fn update_response(
    response: &mut Response,
    channel: &Channel,
    training: &Training,
    share: f64,
) {
    if response.law == Law::Level {
        return;
    }
    let readings = training.tracks[response.channel()].all_readings();
    let hours = &training.calendar.hours;
    if let Some(routine) = &mut response.routine {
        let departure = routine.unexplained(&readings, hours);
        response.off_routine += share as f32 * (departure - response.off_routine);
        routine.move_toward(&readings, hours, share as f32);
    }
    if response.network.is_some() {
        return;
    }
    let mut target = Target::of(response, training);
    let setpoints = response.holds.iter().map(|hold| (hold.setpoint, hold.side));
    control::keep_free_rows(&mut target, setpoints, training);
    let design = Design::new(&response.causes, &target, training);
    let sums = match response.law {
        Law::Switch => design.as_switch(&widened(&response.fit), channel).whole,
        _ => design.one_step().whole,
    };
    response.sums.absorb(&sums, share);
    response.solve();
}

struct Fitter<'a> {
    training: &'a Training,
    cast: &'a Cast<'a>,
}

impl Fitter<'_> {
    fn target(&self, at: usize) -> Target {
        let routine = self.cast.routines[at].as_ref();
        let routine = routine.map(|own| own.over(&self.training.calendar.hours));
        Target::new(
            at,
            self.cast.law(at),
            routine.unwrap_or_default(),
            self.training,
        )
    }

    fn regression<'a>(&'a self, target: &'a Target) -> Regression<'a> {
        Regression {
            target,
            training: self.training,
            channels: self.cast.scope.channels,
        }
    }

    fn fit(&self, at: usize) -> Fitted {
        let mut target = self.target(at);
        let mut candidates = self.cast.candidates(at, self.training);
        candidates.retain(|cause| !self.cast.is_sibling_meter(cause, at));
        if !self.cast.aims[at].is_empty() {
            return self.fit_controlled(&target, candidates);
        }
        let regression = self.regression(&target);
        let mut certain = vec![regression.own_past()];
        // A cause must add something to the routine, or it may only share that.
        let routine = self.cast.routine_cause(at, self.training);
        let routine = routine.filter(|_| target.law != Law::Held);
        certain
            .extend(routine.filter(|routine| !regression.choose(&certain, &[*routine]).is_empty()));
        let chosen = regression.choose(&certain, &candidates);
        // But where something sets a channel, the routine would take some of the credit for that.
        if self.gain_of(&chosen, |other| self.cast.is_lever(other)) >= LEAST_LEVER_GAIN {
            certain.truncate(1);
        }
        let linear = self.complete(&target, &certain, &without_gains(&chosen));
        // With no schedule to return to, a setting stays where it was put.
        if self.cast.roles[at] == Role::Setpoint
            && target.law == Law::Change
            && linear.causes.len() == 1
        {
            target.law = Law::Held;
        }
        self.finish(&target, linear, self.cast.routines[at].clone())
    }

    /// A reading with set-points. They act through a command if one is logged, else by holding it, else by pushing it.
    fn fit_controlled(&self, target: &Target, mut candidates: Vec<Cause>) -> Fitted {
        let aims = &self.cast.aims[target.channel];
        let role = |cause: &Cause| self.cast.roles[cause.tap.channel];
        // A meter that predicts a controlled reading only counts what the controller does.
        candidates.retain(|cause| role(cause) != Role::Meter);
        let regression = self.regression(target);
        let mut certain = vec![regression.own_past()];
        let chosen = regression.choose(&certain, &candidates);
        let is_command = |other: usize| self.cast.roles[other] == Role::Command;
        if self.gain_of(&chosen, is_command) >= LEAST_LEVER_GAIN {
            let linear = self.complete(target, &certain, &without_gains(&chosen));
            return self.finish(target, linear, None);
        }

        // Quick moves of a neighbour tell of what moves both, such as a fan that starts, and are not its doing.
        let entities = &self.cast.scope.entities;
        for cause in &mut candidates {
            if role(cause) == Role::Sensor
                && entities[cause.tap.channel] != entities[target.channel]
            {
                cause.bend = Bend::Slow;
            }
        }
        let mut free = target.clone();
        let setpoints = aims.iter().map(|aim| (aim.tap, aim.side));
        control::keep_free_rows(&mut free, setpoints, self.training);
        let free_regression = self.regression(&free);
        // Held zones keep the same hours, so each looks like the others' cause, however thick the walls.
        let is_telling = |cause: &&Cause| {
            let other = cause.tap.channel;
            self.cast.aims[other].is_empty() || self.cast.scope.is_asked_for(other, target.channel)
        };
        let telling: Vec<Cause> = candidates.iter().filter(is_telling).copied().collect();
        let chosen = without_gains(&free_regression.choose(&certain, &telling));
        // Thresholds and products that were fitted away from the set-points would be extrapolated to them.
        let causes = self.with_slow_causes(&free, [&certain[..], &chosen].concat());
        let linear = free_regression.fit(causes);
        let holds = control::holds(aims, &linear, target, self.training);
        if !holds.is_empty() {
            let mut fitted = self.finish(target, linear, None);
            fitted.response.holds = holds;
            return fitted;
        }

        for aim in aims {
            let shortfall = regression.best_of(&certain, &control::shortfalls(target.channel, aim));
            // People turn a thermostat down when it is hot, which must not be learned as what turning it down does.
            let pushes_back = |cause: &Cause| {
                regression.lasting_effect(&certain, *cause) * direction(aim.side) > 0.0
            };
            certain.extend(shortfall.filter(pushes_back));
        }
        // It may be no thermostat at all, but a dimmer that the reading simply follows.
        let straight = self.cast.cause(aims[0].setpoint, target.channel);
        let followed = regression.choose(&certain, &[straight]);
        if self.gain_of(&followed, |_| true) >= LEAST_LEVER_GAIN
            && regression.lasting_effect(&certain, straight) > 0.0
        {
            certain.push(straight);
        }
        let chosen = without_gains(&regression.choose(&certain, &candidates));
        self.finish(target, self.complete(target, &certain, &chosen), None)
    }

    /// A meter counts the `demand` of the whole system, or of the `held` readings in its own entity, or neither.
    fn fit_meter(&self, at: usize, demand: &Demand, held: &[&Response]) -> Fitted {
        let scope = self.cast.scope;
        let is_mate =
            |response: &&Response| scope.entities[response.channel()] == scope.entities[at];
        let own_demand = Demand::of(
            held.iter().copied().filter(is_mate),
            scope.channels,
            self.training,
        );
        let mut target = self.target(at);
        let counts = [demand, &own_demand].map(|demand| demand.counted_by(&target, self.training));
        let best = counts
            .into_iter()
            .flatten()
            .min_by(|a, b| a.error.total_cmp(&b.error));
        let mut draws = Vec::new();
        if let Some(count) = best {
            (draws, target.values) = (count.draws, count.rest);
        }
        draws.retain(|draw| self.cast.scope.may_join(draw.channel, at));
        if draws.is_empty() {
            return self
                .fit_by_degree_days(&self.target(at))
                .unwrap_or_else(|| self.fit(at));
        }
        let earlier = self.training.before_last_fold(&target.values);
        let routine = Timetable::of_means(&earlier, &self.training.calendar);
        let hours = &self.training.calendar.hours;
        target.routine = routine.iter().flat_map(|own| own.over(hours)).collect();
        target.law = Law::Level;
        let regression = self.regression(&target);
        let own = [regression.own_past()];
        // Held readings and their set-points act through the efforts alone.
        let mut candidates = self.cast.candidates(at, self.training);
        candidates.retain(|cause| {
            let other = cause.tap.channel;
            self.cast.aims[other].is_empty() && !self.cast.is_aimed[other]
        });
        candidates.extend(routine.as_ref().map(|_| Cause::routine(at)));
        let chosen = without_gains(&regression.choose(&own, &candidates));
        let linear = regression.fit([&own[..], &chosen].concat());
        let mut fitted = self.finish(&target, linear, routine);
        fitted.response.draws = draws;
        fitted
    }

    /// The set-point, its reading and the weather then act through their difference alone.
    fn fit_by_degree_days(&self, target: &Target) -> Option<Fitted> {
        let at = target.channel;
        let differences = degree_days::degree_days(target, self.cast, self.training);
        if differences.is_empty() {
            return None;
        }
        let regression = self.regression(target);
        let certain = [&[regression.own_past()], &differences[..]].concat();
        let mut candidates = self.cast.candidates(at, self.training);
        candidates.retain(|cause| {
            let other = cause.tap.channel;
            let is_in_a_difference = differences
                .iter()
                .any(|own| own.channels().contains(&other));
            !is_in_a_difference
                && self.cast.aims[other].is_empty()
                && !self.cast.is_sibling_meter(cause, at)
        });
        candidates.extend(self.cast.routine_cause(at, self.training));
        let chosen = without_gains(&regression.choose(&certain, &candidates));
        let linear = regression.fit([certain, chosen].concat());
        Some(self.finish(target, linear, self.cast.routines[at].clone()))
    }

    /// The share of the error that those of the chosen causes remove whose channels pass a test.
    fn gain_of(&self, chosen: &[(Cause, f64)], is_meant: impl Fn(usize) -> bool) -> f64 {
        let meant = chosen
            .iter()
            .filter(|(cause, _)| is_meant(cause.tap.channel));
        meant.map(|(_, gain)| gain).sum()
    }

    /// Adds bends and slow causes to the causes of a reading or a command, and fits them.
    fn complete(&self, target: &Target, certain: &[Cause], chosen: &[Cause]) -> Linear {
        let role = self.cast.roles[target.channel];
        let mut causes = [certain, chosen].concat();
        let mut target = target.clone();
        for switch in self
            .cast
            .tripped_switches(target.channel, chosen, self.training)
        {
            target.leave_out_changes(&self.training.tracks[switch].values);
        }
        let regression = self.regression(&target);
        if target.law == Law::Change && !matches!(role, Role::Outside | Role::Setpoint) {
            if !chosen.is_empty() {
                let may_bend =
                    |cause: &Cause| !self.cast.must_be_straight(cause, target.channel, chosen);
                causes = regression.bent(certain, chosen, may_bend);
            }
            if role != Role::Command {
                causes = self.with_slow_causes(&target, causes);
            }
        }
        regression.fit(causes)
    }

    fn with_slow_causes(&self, target: &Target, mut causes: Vec<Cause>) -> Vec<Cause> {
        let rows: f32 = target.scales.iter().sum();
        let most = (rows / ROWS_FOR_A_WEIGHT) as usize / GROUP;
        let weather = self.cast.weather(target.channel).into_iter();
        let is_number = |at: &usize| {
            matches!(
                self.cast.scope.signals[*at].kind,
                Kind::Measurement | Kind::OnOff
            )
        };
        let settings = self.cast.settings(target.channel).take(SETTING_CAUSES);
        for other in settings.chain(weather.filter(is_number).take(WEATHER_CAUSES)) {
            let is_straight =
                |cause: &Cause| cause.tap.channel == other && cause.bend == Bend::None;
            let is_new = !causes.iter().any(is_straight);
            if is_new && causes.len() < most {
                causes.push(self.cast.cause(other, target.channel));
            }
        }
        causes
    }

    fn finish(&self, target: &Target, linear: Linear, routine: Option<Timetable>) -> Fitted {
        let at = target.channel;
        let has_routine = linear.causes.iter().any(|own| own.bend == Bend::Routine);
        Fitted {
            earlier_fit: linear.earlier_fit,
            response: Response {
                role: self.cast.roles[at],
                companions: self.companions(at, &linear.causes),
                causes: linear.causes,
                law: target.law,
                rank: self.cast.ranks[at],
                sums: linear.sums,
                penalty: linear.penalty,
                fit: linear.fit,
                noise: linear.noise,
                leak: 0.0,
                routine: routine.filter(|_| has_routine),
                holds: Vec::new(),
                draws: Vec::new(),
                network: None,
                uses: Vec::new(),
                half_width: Response::USUAL_HALF_WIDTH,
                off_routine: self.cast.off_routine[at],
            },
        }
    }

    /// The channels of its entity with which one keeps close company, and that do not act on it within a step.
    fn companions(&self, at: usize, causes: &[Cause]) -> Vec<Companion> {
        // Commands keep company only with commands. With a reading, that is the controller at work.
        let is_command = self.cast.roles[at] == Role::Command;
        let is_alike = |at: usize| {
            let role = self.cast.roles[at];
            (if is_command {
                role == Role::Command
            } else {
                matches!(role, Role::Sensor | Role::Meter)
            }) && self.cast.scope.signals[at].kind == Kind::Measurement
                && self.cast.law(at) == Law::Change
        };
        if !is_alike(at) {
            return Vec::new();
        }
        let acts_at_once = |other: usize| {
            let mut immediate = causes.iter().filter(|cause| cause.is_immediate);
            immediate.any(|cause| cause.tap.channel == other)
        };
        let rows = self.training.spread(1, COMPANION_ROWS);
        let own = self.training.tracks[at].all_readings();
        let companion = |leader: usize| {
            let leading = self.training.tracks[leader].all_readings();
            let known = |pair: &dyn Fn(usize) -> [f32; 2]| -> Vec<[f32; 2]> {
                let pairs = rows.iter().map(|row| pair(*row));
                pairs.filter(|[a, b]| !(a + b).is_nan()).collect()
            };
            let levels = known(&|row| [leading[row], own[row]]);
            let changes = known(&|row| [leading[row] - leading[row - 1], own[row] - own[row - 1]]);
            Companion::fit(leader, &levels, &changes)
        };
        let mates = self.cast.drivers[at].mates.iter().copied();
        mates
            .filter(|other| is_alike(*other) && !acts_at_once(*other))
            .filter_map(companion)
            .collect()
    }
}
