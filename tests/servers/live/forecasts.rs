//! Forecasts from Home Assistant, and to it as the manual says.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::LazyLock;

use gemelo::{Config, History, Series, Span, Time, Twin};
use serde_json::{Value, json};

use super::home::connected;
use super::{Running, stored};
use crate::hub::Hub;
use crate::{Folder, eventually, setting};

pub(super) const WEATHER: &str = "weather.garden/temperature";
const PRICE: &str = "sensor.spot_price";
const LOAD: &str = "sensor.house_power";

/// A weather service whose next two days are at 0 °C.
const GARDEN: &str = r#"
template:
  - weather:
      - name: Garden
        condition: cloudy
        temperature: "5"
        temperature_unit: "°C"
        humidity: "80"
        forecast_hourly: >
          {% set found = namespace(hours=[]) %}
          {% for hour in range(48) %}
            {% set time = now().replace(minute=0, second=0, microsecond=0) + timedelta(hours=hour) %}
            {% set found.hours = found.hours + [{"datetime": time.isoformat(), "temperature": 0, "condition": "rainy"}] %}
          {% endfor %}
          {{ found.hours }}
"#;

/// A whole hour, counted from the last before the first call.
pub(super) fn hour(after_now: i64) -> Time {
    static HOURS: LazyLock<i64> = LazyLock::new(|| jiff::Timestamp::now().as_second() / 3600);
    Time(0) + Span::HOUR * (*HOURS + after_now)
}

/// A folder with a twin that knows the weather in °F, and with its history up to now.
pub(super) fn learned() -> Folder {
    let series = |name: &str, unit: &str, mean: f64, pace: f64| {
        let reading = |at: i64| (hour(at), mean * (1.0 + 0.5 * (pace * at as f64).sin()));
        Series {
            unit: Some(unit.into()),
            ..Series::numbers(name, (-400..=0).map(reading))
        }
    };
    let history = History::from_iter([
        series(WEATHER, "°F", 40.0, 0.26),
        series(PRICE, "EUR/kWh", 0.3, 0.7),
        series(LOAD, "W", 500.0, 0.52),
        series("sensor.pv_power", "kW", 2.0, 0.4),
    ]);
    let folder = Folder::new();
    let twin = Twin::learn(&history, &Config::default()).unwrap();
    twin.save(folder.path("home.twin")).unwrap();
    gemelo::write_history(&history, folder.path("history.csv")).unwrap();
    folder
}

impl Running {
    pub(super) fn upload(&self, folder: &Folder) {
        let request = self
            .client
            .post(format!("{}/api/history?name=a.csv", self.address));
        let answer = request.body(folder.read("history.csv")).send().unwrap();
        answer.error_for_status().unwrap();
    }

    /// What its forecast says that a signal was given.
    pub(super) fn given(&self, signal: &str) -> Option<Value> {
        let forecast = self.get("/api/forecast?horizon=3d");
        let mut given = forecast["given"].as_array()?.iter();
        given.find(|given| given["signal"] == signal).cloned()
    }
}

/// Restarts Home Assistant with this added to its configuration.
fn configure(hub: &Hub, yaml: &str) {
    std::fs::write(hub.folder().join("packages/forecasts.yaml"), yaml).unwrap();
    hub.restart();
}

/// The manual's lines for Home Assistant, by their start.
fn from_the_manual(start: &str) -> &'static str {
    let blocks = include_str!("../../../docs/live.md").split("```yaml\n");
    let mut blocks = blocks.filter_map(|rest| rest.split("```").next());
    blocks.find(|block| block.contains(start)).unwrap()
}

