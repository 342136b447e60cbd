//! Shows a few virtual sensors, the alarms and a pause switch in Home Assistant: by MQTT discovery where there is a
//! broker, and otherwise as plain states. Nothing long goes into attributes, since Home Assistant records each set.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use gemelo_connect::home_assistant::HubSource;
use gemelo_connect::mqtt::{MqttSource, PAUSE_TOPIC, STATUS_TOPIC, value_topic};
use gemelo_connect::{Announcement, Sink};
use gemelo_series::{Kind, Signal, words};
use gemelo_twin::{LiveSettings, Twin};
use serde_json::{Value, json};

use super::Wires;
use crate::LiveError;
use crate::storage::Slot;
use crate::twins::Twins;
use crate::wiring::Outputs;
use crate::{Notice, Present};

/// The virtual sensors that are shown unless the configuration names some: few enough not to crowd a dashboard.
const USUAL_SENSORS: usize = 5;
/// The most signals that the fault sensor lists.
const MOST_FAULTY: usize = 10;
const ROUND: Duration = Duration::from_secs(1);
/// Everything is sent again after this many rounds, for a Home Assistant or a broker that has restarted.
const ROUNDS_UNTIL_REPEAT: u64 = 60;
/// The entities that are shown, so that they can be taken away after a restart.
const ANNOUNCED: Slot<BTreeSet<String>> = Slot::new("announced");

pub(crate) struct Announcer {
    wires: Wires,
    twins: Arc<Twins>,
    outputs: Arc<Outputs>,
    /// The source whose sink takes the entities.
    channel: &'static str,
    named: Option<Vec<String>>,
    /// The state that each entity was last sent with.
    sent: BTreeMap<String, Value>,
}

impl Announcer {
    pub(crate) fn new(
        wires: Wires,
        twins: Arc<Twins>,
        outputs: Arc<Outputs>,
        settings: &LiveSettings,
    ) -> Self {
        let channel = if settings.mqtt.is_some() {
            MqttSource::NAME
        } else {
            HubSource::NAME
        };
        Self {
            wires,
            twins,
            outputs,
            channel,
            named: settings.announce.clone(),
            sent: BTreeMap::new(),
        }
    }

    pub(crate) async fn serve(mut self) {
        for round in (0..ROUNDS_UNTIL_REPEAT).cycle() {
            tokio::time::sleep(ROUND).await;
            if round == 0 {
                self.sent.clear();
            }
            let Some(sink) = self.wires.sinks.get(self.channel) else {
                continue;
            };
            let problem = self.announce(&*sink).await.err().map(|error| match error {
                LiveError::Connect(_) => {
                    format!(
                        "{error}; without a broker, showing sensors in Home Assistant takes an administrator's token"
                    )
                }
                _ => error.to_string(),
            });
            self.wires.health.report("announcing", problem);
        }
    }

    async fn announce(&mut self, sink: &dyn Sink) -> Result<(), LiveError> {
        let wanted = self.entities().await?;
        let names: BTreeSet<String> = wanted
            .iter()
            .map(|announcement| announcement.entity.clone())
            .collect();
        let before = self.wires.storage.get(&ANNOUNCED)?.unwrap_or_default();
        for entity in before.difference(&names) {
            sink.hide(entity).await;
        }
        if before != names {
            self.wires.storage.set(&ANNOUNCED, &names)?;
        }
        for announcement in wanted {
            let earlier = self
                .sent
                .insert(announcement.entity.clone(), announcement.state.clone());
            if earlier.as_ref() != Some(&announcement.state) {
                sink.show(&announcement, earlier.is_none()).await?;
            }
            if earlier.is_none() {
                self.wires.sinks.welcome_listener();
            }
        }
        Ok(())
    }

