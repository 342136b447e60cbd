//! Days that behave like another day of the week, as a public holiday behaves like a Sunday.

use std::ops::Range;

use gemelo_series::Role;

use super::calendar::{Hour, WEEKDAYS};
use super::{Calendar, Channel, Timetable};

/// Another weekday must explain a day with at most this share of the squared error of its own.
const MOST_ERROR_LEFT: f32 = 0.35;
/// And the error that it removes must be worth this many whole days of one channel's usual scatter.
const LEAST_EVIDENCE: f32 = 2.0;
/// No channel counts as more regular than this, in variances of the channel, so that none decides alone.
const LEAST_SCATTER: f32 = 0.02;

/// Whether a channel with this role and routine can tell a holiday. Weather and slow readings would only mislead.
pub(crate) fn is_witness(role: Role, channel: &Channel, routine: &Timetable) -> bool {
    let shows_people = matches!(role, Role::Setpoint | Role::Meter) || channel.is_share;
    shows_people && routine.has_kinds_of_day()
}

/// A channel that people's week shows in.
pub(crate) struct Witness<'a> {
    /// Standardised, with NaN for holes.
    pub(crate) readings: Vec<f32>,
    pub(crate) routine: &'a Timetable,
    /// The mean square by which it usually departs from its routine.
    pub(crate) scatter: f32,
}

/// The weekday that the `rows` of one day behave like, if that is clearly not their own.
pub(crate) fn behaves_like(
    witnesses: &[Witness<'_>],
    calendar: &Calendar,
    rows: Range<usize>,
) -> Option<u8> {
    let error_as = |weekday: u8| -> f32 {
        let of_witness = |witness: &Witness<'_>| {
            let departure = |row: usize| {
                let hour = Hour {
                    weekday,
                    ..calendar.hours[row]
                };
                (witness.readings[row] - witness.routine.at(hour)).powi(2)
            };
            let known = rows.clone().map(departure).filter(|own| !own.is_nan());
            known.sum::<f32>() / witness.scatter.max(LEAST_SCATTER)
        };
        witnesses.iter().map(of_witness).sum()
    };
    let own_error = error_as(calendar.hours[rows.start].weekday);
    let (error, weekday) = (0..WEEKDAYS as u8)
        .rev()
        .map(|weekday| (error_as(weekday), weekday))
        .min_by(|a, b| a.0.total_cmp(&b.0))?;
    let is_clear = error < MOST_ERROR_LEFT * own_error
        && own_error - error > LEAST_EVIDENCE * calendar.day? as f32;
    is_clear.then_some(weekday)
}
