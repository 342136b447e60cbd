//! A meter that follows the difference between a set-point and the weather.
//!
//! A thermostat is seldom moved, so a history says little of what a degree costs. But a building loses as much heat to
//! a degree more inside as to a degree less outside, and the weather moves every day.

use gemelo_series::{Kind, follows_the_sun, may_share_quantity};

use super::Cast;
use super::design::Target;
use super::pairing::Aim;
use crate::data::Training;
use crate::numeric::{Gram, Regressor, quantile};
use crate::simulator::model::hold::{SIDES, direction};
use crate::simulator::model::{Bend, Cause, Tap};

/// The difference must explain this share of the meter's variance.
const LEAST_EXPLAINED: f64 = 0.3;
/// And at most this share of the meter's use may remain without it, or the meter may only share the seasons.
const MOST_BASE_LOAD: f64 = 0.5;
/// The shares of a large difference that people, machines and the sun may make up for.
const FREE_HEAT: [f32; 4] = [-0.2, 0.0, 0.2, 0.4];
/// A difference counts up to this many times a large one. Beyond that, a thermometer is more likely broken.
const REACH: f32 = 1.5;

/// For each side on which the system has just one set-point, its difference from the weather, if the meter follows that.
pub(super) fn degree_days(meter: &Target, cast: &Cast<'_>, training: &Training) -> Vec<Cause> {
    let signals = &cast.scope.signals;
    if follows_the_sun(signals[meter.channel]) {
        return Vec::new();
    }
    let of_side = |side| {
        let aimed = cast.aims.iter().enumerate();
        let aims = aimed.flat_map(|(reading, aims)| aims.iter().map(move |aim| (reading, aim)));
        let mut aims = aims.filter(|(_, aim)| aim.side == side);
        let (reading, aim) = aims.next()?;
        if aims.any(|(_, other)| other.setpoint != aim.setpoint)
            || !cast.scope.may_join(aim.setpoint, meter.channel)
        {
            return None;
        }
        let is_comparable = |weather: &usize| {
            signals[*weather].kind == Kind::Measurement
                && may_share_quantity(signals[*weather], signals[reading])
                && may_share_quantity(signals[*weather], signals[aim.setpoint])
        };
        let weather = cast
            .weather(meter.channel)
            .into_iter()
            .filter(is_comparable);
        let causes = weather.flat_map(|weather| differences(weather, reading, aim, cast, training));
        let judged =
            causes.filter_map(|cause| Some((explained(&cause, meter, cast, training)?, cause)));
        judged
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, cause)| cause)
    };
    SIDES.into_iter().filter_map(of_side).collect()
}

/// How far the weather falls short of a set-point, for each share of free heat.
fn differences(
    weather: usize,
    reading: usize,
    aim: &Aim,
    cast: &Cast<'_>,
    training: &Training,
) -> Vec<Cause> {
    let channels = cast.scope.channels;
    let sign = direction(aim.side);
    let (scale, offset) = channels[weather].scale_to(&channels[reading]);
    let outside = Tap::of(weather).then(scale, offset).then(sign, 0.0);
    let inside = aim.tap.then(sign, 0.0);
    let value =
        |tap: Tap, row: usize| tap.scale * training.tracks[tap.channel].values[row] + tap.offset;
    let rows = training.spread(0, 1000).into_iter();
    let mut differences: Vec<f32> = rows
        .map(|row| value(inside, row) - value(outside, row))
        .collect();
    let large = quantile(&mut differences, 0.98);
    let cause = |free_heat: f32| Cause {
        tap: outside.then(1.0 / (REACH * large), 0.0),
        bend: Bend::ShortOf(inside.then(1.0 / (REACH * large), -free_heat / REACH)),
        is_immediate: true,
    };
    FREE_HEAT
        .into_iter()
        .filter(|_| large > 0.0)
        .map(cause)
        .collect()
}

/// The share of a meter's variance that a difference explains, if that makes it the meter's main cause.
fn explained(cause: &Cause, meter: &Target, cast: &Cast<'_>, training: &Training) -> Option<f64> {
    let series = cause.series(&|channel| &training.tracks[channel].values, &[]);
    let columns = [&series, &meter.values].map(|values| Regressor::level(values, 0));
    let sums = Gram::of(&columns, &meter.scales, 0..series.len());
    let fit = sums.ridge_on_all(0.0);
    let explained = 1.0 - sums.error(&fit) / sums.error(&sums.ridge(&[], 0.0));
    let channel = &cast.scope.channels[meter.channel];
    let has_little_base_load = channel.in_unit(fit[0] as f32) < MOST_BASE_LOAD * channel.mean;
    (explained >= LEAST_EXPLAINED && fit[1] > 0.0 && has_little_base_load).then_some(explained)
}
