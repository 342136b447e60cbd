//! Other programs' forecasts, and the twin's own.

use std::sync::LazyLock;

use gemelo_connect::Forecast;
use gemelo_live::{LiveError, Outlook, Prospect, Reception, backup};
use gemelo_series::{History, Role, Series, Span, Time};
use gemelo_twin::{Config, Twin};
use gemelo_world::Plan;
use serde_json::{Value, json};

use crate::rig::{Rig, Site};
use crate::rooms::{LEARNED, ROOMS, day, history, hours, noise, temperature};

const OUTSIDE: &str = "outside/temperature";
const SOLAR: &str = "roof/forecast";

/// The rooms with the weather, and with what had been forecast of the sun.
fn home() -> History {
    let series = |name: &str, unit: &str, value: &dyn Fn(Time) -> f64| Series {
        unit: Some(unit.into()),
        ..Series::numbers(
            name,
            hours(day(0), day(LEARNED)).map(|time| (time, value(time))),
        )
    };
    let mut home = history(&ROOMS, day(0), day(LEARNED));
    home.series.extend([
        series(OUTSIDE, "°C", &|time| temperature(OUTSIDE, time) - 20.0),
        series(SOLAR, "kW", &|time| 1.0 + noise(SOLAR, time)),
    ]);
    home
}

static TWIN: LazyLock<Twin> = LazyLock::new(|| Twin::learn(&home(), &Config::default()).unwrap());

async fn rig_with(configure: impl FnOnce(&mut Config)) -> Rig {
    let mut site = Site::at(day(LEARNED)).with_twin(&TWIN);
    configure(&mut site.config);
    let rig = site.start().await;
    rig.upload(&home()).await;
    rig
}

fn hour(after_the_history: i64) -> Time {
    day(LEARNED) + Span::HOUR * after_the_history
}

/// The same value for each of these hours.
fn steady(hours: std::ops::RangeInclusive<i64>, value: f64) -> Value {
    let entry = |at| json!({ "time": hour(at), "value": value });
    json!({ "values": hours.map(entry).collect::<Value>() })
}

impl Rig {
    fn give(&self, signal: &str, message: Value) -> Result<Reception, LiveError> {
        let forecast = Forecast::parse(signal, &message, self.now()).unwrap();
        Ok(self.live.give(vec![forecast])?[0])
    }

    fn outlook(&self, from: Option<Time>) -> Outlook {
        self.live.outlook(self.live.twin().unwrap(), from).unwrap()
    }

    fn prospect(&self) -> Prospect {
        self.outlook(None).forecast(Span::HOUR * 6).unwrap()
    }

    fn kept_issues(&self) -> usize {
        let reader = self.live.reader().unwrap();
        reader.records::<Value>("forecast", u32::MAX).unwrap().len()
    }
}

/// What the twin says of every signal in the six hours after a history, with these signals given from the first on.
fn expected(history: &History, given: &[(&str, &[f64])]) -> Vec<f64> {
    let series = |(name, values): &(&str, &[f64])| {
        Series::numbers(name, (1..).map(hour).zip(values.iter().copied()))
    };
    let given = given.iter().map(series).collect();
    let forecast = TWIN
        .forecast_given(history, Span::HOUR * 6, &given)
        .unwrap();
    let values = forecast
        .signals
        .into_iter()
        .flat_map(|signal| signal.values);
    values.collect()
}

