//! The forecast as the planners of home batteries read it: EMHASS and Predbat.
//!
//! They fetch it when they need it. Pushed as an entity's attribute, each new forecast would be a row in Home
//! Assistant's recorder.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::State;
use gemelo_live::Live;
use gemelo_series::unit::Conversion;
use gemelo_series::{Period, Span, Time, listed};
use gemelo_twin::{Twin, Usage};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::forecast::within_reach;
use super::{Answer, App, Query, Refusal};

/// Predbat plans two days by default, and EMHASS one.
const HORIZON: Span = Span(2 * Span::DAY.0);
/// EMHASS averages periods that are shorter than its step, which is 15 minutes or longer in most homes.
const EMHASS_PERIOD: Span = Span(15 * Span::MINUTE.0);
/// Predbat plans in half hours. Three days of them stay well under the 16 kB of attributes that Home Assistant warns of.
const PREDBAT_PERIOD: Span = Span(30 * Span::MINUTE.0);
/// A twin of long steps could reach years ahead, and no planner does.
const LONGEST_HORIZON: Span = Span(14 * Span::DAY.0);
const WH_IN_A_KWH: f64 = 1000.0;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Powers {
    /// The power or the meter of the home's use.
    load: Option<String>,
    /// That of its solar panels.
    pv: Option<String>,
    /// How far ahead of now: `2d`.
    horizon: Option<String>,
}

/// Runtime parameters of EMHASS: for the start of each quarter of an hour, its mean power in W.
#[derive(Serialize, ToSchema)]
pub(super) struct Emhass {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<BTreeMap<String, f64>>)]
    load_power_forecast: Option<BTreeMap<Time, f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<BTreeMap<String, f64>>)]
    pv_power_forecast: Option<BTreeMap<Time, f64>>,
}

/// The forecasts of load and solar power, as the body of a request to EMHASS.
#[utoipa::path(get, path = "/api/forecast/emhass", params(Powers), responses((status = 200, description = "Runtime parameters", body = Emhass)))]
pub(super) async fn emhass(State(app): State<App>, powers: Query<Powers>) -> Answer<Emhass> {
    let Powers { load, pv, horizon } = powers?.0;
    if load.is_none() && pv.is_none() {
        return Err(Refusal::unfit("name a signal as `load`, as `pv`, or both"));
    }
    let twin = app.twin()?;
    app.work(move |live| {
        let now = live.now();
        let all = usage(live, twin, horizon.as_deref())?;
        let powers = |name: String| {
            let energy = Energy::of(&name, &all)?;
            let mean = |period: Period| {
                let hours = EMHASS_PERIOD.ratio(Span::HOUR);
                (period.start, (energy.watt_hours(period) / hours).round())
            };
            let ahead = energy
                .periods(EMHASS_PERIOD)
                .filter(|period| period.end > now);
            Ok::<_, Refusal>(ahead.map(mean).collect())
        };
        Ok(Emhass {
            load_power_forecast: load.map(powers).transpose()?,
            pv_power_forecast: pv.map(powers).transpose()?,
        })
    })
    .await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Load {
    /// The power or the meter of the home's use.
    load: String,
    /// How far ahead of now: `2d`.
    horizon: Option<String>,
}

/// A sensor's state and attribute, for Predbat's `load_forecast`.
#[derive(Serialize, ToSchema)]
pub(super) struct Predbat {
    /// The total of the local day, in kWh.
    today: f64,
    /// For each half hour from the local midnight on: first as read, and then as forecast.
    results: Vec<RunningTotal>,
}

#[derive(Serialize, ToSchema)]
struct RunningTotal {
    #[schema(value_type = String, format = DateTime)]
    last_updated: Time,
    /// In kWh since that midnight.
    energy: f64,
}

/// The forecast of the load, for a RESTful sensor that Predbat reads.
#[utoipa::path(get, path = "/api/forecast/predbat", params(Load), responses((status = 200, description = "Running totals", body = Predbat)))]
pub(super) async fn predbat(State(app): State<App>, load: Query<Load>) -> Answer<Predbat> {
    let Load { load, horizon } = load?.0;
    let twin = app.twin()?;
    app.work(move |live| {
        let all = usage(live, twin, horizon.as_deref())?;
        let energy = Energy::of(&load, &all)?;
        let start = energy.usage.period().start;
        let in_kwh = |watt_hours: f64| watt_hours.round() / WH_IN_A_KWH;
        let until = |end: Time| RunningTotal {
            last_updated: end,
            energy: in_kwh(energy.watt_hours(Period { start, end })),
        };
        let ends = energy.periods(PREDBAT_PERIOD).map(|period| period.end);
        let today = energy
            .usage
            .days()
            .first()
            .map_or(0.0, |day| day.total.value);
        Ok(Predbat {
            today: in_kwh(energy.to_watt_hours.apply(today)),
            results: [start].into_iter().chain(ends).map(until).collect(),
        })
    })
    .await
}

/// What each meter and power counts until a `horizon` from now, however old the newest reading is.
fn usage(live: &Live, twin: Arc<Twin>, horizon: Option<&str>) -> Result<Vec<Usage>, Refusal> {
    let horizon = horizon
        .map_or(Ok(HORIZON), str::parse)
        .map_err(Refusal::unfit)?;
    let step = twin.world().grid().step;
    within_reach(horizon, step)?;
    let outlook = live.outlook(twin, None)?;
    let reach = live.now() + horizon - outlook.origin();
    if reach > LONGEST_HORIZON {
        return Err(Refusal::unfit(format!(
            "this forecast reaches at most {LONGEST_HORIZON} from the newest reading, which is of {}; \
             check the sources, or give a shorter `horizon`",
            outlook.origin()
        )));
    }
    let forecast = outlook.forecast(within_reach(reach.max(step), step)?)?;
    Ok(outlook
        .twin()
        .usage(outlook.history(), &forecast.estimates)?)
}

/// A usage that is known to be of energy.
struct Energy<'a> {
    usage: &'a Usage,
    to_watt_hours: Conversion,
}

impl<'a> Energy<'a> {
    fn of(name: &str, all: &'a [Usage]) -> Result<Self, Refusal> {
        let energy = |usage: &'a Usage| {
            Some(Self {
                usage,
                to_watt_hours: Conversion::between(usage.unit.as_deref()?, "Wh")?,
            })
        };
        let named = all.iter().find(|usage| usage.signal == name);
        named.and_then(energy).ok_or_else(|| {
            let others = all.iter().filter_map(energy).map(|other| &other.usage.signal);
            let others = Some(listed(others)).filter(|names| !names.is_empty());
            Refusal::unfit(format!(
                "`{name:.80}` is none of the twin's powers and energy meters ({}); one needs the role `meter` and a unit \
                 such as W or kWh, which `[roles]` and `[units]` can give it",
                others.as_deref().unwrap_or("it has none")
            ))
        })
    }

    fn watt_hours(&self, period: Period) -> f64 {
        self.to_watt_hours.apply(self.usage.during(period).value)
    }

    /// The whole periods of this length that it covers, from the local midnight on.
    fn periods(&self, length: Span) -> impl Iterator<Item = Period> {
        let whole = self.usage.period();
        let period = move |count: i64| Period {
            start: whole.start + length * count,
            end: whole.start + length * (count + 1),
        };
        (0..)
            .map(period)
            .take_while(move |period| period.end <= whole.end)
    }
}
