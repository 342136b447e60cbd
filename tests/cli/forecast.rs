//! Forecasts with what is known ahead, on the command line and over HTTP.

use gemelo::house::START;
use gemelo::live::{Live, ManualClock, Surroundings};
use gemelo::web::Site;
use gemelo::{Span, Time};
use serde_json::{Value, json};

use super::*;

const FORECAST: &str = "forecast house.twin house.csv --horizon 6h";
const OUTSIDE: &str = "outside/temperature";
const ENERGY: &str = "house/energy";
/// Six cold hours after the end of the house's history, among columns that cannot be given.
const WEATHER: &str = "time,outside/temperature,dew_point,living/temperature\n\
                       2026-01-13T00:00,-8,1,20\n2026-01-13T05:50,-8,2,21\n";

#[test]
fn given_weather_changes_the_forecast_and_the_other_columns_are_named_and_left_out() {
    let folder = Folder::with_house().with("weather.csv", WEATHER);
    folder.run(&format!("{FORECAST} -o alone.csv"));
    let mut command = folder.command(&format!("{FORECAST} --given weather.csv -o given.csv"));
    let output = command.assert().success().get_output().clone();
    let [text, notices] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(text.contains("Given: outside/temperature\n"), "{text}");
    assert!(
        notices.contains("not in the twin, so not given: dew_point"),
        "{notices}"
    );
    assert!(
        notices.contains("input, so not given: living/temperature"),
        "{notices}"
    );
    assert_ne!(folder.read("given.csv"), folder.read("alone.csv"));

    let read = |name: &str| gemelo::read(&[folder.path(name)], &Config::default()).unwrap();
    let twin = Twin::open(folder.path("house.twin")).unwrap();
    let forecast = twin.forecast_given(&read("house.csv"), Span::HOUR * 6, &read("weather.csv"));
    let forecast = forecast.unwrap();
    assert!(forecast.notes.concat().contains("dew_point"));
    gemelo::write_estimates(&forecast, folder.path("library.csv")).unwrap();
    assert_eq!(folder.read("library.csv"), folder.read("given.csv"));
}

#[test]
fn several_files_are_given_together_and_in_the_zone_of_the_options() {
    let local = WEATHER
        .replace("T00:00", "T01:00")
        .replace("T05:50", "T06:50");
    let schedule = "time,living/setpoint\n2026-01-13T00:00Z,18\n2026-01-13T03:00Z,22\n";
    let folder = Folder::with_house()
        .with("weather.csv", WEATHER)
        .with("local.csv", local)
        .with("schedule.csv", schedule);
    let both = format!("{FORECAST} --given schedule.csv --given");
    let mut given = folder.json(&format!("{both} weather.csv -o utc.csv"))["given"].to_string();
    given.retain(|character| character != '"');
    assert_eq!(given, "[living/setpoint,outside/temperature]");
    folder.run(&format!(
        "{both} local.csv --timezone Europe/Berlin -o berlin.csv"
    ));
    assert_eq!(folder.read("berlin.csv"), folder.read("utc.csv"));
}

#[test]
fn a_file_with_nothing_to_give_is_refused_and_a_given_file_is_never_overwritten() {
    let folder = Folder::with_house()
        .with("weather.csv", WEATHER)
        .with("other.csv", WEATHER.replace("outside/temperature", "temp"));
    let refusal = folder.fail(&format!("{FORECAST} --given other.csv"), 1);
    for words in ["temp, dew_point", OUTSIDE, "--input"] {
        assert!(refusal.contains(words), "{refusal}");
    }
    let refusal = folder.fail(&format!("{FORECAST} --given weather.csv -o weather.csv"), 1);
    assert!(refusal.contains("also an input"), "{refusal}");
    assert_eq!(folder.read("weather.csv"), WEATHER);
}

#[test]
fn weather_of_another_day_is_warned_of() {
    let folder = Folder::with_house().with("old.csv", WEATHER.replace("01-13", "01-11"));
    let mut command = folder.command(&format!("{FORECAST} --given old.csv"));
    let notices = command.assert().success().get_output().stderr.clone();
    let notices = String::from_utf8(notices).unwrap();
    assert!(notices.contains("check its dates and zone"), "{notices}");
}

