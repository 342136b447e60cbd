//! From Home Assistant's address and a token to a virtual sensor and a habit that acts.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::thread::sleep;
use std::time::Duration;

use gemelo::house::{Diary, START};
use gemelo::{Config, Span, Time, Twin};
use serde_json::json;

use super::{Running, stored};
use crate::hub::Hub;
use crate::{Folder, eventually, setting};

pub(super) fn connected(folder: &Folder, token: &str, options: &str) -> Running {
    let line = format!("run --home-assistant {} {options}", setting("HA_URL"));
    Running::start(folder.process(line.trim()).env("GEMELO_HA_TOKEN", token))
}

#[test]
#[ignore = "needs Home Assistant and Mosquitto"]
fn it_learns_from_the_recorder_shows_a_virtual_sensor_and_fills_a_gap() {
    let hub = Hub::take();
    let webhook = TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = format!(
        "include = ['sensor.tank_*']\n[live]\nannounce = ['sensor.tank_top']\nwebhook = 'http://{}'",
        webhook.local_addr().unwrap()
    );
    let folder = Folder::new().with("live.toml", settings);
    for row in 0..400 {
        let level = 50.0 + 10.0 * (f64::from(row) / 9.0).sin();
        hub.report("sensor.tank_bottom", format!("{level:.2}"));
        hub.report("sensor.tank_top", format!("{:.2}", level + 8.0));
        sleep(Duration::from_millis(50));
    }
    // The recorder commits every few seconds.
    sleep(Duration::from_secs(6));
    let refused = connected(&folder, "wrong", "--data other");
    eventually("the refusal", 20, || {
        refused.get("/api/status")["parts"]
            .to_string()
            .contains("token")
    });
    drop(refused);

    let options = format!("live.toml --mqtt {}", setting("HA_MQTT_URL"));
    let twin = connected(&folder, &setting("HA_CLIENT_TOKEN"), &options);
    eventually("a twin is learned", 120, || {
        twin.get("/api/status")["twin"].is_string()
    });
    hub.report("sensor.tank_top", "unavailable");
    eventually("the virtual sensor stands in", 60, || {
        let shown = hub.get("states/sensor.gemelo_tank_top");
        shown["attributes"]["estimated"] == true
            && shown["state"]
                .as_str()
                .is_some_and(|state| state.parse::<f64>().is_ok())
    });
    assert!(
        hub.get("states/sensor.gemelo_tank_top")["attributes"]
            .to_string()
            .len()
            < 200
    );
    let twin = twin.with("notifications");
    let call = webhook.accept().unwrap().0;
    assert!(
        BufReader::new(call)
            .split(b'}')
            .next()
            .unwrap()
            .is_ok_and(|text| String::from_utf8_lossy(&text).contains("gone silent"))
    );

    drop(twin);
    ["11.5", "12.5"]
        .iter()
        .for_each(|state| hub.report("sensor.tank_bottom", state));
    sleep(Duration::from_secs(6));
    std::fs::write(
        folder.path("live.toml"),
        "include = ['sensor.tank_*']\n[live]\nannounce = []",
    )
    .unwrap();
    let _twin = connected(&folder, &setting("HA_CLIENT_TOKEN"), &options);
    eventually("the gap is filled", 60, || {
        stored(&folder, "sensor.tank_bottom")
            .iter()
            .filter(|value| **value == 11.5)
            .count()
            == 1
    });
    eventually("the virtual sensor is removed", 30, || {
        hub.state("sensor.gemelo_tank_top").is_empty()
    });
}

#[test]
#[ignore = "needs Home Assistant"]
fn an_allowed_habit_switches_the_lamp_and_one_that_is_not_does_not() {
    let [lux, lamp] = ["sensor.hall_illuminance", "input_boolean.lamp"];
    let hub = Hub::take();
    let folder = Folder::new();
    let motion = |room: &str| format!("binary_sensor.{room}_motion");
    hub.install("[]");
    hub.report(lux, 5);
    hub.switch(lamp, "off");
    let [shadow, acting] = ["porch", "hall"].map(|room| {
        let mut diary = Diary::new(1);
        let mut config = Config::default();
        diary.hall(START, 20, [&motion(room), lux, lamp]);
        config.step = Some(Span::HOUR);
        Twin::learn(&diary.history(), &config)
            .unwrap()
            .save(folder.path(&format!("{room}.twin")))
            .unwrap();
        hub.report(&motion(room), "off");
        connected(
            &folder,
            &setting("HA_CLIENT_TOKEN"),
            &format!("--twin {room}.twin --data {room}"),
        )
        .with("home_assistant")
    });
    acting.post(
        "/api/habits",
        json!({ "id": "lamp-on-hall-motion-on", "allowed": true }),
    );
    // The guard leaves a lamp alone for two minutes after a person has set it.
    sleep(Duration::from_secs(122));
    hub.report(&motion("porch"), "on");
    eventually("it is written down", 10, || {
        shadow.get("/api/actions")[0]["outcome"] == "shadow"
    });
    sleep(Duration::from_secs(1));
    assert_eq!(hub.state(lamp), "off");

    hub.report(&motion("hall"), "on");
    eventually("it is sent", 10, || {
        acting.get("/api/actions")[0]["outcome"] == "sent"
    });
    eventually("the lamp comes on", 10, || hub.state(lamp) == "on");
}