#[test]
#[ignore = "needs Home Assistant"]
fn weather_prices_and_solar_power_come_from_home_assistant() {
    let hub = Hub::take();
    let settings = "include = ['weather.*', 'sensor.spot_*', 'sensor.house_*', 'sensor.solcast*']";
    let folder = learned().with("live.toml", settings);
    let twin = connected(
        &folder,
        &setting("HA_CLIENT_TOKEN"),
        "live.toml --twin home.twin",
    );
    twin.upload(&folder);
    configure(&hub, GARDEN);

    eventually("the weather is given", 120, || {
        twin.given(WEATHER).is_some()
    });
    let question = json!({ "shift": [{ "signal": WEATHER, "amount": 9 }], "duration": "3h" });
    let request = twin.client.post(format!("{}/api/whatif", twin.address));
    let answer: Value = request.json(&question).send().unwrap().json().unwrap();
    let mut changes = answer["changes"].as_array().unwrap().iter();
    let weather = changes.find(|change| change["signal"] == WEATHER).unwrap();
    assert_eq!(weather["baseline"][2], 32.0, "{weather}");

    let prices = |hours: std::ops::Range<i64>| -> Value {
        let period = |at| json!({ "start": hour(at), "end": hour(at + 1), "value": 0.25 });
        hours.map(period).collect()
    };
    for (tomorrow, until) in [(0..0, 9), (10..34, 33)] {
        let attributes = json!({ "unit_of_measurement": "EUR/kWh", "raw_today": prices(0..10), "raw_tomorrow": prices(tomorrow) });
        hub.post(
            &format!("states/{PRICE}"),
            json!({ "state": "0.31", "attributes": attributes }),
        );
        eventually("the prices are given", 30, || {
            twin.given(PRICE)
                .is_some_and(|given| given["until"] == json!(hour(until)))
        });
    }
    assert!(!stored(&folder, PRICE).contains(&0.25));

    let soon = Time::from(jiff::Timestamp::now()) + Span::SECOND * 3;
    let half_hours = json!([{ "period_start": soon, "pv_estimate": 1.5 }, { "period_start": soon + Span::MINUTE * 30, "pv_estimate": 2 }]);
    let today = json!({ "state": "12", "attributes": { "detailedForecast": half_hours } });
    hub.post("states/sensor.solcast_forecast_today", today);
    let mut watts = 400;
    eventually("the solar forecast is a signal of its own", 30, || {
        watts += 1;
        hub.report(LOAD, watts);
        stored(&folder, "sensor.solcast_power/forecast") == [1.5]
    });

    let reader = connected(
        &folder,
        &setting("HA_READER_TOKEN"),
        "live.toml --data reader",
    );
    eventually(
        "a user who may only read is told why there is no weather",
        90,
        || {
            reader
                .get("/api/status")
                .to_string()
                .contains("`weather.get_forecasts` gives no forecast")
        },
    );
    configure(&hub, "{}");
}

/// Takes one request as EMHASS would, and returns its body.
fn posted_to(listener: &TcpListener) -> Value {
    let mut request = BufReader::new(listener.accept().unwrap().0);
    let lines = request.by_ref().lines().map(Result::unwrap);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    assert!(head[0].starts_with("POST /action/dayahead-optim "));
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("Content-Length: "));
    let body = serde_json::from_reader(request.by_ref().take(length.unwrap().parse().unwrap()));
    let answer = b"HTTP/1.1 201 Created\r\nContent-Length: 0\r\n\r\n";
    request.get_mut().write_all(answer).unwrap();
    body.unwrap()
}

#[test]
#[ignore = "needs Home Assistant and curl"]
fn the_manuals_lines_feed_emhass_and_keep_predbats_sensor_out_of_the_recorder() {
    const SENSOR: &str = "sensor.gemelo_load_forecast";
    let hub = Hub::take();
    let folder = learned();
    let twin = Running::start(&mut folder.process("run --twin home.twin"));
    twin.upload(&folder);
    let emhass = TcpListener::bind("127.0.0.1:0").unwrap();
    let command = from_the_manual("shell_command:")
        .replace("http://gemelo.local:8470", &twin.address)
        .replace("localhost:5000", &emhass.local_addr().unwrap().to_string());
    // A RESTful sensor starts mDNS on every interface, which this home may not. So the test sets the sensor in its place.
    let recorder = from_the_manual("rest:").split_once("recorder:").unwrap().1;
    configure(&hub, &format!("{command}recorder:{recorder}"));

    let optimiser = std::thread::spawn(move || posted_to(&emhass));
    hub.post("services/shell_command/emhass_dayahead", json!({}));
    eventually("EMHASS is called", 30, || optimiser.is_finished());
    let parameters = optimiser.join().unwrap();
    for (name, usual) in [
        ("load_power_forecast", 200.0..800.0),
        ("pv_power_forecast", 800.0..3200.0),
    ] {
        let watts = parameters[name][hour(24).to_string()].as_f64().unwrap();
        assert!(usual.contains(&watts), "{name}: {watts}");
    }

    let predbat = twin.get(&format!("/api/forecast/predbat?load={LOAD}"));
    assert!(predbat["results"].to_string().len() < 16_384);
    let state =
        json!({ "state": predbat["today"], "attributes": { "results": predbat["results"] } });
    hub.post(&format!("states/{SENSOR}"), state);
    hub.report("sensor.recorded_later", 1);
    let ids = [SENSOR, "sensor.recorded_later"];
    let history = json!({ "type": "history/history_during_period", "entity_ids": ids, "start_time": hour(-1) });
    eventually("the recorder has caught up", 30, || {
        hub.call(history.clone())[ids[1]].is_array()
    });
    assert!(hub.call(history)[SENSOR].is_null());
    configure(&hub, "{}");
}