fn all_values(prospect: &Prospect) -> Vec<f64> {
    let signals = prospect.estimates.signals.iter();
    signals.flat_map(|signal| signal.values.clone()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_latest_issue_counts_for_the_times_that_it_covers_and_none_that_came_after_the_origin()
{
    let rig = rig_with(|_| {}).await;
    let alone = all_values(&rig.prospect());
    rig.wait(Span::MINUTE * 5).await;
    rig.give(OUTSIDE, steady(1..=6, -1.0)).unwrap();
    let first = rig.now();
    rig.wait(Span::MINUTE * 5).await;
    let in_fahrenheit =
        json!({ "unit": "degF", "values": { hour(4).to_string(): 32, hour(6).to_string(): 35.6 } });
    rig.give(OUTSIDE, in_fahrenheit).unwrap();
    let mut late_and_old = steady(1..=6, 2.0);
    late_and_old["issued"] = json!(first - Span::MINUTE);
    rig.give(OUTSIDE, late_and_old).unwrap();

    let prospect = rig.prospect();
    let both = [-1.0, -1.0, -1.0, 0.0, 1.0, 2.0];
    let outlook = rig.outlook(None);
    assert_eq!(
        all_values(&prospect),
        expected(outlook.history(), &[(OUTSIDE, &both)])
    );
    assert_ne!(all_values(&prospect), alone);
    assert_eq!(
        (prospect.given[0].issued, prospect.given[0].until),
        (rig.now(), hour(6))
    );

    let as_at = |time| rig.outlook(Some(time)).forecast(Span::HOUR * 6).unwrap();
    assert_eq!(
        all_values(&as_at(first)),
        expected(outlook.history(), &[(OUTSIDE, &[-1.0; 6])])
    );
    assert_eq!(all_values(&as_at(hour(0))), alone);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_forecast_is_no_reading_and_outlasts_a_restart_and_a_backup() {
    let mut rig = rig_with(|_| {}).await;
    let before = rig.stored().series;
    assert_eq!(
        rig.give(OUTSIDE, steady(1..=12, -1.0)).unwrap(),
        Reception::Stored
    );
    assert_eq!(
        rig.give(OUTSIDE, steady(2..=12, -1.0)).unwrap(),
        Reception::Repeat
    );
    rig.live_with(Span::HOUR * 2, &ROOMS, |_, value| Some(value))
        .await;
    assert_eq!(
        rig.stored().get(OUTSIDE),
        before.iter().find(|series| series.name == OUTSIDE)
    );
    assert_eq!(rig.stored().series.len(), before.len());
    let given = rig.prospect().given;
    assert_eq!(given.len(), 1);

    rig.restart().await;
    assert_eq!(rig.prospect().given, given);
    backup(&rig.site.path("data"), &rig.site.path("copy")).unwrap();
    rig.site.config.live.data = Some(rig.site.path("copy"));
    rig.restart().await;
    assert_eq!(rig.prospect().given, given);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_forecast_of_no_outside_signal_is_a_signal_of_its_own_that_only_keeps_up_with_readings() {
    let mut rig = rig_with(|_| {}).await;
    let recorded = |rig: &Rig, name: &str| -> Vec<f64> {
        let after = rig.stored().during(|time| time > hour(0));
        after
            .get(name)
            .map(|series| series.values.clone())
            .unwrap_or_default()
    };
    let mut in_watts = steady(1..=12, 900.0);
    in_watts["unit"] = "W".into();
    rig.give("roof", in_watts).unwrap();
    rig.give(ROOMS[0], steady(1..=12, 99.0)).unwrap();
    assert_eq!(rig.prospect().given[0].signal, SOLAR);
    rig.wait(Span::HOUR * 2 + Span::MINUTE).await;
    assert!(recorded(&rig, SOLAR).is_empty());

    // It comes too late for the first two hours.
    rig.give("roof", steady(1..=12, 1.2)).unwrap();
    rig.live_with(Span::HOUR, &ROOMS, |_, value| Some(value))
        .await;
    rig.restart().await;
    rig.live_with(Span::HOUR, &ROOMS, |_, value| Some(value))
        .await;
    assert_eq!(recorded(&rig, SOLAR), [0.9, 0.9, 1.2, 1.2]);
    assert_eq!(recorded(&rig, "attic/temperature/forecast"), [99.0; 4]);
    assert!(!recorded(&rig, ROOMS[0]).contains(&99.0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_signal_of_its_own_joins_the_twin_as_an_outside_one_and_is_then_given() {
    const DAYS: i64 = 4;
    let rig = rig_with(|_| {}).await;
    let quarter = |at: i64| {
        let time = hour(0) + Span::MINUTE * (15 * at);
        json!({ "start": time, "value": 0.3 + noise("tariff", time) })
    };
    let prices: Value = (1..=(DAYS + 1) * 96).map(quarter).collect();
    rig.give("tariff", json!({ "values": prices })).unwrap();
    assert!(
        rig.prospect()
            .estimates
            .notes
            .concat()
            .contains("takes yet: tariff")
    );
    rig.live_with(Span::DAY * DAYS, &ROOMS, |_, value| Some(value))
        .await;

    let twin = rig.live.twin().unwrap();
    let joined = twin.world().schema().find("tariff/forecast").unwrap();
    assert_eq!(twin.world().role(joined), Role::Outside);
    assert_eq!(rig.prospect().given[0].signal, "tariff/forecast");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_configuration_assigns_a_forecast_and_one_that_does_not_fit_is_only_left_out() {
    let rig = rig_with(|config| {
        config.live.forecasts = [(OUTSIDE.into(), "weather.home/temperature".into())].into();
        config.exclude = vec!["weather.*".into()];
    })
    .await;
    let humidity = rig.give("weather.home/humidity", steady(1..=6, 80.0));
    assert_eq!(humidity.unwrap(), Reception::Unwanted);
    rig.give("weather.home/temperature", steady(1..=6, -1.0))
        .unwrap();
    let in_litres = json!({ "unit": "L", "values": steady(1..=6, 1.0)["values"] });
    let in_words = json!({ "values": [{ "start": hour(1), "end": hour(7), "value": "sunny" }] });
    for (message, reason) in [
        (in_litres, "does not convert to kW"),
        (in_words, "takes numbers"),
    ] {
        rig.give(SOLAR, message).unwrap();
        let Prospect { estimates, given } = rig.prospect();
        let given: Vec<_> = given
            .iter()
            .map(|given| (&given.signal[..], &given.forecast[..]))
            .collect();
        assert_eq!(given, [(OUTSIDE, "weather.home/temperature")]);
        assert!(
            estimates.notes.concat().contains(reason),
            "{:?}",
            estimates.notes
        );
    }

    let mut misspelt = Site::at(day(LEARNED)).with_twin(&TWIN);
    misspelt.config.live.forecasts = [("outside/temprature".into(), "a".into())].into();
    let refusal = misspelt.try_start().await.err().unwrap().to_string();
    assert!(
        refusal.contains("`forecasts`") && refusal.contains(OUTSIDE),
        "{refusal}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_what_if_follows_the_forecast_over_its_own_rows_unless_it_has_weather_of_its_own() {
    let rig = rig_with(|_| {}).await;
    rig.give(OUTSIDE, steady(1..=4, -1.0)).unwrap();
    let outlook = rig.outlook(None);
    let warmer = Plan::Shift(vec![(ROOMS[0].into(), 1.0)], Span::HOUR * 6);
    let (answer, given) = outlook.whatif(&warmer).unwrap();
    let prospect = rig.prospect();
    assert_eq!(given, prospect.given);
    let baseline = &answer.estimates.get(OUTSIDE).unwrap().baseline;
    let uncovered = &prospect.estimates.get(OUTSIDE).unwrap().values[4..];
    let wanted = [&[-1.0; 4], uncovered].concat();
    assert_eq!(answer.estimates.times, prospect.estimates.times);
    assert!(
        baseline
            .iter()
            .zip(&wanted)
            .all(|(a, b)| (a - b).abs() < 0.01),
        "{baseline:?} {wanted:?}"
    );

    let later = |name: &str| {
        let readings = Series::numbers(name, [(hour(3), 1.0), (hour(4), 1.0)]);
        outlook
            .whatif(&Plan::Follow([readings].into_iter().collect()))
            .unwrap()
    };
    let (answer, given) = later(ROOMS[0]);
    assert_eq!(
        (answer.estimates.times, given.len()),
        (vec![hour(3), hour(4)], 1)
    );
    assert!(later(OUTSIDE).1.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn issues_are_bounded_in_number_and_go_a_week_of_readings_after_their_end() {
    let rig = rig_with(|_| {}).await;
    let ahead = json!({ "issued": hour(1), "values": steady(1..=2, 0.0)["values"] });
    assert!(matches!(
        rig.give(OUTSIDE, ahead),
        Err(LiveError::IssuedAhead { .. })
    ));
    let issue = |name: String, at: i64| {
        let issued = hour(-1) + Span::SECOND * at;
        Forecast::parse(&name, &steady(1..=2, at as f64), issued).unwrap()
    };
    let too_many = (0..101)
        .map(|at| issue(format!("signal {at}"), at))
        .collect();
    assert!(matches!(
        rig.live.give(too_many),
        Err(LiveError::NoRoomForForecast(_))
    ));
    assert_eq!(rig.kept_issues(), 0);
    rig.live
        .give((0..520).map(|at| issue(OUTSIDE.into(), at)).collect())
        .unwrap();
    assert_eq!(rig.kept_issues(), 500);

    rig.wait(Span::DAY * 8).await;
    assert_eq!(rig.kept_issues(), 500);
    rig.live_with(Span::HOUR * 2, &ROOMS, |_, value| Some(value))
        .await;
    assert_eq!(rig.kept_issues(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_store_of_the_first_release_keeps_its_readings_and_takes_forecasts() {
    const FIXTURE: &str = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../tests/fixtures/release-0.1/gemelo.db"
    );
    let site = Site::at(day(LEARNED));
    std::fs::create_dir(site.path("data")).unwrap();
    std::fs::write(site.path("data/gemelo.db"), std::fs::read(FIXTURE).unwrap()).unwrap();
    let mut rig = site.start().await;
    rig.give("price", steady(1..=2, 0.3)).unwrap();
    rig.restart().await;
    assert_eq!(
        rig.give("price", steady(1..=2, 0.3)).unwrap(),
        Reception::Repeat
    );
    assert_eq!(
        rig.live
            .reader()
            .unwrap()
            .count(crate::rig::ALWAYS)
            .unwrap(),
        934
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_of_a_damaged_store_keeps_the_forecasts_that_can_be_read() {
    let mut rig = rig_with(|_| {}).await;
    rig.give(OUTSIDE, steady(1..=6, -1.0)).unwrap();
    rig.give(SOLAR, steady(1..=6, 1.0)).unwrap();
    let damage = "UPDATE records SET json = '{' WHERE kind = 'forecast' AND key LIKE '%roof%'";
    rig.site.database().execute(damage, []).unwrap();
    rig.restart().await;
    assert!(rig.live.notes().concat().contains("`gemelo backup`"));
    let losses = backup(&rig.site.path("data"), &rig.site.path("copy")).unwrap();
    assert_eq!(
        losses,
        ["1 record of the kind `forecast` could not be read."]
    );
    rig.site.config.live.data = Some(rig.site.path("copy"));
    rig.restart().await;
    let given = rig.prospect().given;
    assert_eq!((given.len(), &given[0].signal[..]), (1, OUTSIDE));
}