    async fn entities(&self) -> Result<Vec<Announcement>, LiveError> {
        let is_turned_off = self.named.as_ref().is_some_and(Vec::is_empty);
        let Some(twin) = self.twins.current().filter(|_| !is_turned_off) else {
            return Ok(Vec::new());
        };
        let present = self.outputs.estimates.read().await?;
        let signals = chosen(&twin, self.named.as_deref()).into_iter();
        let mut entities: Vec<_> = signals
            .filter_map(|signal| Some(sensor(signal, present.get(&signal.name)?)))
            .collect();
        entities.push(fault_sensor(&self.outputs.alarms.read().await?));
        let is_paused = self.wires.switchboard.read().await.paused;
        entities.push(flag(
            "switch",
            "paused",
            is_paused,
            json!({ "command_topic": PAUSE_TOPIC }),
            json!({}),
        ));
        Ok(entities)
    }
}

/// The signals that are named, or else the measurements that the twin can best stand in for.
fn chosen<'a>(twin: &'a Twin, named: Option<&[String]>) -> Vec<&'a Signal> {
    let world = twin.world();
    let signals = world.schema().signals.iter();
    if let Some(named) = named {
        return signals
            .filter(|signal| named.contains(&signal.name))
            .collect();
    }
    let relative_error = |signal: &Signal| {
        let score = world
            .accuracy()
            .iter()
            .find(|accuracy| accuracy.signal == signal.name)?
            .outage?;
        Some(score.error / score.naive).filter(|ratio| ratio.is_finite())
    };
    let measurements = signals.filter(|signal| signal.kind == Kind::Measurement);
    let mut ranked: Vec<_> = measurements
        .map(|signal| (relative_error(signal).unwrap_or(f64::INFINITY), signal))
        .collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    ranked
        .into_iter()
        .take(USUAL_SENSORS)
        .map(|(_, signal)| signal)
        .collect()
}

fn sensor(signal: &Signal, present: &Present) -> Announcement {
    let config = json!({
        "state_topic": value_topic(&signal.name),
        "value_template": "{{ value_json.value }}",
        "unit_of_measurement": signal.unit,
        "json_attributes_topic": value_topic(&signal.name),
        "json_attributes_template": "{{ {'estimated': value_json.estimated} | tojson }}",
    });
    let state = json!({
        "state": present.value.to_string(),
        "attributes": { "unit_of_measurement": signal.unit, "estimated": present.estimated },
    });
    entity(
        "sensor",
        signal.name.trim_start_matches("sensor."),
        config,
        state,
    )
}

fn fault_sensor(standing: &[Notice]) -> Announcement {
    let faulty: Vec<&String> = standing
        .iter()
        .take(MOST_FAULTY)
        .map(|notice| &notice.alarm.signal)
        .collect();
    let config = json!({
        "device_class": "problem",
        "json_attributes_topic": "gemelo/$fault",
        "json_attributes_template": "{{ {'signals': value_json.attributes.signals} | tojson }}",
    });
    let attributes = json!({ "device_class": "problem", "signals": faulty });
    flag(
        "binary_sensor",
        "fault",
        !standing.is_empty(),
        config,
        attributes,
    )
}

fn flag(
    domain: &str,
    name: &str,
    is_on: bool,
    mut config: Value,
    attributes: Value,
) -> Announcement {
    config["state_topic"] = format!("gemelo/${name}").into();
    config["value_template"] = "{{ value_json.state | upper }}".into();
    entity(
        domain,
        name,
        config,
        json!({ "state": if is_on { "on" } else { "off" }, "attributes": attributes }),
    )
}

fn entity(domain: &str, name: &str, mut config: Value, mut state: Value) -> Announcement {
    let slug = words(&name.to_lowercase())
        .collect::<Vec<_>>()
        .join("_")
        .replace(|c: char| !c.is_ascii(), "x");
    let entity = format!("{domain}.gemelo_{slug}");
    config["name"] = name.into();
    config["unique_id"] = format!("gemelo_{slug}").into();
    config["default_entity_id"] = entity.clone().into();
    config["availability_topic"] = STATUS_TOPIC.into();
    config["device"] = json!({ "identifiers": ["gemelo"], "name": "gemelo" });
    config["origin"] = json!({ "name": "gemelo", "sw_version": env!("CARGO_PKG_VERSION") });
    if let Some(keys) = config.as_object_mut() {
        keys.retain(|_, value| !value.is_null());
    }
    state["attributes"]["friendly_name"] = format!("gemelo {name}").into();
    Announcement {
        entity,
        config,
        state,
    }
}
