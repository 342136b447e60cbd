//! What part each channel plays: from what the owner declared, else from its name, else from how it behaves.

use gemelo_series::{Role, Signal};

use super::Drivers;
use crate::data::Channel;
use crate::numeric::mean;

/// A signal that is set, and whose next step the readings predict by this share, is set by a controller.
const LEAST_CONTROLLED: f32 = 0.05;
/// A setting keeps its value in at least this share of the rows.
const LEAST_REST: f64 = 0.85;
/// And it moves by this many standard deviations at a time, unlike a coarse sensor.
const LEAST_JUMP: f64 = 0.4;

/// What the owner has said of a signal.
#[derive(Clone, Copy, Default)]
pub(crate) struct Declared {
    pub(crate) role: Option<Role>,
    /// Whether nothing in the system drives it.
    pub(crate) is_input: bool,
}

impl Declared {
    /// Whether the forecasts of other signals may rest on the future of one with this role, as they would on the weather.
    pub(crate) fn is_covariate(self, role: Role) -> bool {
        role == Role::Outside || self.is_input
    }

    /// The role that follows without a look at the readings, if one does.
    pub(crate) fn role_of(self, signal: &Signal) -> Option<Role> {
        self.role.or(match Role::named(signal) {
            named @ Some(Role::Outside | Role::Command) => named,
            _ if self.is_input => Some(Role::Setpoint),
            named => named,
        })
    }
}

/// The role of a channel whose name says nothing. Its `readings` are standardised, with NaN for holes.
pub(crate) fn role_by_behaviour(channel: &Channel, readings: &[f32], drivers: &Drivers) -> Role {
    if channel.is_count {
        Role::Meter
    } else if !channel.is_share && !rests_and_jumps(readings) {
        Role::Sensor
    } else if drivers.explained >= LEAST_CONTROLLED {
        Role::Command
    } else {
        Role::Setpoint
    }
}

/// Whether standardised readings rest at several levels and jump between them. Rain, or a flow, rests only at zero.
pub(crate) fn rests_and_jumps(readings: &[f32]) -> bool {
    let lowest = readings.iter().copied().fold(f32::INFINITY, f32::min);
    let pairs = || {
        let pairs = readings
            .windows(2)
            .map(|pair| (pair[1], (pair[1] - pair[0]).abs()));
        pairs.filter(|(_, change)| !change.is_nan())
    };
    let is_rest = |(_, change): (f32, f32)| f32::from(change == 0.0);
    let rest_above_lowest = mean(pairs().filter(|(value, _)| *value > lowest).map(is_rest));
    let jumps = pairs()
        .map(|(_, change)| change)
        .filter(|change| *change > 0.0);
    mean(pairs().map(is_rest)) > LEAST_REST && rest_above_lowest > 0.5 && mean(jumps) > LEAST_JUMP
}
