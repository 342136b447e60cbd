//! What if I switch this off?

use gemelo_series::{Column, Grid, History, Kind, Recording, Series, Span, Time, listed};
use serde::Serialize;

use crate::data::Channel;
use crate::dynamics::Course;
use crate::estimates::Band;
use crate::numeric::mean;
use crate::{Estimated, Estimates, World, WorldError};

/// A plan holds signals in ways that the history rarely did, so its effect may be off by about this share.
const DOUBT: f64 = 0.15;

/// What to force.
#[derive(Clone, Debug)]
pub enum Plan {
    /// Signals follow these readings, each holding until the next. If they start within the history, the rest of the
    /// history is set aside.
    Follow(History),
    /// From the end of the history and for this long, each named signal keeps a value: a number or a state.
    Hold(Vec<(String, String)>, Span),
}

/// A plan's outcome beside that of no intervention.
#[derive(Clone, Debug)]
pub struct WhatIf {
    /// Every signal under the plan, each with its baseline.
    pub estimates: Estimates,
    /// The signals that the plan changes without forcing them, most changed first.
    pub effects: Vec<Effect>,
    /// Where the plan or its outcome leaves what the history covers.
    pub warnings: Vec<String>,
}

/// How a plan changes one signal. For a switch the figures are shares of time, and for a meter they are per step.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Effect {
    /// The signal's name.
    pub signal: String,
    /// Its mean with no intervention.
    pub baseline: f64,
    /// Its mean under the plan.
    pub planned: f64,
    /// The difference at the last row.
    pub final_change: f64,
    /// The mean size of the difference, in the signal's standard deviations.
    pub size: f64,
}

impl World {
    /// Continues a history with some signals forced, whatever would have driven them.
    ///
    /// # Errors
    /// If the plan names an unknown signal or state, or lies before the history, or the answer is too large.
    pub fn whatif(&self, history: &History, plan: &Plan) -> Result<WhatIf, WorldError> {
        let mut frame = self.frame(history)?;

        let (grid, held) = (frame.grid, self.as_history(plan, frame.grid)?);
        let (start, end) = held.extent().ok_or(WorldError::Plan("the plan has no readings".into()))?;
        let (first, last) = (grid.row_of(start), grid.row_of(end));
        if first < 1 {
            return Err(WorldError::Plan(format!(
                "the plan starts at {start}, and must start after the history's first row at {}",
                grid.start
            )));
        }
        let origin = (first as usize - 1).min(grid.rows - 1);
        let (rows, skipped) = (last as usize - origin, first as usize - 1 - origin);
        self.check_size(rows)?;
        frame.notes.extend(
            (origin + 1 < grid.rows)
                .then(|| format!("the history after {} is set aside, since the plan starts there", grid.time(origin))),
        );
        let (forced, pinned) =
            (self.forced(&held, Grid { start: grid.time(origin + 1), rows, ..grid })?, self.pinned());

        let tracks = self.live_tracks(&mut frame);
        let simulation =
            self.simulation(self.models.iter().map(|model| &model.response).collect(), &tracks, grid, origin, rows);
        let course = |held: &dyn Fn(usize, usize) -> Option<f64>| {
            self.fuse_course(held, |held| simulation.run(held), (&frame.columns, origin + 1))
        };
        let ((mut planned, beyond), (baseline, _)) = rayon::join(
            || {
                course(&|channel, row| {
                    forced[channel].get(row).copied().filter(|value| !value.is_nan()).or(pinned[channel])
                })
            },
            || course(&|channel, _| pinned[channel]),
        );
        for (at, channel) in self.channels.iter().enumerate().filter(|(at, _)| forced[*at].is_empty()) {
            for (band, without) in planned.bands[at].iter_mut().zip(&baseline.bands[at]) {
                let widened = |end: f64| (end - band.value).hypot(DOUBT * (band.value - without.value));
                (band.low, band.high) = (
                    (band.value - widened(band.low)).max(channel.bounds.0),
                    (band.value + widened(band.high)).min(channel.bounds.1),
                );
            }
        }
        let column = |(at, column): (usize, &Column)| {
            let [mut with, without] = [&planned, &baseline].map(|course| {
                let bands: Vec<&[Band]> =
                    course.bands[Channel::of_signal(&self.channels, at)].iter().map(Vec::as_slice).collect();
                let mut estimated = Estimated::empty(&self.schema.signals[at], column);
                self.continue_signal(at, column, &tracks, origin + 1..origin + 1 + rows, &bands, &mut estimated);
                estimated
            });
            with.baseline = without.values;
            [&mut with.values, &mut with.low, &mut with.high, &mut with.baseline]
                .into_iter()
                .for_each(|values| _ = values.drain(..skipped));
            with
        };
        let signals = frame.columns.iter().enumerate().map(column).collect();
        let times = (first as usize..=last as usize).map(|row| grid.time(row)).collect();
        Ok(WhatIf {
            estimates: Estimates { times, origins: Vec::new(), signals, notes: frame.notes, propagation: None },
            effects: self.effects(&forced, &planned, &baseline, skipped),
            warnings: self
                .warnings(&forced, &planned)
                .into_iter()
                .chain(beyond)
                .chain(self.undecided(&forced, &planned, &baseline))
                .collect(),
        })
    }

