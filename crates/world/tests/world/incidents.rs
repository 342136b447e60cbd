//! Alarms as an owner meets them: one for each event, for meters too, in new weather, and from the owner's rules.

use gemelo_series::{Recording, Role};
use gemelo_world::{Alarm, Check, Detector, FalseAlarms, FaultKind, Form, Rule};

use super::*;
use crate::rooms::{self, DAY, FAULT, PROBE, TWIN};

const LEARNED: usize = 40 * 24;
const HOURS: usize = 80 * 24;

fn at_hour(hour: usize) -> Time {
    START + Span::HOUR * hour as i64
}

fn column(name: &str, unit: Option<&str>, value: impl Fn(usize) -> f64) -> Series {
    Series {
        unit: unit.map(str::to_owned),
        recording: Recording::Table,
        ..hourly(name, (0..HOURS).map(value))
    }
}

fn learned_from(history: &History) -> World {
    learn(&first_hours(history, LEARNED))
}

fn later(history: &History) -> History {
    history.during(|time| time >= at_hour(LEARNED))
}

fn check(world: &World, history: &History) -> Check {
    world
        .check(&later(history), FalseAlarms::default())
        .unwrap()
}

fn only(alarms: &[Alarm]) -> &Alarm {
    let [alarm] = alarms else {
        panic!("{alarms:#?}")
    };
    alarm
}

/// A turbine that gives a `share` of its power at each hour, in a wind to which `gale` is added; and a spare pump.
fn wind_farm(
    share: impl Fn(usize) -> f64,
    gale: impl Fn(usize) -> f64,
    pump: impl Fn(usize) -> f64,
) -> History {
    let gusts = wandering(1, HOURS, 6.0);
    let scatter = noise(2, HOURS);
    let wind = |hour: usize| (8.0 + 1.5 * gusts[hour] + gale(hour)).max(0.0);
    let power = |hour: usize| {
        share(hour) * (2.0 * wind(hour).powi(2)).min(400.0) * (0.96 + 0.08 * scatter[hour])
    };
    [
        column("outside/wind_speed", Some("m/s"), wind),
        column("turbine/power", Some("kW"), power),
        column("spare/pump", None, pump),
    ]
    .into_iter()
    .collect()
}

fn turbine(share: impl Fn(usize) -> f64) -> History {
    wind_farm(share, |_| 0.0, |_| 0.0)
}

static FARM: LazyLock<World> = LazyLock::new(|| learned_from(&turbine(|_| 1.0)));

/// A fifth of the power is missing on these days.
fn with_a_loss(days: std::ops::Range<usize>) -> History {
    turbine(|hour| {
        if days.contains(&(hour / 24)) {
            0.8
        } else {
            1.0
        }
    })
}

#[test]
fn a_small_lasting_loss_is_found_within_days_with_its_amount_and_ends_with_its_cause() {
    assert_eq!(check(&FARM, &turbine(|_| 1.0)).alarms, []);
    let found = check(&FARM, &with_a_loss(50..70)).alarms;
    let alarm = only(&found);
    assert_eq!(
        (alarm.kind, alarm.signal.as_str()),
        (FaultKind::Shortfall, "turbine/power")
    );
    assert!(alarm.raised <= at_hour(55 * 24), "{alarm:?}");
    assert!(
        (at_hour(70 * 24)..at_hour(74 * 24)).contains(&alarm.end.unwrap()),
        "{alarm:?}"
    );

    let whole = turbine(|_| 1.0);
    let lost = 0.2 * whole.series[1].values[50 * 24..70 * 24].iter().sum::<f64>();
    let tally = alarm.tally.as_ref().unwrap();
    assert!(
        ((tally.expected - tally.measured) / lost - 1.0).abs() < 0.15,
        "{tally:?}, {lost}"
    );
    assert!(
        alarm.text().contains("% less than expected")
            && alarm.text().contains(" kWh missing in all"),
        "{}",
        alarm.text()
    );
}

#[test]
fn a_new_detector_carries_a_loss_on_until_it_ends() {
    let history = with_a_loss(50..70);
    let until = |day: usize| history.during(|time| time < at_hour(day * 24));
    let standing = check(&FARM, &until(66)).alarms.remove(0);
    let mut detector = Detector::new(&FARM, FalseAlarms::default());
    let index = detector.resume(&standing).unwrap();
    let rest = history.during(|time| time >= at_hour(66 * 24));
    detector.push(&FARM.schema().frame(&rest).unwrap());
    let alarm = &detector.alarms()[index];
    assert!(
        (at_hour(70 * 24)..at_hour(74 * 24)).contains(&alarm.end.unwrap()),
        "{alarm:?}"
    );
    assert!(alarm.tally.as_ref().unwrap().expected > standing.tally.unwrap().expected);
}

