use gemelo_series::Grid;
use gemelo_world::{Alarm, Detector, FalseAlarms, FaultKind};

use super::*;

const ROWS: usize = 4000;
const LEARNED: usize = 3000;

/// Six thermometers in two halls that share their weather, with `fault` applied to each row, sensor and value.
fn halls(fault: impl Fn(usize, usize, f64) -> f64) -> History {
    let wander = |value: &mut f64, draw: &f64| {
        *value = 0.97 * *value + draw - 0.5;
        Some(*value)
    };
    let weather: Vec<f64> = noise(0, ROWS).iter().scan(0.0, wander).collect();
    let sensor = |at: usize| {
        let values = weather
            .iter()
            .zip(noise(1 + at as u64, ROWS))
            .enumerate()
            .map(|(row, (weather, own))| fault(row, at, 15.0 + weather + 0.2 * own));
        Series {
            unit: Some("°C".into()),
            recording: gemelo_series::Recording::Table,
            ..hourly(&format!("hall{}/t{}", at / 3, at % 3), values)
        }
    };
    (0..6).map(sensor).collect()
}

fn at_row(row: usize) -> Time {
    START + Span::HOUR * row as i64
}

fn learned_from(history: &History) -> World {
    learn(&history.during(|time| time < at_row(LEARNED)))
}

static HALLS: LazyLock<World> = LazyLock::new(|| learned_from(&halls(|_, _, value| value)));

fn alarms(world: &World, history: &History) -> Vec<Alarm> {
    world
        .check(
            &history.during(|time| time >= at_row(LEARNED)),
            FalseAlarms::default(),
        )
        .unwrap()
        .alarms
}

/// Sensor 4 is broken in rows 3500 to 3559.
fn broken(fault: impl Fn(usize, f64) -> f64) -> History {
    halls(|row, sensor, value| {
        if sensor == 4 && (3500..3560).contains(&row) {
            fault(row - 3500, value)
        } else {
            value
        }
    })
}

#[test]
fn each_kind_of_fault_is_one_alarm_that_names_its_sensor_and_ends() {
    let scatter = noise(9, 60);
    let frozen = halls(|_, _, value| value).series[4].values[3500];
    for (kind, history) in [
        (FaultKind::Jump, broken(|_, value| value + 1.5)),
        (
            FaultKind::Drift,
            broken(|row, value| value + 0.04 * row as f64),
        ),
        (
            FaultKind::Noise,
            broken(|row, value| value + 3.0 * (scatter[row] - 0.5)),
        ),
        (FaultKind::Stuck, broken(|_, _| frozen)),
        (FaultKind::Silent, broken(|_, _| f64::NAN)),
    ] {
        let found = alarms(&HALLS, &history);
        let [alarm] = &found[..] else {
            panic!("{kind}: {found:#?}")
        };
        assert_eq!(
            (alarm.signal.as_str(), alarm.kind, alarm.unit.as_deref()),
            ("hall1/t1", kind, Some("°C"))
        );
        assert!(
            (at_row(3498)..at_row(3510)).contains(&alarm.start) && alarm.raised < at_row(3525),
            "{alarm:?}"
        );
        assert!(
            (at_row(3560)..at_row(3600)).contains(&alarm.end.unwrap()),
            "{alarm:?}"
        );
    }
}

#[test]
fn an_alarm_sets_the_expected_value_beside_the_measured_one() {
    let alarm = &alarms(&HALLS, &broken(|_, value| value + 1.5))[0];
    assert!(
        (alarm.measured.unwrap() - alarm.expected - 1.5).abs() < 0.3 && alarm.neighbours.len() == 3,
        "{alarm:?}"
    );
}

#[test]
fn several_signals_that_part_ways_are_a_change_in_the_process() {
    let found = alarms(
        &HALLS,
        &halls(|row, sensor, value| {
            value
                + if row >= 3500 {
                    [1.0, -1.0, 2.0, 0.0, 0.0, 0.0][sensor]
                } else {
                    0.0
                }
        }),
    );
    assert_eq!(
        (
            found[0].kind,
            found[0].entity.as_str(),
            found[0].end,
            found.len()
        ),
        (FaultKind::Process, "hall0", None, 1),
        "{found:#?}"
    );
}

#[test]
fn a_hub_that_goes_silent_is_one_alarm() {
    let found = alarms(
        &HALLS,
        &halls(|row, _, value| {
            if (3500..3560).contains(&row) {
                f64::NAN
            } else {
                value
            }
        }),
    );
    assert_eq!(
        (found.len(), found[0].kind, found[0].neighbours.len()),
        (1, FaultKind::Silent, 5)
    );
}

#[test]
fn sensors_that_froze_together_are_trusted_again_once_they_move() {
    let healthy = halls(|_, _, value| value);
    let found = alarms(
        &HALLS,
        &halls(|row, sensor, value| {
            if (3500..3600).contains(&row) {
                healthy.series[sensor].values[3500]
            } else {
                value
            }
        }),
    );
    let has_ended = |alarm: &Alarm| {
        alarm.kind == FaultKind::Stuck && alarm.end.is_some_and(|end| end < at_row(3610))
    };
    assert!(
        found.len() == 1 && found[0].involved.len() == 5 && found.iter().all(has_ended),
        "{found:#?}"
    );
}

