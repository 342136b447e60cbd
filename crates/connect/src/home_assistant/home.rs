//! A home's entities, and their states, history and statistics as readings.

use std::collections::{BTreeMap, HashMap, VecDeque};

use gemelo_ingest::StateContext;
use gemelo_series::{Cause, Datum, Kind, Period, Reading, Time, unit};
use serde_json::{Value, json};

use super::Client;
use super::forecasts::Provider;
use crate::ConnectError;
use crate::text::datum;

/// Domains whose states say something about the home. The rest, such as `update` and `script`, tell of the hub itself.
const DOMAINS: &str = "sensor binary_sensor light switch fan cover climate humidifier water_heater lock valve media_player person sun \
    weather vacuum alarm_control_panel input_boolean input_number input_select number select";
/// Attributes in the home's unit of temperature. They carry no unit themselves.
const TEMPERATURES: [&str; 4] = [
    "temperature",
    "current_temperature",
    "target_temp_high",
    "target_temp_low",
];
/// An automation's changes usually follow within seconds, so only the latest contexts are kept, to bound the memory.
const AUTOMATIONS_KEPT: usize = 200;
/// Statistics are timed in milliseconds, unlike the history, which is timed in seconds.
const MILLISECONDS_IN_A_SECOND: f64 = 1e3;

/// What Home Assistant knows about an entity.
#[derive(Clone, Debug, Default)]
pub struct Registered {
    /// Its id in the registry, which outlasts renaming.
    pub key: Option<String>,
    /// Its area's name, or else its device's.
    pub place: Option<String>,
    /// Its kind, where its state class tells.
    pub kind: Option<Kind>,
    /// Its unit now.
    pub unit: Option<String>,
    /// Its device class, such as `garage`.
    pub class: Option<String>,
    is_left_out: bool,
    provider: Option<Provider>,
}

/// A home's settings and entities.
#[derive(Clone, Debug, Default)]
pub struct Home {
    /// Its zone.
    pub zone: String,
    /// Its latitude and longitude.
    pub location: [f64; 2],
    /// The unit of its thermostats.
    pub temperature_unit: Option<String>,
    entities: BTreeMap<String, Registered>,
    /// The contexts of the latest automations that ran.
    automations: VecDeque<String>,
}

impl Home {
    /// Asks for the settings and registries. Returns them with each entity's present state.
    ///
    /// # Errors
    /// If the connection ends, or Home Assistant is still starting.
    pub async fn ask(client: &Client) -> Result<(Self, Vec<Value>), ConnectError> {
        let list = async |what: &str| {
            client
                .call(json!({ "type": what }))
                .await
                .map(|answer| serde_json::from_value::<Vec<Value>>(answer).unwrap_or_default())
        };
        let config = client.call(json!({ "type": "get_config" })).await?;
        if config["state"] != "RUNNING" {
            return Err(ConnectError::Refused {
                request: "get_config".into(),
                reason: "it is still starting".into(),
            });
        }
        let by = |key: &str, all: Vec<Value>| {
            all.into_iter()
                .filter_map(|entry| Some((text(&entry[key])?, entry)))
                .collect::<HashMap<_, _>>()
        };
        let areas = by("area_id", list("config/area_registry/list").await?);
        let devices = by("id", list("config/device_registry/list").await?);
        let registered = |entry: Value| {
            let device = entry["device_id"]
                .as_str()
                .and_then(|id| devices.get(id))
                .unwrap_or(&Value::Null);
            let area = entry["area_id"]
                .as_str()
                .or(device["area_id"].as_str())
                .and_then(|id| text(&areas.get(id)?["name"]));
            let is_left_out = !entry["entity_category"].is_null()
                || entry["unique_id"]
                    .as_str()
                    .is_some_and(|id| id.starts_with("gemelo_"));
            let place = area
                .or(text(&device["name_by_user"]))
                .or(text(&device["name"]));
            Some((
                text(&entry["entity_id"])?,
                Registered {
                    key: text(&entry["id"]),
                    place,
                    is_left_out,
                    provider: Provider::of_entry(&entry),
                    ..Registered::default()
                },
            ))
        };
        let mut home = Self {
            zone: text(&config["time_zone"]).unwrap_or("UTC".into()),
            location: ["latitude", "longitude"].map(|key| config[key].as_f64().unwrap_or(0.0)),
            temperature_unit: config["unit_system"]["temperature"]
                .as_str()
                .map(unit::spelled),
            entities: list("config/entity_registry/list")
                .await?
                .into_iter()
                .filter_map(registered)
                .collect(),
            automations: VecDeque::new(),
        };
        let states = list("get_states").await?;
        for state in states.iter() {
            home.note(state);
        }
        Ok((home, states))
    }

