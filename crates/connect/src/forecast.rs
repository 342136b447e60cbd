//! Another program's forecast of one signal, such as tomorrow's weather or prices, and how JSON spells one.

use gemelo_series::{Datum, Span, Time, unit};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::{instant, plain};

/// The most values in a forecast: three weeks of quarter hours.
const MOST_VALUES: usize = 2016;
/// The longest name, state or unit in bytes, which leaves a name room for [`OWN_SIGNAL`] in the store.
const LONGEST_TEXT: usize = 240;
/// Even a calendar of holidays reaches no further, so a later time is in the wrong unit or from a wrong clock.
const LONGEST_REACH: Span = Span(400 * Span::DAY.0);

/// The keys under which an entry gives the instant that its value is for.
const INSTANTS: [&str; 2] = ["time", "datetime"];
/// Those under which it gives the start of the period that its value holds for, and the end.
const STARTS: [&str; 4] = ["start", "start_time", "period_start", "hour"];
const ENDS: [&str; 2] = ["end", "end_time"];

/// What ends the name of a signal whose history is what had been forecast for each time.
pub const OWN_SIGNAL: &str = "/forecast";

/// The values that one signal was expected to take, as of one time. It is never a reading of that signal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    /// The name of what it forecasts.
    pub signal: String,
    /// When it became known.
    pub issued: Time,
    /// The unit of its numbers, if its source says.
    pub unit: Option<String>,
    /// In order of time, and never empty.
    values: Vec<(Time, Datum)>,
    /// If each value holds until the next, as a price does: the time until which the last one holds.
    held_until: Option<Time>,
}

/// Why something is no forecast.
#[derive(Debug, thiserror::Error)]
#[error("the forecast of `{signal:.80}` {problem}")]
pub struct ForecastError {
    signal: String,
    problem: Problem,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Problem {
    #[error(
        r#"should look like {{"unit": "°C", "values": [{{"time": "2027-01-31T14:00:00Z", "value": 3.5}}]}}"#
    )]
    Shape,
    #[error("has the unknown key `{0:.80}`; it takes `signal`, `issued`, `unit` and `values`")]
    UnknownKey(String),
    #[error("has no values; leave it out until there are some")]
    Empty,
    #[error("has over {MOST_VALUES} values, or over 64 kB in an MQTT message; send fewer")]
    TooLarge,
    #[error("needs a name, states and a unit of 1 to {LONGEST_TEXT} bytes")]
    Length,
    #[error("has no time in {0}; write it with its zone, like 2027-01-31T14:00:00+01:00")]
    Time(String),
    #[error("has no number, state or null as the value of entry {0}")]
    Value(usize),
    #[error("has both numbers and states; use null where a value is unknown")]
    Mixed,
    #[error("has a value for {0}, over {LONGEST_REACH} from its issue; check its clock")]
    TooFar(Time),
}

impl Problem {
    pub(crate) fn of(self, signal: &str) -> ForecastError {
        ForecastError {
            signal: signal.to_owned(),
            problem: self,
        }
    }
}

impl Forecast {
    /// Reads an object of `values` and, if it has them, `issued` and `unit`. It was issued at its `arrival` unless it says.
    ///
    /// `values` is a list of objects with a `value` and either a `time` or a `start`, or an object from times to values.
    ///
    /// # Errors
    /// If it has another shape, or is too large.
    pub fn parse(signal: &str, message: &Value, arrival: Time) -> Result<Self, ForecastError> {
        let fields = message.as_object().ok_or(Problem::Shape.of(signal))?;
        let is_unknown =
            |key: &&String| !["signal", "issued", "unit", "values"].contains(&&key[..]);
        if let Some(key) = fields.keys().find(is_unknown) {
            return Err(Problem::UnknownKey(key.clone()).of(signal));
        }
        let issued = match &message["issued"] {
            Value::Null => arrival,
            stated => time(stated).ok_or(Problem::Time("`issued`".into()).of(signal))?,
        };
        let unit = match &message["unit"] {
            Value::Null => None,
            stated => Some(stated.as_str().ok_or(Problem::Shape.of(signal))?),
        };
        Self::from_values(signal, issued, unit, &message["values"], "value")
    }

    /// Reads a list whose entries have their value under `key`, or an object from times to values.
    pub(crate) fn from_values(
        signal: &str,
        issued: Time,
        unit: Option<&str>,
        json: &Value,
        key: &str,
    ) -> Result<Self, ForecastError> {
        let values = timed_values(json, key).map_err(|problem| problem.of(signal))?;
        let forecast = Self {
            signal: signal.to_owned(),
            issued,
            unit: unit.map(unit::spelled),
            held_until: held_until(json, &values),
            values,
        };
        forecast.check().map_err(|problem| problem.of(signal))?;
        Ok(forecast)
    }

