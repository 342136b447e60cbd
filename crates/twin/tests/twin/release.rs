//! Twins that release 0.1 saved, and what it answered from them. `record.sh` in the fixtures' folder made both.

use std::path::{Path, PathBuf};

use gemelo_series::{History, Series, Span};
use gemelo_twin::{Config, Twin, write_actions, write_estimates, write_scores, write_wide};
use gemelo_world::Plan;
use serde_json::{Value, json};

const TWINS: [&str; 3] = ["plain", "edited", "fused"];

/// Another CPU sums in another order, so a solver may stop a sweep apart. That moves an estimate by a hundredth of its
/// uncertainty, and no uncertainty here is above a few units.
const ANSWER_TOLERANCE: f64 = 0.02;
/// The run without a plan now has the forecast's weather, and not the simulator's own.
const WHATIF_TOLERANCE: f64 = 0.3;
/// A summary holds stored numbers, and differs only in how they are printed.
const SUMMARY_TOLERANCE: f64 = 1e-6;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures/release-0.1")
        .join(name)
}

fn open(name: &str) -> Twin {
    Twin::open(fixture(&format!("{name}.twin"))).unwrap()
}

fn config() -> Config {
    let mut config = Config::default();
    config.timezone = Some("Europe/Berlin".into());
    config
}