#[test]
#[ignore = "needs Home Assistant"]
fn a_large_home_is_followed_through_a_rename_and_a_restart_and_our_own_sensors_stay_out() {
    const BLINDS: &str = "input_boolean.blinds";
    let hub = Hub::take();
    let folder = Folder::new();
    let large = |at: usize| format!("update.large_{at}");
    let megabyte = json!({ "state": "off", "attributes": { "notes": "x".repeat(1 << 20) } });
    (0..70).for_each(|at| hub.post(&format!("states/{}", large(at)), megabyte.clone()));
    let refused = connected(&folder, &setting("HA_CLIENT_TOKEN"), "--data other");
    eventually("the limit is named", 30, || {
        refused.get("/api/status")["parts"]
            .to_string()
            .contains("over 64 MB")
    });
    (20..70).for_each(|at| hub.forget(&large(at)));
    sleep(Duration::from_secs(3));
    assert!(
        refused.get("/api/status")["parts"]["home_assistant"].is_string(),
        "it asked again at once"
    );
    drop(refused);

    hub.report("sensor.gemelo_echo", 1);
    hub.switch(BLINDS, "off");
    let twin = connected(&folder, &setting("HA_CLIENT_TOKEN"), "").with("home_assistant");
    let becomes = |state: &str| eventually(state, 60, || twin.value(BLINDS)["value"] == state);
    becomes("off");
    assert!(twin.value("sensor.gemelo_echo").is_null());

    hub.rename(BLINDS, "input_boolean.shades");
    hub.switch("input_boolean.shades", "on");
    becomes("on");
    hub.rename("input_boolean.shades", BLINDS);

    hub.restart();
    hub.switch(BLINDS, "off");
    becomes("off");
    hub.switch(BLINDS, "on");
    becomes("on");
}

#[test]
#[ignore = "needs Home Assistant"]
fn a_user_who_may_only_read_gets_statistics_and_then_states() {
    const ROOM: &str = "sensor.room_temperature";
    let hub = Hub::take();
    let folder = Folder::new().with("live.toml", format!("include = ['{ROOM}']"));
    let hour = |ago: i64| Time((jiff::Timestamp::now().as_second() / 3600 - ago) * Span::HOUR.0);
    let means: Vec<_> = (0..24)
        .map(|at| json!({ "start": hour(2000 - at), "mean": 100 + at }))
        .collect();
    let about = json!({
        "statistic_id": ROOM, "source": "recorder", "name": null, "unit_of_measurement": "°C", "unit_class": "temperature",
        "mean_type": 1, "has_sum": false,
    });
    hub.call(json!({ "type": "recorder/import_statistics", "metadata": about, "stats": means }));
    let ask = json!({ "type": "recorder/statistics_during_period", "statistic_ids": [ROOM], "start_time": hour(2000), "period": "hour" });
    eventually("the recorder has them", 20, || {
        hub.call(ask.clone())[ROOM][23].is_object()
    });

    let twin = connected(&folder, &setting("HA_READER_TOKEN"), "live.toml").with("home_assistant");
    hub.post(
        "services/input_number/set_value",
        json!({ "entity_id": "input_number.room_temperature", "value": 17.5 }),
    );
    eventually("it follows", 10, || twin.value(ROOM)["value"] == 17.5);
    assert_eq!(
        stored(&folder, ROOM)[..24],
        (100..124).map(f64::from).collect::<Vec<_>>()
    );
}

#[test]
#[ignore = "needs Home Assistant"]
fn a_flood_of_events_while_it_learns_and_then_a_restart_lose_none() {
    const COUNT: u32 = 8000;
    let hub = Hub::take();
    let folder = Folder::new().with("live.toml", "include = ['sensor.flood']");
    let twin = connected(&folder, &setting("HA_CLIENT_TOKEN"), "live.toml").with("home_assistant");
    let level = |at: u32| f64::from(at * 37 % 8009);
    (0..COUNT - 5).for_each(|at| hub.report("sensor.flood", level(at)));
    eventually("it has learned meanwhile", 60, || {
        twin.get("/api/status")["twin"].is_string()
    });
    hub.restart();
    // These are likely to come before it has connected again.
    (COUNT - 5..COUNT).for_each(|at| hub.report("sensor.flood", level(at)));
    let numbers = || {
        stored(&folder, "sensor.flood")
            .into_iter()
            .filter(|value| !value.is_nan())
            .collect::<Vec<_>>()
    };
    eventually("all are stored", 90, || numbers().len() >= COUNT as usize);
    assert!(numbers().into_iter().eq((0..COUNT).map(level)));
}
