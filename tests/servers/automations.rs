//! Exported habits, read and run by Home Assistant itself.

use std::thread::sleep;
use std::time::Duration;

use gemelo::house::{Diary, START};
use gemelo::{Choice, Config, Span, Twin, automations_yaml};
use serde_json::json;

use crate::eventually;
use crate::hub::Hub;

const MOTION: &str = "binary_sensor.hall_motion";
const LUX: &str = "sensor.hall_illuminance";
const LAMP: &str = "input_boolean.lamp";

/// Learns the diary, and returns the automations for the habits that it offers.
fn export(diary: &Diary, habits: usize) -> String {
    let mut config = Config::default();
    (config.timezone, config.step) = (Some("Europe/Berlin".into()), Some(Span::HOUR));
    let twin = Twin::learn(&diary.history(), &config).unwrap();
    assert_eq!(twin.behaviour().chosen(&Choice::Offered).unwrap().len(), habits, "{:#?}", twin.behaviour().habits());
    automations_yaml(twin.behaviour(), &Choice::Offered).unwrap()
}

#[test]
#[ignore = "needs Home Assistant"]
fn the_lamp_comes_on_with_motion_only_in_the_dark_and_not_after_an_outage() {
    let (hub, mut diary) = (Hub::take(), Diary::new(1));
    diary.hall(START, 20, [MOTION, LUX, LAMP]);
    let yaml = export(&diary, 2);
    let lamp_after = |lux: &str, motion: &[&str]| {
        hub.report(MOTION, "off");
        hub.report(LUX, lux);
        hub.switch(LAMP, "off");
        hub.install(&yaml);
        motion.iter().for_each(|state| hub.report(MOTION, state));
        sleep(Duration::from_secs(1));
        hub.state(LAMP)
    };
    assert_eq!(lamp_after("80", &["on"]), "off");
    assert_eq!(lamp_after("unavailable", &["on"]), "off");
    assert_eq!(lamp_after("5", &["unavailable", "on"]), "off");
    assert_eq!(lamp_after("5", &["unavailable", "off", "on"]), "off");
    assert_eq!(lamp_after("5", &["on"]), "on");

    // The person disagrees, and keeps moving.
    hub.switch(LAMP, "off");
    ["off", "on"].iter().for_each(|state| hub.report(MOTION, state));
    sleep(Duration::from_secs(1));
    assert_eq!(hub.state(LAMP), "off");
    hub.install("[]");
}

#[test]
#[ignore = "needs Home Assistant"]
fn a_level_a_wait_and_a_time_of_day_each_act() {
    let (hub, mut diary) = (Hub::take(), Diary::new(1));
    let soon = jiff::Timestamp::now()
        .in_tz("Europe/Berlin")
        .unwrap()
        .checked_add(jiff::SignedDuration::from_secs(80))
        .unwrap();
    let of_day = Span::HOUR * (i64::from(soon.hour()) - 1) + Span::MINUTE * soon.minute().into();
    for midnight in (0..30).map(|day| START + Span::DAY * day) {
        let (cold, length) = (midnight + diary.seconds(20_000.0, 40_000.0), diary.seconds(900.0, 30_000.0));
        diary.note(midnight, "sensor.outside", 9);
        diary.note(cold, "sensor.outside", 3);
        let raised = diary.react(cold, "climate.room/temperature", 23);
        diary.note(raised + length, "climate.room/temperature", 18);
        let (opened, length) = (midnight + diary.seconds(0.0, 40_000.0), diary.seconds(900.0, 30_000.0));
        diary.pulse(opened, "binary_sensor.window", length);
        let lowered = opened + diary.seconds(56.0, 90.0);
        let length = diary.seconds(900.0, 30_000.0);
        diary.pulse(lowered, "input_boolean.blinds", length);
        let (lit, length) = (midnight + of_day + diary.seconds(15.0, 90.0), diary.seconds(900.0, 30_000.0));
        diary.pulse(lit, "input_boolean.porch", length);
    }
    ["input_boolean.blinds", "input_boolean.porch"].iter().for_each(|entity| hub.switch(entity, "off"));
    hub.post("services/climate/set_temperature", json!({ "entity_id": "climate.room", "temperature": 18 }));
    hub.report("sensor.outside", 9);
    hub.report("binary_sensor.window", "off");
    hub.install(&export(&diary, 3));

    hub.report("binary_sensor.window", "on");
    hub.report("sensor.outside", 3);
    eventually("the set-point is 23", 10, || hub.get("states/climate.room")["attributes"]["temperature"] == 23.0);
    assert_eq!(hub.state("input_boolean.blinds"), "off");
    eventually("the blinds are down", 90, || hub.state("input_boolean.blinds") == "on");
    eventually("the porch is lit", 90, || hub.state("input_boolean.porch") == "on");
    hub.install("[]");
}
