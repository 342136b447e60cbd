//! Applies a configuration's patterns to the signals of a history.

use std::collections::BTreeMap;

use gemelo_series::unit::{self, Conversion};
use gemelo_series::{History, Kind, Role, Series, Signal, UnknownName, listed};

use super::filter::glob;
use crate::{Config, Error, Filter, SettingError};

impl Config {
    /// Leaves out the signals that are not wanted, and gives the others their entities, kinds and units.
    ///
    /// # Errors
    /// If a pattern is wrong, gives a signal a kind that it cannot have, or leaves no signal.
    pub fn apply(&self, history: &mut History) -> Result<(), SettingError> {
        let names: Vec<String> = history
            .series
            .iter()
            .map(|series| series.name.clone())
            .collect();
        let mut matcher = Matcher {
            names: &names,
            notes: Vec::new(),
        };
        let filters = self.include.iter().chain(&self.exclude);
        for pattern in filters.chain(self.roles.keys()) {
            matcher.matches(pattern)?;
        }
        let filter = Filter::new(self)?;

        let entities = self
            .entities
            .iter()
            .flat_map(|(entity, patterns)| patterns.iter().map(move |pattern| (pattern, entity)));
        for (pattern, entity) in longest_last(entities) {
            for at in matcher.matches(pattern)? {
                history.series[at].entity = Some(entity.clone());
            }
        }
        for (pattern, kind) in longest_last(&self.kinds) {
            for at in matcher
                .matches(pattern)?
                .into_iter()
                .filter(|at| filter.keeps(&names[*at]))
            {
                set_kind(&mut history.series[at], *kind, pattern)?;
            }
        }
        let mut units = vec![None; names.len()];
        for (pattern, wanted) in longest_last(&self.units) {
            for at in matcher.matches(pattern)? {
                units[at] = Some(unit::spelled(wanted));
            }
        }
        for (series, wanted) in history.series.iter_mut().zip(units) {
            if let Some(wanted) = wanted {
                set_unit(series, wanted);
            }
        }

        let left_out: Vec<&String> = names.iter().filter(|name| !filter.keeps(name)).collect();
        if left_out.len() == names.len() {
            return Err(SettingError::NothingIncluded(listed(&names)));
        }
        history.series.retain(|series| filter.keeps(&series.name));
        history.notes.extend(matcher.notes);
        if !left_out.is_empty() {
            history.notes.push(format!(
                "left out by the configuration, or as gemelo's own output: {}",
                listed(left_out)
            ));
        }
        Ok(())
    }

    /// The signals of a history that are given a role, by their exact names.
    pub(super) fn roles_in(&self, history: &History) -> Result<Vec<(String, Role)>, Error> {
        let names = || history.series.iter().map(|series| series.name.as_str());
        for pattern in self.overruling_roles.keys() {
            let matcher = glob(pattern)?;
            if !names().any(|name| matcher.is_match(name)) {
                UnknownName::find("signal", pattern, names())?;
            }
        }
        let mut rules = longest_last(&self.roles);
        rules.extend(longest_last(&self.overruling_roles));
        let mut roles = BTreeMap::new();
        for (pattern, role) in rules {
            let matcher = glob(pattern)?;
            for name in names().filter(|name| matcher.is_match(name)) {
                roles.insert(name.to_owned(), *role);
            }
        }
        Ok(roles.into_iter().collect())
    }
}

/// Finds the names that a pattern matches, and notes each pattern that matches none.
struct Matcher<'a> {
    names: &'a [String],
    notes: Vec<String>,
}

impl Matcher<'_> {
    fn matches(&mut self, pattern: &str) -> Result<Vec<usize>, SettingError> {
        let glob = glob(pattern)?;
        let found: Vec<usize> = (0..self.names.len())
            .filter(|at| glob.is_match(&self.names[*at]))
            .collect();
        if found.is_empty()
            && let Err(unknown) =
                UnknownName::find("signal", pattern, self.names.iter().map(String::as_str))
        {
            self.notes.push(format!(
                "a pattern in the configuration matches nothing: {unknown}"
            ));
        }
        Ok(found)
    }
}

fn set_kind(series: &mut Series, kind: Kind, pattern: &str) -> Result<(), SettingError> {
    if !series.states.is_empty() && matches!(kind, Kind::Measurement | Kind::Meter) {
        return Err(SettingError::KindOfWords {
            signal: series.name.clone(),
            kind,
            pattern: pattern.to_owned(),
        });
    }
    series.kind = Some(kind);
    let is_no_share =
        |signal: Signal| signal.states.is_empty() && (signal.low < 0.0 || signal.high > 1.0);
    if kind == Kind::OnOff && is_no_share(Signal::of(series)) {
        return Err(SettingError::NotOnOff {
            signal: series.name.clone(),
            pattern: pattern.to_owned(),
        });
    }
    Ok(())
}

/// Readings in another known unit are converted.
fn set_unit(series: &mut Series, wanted: String) {
    if let Some(conversion) = series
        .unit
        .as_deref()
        .and_then(|unit| Conversion::between(unit, &wanted))
    {
        for value in &mut series.values {
            *value = conversion.apply(*value);
        }
    }
    series.unit = Some(wanted);
}

/// Where several patterns match a signal, the longest is applied last and so decides.
fn longest_last<'a, T>(rules: impl IntoIterator<Item = (&'a String, T)>) -> Vec<(&'a String, T)> {
    let mut rules: Vec<_> = rules.into_iter().collect();
    rules.sort_by_key(|(pattern, _)| pattern.len());
    rules
}