/// The house, served at 09:00 on the last day of its history.
struct Served {
    address: String,
    client: reqwest::Client,
    clock: ManualClock,
    history: gemelo::History,
    _folder: Folder,
}

fn hour(after_now: i64) -> Time {
    START + Span::DAY * 7 + Span::HOUR * (9 + after_now)
}

impl Served {
    async fn start() -> Self {
        let folder = Folder::with_house();
        let mut config = Config::default();
        config.live.data = Some(folder.path("data"));
        config.live.twin = Some(folder.path("house.twin"));
        let history = gemelo::read(&[folder.path("house.csv")], &config).unwrap();
        let history = history.during(|time| time <= hour(0));
        let clock = ManualClock::at(hour(0));
        let mut surroundings = Surroundings::default();
        surroundings.clock = Some(clock.clone());
        let live = Live::start_in(config, surroundings).await.unwrap();
        live.import(&history).unwrap();
        live.settle().await;
        let site = Site::bind("127.0.0.1:0", None, None).await.unwrap();
        let address = format!("http://{}/api", site.address());
        tokio::spawn(site.serve(live));
        Self {
            address,
            client: reqwest::Client::builder().no_proxy().build().unwrap(),
            clock,
            history,
            _folder: folder,
        }
    }

    async fn ask(&self, path: &str, body: Option<Value>) -> (u16, Value) {
        let address = format!("{}/{path}", self.address);
        let request = match body {
            Some(body) => self.client.post(address).json(&body),
            None => self.client.get(address),
        };
        let answer = request.send().await.unwrap();
        (answer.status().as_u16(), answer.json().await.unwrap())
    }

    async fn answer(&self, path: &str, body: Option<Value>) -> Value {
        let (status, answer) = self.ask(path, body).await;
        assert_eq!(status, 200, "{answer}");
        answer
    }

    async fn give_cold(&self) -> Value {
        let values = json!([{ "time": hour(0), "value": -8 }, { "time": hour(72), "value": -5 }]);
        let posted = json!([{ "signal": OUTSIDE, "unit": "°C", "values": values }]);
        self.answer("given", Some(posted)).await
    }
}

