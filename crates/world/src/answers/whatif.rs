//! What if I switch this off?

use gemelo_series::{Column, Grid, History, Kind, Role};

use super::outcome::{Effect, Outcome, Total, Unknown};
use super::plan::{Parts, Plan};
use crate::data::Channel;
use crate::estimates::Band;
use crate::simulator::model::Companion;
use crate::simulator::{Course, Forced};
use crate::{Estimated, Estimates, World, WorldError};

/// A plan holds signals in ways that the history rarely did, so its effect may be off by about this share.
const DOUBT: f64 = 0.15;
/// Standard deviations to the end of a 90% interval.
const HALF_WIDTH: f32 = 1.645;
/// A leader within about this many standard deviations of its baseline leaves a follower as far off the curve as it was.
const NEAR: f32 = 0.3;

/// A plan's outcome beside that of no intervention.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WhatIf {
    /// Every signal under the plan, each with its baseline.
    pub estimates: Estimates,
    /// The signals that the plan changes without forcing them, most changed first.
    pub effects: Vec<Effect>,
    /// What each meter counts over the plan.
    pub totals: Vec<Total>,
    /// The signals that the plan changes, and whose effect the history does not show.
    pub unknowns: Vec<Unknown>,
    /// Where the plan or its outcome leaves what the history covers.
    pub warnings: Vec<String>,
}

/// For each channel, its forced value at each row: NaN where it is free, and empty if it always is.
type Settings = Vec<Vec<f64>>;

fn setting(settings: &Settings, channel: usize, row: usize) -> Option<f64> {
    let value = settings[channel].get(row).copied();
    value.filter(|value| !value.is_nan())
}

/// A warning if nothing was read for a good while before a plan starts.
fn stale_start(columns: &[Column], grid: Grid, origin: usize) -> Option<String> {
    /// By then the twin's shorter memories hold nothing but estimates.
    const STALE_ROWS: usize = 64;
    let last_read = |column: &Column| {
        column.values[..=origin]
            .iter()
            .rposition(|value| !value.is_nan())
    };
    let last = columns.iter().filter_map(last_read).max()?;
    (origin - last > STALE_ROWS).then(|| {
        format!(
            "nothing was read after {}, so the state that the plan starts from is a guess",
            grid.time(last)
        )
    })
}

