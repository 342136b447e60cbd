//! What lies ahead if nothing is done. Every answer about the future starts here, so they all agree.

mod given;

use std::collections::BTreeMap;
use std::sync::Arc;

use gemelo_series::{Grid, History, Period, Role, Span, Time, listed};
use gemelo_store::Reader;
use gemelo_twin::{Config, Twin};
use gemelo_world::{Edit, Estimates, Origins, Plan, WhatIf, World, WorldError};
use given::Course;
pub use given::Given;

use crate::LiveError;
use crate::follower::WINDOW;
use crate::forecasts::{Forecasts, Issues};

/// A forecast remembers each hour of the week for some five weeks, so little is left of what lies further back.
const LOOK_BACK: Span = Span(12 * 7 * Span::DAY.0);
/// A busy or a large system looks back less far, so that an answer takes seconds and some hundred megabytes at most.
const MOST_READINGS: i64 = 4_000_000;
const MOST_CELLS: i64 = 4_000_000;

/// A twin with the latest weeks of its store, and the forecasts that were known at their end.
pub struct Outlook {
    twin: Arc<Twin>,
    history: History,
    grid: Grid,
    forecasts: Arc<Forecasts>,
    issues: BTreeMap<String, Issues>,
    known_by: Time,
}

/// A forecast, and what it was given.
pub struct Prospect {
    /// Every signal. Its notes name the forecasts that could not be used.
    pub estimates: Estimates,
    /// The signals that other programs' forecasts stand behind.
    pub given: Vec<Given>,
}

impl Outlook {
    /// From what was read and issued before `end`.
    pub(crate) fn new(
        twin: Arc<Twin>,
        reader: &Reader,
        forecasts: Arc<Forecasts>,
        config: &Config,
        end: Time,
    ) -> Result<Self, LiveError> {
        let mut history = reader.history(recent(twin.world(), reader, end)?)?;
        if !history.series.is_empty() {
            config.apply(&mut history)?;
        }
        let grid = twin.world().grid_of(&history);
        let known_by = end - Span(1);
        Ok(Self {
            grid: grid.map_err(|_| LiveError::NothingToContinue(known_by))?,
            issues: forecasts.issues(),
            known_by,
            twin,
            history,
            forecasts,
        })
    }

    /// The twin that answers.
    pub fn twin(&self) -> &Twin {
        &self.twin
    }

    /// The readings that it continues.
    pub fn history(&self) -> &History {
        &self.history
    }

    /// The time of their last row.
    pub fn origin(&self) -> Time {
        self.grid.end()
    }

    /// Every signal over the `horizon` after the origin.
    ///
    /// # Errors
    /// If the answer is too large. A forecast that does not fit its signal is only left out.
    pub fn forecast(&self, horizon: Span) -> Result<Prospect, LiveError> {
        let (estimates, courses) = self.run(horizon)?;
        Ok(Prospect {
            estimates,
            given: given(courses),
        })
    }

    /// The same with an entity broken down, and as its baseline the forecast.
    ///
    /// # Errors
    /// Also if the twin has no such entity.
    pub fn breakdown(&self, entity: String, horizon: Span) -> Result<Prospect, LiveError> {
        let edit = [Edit::Break(entity)];
        let broken = self.twin.edit(&edit, None, &Config::default())?;
        let (sound, courses) = self.run(horizon)?;
        let mut estimates = self.forecast_given(broken.world(), horizon, &courses)?;
        for (column, sound) in estimates.signals.iter_mut().zip(sound.signals) {
            column.baseline = sound.values;
        }
        Ok(Prospect {
            estimates,
            given: given(courses),
        })
    }

    /// What follows from a plan. Its baseline is the forecast, unless the plan has outside readings of its own.
    ///
    /// # Errors
    /// As [`Twin::whatif`].
    pub fn whatif(&self, plan: &Plan) -> Result<(WhatIf, Vec<Given>), LiveError> {
        let (followed, length) = followed_and_length(plan);
        let next = self.origin() + self.grid.step;
        let (start, end) = followed.extent().unwrap_or((next, next));
        let end = end.max(start - self.grid.step + length);
        if self.issues.is_empty() || end < next {
            return Ok((self.twin.whatif(&self.history, plan)?, Vec::new()));
        }
        let horizon = self.grid.step * (self.grid.row_of(end) + 1 - self.grid.rows as i64);
        let (mut courses, _) = self.usable_courses(horizon);
        let answer =
            self.twin
                .whatif_given(&self.history, plan, &self.readings(&courses, horizon))?;
        let planned = self.twin.world().schema().matching(&followed);
        courses.retain(|course| planned[course.at].is_none());
        Ok((answer, given(courses)))
    }

