//! Every channel's statistical forecast: first those that others rest on, and then the others.

use gemelo_series::{Grid, crosses_zero, follows_the_sun};
use rayon::prelude::*;

use super::plan::{Settings, setting_at};
use crate::World;
use crate::data::{Calendar, Channel, Track};
use crate::estimates::Band;
use crate::forecast::linear::lead_in;
use crate::forecast::{Forecaster, Known, LocalRows, Timing, View, remembered_rows};
use crate::model::Model;
use crate::simulator::Course;

/// The rows of a history that forecasts from some origins remember. Row 0 is the first of those.
struct Remembered<'a> {
    world: &'a World,
    tracks: &'a [Track],
    /// The number of rows before them.
    forgotten: usize,
    /// It goes on over the rows to forecast.
    calendar: Calendar,
    /// Each channel with typical days in front.
    by_the_sun: Vec<Vec<f32>>,
    /// The same on local rows, if the clocks change.
    by_the_clock: Option<(LocalRows, Vec<Vec<f32>>)>,
    learned_rows: usize,
}

impl World {
    /// A course over `rows` for each of some ascending `origins`. The rows of `given` start after the first of those.
    pub(super) fn statistical_forecasts(
        &self,
        (tracks, grid): (&[Track], Grid),
        origins: &[usize],
        rows: usize,
        given: &Settings,
    ) -> Vec<Course> {
        let remembered = Remembered::of(self, tracks, grid, origins[0], rows);
        let given_after = |at: usize, origin: usize, row: usize| {
            setting_at(given, at, origin - origins[0] + row).filter(|_| self.is_covariate(at))
        };
        let of_channel = |at: usize, covariates: &[Vec<Vec<Band>>]| -> Vec<Vec<Band>> {
            let forecaster = std::cell::LazyCell::new(|| remembered.forecaster(at));
            let from = |(number, origin): (usize, &usize)| {
                let given = |row: usize| given_after(at, *origin, row).map(Band::exactly);
                if let Some(all_given) = (0..rows).map(given).collect() {
                    return all_given;
                }
                let standardised =
                    |other: usize, band: &Band| self.channels[other].standardise(band.value);
                let known = Known {
                    past: &|other| &tracks[other].values[remembered.forgotten..],
                    future: &|other| {
                        covariates[other][number]
                            .iter()
                            .map(|band| standardised(other, band))
                            .collect()
                    },
                    // A twin that was edited may have a covariate that rests on another, which is not ready yet.
                    is_given: &|other, row| {
                        !covariates.is_empty() && given_after(other, *origin, row).is_some()
                    },
                };
                let bands = forecaster.forecast(origin - remembered.forgotten, rows, &known);
                let period = forecaster.view.period;
                with_given(
                    bands,
                    &|row| given_after(at, *origin, row),
                    period,
                    &self.channels[at],
                )
            };
            origins.iter().enumerate().map(from).collect()
        };
        let channels = || (0..tracks.len()).into_par_iter().with_max_len(1);
        let rests_on_others = |at: usize| {
            self.models[at]
                .forecast
                .covariates()
                .iter()
                .all(|other| self.is_covariate(*other))
                && !self.is_covariate(at)
        };
        let first: Vec<_> = channels()
            .map(|at| {
                if rests_on_others(at) {
                    Vec::new()
                } else {
                    of_channel(at, &[])
                }
            })
            .collect();
        let second: Vec<_> = channels()
            .map(|at| {
                if rests_on_others(at) {
                    of_channel(at, &first)
                } else {
                    Vec::new()
                }
            })
            .collect();
        let mut courses: Vec<Course> = origins
            .iter()
            .map(|_| Course { bands: Vec::new() })
            .collect();
        for (first, second) in first.into_iter().zip(second) {
            for (course, bands) in courses.iter_mut().zip(first.into_iter().chain(second)) {
                course.bands.push(bands);
            }
        }
        courses
    }

    /// Whether the forecasts of other channels may rest on this one's future.
    pub(super) fn is_covariate(&self, at: usize) -> bool {
        let name = &self.schema.signals[self.channels[at].signal].name;
        self.design
            .declared(name)
            .is_covariate(self.models[at].response.role)
    }

