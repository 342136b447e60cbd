//! Shows a few virtual sensors, the alarms and a pause switch in Home Assistant: by MQTT discovery where there is a
//! broker, and otherwise as plain states. Nothing long goes into attributes, since Home Assistant records each set.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use gemelo_series::words;
use serde_json::{Value, json};

use super::broker::topic;
use crate::live::records::STATE;
use crate::live::{Live, Notice};
use crate::{Error, Kind, Signal, Twin};

pub(super) const STATUS: &str = "gemelo/$status";
pub(super) const PAUSE_COMMAND: &str = "gemelo/$paused/set";
/// The virtual sensors that are shown unless the configuration names some.
const USUAL: usize = 5;

/// An entity's discovery message, and its state with its attributes.
struct Shown {
    config: Value,
    state: Value,
}

pub(super) async fn serve(live: Live) {
    let mut last: BTreeMap<String, Value> = BTreeMap::new();
    for round in 0u64.. {
        tokio::time::sleep(Duration::from_secs(1)).await;
        // Everything is sent again once a minute, for a Home Assistant or a broker that has restarted.
        if round.is_multiple_of(60) {
            last.clear();
        }
        if live.connections.broker().is_some() || (live.config.live.mqtt.is_none() && live.connections.hub().is_some())
        {
            let problem = announce(&live, &mut last).await.err();
            live.report(
                "announcing",
                problem.map(|error| {
                    format!(
                        "{error}; without a broker, showing sensors in Home Assistant takes an administrator's token"
                    )
                }),
            );
        }
    }
}

async fn announce(live: &Live, last: &mut BTreeMap<String, Value>) -> Result<(), Error> {
    let (wanted, broker, hub) =
        (entities(live).await, live.connections.broker(), live.connections.hub().map(|(client, _)| client));
    let discovery = |entity: &str| format!("homeassistant/{}/config", entity.replace('.', "/"));
    let before: BTreeSet<String> = live.write(|writer| writer.reader().record(STATE, "announced"))?.unwrap_or_default();
    for entity in before.iter().filter(|entity| !wanted.contains_key(*entity)) {
        match (&broker, &hub) {
            (Some(broker), _) => _ = broker.retain(&discovery(entity), String::new()),
            (None, Some(hub)) => _ = hub.show(entity, None).await,
            (None, None) => {}
        }
    }
    if !before.iter().eq(wanted.keys()) {
        live.write(|writer| writer.put(STATE, "announced", None, &wanted.keys().collect::<Vec<_>>()))?;
    }
    for (entity, Shown { config, state }) in wanted {
        match (&broker, &hub, last.insert(entity.clone(), state.clone())) {
            (.., Some(earlier)) if earlier == state => {}
            (Some(broker), _, earlier) => {
                if earlier.is_none() {
                    broker.retain(&discovery(&entity), config.to_string());
                    live.connections.wants_everything.store(true, std::sync::atomic::Ordering::Relaxed);
                }
                if !entity.starts_with("sensor.") {
                    broker.retain(config["state_topic"].as_str().unwrap_or_default(), state.to_string());
                }
            }
            (None, Some(hub), _) if !entity.starts_with("switch.") => hub.show(&entity, Some(&state)).await?,
            _ => {}
        }
    }
    Ok(())
}

async fn entities(live: &Live) -> BTreeMap<String, Shown> {
    let (Some(twin), false) = (live.twin(), live.config.live.announce.as_ref().is_some_and(Vec::is_empty)) else {
        return BTreeMap::new();
    };
    let (present, alarms, controls) =
        (live.present().await, live.recall::<Vec<Notice>>("alarms").await, live.controls().await);
    let shown = |domain: &str, name: &str, mut config: Value, mut state: Value| {
        let id = format!(
            "gemelo_{}",
            words(&name.to_lowercase()).collect::<Vec<_>>().join("_").replace(|c: char| !c.is_ascii(), "x")
        );
        let common = json!({
            "name": name, "unique_id": id, "default_entity_id": format!("{domain}.{id}"), "availability_topic": STATUS,
            "device": { "identifiers": ["gemelo"], "name": "gemelo" }, "origin": { "name": "gemelo", "sw_version": env!("CARGO_PKG_VERSION") },
        });
        common.as_object().into_iter().flatten().for_each(|(key, value)| config[key] = value.clone());
        config.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
        state["attributes"]["friendly_name"] = format!("gemelo {name}").into();
        (format!("{domain}.{id}"), Shown { config, state })
    };
    let sensor = |signal: &Signal| {
        let own = present.get(&signal.name)?;
        let config = json!({
            "state_topic": topic(&signal.name), "value_template": "{{ value_json.value }}", "unit_of_measurement": signal.unit,
            "json_attributes_topic": topic(&signal.name), "json_attributes_template": "{{ {'estimated': value_json.estimated} | tojson }}",
        });
        let state = json!({ "state": own.value.to_string(), "attributes": { "unit_of_measurement": signal.unit, "estimated": own.estimated } });
        Some(shown("sensor", signal.name.trim_start_matches("sensor."), config, state))
    };
    let flag = |domain: &str, name: &str, is_on: bool, mut config: Value, attributes: Value| {
        (config["state_topic"], config["value_template"]) =
            (format!("gemelo/${name}").into(), "{{ value_json.state | upper }}".into());
        shown(domain, name, config, json!({ "state": if is_on { "on" } else { "off" }, "attributes": attributes }))
    };
    let faulty: Vec<&String> = alarms.iter().take(10).map(|notice| &notice.alarm.signal).collect();
    let fault = json!({ "device_class": "problem", "json_attributes_topic": "gemelo/$fault", "json_attributes_template": "{{ {'signals': value_json.attributes.signals} | tojson }}" });
    let flags = [
        flag(
            "binary_sensor",
            "fault",
            !alarms.is_empty(),
            fault,
            json!({ "device_class": "problem", "signals": faulty }),
        ),
        flag("switch", "paused", controls.paused, json!({ "command_topic": PAUSE_COMMAND }), json!({})),
    ];
    chosen(&twin, live.config.live.announce.as_deref()).into_iter().filter_map(sensor).chain(flags).collect()
}

/// The signals that are named, or else the measurements that the twin can best stand in for.
fn chosen<'a>(twin: &'a Twin, named: Option<&[String]>) -> Vec<&'a Signal> {
    let (world, mut all): (_, Vec<&Signal>) = (twin.world(), twin.world().schema().signals.iter().collect());
    all.retain(|signal| named.map_or(signal.kind == Kind::Measurement, |named| named.contains(&signal.name)));
    let share = |signal: &Signal| {
        world
            .accuracy()
            .iter()
            .find(|own| own.signal == signal.name)?
            .outage
            .map(|score| score.error / score.naive)
            .filter(|own| own.is_finite())
    };
    all.sort_by_cached_key(|signal| (share(signal).unwrap_or(9.0) * 1e6) as u64);
    all.truncate(if named.is_some() { usize::MAX } else { USUAL });
    all
}
