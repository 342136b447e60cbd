//! Plans in several parts, and what is said about their outcome, on the command line and over HTTP.

use gemelo::live::Live;
use gemelo::web::Site;
use gemelo::{History, Series, Span, Time};
use serde_json::{Value, json};

use super::*;

const HOUSE_WHATIF: &str = "whatif house.twin house.csv";
/// Six cold hours after the end of the house's history.
const WEATHER: &str = "time,outside/temperature\n2026-01-13T00:00Z,-3\n2026-01-13T05:50Z,-3\n";

/// Three weeks in which a pump runs by the clock, two meters count other things, and one set-point never moves.
static CLOCKWORK: LazyLock<Folder> = LazyLock::new(|| {
    let series = |name: &str, value: fn(i64) -> f64| {
        let reading = |hour: i64| (Time(0) + Span::HOUR * hour, value(hour));
        Series::numbers(name, (0..21 * 24).map(reading))
    };
    let history: History = [
        series("pump/setpoint", |hour| (20 + hour % 24 / 6) as f64),
        series("spare/setpoint", |_| 20.0),
        series("oven/power_kw", |hour| 5.0 + ((hour * hour) as f64).sin()),
        series("kiln/power", |hour| 5.0 + ((3 * hour * hour) as f64).sin()),
    ]
    .into_iter()
    .collect();
    let folder = Folder::new();
    gemelo::write_history(&history, folder.path("a.csv")).unwrap();
    folder.run("learn a.csv -o a.twin --role */power*=meter");
    folder
});

/// How far a signal lies from its baseline in each row.
fn differences(answer: &Value, signal: &str) -> Vec<f64> {
    let column = |part: &str| {
        let values = answer["signals"][signal][part].as_array().unwrap();
        values.iter().map(|value| value.as_f64().unwrap())
    };
    let rows = column("value").zip(column("baseline"));
    rows.map(|(with, without)| with - without).collect()
}

fn lies_at(answer: &Value, signal: &str, distance: f64) -> bool {
    let mut rows = differences(answer, signal).into_iter();
    rows.all(|difference| (difference - distance).abs() < 0.01)
}

#[test]
fn a_pattern_shifts_each_of_its_signals_and_the_last_match_decides() {
    let answer = Folder::with_house().json(&format!(
        "{HOUSE_WHATIF} --shift */setpoint=0.5 --shift hall/setpoint=1 --shift outside/temp*=-2 --for 3h"
    ));
    assert!(lies_at(&answer, "living/setpoint", 0.5));
    assert!(lies_at(&answer, "kitchen/setpoint", 0.5));
    assert!(lies_at(&answer, "outside/temperature", -2.0));
    assert!(lies_at(&answer, "hall/setpoint", 1.0));
}

#[test]
fn held_and_shifted_signals_join_a_file_whose_weather_the_baseline_shares() {
    let folder = Folder::with_house().with("weather.csv", WEATHER);
    let line =
        format!("{HOUSE_WHATIF} --plan weather.csv --set */heater=off --shift hall/setpoint=1");
    let answer = folder.json(&line);
    assert_eq!(answer["rows"], 36);
    assert_eq!(answer["is_own_baseline"], false);
    assert_eq!(
        answer["signals"]["outside/temperature"]["baseline"][9],
        -3.0
    );
    assert_eq!(answer["signals"]["kitchen/heater"]["value"][9], "off");
    assert!(lies_at(&answer, "hall/setpoint", 1.0));
    assert_eq!(folder.json(&format!("{line} --for 1h"))["rows"], 6);
    assert_eq!(folder.json(&format!("{line} --for 12h"))["rows"], 72);
}

#[test]
fn the_summary_gives_a_meters_totals_in_its_unit() {
    let folder = Folder::with_house();
    let line = format!("{HOUSE_WHATIF} --set */heater=off --for 6h -o out.csv");
    let answer = folder.json(&line);
    let mut totals = answer["totals"].as_array().unwrap().iter();
    let energy = totals.find(|total| total["signal"] == "house/energy");
    assert_eq!(energy.unwrap()["unit"], "kWh");
    let text = folder.run(&line);
    for words in ["Totals over 6h", "baseline", "difference", "per cent"] {
        assert!(text.contains(words), "{words} is not in\n{text}");
    }
}

#[test]
fn a_file_of_weather_alone_is_its_own_baseline() {
    let text = Folder::with_house()
        .with("weather.csv", WEATHER)
        .run(&format!("{HOUSE_WHATIF} --plan weather.csv -o out.csv"));
    assert!(text.contains("is its own baseline"), "{text}");
    assert!(!text.contains("difference"), "{text}");
}

#[test]
fn a_signal_that_only_kept_its_schedule_gets_cannot_tell_wherever_the_table_goes() {
    let line = "whatif a.twin a.csv --shift pump/setpoint=1 --for 6h";
    let text = CLOCKWORK.run(&format!("{line} -o out.csv"));
    for words in [
        "Cannot tell what pump/setpoint does: ",
        "cannot tell",
        "The unit of kiln/power is unknown",
    ] {
        assert!(text.contains(words), "{words} is not in\n{text}");
    }
    assert!(!text.contains("No other signal"), "{text}");
    assert_eq!(
        CLOCKWORK.json(line)["unknowns"][0]["signal"],
        "pump/setpoint"
    );
    let piped = CLOCKWORK.command(line).output().unwrap();
    assert!(String::from_utf8_lossy(&piped.stderr).contains("To settle it: "));
}

