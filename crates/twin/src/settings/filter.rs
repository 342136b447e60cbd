//! Which signals a configuration lets in, from a file or live.

use globset::{GlobBuilder, GlobMatcher};

use crate::{Config, SettingError};

/// What the names of the live twin's own entities in Home Assistant start with.
const OUTPUT_PREFIX: &str = "gemelo_";

/// A configuration's `include` and `exclude`.
#[derive(Clone, Debug)]
pub struct Filter {
    include: Vec<GlobMatcher>,
    exclude: Vec<GlobMatcher>,
}

impl Filter {
    /// # Errors
    /// If a pattern is wrong.
    pub fn new(config: &Config) -> Result<Self, SettingError> {
        let compile = |patterns: &[String]| {
            patterns
                .iter()
                .map(|pattern| glob(pattern))
                .collect::<Result<_, _>>()
        };
        Ok(Self {
            include: compile(&config.include)?,
            exclude: compile(&config.exclude)?,
        })
    }

    /// Whether a signal is let in. What the live twin shows in Home Assistant comes back in that one's history, and
    /// must not become an input; it is let in only by a pattern that spells out its prefix.
    pub fn keeps(&self, name: &str) -> bool {
        let is_output = name
            .split_once('.')
            .is_some_and(|(_, object)| object.starts_with(OUTPUT_PREFIX));
        let asks_for_it = |pattern: &GlobMatcher| {
            pattern.is_match(name) && (!is_output || pattern.glob().glob().contains(OUTPUT_PREFIX))
        };
        let is_included = if self.include.is_empty() {
            !is_output
        } else {
            self.include.iter().any(asks_for_it)
        };
        is_included && !self.exclude.iter().any(|pattern| pattern.is_match(name))
    }
}

/// Brackets and braces are common in names, so only `*` and `?` are special.
pub(crate) fn glob(pattern: &str) -> Result<GlobMatcher, SettingError> {
    let escape = |character: char| match character {
        '*' | '?' => character.to_string(),
        _ => globset::escape(&character.to_string()),
    };
    let escaped: String = pattern.chars().map(escape).collect();
    match GlobBuilder::new(&escaped).backslash_escape(false).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => Err(SettingError::Pattern {
            pattern: pattern.to_owned(),
            reason: error.kind().to_string(),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_twins_own_sensors_are_let_in_only_by_name() {
        let keeps = |include: &[&str], name: &str| {
            let config = Config {
                include: include.iter().map(|pattern| pattern.to_string()).collect(),
                ..Config::default()
            };
            Filter::new(&config).unwrap().keeps(name)
        };
        assert!(
            keeps(&[], "sensor.hall")
                && keeps(&["sensor.*"], "sensor.hall")
                && !keeps(&["light.*"], "sensor.hall")
        );
        assert!(!keeps(&[], "sensor.gemelo_hall") && !keeps(&["sensor.*"], "sensor.gemelo_hall"));
        assert!(keeps(&["sensor.gemelo_*"], "sensor.gemelo_hall"));
    }
}
