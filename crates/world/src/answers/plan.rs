//! A plan, and the values at which it holds channels.

use gemelo_series::{
    Grid, History, Kind, NONE, Recording, Role, Series, Span, Time, is_price, listed,
};

use crate::data::Channel;
use crate::numeric::quantile;
use crate::{World, WorldError};

pub(super) const NEVER_CHANGED: &str = "it never changed in the history, so the twin cannot tell what it does; \
    move it for a few hours on several days, and learn again";

/// The share of a signal's range by which a plan may pass what is possible.
const STRAY: f64 = 0.02;

/// Fewer readings are changes that somebody typed, and not samples of a curve.
const FEWEST_SAMPLES: usize = 4;
/// Readings are looked for this far before and after the rows that are asked for, but in no more than this many rows.
const MARGIN: Span = Span(7 * Span::DAY.0);
const MOST_MARGIN_ROWS: i64 = 4000;

/// What to force.
#[derive(Clone, Debug)]
pub enum Plan {
    /// Signals follow these readings, each holding until the next. Four or more of an outside measurement are samples of
    /// a curve, and are joined by lines. If they start within the history, the rest of the history is set aside.
    Follow(History),
    /// From the end of the history and for this long, each named signal keeps a value: a number or a state.
    Hold(Vec<(String, String)>, Span),
    /// For this long, each named signal lies this much above the course that it would otherwise take.
    Shift(Vec<(String, f64)>, Span),
    /// Several plans at once. Those that hold or shift start when readings to follow do, and last as long as the longest.
    All(Vec<Plan>),
}

/// For each channel, its value at each row: NaN where it is free, and empty if it always is.
pub(crate) type Settings = Vec<Vec<f64>>;

pub(super) fn setting_at(settings: &Settings, channel: usize, row: usize) -> Option<f64> {
    let value = settings[channel].get(row).copied();
    value.filter(|value| !value.is_nan())
}

/// A plan taken apart.
#[derive(Default)]
pub(super) struct Parts<'a> {
    followed: Vec<&'a Series>,
    pub(super) held: Vec<&'a (String, String)>,
    pub(super) shifts: Vec<&'a (String, f64)>,
    length: Option<Span>,
}

impl<'a> Parts<'a> {
    pub(super) fn of(plan: &'a Plan) -> Self {
        let mut parts = Self::default();
        parts.add(plan);
        parts
    }

    fn add(&mut self, plan: &'a Plan) {
        match plan {
            Plan::Follow(history) => self.followed.extend(&history.series),
            Plan::Hold(settings, length) => {
                self.held.extend(settings);
                self.length = self.length.max(Some(*length));
            }
            Plan::Shift(shifts, length) => {
                self.shifts.extend(shifts);
                self.length = self.length.max(Some(*length));
            }
            Plan::All(plans) => plans.iter().for_each(|plan| self.add(plan)),
        }
    }

    pub(super) fn followed(&self) -> History {
        self.followed.iter().copied().cloned().collect()
    }

    /// The readings to follow and to hold, and the first and last time of the plan, after a history on this grid.
    pub(super) fn readings(&self, grid: Grid) -> Result<(History, [Time; 2]), WorldError> {
        let mut readings = self.followed();
        let next = grid.end() + grid.step;
        let has_typed_parts = !self.held.is_empty() || !self.shifts.is_empty();
        let (start, end) = readings
            .extent()
            .or(has_typed_parts.then_some((next, next)))
            .ok_or(WorldError::Plan("the plan has no readings".into()))?;
        let end = end.max(start - grid.step + self.length.unwrap_or_default());
        for (name, value) in &self.held {
            readings.series.retain(|series| series.name != *name);
            readings.series.push(setting(name, value, &[start, end]));
        }
        Ok((readings, [start, end]))
    }
}

impl World {
    /// For each channel, its forced value at each row of `grid`: NaN before the first, and empty if there is none.
    pub(crate) fn forced(&self, plan: &History, grid: Grid) -> Result<Settings, WorldError> {
        self.settings(plan, grid, &|at| self.is_outside(at), FEWEST_SAMPLES)
    }