#[test]
fn a_machine_that_stops_in_good_wind_is_named_and_not_repaired() {
    let stop = 1200..1212;
    let history = turbine(|hour| f64::from(!stop.contains(&hour)));
    let found = check(&FARM, &history).alarms;
    let alarm = only(&found);
    assert_eq!(
        (alarm.kind, alarm.signal.as_str()),
        (FaultKind::Stopped, "turbine/power")
    );
    assert!(
        alarm.raised < at_hour(1206) && alarm.end == Some(at_hour(stop.end)),
        "{alarm:?}"
    );
    let repair = FARM
        .repair(&later(&history), Form::Whole, &Default::default())
        .unwrap();
    assert_eq!(repair.faults, []);
}

#[test]
fn weather_that_was_never_seen_raises_nothing_and_is_said() {
    let gale = |hour: usize| 0.01 * hour.saturating_sub(LEARNED + 100) as f64;
    let found = check(&FARM, &wind_farm(|_| 1.0, gale, |_| 0.0));
    assert_eq!(found.alarms, []);
    let is_said =
        |note: &String| note.contains("less closely") && note.contains("outside/wind_speed");
    assert!(found.notes.iter().any(is_said), "{:?}", found.notes);
}

#[test]
fn what_never_ran_before_is_named_while_it_runs() {
    let history = wind_farm(
        |_| 1.0,
        |_| 0.0,
        |hour| f64::from((1300..1310).contains(&hour)),
    );
    let found = check(&FARM, &history).alarms;
    let alarm = only(&found);
    assert_eq!(
        (alarm.kind, alarm.signal.as_str()),
        (FaultKind::Unprecedented, "spare/pump")
    );
    assert_eq!(
        (alarm.raised, alarm.end),
        (at_hour(1300), Some(at_hour(1310)))
    );
}

#[test]
fn a_fault_that_comes_back_every_day_is_one_alarm_that_stands_only_while_it_is_there() {
    let is_wrong = |row: usize| row < 5 * DAY && row % DAY < 20;
    let history = rooms::broken(0, |row, value| value + 4.0 * f64::from(is_wrong(row)));
    let found = TWIN
        .check(
            &rooms::between(&history, rooms::LEARNED..rooms::ROWS),
            FalseAlarms::default(),
        )
        .unwrap();
    let alarm = only(&found.alarms);
    assert_eq!((alarm.signal.as_str(), alarm.returns), (PROBE, 4));
    let stands = |row: usize| found.verdicts[FAULT + row - rooms::LEARNED].is_alarm;
    assert!(stands(2 * DAY + 10) && !stands(2 * DAY + 60));
    let kept = TWIN.without_faults(&history, [alarm]);
    let is_learned = |row: usize| kept.series[4].times.contains(&rooms::at_row(FAULT + row));
    assert!(!is_learned(2 * DAY + 10) && is_learned(2 * DAY + 60));
}

/// Supply air follows a heating valve that is commanded by the weather. From hour 1200 the valve is stuck open.
fn air_handler() -> History {
    let weather = wandering(3, HOURS, 12.0);
    let [scatter, hunting] = [4, 5].map(|seed| noise(seed, HOURS));
    let command = |hour: usize| match hour {
        1200.. => 0.0,
        _ => (0.4 - 0.1 * weather[hour] + 0.4 * (hunting[hour] - 0.5)).clamp(0.0, 1.0),
    };
    let opening = |hour: usize| if hour < 1200 { command(hour) } else { 1.0 };
    let supply = |hour: usize| 12.0 + weather[hour] + 25.0 * opening(hour) + 0.3 * scatter[hour];
    [
        column("outside/temperature", Some("°C"), |hour| {
            5.0 + 4.0 * weather[hour]
        }),
        column("ahu/heating_valve_command", None, command),
        column("ahu/supply_temperature", Some("°C"), supply),
    ]
    .into_iter()
    .collect()
}

#[test]
fn a_stuck_valve_is_a_fault_of_the_process_and_nothing_is_repaired() {
    let history = air_handler();
    let world = learned_from(&history);
    assert_eq!(world.role(1), Role::Command);
    let found = check(&world, &history).alarms;
    let alarm = only(&found);
    assert_eq!(
        (alarm.kind, alarm.signal.as_str()),
        (FaultKind::Process, "ahu/supply_temperature")
    );
    let text = alarm.text();
    assert!(
        text.contains(" K warmer than expected, with ahu/heating_valve_command at 0"),
        "{text}"
    );
    let repair = world
        .repair(&later(&history), Form::Whole, &Default::default())
        .unwrap();
    assert_eq!(repair.faults, []);
}

#[test]
fn a_history_with_fewer_decimals_is_no_fault() {
    let rounded = rooms::rooms(0, |_, _, value| value.round());
    assert_eq!(
        rooms::alarms(&TWIN, &rounded, rooms::LEARNED..rooms::ROWS),
        []
    );
}