#[test]
fn a_pattern_passes_over_a_signal_that_never_changed_and_says_so() {
    let answer = CLOCKWORK.json("whatif a.twin a.csv --shift */setpoint=1 --for 6h");
    assert!(answer["warnings"].to_string().contains("spare/setpoint"));
    let error = CLOCKWORK.fail("whatif a.twin a.csv --shift spare/*=1 --for 6h", 1);
    assert!(error.contains("never changed"), "{error}");
}

#[test]
fn a_wrong_shift_says_what_to_do() {
    let folder = Folder::with_house();
    for (options, code, words) in [
        ("--shift living/setpoint=-2", 2, "--for"),
        ("--for 1h", 2, "--shift"),
        ("--shift living/setpoint=warm --for 1h", 2, "NAME=AMOUNT"),
        ("--shift */setpiont=1 --for 1h", 1, "nearest: "),
        ("--shift living/heater=1 --for 1h", 1, "hold it at a value"),
    ] {
        let error = folder.fail(&format!("{HOUSE_WHATIF} {options}"), code);
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_simulator_runs_several_plans_from_one_state() {
    let twin = Twin::open(Folder::with_house().path("house.twin")).unwrap();
    let history = House::new(8, 0).history();
    let simulator = twin.simulator(&history, Span::HOUR * 6).unwrap();
    let position = |name: &str| twin.world().schema().find(name).unwrap();
    let plans = [0.0, 1.0].map(|heater| vec![(position("living/heater"), vec![heater; 36])]);
    let courses = simulator
        .run(&plans, &[position("living/temperature")])
        .unwrap();
    let at_the_end = |plan: usize| courses[plan][0].1[35];
    assert!(at_the_end(0) < at_the_end(1));
}

/// Serves a live twin that has a history in its store, and gives the address of its what-if.
async fn serve(folder: &Folder, twin: &str, history: &str, data: &Folder) -> String {
    let mut config = Config::default();
    config.live.data = Some(data.path("data"));
    config.live.twin = Some(folder.path(twin));
    let history = gemelo::read(&[folder.path(history)], &config).unwrap();
    let live = Live::start(config).await.unwrap();
    live.import(&history).unwrap();
    let site = Site::bind("127.0.0.1:0", None, None).await.unwrap();
    let address = format!("http://{}/api/whatif", site.address());
    tokio::spawn(site.serve(live));
    address
}

async fn ask(address: &str, question: Value) -> (u16, Value) {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let answer = client.post(address).json(&question).send().await.unwrap();
    (answer.status().as_u16(), answer.json().await.unwrap())
}

fn weather_at(time: &str) -> Value {
    json!({ "time": time, "signal": "outside/temperature", "value": -3 })
}

#[tokio::test(flavor = "multi_thread")]
async fn the_api_takes_whole_plans_and_the_short_form() {
    let folder = Folder::with_house();
    let address = serve(&folder, "house.twin", "house.csv", &folder).await;
    let weather = ["2026-01-13T05:50:00Z", "2026-01-13T00:00:00Z"].map(weather_at);
    let heater_off = json!([{ "signal": "living/heater", "value": "off" }]);
    let cooler = json!([{ "signal": "*/setpoint", "amount": -2 }]);

    let whole = json!({ "plan": weather, "set": heater_off, "shift": cooler });
    let (status, answer) = ask(&address, whole).await;
    assert_eq!(status, 200, "{answer}");
    assert_eq!(
        answer["changes"][0]["baseline"].as_array().unwrap().len(),
        36
    );
    assert!(answer["totals"].to_string().contains("house/energy"));
    let (_, alone) = ask(&address, json!({ "plan": weather })).await;
    assert_eq!(alone["is_own_baseline"], true);

    let short = json!({ "signal": "living/heater", "value": "off", "duration": "6h" });
    let short = ask(&address, short).await;
    assert_eq!(short.0, 200);
    let long = json!({ "set": heater_off, "duration": "6h" });
    assert_eq!(short, ask(&address, long).await);
    let breakdown = json!({ "entity": "living", "duration": "6h" });
    assert_eq!(ask(&address, breakdown).await.0, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_api_says_what_it_cannot_tell_and_refuses_what_is_too_large_or_unclear() {
    let data = Folder::new();
    let address = serve(&CLOCKWORK, "a.twin", "a.csv", &data).await;
    let shift = json!({ "signal": "pump/setpoint", "amount": 1 });
    let (_, answer) = ask(&address, json!({ "shift": [shift], "duration": "6h" })).await;
    assert_eq!(answer["unknowns"][0]["signal"], "pump/setpoint", "{answer}");

    let far_ahead = weather_at("2100-01-01T00:00:00Z");
    let no_value = json!({ "time": "1970-01-22", "signal": "pump/setpoint", "value": null });
    for (question, words) in [
        (json!({ "shift": [shift] }), "`duration`"),
        (json!({ "duration": "1h" }), "give either"),
        (json!({ "shift": [shift], "entity": "pump" }), "give either"),
        (json!({ "shifts": [shift] }), "unknown field"),
        (json!({ "shift": vec![&shift; 201] }), "at most 200"),
        (
            json!({ "plan": vec![&far_ahead; 20_001] }),
            "at most 20,000",
        ),
        (json!({ "plan": [far_ahead] }), "3000 steps"),
        (
            json!({ "shift": [shift], "duration": "200d" }),
            "3000 steps",
        ),
        (json!({ "plan": [no_value] }), "has no value"),
    ] {
        let (status, answer) = ask(&address, question).await;
        assert_eq!(status, 422, "{answer}");
        assert!(answer.to_string().contains(words), "{answer}");
    }
}
