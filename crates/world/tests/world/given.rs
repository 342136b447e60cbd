//! What is known ahead, and the one future in which nothing is done.

use gemelo_world::{Origins, Plan};

use super::*;

const HOURS: usize = 24 * 70;
const LEARNED_HOURS: usize = 24 * 56;

/// The sun under clouds that change from day to day.
fn sun() -> Vec<f64> {
    let clouds = noise(1, HOURS / 24);
    let at = |hour: usize| 900.0 * daily(hour).max(0.0) * (0.1 + 0.9 * clouds[hour / 24]);
    (0..HOURS).map(at).collect()
}

/// The errors of a roof's day ahead, alone and with the future of the `known` signal.
fn errors_of_the_roof(known: Series, options: &LearnOptions) -> [f64; 2] {
    let roof = hourly("roof/power", sun().iter().map(|sun| 5.0 * sun));
    let truth = History::from_iter([known.clone(), roof]);
    let world = World::learn(&first_hours(&truth, LEARNED_HOURS), options)
        .unwrap()
        .0;
    let origins = Origins::Rolling(START + Span::HOUR * (LEARNED_HOURS as i64 - 1), Span::DAY);
    [History::default(), History::from_iter([known])].map(|given| {
        let forecast = world
            .forecast_given(&truth, Span::DAY, origins, &given)
            .unwrap();
        judge(&forecast, &truth, "roof/power").0
    })
}

#[test]
fn tomorrows_sun_removes_most_of_a_roofs_error() {
    let known = hourly("outside/irradiance", sun());
    let [alone, given] = errors_of_the_roof(known, &LearnOptions::default());
    assert!(given < 0.2 * alone, "{given} against {alone}");
}

#[test]
fn a_logged_forecast_is_used_with_its_bias_taken_out() {
    let misses = noise(2, HOURS / 24);
    let promised = |(hour, sun): (usize, f64)| 5.0 * sun * (1.4 + 0.3 * misses[hour / 24]);
    let known = hourly("roof/promised", sun().into_iter().enumerate().map(promised));
    let options = LearnOptions {
        inputs: vec!["roof/promised".into()],
        ..LearnOptions::default()
    };
    let [alone, given] = errors_of_the_roof(known, &options);
    assert!(given < 0.3 * alone, "{given} against {alone}");
}

#[test]
fn what_the_system_drives_cannot_be_given() {
    let given = History::from_iter([TRUTH.get("hall/temperature").unwrap().clone()]);
    let refusal = WORLD.forecast_given(&PAST, Span::DAY, Origins::End, &given);
    let refusal = refusal.unwrap_err().to_string();
    assert!(
        refusal.contains("hall/temperature") && refusal.contains("whatif"),
        "{refusal}"
    );
}

#[test]
fn the_baseline_of_a_plan_is_the_forecast_with_the_same_weather() {
    let weather = History::from_iter([TRUTH.get("outside/temperature").unwrap().clone()]);
    let plan = Plan::Hold(vec![("living/heater".into(), "off".into())], Span::DAY);
    for given in [History::default(), weather] {
        let forecast = WORLD
            .forecast_given(&PAST, Span::DAY, Origins::End, &given)
            .unwrap();
        let answer = WORLD.whatif_given(&PAST, &plan, &given).unwrap();
        for (forecast, planned) in forecast.signals.iter().zip(&answer.estimates.signals) {
            assert_eq!(forecast.values, planned.baseline, "{}", forecast.name);
        }
    }
}

#[test]
fn a_forecast_of_many_days_makes_no_step_that_a_room_never_makes() {
    let largest_step = |values: &[f64]| {
        let steps = values.windows(2).map(|pair| (pair[1] - pair[0]).abs());
        steps.fold(0.0, f64::max)
    };
    let forecast = WORLD.forecast(&PAST, Span::DAY * 9, Origins::End).unwrap();
    for name in [
        "living/temperature",
        "hall/temperature",
        "outside/temperature",
    ] {
        let made = largest_step(&PAST.get(name).unwrap().values);
        let forecast = largest_step(&forecast.get(name).unwrap().values);
        assert!(forecast <= made, "{name}: {forecast} against {made}");
    }
}

#[test]
fn a_forecast_goes_on_from_where_the_given_weather_ends_and_a_short_one_is_not_held() {
    let name = "outside/temperature";
    let frost = Series::numbers(
        name,
        [1, 2, 3].map(|hours| (NOW + Span::HOUR * hours, -40.0)),
    );
    let forecast = WORLD
        .forecast_given(
            &PAST,
            Span::DAY * 5,
            Origins::End,
            &History::from_iter([frost]),
        )
        .unwrap();
    let values = &forecast.get(name).unwrap().values[6..];
    assert!(
        values
            .windows(2)
            .all(|pair| (pair[1] - pair[0]).abs() < 1.0)
    );
    assert!(values[0] == -40.0 && values[values.len() - 1] > -15.0);
    assert!(
        forecast
            .notes
            .iter()
            .any(|note| note.contains("check the unit"))
    );
}

#[test]
fn the_interval_of_what_cannot_be_predicted_is_wide_from_the_first_forecast() {
    let history = History::from_iter([hourly("draw", noise(3, HOURS))]);
    let forecast = learn(&history)
        .forecast(&history, Span::DAY, Origins::End)
        .unwrap();
    let draw = &forecast.signals[0];
    assert!(
        draw.low
            .iter()
            .zip(&draw.high)
            .all(|(low, high)| high - low > 0.6),
        "{draw:?}"
    );
}