fn history(name: &str) -> History {
    gemelo_twin::read(&[fixture(name)], &config()).unwrap()
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// A list of rows, each a list of numbers and words.
fn read_table(path: &Path) -> Value {
    let cell = |text: &str| {
        text.parse::<f64>()
            .map_or_else(|_| json!(text), |number| json!(number))
    };
    let text = std::fs::read_to_string(path).unwrap();
    text.lines()
        .map(|line| line.split(',').map(cell).collect::<Value>())
        .collect()
}

/// The living room's temperature under the plan and without it, in each row of a what-if's table.
fn living_room(table: &Value) -> Vec<[f64; 2]> {
    let rows = table.as_array().unwrap();
    let columns = ["living/temperature", "living/temperature:baseline"].map(|name| {
        let mut headings = rows[0].as_array().unwrap().iter();
        headings.position(|heading| heading == name).unwrap()
    });
    let cells = |row: &Value| columns.map(|column| row[column].as_f64().unwrap());
    rows[1..].iter().map(cells).collect()
}

/// The baseline is now the forecast, so an outcome lies between the recorded one and the forecast plus the recorded effect.
fn assert_has_the_recorded_effect(found: &Value, recorded: &Value, place: &str) {
    for ([planned, baseline], [then, baseline_then]) in
        living_room(found).into_iter().zip(living_room(recorded))
    {
        let moved = baseline + then - baseline_then;
        let between = then.min(moved) - WHATIF_TOLERANCE..=then.max(moved) + WHATIF_TOLERANCE;
        assert!(
            between.contains(&planned),
            "{place}: {planned} is not in {between:?}"
        );
    }
}

/// Keys that later releases add are passed over.
fn assert_close(found: &Value, recorded: &Value, tolerance: f64, place: &str) {
    match (found, recorded) {
        (Value::Number(found), Value::Number(recorded)) => {
            let difference = found.as_f64().unwrap() - recorded.as_f64().unwrap();
            assert!(
                difference.abs() <= tolerance,
                "{place}: {found}, where {recorded} was recorded"
            );
        }
        (Value::Array(found), Value::Array(recorded)) => {
            assert_eq!(found.len(), recorded.len(), "{place}");
            for (at, (found, recorded)) in found.iter().zip(recorded).enumerate() {
                assert_close(found, recorded, tolerance, &format!("{place}[{at}]"));
            }
        }
        (Value::Object(found), Value::Object(recorded)) => {
            for (key, recorded) in recorded {
                let found = found
                    .get(key)
                    .unwrap_or_else(|| panic!("{place} has no {key}"));
                assert_close(found, recorded, tolerance, &format!("{place}.{key}"));
            }
        }
        _ => assert_eq!(found, recorded, "{place}"),
    }
}

fn assert_is_as_recorded(twin: &Twin, name: &str) {
    let assert_json = |file: &str, found: Value, tolerance: f64| {
        let place = format!("{name}/{file}");
        assert_close(&found, &read_json(&fixture(&place)), tolerance, &place);
    };
    assert_json("show.json", json!(twin.summary()), SUMMARY_TOLERANCE);
    let behaviour = twin.behaviour();
    let habits = json!({
        "habits": gemelo_twin::habit_summaries(behaviour),
        "actuators": behaviour.actuators(),
        "window": behaviour.window(),
    });
    assert_json("habits.json", habits, SUMMARY_TOLERANCE);

    let recent = history("recent.csv");
    let mut check = twin.check(&recent).unwrap();
    // The sensor recovers at 16:00, which that release had not noticed by the end of the day.
    let end = check.alarms[0].end.take().unwrap();
    assert!(end > "2026-02-01T16:00:00Z".parse().unwrap(), "{end}");
    let alarms = json!({ "start": check.times[0], "end": check.times.last(), "alarms": check.alarms, "notes": check.notes });
    assert_json("check.json", alarms, ANSWER_TOLERANCE);

    let folder = tempfile::tempdir().unwrap();
    let written = |file: &str| folder.path().join(file);
    let horizon = Span::HOUR * 6;
    let frost = Plan::Hold(vec![("outside/temperature".into(), "-5".into())], horizon);
    write_estimates(&twin.fill(&recent).unwrap(), written("fill.csv")).unwrap();
    write_estimates(
        &twin.forecast(&recent, horizon).unwrap(),
        written("forecast.csv"),
    )
    .unwrap();
    write_estimates(
        &twin.whatif(&recent, &frost).unwrap().estimates,
        written("whatif.csv"),
    )
    .unwrap();

    write_scores(&check, written("scores.csv")).unwrap();
    // A score is a share of limits that now allow for the season, so only the alarms are as they were.
    let [found, recorded] = [
        written("scores.csv"),
        fixture(&format!("{name}/scores.csv")),
    ]
    .map(|path| read_table(&path));
    for row in 0..check.times.partition_point(|time| *time < end) {
        assert_eq!(found[row + 1][2], recorded[row + 1][2], "{name}: row {row}");
    }
    write_actions(&twin.actions(&recent).unwrap(), written("actions.csv")).unwrap();
    write_wide(&twin.states(&recent).unwrap(), written("states.csv")).unwrap();
    let place = format!("{name}/whatif.csv");
    let [found, recorded] = [written("whatif.csv"), fixture(&place)].map(|path| read_table(&path));
    assert_has_the_recorded_effect(&found, &recorded, &place);
    for file in ["fill.csv", "forecast.csv", "actions.csv", "states.csv"] {
        let place = format!("{name}/{file}");
        let [mut found, mut recorded] =
            [written(file), fixture(&place)].map(|path| read_table(&path));
        if (name, file) == ("edited", "forecast.csv") {
            // A breakdown is now set against the heater's forecast, which soon leaves its last value.
            for table in [&mut found, &mut recorded] {
                table.as_array_mut().unwrap().truncate(2);
            }
        }
        assert_close(&found, &recorded, ANSWER_TOLERANCE, &place);
    }
}

#[test]
fn a_twin_of_the_first_release_opens_whole_and_answers_as_it_did() {
    for name in TWINS {
        assert_is_as_recorded(&open(name), name);
    }
}

#[test]
fn it_does_so_again_after_being_saved_in_the_present_format() {
    let folder = tempfile::tempdir().unwrap();
    for name in TWINS {
        let path = folder.path().join(name);
        let old = open(name);
        old.save(&path).unwrap();
        assert!(
            std::fs::read(&path)
                .unwrap()
                .starts_with(b"gemelo twin\n\x02\0\0\0")
        );
        assert_eq!(Twin::checksum_at(&path).unwrap(), old.checksum());
        let reopened = Twin::open(&path).unwrap();
        // As text, in which NaN equals itself.
        assert!(format!("{reopened:?}") == format!("{old:?}"), "{name}");
        assert_is_as_recorded(&reopened, name);
    }
}

#[test]
fn a_library_of_its_twins_opens_but_their_linear_simulators_are_not_reused() {
    let library = tempfile::tempdir().unwrap();
    std::fs::copy(fixture("plain.twin"), library.path().join("plain.twin")).unwrap();
    let mut config = config();
    config.library = Some(library.path().into());
    config.inputs = vec!["living/heater".into()];
    let twin = Twin::learn(&history("history.csv"), &config).unwrap();
    assert_eq!(
        twin.reuse().unwrap().learned,
        ["outside", "living", "bedroom", "hall"]
    );
}

#[test]
fn a_twin_of_format_2_with_the_first_parts_opens_whole() {
    let twin = Twin::open(fixture("../parts-1/living.twin")).unwrap();
    let recorded = read_json(&fixture("../parts-1/show.json"));
    assert_close(
        &json!(twin.summary()),
        &recorded,
        SUMMARY_TOLERANCE,
        "show.json",
    );
    let [off, on] = ["off", "on"].map(|state| {
        let plan = Plan::Hold(vec![("living/heater".into(), state.into())], Span::HOUR * 6);
        let answer = twin.whatif(&history("recent.csv"), &plan).unwrap();
        answer.estimates.get("living/temperature").unwrap().values[5]
    });
    assert!(on > off + 0.5, "{off} {on}");
}

#[test]
fn a_twin_of_the_first_release_takes_given_weather_through_its_simulator() {
    let twin = open("plain");
    let recent = history("recent.csv");
    let end = twin.world().grid_of(&recent).unwrap().end();
    let [cold, mild] = [-10.0, 10.0].map(|degrees| {
        let readings = (1..=6).map(|hours| (end + Span::HOUR * hours, degrees));
        let given = History::from_iter([Series::numbers("outside/temperature", readings)]);
        let forecast = twin
            .forecast_given(&recent, Span::HOUR * 6, &given)
            .unwrap();
        forecast.get("living/temperature").unwrap().values[5]
    });
    assert!(mild > cold + 1.0, "{cold} {mild}");
}
