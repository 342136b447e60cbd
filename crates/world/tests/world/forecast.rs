use gemelo_world::Origins;

use super::*;

#[test]
fn rolling_forecasts_are_close_and_their_intervals_hold() {
    let forecast = WORLD.forecast(&TRUTH, Span::HOUR * 6, Origins::Rolling(NOW, Span::HOUR * 5)).unwrap();
    for (name, most) in [("living/temperature", 0.6), ("house/energy", 2.5)] {
        let (error, inside) = judge(&forecast, &TRUTH, name);
        assert!(error < most && (0.8..0.99).contains(&inside), "{name}: error {error}, inside {inside}");
    }
}

#[test]
fn a_forecast_sees_nothing_after_its_origin() {
    let [alone, within] = [(&PAST, Origins::End), (&TRUTH, Origins::At(NOW))]
        .map(|(history, origins)| WORLD.forecast(history, Span::DAY, origins).unwrap());
    assert_eq!(format!("{:?}", alone.signals), format!("{:?}", within.signals));
    assert!(alone.origins.iter().all(|origin| *origin == NOW) && alone.times[0] == NOW + gemelo_house::STEP);
}

#[test]
fn an_hour_of_history_is_enough_to_know_that_the_sun_will_rise() {
    let forecast = WORLD.forecast(&PAST.during(|time| time > NOW - Span::HOUR), Span::DAY, Origins::End).unwrap();
    let sun = &forecast.get("outside/sun").unwrap().values;
    assert!(sun[71] > 150.0 && sun[143] < 30.0, "{} at noon, {} at midnight", sun[71], sun[143]);
}

#[test]
fn a_year_ahead_stays_in_range() {
    let forecast = WORLD.forecast(&PAST, Span::DAY * 365, Origins::End).unwrap();
    assert!(forecast.get("hall/temperature").unwrap().values.iter().all(|value| (12.0..25.0).contains(value)));
}

#[test]
fn an_origin_outside_the_history_or_an_endless_answer_is_refused() {
    assert!(
        WORLD
            .forecast(&PAST, Span::DAY, Origins::At(NOW + Span::DAY))
            .unwrap_err()
            .to_string()
            .contains("the history runs from")
    );
    assert!(
        WORLD.forecast(&PAST, Span::DAY * 30_000, Origins::End).unwrap_err().to_string().contains("past the limit")
    );
}
