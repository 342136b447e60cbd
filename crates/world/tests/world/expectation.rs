//! Sensors that stay dead, in systems that no straight line describes.

use gemelo_series::Progress;
use gemelo_world::Form;

use super::*;

const HOURS: usize = 3000;
const LEARNED_HOURS: usize = 2200;

fn filled(world: &World, history: &History, form: Form) -> Estimates {
    world.fill(history, form, &Progress::default()).unwrap()
}

#[test]
fn a_turbines_power_follows_its_curve_between_zero_and_its_rating_live_as_well() {
    let [east, north] = [1, 2].map(|seed| wandering(seed, HOURS, 12.0));
    let wind: Vec<f64> = east
        .iter()
        .zip(north)
        .map(|(east, north)| 6.0 * east.hypot(north))
        .collect();
    let curve = |wind: &f64| 3600.0 * ((wind - 3.0) / 9.0).clamp(0.0, 1.0).powi(2);
    let truth = History::from_iter([
        hourly("power_kw", wind.iter().map(curve)),
        hourly("wind_speed", wind.clone()),
    ]);
    let world = learn(&first_hours(&truth, LEARNED_HOURS));
    let dead = hiding(&truth, "power_kw", |row| row >= LEARNED_HOURS);
    for form in [Form::Whole, Form::Live] {
        let filled = filled(&world, &dead, form);
        let (error, inside) = judge(&filled, &truth, "power_kw");
        assert!(
            error < 80.0 && inside > 0.8,
            "{form:?}: error {error}, inside {inside}"
        );
        let power = filled.get("power_kw").unwrap();
        let mut ends = power.low[LEARNED_HOURS..]
            .iter()
            .chain(&power.high[LEARNED_HOURS..]);
        assert!(ends.all(|end| (0.0..=3600.0).contains(end)));
    }
    let accuracy = &world.accuracy()[0];
    assert!(accuracy.outage.unwrap().error < 0.4 * accuracy.outage_by_regression.unwrap());
}

#[test]
fn a_dead_meter_keeps_to_the_hours_of_the_week() {
    let weather = wandering(3, HOURS, 48.0);
    let is_open = |hour: usize| hour / 24 % 7 < 5 && (8..17).contains(&(hour % 24));
    let load =
        |(hour, weather): (usize, &f64)| 10.0 + f64::from(is_open(hour)) * (30.0 + 4.0 * weather);
    let truth = History::from_iter([
        hourly("load", weather.iter().enumerate().map(load)),
        hourly("outside/temperature", weather.clone()),
    ]);
    let world = learn(&first_hours(&truth, LEARNED_HOURS));
    let dead = hiding(&truth, "load", |row| row >= LEARNED_HOURS);
    let (error, _) = judge(&filled(&world, &dead, Form::Live), &truth, "load");
    assert!(error < 1.0, "{error}");
}

#[test]
fn a_laboratory_sample_is_estimated_between_its_readings() {
    let [feed, heat] = [4, 5].map(|seed| wandering(seed, HOURS, 6.0));
    let purity = |(feed, heat): (&f64, &f64)| 90.0 - feed + 2.0 * heat.tanh();
    let truth = History::from_iter([
        hourly("column/purity", feed.iter().zip(&heat).map(purity)),
        hourly("column/feed", feed.clone()),
        hourly("column/heat", heat.clone()),
    ]);
    let sampled = hiding(&truth, "column/purity", |row| row % 24 != 8);
    let world = learn(&first_hours(&sampled, LEARNED_HOURS));
    for form in [Form::Whole, Form::Live] {
        let (error, inside) = judge(&filled(&world, &sampled, form), &truth, "column/purity");
        assert!(
            error < 0.45 && inside > 0.75,
            "{form:?}: error {error}, inside {inside}"
        );
    }
}
