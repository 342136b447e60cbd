//! Loggers that write only while there is something to measure, as a solar inverter does. Their nights are zeros.

use gemelo_series::{Kind, Signal, Span, crosses_zero};

use crate::numeric::mean;

/// At dusk and at dawn, a reading is below this share of the peak.
const TWILIGHT: f64 = 0.2;
/// The shortest and the longest night, as shares of a day.
const SHORTEST_NIGHT: f64 = 0.15;
const LONGEST_NIGHT: f64 = 0.8;
const FEWEST_NIGHTS: usize = 3;
/// With fewer readings between its pauses, a signal is only sampled rarely.
const FEWEST_READINGS_IN_A_DAY: usize = 3;

/// The rows in a day, if a signal fades out and goes unrecorded on most nights.
pub(super) fn day_of_pausing(signal: &Signal, values: &[f64], step: Span) -> Option<usize> {
    let day = Span::DAY.ratio(step).round();
    let read: Vec<usize> = (0..values.len())
        .filter(|row| !values[*row].is_nan())
        .collect();
    let peak = read.iter().map(|row| values[*row]).fold(0.0, f64::max);
    // A reading that merely falls back to its base, as CO2 does, is faint beside a spike but not beside the mean.
    let faint = (TWILIGHT * peak).min(mean(read.iter().map(|row| values[*row])) / 2.0);
    let is_faint = |row: usize| values[row].abs() < faint;
    let is_night = |pair: &&[usize]| {
        let length = (pair[1] - pair[0] - 1) as f64 / day;
        (SHORTEST_NIGHT..=LONGEST_NIGHT).contains(&length) && is_faint(pair[0]) && is_faint(pair[1])
    };
    let nights = read.windows(2).filter(is_night).count();
    let days = read
        .chunk_by(|a, b| (*a as f64 / day).floor() == (*b as f64 / day).floor())
        .count();
    let is_an_amount =
        matches!(signal.kind, Kind::Measurement | Kind::Meter) && !crosses_zero(signal);
    let is_logged_by_day = read.len() > FEWEST_READINGS_IN_A_DAY * nights;
    (is_an_amount && is_logged_by_day && nights >= FEWEST_NIGHTS && 2 * nights > days)
        .then_some(day as usize)
}

/// The most rows that a night can have.
pub(crate) fn longest_night(day: usize) -> usize {
    (LONGEST_NIGHT * day as f64) as usize
}

/// Sets the nights to zero: rows after a faint reading that had none a `day` earlier either. No later value is looked at.
pub(super) fn rest(values: &mut [f64], day: usize, peak: f64) {
    let is_missing: Vec<bool> = values.iter().map(|value| value.is_nan()).collect();
    let mut dusk = None;
    for row in 0..values.len() {
        if !is_missing[row] {
            dusk = (values[row].abs() < TWILIGHT * peak).then_some(row);
        } else if dusk.is_some_and(|dusk| row - dusk <= longest_night(day))
            && row
                .checked_sub(day)
                .is_none_or(|yesterday| is_missing[yesterday])
        {
            values[row] = 0.0;
        }
    }
}
