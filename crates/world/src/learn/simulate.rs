//! The stage of learning that makes the simulator.

use gemelo_series::{Grid, Role, is_holiday_calendar, listed};
use rayon::prelude::*;

use super::Scope;
use crate::data::{Calendar, Rhythm, Timetable, Training, Witness, behaves_like, is_witness};
use crate::graph::{Drivers, Neighbours};
use crate::simulator::{self, Cast, FreeRuns, Response};

const WEEKDAYS: [&str; 7] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];

/// The rows of a day, and the weekday that it behaves like.
type Holiday = (std::ops::Range<usize>, u8);

/// Learns the responses that are due. Also returns the holidays, and marks them in the calendar.
pub(super) fn learn_simulator(
    training: &mut Training,
    scope: &Scope<'_>,
    screens: (&[Drivers], &[Neighbours]),
    kept: &[Option<&Response>],
) -> (FreeRuns, Vec<Holiday>) {
    let advance = scope.progress.stage("Finding causes", scope.due_count());
    let roles = Cast::roles(training, scope, screens.0, kept);
    // Holidays blur the routine of their weekday, so they are sought again with routines that leave them out.
    let ordinary = training.calendar.clone();
    let mut holidays = Vec::new();
    // Where the owner logs holidays, that signal should get the credit for them.
    let is_logged = (0..roles.len())
        .any(|at| roles[at] == Role::Outside && is_holiday_calendar(scope.signals[at]));
    for _ in (0..2).filter(|_| !is_logged) {
        holidays = find_holidays(training, &ordinary, scope, &roles);
        training.calendar.hours.clone_from(&ordinary.hours);
        for (day, weekday) in &holidays {
            training.calendar.count_as(day.clone(), *weekday);
        }
    }
    let cast = Cast::new(training, scope, screens, roles, kept);
    let fitted = simulator::fit_responses(training, &cast, kept, &advance);
    (simulator::train(fitted, kept, training, &cast), holidays)
}

/// The days that do not behave as the `ordinary` calendar has them. Routines are taken by the training's own.
fn find_holidays(
    training: &Training,
    ordinary: &Calendar,
    scope: &Scope<'_>,
    roles: &[Role],
) -> Vec<Holiday> {
    let calendar = &training.calendar;
    let with_routine = |at: usize| {
        let readings = training.tracks[at].all_readings();
        let routine = Timetable::of_means(&readings, calendar)?;
        is_witness(roles[at], &scope.channels[at], &routine).then_some((readings, routine))
    };
    let (readings, routines): (Vec<Vec<f32>>, Vec<Timetable>) = (0..roles.len())
        .into_par_iter()
        .filter_map(with_routine)
        .unzip();
    let witnesses = readings.into_iter().zip(&routines);
    let witnesses: Vec<Witness<'_>> = witnesses
        .map(|(readings, routine)| Witness {
            scatter: routine.unexplained(&readings, &calendar.hours),
            readings,
            routine,
        })
        .collect();
    let days = calendar.days().into_par_iter();
    days.filter_map(|day| Some((day.clone(), behaves_like(&witnesses, ordinary, day)?)))
        .collect()
}

pub(super) fn holiday_note(holidays: &[Holiday], grid: Grid, rhythm: &Rhythm) -> Option<String> {
    let zone = rhythm.zone();
    let words = |(day, weekday): &Holiday| {
        let date = zone.to_datetime(grid.time(day.start).timestamp()).date();
        format!("{date} (like a {})", WEEKDAYS[usize::from(*weekday)])
    };
    let days = listed(holidays.iter().map(words));
    (!holidays.is_empty())
        .then(|| format!("days that behaved like another day of the week: {days}"))
}
