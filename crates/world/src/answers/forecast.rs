//! What happens next?

use gemelo_series::{Column, Grid, History, Role, Span, listed};
use rayon::prelude::*;

use super::departure::Intervention;
use super::future::Start;
use super::plan::{Settings, setting_at};
use crate::data::Channel;
use crate::simulator::Course;
use crate::{Estimated, Estimates, Origins, World, WorldError};

/// Rolling forecasts are made for about this many values at a time, which bounds what is held beside the answer.
const CELLS_AT_A_TIME: usize = 1_000_000;

impl World {
    /// Every signal over the `horizon` after each origin. A forecast sees nothing later than its origin.
    ///
    /// # Errors
    /// If the history has none of the twin's signals, an origin lies outside it, or the answer is too large.
    pub fn forecast(
        &self,
        history: &History,
        horizon: Span,
        origins: Origins,
    ) -> Result<Estimates, WorldError> {
        self.forecast_given(history, horizon, origins, &History::default())
    }

    /// Whether a signal, given its position in the schema, is one whose future a forecast can be given.
    pub fn can_be_given(&self, signal: usize) -> bool {
        let name = &self.schema.signals[signal].name;
        matches!(self.role(signal), Role::Outside | Role::Setpoint)
            || self.design.declared(name).is_input
    }

    /// The same as [`World::forecast`], with some signals' futures `given`. Each forecast takes the rows of its horizon, and
    /// forecasts what they do not cover. A set-point acts as it does in [`World::whatif`].
    ///
    /// # Errors
    /// As there, and if a given signal is not one that [`World::can_be_given`], or has a value that it cannot take.
    pub fn forecast_given(
        &self,
        history: &History,
        horizon: Span,
        origins: Origins,
        given: &History,
    ) -> Result<Estimates, WorldError> {
        let mut frame = self.frame(history)?;
        let grid = frame.grid;
        let origins = origin_rows(frame.grid, origins)?;
        let rows = (horizon.ratio(grid.step).ceil() as usize).max(1);
        self.check_size(origins.len().saturating_mul(rows))?;
        let ahead = Grid {
            start: grid.time(origins[0] + 1),
            rows: origins[origins.len() - 1] - origins[0] + rows,
            ..grid
        };
        let given = self.given(given, ahead)?;
        frame.notes.extend(self.beyond_the_history(&given));
        let tracks = self.live_tracks(&mut frame);
        let empty = |(signal, column)| Estimated::empty(signal, column);
        let mut signals: Vec<Estimated> = self
            .schema
            .signals
            .iter()
            .zip(&frame.columns)
            .map(empty)
            .collect();
        let mut beyond = None;
        for some in origins.chunks((CELLS_AT_A_TIME / (rows * tracks.len())).max(1)) {
            let given_from = |origin: usize, rows: usize| -> Settings {
                let later = |values: &Vec<f64>| {
                    values
                        .iter()
                        .skip(origin - origins[0])
                        .take(rows)
                        .copied()
                        .collect()
                };
                given.iter().map(later).collect()
            };
            let forecasts = self.statistical_forecasts(
                (&tracks, grid),
                some,
                rows,
                &given_from(some[0], ahead.rows),
            );
            let complete = |(forecast, origin): (Course, &usize)| {
                let start = Start {
                    world: self,
                    columns: &frame.columns,
                    tracks: &tracks,
                    grid,
                    origin: *origin,
                    rows,
                };
                self.with_given_setpoints(&start, forecast, &given_from(*origin, rows))
            };
            let (courses, notes): (Vec<Course>, Vec<_>) =
                forecasts.into_par_iter().zip(some).map(complete).unzip();
            beyond = notes.into_iter().flatten().last().or(beyond);
            let append = |(at, (estimated, column)): (usize, (&mut Estimated, &Column))| {
                for (course, origin) in courses.iter().zip(some) {
                    let bands = &course.bands[Channel::of_signal(&self.channels, at)];
                    self.continue_signal(
                        at,
                        column,
                        &tracks,
                        origin + 1..origin + 1 + rows,
                        bands,
                        estimated,
                    );
                }
            };
            signals
                .par_iter_mut()
                .zip(&frame.columns)
                .enumerate()
                .for_each(append);
        }
        frame.notes.extend(beyond);
        let times = |origin: &usize| (origin + 1..=origin + rows).map(|row| grid.time(row));
        Ok(self.as_read_then(Estimates {
            signals,
            times: origins.iter().flat_map(times).collect(),
            origins: origins
                .iter()
                .flat_map(|origin| std::iter::repeat_n(grid.time(*origin), rows))
                .collect(),
            notes: frame.notes,
            propagation: None,
        }))
    }

