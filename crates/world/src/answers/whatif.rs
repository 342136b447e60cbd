//! What if I switch this off?

use gemelo_series::{Column, Grid, History, Kind, Time};

use super::departure::Intervention;
use super::future::Start;
use super::outcome::{Effect, Outcome, Total, Unknown};
use super::plan::{Parts, Plan, Settings, setting_at};
use crate::data::Channel;
use crate::estimates::Band;
use crate::simulator::Course;
use crate::{Estimated, Estimates, World, WorldError};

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
    /// The baseline is the forecast, given the plan's outside signals. Outside signals that are held at a value are the
    /// intervention itself if the plan changes nothing else.
    ///
    /// # Errors
    /// If the plan names an unknown signal or state, or lies before the history, or the answer is too large.
    pub fn whatif(&self, history: &History, plan: &Plan) -> Result<WhatIf, WorldError> {
        self.whatif_given(history, plan, &History::default())
    }

    /// The same where the futures of some outside signals or inputs are `given`, with or without the plan.
    ///
    /// # Errors
    /// As there, and as in [`World::forecast_given`].
    pub fn whatif_given(
        &self,
        history: &History,
        plan: &Plan,
        given: &History,
    ) -> Result<WhatIf, WorldError> {
        let mut frame = self.frame(history)?;
        let grid = frame.grid;
        let parts = Parts::of(plan);
        let (readings, extent) = parts.readings(grid)?;
        let (origin, ahead, skipped) = self.rows_of_plan(grid, extent)?;
        if origin + 1 < grid.rows {
            frame.notes.push(format!(
                "the history after {} is set aside, since the plan starts there",
                grid.time(origin)
            ));
        }
        let mut intervention = Intervention {
            forced: self.forced(&readings, ahead)?,
            shifts: self.shifts_by_channel(&parts)?,
            first_shifted: skipped,
        };
        let shared = self.shared_with_baseline(&intervention.forced, &parts, ahead)?;
        let mut is_forced: Vec<bool> = intervention
            .forced
            .iter()
            .map(|own| !own.is_empty())
            .collect();
        intervention
            .shifts
            .iter()
            .for_each(|(at, _)| is_forced[*at] = true);
        let mut given = self.given(given, ahead)?;
        for at in (0..shared.len()).filter(|at| !shared[*at].is_empty()) {
            let known = |row: usize| {
                setting_at(&shared, at, row)
                    .or(setting_at(&given, at, row))
                    .unwrap_or(f64::NAN)
            };
            given[at] = (0..ahead.rows).map(known).collect();
            if (0..ahead.rows).all(|row| {
                setting_at(&intervention.forced, at, row) == setting_at(&shared, at, row)
            }) {
                intervention.forced[at].clear();
            }
        }

        let stale = stale_start(&frame.columns, grid, origin);
        let tracks = self.live_tracks(&mut frame);
        let start = Start {
            world: self,
            columns: &frame.columns,
            tracks: &tracks,
            grid,
            origin,
            rows: ahead.rows,
        };
        let is_given =
            |at: usize, row: usize| setting_at(&given, at, row).is_some() && self.is_covariate(at);
        let forecast = self
            .statistical_forecasts((&tracks, grid), &[origin], ahead.rows, &given)
            .remove(0);
        let (baseline, _) = start.future(forecast, &is_given);
        let departure = start.departure(&baseline, &is_given, &intervention);
        let outcome = Outcome {
            world: self,
            is_forced,
            followers: departure.followers,
            planned: departure
                .course
                .bands
                .iter()
                .map(|own| &own[skipped..])
                .collect(),
            baseline: baseline.bands.iter().map(|own| &own[skipped..]).collect(),
        };
        let column =
            |at: usize| self.beside_baseline(at, &start, [&departure.course, &baseline], skipped);
        Ok(WhatIf {
            estimates: Estimates {
                times: ahead.times().split_off(skipped),
                origins: Vec::new(),
                signals: (0..frame.columns.len()).map(column).collect(),
                notes: frame.notes,
                propagation: None,
            },
            effects: outcome.effects(),
            totals: outcome.totals(),
            unknowns: outcome.unknowns(),
            warnings: outcome
                .warnings()
                .into_iter()
                .chain(departure.beyond)
                .chain(stale)
                .collect(),
        })
    }

    /// The last row of the history that a plan between these times continues, the rows from there to the plan's end, and how
    /// many of those lie before its start.
    fn rows_of_plan(
        &self,
        grid: Grid,
        [start, end]: [Time; 2],
    ) -> Result<(usize, Grid, usize), WorldError> {
        let first = grid.row_of(start);
        if first < 1 {
            return Err(WorldError::Plan(format!(
                "the plan starts at {start}, and must start after the history's first row at {}",
                grid.start
            )));
        }
        let origin = (first as usize - 1).min(grid.rows - 1);
        let ahead = Grid {
            start: grid.time(origin + 1),
            rows: grid.row_of(end) as usize - origin,
            ..grid
        };
        self.check_size(ahead.rows)?;
        Ok((origin, ahead, first as usize - 1 - origin))
    }

    /// A signal's column under a plan, with its baseline, after the `skipped` rows.
    fn beside_baseline(
        &self,
        signal: usize,
        start: &Start<'_>,
        courses: [&Course; 2],
        skipped: usize,
    ) -> Estimated {
        let column = &start.columns[signal];
        let [mut with, without] = courses.map(|course| {
            let bands: &[Vec<Band>] = &course.bands[Channel::of_signal(&self.channels, signal)];
            let mut estimated = Estimated::empty(&self.schema.signals[signal], column);
            let ahead = start.origin + 1..start.origin + 1 + start.rows;
            self.continue_signal(signal, column, start.tracks, ahead, bands, &mut estimated);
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
}
