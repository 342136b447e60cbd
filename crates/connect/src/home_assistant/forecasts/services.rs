//! Forecasts that Home Assistant gives only when a service is called.

use std::convert::Infallible;
use std::time::Duration;

use gemelo_series::{Span, Time};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::home_assistant::Client;
use crate::{ConnectError, Event, Forecast, Inlet, OWN_SIGNAL};

/// Weather services renew their forecasts about hourly, and Home Assistant records each call of a service.
const INTERVAL: Duration = Duration::from_secs(30 * 60);
/// The bit of a weather entity's `supported_features` for hourly forecasts. A daily one has only highs and lows.
const HOURLY: u64 = 2;
/// Nord Pool's service gives prices per MWh, and its sensor per kWh.
const KWH_IN_A_MWH: f64 = 1000.0;

/// An entity whose forecast can be asked for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Provider {
    Weather {
        /// Each attribute that is a signal, with its unit.
        units: Vec<(&'static str, Option<String>)>,
    },
    ForecastSolar {
        config_entry: String,
    },
    NordPool {
        config_entry: String,
        area: String,
    },
}

impl Provider {
    /// For a weather entity that has an hourly forecast, going by its state.
    pub(crate) fn of_state(id: &str, attributes: &Value) -> Option<Self> {
        let features = attributes["supported_features"].as_u64()?;
        let with_unit = |name: &&'static str| {
            let unit = attributes[format!("{name}_unit")].as_str();
            (*name, unit.map(str::to_owned))
        };
        let signals = gemelo_ingest::attribute_signals(id).iter();
        (id.starts_with("weather.") && features & HOURLY != 0).then(|| Self::Weather {
            units: signals.map(with_unit).collect(),
        })
    }

    /// For the sensor of an integration's present value, going by its entry in the registry.
    pub(crate) fn of_entry(entry: &Value) -> Option<Self> {
        let config_entry = entry["config_entry_id"].as_str()?.to_owned();
        let unique_id = entry["unique_id"].as_str()?;
        match entry["platform"].as_str()? {
            _ if !entry["disabled_by"].is_null() => None,
            "forecast_solar" => unique_id
                .ends_with("_power_production_now")
                .then_some(Self::ForecastSolar { config_entry }),
            "nordpool" => Some(Self::NordPool {
                config_entry,
                area: unique_id.strip_suffix("-current_price")?.to_owned(),
            }),
            _ => None,
        }
    }

    /// The services to call, each with its data.
    fn calls(&self, id: &str, now: Time) -> Vec<(&'static str, Value)> {
        match self {
            Self::Weather { .. } => {
                let data = json!({ "entity_id": id, "type": "hourly" });
                vec![("weather.get_forecasts", data)]
            }
            Self::ForecastSolar { config_entry } => {
                let data = json!({ "config_entry": config_entry });
                vec![("forecast_solar.get_forecast", data)]
            }
            Self::NordPool { config_entry, area } => {
                let of_day = |time: Time| {
                    let date = time.timestamp().strftime("%F").to_string();
                    let data = json!({ "config_entry": config_entry, "date": date, "areas": area });
                    ("nordpool.get_prices_for_date", data)
                };
                vec![of_day(now), of_day(now + Span::DAY)]
            }
        }
    }

    /// The forecasts in the response to one of its calls. What it has no values of is left out.
    fn forecasts(&self, id: &str, response: &Value, now: Time) -> Vec<Forecast> {
        let read = |signal: &str, unit: Option<&str>, values: &Value, key: &str| {
            Forecast::from_values(signal, now, unit, values, key).ok()
        };
        match self {
            Self::Weather { units } => {
                let hours = response[id]["forecast"].as_array().into_iter().flatten();
                // An hour may lack a value that the others have.
                let column = |key: &str| -> Value {
                    let entry =
                        |hour: &Value| json!({ "time": hour["datetime"], "value": hour[key] });
                    hours.clone().map(entry).collect()
                };
                let of_attribute = |(name, unit): &(&str, Option<String>)| {
                    read(
                        &format!("{id}/{name}"),
                        unit.as_deref(),
                        &column(name),
                        "value",
                    )
                };
                let condition = read(id, None, &column("condition"), "value");
                units
                    .iter()
                    .filter_map(of_attribute)
                    .chain(condition)
                    .collect()
            }
            Self::ForecastSolar { .. } => {
                let signal = format!("{id}{OWN_SIGNAL}");
                Vec::from_iter(read(&signal, Some("W"), &response["watts"], "value"))
            }
            Self::NordPool { area, .. } => {
                let prices = read(id, None, &response[area], "price");
                Vec::from_iter(prices.map(|prices| prices.scaled(1.0 / KWH_IN_A_MWH)))
            }
        }
    }
}

