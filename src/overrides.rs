//! Applies a configuration's patterns to the signals of a history.

use gemelo_series::unit::{self, Conversion};
use gemelo_series::{UnknownName, listed};
use globset::{GlobBuilder, GlobMatcher};

use crate::{Config, Error, History, Kind, Signal};

pub(crate) fn apply(config: &Config, history: &mut History) -> Result<(), Error> {
    let names: Vec<String> = history.series.iter().map(|series| series.name.clone()).collect();
    let mut notes = Vec::new();
    let mut matching = |pattern: &String| -> Result<Vec<usize>, Error> {
        let glob = glob(pattern)?;
        let found: Vec<usize> = (0..names.len()).filter(|at| glob.is_match(&names[*at])).collect();
        if found.is_empty()
            && let Err(unknown) = UnknownName::find("signal", pattern, names.iter().map(String::as_str))
        {
            notes.push(format!("a pattern in the configuration matches nothing: {unknown}"));
        }
        Ok(found)
    };
    let mut kept: Vec<bool> = names.iter().map(|name| config.include.is_empty() && !is_own_output(name)).collect();
    for (patterns, keeps) in [(&config.include, true), (&config.exclude, false)] {
        for pattern in patterns {
            matching(pattern)?.into_iter().for_each(|at| kept[at] = keeps);
        }
    }
    for (pattern, entity) in
        longest_last(config.entities.iter().flat_map(|(entity, all)| all.iter().map(move |own| (own, entity))))
    {
        matching(pattern)?.into_iter().for_each(|at| history.series[at].entity = Some(entity.clone()));
    }
    for (pattern, kind) in longest_last(&config.kinds) {
        for at in matching(pattern)?.into_iter().filter(|at| kept[*at]) {
            if !history.series[at].states.is_empty() && matches!(kind, Kind::Measurement | Kind::Meter) {
                return Err(Error::Config(format!(
                    "`{}` holds words, so it cannot be a {kind}; narrow the pattern `{pattern}`",
                    names[at]
                )));
            }
            history.series[at].kind = Some(*kind);
            let is_no_share = |signal: Signal| signal.states.is_empty() && (signal.low < 0.0 || signal.high > 1.0);
            if *kind == Kind::OnOff && is_no_share(Signal::of(&history.series[at])) {
                return Err(Error::Config(format!(
                    "`{}` has numbers outside 0 to 1, so it cannot be on/off; make it a `category`, or narrow the pattern `{pattern}`",
                    names[at]
                )));
            }
        }
    }
    let mut units = vec![None; names.len()];
    for (pattern, wanted) in longest_last(&config.units) {
        matching(pattern)?.into_iter().for_each(|at| units[at] = Some(unit::spelled(wanted)));
    }
    for (series, wanted) in history.series.iter_mut().zip(units).filter(|(_, wanted)| wanted.is_some()) {
        if let Some(conversion) =
            series.unit.as_deref().zip(wanted.as_deref()).and_then(|(from, to)| Conversion::between(from, to))
        {
            series.values.iter_mut().for_each(|value| *value = conversion.apply(*value));
        }
        series.unit = wanted;
    }
    let left_out: Vec<&String> = names.iter().zip(&kept).filter(|(_, kept)| !**kept).map(|(name, _)| name).collect();
    if left_out.len() == names.len() {
        return Err(Error::Config(format!(
            "`include` and `exclude` leave none of the history's signals: {}",
            listed(&names)
        )));
    }
    notes.extend(
        (!left_out.is_empty())
            .then(|| format!("left out by the configuration, or as gemelo's own output: {}", listed(left_out))),
    );
    let mut kept = kept.into_iter();
    history.series.retain(|_| kept.next() == Some(true));
    history.notes.extend(notes);
    Ok(())
}

/// Where several patterns match a signal, the longest is applied last and so decides.
fn longest_last<'a, T>(rules: impl IntoIterator<Item = (&'a String, T)>) -> Vec<(&'a String, T)> {
    let mut rules: Vec<_> = rules.into_iter().collect();
    rules.sort_by_key(|(pattern, _)| pattern.len());
    rules
}

/// The configuration's `include` and `exclude`, for signals that come one at a time.
pub(crate) struct Filter([Vec<GlobMatcher>; 2]);

impl Filter {
    pub(crate) fn new(config: &Config) -> Result<Self, Error> {
        let globs = |patterns: &[String]| patterns.iter().map(|pattern| glob(pattern)).collect::<Result<_, _>>();
        Ok(Self([globs(&config.include)?, globs(&config.exclude)?]))
    }

    pub(crate) fn keeps(&self, name: &str) -> bool {
        let [included, excluded] = self.0.each_ref().map(|globs| globs.iter().any(|glob| glob.is_match(name)));
        (included || self.0[0].is_empty()) && !excluded && !is_own_output(name)
    }
}

/// What the live twin shows in Home Assistant comes back in that one's history, and must not become an input.
fn is_own_output(name: &str) -> bool {
    name.split_once('.').is_some_and(|(_, object)| object.starts_with("gemelo_"))
}

/// Brackets and braces are common in names, so only `*` and `?` are special.
fn glob(pattern: &str) -> Result<GlobMatcher, Error> {
    let escaped: String =
        pattern.chars().map(|c| if "*?".contains(c) { c.into() } else { globset::escape(&c.to_string()) }).collect();
    let glob = GlobBuilder::new(&escaped).backslash_escape(false).build();
    Ok(glob
        .map_err(|error| Error::Config(format!("the pattern `{pattern}` is wrong: {}", error.kind())))?
        .compile_matcher())
}