    /// The forecast, and the courses that it was given.
    fn run(&self, horizon: Span) -> Result<(Estimates, Vec<Course>), LiveError> {
        let (courses, notes) = self.usable_courses(horizon);
        let mut forecast = self.forecast_given(self.twin.world(), horizon, &courses)?;
        forecast.notes.extend(notes);
        Ok((forecast, courses))
    }

    /// The courses whose values their signals can take, and notes on the forecasts that are left out.
    fn usable_courses(&self, horizon: Span) -> (Vec<Course>, Vec<String>) {
        let (mut courses, mut notes) = self.courses(horizon);
        let ahead = self.ahead(horizon);
        courses.retain(|course| {
            let readings = self.readings(std::slice::from_ref(course), horizon);
            let refusal = self.twin.world().check_given(&readings, ahead).err();
            notes.extend(
                refusal
                    .as_ref()
                    .map(|error| not_used(&course.given.forecast, error)),
            );
            refusal.is_none()
        });
        (courses, notes)
    }

    /// The course of each outside signal that has a forecast, and notes on the forecasts that have no signal.
    fn courses(&self, horizon: Span) -> (Vec<Course>, Vec<String>) {
        let world = self.twin.world();
        let ahead = self.ahead(horizon);
        let mut unclaimed: Vec<&String> = self.issues.keys().collect();
        let mut courses = Vec::new();
        let mut notes = Vec::new();
        // Set-points could be given too, but a what-if takes those as the plan and not as its baseline.
        let signals = world.schema().signals.iter().enumerate();
        for signal in signals.filter(|(at, _)| world.role(*at) == Role::Outside) {
            let mut names = self.forecasts.names_for(&signal.1.name).into_iter();
            let Some((name, issues)) = names.find_map(|name| self.issues.get_key_value(name))
            else {
                continue;
            };
            unclaimed.retain(|other| *other != name);
            match Course::lay(signal, issues, self.known_by, ahead) {
                Ok(course) => courses.extend(course),
                Err(reason) => notes.push(not_used(name, reason)),
            }
        }
        if !unclaimed.is_empty() {
            notes.push(format!(
                "forecasts that no outside signal of the twin takes yet: {}",
                listed(unclaimed)
            ));
        }
        (courses, notes)
    }

    fn forecast_given(
        &self,
        world: &World,
        horizon: Span,
        courses: &[Course],
    ) -> Result<Estimates, WorldError> {
        world.forecast_given(
            &self.history,
            horizon,
            Origins::End,
            &self.readings(courses, horizon),
        )
    }

    fn readings(&self, courses: &[Course], horizon: Span) -> History {
        let ahead = self.ahead(horizon);
        courses.iter().map(|course| course.series(ahead)).collect()
    }

    fn ahead(&self, horizon: Span) -> Grid {
        Grid {
            start: self.origin() + self.grid.step,
            rows: (horizon.ratio(self.grid.step).ceil() as usize).max(1),
            ..self.grid
        }
    }
}

/// The period before `end` that a forecast looks back over.
fn recent(world: &World, reader: &Reader, end: Time) -> Result<Period, LiveError> {
    let newest = reader.last_before(end)?.unwrap_or(end);
    let last = |length: Span| Period {
        start: newest - length,
        end,
    };
    let step = world.grid().step;
    let shortest = step * WINDOW as i64;
    let pace = reader.count(last(shortest))?.max(1) as i64;
    let rows = MOST_CELLS / world.schema().signals.len().max(1) as i64;
    let affordable = (shortest * (MOST_READINGS / pace)).min(step * rows);
    Ok(last(LOOK_BACK.min(affordable).max(shortest)))
}

/// A plan's readings, and for how long it holds or shifts signals.
fn followed_and_length(plan: &Plan) -> (History, Span) {
    match plan {
        Plan::Follow(readings) => (readings.clone(), Span(0)),
        Plan::Hold(_, length) | Plan::Shift(_, length) => (History::default(), *length),
        Plan::All(plans) => {
            let (readings, lengths): (Vec<_>, Vec<_>) =
                plans.iter().map(followed_and_length).unzip();
            let series = readings.into_iter().flat_map(|part| part.series);
            (
                series.collect(),
                lengths.into_iter().max().unwrap_or_default(),
            )
        }
    }
}

fn given(courses: Vec<Course>) -> Vec<Given> {
    courses.into_iter().map(|course| course.given).collect()
}

fn not_used(forecast: &str, reason: impl std::fmt::Display) -> String {
    format!("the forecast of `{forecast}` is not used: {reason}")
}
