//! The owner's own rules: a condition on the readings that raises an alarm while it holds.

use gemelo_series::{Kind, Schema, Span, UnknownName};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::WorldError;
use crate::fusion::formula::{Formula, Step};

/// What a condition may ask of the twin's clock, without braces.
pub(super) const CLOCK_WORDS: [&str; 2] = ["hour", "weekday"];

/// A condition such as `{freezer/temperature} > -15`, which is an alarm once it has held for a while.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub(super) name: String,
    #[serde(rename = "when", deserialize_with = "deserialize_condition")]
    pub(super) condition: Formula,
    #[serde(rename = "for", default)]
    pub(super) duration: Span,
}

/// An error here gets the line of the condition.
fn deserialize_condition<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Formula, D::Error> {
    read_condition(&String::deserialize(deserializer)?).map_err(D::Error::custom)
}

fn read_condition(text: &str) -> Result<Formula, String> {
    let condition = Formula::condition(text)?;
    let is_known = |word: &&String| word.starts_with('"') || CLOCK_WORDS.contains(&word.as_str());
    let mut words = condition.constants.iter().map(|(word, _)| word);
    if let Some(word) = words.find(|word| !is_known(word)) {
        return Err(format!(
            "`{word}` is neither `hour` nor `weekday`; write a signal in braces, as {{room/temperature}}, and a state in quotes"
        ));
    }
    if condition.inputs.is_empty() {
        return Err(
            "the condition names no signal; write one in braces, as {room/temperature}".into(),
        );
    }
    Ok(condition)
}

impl Rule {
    /// A rule whose alarms carry this name. The condition must hold for the `duration` before one is raised.
    ///
    /// # Errors
    /// If the condition cannot be read, compares nothing, or names no signal.
    pub fn new(name: &str, condition: &str, duration: Span) -> Result<Self, WorldError> {
        let refusal = |problem: String| WorldError::Rule {
            name: name.into(),
            problem,
        };
        let condition = read_condition(condition).map_err(refusal)?;
        Ok(Self {
            name: name.into(),
            condition,
            duration,
        })
    }

    /// How long its condition must hold.
    pub fn duration(&self) -> Span {
        self.duration
    }

    /// The position in a schema of each signal that it reads.
    ///
    /// # Errors
    /// If one is not there, or has numbers where it is compared with a word, or the other way round.
    pub fn signals_in(&self, schema: &Schema) -> Result<Vec<usize>, WorldError> {
        let refusal = |problem: String| WorldError::Rule {
            name: self.name.clone(),
            problem,
        };
        let inputs = self.condition.inputs.iter();
        let signals: Result<Vec<usize>, UnknownName> =
            inputs.map(|input| schema.find(&input.signal)).collect();
        let signals = signals.map_err(|unknown| refusal(unknown.to_string()))?;
        for (input, _, word) in self.states() {
            let signal = &schema.signals[signals[input]];
            if signal.states.is_empty() {
                return Err(refusal(format!(
                    "`{}` has numbers, so compare it with one and not with \"{word}\"",
                    signal.name
                )));
            }
        }
        for (input, signal) in signals.iter().map(|at| &schema.signals[*at]).enumerate() {
            let uses = self
                .condition
                .steps
                .iter()
                .filter(|step| **step == Step::Input(input));
            let beside_states = self.states().filter(|(other, ..)| *other == input);
            let has_words =
                matches!(signal.kind, Kind::Category | Kind::Constant) && !signal.states.is_empty();
            if has_words && uses.count() > beside_states.count() {
                return Err(refusal(format!(
                    "`{}` has states, so compare it with one, as in == \"{}\"",
                    signal.name, signal.states[0]
                )));
            }
        }
        Ok(signals)
    }

    /// A note on each state that it asks for and the history never showed, which may be misspelled.
    pub(crate) fn doubts(&self, schema: &Schema) -> Vec<String> {
        let doubt = |(input, _, word): (usize, usize, &str)| {
            let signal = &schema.signals[schema.find(&self.condition.inputs[input].signal).ok()?];
            let is_known = signal
                .states
                .iter()
                .any(|state| state.eq_ignore_ascii_case(word));
            (!is_known).then(|| {
                let states = gemelo_series::listed(&signal.states);
                format!(
                    "the rule `{}` asks for \"{word}\", and {} was only ever {states} in the learned history",
                    self.name, signal.name
                )
            })
        };
        self.states().filter_map(doubt).collect()
    }

    /// Each state that it compares a signal with: the place of the input, that of the constant, and the word.
    pub(super) fn states(&self) -> impl Iterator<Item = (usize, usize, &str)> {
        self.condition.steps.array_windows().filter_map(|pair| {
            let [Step::Input(input), Step::Constant(constant)] = *pair else {
                return None;
            };
            Some((
                input,
                constant,
                self.condition.constants[constant].0.strip_prefix('"')?,
            ))
        })
    }
}
