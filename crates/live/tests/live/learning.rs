//! The twin follows the system, and changes its mind only for the better.

use gemelo_live::Decision;
use gemelo_series::{History, Role, Series, Span};
use gemelo_twin::{Config, Twin};
use gemelo_world::{Candidate, Edit, FuseOptions};

use crate::rig::{Rig, Site};
use crate::rooms::{LEARNED, ROOMS, TWIN, day, history, hours, noise, temperature};

const NEW: &str = "porch/temperature";

#[tokio::test(flavor = "multi_thread")]
async fn signals_that_are_uploaded_later_for_the_same_days_are_learned_at_once() {
    let rig = Site::at(day(100)).start().await;
    for count in [2, 4, 6] {
        rig.upload(&history(&ROOMS[count - 2..count], day(0), day(20)))
            .await;
        assert_eq!(rig.signals(), ROOMS[..count], "{}", rig.live.learning());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_role_waits_for_a_signal_that_has_not_reported_yet() {
    let mut site = Site::at(day(100));
    for room in [ROOMS[0], ROOMS[3]] {
        site.config.roles.insert(room.into(), Role::Outside);
    }
    let rig = site.start().await;
    for (rooms, outside) in [(&ROOMS[..2], ROOMS[0]), (&ROOMS[2..4], ROOMS[3])] {
        rig.upload(&history(rooms, day(0), day(20))).await;
        let twin = rig.live.twin().unwrap();
        let signal = twin.world().schema().find(outside).unwrap();
        assert_eq!(twin.world().role(signal), Role::Outside);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_given_twin_gains_a_new_sensor_loses_a_removed_one_and_keeps_its_edit_and_its_formula() {
    let year = history(&ROOMS, day(0), day(200));
    let config = Config::default();
    let cut = Edit::Cut("attic".into(), "bath".into());
    let formula = Candidate::formula(
        "hall/temperature = a * {den/temperature} + b"
            .parse()
            .unwrap(),
    );
    let twin = Twin::learn(&year, &config)
        .unwrap()
        .edit(&[cut], None, &config)
        .unwrap();
    let twin = twin
        .fuse(&year, &mut [formula], &FuseOptions::default())
        .unwrap();
    let rig = Site::at(day(200)).with_twin(&twin).start().await;
    let system = [&ROOMS[..5], &[NEW]].concat();

    rig.live_with(Span::DAY * 14, &system, |_, value| Some(value))
        .await;
    assert_eq!(
        rig.signals(),
        [&ROOMS[..], &[NEW]].concat(),
        "{}",
        rig.live.learning()
    );
    assert!(
        rig.live.present().await[ROOMS[5]].estimated,
        "a dead sensor is stood in for"
    );

    rig.live_with(Span::DAY * 28, &system, |_, value| Some(value))
        .await;
    assert_eq!(rig.signals(), system);
    assert!(!rig.live.present().await.contains_key(ROOMS[5]));
    let twin = rig.live.twin().unwrap();
    assert_eq!(twin.world().fusion()[0].signal, "hall/temperature");
    assert!(
        twin.world()
            .changes()
            .iter()
            .any(|change| change.to_string() == "cut attic from bath")
    );
    assert_eq!(
        twin.world().grid().start,
        day(0) + Span::HOUR,
        "it still knows what the store never had"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sensor_that_has_left_ends_its_alarm_and_joins_again_when_it_returns() {
    let rig = Rig::of_rooms().await;
    rig.live_with_den(Span::DAY * 23, |_| None).await;
    assert!(!rig.signals().contains(&ROOMS[2].to_owned()));
    assert!(
        rig.alarms().len() == 1 && rig.alarms()[0].alarm.end.is_some(),
        "{:?}",
        rig.alarms()
    );
    rig.live_with_den(Span::HOUR * 3, Some).await;
    assert_eq!(rig.signals(), ROOMS);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sensor_whose_estimate_the_owner_has_asked_for_never_leaves() {
    let mut site = Site::at(day(LEARNED + 30)).with_twin(&TWIN);
    site.config.live.announce = Some(vec![ROOMS[5].into()]);
    let rig = site.start().await;
    rig.upload(&history(&ROOMS[..4], day(LEARNED), day(LEARNED + 30)))
        .await;
    assert_eq!(rig.signals(), [&ROOMS[..4], &ROOMS[5..]].concat());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_twin_of_three_days_gives_way_to_a_better_one() {
    let young = Twin::learn(&history(&ROOMS, day(0), day(3)), &Config::default()).unwrap();
    let rig = Site::at(day(30)).with_twin(&young).start().await;
    rig.upload(&history(&ROOMS, day(0), day(30))).await;
    assert!(
        rig.live.twin().unwrap().world().grid().end() > day(20),
        "{}",
        rig.live.learning()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_twin_that_is_worse_on_the_newest_readings_is_refused() {
    // For weeks the store has nonsense, which is all that a new twin could learn from.
    let reading = |room: &str, time| {
        if time < day(LEARNED + 46) {
            20.0 + 4.0 * noise(room, time)
        } else {
            temperature(room, time)
        }
    };
    let times = || hours(day(LEARNED), day(LEARNED + 60));
    let series =
        ROOMS.map(|room| Series::numbers(room, times().map(|time| (time, reading(room, time)))));
    // The detector does not look this far back, so no alarm keeps the nonsense out.
    let rig = Site::at(day(2000)).with_twin(&TWIN).start().await;
    rig.upload(&History::from_iter(series)).await;
    assert!(
        rig.live
            .learning()
            .starts_with("Kept the twin: on the latest readings"),
        "{}",
        rig.live.learning()
    );
    assert_eq!(rig.live.twin().unwrap().world(), TWIN.world());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fault_that_is_not_accepted_is_not_learned() {
    let rig = Rig::of_rooms().await;
    rig.live_with_den(Span::DAY, |value| Some(value + 5.0))
        .await;
    rig.live
        .decide(&rig.alarms()[0].id, Decision::Dismiss)
        .unwrap();
    rig.live_with(
        Span::DAY * 16,
        &[&ROOMS[..], &[NEW]].concat(),
        |room, value| Some(if room == ROOMS[2] { value + 5.0 } else { value }),
    )
    .await;
    let twin = rig.live.twin().unwrap();
    let schema = twin.world().schema();
    assert!(schema.find(NEW).is_ok() && schema.signals[schema.find(ROOMS[2]).unwrap()].high < 24.0);
    assert!(
        rig.alarms().len() == 1 && rig.alarms()[0].alarm.end.is_none(),
        "{:?}",
        rig.alarms()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plug_that_feeds_something_else_gives_one_alarm_and_is_learned_anew_once_that_is_accepted()
 {
    let times = || (0..26 * 144).map(|row| day(0) + Span::MINUTE * 10 * row);
    let fridge = |time| 3.0 * temperature("kitchen", time) + noise("fridge", time);
    let kettle = |time| {
        if noise("kettle", time) > 0.4 {
            2000.0
        } else {
            1.0 + 0.1 * noise("standby", time)
        }
    };
    let power = times().map(|time| {
        (
            time,
            if time < day(20) {
                fridge(time)
            } else {
                kettle(time)
            },
        )
    });
    let room = times().map(|time| (time, temperature("kitchen", time)));
    let history = History::from_iter([
        Series::numbers("plug/power", power),
        Series::numbers("kitchen/temperature", room),
    ]);
    let twin = Twin::learn(&history.during(|time| time < day(19)), &Config::default()).unwrap();
    let rig = Site::at(day(26)).with_twin(&twin).start().await;
    rig.upload(&history).await;
    let [only] = &rig.alarms()[..] else {
        panic!("{:?}", rig.alarms())
    };
    assert!(only.alarm.signal == "plug/power" && only.stands());

    rig.live.decide(&only.id, Decision::Accept).unwrap();
    rig.live.settle().await;
    let twin = rig.live.twin().unwrap();
    let schema = twin.world().schema();
    let plug = &schema.signals[schema.find("plug/power").unwrap()];
    assert!(plug.low < 2.0 && plug.high == 2000.0, "{plug:?}");
    assert!(
        rig.alarms().iter().all(|notice| notice.alarm.end.is_some()),
        "{:?}",
        rig.alarms()
    );
}
