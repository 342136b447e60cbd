//! What the pages show, made from a twin and a history. The API and the report share this.

use gemelo_habits::{Behaviour, Choice, Habit};
use gemelo_live::Given;
use gemelo_series::{History, Period, Progress, Series, Span, Time};
use gemelo_twin::{Error, HabitSummary, Twin, automations_yaml, habit_summaries};
use gemelo_world::{Estimates, Form, World};
use serde::Serialize;
use utoipa::ToSchema;

/// A chart has about this many points, one for each pixel of a wide screen; of more readings it has each stretch's lowest and highest.
const POINTS: usize = 2000;
/// The rows at the end of a history over which a signal is estimated without its own readings, and the rows before.
pub(super) const ESTIMATED_ROWS: i64 = 300;
const LEAD_ROWS: i64 = 700;
/// A forecast of fewer rows would hardly show beside the readings.
const FEWEST_FORECAST_ROWS: i64 = 24;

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
            let known = rows.filter(|at| !series.values[*at].is_nan());
            let order = |a: &usize, b: &usize| series.values[*a].total_cmp(&series.values[*b]);
            let low = known.clone().min_by(order).unwrap_or(first);
            let high = known.max_by(order).unwrap_or(first);
            [low.min(high), low.max(high)]
        };
        let mut rows: Vec<usize> = (0..series.times.len())
            .step_by(stretch)
            .flat_map(extremes)
            .collect();
        rows.dedup();
        Self {
            times: rows.iter().map(|at| seconds(series.times[*at])).collect(),
            values: rows.iter().map(|at| known(series.values[*at])).collect(),
            states: series.states.clone(),
            ..Self::default()
        }
    }

    pub(super) fn estimated(estimates: &Estimates, name: &str) -> Self {
        let Some(column) = estimates.get(name) else {
            return Self::default();
        };
        let rows: Vec<usize> = (0..column.values.len())
            .filter(|row| column.is_estimate(*row))
            .collect();
        let [values, low, high] = [&column.values, &column.low, &column.high]
            .map(|all| rows.iter().map(|row| known(all[*row])).collect());
        Self {
            times: rows
                .iter()
                .map(|row| seconds(estimates.times[*row]))
                .collect(),
            values,
            low,
            high,
            states: column.states.clone(),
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
    /// The signals whose future the forecast took from other programs.
    pub(super) given: Vec<Given>,
}

/// How far a chart's forecast reaches.
pub(super) fn chart_horizon(world: &World) -> Span {
    let shortest = world.grid().step * FEWEST_FORECAST_ROWS;
    world.scored_horizon().max(shortest)
}

/// The end of a history, and its forecast, from which the charts of its signals are made.
pub(super) struct Recent<'a> {
    world: &'a World,
    history: History,
    blind: Period,
    forecast: Estimates,
}

impl<'a> Recent<'a> {
    pub(super) fn new(world: &'a World, history: &History, forecast: Estimates) -> Self {
        let (start, end) = history.extent().unwrap_or_default();
        let step = world.grid().step;
        let history = history.during(|time| time > end - step * (ESTIMATED_ROWS + LEAD_ROWS));
        // Of a short history, the first third is left to estimate from.
        let blinded_from = (end - step * ESTIMATED_ROWS).max(start + Span((end - start).0 / 3));
        Self {
            world,
            history,
            blind: Period {
                start: blinded_from,
                end: Time(i64::MAX),
            },
            forecast,
        }
    }

    pub(super) fn chart(&self, name: &str, measured: Curve) -> Result<Chart, Error> {
        let mut blinded = self.history.clone();
        if let Some(series) = blinded.series.iter_mut().find(|series| series.name == name) {
            series.blank(&[self.blind]);
        }
        let filled = self
            .world
            .fill(&blinded, Form::Live, &Progress::default())?;
        let rows = filled
            .times
            .iter()
            .filter(|time| **time >= self.blind.start)
            .count();
        Ok(Chart {
            measured,
            estimated: Curve::estimated(&filled.last_rows(rows), name),
            forecast: Curve::estimated(&self.forecast, name),
            given: Vec::new(),
        })
    }
}

/// A habit as in `gemelo habits --json`, and what its card shows besides.
#[derive(Serialize)]
pub(super) struct HabitCard<'a> {
    #[serde(flatten)]
    pub(super) summary: HabitSummary<'a>,
    /// When it was tried, and whether it was right.
    trials: Vec<(Time, bool)>,
    automation: Option<String>,
    pub(super) allowed: bool,
    /// Why the guard would refuse it at any time.
    pub(super) obstacle: Option<String>,
}

/// The twin's habits, none of them allowed. `renamed` has the names that their automations use.
pub(super) fn habit_cards<'a>(twin: &'a Twin, renamed: &Behaviour) -> Vec<HabitCard<'a>> {
    let card = |(summary, habit): (HabitSummary<'a>, &Habit)| HabitCard {
        summary,
        trials: habit
            .record
            .trials
            .iter()
            .map(|trial| (trial.time, trial.is_right))
            .collect(),
        automation: automations_yaml(renamed, &Choice::Ids(vec![habit.id.clone()])).ok(),
        allowed: false,
        obstacle: None,
    };
    habit_summaries(twin.behaviour())
        .into_iter()
        .zip(twin.behaviour().habits())
        .map(card)
        .collect()
}
