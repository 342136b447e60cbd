//! Plans as users give them: in several parts, and with patterns for names.

use gemelo_series::{History, Kind, Role, Schema, Series, Signal, Span};
use gemelo_world::{Plan, World};

use crate::Error;
use crate::settings::glob;

/// One plan out of readings to follow, signals to hold and signals to shift.
///
/// It starts when the readings do, or else at the end of the history. It lasts for `length`, or else as long as the
/// readings.
pub fn combined_plan(
    followed: Option<History>,
    held: Vec<(String, String)>,
    shifts: Vec<(String, f64)>,
    length: Option<Span>,
) -> Plan {
    let shortened = |readings: History| match readings.extent().zip(length) {
        Some(((start, _), length)) => readings.during(|time| time - start < length),
        None => readings,
    };
    let mut parts = vec![
        Plan::Hold(held, length.unwrap_or_default()),
        Plan::Shift(shifts, length.unwrap_or_default()),
    ];
    parts.extend(followed.map(shortened).map(Plan::Follow));
    Plan::All(parts)
}

/// Whether a plan does nothing but say what happens outside.
pub(crate) fn gives_only_the_outside(plan: &Plan, world: &World) -> bool {
    match plan {
        Plan::Follow(readings) => {
            let is_outside = |series: &Series| {
                let signal = world.schema().find_series(series, readings);
                signal.is_ok_and(|signal| world.role(signal) == Role::Outside)
            };
            let has_values = |series: &&Series| series.known().next().is_some();
            readings.series.iter().filter(has_values).all(is_outside)
        }
        Plan::Hold(held, _) => held.is_empty(),
        Plan::Shift(shifts, _) => shifts.is_empty(),
        Plan::All(plans) => plans.iter().all(|plan| gives_only_the_outside(plan, world)),
    }
}

/// Replaces the patterns in a plan with the names that they match.
pub(crate) struct Expansion<'a> {
    schema: &'a Schema,
    /// The signals that a pattern matched, and that were passed over because they never changed.
    pub(crate) constants: Vec<&'a str>,
}

impl<'a> Expansion<'a> {
    pub(crate) fn new(schema: &'a Schema) -> Self {
        Self {
            schema,
            constants: Vec::new(),
        }
    }

    pub(crate) fn expand(&mut self, plan: &Plan) -> Result<Plan, Error> {
        Ok(match plan {
            Plan::Follow(_) => plan.clone(),
            Plan::Hold(held, length) => Plan::Hold(self.by_name(held)?, *length),
            Plan::Shift(shifts, length) => Plan::Shift(self.by_name(shifts)?, *length),
            Plan::All(plans) => {
                let expanded = plans.iter().map(|plan| self.expand(plan));
                Plan::All(expanded.collect::<Result<_, _>>()?)
            }
        })
    }

    /// Where several settings match a signal, the last decides.
    fn by_name<T: Clone>(&mut self, settings: &[(String, T)]) -> Result<Vec<(String, T)>, Error> {
        let mut named: Vec<(String, T)> = Vec::new();
        for (pattern, value) in settings {
            for name in self.matches(pattern)? {
                named.retain(|(earlier, _)| *earlier != name);
                named.push((name, value.clone()));
            }
        }
        Ok(named)
    }

    /// A name that matches nothing is kept, for the simulator to find in another letter case or to refuse.
    fn matches(&mut self, pattern: &str) -> Result<Vec<String>, Error> {
        let matcher = glob(pattern)?;
        let signals = self.schema.signals.iter();
        let mut matched: Vec<&Signal> = signals
            .filter(|signal| matcher.is_match(&signal.name))
            .collect();
        if matched.is_empty() || matched.iter().any(|signal| signal.name == pattern) {
            return Ok(vec![pattern.to_owned()]);
        }
        // One zone that nobody ever touched must not make a pattern useless for all the others.
        if matched.iter().any(|signal| signal.kind != Kind::Constant) {
            for constant in matched.extract_if(.., |signal| signal.kind == Kind::Constant) {
                if !self.constants.contains(&constant.name.as_str()) {
                    self.constants.push(&constant.name);
                }
            }
        }
        Ok(matched.iter().map(|signal| signal.name.clone()).collect())
    }
}
