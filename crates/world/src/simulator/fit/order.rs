//! The order in which channels take their turns within a step.
//!
//! Under feedback control, a regression on the same row gets effects backward: the heater runs when the room is
//! cold. So a cause may act within the same step only where that cannot be the controller's doing.

use gemelo_series::Role;
use rayon::prelude::*;

use crate::data::{Channel, Training};
use crate::graph::Drivers;
use crate::learn::Scope;
use crate::numeric::{Gram, PENALTY, Regressor, mean};
use crate::simulator::Response;

/// A channel counts as set from outside if the others' past removes less than this share of its error.
const MOST_EXPLAINED: f32 = 0.004;
/// The distance between two tiers of ranks, which is more than any roughness.
const TIER: f32 = 10.0;
/// The lowest rank of a meter. They come last, since they only count what the others do.
const METERS: f32 = 2.0 * TIER;
const MOST_ROUGHNESS: f32 = 4.0;
/// The rank of a command that acts within the step: after what is set from outside, and before every reading.
pub(super) const PROMPT_COMMAND: f32 = 0.0;
/// Such a command shows at least this share of a whole step's effect in the row in which it changes.
const LEAST_PROMPT_SHARE: f64 = 0.15;

/// For each channel, its rank. Those that `kept` their responses keep their ranks too.
pub(super) fn ranks(
    training: &Training,
    scope: &Scope<'_>,
    (drivers, roles): (&[Drivers], &[Role]),
    kept: &[Option<&Response>],
) -> Vec<f32> {
    let by_pace = |at: usize| match kept[at] {
        Some(response) => response.rank,
        // Smaller meters come first, since a larger one may count them.
        None if roles[at] == Role::Meter && !scope.declared[at].is_input => {
            METERS + size(&scope.channels[at]).ln_1p() as f32
        }
        None => TIER * tier(at, scope, roles[at], &drivers[at]) + roughness(at, training, scope),
    };
    let ranks: Vec<f32> = (0..roles.len()).into_par_iter().map(by_pace).collect();
    let rank = |at: usize| {
        let is_open = roles[at] == Role::Command && kept[at].is_none() && ranks[at] > 0.0;
        let comes_first =
            |other: &usize| roles[*other] == Role::Sensor && ranks[*other] < ranks[at];
        let readings = drivers[at].channels().into_iter().filter(comes_first);
        if is_open && is_prompt(at, readings, training) {
            PROMPT_COMMAND
        } else {
            ranks[at]
        }
    };
    (0..roles.len()).into_par_iter().map(rank).collect()
}

/// The root mean square of a meter's readings.
pub(super) fn size(meter: &Channel) -> f64 {
    meter.mean.hypot(meter.deviation)
}

/// Channels set from outside come first, with a negative rank. Then come means over the past step, and then readings.
fn tier(at: usize, scope: &Scope<'_>, role: Role, drivers: &Drivers) -> f32 {
    match role {
        Role::Outside => -3.0,
        Role::Setpoint => -2.0,
        _ if scope.declared[at].is_input => -2.0,

        _ if drivers.explained < MOST_EXPLAINED => -1.0,
        _ => f32::from(!scope.channels[at].is_averaged),
    }
}

/// Above 0. Within a tier, slower channels come first.
fn roughness(at: usize, training: &Training, scope: &Scope<'_>) -> f32 {
    let readings = training.tracks[at].all_readings();
    let changes = || {
        let changes = readings.windows(2).map(|pair| pair[1] - pair[0]);
        changes.filter(|change| !change.is_nan())
    };
    // Of a setting and a sensor that follows it exactly, the setting is the one without noise.
    let held = mean(changes().map(|change| f32::from(change == 0.0))) as f32;
    let squared = (mean(changes().map(|change| change * change)) as f32).min(MOST_ROUGHNESS);
    let of_kind = if scope.channels[at].is_share {
        0.25
    } else {
        1.0
    };
    (squared * (1.0 - 0.3 * held) * of_kind).max(f32::MIN_POSITIVE)
}

/// Whether a command acts within the row in which it changes, as a pump does that starts between two hourly readings.
///
/// It is judged on the one of the `readings` that it moves most. The controller's own reaction would show there with
/// the opposite sign to the command's later effect, so the same sign is proof.
fn is_prompt(command: usize, readings: impl Iterator<Item = usize>, training: &Training) -> bool {
    let actions = readings.map(|reading| Action::of(command, reading, training));
    let strongest = actions.max_by(|a, b| a.size.total_cmp(&b.size));
    strongest.is_some_and(|action| action.prompt_share > LEAST_PROMPT_SHARE)
}

/// What a command does to a reading.
pub(super) struct Action {
    /// Its effect in a whole step, against the reading's noise.
    size: f64,
    /// The share of that which shows in the row in which the command changes.
    prompt_share: f64,
}

impl Action {
    pub(super) fn of(command: usize, reading: usize, training: &Training) -> Self {
        let commands = &training.tracks[command].values;
        let values = &training.tracks[reading].values;
        let columns = [
            Regressor::change(commands, 0),
            Regressor::level(commands, 1),
            Regressor::level(values, 1),
            Regressor::change(values, 0),
        ];
        let sums = Gram::of(
            &columns,
            &training.tracks[reading].presence(1),
            0..values.len(),
        );
        let fit = sums.ridge_on_all(PENALTY);
        let noise = (sums.error(&fit) / sums.weight()).sqrt();
        let [at_once, later] = [fit[1], fit[2]];
        Self {
            size: later.abs() / noise,
            prompt_share: at_once / later,
        }
    }

    /// Whether the row in which the command changes shows some of a step's effect, and not all or none.
    pub(super) fn begins_between_rows(&self) -> bool {
        (LEAST_PROMPT_SHARE..1.0 - LEAST_PROMPT_SHARE).contains(&self.prompt_share)
    }
}