#[test]
fn a_sensor_that_died_before_the_history_ended_does_not_teach_its_last_value() {
    let died = rooms::LEARNED - 3 * DAY;
    let last = rooms::healthy(0).series[4].values[died];
    let history = rooms::rooms(0, |row, sensor, value| {
        if sensor == 4 && row >= died {
            last
        } else {
            value
        }
    });
    let world = learn(&rooms::between(&history, 0..rooms::LEARNED));
    let notes = &world.schema().notes;
    assert!(
        notes
            .iter()
            .any(|note| note.contains("dead") && note.contains(PROBE)),
        "{notes:?}"
    );
    let found = rooms::alarms(&world, &history, rooms::LEARNED..rooms::LEARNED + DAY);
    assert_eq!(
        (only(&found).kind, found[0].signal.as_str()),
        (FaultKind::Stuck, PROBE)
    );
}

fn rule_alarms(history: &History, condition: &str, duration: Span) -> Vec<Alarm> {
    let rule = Rule::new("Mine", condition, duration).unwrap();
    let mut alarms = FARM
        .check_with_rules(&later(history), FalseAlarms::default(), &[rule])
        .unwrap()
        .alarms;
    alarms.retain(|alarm| alarm.kind == FaultKind::Rule);
    alarms
}

#[test]
fn a_rule_raises_an_alarm_once_it_has_held_and_a_missing_reading_changes_nothing() {
    let pump = |hour: usize| match hour {
        1305 => f64::NAN,
        1100..1102 | 1300..1310 => 7.0,
        _ => 0.0,
    };
    let history = wind_farm(|_| 1.0, |_| 0.0, pump);
    let found = rule_alarms(&history, "{spare/pump} > 2 * 3", Span::HOUR * 3);
    let alarm = only(&found);
    assert_eq!(
        (alarm.start, alarm.raised, alarm.end),
        (at_hour(1300), at_hour(1303), Some(at_hour(1310)))
    );
    assert_eq!(alarm.headline(), "Mine");
    assert!(alarm.text().contains("spare/pump at 7"), "{}", alarm.text());

    let starts = rule_alarms(&history, "{spare/pump} - {spare/pump}[-1] > 0", Span(0));
    assert_eq!(
        starts.iter().map(|alarm| alarm.raised).collect::<Vec<_>>(),
        [at_hour(1100), at_hour(1300)]
    );
    let mornings = rule_alarms(
        &history,
        "{spare/pump} > 9 or hour == 6 and weekday == 1",
        Span(0),
    );
    assert!(
        mornings.len() >= 5
            && mornings
                .array_windows()
                .all(|[a, b]| b.raised - a.raised == Span::DAY * 7)
    );
}

#[test]
fn a_wrong_rule_is_refused_with_its_name_and_the_cause() {
    for (condition, cause) in [
        ("{turbine/power}", "compares nothing"),
        ("power > 3", "in braces"),
        ("{turbine/power} = 3", "character 17"),
        ("1 < {turbine/power} < 3", "`and`"),
        ("hour > 3", "names no signal"),
        ("{turbine/powr} > 3", "turbine/power"),
        ("{turbine/power} == \"off\"", "has numbers"),
    ] {
        let rule = Rule::new("Mine", condition, Span(0));
        let error = rule
            .and_then(|rule| rule.signals_in(FARM.schema()))
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("`Mine`") && error.contains(cause),
            "{condition}: {error}"
        );
    }
}

#[test]
fn one_wild_reading_of_a_noisy_sensor_is_over_within_hours() {
    let history = rooms::broken(0, |row, value| if row == 0 { 85.0 } else { value });
    let found = rooms::alarms(&TWIN, &history, rooms::LEARNED..FAULT + DAY);
    assert!(
        only(&found).end.unwrap() < rooms::at_row(FAULT + 12),
        "{found:?}"
    );
}

#[test]
fn a_hub_whose_sensors_report_at_different_intervals_is_one_silence() {
    let outage = rooms::at_row(FAULT)..rooms::at_row(FAULT + DAY);
    let mut history = rooms::healthy(0);
    for (series, every) in history.series.iter_mut().zip([1, 1, 4, 4, 8, 1]) {
        series.recording = Recording::Changes;
        series.select(&(0..rooms::ROWS).step_by(every).collect::<Vec<_>>());
    }
    let world = learn(&rooms::between(&history, 0..rooms::LEARNED));
    let history = history.during(|time| !outage.contains(&time));
    let found = rooms::alarms(&world, &history, rooms::LEARNED..FAULT + 2 * DAY);
    let alarm = only(&found);
    assert_eq!((alarm.kind, alarm.neighbours.len()), (FaultKind::Silent, 5));
    assert!(alarm.end.is_some(), "{alarm:?}");
}
