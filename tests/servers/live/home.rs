//! From Home Assistant's address and a token to a virtual sensor and a habit that acts.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::thread::sleep;
use std::time::Duration;

use gemelo::house::{Diary, START};
use gemelo::{Config, Span, Twin};
use serde_json::json;

use super::Running;
use crate::hub::Hub;
use crate::{Folder, eventually, setting};

fn connected(folder: &Folder, token: &str, options: &str) -> Running {
    let line = format!("run --home-assistant {} {options}", setting("HA_URL"));
    Running::start(folder.process(line.trim()).env("GEMELO_HA_TOKEN", token))
}

#[test]
#[ignore = "needs Home Assistant and Mosquitto"]
fn it_learns_from_the_recorder_shows_a_virtual_sensor_and_fills_a_gap() {
    let (hub, webhook) = (Hub::take(), TcpListener::bind("127.0.0.1:0").unwrap());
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
    eventually("the refusal", 20, || refused.get("/api/status")["parts"].to_string().contains("token"));
    drop(refused);

    let options = format!("live.toml --mqtt {}", setting("HA_MQTT_URL"));
    let twin = connected(&folder, &setting("HA_CLIENT_TOKEN"), &options);
    eventually("a twin is learned", 120, || twin.get("/api/status")["twin"].is_string());
    hub.report("sensor.tank_top", "unavailable");
    eventually("the virtual sensor stands in", 60, || {
        let shown = hub.get("states/sensor.gemelo_tank_top");
        shown["attributes"]["estimated"] == true
            && shown["state"].as_str().is_some_and(|state| state.parse::<f64>().is_ok())
    });
    assert!(hub.get("states/sensor.gemelo_tank_top")["attributes"].to_string().len() < 200);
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
    ["11.5", "12.5"].iter().for_each(|state| hub.report("sensor.tank_bottom", state));
    sleep(Duration::from_secs(6));
    std::fs::write(folder.path("live.toml"), "include = ['sensor.tank_*']\n[live]\nannounce = []").unwrap();
    let _twin = connected(&folder, &setting("HA_CLIENT_TOKEN"), &options);
    eventually("the gap is filled", 60, || {
        let stored = gemelo::read(&[folder.path("gemelo-data")], &Config::default()).unwrap();
        stored.get("sensor.tank_bottom").unwrap().values.iter().filter(|value| **value == 11.5).count() == 1
    });
    eventually("the virtual sensor is removed", 30, || hub.state("sensor.gemelo_tank_top").is_empty());
}

#[test]
#[ignore = "needs Home Assistant"]
fn an_allowed_habit_switches_the_lamp_and_one_that_is_not_does_not() {
    let [lux, lamp] = ["sensor.hall_illuminance", "input_boolean.lamp"];
    let (hub, folder, motion) = (Hub::take(), Folder::new(), |room: &str| format!("binary_sensor.{room}_motion"));
    hub.install("[]");
    hub.report(lux, 5);
    hub.switch(lamp, "off");
    let [shadow, acting] = ["porch", "hall"].map(|room| {
        let (mut diary, mut config) = (Diary::new(1), Config::default());
        diary.hall(START, 20, [&motion(room), lux, lamp]);
        config.step = Some(Span::HOUR);
        Twin::learn(&diary.history(), &config).unwrap().save(folder.path(&format!("{room}.twin"))).unwrap();
        hub.report(&motion(room), "off");
        connected(&folder, &setting("HA_CLIENT_TOKEN"), &format!("--twin {room}.twin --data {room}"))
            .with("home_assistant")
    });
    acting.post("/api/habits", json!({ "id": "lamp-on-hall-motion-on", "allowed": true }));
    // The guard leaves a lamp alone for two minutes after a person has set it.
    sleep(Duration::from_secs(122));
    hub.report(&motion("porch"), "on");
    eventually("it is written down", 10, || shadow.get("/api/actions")[0]["outcome"] == "shadow");
    sleep(Duration::from_secs(1));
    assert_eq!(hub.state(lamp), "off");

    hub.report(&motion("hall"), "on");
    eventually("it is sent", 10, || acting.get("/api/actions")[0]["outcome"] == "sent");
    eventually("the lamp comes on", 10, || hub.state(lamp) == "on");
}

#[test]
#[ignore = "needs Home Assistant"]
fn a_large_home_is_followed_through_a_rename_and_a_restart_and_our_own_sensors_stay_out() {
    const BLINDS: &str = "input_boolean.blinds";
    let (hub, folder) = (Hub::take(), Folder::new());
    for at in 0..20 {
        hub.post(
            &format!("states/update.large_{at}"),
            json!({ "state": "off", "attributes": { "notes": "x".repeat(1 << 20) } }),
        );
    }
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
