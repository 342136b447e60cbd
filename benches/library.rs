//! Times the library on the simulated house, at a usual size and at ten times that. Run with `cargo bench`.
#![expect(
    clippy::unwrap_used,
    reason = "a benchmark may stop at the first failure"
)]

use divan::Bencher;
use divan::counter::ItemsCount;
use gemelo::house::{Diary, START};
use gemelo::{
    Choice, Config, Courses, Detector, Edit, FalseAlarms, Form, History, House, Origins, Plan,
    Profile, Progress, Series, Span, Twin,
};

const DAYS: [u32; 2] = [30, 300];

fn main() {
    divan::main();
}

fn learned(days: u32) -> (History, Twin) {
    let history = House::new(days, 7).history();
    let twin = Twin::learn(&history, &Config::default()).unwrap();
    (history, twin)
}

#[divan::bench(args = DAYS, sample_count = 10)]
fn read_csv(bencher: Bencher<'_, '_>, days: u32) {
    let folder = tempfile::tempdir().unwrap();
    let history = House::new(days, 7).history();
    let path = folder.path().join("house.csv");
    gemelo::write_history(&history, &path).unwrap();
    bencher
        .counter(ItemsCount::new(history.readings()))
        .bench(|| gemelo::read(&[&path], &Config::default()).unwrap());
}

#[divan::bench(args = DAYS, sample_count = 2)]
fn learn(bencher: Bencher<'_, '_>, days: u32) {
    let history = House::new(days, 7).history();
    bencher.bench(|| Twin::learn(&history, &Config::default()).unwrap());
}

#[divan::bench(args = DAYS, consts = [false, true], sample_count = 5)]
fn fill_a_dead_room<const LIVE: bool>(bencher: Bencher<'_, '_>, days: u32) {
    let (mut history, twin) = learned(days);
    history
        .series
        .retain(|series| !series.name.starts_with("kitchen/"));
    bencher.bench(|| {
        twin.world()
            .fill(
                &history,
                if LIVE { Form::Live } else { Form::Whole },
                &Progress::default(),
            )
            .unwrap()
    });
}

#[divan::bench(args = DAYS, sample_count = 10)]
fn forecast_a_day(bencher: Bencher<'_, '_>, days: u32) {
    let (history, twin) = learned(days);
    bencher.bench(|| {
        twin.world()
            .forecast(&history, Span::DAY, Origins::End)
            .unwrap()
    });
}

#[divan::bench(args = DAYS, sample_count = 10)]
fn whatif_for_six_hours(bencher: Bencher<'_, '_>, days: u32) {
    let (history, twin) = learned(days);
    let plan = Plan::Hold(vec![("living/heater".into(), "off".into())], Span::HOUR * 6);
    bencher.bench(|| twin.world().whatif(&history, &plan).unwrap());
}

/// Plans a second from one prepared state, each a day of the living room's set-point at another level.
#[divan::bench(args = [16, 64], sample_count = 20)]
fn simulate_plans_for_a_day(bencher: Bencher<'_, '_>, count: usize) {
    let (history, twin) = learned(DAYS[0]);
    let schema = twin.world().schema();
    let setpoint = schema.find("living/setpoint").unwrap();
    let wanted = [schema.find("living/temperature").unwrap()];
    let simulator = twin.simulator(&history, Span::DAY).unwrap();
    let rows = simulator.times().len();
    let plan = |number: usize| {
        let degrees = 17.0 + 5.0 * number as f64 / count as f64;
        vec![(setpoint, vec![degrees; rows])]
    };
    let plans: Vec<Courses> = (0..count).map(plan).collect();
    bencher
        .counter(ItemsCount::new(count))
        .bench(|| simulator.run(&plans, &wanted).unwrap());
}

#[divan::bench(args = DAYS, sample_count = 10)]
fn remove_a_room(bencher: Bencher<'_, '_>, days: u32) {
    let (_, twin) = learned(days);
    bencher.bench(|| {
        twin.edit(&[Edit::Remove("hall".into())], None, &Config::default())
            .unwrap()
    });
}

/// Rows a second through the detector, which runs on one core, for 132 signals from five houses.
#[divan::bench(args = DAYS, sample_count = 5)]
fn check_132_signals(bencher: Bencher<'_, '_>, days: u32) {
    let house = |seed: u64| {
        let all = House::new(days, seed).history().series.into_iter();
        all.map(move |series| Series {
            name: format!("{seed} {}", series.name),
            ..series
        })
    };
    let history: History = (0..5).flat_map(house).take(132).collect();
    let twin = Twin::learn(
        &history.during(|time| time < START + Span::DAY * 28),
        &Config::default(),
    )
    .unwrap();
    let frame = twin.world().schema().frame(&history).unwrap();
    bencher
        .counter(ItemsCount::new(frame.grid.rows))
        .bench(|| Detector::new(twin.world(), FalseAlarms::default()).push(&frame));
}

/// A home of 300 signals, 30 of them lights with two habits each. Both twins are learned.
#[divan::bench(args = [36, 365], sample_count = 1)]
fn learn_a_home_of_300_signals(bencher: Bencher<'_, '_>, days: i64) {
    let history = halls(days);
    bencher
        .counter(ItemsCount::new(history.readings()))
        .bench(|| Twin::learn(&history, &Config::default()).unwrap());
}

#[divan::bench(args = [36, 365], sample_count = 5)]
fn replay_60_habits(bencher: Bencher<'_, '_>, days: i64) {
    let history = halls(days);
    let twin = Twin::learn(&halls(20), &Config::default()).unwrap();
    let replay = || twin.behaviour().replay(&history, &Choice::Offered).unwrap();
    bencher
        .counter(ItemsCount::new(history.readings()))
        .bench(replay);
}

#[divan::bench(args = [Profile::Paper, Profile::Default], sample_count = 1)]
fn experiment_of_5000_runs(profile: Profile) {
    gemelo::experiment::repeat(5000, profile, 0, &Progress::default());
}

fn halls(days: i64) -> History {
    let mut diary = Diary::new(7);
    for room in 0..30 {
        let names = ["binary_sensor.#_motion", "sensor.#_illuminance", "light.#"]
            .map(|name| name.replace('#', &format!("room{room}")));
        diary.hall(START, days, names.each_ref().map(String::as_str));
        for (sensor, hour) in
            (0..7).flat_map(|sensor| (0..24 * days).map(move |hour| (sensor, hour)))
        {
            let time = START + Span::HOUR * hour + diary.seconds(0.0, 3600.0);
            let noise = diary.seconds(0.0, 0.5).ratio(Span::SECOND);
            let value = 20.0 + ((hour + sensor) as f64 * 0.26).sin() + noise;
            diary.note(
                time,
                &format!("sensor.room{room}_probe_{sensor}"),
                format!("{value:.1}"),
            );
        }
    }
    diary.history()
}
