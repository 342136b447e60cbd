//! What the pages show, made from a twin and a history. The API and the report share this.

use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{
    Behaviour, Choice, Error, Estimates, Form, History, Origins, Period, Progress, Series, Span, Time, Twin, World,
};

/// A chart has about this many points; of more readings it has each stretch's lowest and highest.
const POINTS: usize = 2000;
/// The rows at the end of a history over which a signal is estimated without its own readings, and the rows before.
pub(super) const ESTIMATED_ROWS: i64 = 300;
pub(super) const LEAD_ROWS: i64 = 700;

/// Values over time. Null is a gap.
#[derive(Default, Serialize, ToSchema)]
pub(super) struct Curve {
    /// Seconds since 1970, UTC.
    times: Vec<f64>,
    /// Numbers, or places in `states`.
    pub(super) values: Vec<Option<f64>>,
    /// The ends of the 90% interval; empty for readings.
    low: Vec<Option<f64>>,
    high: Vec<Option<f64>>,
    states: Vec<String>,
}

impl Curve {
    pub(super) fn measured(series: &Series) -> Self {
        let stretch = series.times.len().div_ceil(POINTS / 2).max(1);
        let extremes = |first: usize| {
            let rows = first..series.times.len().min(first + stretch);
            let (known, order) = (rows.filter(|at| !series.values[*at].is_nan()), |a: &usize, b: &usize| {
                series.values[*a].total_cmp(&series.values[*b])
            });
            let [low, high] = [known.clone().min_by(order), known.max_by(order)].map(|at| at.unwrap_or(first));
            [low.min(high), low.max(high)]
        };
        let mut rows: Vec<usize> = (0..series.times.len()).step_by(stretch).flat_map(extremes).collect();
        rows.dedup();
        Self {
            times: rows.iter().map(|at| seconds(series.times[*at])).collect(),
            values: rows.iter().map(|at| known(series.values[*at])).collect(),
            states: series.states.clone(),
            ..Self::default()
        }
    }

    pub(super) fn estimated(estimates: &Estimates, name: &str) -> Self {
        let Some(own) = estimates.get(name) else { return Self::default() };
        let rows: Vec<usize> = (0..own.values.len()).filter(|row| own.is_estimate(*row)).collect();
        let [values, low, high] =
            [&own.values, &own.low, &own.high].map(|all| rows.iter().map(|row| known(all[*row])).collect());
        Self {
            times: rows.iter().map(|row| seconds(estimates.times[*row])).collect(),
            values,
            low,
            high,
            states: own.states.clone(),
        }
    }
}

fn seconds(time: Time) -> f64 {
    (time - Time(0)).ratio(Span::SECOND)
}

pub(super) fn known(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

/// A signal's chart.
#[derive(Default, Serialize, ToSchema)]
pub(super) struct Chart {
    pub(super) measured: Curve,
    /// What the twin would say lately if this sensor were dead.
    pub(super) estimated: Curve,
    pub(super) forecast: Curve,
}

/// The end of a history, and its forecast, from which the charts of its signals are made.
pub(super) struct Recent<'a> {
    world: &'a World,
    history: History,
    blind: Period,
    forecast: Estimates,
}

impl<'a> Recent<'a> {
    pub(super) fn new(world: &'a World, history: &History) -> Result<Self, Error> {
        let ((start, end), step) = (history.extent().unwrap_or_default(), world.grid().step);
        let history = history.during(|time| time > end - step * (ESTIMATED_ROWS + LEAD_ROWS));
        let blind =
            Period { start: (end - step * ESTIMATED_ROWS).max(start + Span((end - start).0 / 3)), end: Time(i64::MAX) };
        Ok(Self {
            forecast: world.forecast(&history, world.scored_horizon().max(step * 24), Origins::End)?,
            world,
            history,
            blind,
        })
    }

    pub(super) fn chart(&self, name: &str, measured: Curve) -> Result<Chart, Error> {
        let mut blinded = self.history.clone();
        blinded.series.iter_mut().filter(|series| series.name == name).for_each(|series| series.blank(&[self.blind]));
        let filled = self.world.fill(&blinded, Form::Live, &Progress::default())?;
        let rows = filled.times.iter().filter(|time| **time >= self.blind.start).count();
        Ok(Chart {
            measured,
            estimated: Curve::estimated(&filled.last_rows(rows), name),
            forecast: Curve::estimated(&self.forecast, name),
        })
    }
}

/// The habits as in `gemelo habits --json`, each with its trials, its automation, and whether it may act.
pub(super) fn habits(twin: &Twin, renamed: &Behaviour, is_allowed: impl Fn(&String) -> bool) -> Vec<Value> {
    let mut summaries = crate::habit_summaries(twin.behaviour());
    for (summary, habit) in summaries.iter_mut().zip(twin.behaviour().habits()) {
        summary["trials"] = habit.record.trials.iter().map(|trial| json!([trial.time, trial.is_right])).collect();
        summary["automation"] = crate::automations_yaml(renamed, &Choice::Ids(vec![habit.id.clone()])).ok().into();
        summary["allowed"] = is_allowed(&habit.id).into();
    }
    summaries
}
