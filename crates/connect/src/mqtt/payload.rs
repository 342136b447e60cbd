//! Topics and payloads as devices use them: bare values, and the JSON of Zigbee2MQTT, Tasmota and ESPHome.

use std::collections::HashMap;

use gemelo_series::{Reading, Time, unit};
use serde_json::{Map, Value, json};

use super::FORECAST_TOPICS;
use crate::forecast::Problem;
use crate::text::{datum, instant, plain};
use crate::{Forecast, ForecastError};

/// The longest payload, and the most readings in one.
pub(super) const MOST_BYTES: usize = 1 << 16;
const MOST_READINGS: usize = 200;
/// The most devices that are remembered, which is as many as a store has signals.
const MOST_DEVICES: usize = 10_000;
/// Keys that give a message's own time, and keys that are about the device and not the home.
const TIMES: [&str; 4] = ["time", "timestamp", "last_seen", "Time"];
const HOUSEKEEPING: [&str; 9] = [
    "linkquality",
    "update",
    "elapsed",
    "TempUnit",
    "PressureUnit",
    "TotalStartTime",
    "Id",
    "color_mode",
    "device",
];

/// Whether a topic can carry readings, as commands, discovery, logs and the twin's own topics do not.
pub fn is_reading(topic: &str) -> bool {
    let parts: Vec<&str> = topic.split('/').collect();
    let is_other = matches!(
        parts[..],
        ["gemelo" | "homeassistant" | "cmnd" | "$SYS", ..]
            | ["zigbee2mqtt", "bridge", ..]
            | ["tasmota" | "esphome", "discovery" | "discover", ..]
            | [
                _,
                ..,
                "set" | "get" | "command" | "config" | "debug" | "availability" | "LWT"
            ]
            | [_, _, .., "set", _]
    );
    !is_other
}

/// Turns messages into readings. It remembers when each device was last seen.
#[derive(Default)]
pub struct Decoder {
    last_seen: HashMap<String, Time>,
}

impl Decoder {
    /// The readings in a message that came at a time, or `None` if it is malformed. Each key of a JSON object is a
    /// signal `topic/key`, except that `value` is the topic's own. A time in the message is taken as it stands.
    pub fn readings(&mut self, topic: &str, payload: &[u8], arrival: Time) -> Option<Vec<Reading>> {
        let text = str::from_utf8(payload)
            .ok()
            .filter(|text| text.len() <= MOST_BYTES)?
            .trim();
        if !text.starts_with(['{', '[', '"']) {
            return Some(vec![Reading::new(topic, arrival, datum(text)?)]);
        }
        let json: Value = serde_json::from_str(text).ok()?;
        let time = self.time(topic, &json).unwrap_or(arrival);
        let mut found = Vec::new();
        match &json {
            Value::Object(keys) if !keys.contains_key("value") => {
                flatten(topic, keys, time, &mut found)
            }
            _ => {
                let value = plain(json.get("value").unwrap_or(&json))?;
                let unit = json["unit"].as_str().map(unit::spelled);
                found.push(Reading {
                    unit,
                    ..Reading::new(topic, time, value)
                });
            }
        }
        // Tasmota names each unit once in a message.
        for (ending, key, prefix) in [
            ("/Temperature", "TempUnit", "°"),
            ("/Pressure", "PressureUnit", ""),
        ] {
            for reading in found
                .iter_mut()
                .filter(|reading| reading.signal.ends_with(ending))
            {
                reading.unit = json[key]
                    .as_str()
                    .map(|name| unit::spelled(&format!("{prefix}{name}")));
            }
        }
        (found.len() <= MOST_READINGS).then_some(found)
    }

    /// A message's own time. One with no zone, such as Tasmota's, says less than the arrival does.
    fn time(&mut self, topic: &str, json: &Value) -> Option<Time> {
        let (key, time) = TIMES
            .iter()
            .find_map(|key| Some((*key, instant(&json[key])?)))?;
        if key != "last_seen" {
            return Some(time);
        }
        if self.last_seen.len() >= MOST_DEVICES {
            self.last_seen.clear();
        }
        // Zigbee2MQTT ends a motion on a timer of its own, without having seen the device again.
        let before = self.last_seen.insert(topic.to_owned(), time);
        (before != Some(time)).then_some(time)
    }
}

fn flatten(prefix: &str, keys: &Map<String, Value>, time: Time, found: &mut Vec<Reading>) {
    for (key, value) in keys
        .iter()
        .filter(|(key, _)| !TIMES.contains(&key.as_str()) && !HOUSEKEEPING.contains(&key.as_str()))
    {
        if found.len() > MOST_READINGS {
            return;
        }
        match (format!("{prefix}/{key}"), value) {
            (name, Value::Object(keys)) => flatten(&name, keys, time, found),
            (name, value) => {
                found.extend(plain(value).map(|value| Reading::new(&name, time, value)))
            }
        }
    }
}

