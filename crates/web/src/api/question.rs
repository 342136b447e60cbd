//! The body of a what-if, its limits, and the plan that it stands for.

use std::collections::BTreeMap;

use gemelo_series::{Datum, History, Series, Span, Time, plural};
use gemelo_twin::{Config, Twin, combined_plan};
use gemelo_world::Plan;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{MOST_ROWS, Refusal};

/// The most entries in `set`, and in `shift`. Each is matched against every signal, and one pattern can stand for many.
const MOST_SETTINGS: usize = 200;
/// The most readings in `plan`: a week of quarter hours for some thirty signals, and about what fits in a request.
const MOST_READINGS: usize = 20_000;

/// Any of `set`, `shift` and `plan` together, or else `entity`. The run reaches at most 3,000 steps ahead.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Question {
    /// Signals to hold at a value.
    #[serde(default)]
    #[schema(max_items = 200)]
    set: Vec<Held>,
    /// Signals to move from the course that they would take.
    #[serde(default)]
    #[schema(max_items = 200)]
    shift: Vec<Shifted>,
    /// Values at times, such as a weather forecast or a schedule, in any order. Each holds until its signal's next.
    #[serde(default)]
    #[schema(max_items = 20000)]
    plan: Vec<Timed>,
    /// With `value`, short for one entry of `set`.
    signal: Option<String>,
    /// A number or a state.
    #[schema(value_type = Option<serde_json::Value>)]
    value: Option<Datum>,
    /// The entity that breaks down.
    entity: Option<String>,
    /// How long the run lasts, from the start of `plan` or else from the newest reading. Needed unless there is a `plan`.
    #[schema(example = "6h")]
    duration: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Held {
    /// A name, or a pattern with `*` and `?`.
    signal: String,
    /// A number or a state.
    #[schema(value_type = serde_json::Value)]
    value: Datum,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Shifted {
    /// A name, or a pattern with `*` and `?`.
    signal: String,
    /// In the signal's unit; negative for down.
    amount: f64,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Timed {
    #[schema(format = DateTime)]
    time: String,
    signal: String,
    /// A number in the signal's unit, or a state.
    #[schema(value_type = serde_json::Value)]
    value: Datum,
}

/// What a question asks for.
pub(super) enum Scenario {
    Plan(Plan),
    Breakdown { entity: String, length: Span },
}

impl Question {
    /// `newest` is the time of the newest reading, from which the twin continues.
    pub(super) fn scenario(
        mut self,
        twin: &Twin,
        config: &Config,
        newest: Time,
    ) -> Result<Scenario, Refusal> {
        match (self.signal.take(), self.value.take()) {
            (Some(signal), Some(value)) => self.set.push(Held { signal, value }),
            (None, None) => {}
            _ => return Err(Refusal::unfit("give `signal` and `value` together")),
        }
        self.check_counts()?;
        let length = self.duration.as_deref().map(str::parse::<Span>);
        let length = length.transpose().map_err(Refusal::unfit)?;
        let mut config = config.clone();
        config.timezone = config.timezone.or(twin.timezone());
        let followed = history_of(&self.plan, &config)?;
        check_reach(followed.extent(), length, newest, twin.world().grid().step)?;

        let has_plan = !self.plan.is_empty();
        let forces_signals = has_plan || !self.set.is_empty() || !self.shift.is_empty();
        if forces_signals == self.entity.is_some() {
            return Err(Refusal::unfit(
                "give either signals to force, in `set`, `shift` or `plan`, or an `entity`",
            ));
        }
        match (self.entity, length) {
            (_, None) if !has_plan => Err(Refusal::unfit("give a `duration`, such as 6h")),
            (Some(entity), Some(length)) => Ok(Scenario::Breakdown { entity, length }),
            _ => {
                let held = |held: Held| (held.signal, held.value.to_string());
                let shifted = |shifted: Shifted| (shifted.signal, shifted.amount);
                Ok(Scenario::Plan(combined_plan(
                    has_plan.then_some(followed),
                    self.set.into_iter().map(held).collect(),
                    self.shift.into_iter().map(shifted).collect(),
                    length,
                )))
            }
        }
    }

    fn check_counts(&self) -> Result<(), Refusal> {
        for (field, count, most, noun) in [
            ("set", self.set.len(), MOST_SETTINGS, "signal"),
            ("shift", self.shift.len(), MOST_SETTINGS, "signal"),
            ("plan", self.plan.len(), MOST_READINGS, "value"),
        ] {
            if count > most {
                return Err(Refusal::unfit(format!(
                    "`{field}` takes at most {}; use `gemelo whatif` for more",
                    plural(most, noun)
                )));
            }
        }
        Ok(())
    }
}

/// The wait until a plan starts is simulated too, so it counts.
fn check_reach(
    extent: Option<(Time, Time)>,
    length: Option<Span>,
    newest: Time,
    step: Span,
) -> Result<(), Refusal> {
    let (start, end) = extent.unwrap_or((newest, newest));
    let wait = (start - newest).max(Span(0));
    let longest = step * MOST_ROWS;
    let length = length.unwrap_or(end - start);
    if length > longest || wait + length > longest {
        return Err(Refusal::unfit(format!(
            "a what-if here reaches at most {MOST_ROWS} steps, which is {longest}, from the newest reading at {newest}"
        )));
    }
    Ok(())
}

/// Of two values of a signal at one time, the later in the list counts.
fn history_of(plan: &[Timed], config: &Config) -> Result<History, Refusal> {
    let mut signals = BTreeMap::<&str, BTreeMap<Time, String>>::new();
    for timed in plan {
        if timed.value == Datum::Missing {
            return Err(Refusal::unfit(format!(
                "`{}` has no value at {}; leave that entry out",
                timed.signal, timed.time
            )));
        }
        let values = signals.entry(&timed.signal).or_default();
        values.insert(config.time(&timed.time)?, timed.value.to_string());
    }
    let series = |(name, values): (&str, BTreeMap<Time, String>)| {
        let words = || values.iter().map(|(time, word)| (*time, word.as_str()));
        let number = |(time, word): (Time, &str)| {
            let number = word.parse::<f64>().ok()?;
            number.is_finite().then_some((time, number))
        };
        match words().map(number).collect::<Option<Vec<_>>>() {
            Some(numbers) => Series::numbers(name, numbers),
            None => Series::words(name, words()),
        }
    };
    Ok(signals.into_iter().map(series).collect())
}
