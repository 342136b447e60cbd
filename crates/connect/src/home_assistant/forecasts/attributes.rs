//! Forecasts that integrations put into a sensor's attributes.

use gemelo_series::Time;
use serde_json::Value;

use crate::{Forecast, OWN_SIGNAL};

/// Solcast has a sensor for each day, and they are one forecast.
const SOLCAST: &str = "sensor.solcast_power";
/// Octopus Energy's events of a meter's rates end like this, and its sensor of the same meter's rate like the third.
const OCTOPUS_EVENTS: [&str; 2] = ["_current_day_rates", "_next_day_rates"];
const OCTOPUS_SENSOR: &str = "_current_rate";
/// The keys under which integrations give an entry's value.
const VALUES: [&str; 6] = [
    "value",
    "price",
    "value_inc_vat",
    "pv_estimate",
    "price_per_kwh",
    "per_kwh",
];

/// The forecasts in an entity's state, other than those that it had `before`. An attribute of another shape is none.
pub(crate) fn carried(state: &Value, before: &Value, arrival: Time) -> Vec<Forecast> {
    let id = state["entity_id"].as_str().unwrap_or_default();
    let attributes = state["attributes"].as_object().into_iter().flatten();
    let updated = state["last_updated"]
        .as_str()
        .and_then(|text| text.parse().ok());
    let issued = updated.map_or(arrival, |updated: Time| updated.min(arrival));
    let forecast = |(attribute, entries): (&String, &Value)| {
        let first = entries.as_array()?.first()?;
        let key = VALUES.into_iter().find(|key| first.get(key).is_some())?;
        let (signal, unit) = subject(id, attribute, state)?;
        if before["attributes"][attribute] == *entries {
            return None;
        }
        Forecast::from_values(&signal, issued, unit, entries, key).ok()
    };
    attributes.filter_map(forecast).collect()
}

/// What an attribute forecasts, and in which unit.
fn subject<'a>(id: &str, attribute: &str, state: &'a Value) -> Option<(String, Option<&'a str>)> {
    let unit = state["attributes"]["unit_of_measurement"].as_str();
    match (id.split_once('.')?, attribute) {
        // Nord Pool's custom integration, Energi Data Service, and template sensors.
        (("sensor", _), "raw_today" | "raw_tomorrow" | "forecast") => Some((id.to_owned(), unit)),
        // These hang on sensors whose state may be something else, such as the day's mean.
        (("sensor", _), "prices" | "forecasts" | "data") => {
            Some((format!("{id}{OWN_SIGNAL}"), unit))
        }
        (("sensor", _), "detailedForecast") => Some((format!("{SOLCAST}{OWN_SIGNAL}"), Some("kW"))),
        (("event", name), "rates") => {
            let meter = OCTOPUS_EVENTS
                .iter()
                .find_map(|end| name.strip_suffix(end))?;
            Some((format!("sensor.{meter}{OCTOPUS_SENSOR}"), None))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use gemelo_series::Span;
    use serde_json::json;

    use super::*;

    const START: &str = "2027-01-15T10:00:00+01:00";
    const END: &str = "2027-01-15T10:30:00+01:00";

    fn shown(id: &str, attributes: Value) -> Vec<String> {
        let start: Time = START.parse().unwrap();
        let state = json!({ "entity_id": id, "attributes": attributes });
        assert_eq!(carried(&state, &state, start), []);
        let one = |forecast: Forecast| {
            let value = forecast.value_at(start + Span::MINUTE * 20).unwrap();
            format!(
                "{} {value} {}",
                forecast.signal,
                forecast.unit.unwrap_or_default()
            )
        };
        carried(&state, &Value::Null, start)
            .into_iter()
            .map(one)
            .collect()
    }

    #[test]
    fn each_integrations_attribute_goes_to_what_it_forecasts() {
        let nord_pool = json!({
            "unit_of_measurement": "SEK/kWh", "today": [0.4], "raw_tomorrow": [],
            "raw_today": [{ "start": START, "end": END, "value": 0.4 }],
        });
        assert_eq!(
            shown("sensor.nordpool", nord_pool),
            ["sensor.nordpool 0.4 SEK/kWh"]
        );
        let solcast = json!({ "unit_of_measurement": "kWh", "detailedForecast": [
            { "period_start": START, "pv_estimate": 1.5, "pv_estimate10": 1 },
            { "period_start": END, "pv_estimate": 2.5, "pv_estimate10": 2 },
        ] });
        assert_eq!(
            shown("sensor.solcast_pv_forecast_forecast_today", solcast),
            ["sensor.solcast_power/forecast 1.5 kW"]
        );
        let octopus = json!({ "rates": [{ "start": START, "end": END, "value_inc_vat": 0.21 }] });
        assert_eq!(
            shown("event.octopus_1_export_next_day_rates", octopus.clone()),
            ["sensor.octopus_1_export_current_rate 0.21 "]
        );
        assert!(shown("event.octopus_1_previous_day_rates", octopus).is_empty());
        let mean = json!({ "prices": [
            { "time": "2027-01-15 10:00:00+01:00", "price": 3 }, { "time": END, "price": 3 },
        ] });
        assert_eq!(
            shown("sensor.mean_price", mean),
            ["sensor.mean_price/forecast 3 "]
        );
    }

    #[test]
    fn a_list_of_something_else_is_no_forecast() {
        let others = json!({ "data": [{ "value": 1 }], "forecast": "sunny", "prices": [1, 2] });
        assert!(shown("sensor.other", others).is_empty());
    }
}
