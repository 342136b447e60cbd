//! The one future in which nothing is done: the statistical forecast, mixed with a run of the simulator where that has proved
//! as good or knows more.

use gemelo_series::{Column, Grid, Role};

use crate::World;
use crate::data::Track;
use crate::estimates::Band;
use crate::forecast::RESTING;
use crate::simulator::{Course, Response};

/// Standard deviations to the end of a 90% interval.
pub(super) const HALF_WIDTH: f32 = 1.645;
/// An interval counts as at least this wide, in standard deviations.
const LEAST_HALF_WIDTH: f64 = 0.01;

/// A history up to the row from which the future is asked for.
pub(super) struct Start<'a> {
    pub(super) world: &'a World,
    pub(super) columns: &'a [Column],
    pub(super) tracks: &'a [Track],
    pub(super) grid: Grid,
    pub(super) origin: usize,
    pub(super) rows: usize,
}

impl Start<'_> {
    pub(super) fn past(&self) -> (&[Column], usize) {
        (self.columns, self.origin + 1)
    }

    pub(super) fn can_be_given(&self, at: usize) -> bool {
        self.world.is_covariate(at) || self.world.models[at].response.role == Role::Setpoint
    }

    /// Completes a statistical forecast with the simulator, the twin's edits and its fused models.
    pub(super) fn future(
        &self,
        mut course: Course,
        is_given: &(dyn Fn(usize, usize) -> bool + Sync),
    ) -> (Course, Option<String>) {
        let world = self.world;
        let is_edited = !world.design.pinned.is_empty()
            || world.models.iter().any(|model| model.former.is_some());
        let says = self.says_of_the_simulator(is_given);
        if is_edited || says.iter().any(|say| say.share > 0.0 || say.rows_alone > 0) {
            let run = |responses: &[&Response], pinned: &[Option<f64>]| {
                let steered = |at: usize, row: usize| {
                    (says[at].is_steered || is_given(at, row)).then(|| course.bands[at][row].value)
                };
                let simulation =
                    world.simulation(responses, self.tracks, self.grid, self.origin, self.rows);
                simulation
                    .expect(&|at, row| pinned.get(at).copied().flatten().or(steered(at, row)))
                    .bands
            };
            // Forecasts are learned from the system as it was, and the simulator says what has changed since.
            let former: Vec<&Response> = world
                .models
                .iter()
                .map(|model| model.former.as_ref().unwrap_or(&model.response))
                .collect();
            let pinned = world.pinned();
            let was = run(&former, &[]);
            let is = is_edited.then(|| run(&world.responses(), &pinned));

            for (at, bands) in course.bands.iter_mut().enumerate() {
                let moves = self.moves_toward(&was[at], bands, at, &says[at]);
                for (row, (band, by)) in bands.iter_mut().zip(moves).enumerate() {
                    let edit = is
                        .as_ref()
                        .map_or(0.0, |is| is[at][row].value - was[at][row].value);
                    let moved = band.shifted(by + edit, world.channels[at].bounds);
                    *band = pinned[at].map_or(moved, Band::exactly);
                }
            }
        }
        let beyond = world.fuse_bands(&mut course, is_given, self.past()).1;
        (course, beyond)
    }

    fn says_of_the_simulator(&self, is_given: &dyn Fn(usize, usize) -> bool) -> Vec<Say> {
        let world = self.world;
        let channels = 0..world.models.len();
        let has_given = channels
            .clone()
            .any(|at| (0..self.rows).any(|row| is_given(at, row)));
        let rest_of_holiday = world.rest_of_holiday(self.tracks, self.grid, self.origin, self.rows);
        let say = |at: usize| {
            let model = &world.models[at];
            let has_rivals = model.forecast.rivals.is_some();
            let is_a_setting = has_rivals && self.is_a_setting(at);
            let is_steered = self.can_be_given(at) && model.former.is_none() && !is_a_setting;
            let rows_alone = match has_rivals {
                _ if is_a_setting => self.rows,
                // Only the simulator knows of holidays.
                true => rest_of_holiday,
                // Regressions alone cannot use what is given.
                false => usize::from(has_given) * self.rows,
            };
            Say {
                is_steered,
                share: f64::from(!is_steered) * f64::from(model.forecast.simulated_share()),
                rows_alone: usize::from(!is_steered) * rows_alone,
            }
        };
        channels.map(say).collect()
    }

    /// Whether a channel is a set-point or an input that rests and jumps. A blend of forecasts would have it glide.
    fn is_a_setting(&self, at: usize) -> bool {
        const JUDGED_ROWS: usize = 1000;
        /// It changes in at most one of so many rows.
        const ROWS_TO_A_CHANGE: usize = 5;
        let lately = &self.tracks[at].values[self.origin.saturating_sub(JUDGED_ROWS)..=self.origin];
        self.can_be_given(at)
            && !self.world.is_outside(at)
            && ROWS_TO_A_CHANGE * lately.chunk_by(f32::eq).count() <= lately.len()
    }

    /// How far each row of a channel's `forecast` moves toward its `simulated` course.
    fn moves_toward(
        &self,
        simulated: &[Band],
        forecast: &[Band],
        at: usize,
        say: &Say,
    ) -> Vec<f64> {
        let channel = &self.world.channels[at];
        let floor = channel.in_unit(self.world.forecast_floor(at));
        let mut mean_distance = 0.0;
        let by = |(row, (simulated, band)): (usize, (&Band, &Band))| {
            let gap = simulated.value.max(floor.min(band.value)) - band.value;
            let half_width = (band.high - band.low) / 2.0;
            // Where it has rested on every recent day, the forecast is sure.
            let is_resting = half_width <= 1.01 * f64::from(RESTING) * channel.deviation;
            if row < say.rows_alone {
                gap
            } else if is_resting {
                0.0
            } else {
                let distance = gap.abs() / (half_width + LEAST_HALF_WIDTH * channel.deviation);
                mean_distance += (distance - mean_distance) / (row + 1) as f64;
                share_at(say.share, mean_distance) * gap
            }
        };
        simulated.iter().zip(forecast).enumerate().map(by).collect()
    }
}

/// How much the simulator counts in one channel's future.
struct Say {
    /// Whether the simulator is held to the channel's forecast.
    is_steered: bool,
    /// The weight that it has earned on held-out rows.
    share: f64,
    /// The first rows, in which it alone counts.
    rows_alone: usize,
}

/// The simulator's share of a forecast when its run has lain this many half widths from the statistical one. It knows only
/// the system that it learned, so a run far outside that interval is more likely out of date than right.
fn share_at(learned: f64, distance: f64) -> f64 {
    /// No held-out record makes it surer than this.
    const MOST: f64 = 0.99;
    let likelihood = (-(f64::from(HALF_WIDTH) * (distance - 1.0).max(0.0)).powi(2) / 2.0).exp();
    let learned = learned.min(MOST);
    learned * likelihood / (learned * likelihood + 1.0 - learned)
}