fn numbers(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

#[track_caller]
fn assert_near(found: &Value, wanted: f64) {
    assert!(
        (found.as_f64().unwrap() - wanted).abs() < 0.02,
        "{found} is not {wanted}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_route_the_chart_and_the_baselines_are_one_forecast_with_the_same_weather() {
    const ROOM: &str = "living/temperature";
    let served = Served::start().await;
    let path = format!("forecast?horizon=4h&signals={ROOM}");
    let alone = served.answer(&path, None).await;
    assert_eq!(served.give_cold().await["forecasts"], 1);
    assert_eq!(served.give_cold().await["forecasts"], 0);

    let forecast = served.answer(&path, None).await;
    let given =
        json!([{ "signal": OUTSIDE, "forecast": OUTSIDE, "issued": hour(0), "until": hour(4) }]);
    assert_eq!(
        (&forecast["origin"], &forecast["given"]),
        (&json!(hour(0)), &given)
    );
    let values = numbers(&forecast["signals"][0]["values"]);
    assert_ne!(values, numbers(&alone["signals"][0]["values"]));
    let chart = served.answer(&format!("signal?name={ROOM}"), None).await;
    assert_eq!(numbers(&chart["forecast"]["values"])[..24], values);
    assert_eq!(chart["given"][0]["signal"], OUTSIDE);

    let breakdown = json!({ "entity": "living", "duration": "4h" });
    let breakdown = served.answer("whatif", Some(breakdown)).await;
    let mut changes = breakdown["changes"].as_array().unwrap().iter();
    let room = changes.find(|change| change["signal"] == ROOM).unwrap();
    assert_eq!(numbers(&room["baseline"]), values);
    let plan = json!({ "signal": "living/heater", "value": "off", "duration": "4h" });
    let planned = served.answer("whatif", Some(plan)).await;
    assert_eq!(planned["given"], given);
    let mut changes = planned["changes"].as_array().unwrap().iter();
    let room = changes.find(|change| change["signal"] == ROOM).unwrap();
    assert_eq!(numbers(&room["baseline"]), values);
}

#[tokio::test(flavor = "multi_thread")]
async fn daily_totals_and_both_planners_count_what_the_meter_is_forecast_to() {
    let served = Served::start().await;
    served.give_cold().await;
    let forecast = served
        .answer(
            &format!("forecast?horizon=2d&signals=*/ener?y,{OUTSIDE}"),
            None,
        )
        .await;
    let [meter, weather] = [0, 1].map(|at| &forecast["signals"][at]);
    assert_eq!(
        (&meter["name"], &weather["days"]),
        (&json!(ENERGY), &json!([]))
    );
    let totals = numbers(&meter["values"]);
    let expected = |hours: usize| totals[hours * 6 - 1];
    let readings = served.history.get(ENERGY).unwrap();
    let read = |time: Time| readings.values[readings.times.binary_search(&time).unwrap()];

    let days = &meter["days"];
    assert_eq!(
        (&days[0]["date"], &days[0]["unit"]),
        (&json!("2026-01-12"), &json!("kWh"))
    );
    assert_near(&days[0]["measured"], read(hour(0)) - read(hour(-9)));
    assert_near(&days[0]["total"], expected(15) - read(hour(-9)));
    assert_near(&days[1]["total"], expected(39) - expected(15));
    assert!(days[1]["low"].as_f64() < days[1]["high"].as_f64());
    assert_eq!([1, 2].map(|at| days[at]["is_whole"].clone()), [true, false]);

    let predbat = served
        .answer(&format!("forecast/predbat?load={ENERGY}"), None)
        .await;
    let results = predbat["results"].as_array().unwrap();
    assert_eq!(
        results[0],
        json!({ "last_updated": hour(-9), "energy": 0.0 })
    );
    assert_eq!(results.last().unwrap()["last_updated"], json!(hour(48)));
    assert_near(
        &results.last().unwrap()["energy"],
        expected(48) - read(hour(-9)),
    );
    assert_near(&predbat["today"], days[0]["total"].as_f64().unwrap());

    // The planners count from now, even if the newest reading is older.
    served.clock.advance(Span::HOUR);
    let emhass = served
        .answer(&format!("forecast/emhass?load={ENERGY}&horizon=1d"), None)
        .await;
    assert_eq!(emhass.as_object().unwrap().len(), 1);
    let watts = emhass["load_power_forecast"].as_object().unwrap();
    assert_eq!(
        (watts.len(), watts.keys().next()),
        (96, Some(&hour(1).to_string()))
    );
    let sum: f64 = watts.values().filter_map(Value::as_f64).sum();
    assert_near(&json!(sum / 4000.0), expected(25) - expected(1));
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_wrong_or_too_large_is_refused_with_what_to_do() {
    let served = Served::start().await;
    let one = json!({ "time": hour(1), "value": 1 });
    let posted = |values: Value| Some(json!([{ "signal": "a", "values": values }]));
    let ahead = json!([{ "signal": "a", "issued": hour(1), "values": [one] }]);
    let many = json!(vec![json!({ "signal": "a", "values": [one] }); 201]);
    let patterns = format!("forecast?signals={}", "*,".repeat(200));
    for (path, body, words) in [
        ("forecast?horizon=100d", None, "at most 3000 steps"),
        ("forecast?horizon=soon", None, "soon"),
        ("forecast?signal=a", None, "`signals`"),
        (
            "forecast?signals=house/enrgy",
            None,
            "nearest: house/energy",
        ),
        (&patterns, None, "at most 200"),
        ("forecast?from=2020-01-01", None, "no readings by"),
        ("forecast/emhass", None, "`load`"),
        ("forecast/emhass?pv=living/temperature", None, ENERGY),
        (
            "forecast/predbat?load=house/energy&horizon=15d",
            None,
            "at most 14d",
        ),
        (
            "given",
            posted(json!([one, { "time": "noon", "value": 1 }])),
            "entry 2",
        ),
        ("given", posted(json!(vec![&one; 2017])), "over 2016 values"),
        ("given", Some(ahead), "in the future"),
        ("given", Some(many), "at most 200"),
    ] {
        let (status, refusal) = served.ask(path, body).await;
        assert!((400..500).contains(&status), "{path} {refusal}");
        assert!(
            refusal["error"].as_str().unwrap().contains(words),
            "{path} {refusal}"
        );
    }
}