    /// Whether a signal's day moves when the clocks change. The weather's does not, nor that of what it drives most.
    fn keeps_to_the_clock(&self, signal: usize) -> bool {
        /// The strength of a cause that removes half of the squared error.
        const MOSTLY: f32 = 0.3;
        let follows_the_weather = |at: usize| {
            let strongest = self.models[at].response.uses.first();
            self.is_outside(at)
                || strongest
                    .is_some_and(|own| self.is_outside(own.channel) && own.strength > MOSTLY)
        };
        !follows_the_sun(&self.schema.signals[signal])
            && !Channel::of_signal(&self.channels, signal).any(follows_the_weather)
    }

    /// The least that a forecast of a channel may be, in standard deviations. What has never been negative stops at zero
    /// when it runs down, unless zero means nothing to it.
    pub(super) fn forecast_floor(&self, at: usize) -> f32 {
        let channel = &self.channels[at];
        let stops_at_zero =
            channel.seen.0 >= 0.0 && !crosses_zero(&self.schema.signals[channel.signal]);
        let zero = if stops_at_zero {
            // Rounding must not take it below.
            channel.standardise(0.0).next_up()
        } else {
            f32::MIN
        };
        // The repeats know the level that a signal falls back to. Regressions alone have to be told.
        let base = channel
            .base()
            .filter(|_| self.models[at].forecast.rivals.is_none());
        base.unwrap_or(zero).max(zero)
    }
}

/// A channel's own forecast with the rows that were `given` in its place. Where those end, it goes on from the last of them,
/// and returns to its own course over about a `period`.
fn with_given(
    own: Vec<Band>,
    given: &dyn Fn(usize) -> Option<f64>,
    period: usize,
    channel: &Channel,
) -> Vec<Band> {
    let kept_in_a_row = (-1.0 / period as f64).exp();
    let mut offset = 0.0;
    let band = |(row, band): (usize, Band)| match given(row) {
        Some(value) => {
            offset = value - band.value;
            Band::exactly(value)
        }
        None if offset == 0.0 => band,
        None => {
            offset *= kept_in_a_row;
            band.shifted(offset, channel.bounds)
        }
    };
    own.into_iter().enumerate().map(band).collect()
}

impl<'a> Remembered<'a> {
    fn of(
        world: &'a World,
        tracks: &'a [Track],
        grid: Grid,
        first_origin: usize,
        horizon: usize,
    ) -> Self {
        let rhythm = &world.rhythm;
        let forgotten = first_origin.saturating_sub(remembered_rows(rhythm));
        let lead = lead_in(rhythm);
        let before = rhythm.calendar(Grid {
            start: grid.time(forgotten) - grid.step * lead as i64,
            rows: lead + 1,
            ..grid
        });
        let rows = Grid {
            start: grid.time(forgotten),
            rows: grid.rows - forgotten + horizon,
            ..grid
        };
        let led = |local: Option<&LocalRows>| -> Vec<Vec<f32>> {
            let of_channel = |(model, track): (&Model, &Track)| {
                let values = &track.values[forgotten..];
                let laid = local.map(|local| local.lay(values));
                model
                    .forecast
                    .linear
                    .with_lead_in(laid.as_deref().unwrap_or(values), &before)
            };
            world
                .models
                .par_iter()
                .zip(tracks)
                .map(of_channel)
                .collect()
        };
        let on_local_rows = |local: LocalRows| {
            let values = led(Some(&local));
            (local, values)
        };
        Self {
            world,
            tracks,
            forgotten,
            calendar: rhythm.calendar(rows),
            by_the_sun: led(None),
            by_the_clock: LocalRows::of(rows, rhythm).map(on_local_rows),
            learned_rows: (rows.row_of(world.grid.end()) + 1).max(0) as usize,
        }
    }

    fn forecaster(&self, at: usize) -> Forecaster<'_> {
        let world = self.world;
        let channel = &world.channels[at];
        let model = &world.models[at].forecast;
        let by_the_clock = self
            .by_the_clock
            .as_ref()
            .filter(|_| world.keeps_to_the_clock(channel.signal));
        let values = by_the_clock.map_or(&self.by_the_sun, |(_, values)| values);
        let timing = Timing {
            rhythm: &world.rhythm,
            calendar: &self.calendar,
            lead: lead_in(&world.rhythm),
            local: by_the_clock.map(|(local, _)| local),
        };
        let companions = model
            .rivals
            .as_ref()
            .map_or(&[][..], |rivals| &rivals.companions);
        Forecaster {
            model,
            channel,
            view: View::new(
                at,
                (&model.linear.leaders, companions),
                &|other| &values[other],
                timing,
            ),
            track: self.tracks[at].tail(self.forgotten),
            learned_rows: self.learned_rows,
            floor: world.forecast_floor(at),
        }
    }
}