    /// Whether a forecast over the rows `ahead` can be given these readings.
    ///
    /// # Errors
    /// The one that [`World::forecast_given`] would have with them.
    pub fn check_given(&self, given: &History, ahead: Grid) -> Result<(), WorldError> {
        self.check_size(ahead.rows)?;
        self.given(given, ahead).map(drop)
    }

    /// For each channel, what is known of it at each row of `ahead`.
    pub(super) fn given(&self, given: &History, ahead: Grid) -> Result<Settings, WorldError> {
        let mut driven = Vec::new();
        for series in &given.series {
            let at = self.schema.find_series(series, given)?;
            driven.extend((!self.can_be_given(at)).then_some(&series.name));
        }
        if !driven.is_empty() {
            return Err(WorldError::Plan(format!(
                "only an outside signal, a set-point or an input can be given, and these are none: {}; ask `whatif` what forcing them would do",
                listed(driven)
            )));
        }
        self.settings(given, ahead, &|at| self.is_covariate(at), 1)
    }

    /// A note on given values far outside the history's range, which may be in another unit.
    fn beyond_the_history(&self, given: &Settings) -> Option<String> {
        /// Records are broken by less than this share of the range.
        const MARGIN: f64 = 0.2;
        let beyond = |(channel, values): (&Channel, &Vec<f64>)| {
            let (low, high) = channel.seen;
            let margin = MARGIN * (high - low);
            let is_beyond = |value: &f64| *value < low - margin || *value > high + margin;
            let name = &self.schema.signals[channel.signal].name;
            values
                .iter()
                .any(is_beyond)
                .then(|| format!("{name} ({} to {})", low as f32, high as f32))
        };
        let names: Vec<String> = self.channels.iter().zip(given).filter_map(beyond).collect();
        (!names.is_empty()).then(|| {
            format!("given far outside the history's range, so check the unit, or expect larger errors: {}", listed(names))
        })
    }

    /// The future that a statistical forecast leads to. The history shows what set-points do only through the simulator.
    fn with_given_setpoints(
        &self,
        start: &Start<'_>,
        forecast: Course,
        given: &Settings,
    ) -> (Course, Option<String>) {
        let is_given =
            |at: usize, row: usize| setting_at(given, at, row).is_some() && self.is_covariate(at);
        let (future, beyond) = start.future(forecast, &is_given);
        let setpoint = |(at, values): (usize, &Vec<f64>)| {
            if self.is_covariate(at) {
                Vec::new()
            } else {
                values.clone()
            }
        };
        let plan = Intervention {
            forced: given.iter().enumerate().map(setpoint).collect(),
            shifts: Vec::new(),
            first_shifted: 0,
        };
        if plan.forced.iter().all(Vec::is_empty) {
            return (future, beyond);
        }
        let departure = start.departure(&future, &is_given, &plan);
        (departure.course, departure.beyond)
    }
}

/// For each origin, the last row that is not after it.
fn origin_rows(grid: Grid, origins: Origins) -> Result<Vec<usize>, WorldError> {
    let (from, every) = match origins {
        Origins::End => (grid.end(), None),
        Origins::At(time) => (time, None),
        Origins::Rolling(time, every) => (time, Some(every.max(grid.step))),
    };
    if from < grid.start || from >= grid.end() + grid.step {
        return Err(WorldError::OriginOutside {
            from,
            first: grid.start,
            last: grid.end(),
        });
    }
    let times = std::iter::successors(Some(from), |time| every.map(|every| *time + every));
    Ok(times
        .map(|time| ((time - grid.start).0 / grid.step.0) as usize)
        .take_while(|row| *row < grid.rows)
        .collect())
}