/// The forecast in a message on a topic under [`FORECAST_TOPICS`], or `None` for any other topic.
pub fn forecast(
    topic: &str,
    payload: &[u8],
    arrival: Time,
) -> Option<Result<Forecast, ForecastError>> {
    let signal = topic.strip_prefix(FORECAST_TOPICS)?;
    Some(match payload.len() {
        // This is how a retained message is taken back.
        0 => return None,
        1..=MOST_BYTES => {
            let message = serde_json::from_slice(payload).unwrap_or_default();
            Forecast::parse(signal, &message, arrival)
        }
        _ => Err(Problem::TooLarge.of(signal)),
    })
}

/// The topic and payload that set a signal, by the custom of the firmware that its name points to.
pub fn command(signal: &str, value: &str) -> (String, String) {
    let typed = || {
        serde_json::from_str::<Value>(value)
            .ok()
            .filter(|parsed| !parsed.is_object())
            .unwrap_or(value.into())
    };
    match signal.split('/').collect::<Vec<_>>()[..] {
        ["zigbee2mqtt", ref device @ .., key] if !device.is_empty() => (
            format!("zigbee2mqtt/{}/set", device.join("/")),
            json!({ key: typed() }).to_string(),
        ),
        ["stat" | "tele", device, .., key] => (format!("cmnd/{device}/{key}"), value.into()),
        [node, "light", name, "state", key] => (
            format!("{node}/light/{name}/command"),
            json!({ key: typed() }).to_string(),
        ),
        [node, kind, name, "state"] => (format!("{node}/{kind}/{name}/command"), value.into()),
        _ => (format!("{signal}/set"), value.into()),
    }
}

#[cfg(test)]
mod tests {
    use gemelo_series::Datum;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const NOW: Time = Time(1_800_000_000_000_000);

    fn shown(topic: &str, payload: &str) -> Option<String> {
        let one = |reading: Reading| {
            format!(
                "{}={}{}@{}",
                reading.signal,
                reading.value,
                reading.unit.unwrap_or_default(),
                (NOW - reading.time).0 / 1_000_000
            )
        };
        Some(
            Decoder::default()
                .readings(topic, payload.as_bytes(), NOW)?
                .into_iter()
                .map(one)
                .collect::<Vec<_>>()
                .join(" "),
        )
    }

    #[test]
    fn each_firmwares_messages_become_readings() {
        for (topic, payload, expected) in [
            ("n/sensor/t/state", " 21.5\n", "n/sensor/t/state=21.5@0"),
            ("t", "NaN", "t=unavailable@0"),
            (
                "t",
                r#"{"value": 1.5, "unit": "kW", "time": 1799999990}"#,
                "t=1.5kW@10",
            ),
            (
                "z/a",
                r#"{"occupancy": true, "linkquality": 9, "color": {"x": 0.3}, "last_seen": "2027-01-15T07:59:55Z"}"#,
                "z/a/occupancy=true@5 z/a/color/x=0.3@5",
            ),
            (
                "tele/a/SENSOR",
                r#"{"Time": "2027-01-15T09:00:00", "AM2301": {"Temperature": 70.1}, "TempUnit": "F"}"#,
                "tele/a/SENSOR/AM2301/Temperature=70.1°F@0",
            ),
        ] {
            assert_eq!(shown(topic, payload).as_deref(), Some(expected));
        }
        assert_eq!(
            [r#"{"a": "#, "[1]", "1e999", "a\0b"].map(|payload| shown("t", payload)),
            [None, None, None, None]
        );
    }

    #[test]
    fn a_motion_that_ends_without_the_device_being_seen_again_ends_on_arrival() {
        let mut decoder = Decoder::default();
        let mut time_of = |occupancy: bool, arrival: Time| {
            let payload = json!({ "occupancy": occupancy, "last_seen": NOW }).to_string();
            decoder
                .readings("zigbee2mqtt/hall", payload.as_bytes(), arrival)
                .unwrap()[0]
                .time
        };
        let later = Time(NOW.0 + 90_000_000);
        assert_eq!(time_of(true, Time(NOW.0 + 5000)), NOW);
        assert_eq!(time_of(false, later), later);
    }

    #[test]
    fn a_command_is_never_read_back_as_a_reading() {
        let commands = [
            "zigbee2mqtt/hall/lamp/state",
            "stat/plug/POWER",
            "n/light/a/state/state",
            "n/switch/a/state",
            "light.hall",
        ]
        .map(|signal| command(signal, "ON"));
        assert_eq!(
            commands[0],
            (
                "zigbee2mqtt/hall/lamp/set".into(),
                r#"{"state":"ON"}"#.into()
            )
        );
        assert!(
            commands.iter().all(|(topic, _)| !is_reading(topic)) && is_reading("living/setpoint")
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn no_payload_causes_a_panic_or_a_number_that_is_not_finite(
            payload in r#"\{("(value|time|unit|a)":(-?[0-9]{1,20}(e[0-9]{1,3})?|".{0,4}"|null|\{"b":1\}),){0,4}"z":0\}|.{0,12}"#,
        ) {
            for reading in Decoder::default().readings("t", payload.as_bytes(), NOW).unwrap_or_default() {
                prop_assert!(!matches!(reading.value, Datum::Number(number) if !number.is_finite()));
            }
        }
    }
}