impl World {
    /// Continues a history with some signals forced, whatever would have driven them.
    ///
    /// The baseline is the same run with only the plan's outside signals given. Outside signals that are held at a value
    /// are the intervention itself if the plan changes nothing else.
    ///
    /// # Errors
    /// If the plan names an unknown signal or state, or lies before the history, or the answer is too large.
    pub fn whatif(&self, history: &History, plan: &Plan) -> Result<WhatIf, WorldError> {
        let mut frame = self.frame(history)?;
        let grid = frame.grid;
        let parts = Parts::of(plan);
        let (readings, [start, end]) = parts.readings(grid)?;
        let first = grid.row_of(start);
        let last = grid.row_of(end);
        if first < 1 {
            return Err(WorldError::Plan(format!(
                "the plan starts at {start}, and must start after the history's first row at {}",
                grid.start
            )));
        }
        let origin = (first as usize - 1).min(grid.rows - 1);
        let rows = last as usize - origin;
        let skipped = first as usize - 1 - origin;
        self.check_size(rows)?;
        if origin + 1 < grid.rows {
            frame.notes.push(format!(
                "the history after {} is set aside, since the plan starts there",
                grid.time(origin)
            ));
        }
        let ahead = Grid {
            start: grid.time(origin + 1),
            rows,
            ..grid
        };
        let mut forced = self.forced(&readings, ahead)?;
        let shifts = self.shifts_by_channel(&parts)?;
        let shared = self.shared_with_baseline(&forced, &parts, ahead)?;

        let stale = stale_start(&frame.columns, grid, origin);
        let tracks = self.live_tracks(&mut frame);
        let simulation = self.simulation(&self.responses(), &tracks, grid, origin, rows);
        let pinned = self.pinned();
        let course = |settings: &Settings, has_intervals: bool| {
            let run = |forced: Forced<'_>| {
                // A fused model weighs the learned one by its interval.
                if has_intervals || !self.fusion.is_empty() {
                    simulation.run(forced)
                } else {
                    simulation.expect(forced)
                }
            };
            let forced = |at: usize, row: usize| setting(settings, at, row).or(pinned[at]);
            self.fuse_course(&forced, run, (&frame.columns, origin + 1))
        };
        let changes_the_weather = |at: usize| {
            let differs = |row: usize| setting(&forced, at, row) != setting(&shared, at, row);
            self.is_outside(at) && ((0..rows).any(differs) || shifts.iter().any(|own| own.0 == at))
        };
        let changes_the_weather = (0..forced.len()).any(changes_the_weather);
        let has_followers =
            (0..forced.len()).any(|at| self.leading_companion(at, &forced).is_some());
        let mut steadied = Vec::new();
        let mut followers = Vec::new();
        if changes_the_weather || has_followers || !shifts.is_empty() {
            let (usual, _) = course(&shared, false);
            self.apply_shifts(&mut forced, &shifts, &usual, skipped);
            followers = self.followers(&forced, &usual);
            // Outside signals predict each other, but changing one of them does not move the others.
            let is_steadied =
                |at: &usize| changes_the_weather && self.is_outside(*at) && forced[*at].is_empty();
            steadied.extend(
                (0..forced.len())
                    .filter(is_steadied)
                    .map(|at| (at, usual.bands[at].clone())),
            );
        }
        let mut with_followers = forced.clone();
        for (at, bands) in followers.iter().chain(&steadied) {
            with_followers[*at] = bands.iter().map(|band| band.value).collect();
        }
        let ((mut planned, beyond), (mut baseline, _)) =
            rayon::join(|| course(&with_followers, true), || course(&shared, false));
        for (at, bands) in &followers {
            let pairs = planned.bands[*at].iter_mut().zip(bands);
            for (simulated, following) in pairs.filter(|(_, own)| !own.value.is_nan()) {
                *simulated = *following;
            }
        }
        self.add_doubt(&mut planned, &baseline, &forced);
        // Values are rounded by the width of their interval. With the same width, what the plan leaves alone is equal.
        let pairs = baseline
            .bands
            .iter_mut()
            .flatten()
            .zip(planned.bands.iter().flatten());
        for (without, with) in pairs {
            *without = Band {
                low: with.low + (without.value - with.value),
                high: with.high + (without.value - with.value),
                ..*without
            };
        }