#[test]
fn a_stuck_sensor_that_moves_again_but_reads_wrong_keeps_its_alarm() {
    let frozen = halls(|_, _, value| value).series[4].values[3500];
    let fault = |row: usize, value: f64| if row < 3600 { frozen } else { value + 3.0 };
    let found = alarms(
        &HALLS,
        &halls(|row, sensor, value| {
            if sensor == 4 && row >= 3500 {
                fault(row, value)
            } else {
                value
            }
        }),
    );
    assert!(
        matches!(&found[..], [only] if only.signal == "hall1/t1" && only.end.is_none()),
        "{found:#?}"
    );
}

#[test]
fn a_wind_that_swings_around_north_is_not_stuck() {
    let turns = noise(7, ROWS).into_iter().enumerate();
    let wind = turns.map(|(row, draw)| {
        if row < 3500 {
            (16.0 * draw).floor() * 22.5
        } else {
            [45.0, 315.0][row % 2]
        }
    });
    let mut history = halls(|_, _, value| value);
    history.series.push(hourly("roof/wind direction", wind));
    assert!(
        alarms(&learned_from(&history), &history)
            .iter()
            .all(|alarm| alarm.kind != FaultKind::Stuck)
    );
}

#[test]
fn a_season_that_the_history_never_saw_is_no_fault() {
    assert_eq!(
        alarms(
            &HALLS,
            &halls(|row, _, value| value + 0.01 * row.saturating_sub(LEARNED) as f64)
        ),
        []
    );
}

#[test]
fn faults_inside_the_history_do_not_blind_it() {
    let spoiled = halls(|row, sensor, value| {
        value
            + if sensor == 4 && (row == 400 || (1500..1540).contains(&row)) {
                8.0
            } else {
                0.0
            }
    });
    assert_eq!(
        alarms(&learned_from(&spoiled), &broken(|_, value| value + 1.0))[0].signal,
        "hall1/t1"
    );
}

#[test]
fn switches_that_are_silent_for_hours_raise_nothing_and_the_house_keeps_to_its_rate() {
    let found = WORLD
        .check(&TRUTH.during(|time| time > NOW), FalseAlarms::default())
        .unwrap()
        .alarms;
    assert!(
        found.len() <= 1
            && found
                .iter()
                .all(|alarm| !matches!(alarm.kind, FaultKind::Silent | FaultKind::Stuck)),
        "{found:?}"
    );
}

#[test]
fn the_tolerated_rate_holds_and_a_higher_one_finds_smaller_faults() {
    let count = |history: &History, hours: i64| {
        HALLS
            .check(
                &history.during(|time| time >= at_row(LEARNED)),
                FalseAlarms(Span::HOUR * hours),
            )
            .unwrap()
            .alarms
            .len()
    };
    assert!(count(&halls(|_, _, value| value), 100) <= 10);
    let faint: Vec<History> = (1..8)
        .map(|size| broken(|_, value| value + 0.06 * f64::from(size)))
        .collect();
    let found = |hours: i64| {
        faint
            .iter()
            .filter(|history| count(history, hours) > 0)
            .count()
    };
    assert!(found(100) > found(800_000));
}

#[test]
fn a_slow_drift_stands_across_an_update_until_it_is_accepted() {
    let drifting = halls(|row, sensor, value| {
        value
            + if sensor == 4 {
                (0.004 * row.saturating_sub(3100) as f64).min(1.6)
            } else {
                0.0
            }
    });
    let is_standing = |world: &World| {
        let found = world
            .check(
                &drifting.during(|time| time >= at_row(3700)),
                FalseAlarms::default(),
            )
            .unwrap()
            .alarms;
        found
            .iter()
            .any(|alarm| alarm.signal == "hall1/t1" && alarm.end.is_none())
    };
    let newer = drifting.during(|time| time >= at_row(LEARNED));
    assert!(is_standing(&HALLS));
    for history in [&newer, &drifting] {
        assert!(is_standing(
            &HALLS.update(history, &LearnOptions::default()).unwrap().0
        ));
        assert!(!is_standing(
            &HALLS
                .update(
                    history,
                    &LearnOptions {
                        accepts_faults: true,
                        ..LearnOptions::default()
                    }
                )
                .unwrap()
                .0
        ));
    }
}

#[test]
fn row_by_row_gives_the_same_as_all_at_once() {
    let history =
        broken(|_, value| value + 1.5).during(|time| (at_row(3400)..at_row(3600)).contains(&time));
    let whole = HALLS.check(&history, FalseAlarms::default()).unwrap();
    let mut detector = Detector::new(&HALLS, FalseAlarms::default());
    let one = |start: &Time| {
        detector.push(&HALLS.schema().frame_on(
            &history,
            Grid {
                start: *start,
                step: Span::HOUR,
                rows: 1,
            },
        ))
    };
    assert_eq!(
        whole.times.iter().flat_map(one).collect::<Vec<_>>(),
        whole.verdicts
    );
    assert_eq!(detector.alarms(), whole.alarms);
}