    /// The same with each number multiplied by a factor.
    pub(crate) fn scaled(mut self, factor: f64) -> Self {
        for (_, value) in &mut self.values {
            if let Datum::Number(number) = value {
                *number *= factor;
            }
        }
        self
    }

    /// Its values, in order of time. There is at least one.
    pub fn values(&self) -> &[(Time, Datum)] {
        &self.values
    }

    /// The first time that it covers.
    pub fn start(&self) -> Time {
        self.values.first().map_or(self.issued, |(time, _)| *time)
    }

    /// The end of what it covers: its last value's time, or the end of that value's period.
    pub fn end(&self) -> Time {
        let last = self.values.last().map_or(self.issued, |(time, _)| *time);
        self.held_until.unwrap_or(last)
    }

    /// Its last value that is not after a time, if it covers that time.
    pub fn held_at(&self, time: Time) -> Option<&Datum> {
        let (since, value) = &self.values[self.values_until(time).checked_sub(1)?];
        (time == *since || time < self.end()).then_some(value)
    }

    /// Its value at a time that it covers. Numbers for instants are interpolated, and anything else holds.
    pub fn value_at(&self, time: Time) -> Option<Datum> {
        let held = self.held_at(time)?;
        let around = &self.values[self.values_until(time) - 1..];
        Some(match (around, self.held_until) {
            ([(from, Datum::Number(a)), (to, Datum::Number(b)), ..], None) => {
                let share = (time - *from).ratio(*to - *from);
                Datum::Number(a * (1.0 - share) + b * share)
            }
            _ => held.clone(),
        })
    }

    fn values_until(&self, time: Time) -> usize {
        self.values.partition_point(|(other, _)| *other <= time)
    }

    fn check(&self) -> Result<(), Problem> {
        let mut states = Vec::new();
        let mut has_numbers = false;
        for (_, value) in &self.values {
            match value {
                Datum::Word(state) => states.push(state),
                Datum::Number(_) => has_numbers = true,
                Datum::Missing => {}
            }
        }
        match (has_numbers, states.is_empty()) {
            (false, true) => return Err(Problem::Empty),
            (true, false) => return Err(Problem::Mixed),
            _ => {}
        }
        let mut texts = states.into_iter().chain([&self.signal]).chain(&self.unit);
        if texts.any(|text| !(1..=LONGEST_TEXT).contains(&text.len())) {
            return Err(Problem::Length);
        }
        let reach = self.issued - LONGEST_REACH..=self.issued + LONGEST_REACH;
        let is_too_far = |time: &Time| !reach.contains(time) || !time.is_sound();
        match [self.start(), self.end()].into_iter().find(is_too_far) {
            Some(time) => Err(Problem::TooFar(time)),
            None => Ok(()),
        }
    }
}

fn time(json: &Value) -> Option<Time> {
    instant(json).filter(|time| time.is_sound())
}

fn time_under(keys: &[&str], entry: &Value) -> Option<Time> {
    keys.iter().find_map(|key| time(&entry[key]))
}

/// Of two values for one time, the later in the list counts.
fn timed_values(json: &Value, key: &str) -> Result<Vec<(Time, Datum)>, Problem> {
    let entries: Vec<(Option<Time>, Option<&Value>)> = match json {
        Value::Array(list) if list.len() > MOST_VALUES => return Err(Problem::TooLarge),
        Value::Object(map) if map.len() > MOST_VALUES => return Err(Problem::TooLarge),
        Value::Array(list) => {
            let time = |entry| time_under(&STARTS, entry).or_else(|| time_under(&INSTANTS, entry));
            list.iter()
                .map(|entry| (time(entry), entry.get(key)))
                .collect()
        }
        Value::Object(map) => map
            .iter()
            .map(|(time, value)| (time.parse().ok(), Some(value)))
            .collect(),
        _ => return Err(Problem::Shape),
    };
    let mut values = std::collections::BTreeMap::new();
    for (number, (time, value)) in (1..).zip(entries) {
        values.insert(
            time.ok_or_else(|| Problem::Time(format!("entry {number}")))?,
            value.and_then(plain).ok_or(Problem::Value(number))?,
        );
    }
    Ok(values.into_iter().collect())
}

