//! Times the library on the simulated house, at a usual size and at ten times that. Run with `cargo bench`.
#![expect(clippy::unwrap_used, reason = "a benchmark may stop at the first failure")]

use divan::Bencher;
use divan::counter::ItemsCount;
use gemelo::{Config, Detector, Edit, FalseAlarms, Form, History, House, Origins, Plan, Progress, Series, Span, Twin};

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
    let (folder, history) = (tempfile::tempdir().unwrap(), House::new(days, 7).history());
    let path = folder.path().join("house.csv");
    gemelo::write_history(&history, &path).unwrap();
    bencher.counter(ItemsCount::new(history.readings())).bench(|| gemelo::read(&[&path], &Config::default()).unwrap());
}

#[divan::bench(args = DAYS, sample_count = 2)]
fn learn(bencher: Bencher<'_, '_>, days: u32) {
    let history = House::new(days, 7).history();
    bencher.bench(|| Twin::learn(&history, &Config::default()).unwrap());
}

#[divan::bench(args = DAYS, consts = [false, true], sample_count = 5)]
fn fill_a_dead_room<const LIVE: bool>(bencher: Bencher<'_, '_>, days: u32) {
    let (mut history, twin) = learned(days);
    history.series.retain(|series| !series.name.starts_with("kitchen/"));
    bencher.bench(|| {
        twin.world().fill(&history, if LIVE { Form::Live } else { Form::Whole }, &Progress::default()).unwrap()
    });
}

#[divan::bench(args = DAYS, sample_count = 10)]
fn forecast_a_day(bencher: Bencher<'_, '_>, days: u32) {
    let (history, twin) = learned(days);
    bencher.bench(|| twin.world().forecast(&history, Span::DAY, Origins::End).unwrap());
}

#[divan::bench(args = DAYS, sample_count = 10)]
fn whatif_for_six_hours(bencher: Bencher<'_, '_>, days: u32) {
    let (history, twin) = learned(days);
    let plan = Plan::Hold(vec![("living/heater".into(), "off".into())], Span::HOUR * 6);
    bencher.bench(|| twin.world().whatif(&history, &plan).unwrap());
}

#[divan::bench(args = DAYS, sample_count = 10)]
fn remove_a_room(bencher: Bencher<'_, '_>, days: u32) {
    let (_, twin) = learned(days);
    bencher.bench(|| twin.edit(&[Edit::Remove("hall".into())], None, &Config::default()).unwrap());
}

/// Rows a second through the detector, which runs on one core, for 132 signals from five houses.
#[divan::bench(args = DAYS, sample_count = 5)]
fn check_132_signals(bencher: Bencher<'_, '_>, days: u32) {
    let house = |seed: u64| {
        let all = House::new(days, seed).history().series.into_iter();
        all.map(move |series| Series { name: format!("{seed} {}", series.name), ..series })
    };
    let history: History = (0..5).flat_map(house).take(132).collect();
    let twin =
        Twin::learn(&history.during(|time| time < gemelo::house::START + Span::DAY * 28), &Config::default()).unwrap();
    let frame = twin.world().schema().frame(&history).unwrap();
    bencher
        .counter(ItemsCount::new(frame.grid.rows))
        .bench(|| Detector::new(twin.world(), FalseAlarms::default()).push(&frame));
}
