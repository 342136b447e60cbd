//! What is known about one signal, apart from its readings.

use serde::{Deserialize, Serialize};

use crate::history::intern;
use crate::kind::{MAX_STATES, compass_degrees, switch_value};
use crate::unit::Conversion;
use crate::{Kind, Sampling, Series};

/// Numbers that loggers write when they have no reading.
const MISSING_CODES: [f64; 17] = [
    -99.0, -99.9, -127.0, -200.0, -999.0, -999.9, -999.99, -6999.0, -7999.0, -9999.0, -32768.0,
    -99999.0, 999.9, 9999.0, 9999.9, 65535.0, 99999.0,
];

/// One measured quantity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    /// The source's own name for it.
    pub name: String,
    /// The entity that it belongs to. Empty while only its readings can tell.
    pub entity: String,
    /// The unit of its values, if known.
    pub unit: Option<String>,
    /// What its values mean.
    pub kind: Kind,
    /// When its readings are taken.
    pub sampling: Sampling,
    /// Its states as the history spells them: off before on, categories by how often they occur. Empty for numbers.
    pub states: Vec<String>,
    /// Its lowest value.
    pub low: f64,
    /// Its highest value.
    pub high: f64,
    /// The missing-value codes found among its readings.
    pub missing_codes: Vec<f64>,
}

impl Signal {
    /// Recognises a signal from its readings.
    pub fn of(series: &Series) -> Self {
        let mut signal = Self {
            name: series.name.clone(),
            entity: series.entity.clone().unwrap_or_default(),
            unit: series.unit.clone(),
            kind: Kind::Measurement,
            sampling: Sampling::of(series),
            states: Vec::new(),
            low: 0.0,
            high: 0.0,
            missing_codes: Vec::new(),
        };
        if series.states.is_empty()
            && (series.kind != Some(Kind::Category) || series.known().next().is_none())
        {
            signal.describe_numbers(series);
        } else {
            signal.describe_words(series);
        }
        signal
    }

    /// The name without its entity in front.
    pub fn feature(&self) -> &str {
        let rest = self
            .name
            .strip_prefix(&self.entity)
            .and_then(|rest| rest.strip_prefix(['/', '_', ',', ' ']));
        rest.map(str::trim_start)
            .filter(|rest| !rest.is_empty())
            .unwrap_or(&self.name)
    }

    /// Its name without its entity's, wherever that stands. Like signals of different entities share it.
    pub fn role(&self) -> String {
        self.name.replacen(&self.entity, "", 1)
    }

    fn describe_numbers(&mut self, series: &Series) {
        let mut values: Vec<f64> = series.known().collect();
        (self.low, self.high) = range(values.iter().copied());
        if is_code(self.low) || is_code(self.high) {
            let ordinary = range(values.iter().copied().filter(|value| !is_code(*value)));
            let is_found = |code: &f64| stands_apart(*code, ordinary) && values.contains(code);
            self.missing_codes = MISSING_CODES.into_iter().filter(is_found).collect();
            values.retain(|value| !self.missing_codes.contains(value));
            (self.low, self.high) = range(values.iter().copied());
        }
        self.kind = series
            .kind
            .unwrap_or_else(|| Kind::of_numbers(series, &values, (self.low, self.high)));
        if values.is_empty() {
            (self.kind, self.low, self.high) = (Kind::Constant, f64::NAN, f64::NAN);
        }
    }

    fn describe_words(&mut self, series: &Series) {
        let (values, states) = as_words(series, Vec::new());
        let mut counts = vec![0usize; states.len()];
        values
            .iter()
            .filter(|value| !value.is_nan())
            .for_each(|value| counts[*value as usize] += 1);
        let mut order: Vec<usize> = (0..states.len()).filter(|&at| counts[at] > 0).collect();
        order.sort_by_key(|&at| std::cmp::Reverse(counts[at]));
        self.states = order.into_iter().map(|at| states[at].clone()).collect();
        self.kind = match series.kind {
            Some(Kind::Category) if self.states.len() <= MAX_STATES => Kind::Category,
            Some(Kind::OnOff) if self.states.len() == 2 => Kind::OnOff,
            Some(Kind::Text) => Kind::Text,
            _ => Kind::of_words(&self.states),
        };
        self.high = self.states.len().saturating_sub(1) as f64;
        match self.kind {
            Kind::OnOff => self
                .states
                .sort_by_key(|state| switch_value(state).map_or(1, |value| 2 * value as u8)),
            Kind::Angle => self.high = 360.0,
            Kind::Text => self.states.truncate(1),
            _ => {}
        }
    }

