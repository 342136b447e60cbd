//! Topics and payloads as devices use them: bare values, and the JSON of Zigbee2MQTT, Tasmota and ESPHome.

use gemelo_series::{Datum, Reading, Span, Time, unit};
use serde_json::{Map, Value, json};

use crate::datum;

/// The longest payload, and the most readings in one.
pub(super) const MOST_BYTES: usize = 1 << 16;
const MOST_READINGS: usize = 200;
/// Keys that give a message's own time, and keys that are about the device and not the home.
const TIMES: [&str; 4] = ["time", "timestamp", "last_seen", "Time"];
const HOUSEKEEPING: [&str; 9] =
    ["linkquality", "update", "elapsed", "TempUnit", "PressureUnit", "TotalStartTime", "Id", "color_mode", "device"];

/// Whether a topic can carry readings, as commands, discovery, logs and the twin's own topics do not.
pub fn is_reading(topic: &str) -> bool {
    let parts: Vec<&str> = topic.split('/').collect();
    let is_other = matches!(
        parts[..],
        ["gemelo" | "homeassistant" | "cmnd" | "$SYS", ..]
            | ["zigbee2mqtt", "bridge", ..]
            | ["tasmota" | "esphome", "discovery" | "discover", ..]
            | [_, .., "set" | "get" | "command" | "config" | "debug" | "availability" | "LWT"]
            | [_, _, .., "set", _]
    );
    !is_other
}

/// The readings in a message that came at a time, or `None` if it is malformed. Each key of a JSON object is a signal
/// `topic/key`, except that `value` is the topic's own.
pub fn readings(topic: &str, payload: &[u8], arrival: Time) -> Option<Vec<Reading>> {
    let text = str::from_utf8(payload).ok().filter(|text| text.len() <= MOST_BYTES)?.trim();
    if !text.starts_with(['{', '[', '"']) {
        return Some(vec![Reading::new(topic, arrival, datum(text)?)]);
    }
    let (json, mut found) = (serde_json::from_str::<Value>(text).ok()?, Vec::new());
    // A time with no zone, such as Tasmota's, says less than the arrival does.
    let time =
        TIMES.iter().find_map(|key| time(&json[key])).filter(|time| *time - arrival < Span::MINUTE).unwrap_or(arrival);
    match &json {
        Value::Object(keys) if !keys.contains_key("value") => flatten(topic, keys, time, &mut found),
        _ => {
            let unit = json["unit"].as_str().map(unit::spelled);
            found.push(Reading { unit, ..Reading::new(topic, time, plain(json.get("value").unwrap_or(&json))?) });
        }
    }
    for (ending, key, prefix) in [("/Temperature", "TempUnit", "°"), ("/Pressure", "PressureUnit", "")] {
        let named = found.iter_mut().filter(|reading| reading.signal.ends_with(ending));
        named.for_each(|reading| reading.unit = json[key].as_str().map(|own| unit::spelled(&format!("{prefix}{own}"))));
    }
    (found.len() <= MOST_READINGS).then_some(found)
}

fn flatten(prefix: &str, keys: &Map<String, Value>, time: Time, found: &mut Vec<Reading>) {
    for (key, value) in
        keys.iter().filter(|(key, _)| !TIMES.contains(&key.as_str()) && !HOUSEKEEPING.contains(&key.as_str()))
    {
        if found.len() > MOST_READINGS {
            return;
        }
        match (format!("{prefix}/{key}"), value) {
            (name, Value::Object(keys)) => flatten(&name, keys, time, found),
            (name, value) => found.extend(plain(value).map(|value| Reading::new(&name, time, value))),
        }
    }
}

fn plain(value: &Value) -> Option<Datum> {
    match value {
        Value::Null => Some(Datum::Missing),
        Value::Bool(flag) => Some(Datum::Word(flag.to_string())),
        Value::Number(number) => number.as_f64().map(Datum::Number),
        Value::String(text) => datum(text),
        Value::Array(_) | Value::Object(_) => None,
    }
}

/// RFC 3339, or seconds or milliseconds since 1970 for a time after 2001.
fn time(value: &Value) -> Option<Time> {
    let count = value
        .as_f64()
        .map(|count| if count >= 1e12 { count * 1e3 } else { count * 1e6 })
        .filter(|count| *count >= 1e15);
    count.map(|count| Time(count.round() as i64)).or_else(|| value.as_str()?.parse().ok())
}

/// The topic and payload that set a signal, by the custom of the firmware that its name points to.
pub fn command(signal: &str, value: &str) -> (String, String) {
    let typed = || serde_json::from_str::<Value>(value).ok().filter(|own| !own.is_object()).unwrap_or(value.into());
    match signal.split('/').collect::<Vec<_>>()[..] {
        ["zigbee2mqtt", ref device @ .., key] if !device.is_empty() => {
            (format!("zigbee2mqtt/{}/set", device.join("/")), json!({ key: typed() }).to_string())
        }
        ["stat" | "tele", device, .., key] => (format!("cmnd/{device}/{key}"), value.into()),
        [node, "light", name, "state", key] => {
            (format!("{node}/light/{name}/command"), json!({ key: typed() }).to_string())
        }
        [node, kind, name, "state"] => (format!("{node}/{kind}/{name}/command"), value.into()),
        _ => (format!("{signal}/set"), value.into()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const NOW: Time = Time(1_800_000_000_000_000);

    fn shown(topic: &str, payload: &str) -> Option<String> {
        let one = |own: Reading| {
            format!("{}={}{}@{}", own.signal, own.value, own.unit.unwrap_or_default(), (NOW - own.time).0 / 1_000_000)
        };
        Some(readings(topic, payload.as_bytes(), NOW)?.into_iter().map(one).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn each_firmwares_messages_become_readings() {
        for (topic, payload, expected) in [
            ("n/sensor/t/state", " 21.5\n", "n/sensor/t/state=21.5@0"),
            ("t", "NaN", "t=unavailable@0"),
            ("t", r#"{"value": 1.5, "unit": "kW", "time": 1799999990}"#, "t=1.5kW@10"),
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
        assert_eq!([r#"{"a": "#, "[1]", "1e999", "a\0b"].map(|payload| shown("t", payload)), [None, None, None, None]);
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
        .map(|own| command(own, "ON"));
        assert_eq!(commands[0], ("zigbee2mqtt/hall/lamp/set".into(), r#"{"state":"ON"}"#.into()));
        assert!(commands.iter().all(|(topic, _)| !is_reading(topic)) && is_reading("living/setpoint"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn no_payload_causes_a_panic_or_a_reading_from_the_future(
            payload in r#"\{("(value|time|unit|a)":(-?[0-9]{1,20}(e[0-9]{1,3})?|".{0,4}"|null|\{"b":1\}),){0,4}"z":0\}|.{0,12}"#,
        ) {
            for reading in readings("t", payload.as_bytes(), NOW).unwrap_or_default() {
                prop_assert!(reading.time - NOW < Span::MINUTE && !matches!(reading.value, Datum::Number(own) if !own.is_finite()));
            }
        }
    }
}