/// Asks each provider at intervals, and whenever there are others. It fails only if the twin's store does.
pub(crate) async fn keep_asking(
    client: &Client,
    mut providers: watch::Receiver<Vec<(String, Provider)>>,
    inlet: &dyn Inlet,
) -> Result<Infallible, ConnectError> {
    loop {
        let current = providers.borrow_and_update().clone();
        for (id, provider) in current {
            for (service, data) in provider.calls(&id, inlet.stamp()) {
                match client.ask_service(service, data).await {
                    Ok(response) => {
                        for forecast in provider.forecasts(&id, &response, inlet.stamp()) {
                            inlet.put_forecast(forecast)?;
                        }
                    }
                    Err(error) => {
                        let reason = format!("`{service}` gives no forecast of `{id}`: {error}");
                        inlet.tell(Event::NoForecast(reason)).await;
                    }
                }
            }
        }
        tokio::select! {
            Ok(()) = providers.changed() => {}
            () = tokio::time::sleep(INTERVAL) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: &str = "2027-01-15T12:00:00+00:00";
    const ONE: &str = "2027-01-15T13:00:00+00:00";

    fn shown(provider: &Provider, id: &str, response: Value) -> Vec<String> {
        let noon: Time = NOON.parse().unwrap();
        let one = |forecast: Forecast| {
            let value = forecast.value_at(noon + Span::MINUTE * 30).unwrap();
            format!(
                "{} {value} {}",
                forecast.signal,
                forecast.unit.unwrap_or_default()
            )
        };
        provider
            .forecasts(id, &response, noon)
            .into_iter()
            .map(one)
            .collect()
    }

    fn registered(platform: &str, unique_id: &str) -> Option<Provider> {
        Provider::of_entry(
            &json!({ "platform": platform, "unique_id": unique_id, "config_entry_id": "e" }),
        )
    }

    #[test]
    fn the_weather_is_a_forecast_for_each_signal_that_it_has_values_of() {
        let attributes =
            |features: u8| json!({ "supported_features": features, "temperature_unit": "°F" });
        assert_eq!(Provider::of_state("weather.home", &attributes(1)), None);
        assert_eq!(Provider::of_state("fan.attic", &attributes(3)), None);
        let weather = Provider::of_state("weather.home", &attributes(3)).unwrap();
        let response = json!({ "weather.home": { "forecast": [
            { "datetime": NOON, "condition": "rainy", "temperature": 40, "humidity": 80 },
            { "datetime": ONE, "condition": "sunny", "temperature": 44 },
        ] } });
        assert_eq!(
            shown(&weather, "weather.home", response),
            [
                "weather.home/temperature 42 °F",
                "weather.home/humidity 80 ",
                "weather.home rainy "
            ]
        );
    }

    #[test]
    fn forecast_solar_is_a_signal_of_its_own_in_watts() {
        assert_eq!(registered("forecast_solar", "e_energy_next_hour"), None);
        let solar = registered("forecast_solar", "e_power_production_now").unwrap();
        let response = json!({ "watts": { NOON: 1000, ONE: 2000 }, "wh_period": { NOON: 1500 } });
        assert_eq!(
            shown(&solar, "sensor.now", response),
            ["sensor.now/forecast 1500 W"]
        );
    }

    #[test]
    fn nord_pool_is_asked_for_two_days_and_its_prices_are_per_kilowatt_hour() {
        let prices = registered("nordpool", "SE3-current_price").unwrap();
        let calls = prices.calls("sensor.price", NOON.parse().unwrap());
        let dates: Vec<_> = calls.iter().map(|(_, data)| &data["date"]).collect();
        assert_eq!(dates, ["2027-01-15", "2027-01-16"]);
        let response = json!({ "SE3": [{ "start": NOON, "end": ONE, "price": 250.0 }] });
        assert_eq!(
            shown(&prices, "sensor.price", response),
            ["sensor.price 0.25 "]
        );
        assert!(shown(&prices, "sensor.price", json!({ "SE3": [] })).is_empty());
    }
}
