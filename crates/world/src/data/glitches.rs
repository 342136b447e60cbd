//! Readings that cannot be true: a wild value, or the one that a sensor gives for as long as it is broken.

use gemelo_series::{Kind, Role, Schema, Signal, crosses_zero, listed, plural};

use super::Channel;
use crate::numeric::quantile;

const UNBOUNDED: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);
/// A glitch lies this many times the span of the bulk away from it.
const SPANS_AWAY: f64 = 2.0;
/// An error value makes one move, and one more in each of the two rows that average it with true readings.
const MOVES_OF_AN_ERROR: usize = 3;

/// Far around the bulk of a signal that moves smoothly. One that comes in bursts, like rain, has no such range.
pub(super) fn plausible(signal: &Signal, values: &[f64]) -> (f64, f64) {
    let around_all = around_the_bulk(signal.kind, values);
    // A machine may well rest at one value far from its others, but a sensor does not.
    if !matches!(
        Role::named(signal),
        None | Some(Role::Sensor | Role::Outside)
    ) {
        return around_all;
    }
    let known = || values.iter().copied().filter(|value| !value.is_nan());
    let [lowest, highest] = [f64::min, f64::max].map(|pick| known().fold(f64::NAN, pick));
    let may_be_an_error = |end: &f64| {
        let count = known().filter(|value| value == end).count();
        count > 1 && 4 * count < known().count() && (*end != 0.0 || crosses_zero(signal))
    };
    let suspects: Vec<f64> = [lowest, highest]
        .into_iter()
        .filter(may_be_an_error)
        .collect();
    let without = |errors: &[f64]| {
        let kept = values.iter().map(|value| {
            if errors.contains(value) {
                f64::NAN
            } else {
                *value
            }
        });
        around_the_bulk(signal.kind, &kept.collect::<Vec<_>>())
    };
    if suspects.is_empty() {
        return around_all;
    }
    let (low, high) = without(&suspects);
    let errors: Vec<f64> = suspects
        .into_iter()
        .filter(|end| *end < low || *end > high)
        .collect();
    if errors.is_empty() {
        around_all
    } else {
        without(&errors)
    }
}

fn around_the_bulk(kind: Kind, values: &[f64]) -> (f64, f64) {
    let ends = |values: &mut dyn Iterator<Item = f64>| {
        let mut known: Vec<f32> = values
            .filter(|value| !value.is_nan())
            .map(|value| value as f32)
            .collect();
        let tail = (4.0 / known.len() as f64).clamp(0.002, 0.05);
        [tail, 0.98, 1.0 - tail].map(|share| f64::from(quantile(&mut known, share)))
    };
    let [low, _, high] = ends(&mut values.iter().copied());
    let [_, large_change, _] = ends(&mut values.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
    let span = high - low;
    match kind {
        Kind::Measurement if large_change > 0.0 && large_change < 0.5 * span => {
            (low - SPANS_AWAY * span, high + SPANS_AWAY * span)
        }
        Kind::Meter if high > 0.0 => (0.0, 30.0 * high),
        _ => UNBOUNDED,
    }
}

/// The values with NaN for glitches, and how many those were. No later value is looked at.
///
/// A measurement that stays outside the range is believed once it keeps moving there, as a true reading does. A meter's count
/// never is.
pub(super) fn without_glitches(
    values: &[f64],
    (low, high): (f64, f64),
    is_count: bool,
) -> (Vec<f64>, usize) {
    let mut kept = values.to_vec();
    let mut glitches = 0;
    let mut last = f64::NAN;
    let mut moves = 0;
    for value in kept.iter_mut().filter(|value| !value.is_nan()) {
        if (low..=high).contains(value) {
            moves = 0;
            last = *value;
            continue;
        }
        moves += usize::from(*value != last);
        last = *value;
        if is_count || moves <= MOVES_OF_AN_ERROR {
            *value = f64::NAN;
            glitches += 1;
        }
    }
    (kept, glitches)
}

/// The note on the glitches that were set aside in each channel, if there were any.
pub(crate) fn glitch_note(
    schema: &Schema,
    channels: &[Channel],
    counts: &[usize],
) -> Option<String> {
    let names = channels
        .iter()
        .zip(counts)
        .filter(|(_, count)| **count > 0)
        .map(|(channel, _)| &schema.signals[channel.signal].name);
    let total: usize = counts.iter().sum();
    (total > 0).then(|| {
        format!(
            "{} far outside anything else, set aside as glitches: {}",
            plural(total, "value"),
            listed(names)
        )
    })
}