    fn as_history(&self, plan: &Plan, grid: Grid) -> Result<History, WorldError> {
        match plan {
            Plan::Follow(history) => Ok(history.clone()),
            Plan::Hold(settings, length) => {
                let times = [grid.end() + grid.step, grid.end() + grid.step.max(*length)];
                Ok(settings.iter().map(|(name, value)| setting(name, value, &times)).collect())
            }
        }
    }

    /// For each channel, its forced value at each row of `grid`: NaN before the first, and empty if there is none.
    pub(crate) fn forced(&self, plan: &History, grid: Grid) -> Result<Vec<Vec<f64>>, WorldError> {
        let as_table = |series: &Series| Series { recording: Recording::Table, hourly: 0, ..series.clone() };
        let frame = self.schema.frame_on(&plan.series.iter().map(as_table).collect(), grid);
        let mut forced = vec![Vec::new(); self.channels.len()];
        for series in plan.series.iter().filter(|series| series.known().next().is_some()) {
            let at = self.schema.find_series(series, plan)?;
            let (signal, column) = (&self.schema.signals[at], &frame.columns[at]);
            let is_unknown =
                column.values.iter().all(|value| value.is_nan()) || column.states.len() > signal.states.len();
            let refusal = match signal.kind {
                Kind::Meter => Some("a meter cannot be forced; force what it counts".into()),
                Kind::Constant if column.values.iter().any(|value| !value.is_nan() && *value != signal.low) => {
                    Some("it never changed in the history, so the twin cannot tell what it does".into())
                }
                _ if is_unknown && !signal.states.is_empty() => {
                    Some(format!("its states are {}", listed(&signal.states)))
                }
                _ if is_unknown => Some(format!(
                    "it takes numbers{}",
                    signal.unit.as_ref().map_or(String::new(), |unit| format!(" in {unit}"))
                )),
                Kind::OnOff if column.channels[0].iter().any(|value| *value < 0.0 || *value > 1.0) => {
                    Some("it takes 0 or 1".into())
                }
                _ => None,
            };
            if let Some(refusal) = refusal {
                return Err(WorldError::Plan(format!("`{}` cannot take that value: {refusal}", signal.name)));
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

    /// Of two signals that only ever move in the same step, a history cannot tell which drives the other.
    fn undecided(&self, forced: &[Vec<f64>], planned: &Course, baseline: &Course) -> Option<String> {
        const CLOSE: f32 = 0.95;
        let channel = |name: &str| Channel::of_signal(&self.channels, self.schema.find(name).ok()?).next();
        let is_unmoved = |at: usize| planned.bands[at].iter().zip(&baseline.bands[at]).all(|(a, b)| a.value == b.value);
        let close = self.entities.iter().flat_map(|entity| &entity.edges).filter(|edge| edge.correlation.abs() > CLOSE);
        let (set, other) = close.flat_map(|edge| [(&edge.a, &edge.b), (&edge.b, &edge.a)]).find(|(set, other)| {
            !self.inputs().contains(other)
                && channel(set).zip(channel(other)).is_some_and(|(set, other)| {
                    !forced[set].is_empty() && forced[other].is_empty() && !is_unmoved(set) && is_unmoved(other)
                })
        })?;
        Some(format!(
            "{other} moves with {set}, but the history does not show that it follows, so it was left as it is; if it does follow, learn with --input {set}"
        ))
    }

    fn effects(&self, forced: &[Vec<f64>], planned: &Course, baseline: &Course, skipped: usize) -> Vec<Effect> {
        /// Smaller changes, in standard deviations, are not worth a line.
        const SMALLEST: f64 = 0.02;
        let effect = |(at, channel): (usize, &Channel)| {
            let signal = &self.schema.signals[channel.signal];
            let [with, without] =
                [planned, baseline].map(|course| course.bands[at][skipped..].iter().map(|band| band.value));
            let differences = with.clone().zip(without.clone()).map(|(with, without)| with - without);
            let size = mean(differences.clone().map(f64::abs)) / channel.deviation;
            let is_listed =
                forced[at].is_empty() && size >= SMALLEST && !matches!(signal.kind, Kind::Category | Kind::Angle);
            let final_change = differences.clone().next_back()?;
            is_listed.then(|| Effect {
                signal: signal.name.clone(),
                baseline: mean(without),
                planned: mean(with),
                final_change,
                size,
            })
        };
        let mut effects: Vec<Effect> = self.channels.iter().enumerate().filter_map(effect).collect();
        effects.sort_by(|a, b| b.size.total_cmp(&a.size));
        effects
    }

    fn warnings(&self, forced: &[Vec<f64>], planned: &Course) -> Vec<String> {
        let name = |at: usize| &self.schema.signals[self.channels[at].signal].name;
        let leaves = |at: &usize| {
            let (low, high) = self.channels[*at].seen;
            let margin = if forced[*at].is_empty() { 0.05 * (high - low) } else { 0.0 };
            let is_scale = self.schema.signals[self.channels[*at].signal].kind == Kind::Measurement;
            is_scale && planned.bands[*at].iter().any(|band| band.value < low - margin || band.value > high + margin)
        };
        let (free, set): (Vec<usize>, Vec<usize>) =
            (0..forced.len()).filter(leaves).partition(|at| forced[*at].is_empty());
        let range = |at: usize| {
            format!("{} ({} to {})", name(at), self.channels[at].seen.0 as f32, self.channels[at].seen.1 as f32)
        };
        let all = [
            (
                "the plan goes outside the history's range, so the answer is an extrapolation",
                set.into_iter().map(range).collect(),
            ),
            (
                "the outcome goes outside the history's range, where the twin is untested",
                free.into_iter().map(range).collect(),
            ),
            (
                "these would have grown without bound, and were damped",
                planned.damped.iter().map(|at| name(*at).clone()).collect::<Vec<_>>(),
            ),
        ];
        all.into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(text, names)| format!("{text}: {}", listed(names)))
            .collect()
    }
}

/// A signal at one value, typed as a number or a state, at some times.
pub(crate) fn setting(name: &str, value: &str, times: &[Time]) -> Series {
    match value.trim().parse::<f64>() {
        Ok(number) if number.is_finite() => Series::numbers(name, times.iter().map(|time| (*time, number))),
        _ => Series::words(name, times.iter().map(|time| (*time, value.trim()))),
    }
}
