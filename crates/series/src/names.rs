//! Names as text: their words and prefixes, lists of them, and the name that a typo was meant to be.

/// The words of a name, split at everything that is not a letter or a digit.
pub fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

/// `1 signal`, `12,345 signals`, `2 entities`.
pub fn plural(count: usize, noun: &str) -> String {
    let mut digits = count.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    match noun.strip_suffix("ty") {
        _ if count == 1 => format!("1 {noun}"),
        Some(stem) => format!("{digits} {stem}ties"),
        None => format!("{digits} {noun}s"),
    }
}

/// The first few names, and how many more there are.
pub fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const SHOWN: usize = 6;
    let names: Vec<_> = names.into_iter().collect();
    let shown = names
        .iter()
        .take(SHOWN)
        .map(AsRef::as_ref)
        .collect::<Vec<_>>()
        .join(", ");
    if names.len() > SHOWN {
        format!("{shown} and {} more", names.len() - SHOWN)
    } else {
        shown
    }
}

/// A name that matches nothing, with the names that come closest.
#[derive(Debug, thiserror::Error)]
#[error("there is no {what} named `{name}`{}", if nearest.is_empty() { String::new() } else { format!("; nearest: {}", nearest.join(", ")) })]
pub struct UnknownName {
    what: &'static str,
    name: String,
    nearest: Vec<String>,
}

impl UnknownName {
    /// The position of `name` among the `known` names of some `what`, such as "signal".
    ///
    /// # Errors
    /// If it is not among them.
    pub fn find<'a>(
        what: &'static str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Result<usize, Self> {
        let mut known: Vec<&str> = known.into_iter().collect();
        if let Some(at) = known.iter().position(|other| *other == name) {
            return Ok(at);
        }
        let lower = name.to_lowercase();
        known.sort_by_cached_key(|other| {
            let other = other.to_lowercase();
            (
                !other.contains(&lower),
                strsim::damerau_levenshtein(&lower, &other),
            )
        });
        Err(Self {
            what,
            name: name.to_owned(),
            nearest: known.into_iter().take(3).map(str::to_owned).collect(),
        })
    }
}

/// The part before the last slash of `entity/feature`. A slash in brackets or beside a space is part of a word.
pub(crate) fn prefix(name: &str) -> Option<&str> {
    let mut depth = 0;
    let slashes = name.char_indices().filter(|&(_, c)| {
        depth =
            (depth + i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'))).max(0);
        c == '/' && depth == 0
    });
    let (at, _) = slashes.last()?;
    let entity = &name[..at];
    let feature = &name[at + 1..];
    (!entity.is_empty()
        && !feature.is_empty()
        && !entity.ends_with(' ')
        && !feature.starts_with(' '))
    .then_some(entity)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slash_in_brackets_does_not_name_an_entity() {
        assert_eq!(prefix("loft/wind (m/s)"), Some("loft"));
        assert_eq!(prefix("Station (w/ mast)"), None);
    }

    #[test]
    fn a_misspelled_name_lists_the_nearest_first() {
        let error = UnknownName::find("entity", "kitchn", ["hall", "kitchen"]).unwrap_err();
        assert_eq!(
            error.to_string(),
            "there is no entity named `kitchn`; nearest: kitchen, hall"
        );
    }

    #[test]
    fn counts_are_grouped_in_thousands() {
        assert_eq!(
            [plural(1, "row"), plural(1_234_567, "row")],
            ["1 row", "1,234,567 rows"]
        );
        assert_eq!(plural(100, "entity"), "100 entities");
    }
}