    /// The entities that are followed. Settings of devices, diagnostics and the twin's own sensors are not.
    pub fn entities(&self) -> impl Iterator<Item = (&String, &Registered)> {
        self.entities
            .iter()
            .filter(|(id, _)| self.entity(id).is_some())
    }

    /// One of them.
    pub fn entity(&self, id: &str) -> Option<&Registered> {
        let is_wanted = id.split_once('.').is_some_and(|(domain, name)| {
            DOMAINS
                .split_whitespace()
                .any(|followed| followed == domain)
                && !name.starts_with("gemelo_")
        });
        self.entities
            .get(id)
            .filter(|entity| is_wanted && !entity.is_left_out)
    }

    /// The entities whose forecasts can be asked for.
    pub(super) fn providers(&self) -> Vec<(String, Provider)> {
        let provider = |(id, entity): (&String, &Registered)| {
            let provider = entity.provider.clone()?;
            self.entity(id).map(|_| (id.clone(), provider))
        };
        self.entities.iter().filter_map(provider).collect()
    }

    /// The unit that an entity's state, or one of its attributes, is in now.
    pub fn unit(&self, id: &str, attribute: Option<&str>) -> Option<String> {
        match attribute {
            Some(name) => self
                .temperature_unit
                .clone()
                .filter(|_| TEMPERATURES.contains(&name)),
            None => self.entities.get(id)?.unit.clone(),
        }
    }

    /// The readings in a present state, each from when it last changed.
    pub fn present(&self, state: &Value) -> Vec<Reading> {
        let id = state["entity_id"].as_str().unwrap_or_default();
        let time = |key: &str| {
            state[key]
                .as_str()
                .and_then(|stamp| stamp.parse().ok())
                .unwrap_or_default()
        };
        let mut readings = self.readings(
            id,
            &state["state"],
            &state["attributes"],
            time("last_updated"),
        );
        for reading in readings.iter_mut().filter(|reading| reading.signal == id) {
            reading.time = time("last_changed");
        }
        readings
    }

    /// The readings that an event changes, each with who caused it.
    pub fn changes(&mut self, event: &Value) -> Vec<Reading> {
        let old = &event["data"]["old_state"];
        let new = &event["data"]["new_state"];
        if event["event_type"] == "automation_triggered" {
            self.automations.extend(text(&event["context"]["id"]));
            self.automations
                .drain(..self.automations.len().saturating_sub(AUTOMATIONS_KEPT));
        }
        if event["event_type"] != "state_changed" {
            return Vec::new();
        }
        self.note(new);
        let id = event["data"]["entity_id"].as_str().unwrap_or_default();
        let cause = self.cause(old, new);
        let time = new["last_updated"]
            .as_str()
            .or(event["time_fired"].as_str())
            .and_then(|stamp| stamp.parse().ok())
            .unwrap_or_default();
        let before = self.readings(id, &old["state"], &old["attributes"], time);
        let now = self.readings(id, &new["state"], &new["attributes"], time);
        now.into_iter()
            .filter(|reading| !before.contains(reading))
            .map(|reading| Reading { cause, ..reading })
            .collect()
    }