/// For entries that are periods, the last one's end. One that does not say is as long as the one before it.
fn held_until(json: &Value, values: &[(Time, Datum)]) -> Option<Time> {
    let (last, _) = *values.last()?;
    let mut entries = json.as_array()?.iter();
    let entry = entries.rfind(|entry| time_under(&STARTS, entry) == Some(last))?;
    let before = values.iter().nth_back(1).map_or(last, |(time, _)| *time);
    let stated = time_under(&ENDS, entry).filter(|end| *end > last);
    Some(stated.unwrap_or(last + (last - before)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    const NOW: Time = Time(1_800_000_000_000_000);

    fn minute(minutes: i64) -> Time {
        NOW + Span::MINUTE * minutes
    }

    fn shown(values: Value) -> [String; 5] {
        let forecast = Forecast::parse("a", &json!({ "values": values }), NOW).unwrap();
        let at = |minutes| forecast.value_at(minute(minutes));
        [-1, 15, 60, 119, 120].map(|minutes| at(minutes).map_or("-".into(), |v| v.to_string()))
    }

    #[test]
    fn instants_are_interpolated_while_periods_and_states_hold() {
        let pair = |key: &str, a: Value, b: Value| json!([{ key: minute(60), "value": b }, { key: minute(0), "value": a }]);
        let by_time = json!({ minute(0).to_string(): 0, minute(60).to_string(): 4 });
        assert_eq!(shown(by_time), ["-", "1", "4", "-", "-"]);
        assert_eq!(
            shown(pair("time", json!(0), json!(4))),
            ["-", "1", "4", "-", "-"]
        );
        assert_eq!(
            shown(pair("start", json!(0), json!(4))),
            ["-", "0", "4", "4", "-"]
        );
        assert_eq!(
            shown(pair("time", json!("on"), json!("off"))),
            ["-", "on", "off", "-", "-"]
        );
        let with_end = json!([{ "start": minute(0), "end": minute(30), "value": "0.25" }]);
        assert_eq!(shown(with_end), ["-", "0.25", "-", "-", "-"]);
    }

    #[test]
    fn what_is_no_forecast_is_refused_with_its_place() {
        let one = json!({ "time": NOW, "value": 1 });
        let with = |entry: Value| json!({ "values": [one, entry] });
        for (message, problem) in [
            (json!([one]), Problem::Shape),
            (json!({ "values": [one], "unit": 5 }), Problem::Shape),
            (json!({ "value": 1 }), Problem::UnknownKey("value".into())),
            (json!({ "values": [] }), Problem::Empty),
            (
                json!({ "values": vec![&one; MOST_VALUES + 1] }),
                Problem::TooLarge,
            ),
            (
                json!({ "values": [one], "unit": "x".repeat(300) }),
                Problem::Length,
            ),
            (
                json!({ "values": [one], "issued": "noon" }),
                Problem::Time("`issued`".into()),
            ),
            (
                with(json!({ "time": "2027-01-15T09:00", "value": 1 })),
                Problem::Time("entry 2".into()),
            ),
            (with(json!({ "time": minute(1) })), Problem::Value(2)),
            (
                with(json!({ "time": minute(1), "value": "warm" })),
                Problem::Mixed,
            ),
            (
                with(json!({ "time": 0, "value": 1 })),
                Problem::TooFar(Time(0)),
            ),
        ] {
            assert_eq!(
                Forecast::parse("a", &message, NOW).unwrap_err().problem,
                problem
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn whatever_is_accepted_is_in_order_finite_and_the_same_once_stored(
            values in r#"\[(\{"(time|start)":(18000[0-9]{5}|-?[0-9]{1,19}e[0-9]{1,2}),("end":18000[0-9]{5},)?"value":(-?[1-9](e[0-9]{1,2}|e307)?|null|".{0,2}")\},){0,3}\{"time":1800050000,"value":1\}\]"#,
            seconds in 0..100_000i64,
        ) {
            let values: Value = serde_json::from_str(&values).unwrap_or_default();
            if let Ok(forecast) = Forecast::parse("a", &json!({ "values": values }), NOW) {
                prop_assert!(forecast.values().is_sorted_by(|a, b| a.0 < b.0));
                for (time, value) in forecast.values() {
                    prop_assert_eq!(forecast.value_at(*time), Some(value.clone()));
                }
                let between = forecast.value_at(NOW + Span::SECOND * seconds);
                prop_assert!(!matches!(between, Some(Datum::Number(number)) if !number.is_finite()));
                prop_assert_eq!(Forecast::deserialize(json!(forecast)).unwrap(), forecast);
            }
        }
    }
}