    /// The same, where the readings of the channels that `is_sampled` may be samples of a forecast. It takes
    /// `fewest_smooth` readings for a smooth signal's to count as such.
    pub(super) fn settings(
        &self,
        plan: &History,
        ahead: Grid,
        is_sampled: &dyn Fn(usize) -> bool,
        fewest_smooth: usize,
    ) -> Result<Settings, WorldError> {
        let mut forced = vec![Vec::new(); self.channels.len()];
        let Some((first, last)) = plan.extent() else {
            return Ok(forced);
        };
        // Readings on either side of the rows still say what holds within them.
        let margin = |rows: i64| {
            rows.clamp(0, (MARGIN.ratio(ahead.step) as i64).min(MOST_MARGIN_ROWS)) as usize
        };
        let before = margin(-ahead.row_of(first));
        let grid = Grid {
            start: ahead.start - ahead.step * before as i64,
            rows: before + ahead.rows + margin(ahead.row_of(last) + 1 - ahead.rows as i64),
            ..ahead
        };
        let as_table = |series: &Series| Series {
            recording: Recording::Table,
            hourly: 0,
            ..series.clone()
        };
        let frame = self
            .schema
            .frame_on(&plan.series.iter().map(as_table).collect(), grid);
        for series in plan
            .series
            .iter()
            .filter(|series| series.known().next().is_some())
        {
            let at = self.schema.find_series(series, plan)?;
            let signal = &self.schema.signals[at];
            // Among other columns, its empty cells would mean "none", and here they mean that it holds.
            let alone = signal.states.iter().any(|state| state == NONE).then(|| {
                self.schema
                    .frame_on(&History::from_iter([as_table(series)]), grid)
            });
            let column = &alone.as_ref().unwrap_or(&frame).columns[at];
            let is_in_reach = series
                .times
                .iter()
                .any(|time| (grid.start..=grid.end()).contains(time));
            let is_unknown = is_in_reach && column.values.iter().all(|value| value.is_nan())
                || column.states.len() > signal.states.len();
            let refusal = match signal.kind {
                Kind::Meter => Some("a meter cannot be forced; force what it counts".into()),
                Kind::Constant
                    if column
                        .values
                        .iter()
                        .any(|value| !value.is_nan() && *value != signal.low) =>
                {
                    Some(NEVER_CHANGED.into())
                }
                _ if is_unknown && !signal.states.is_empty() => {
                    Some(format!("its states are {}", listed(&signal.states)))
                }
                _ if is_unknown => Some(format!(
                    "it takes numbers{}",
                    signal
                        .unit
                        .as_ref()
                        .map_or(String::new(), |unit| format!(" in {unit}"))
                )),
                Kind::OnOff
                    if column.channels[0]
                        .iter()
                        .any(|value| *value < 0.0 || *value > 1.0) =>
                {
                    Some("it takes 0 or 1".into())
                }
                Kind::Measurement => {
                    let (least, most) =
                        self.channels[Channel::of_signal(&self.channels, at).start].possible();
                    // A sensor's own file may stray a little, as irradiance does at night.
                    let slack = STRAY * (signal.high - signal.low);
                    let is_impossible =
                        |value: &f64| *value < least - slack || *value > most + slack;
                    let range = if most.is_finite() {
                        "it lies between 0 and 100"
                    } else {
                        "it is never negative"
                    };
                    column
                        .values
                        .iter()
                        .any(is_impossible)
                        .then(|| range.into())
                }
                _ => None,
            };
            if let Some(refusal) = refusal {
                return Err(WorldError::Plan(format!(
                    "`{}` cannot take that value: {refusal}",
                    signal.name
                )));
            }
            for (channel, values) in Channel::of_signal(&self.channels, at).zip(&column.channels) {
                let is_smooth = matches!(signal.kind, Kind::Measurement | Kind::Angle)
                    && !is_price(signal)
                    && !matches!(Role::named(signal), Some(Role::Setpoint | Role::Command));
                let fewest = if is_smooth {
                    fewest_smooth
                } else {
                    FEWEST_SAMPLES
                };
                let all = if is_sampled(channel) && series.known().count() >= fewest {
                    between_samples(values, is_smooth)
                } else {
                    held(values)
                };
                forced[channel] = all[before..][..ahead.rows].to_vec();
            }
        }
        Ok(forced)
    }
}

/// Each value holds until the next, and the last for good.
fn held(values: &[f64]) -> Vec<f64> {
    let hold = |last: &mut f64, value: &f64| {
        *last = if value.is_nan() { *last } else { *value };
        Some(*last)
    };
    values.iter().scan(f64::NAN, hold).collect()
}

/// Fills the rows between samples, with lines if they are of something smooth. A sample reaches no further than samples
/// usually lie apart into a long break, or past the end.
fn between_samples(values: &[f64], is_smooth: bool) -> Vec<f64> {
    /// A forecast may thin out from hours to quarter days. Anything longer is a break.
    const LONGEST_GAP: usize = 6;
    let rows: Vec<usize> = (0..values.len())
        .filter(|row| !values[*row].is_nan())
        .collect();
    let mut gaps: Vec<f32> = rows
        .windows(2)
        .map(|pair| (pair[1] - pair[0]) as f32)
        .collect();
    let usual_gap = (quantile(&mut gaps, 0.5) as usize).max(1);
    let mut filled = values.to_vec();
    for (at, row) in rows.iter().copied().enumerate() {
        let next = rows
            .get(at + 1)
            .copied()
            .filter(|next| next - row <= LONGEST_GAP * usual_gap);
        let slope = next.filter(|_| is_smooth).map_or(0.0, |next| {
            (values[next] - values[row]) / (next - row) as f64
        });
        for (after, value) in filled[row..]
            .iter_mut()
            .take(next.map_or(usual_gap, |next| next - row))
            .enumerate()
        {
            *value = values[row] + slope * after as f64;
        }
    }
    filled
}

/// A signal at one value, typed as a number or a state, at some times.
pub(crate) fn setting(name: &str, value: &str, times: &[Time]) -> Series {
    match value.trim().parse::<f64>() {
        Ok(number) if number.is_finite() => {
            Series::numbers(name, times.iter().map(|time| (*time, number)))
        }
        _ => Series::words(name, times.iter().map(|time| (*time, value.trim()))),
    }
}
