use gemelo_world::{Alarm, Detector, FalseAlarms, FaultKind};

use super::rooms::*;
use super::*;

fn detector_after(history: &History, rows: std::ops::Range<usize>) -> Detector<'static> {
    let mut detector = Detector::new(&TWIN, FalseAlarms::default());
    push(&mut detector, history, rows);
    detector
}

#[test]
fn a_second_fault_ends_the_first_alarm_and_raises_another() {
    let frozen = healthy(0).series[4].values[FAULT + DAY] + 2.0;
    let seconds: [(FaultKind, &dyn Fn(f64) -> f64); 3] = [
        (FaultKind::Silent, &|_| f64::NAN),
        (FaultKind::Stuck, &|_| frozen),
        (FaultKind::Jump, &|value| value + 25.0),
    ];
    for (kind, second) in seconds {
        let history = broken(0, |row, value| {
            if row < DAY {
                value + 2.0
            } else {
                second(value)
            }
        });
        let detector = detector_after(&history, LEARNED..FAULT + 3 * DAY);
        let [first, second] = detector.alarms() else {
            panic!("{kind}: {:#?}", detector.alarms())
        };
        assert!(
            first.kind == FaultKind::Jump && first.end.is_some() && second.end.is_none(),
            "{first:?}"
        );
        assert_eq!(
            (second.signal.as_str(), second.kind, second.start),
            (PROBE, kind, at_row(FAULT + DAY))
        );
    }
}

#[test]
fn a_drift_that_goes_on_growing_is_one_alarm() {
    assert_eq!(
        alarms(
            &TWIN,
            &broken(0, |row, value| value + 0.05 * row as f64),
            LEARNED..ROWS
        )
        .len(),
        1
    );
}

#[test]
fn a_gross_fault_under_a_change_in_the_process_has_its_own_alarm() {
    let apart = [0.0, 0.0, 0.0, 1.0, -1.0, 2.0];
    let history = rooms(0, |row, sensor, value| match row {
        ..FAULT => value,
        _ if sensor == 4 && row >= FAULT + DAY => value + 25.0,
        _ => value + apart[sensor],
    });
    let found = alarms(&TWIN, &history, LEARNED..FAULT + 2 * DAY);
    let is_gross = |alarm: &Alarm| {
        alarm.signal == PROBE && alarm.start == at_row(FAULT + DAY) && alarm.end.is_none()
    };
    assert!(
        found[0].kind == FaultKind::Process && found.iter().any(is_gross),
        "{found:#?}"
    );
}

#[test]
fn an_alarm_is_final_a_week_after_its_last_return_and_then_never_changes() {
    let is_wrong = |row: usize| row % 60 < 20 && !(180..9 * DAY).contains(&row);
    let history = broken(0, |row, value| value + 2.0 * f64::from(is_wrong(row)));
    let mut detector = detector_after(&history, LEARNED..FAULT + 8 * DAY);
    let first = detector.alarms()[0].clone();
    assert!(first.returns == 2 && !detector.is_final(0), "{first:?}");
    push(&mut detector, &history, FAULT + 8 * DAY..FAULT + 10 * DAY);
    assert!(detector.is_final(0) && !detector.is_final(1));
    assert!(
        matches!(detector.alarms(), [same, _] if *same == first),
        "{:#?}",
        detector.alarms()
    );
}

#[test]
fn a_resumed_offset_stands_until_the_sensor_recovers() {
    let history = broken(0, |row, value| {
        value + if row < 10 * DAY { 0.4 } else { 0.0 }
    });
    let alarm = alarms(&TWIN, &history, LEARNED..FAULT + DAY).remove(0);
    let mut detector = detector_after(&history, FAULT + 5 * DAY - 12..FAULT + 5 * DAY);
    assert_eq!(detector.resume(&alarm), Some(0));
    assert_eq!(detector.resume(&alarm), None);
    assert_eq!(
        detector.resume(&Alarm {
            signal: "attic/t".into(),
            ..alarm.clone()
        }),
        None
    );
    push(&mut detector, &history, FAULT + 5 * DAY..FAULT + 10 * DAY);
    assert_eq!(detector.alarms(), [alarm]);
    push(&mut detector, &history, FAULT + 10 * DAY..FAULT + 11 * DAY);
    assert!(
        detector.alarms()[0].end.is_some() && detector.alarms().len() == 1,
        "{:#?}",
        detector.alarms()
    );
}

#[test]
fn a_resumed_silence_ends_when_its_last_signal_speaks() {
    let back = [FAULT, FAULT, FAULT, FAULT + 3 * DAY, FAULT + 4 * DAY, FAULT];
    let history = rooms(0, |row, sensor, value| {
        if (FAULT..back[sensor]).contains(&row) {
            f64::NAN
        } else {
            value
        }
    });
    let alarm = alarms(&TWIN, &history, LEARNED..FAULT + DAY).remove(0);
    let mut detector = detector_after(&history, FAULT + DAY..FAULT + 2 * DAY);
    assert_eq!(detector.resume(&alarm), Some(0));
    push(&mut detector, &history, FAULT + 2 * DAY..FAULT + 5 * DAY);
    assert_eq!(
        detector.alarms(),
        [Alarm {
            end: Some(at_row(FAULT + 4 * DAY)),
            ..alarm
        }]
    );
}
