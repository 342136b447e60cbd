//! A plan, and the values at which it holds channels.

use gemelo_series::{Grid, History, Kind, Recording, Series, Span, Time, listed};

use crate::data::Channel;
use crate::{World, WorldError};

pub(super) const NEVER_CHANGED: &str = "it never changed in the history, so the twin cannot tell what it does; \
    move it for a few hours on several days, and learn again";

/// The share of a signal's range by which a plan may pass what is possible.
const STRAY: f64 = 0.02;

/// What to force.
#[derive(Clone, Debug)]
pub enum Plan {
    /// Signals follow these readings, each holding until the next. If they start within the history, the rest of the
    /// history is set aside.
    Follow(History),
    /// From the end of the history and for this long, each named signal keeps a value: a number or a state.
    Hold(Vec<(String, String)>, Span),
    /// For this long, each named signal lies this much above the course that it would otherwise take.
    Shift(Vec<(String, f64)>, Span),
    /// Several plans at once. Those that hold or shift start when readings to follow do, and last as long as the longest.
    All(Vec<Plan>),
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
    pub(crate) fn forced(&self, plan: &History, grid: Grid) -> Result<Vec<Vec<f64>>, WorldError> {
        let as_table = |series: &Series| Series {
            recording: Recording::Table,
            hourly: 0,
            ..series.clone()
        };
        let frame = self
            .schema
            .frame_on(&plan.series.iter().map(as_table).collect(), grid);
        let mut forced = vec![Vec::new(); self.channels.len()];
        for series in plan
            .series
            .iter()
            .filter(|series| series.known().next().is_some())
        {
            let at = self.schema.find_series(series, plan)?;
            let signal = &self.schema.signals[at];
            let column = &frame.columns[at];
            let is_unknown = column.values.iter().all(|value| value.is_nan())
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
                let hold = |last: &mut f64, value: &f64| {
                    *last = if value.is_nan() { *last } else { *value };
                    Some(*last)
                };
                forced[channel] = values.iter().scan(f64::NAN, hold).collect();
            }
        }
        Ok(forced)
    }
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
