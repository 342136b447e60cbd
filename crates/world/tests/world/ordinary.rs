//! Ordinary histories that could mislead a twin.

use gemelo_series::Progress;
use gemelo_world::{Form, Origins};

use super::*;

const HOURS: usize = 24 * 40;

fn forecast_of(history: &History, name: &str, days: i64) -> Vec<f64> {
    let forecast = learn(history).forecast(history, Span::DAY * days, Origins::End);
    forecast.unwrap().get(name).unwrap().values.clone()
}

fn worst_error(values: &[f64], truth: impl Fn(usize) -> f64) -> f64 {
    let errors = values
        .iter()
        .zip(HOURS..)
        .map(|(value, hour)| (value - truth(hour)).abs());
    errors.fold(0.0, f64::max)
}

fn noisy(seed: u64, size: f64, truth: impl Fn(usize) -> f64) -> impl Iterator<Item = f64> {
    let draws = noise(seed, HOURS).into_iter().enumerate();
    draws.map(move |(hour, draw)| truth(hour) + size * (draw - 0.5))
}

#[test]
fn runs_of_an_error_value_leave_no_trace_in_the_forecast() {
    let room = |hour: usize| 20.0 + 2.0 * daily(hour);
    let is_wrong = |hour: usize| {
        [300..306, HOURS - 20..HOURS - 14]
            .iter()
            .any(|run| run.contains(&hour))
    };
    let read = |(hour, value): (usize, f64)| match (is_wrong(hour), is_wrong(hour + 1)) {
        (true, _) => 85.0,
        (false, true) => value.midpoint(85.0),
        _ => value,
    };
    let history = History::from_iter([hourly(
        "temperature",
        noisy(0, 0.1, room).enumerate().map(read),
    )]);
    let error = worst_error(&forecast_of(&history, "temperature", 1), room);
    assert!(error < 0.5, "{error}");
}

#[test]
fn a_copy_stands_in_exactly_and_narrows_no_interval_where_both_are_missing() {
    let air: Vec<f64> = wandering(1, HOURS, 30.0)
        .iter()
        .map(|value| 20.0 + value)
        .collect();
    let truth = History::from_iter([hourly("current", air.clone()), hourly("thermostat", air)]);
    let is_hidden = |hour: usize| hour % 80 >= 70;
    let fill = |history: &History| {
        learn(history)
            .fill(history, Form::Whole, &Progress::default())
            .unwrap()
    };
    let one = hiding(&truth, "current", is_hidden);
    assert!(judge(&fill(&one), &truth, "current").0 < 0.01);
    let (_, inside) = judge(
        &fill(&hiding(&one, "thermostat", is_hidden)),
        &truth,
        "current",
    );
    assert!(inside > 0.75, "{inside}");
}

#[test]
fn a_replaced_sensor_is_forecast_at_its_new_level() {
    let co2 = |hour: usize| 500.0 + 40.0 * daily(hour) + 150.0 * f64::from(hour > HOURS - 120);
    let history = History::from_iter([hourly("co2", noisy(2, 10.0, co2))]);
    let error = worst_error(&forecast_of(&history, "co2", 1), co2);
    assert!(error < 30.0, "{error}");
}

#[test]
fn a_replaced_meter_counts_on_at_the_same_rate_from_its_own_total() {
    let count = |total: &mut f64, (hour, used): (usize, f64)| {
        *total = if hour == HOURS - 60 {
            3.0
        } else {
            *total + used
        };
        Some(*total)
    };
    let used = noisy(3, 0.2, |hour| 1.0 + 0.5 * daily(hour)).enumerate();
    let totals: Vec<f64> = used.scan(48_000.0, count).collect();
    let last = totals[HOURS - 1];
    let forecast = forecast_of(&History::from_iter([hourly("energy", totals)]), "energy", 1);
    assert!(
        (forecast[23] - last - 24.0).abs() < 1.5,
        "{last} {forecast:?}"
    );
}

#[test]
fn a_logger_that_sleeps_at_night_is_forecast_to_make_nothing_then() {
    let made = |hour: usize| 3000.0 * daily(hour + 17).midpoint(daily(hour + 18));
    let mut series = hourly("pv_power", noisy(4, 40.0, made));
    (series.times, series.values) = series
        .times
        .iter()
        .zip(&series.values)
        .filter(|(_, value)| **value > 100.0)
        .unzip();
    let history = History::from_iter([series]);
    let forecast = learn(&history)
        .forecast(&history, Span::DAY, Origins::End)
        .unwrap();
    for (time, value) in forecast.times.iter().zip(&forecast.signals[0].values) {
        let hour = (*time - START).ratio(Span::HOUR) as usize;
        assert!(
            *value >= 0.0 && (value - made(hour).max(0.0)).abs() < 250.0,
            "{hour}: {value}"
        );
    }
}

#[test]
fn a_tank_that_runs_down_goes_on_falling_and_stops_at_zero() {
    let litres = |hour: usize| (1000.0 - hour as f64).max(0.0);
    let history = History::from_iter([hourly("oil_litres", noisy(5, 1.0, litres))]);
    let forecast = forecast_of(&history, "oil_litres", 4);
    assert!(forecast.iter().all(|value| *value >= 0.0), "{forecast:?}");
    let error = worst_error(&forecast, litres);
    assert!(error < 10.0, "{error}: {forecast:?}");
}

#[test]
fn rare_samples_with_a_spike_are_not_a_logger_that_sleeps() {
    let turbidity = |hour: usize| if hour == 400 { 90.0 } else { 3.0 + daily(hour) };
    let truth = History::from_iter([
        hourly("turbidity", noisy(6, 0.2, turbidity)),
        hourly("flow", noisy(7, 0.1, daily)),
    ]);
    let sampled = hiding(&truth, "turbidity", |hour| hour % 8 != 0);
    let filled = learn(&sampled)
        .fill(&sampled, Form::Whole, &Progress::default())
        .unwrap();
    let (error, _) = judge(&filled, &truth, "turbidity");
    assert!(error < 1.5, "{error}");
}
