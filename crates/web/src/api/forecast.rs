//! What the twin expects if nothing is done.

use axum::extract::State;
use gemelo_live::{Given, Outlook, Prospect};
use gemelo_series::{Datum, Span, Time};
use gemelo_twin::{DailyTotal, Usage};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Answer, App, MOST_ROWS, Query, Refusal};

/// The most values in an answer, which is then some 30 MB.
const MOST_VALUES: usize = 1_000_000;
/// The most patterns in `signals`, each of which is matched against every signal.
const MOST_PATTERNS: usize = 200;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Asked {
    /// How far ahead, up to 3,000 steps: `1d`, or as far as that allows.
    horizon: Option<String>,
    /// Names or patterns, with commas between them: all.
    signals: Option<String>,
    /// Forecast as at this time, from what had been read and issued by then: now.
    from: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Expectation {
    /// The last row that the forecast saw.
    #[schema(value_type = String, format = DateTime)]
    origin: Time,
    #[schema(value_type = Vec<String>)]
    times: Vec<Time>,
    signals: Vec<Expected>,
    /// The signals whose future was taken from other programs' forecasts.
    given: Vec<Given>,
    /// The zone of the days.
    timezone: String,
    /// What was assumed, and which forecasts were not used.
    notes: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Expected {
    name: String,
    unit: Option<String>,
    /// A number or a state for each of `times`. A meter is its running total.
    #[schema(value_type = Vec<serde_json::Value>)]
    values: Vec<Datum>,
    /// The lower end of the 90% interval.
    #[schema(value_type = Vec<serde_json::Value>)]
    low: Vec<Datum>,
    /// The upper end.
    #[schema(value_type = Vec<serde_json::Value>)]
    high: Vec<Datum>,
    /// For a meter or a power, what it counts on each local day. Otherwise empty.
    days: Vec<Day>,
}

#[derive(Serialize, ToSchema)]
struct Day {
    #[schema(format = Date)]
    date: String,
    /// That of the total: `kWh` for a power in `kW`. Null if it is unknown.
    unit: Option<String>,
    /// What is read and forecast of the day.
    total: f64,
    /// The total if every forecast row were at the lower end of its 90% interval.
    low: f64,
    /// And at the upper end.
    high: f64,
    /// The part of the total that was read.
    measured: f64,
    /// Whether the forecast reaches the day's end.
    is_whole: bool,
}

/// The forecast from the newest reading, given the forecasts that have come in.
#[utoipa::path(get, path = "/api/forecast", params(Asked), responses((status = 200, description = "The forecast", body = Expectation)))]
pub(super) async fn forecast(State(app): State<App>, asked: Query<Asked>) -> Answer<Expectation> {
    let asked = asked?.0;
    let twin = app.twin()?;
    let step = twin.world().grid().step;
    let horizon = match asked.horizon {
        Some(text) => within_reach(text.parse().map_err(Refusal::unfit)?, step)?,
        None => Span::DAY.min(step * MOST_ROWS),
    };
    let patterns: Vec<&str> = asked.signals.as_deref().unwrap_or("*").split(',').collect();
    if patterns.len() > MOST_PATTERNS {
        return Err(Refusal::unfit(format!(
            "`signals` takes at most {MOST_PATTERNS} names; a pattern such as `*/power` stands for many"
        )));
    }
    let chosen = twin.signals_matching(&patterns)?;
    if chosen.len() * horizon.ratio(step.min(Span::DAY)) as usize > MOST_VALUES {
        return Err(Refusal::unfit(
            "a forecast here has at most a million values; choose `signals`, or a shorter `horizon`",
        ));
    }
    let mut config = app.live.config().clone();
    config.timezone = config.timezone.or(twin.timezone());
    let from = asked.from.map(|text| config.time(&text)).transpose()?;
    app.work(move |live| expectation(&live.outlook(twin, from)?, horizon, &chosen))
        .await
}

/// Refuses a horizon of too many rows.
pub(super) fn within_reach(horizon: Span, step: Span) -> Result<Span, Refusal> {
    let longest = step * MOST_ROWS;
    if horizon > longest {
        return Err(Refusal::unfit(format!(
            "a forecast here reaches at most {MOST_ROWS} steps, which is {longest}, from the newest reading; \
             give a shorter `horizon`, or use `gemelo forecast`"
        )));
    }
    Ok(horizon)
}

fn expectation(outlook: &Outlook, horizon: Span, chosen: &[usize]) -> Result<Expectation, Refusal> {
    let twin = outlook.twin();
    let Prospect { estimates, given } = outlook.forecast(horizon)?;
    let usage = twin.usage(outlook.history(), &estimates)?;
    let expected = |at: &usize| {
        let column = &estimates.signals[*at];
        let datum = |value: &f64| Datum::of(*value, &column.states);
        let [values, low, high] =
            [&column.values, &column.low, &column.high].map(|all| all.iter().map(datum).collect());
        let usage = usage.iter().find(|usage| usage.signal == column.name);
        Expected {
            name: column.name.clone(),
            unit: twin.world().schema().signals[*at].unit.clone(),
            values,
            low,
            high,
            days: usage.map(days).unwrap_or_default(),
        }
    };
    Ok(Expectation {
        origin: outlook.origin(),
        signals: chosen.iter().map(expected).collect(),
        given,
        timezone: twin.timezone().unwrap_or("UTC".into()),
        times: estimates.times,
        notes: estimates.notes,
    })
}

fn days(usage: &Usage) -> Vec<Day> {
    let day = |day: DailyTotal| Day {
        date: day.date.to_string(),
        unit: usage.unit.clone(),
        total: day.total.value,
        low: day.total.low,
        high: day.total.high,
        measured: day.measured,
        is_whole: day.is_whole,
    };
    usage.days().into_iter().map(day).collect()
}