    /// The values of `series` in this signal's terms, and the states that they count: its own, then any new ones.
    ///
    /// Returns `None` if the series is in a unit of another quantity, holds words where numbers were learned, or
    /// numbers outside 0 to 1 where the words of a switch were.
    pub fn decode(&self, series: &Series) -> Option<(Vec<f64>, Vec<String>)> {
        let by_word = |meaning: &dyn Fn(&str) -> Option<f64>| {
            let table: Vec<f64> = series
                .states
                .iter()
                .map(|state| meaning(state))
                .collect::<Option<_>>()?;
            let values = series.values.iter().map(|&value| {
                if value.is_nan() {
                    value
                } else {
                    table[value as usize]
                }
            });
            Some((values.collect(), self.states.clone()))
        };
        let own_state = |word: &str| {
            self.states
                .iter()
                .position(|state| state.eq_ignore_ascii_case(word))
        };
        let shares_a_state = series
            .states
            .iter()
            .any(|state| self.states.contains(state));
        match (self.kind, series.states.is_empty()) {
            (Kind::Angle, false) => by_word(&compass_degrees),
            (Kind::OnOff, false) => {
                by_word(&|word| own_state(word).map(|at| at as f64).or(switch_value(word)))
                    .or_else(|| shares_a_state.then(|| as_words(series, self.states.clone())))
            }
            (Kind::Category | Kind::Constant, _) if !self.states.is_empty() => {
                Some(as_words(series, self.states.clone()))
            }
            (_, false) => None,
            (Kind::OnOff, true)
                if !self.states.is_empty()
                    && series.known().any(|value| !(0.0..=1.0).contains(&value)) =>
            {
                None
            }
            (_, true) => {
                let conversion = match (&series.unit, &self.unit) {
                    (Some(from), Some(to)) => Conversion::between(from, to)?,
                    _ => Conversion::NONE,
                };
                let decode = |&value: &f64| {
                    let is_missing = (value < self.low || value > self.high)
                        && is_code(value)
                        && stands_apart(value, (self.low, self.high));
                    if is_missing {
                        f64::NAN
                    } else {
                        conversion.apply(value)
                    }
                };
                Some((
                    series.values.iter().map(decode).collect(),
                    self.states.clone(),
                ))
            }
        }
    }

    /// Whether it could have been learned, which one that was read from a file need not have been.
    pub fn is_sound(&self) -> bool {
        let is_timed = match self.sampling {
            Sampling::Every(span) | Sampling::Uneven(span) => span.0 > 0,
            Sampling::OnChange => true,
        };
        is_timed && (self.kind != Kind::Category || !self.states.is_empty())
    }
}

/// The readings as positions in `states`, which gains the words that it lacks. Numbers count as words.
pub(crate) fn as_words(series: &Series, mut states: Vec<String>) -> (Vec<f64>, Vec<String>) {
    if states.is_empty() && !series.states.is_empty() {
        return (series.values.clone(), series.states.clone());
    }
    let mut table = vec![f64::NAN; series.states.len()];
    let mut position = |value: f64| match series.word(value) {
        // Past any sensible number of states the rest count as missing, which keeps the search short.
        _ if value.is_nan() || states.len() > 8 * MAX_STATES => f64::NAN,
        Some(word) if table[value as usize].is_nan() => {
            table[value as usize] = intern(&mut states, word);
            table[value as usize]
        }
        Some(_) => table[value as usize],
        None => intern(&mut states, &value.to_string()),
    };
    (
        series.values.iter().map(|value| position(*value)).collect(),
        states,
    )
}

fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
        (low.min(value), high.max(value))
    })
}

fn is_code(value: f64) -> bool {
    MISSING_CODES.contains(&value)
}

/// Whether a code cannot be a reading: it lies far from the ordinary values, or is negative where none of them is.
fn stands_apart(code: f64, (low, high): (f64, f64)) -> bool {
    let distance = (low - code).max(code - high);
    low <= high
        && (distance > 0.5 * (high - low).max(0.2 * code.abs()) || (code < 0.0 && low >= 0.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Time;

    fn numbers(name: &str, values: impl IntoIterator<Item = f64>) -> Signal {
        Signal::of(&Series::numbers(
            name,
            (0..).map(|second| Time(second * 1_000_000)).zip(values),
        ))
    }

    fn words(values: &[&str]) -> Signal {
        Signal::of(&Series::words(
            "x",
            (0..).map(Time).zip(values.iter().copied()),
        ))
    }

    #[test]
    fn numbers_reveal_their_kind() {
        let wave = || (0..500).map(|n| f64::from(n) * 0.07).map(f64::sin);
        assert_eq!(numbers("x", wave()).kind, Kind::Measurement);
        assert_eq!(
            numbers("x", wave().map(|v| f64::from(v > 0.0))).kind,
            Kind::OnOff
        );
        assert_eq!(
            numbers("x", wave().map(|v| (150.0 * v + 360.0) % 360.0)).kind,
            Kind::Angle
        );
        assert_eq!(
            numbers("x", (0..500).map(|n| f64::from(n % 200))).kind,
            Kind::Meter
        );
        assert_eq!(numbers("x", [4.0; 9]).kind, Kind::Constant);
    }

    #[test]
    fn a_load_that_switches_between_0_and_350_is_no_angle() {
        assert_eq!(
            numbers("x", (0..500).map(|n| f64::from(n / 7 % 2 * 350))).kind,
            Kind::Measurement
        );
    }

    #[test]
    fn a_temperature_that_only_rose_is_no_meter() {
        assert_eq!(
            numbers("oven temperature", (20..200).map(f64::from)).kind,
            Kind::Measurement
        );
    }

    #[test]
    fn words_reveal_their_kind() {
        assert_eq!(words(&["on", "on", "off"]).states, ["off", "on"]);
        assert_eq!(words(&["N", "SSW", "E", "NW"]).kind, Kind::Angle);
        assert_eq!(words(&["heat", "cool", "off"]).kind, Kind::Category);
    }

    #[test]
    fn missing_value_codes_count_only_far_from_the_readings() {
        let signal = numbers("x", [20.1, -200.0, 20.4, -9999.0, 19.8, -999.0]);
        assert_eq!(
            (signal.missing_codes, signal.low),
            (vec![-200.0, -999.0, -9999.0], 19.8)
        );
        assert!(
            numbers("grid power", [-200.0, -150.0, 900.0, 40.0])
                .missing_codes
                .is_empty()
        );
    }
}