    /// The changes of some entities in a period, in order of time. Home Assistant does not say who caused them.
    ///
    /// # Errors
    /// If the connection ends.
    pub async fn history(
        &self,
        client: &Client,
        ids: &[String],
        period: Period,
    ) -> Result<Vec<Reading>, ConnectError> {
        let mut all: Vec<Reading> = Vec::new();
        for with_attributes in [false, true] {
            let wanted: Vec<_> = ids
                .iter()
                .filter(|id| gemelo_ingest::attribute_signals(id).is_empty() != with_attributes)
                .collect();
            if wanted.is_empty() {
                continue;
            }
            let request = json!({
                "type": "history/history_during_period", "entity_ids": wanted, "start_time": period.start, "end_time": period.end,
                "include_start_time_state": false, "significant_changes_only": false, "no_attributes": !with_attributes, "minimal_response": !with_attributes,
            });
            for (id, rows) in client
                .call(request)
                .await?
                .as_object()
                .into_iter()
                .flatten()
            {
                let mut last: HashMap<String, Datum> = HashMap::new();
                let readings = rows.as_array().into_iter().flatten().flat_map(|row| {
                    self.readings(id, &row["s"], &row["a"], instant(&row["lu"], 1.0))
                });
                all.extend(readings.filter(|reading| {
                    last.insert(reading.signal.clone(), reading.value.clone())
                        .as_ref()
                        != Some(&reading.value)
                }));
            }
        }
        all.sort_by_key(|reading| reading.time);
        Ok(all)
    }

    /// An entity's hourly means, or a meter's hourly totals, each at the end of its hour.
    ///
    /// # Errors
    /// If the connection ends.
    pub async fn statistics(
        &self,
        client: &Client,
        id: &str,
        period: Period,
    ) -> Result<Vec<Reading>, ConnectError> {
        let request = json!({
            "type": "recorder/statistics_during_period", "statistic_ids": [id], "start_time": period.start, "end_time": period.end,
            "period": "hour", "types": ["mean", "state"],
        });
        let reading = |row: &Value| {
            let value = Datum::Number(row["mean"].as_f64().or(row["state"].as_f64())?);
            Some(Reading {
                unit: self.unit(id, None),
                ..Reading::new(id, instant(&row["end"], MILLISECONDS_IN_A_SECOND), value)
            })
            .filter(|reading| reading.time < period.end)
        };
        Ok(client.call(request).await?[id]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(reading)
            .collect())
    }

    /// Who caused an entity's change from the state `old` to the state `new`.
    fn cause(&self, old: &Value, new: &Value) -> Cause {
        if old.is_null() {
            return Cause::Restart;
        }
        let context = StateContext {
            id: Some(&new["context"]["id"]),
            has_user: !new["context"]["user_id"].is_null(),
            has_parent: !new["context"]["parent_id"].is_null(),
        };
        context.cause(Some(&old["context"]["id"]), new["state"].as_str(), |id| {
            self.automations
                .iter()
                .any(|automation| id.as_str() == Some(automation.as_str()))
        })
    }

    fn note(&mut self, state: &Value) {
        let Some(id) = text(&state["entity_id"]) else {
            return;
        };
        let attributes = &state["attributes"];
        let provider = Provider::of_state(&id, attributes);
        let entity = self.entities.entry(id).or_default();
        entity.provider = provider.or(entity.provider.take());
        entity.unit = attributes["unit_of_measurement"]
            .as_str()
            .map(unit::spelled)
            .or(entity.unit.take());
        entity.class = text(&attributes["device_class"]);
        entity.kind = (attributes["state_class"] == "total_increasing").then_some(Kind::Meter);
        entity.is_left_out |= matches!(entity.class.as_deref(), Some("timestamp" | "date"));
    }

    fn readings(&self, id: &str, state: &Value, attributes: &Value, time: Time) -> Vec<Reading> {
        let value = |field: &Value| {
            field
                .as_f64()
                .map(Datum::Number)
                .or_else(|| datum(field.as_str()?))
                .unwrap_or_default()
        };
        let of_attribute = |name: &&str| {
            let reading = Reading::new(&format!("{id}/{name}"), time, value(attributes.get(name)?));
            Some(Reading {
                unit: self.unit(id, Some(name)),
                ..reading
            })
        };
        let of_state = Reading {
            unit: self.unit(id, None),
            ..Reading::new(id, time, value(state))
        };
        [of_state]
            .into_iter()
            .chain(
                gemelo_ingest::attribute_signals(id)
                    .iter()
                    .filter_map(of_attribute),
            )
            .filter(|_| self.entity(id).is_some())
            .collect()
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn instant(count: &Value, in_a_second: f64) -> Time {
    Time::from_seconds(count.as_f64().unwrap_or(0.0) / in_a_second)
}
