//! An alarm is one record, and a decision applies to that record alone.

use gemelo_live::{Decision, Notice};
use gemelo_series::{History, Series, Span, Time};
use gemelo_twin::{Config, Twin};
use gemelo_world::{FaultKind, Rule};

use crate::rig::{Rig, Site};
use crate::rooms::{LEARNED, ROOMS, TWIN, day, history};

const DEN: &str = ROOMS[2];

/// The den's thermometer has read 2 K high for a day, and the owner has decided on that.
async fn after_an_offset(decision: Decision) -> (Rig, Notice) {
    let rig = Rig::of_rooms().await;
    rig.live_with_den(Span::DAY, Some).await;
    rig.live_with_den(Span::DAY, |value| Some(value + 2.0))
        .await;
    let [offset] = &rig.alarms()[..] else {
        panic!("{:?}", rig.alarms())
    };
    assert_eq!(offset.alarm.signal, DEN);
    assert!(rig.live.decide(&offset.id, decision).unwrap());
    rig.live.settle().await;
    let offset = offset.clone();
    (rig, offset)
}

#[tokio::test(flavor = "multi_thread")]
async fn an_accepted_offset_ends_its_alarm_raises_no_other_and_keeps_the_sensor() {
    let (mut rig, _) = after_an_offset(Decision::Accept).await;
    assert_eq!(rig.alarms()[0].alarm.end, Some(rig.now()));
    rig.restart().await;
    rig.live_with_den(Span::DAY * 16, |value| Some(value + 2.0))
        .await;
    assert_eq!(rig.alarms().len(), 1, "{:?}", rig.alarms());
    assert_eq!(rig.signals(), ROOMS);
    assert!(
        rig.live.learning().contains("the new one's error is 0."),
        "{}",
        rig.live.learning()
    );

    rig.live_with_den(Span::HOUR * 3, |_| None).await;
    let estimate: f64 = rig.live.present().await[DEN]
        .value
        .to_string()
        .parse()
        .unwrap();
    assert!(
        (estimate - crate::rooms::temperature(DEN, rig.now()) - 2.0).abs() < 0.3,
        "{estimate}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_gross_fault_after_an_accepted_or_a_dismissed_offset_is_a_new_alarm() {
    for decision in [Decision::Accept, Decision::Dismiss] {
        let (rig, offset) = after_an_offset(decision).await;
        rig.live_with_den(Span::DAY * 2, |value| Some(value + 2.0))
            .await;
        let broke = rig.now();
        rig.live_with_den(Span::HOUR * 8, |value| Some(value + 25.0))
            .await;
        let [first, second] = &rig.alarms()[..] else {
            panic!("{decision:?}: {:?}", rig.alarms())
        };
        assert!(
            first.id == offset.id && first.alarm.end.is_some(),
            "{first:?}"
        );
        assert!(
            second.stands() && second.alarm.signal == DEN && second.alarm.start >= broke,
            "{second:?}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dismissed_silence_ends_and_a_second_one_is_raised() {
    let mut rig = Rig::of_rooms().await;
    rig.live_with_den(Span::DAY, |_| None).await;
    rig.live
        .decide(&rig.alarms()[0].id, Decision::Dismiss)
        .unwrap();
    rig.restart().await;
    rig.live_with_den(Span::DAY * 3, Some).await;
    rig.live_with_den(Span::DAY, |_| None).await;
    let [first, second] = &rig.alarms()[..] else {
        panic!("{:?}", rig.alarms())
    };
    assert_eq!(first.alarm.end, Some(day(LEARNED + 1) + Span::HOUR));
    assert!(second.stands() && second.alarm.kind == FaultKind::Silent);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_faults_of_one_sensor_keep_their_records_through_restarts() {
    let mut rig = Rig::of_rooms().await;
    rig.live_with_den(Span::DAY, |value| Some(value + 3.0))
        .await;
    rig.live_with_den(Span::DAY * 2, Some).await;
    rig.live_with_den(Span::DAY * 2, |_| Some(35.0)).await;
    let before = rig.alarms();
    assert!(
        before.len() == 2 && before[0].alarm.end.is_some() && before[1].stands(),
        "{before:?}"
    );
    for _ in 0..2 {
        rig.restart().await;
        rig.live_with_den(Span::HOUR * 2, |_| Some(35.0)).await;
        assert_eq!(rig.alarms(), before);
    }
    rig.live_with_den(Span::DAY * 2, Some).await;
    assert!(
        rig.alarms().len() == 2 && rig.alarms()[1].alarm.end.is_some(),
        "{:?}",
        rig.alarms()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_alarm_that_is_older_than_a_new_detector_can_see_still_gets_its_end() {
    let mut rig = Rig::of_rooms().await;
    rig.live_with_den(Span::DAY, |value| Some(value + 3.0))
        .await;
    rig.live.stop().await;
    rig.site.clock.advance(Span::DAY * 330);
    rig.restart().await;
    rig.live_with_den(Span::DAY * 2, Some).await;
    assert!(
        rig.alarms().iter().all(|notice| notice.alarm.end.is_some()),
        "{:?}",
        rig.alarms()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_shorter_time_between_false_alarms_makes_the_live_twin_more_sensitive() {
    let mut raised = Vec::new();
    for every in [Span::DAY * 3650, Span::MINUTE] {
        let mut site = Site::at(day(LEARNED + 6)).with_twin(&TWIN);
        site.config.live.false_alarm_every = Some(every);
        let rig = site.start().await;
        let mut readings = history(&ROOMS, day(0), day(LEARNED + 6));
        let den = &mut readings.series[2].values;
        let first = den.len() - 6 * 24;
        for (hour, value) in den[first..].iter_mut().enumerate() {
            *value += 0.01 * hour as f64;
        }
        rig.upload(&readings).await;
        raised.push(rig.alarms()[0].alarm.raised);
    }
    assert!(raised[1] < raised[0], "{raised:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sensor_that_turns_out_to_have_died_with_a_dismissed_one_gets_an_alarm_of_its_own() {
    let mut past = history(&ROOMS, day(0), day(LEARNED));
    // The attic's often pauses for ten hours, so it is missed later than the den's.
    let attic = &mut past.series[0];
    attic.select(
        &(0..attic.times.len())
            .filter(|hour| hour % 100 >= 10)
            .collect::<Vec<_>>(),
    );
    let twin = gemelo_twin::Twin::learn(&past, &gemelo_twin::Config::default()).unwrap();
    let rig = Site::at(day(LEARNED)).with_twin(&twin).start().await;
    rig.upload(&past).await;
    let without_both = |room: &str, value| (![ROOMS[0], DEN].contains(&room)).then_some(value);
    rig.live_with(Span::HOUR * 18, &ROOMS, without_both).await;
    rig.live
        .decide(&rig.alarms()[0].id, Decision::Dismiss)
        .unwrap();
    rig.live_with(Span::DAY, &ROOMS, without_both).await;
    let [first, second] = &rig.alarms()[..] else {
        panic!("{:?}", rig.alarms())
    };
    assert!(first.alarm.signal == DEN && first.alarm.neighbours.is_empty());
    assert!(second.alarm.signal == ROOMS[0] && second.stands());
    rig.live_with_den(Span::DAY, Some).await;
    assert!(rig.alarms().iter().all(|notice| notice.alarm.end.is_some()));
}

/// Thermometers that report each minute, so that a new detector's rows reach back only days, and a lamp's changes.
fn by_the_minute(den_until: i64, others_until: i64) -> History {
    let thermometer = |name: &str, until: i64, offset: f64| {
        let readings = (0..until * 1440).map(|minute| {
            let wave = (minute as f64 * std::f64::consts::TAU / 1440.0).sin();
            let noise = (minute as f64 * minute as f64 * offset).sin();
            (day(0) + Span::MINUTE * minute, offset + wave + 0.05 * noise)
        });
        Series::numbers(name, readings)
    };
    let switchings = (0..others_until * 12).map(|turn| {
        let minute = turn * 120 + turn * turn % 97;
        (day(0) + Span::MINUTE * minute, (turn % 2) as f64)
    });
    [
        thermometer(ROOMS[0], others_until, 18.3),
        thermometer(ROOMS[1], others_until, 20.7),
        thermometer(DEN, den_until, 21.9),
        Series::numbers("hall/lamp", switchings),
    ]
    .into_iter()
    .collect()
}

async fn alarms_after_uploading(history: &History, now: Time) -> Vec<Notice> {
    let twin = Twin::learn(&by_the_minute(3, 3), &Config::default()).unwrap();
    let rig = Site::at(now).with_twin(&twin).start().await;
    rig.upload(history).await;
    rig.wait(Span::MINUTE).await;
    rig.alarms()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sensor_that_died_before_a_new_detectors_first_row_is_silent_since_it_died() {
    let alarms = alarms_after_uploading(&by_the_minute(3, 10), day(10)).await;
    let silence = alarms
        .iter()
        .find(|notice| notice.alarm.signal == DEN)
        .unwrap();
    assert!(silence.stands() && silence.alarm.kind == FaultKind::Silent);
    assert_eq!(silence.alarm.start, day(3));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_months_between_an_old_history_and_today_are_no_silence() {
    let alarms = alarms_after_uploading(&by_the_minute(3, 3), day(300)).await;
    assert!(alarms.is_empty(), "{alarms:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fault_that_returns_is_one_record_through_restarts() {
    let mut rig = Rig::of_rooms().await;
    rig.live_with_den(Span::DAY, Some).await;
    for returns in 0..3 {
        rig.live_with_den(Span::HOUR * 5, |value| Some(value + 8.0))
            .await;
        let [notice] = &rig.alarms()[..] else {
            panic!("{:?}", rig.alarms())
        };
        assert!(
            notice.stands() && notice.alarm.returns == returns,
            "{notice:?}"
        );
        rig.live_with_den(Span::HOUR * 19, Some).await;
        assert!(rig.alarms()[0].alarm.end.is_some(), "{:?}", rig.alarms());
        if returns == 1 {
            rig.restart().await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_owners_rule_raises_a_record_that_outlasts_a_restart_and_ends() {
    let mut rig = Rig::of_rooms().await;
    let rule = |name: &str, signal: &str| {
        Rule::new(name, &format!("{{{signal}}} > 30"), Span::HOUR).unwrap()
    };
    rig.site.config.rules = vec![rule("Too warm", DEN), rule("Not yet", "sauna/damp")];
    rig.restart().await;
    rig.live_with_den(Span::HOUR * 4, |value| Some(value + 20.0))
        .await;
    rig.restart().await;
    rig.live_with_den(Span::HOUR * 2, |value| Some(value + 20.0))
        .await;
    let of_rules = |rig: &Rig| -> Vec<Notice> {
        rig.alarms()
            .into_iter()
            .filter(|notice| notice.alarm.kind == FaultKind::Rule)
            .collect()
    };
    let [notice] = &of_rules(&rig)[..] else {
        panic!("{:?}", rig.alarms())
    };
    assert!(
        notice.stands() && notice.alarm.headline() == "Too warm",
        "{notice:?}"
    );
    assert!(rig.problem("rules").unwrap().contains("Not yet"));
    rig.live_with_den(Span::HOUR * 2, Some).await;
    assert!(matches!(&of_rules(&rig)[..], [notice] if notice.alarm.end.is_some()));
}