        let column = |(at, column): (usize, &Column)| {
            let [mut with, without] = [&planned, &baseline].map(|course| {
                let own = &course.bands[Channel::of_signal(&self.channels, at)];
                let bands: Vec<&[Band]> = own.iter().map(Vec::as_slice).collect();
                let mut estimated = Estimated::empty(&self.schema.signals[at], column);
                let ahead = origin + 1..origin + 1 + rows;
                self.continue_signal(at, column, &tracks, ahead, &bands, &mut estimated);
                estimated
            });
            with.baseline = without.values;
            for values in [
                &mut with.values,
                &mut with.low,
                &mut with.high,
                &mut with.baseline,
            ] {
                values.drain(..skipped);
            }
            with
        };
        let signals = frame.columns.iter().enumerate().map(column).collect();
        let outcome = Outcome {
            world: self,
            is_forced: forced.iter().map(|own| !own.is_empty()).collect(),
            followers: followers.iter().map(|(at, _)| *at).collect(),
            planned: planned.bands.iter().map(|own| &own[skipped..]).collect(),
            baseline: baseline.bands.iter().map(|own| &own[skipped..]).collect(),
        };
        Ok(WhatIf {
            estimates: Estimates {
                times: ahead.times().split_off(skipped),
                origins: Vec::new(),
                signals,
                notes: frame.notes,
                propagation: None,
            },
            effects: outcome.effects(),
            totals: outcome.totals(),
            unknowns: outcome.unknowns(),
            warnings: outcome
                .warnings()
                .into_iter()
                .chain(beyond)
                .chain(stale)
                .collect(),
        })
    }

    fn shifts_by_channel(&self, parts: &Parts<'_>) -> Result<Vec<(usize, f64)>, WorldError> {
        let by_channel = |(name, amount): &&(String, f64)| {
            let at = self.schema.find(name)?;
            let refusal = match self.schema.signals[at].kind {
                _ if !amount.is_finite() => "the amount is not a number",
                Kind::Measurement => {
                    return Ok((Channel::of_signal(&self.channels, at).start, *amount));
                }
                Kind::Constant => super::plan::NEVER_CHANGED,
                Kind::Meter => "it is a meter; shift what it counts",
                _ => "it is not an amount; hold it at a value instead",
            };
            Err(WorldError::Plan(format!(
                "`{name}` cannot be shifted: {refusal}"
            )))
        };
        parts.shifts.iter().map(by_channel).collect()
    }

    fn apply_shifts(
        &self,
        forced: &mut Settings,
        shifts: &[(usize, f64)],
        usual: &Course,
        skipped: usize,
    ) {
        for &(at, amount) in shifts {
            // That a set-point has never been lower is no reason why it cannot be.
            let (least, most) = match self.models[at].response.role {
                Role::Setpoint if self.channels[at].seen.0 >= 0.0 => {
                    (0.0, self.channels[at].possible().1)
                }
                Role::Setpoint => self.channels[at].possible(),
                _ => self.channels[at].bounds,
            };
            let shifted = |(row, usual): (usize, &Band)| {
                let value = setting(forced, at, row).unwrap_or(usual.value);
                if row < skipped {
                    f64::NAN
                } else {
                    (value + amount).clamp(least, most)
                }
            };
            forced[at] = usual.bands[at].iter().enumerate().map(shifted).collect();
        }
    }

    /// The outside signals of a plan. Those that it holds at a value count only if it changes something else too.
    fn shared_with_baseline(
        &self,
        forced: &Settings,
        parts: &Parts<'_>,
        ahead: Grid,
    ) -> Result<Settings, WorldError> {
        let changes_something_else = !parts.shifts.is_empty()
            || (0..forced.len()).any(|at| !forced[at].is_empty() && !self.is_outside(at));
        let mut shared = if changes_something_else || parts.held.is_empty() {
            forced.clone()
        } else {
            self.forced(&parts.followed(), ahead)?
        };
        for (_, inside) in shared
            .iter_mut()
            .enumerate()
            .filter(|(at, _)| !self.is_outside(*at))
        {
            inside.clear();
        }
        Ok(shared)
    }

    /// The forced reading with which a free channel keeps close company, if there is one.
    fn leading_companion(&self, at: usize, forced: &Settings) -> Option<&Companion> {
        let mut companions = self.models[at].response.companions.iter();
        let companion = companions.find(|own| !forced[own.leader].is_empty())?;
        let name = &self.schema.signals[self.channels[at].signal].name;
        let is_free = forced[at].is_empty()
            && self.fusion.iter().all(|fused| fused.signal != *name)
            && self.design.pinned.iter().all(|(pinned, _)| pinned != name);
        is_free.then_some(companion)
    }

    /// Each channel that follows a forced one, with its course. It moves along their curve from where it `usual`ly would
    /// be, and its bands are NaN until the other is forced.
    fn followers(&self, forced: &Settings, usual: &Course) -> Vec<(usize, Vec<Band>)> {
        let follower = |at: usize| {
            let companion = self.leading_companion(at, forced)?;
            let leader = companion.leader;
            let band = |(row, value): (usize, &f64)| {
                let usual = |at: usize| self.channels[at].standardise(usual.bands[at][row].value);
                let from = companion.at(usual(leader));
                let to = companion.at(self.channels[leader].standardise(*value));
                let off_the_curve = usual(at) - from.mean;
                let nearness = (-((to.leader - from.leader) / NEAR).powi(2)).exp();
                let value = to.mean + nearness * off_the_curve;
                Band::around(value, HALF_WIDTH * to.deviation, &self.channels[at])
            };
            Some((at, forced[leader].iter().enumerate().map(band).collect()))
        };
        (0..forced.len()).filter_map(follower).collect()
    }

    fn add_doubt(&self, planned: &mut Course, baseline: &Course, forced: &Settings) {
        for at in (0..forced.len()).filter(|at| forced[*at].is_empty()) {
            let (least, most) = self.channels[at].bounds;
            for (band, without) in planned.bands[at].iter_mut().zip(&baseline.bands[at]) {
                let value = band.value;
                let widened = |end: f64| (end - value).hypot(DOUBT * (value - without.value));
                band.low = (value - widened(band.low)).max(least.min(value));
                band.high = (value + widened(band.high)).min(most.max(value));
            }
        }
    }
}
