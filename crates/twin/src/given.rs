//! Which of the signals that are known ahead a forecast can take.

use gemelo_series::{History, Role, Series, listed};

use crate::{Error, Twin};

impl Twin {
    /// The series of `known` that a forecast can be given, under the twin's names. Its notes say what is left out.
    ///
    /// # Errors
    /// If none is left.
    pub fn select_given(&self, known: &History) -> Result<History, Error> {
        let schema = self.world.schema();
        let mut given = History::default();
        let mut possible = Vec::new();
        let mut driven = Vec::new();
        let matching = schema.matching(known);
        for (at, (signal, series)) in schema.signals.iter().zip(&matching).enumerate() {
            let series = series.filter(|series| series.known().next().is_some());
            if self.world.can_be_given(at) {
                possible.push(at);
                given.series.extend(series.map(|series| Series {
                    name: signal.name.clone(),
                    ..series.clone()
                }));
            } else if series.is_some() {
                driven.push(&signal.name);
            }
        }
        let names = || known.series.iter().map(|series| &series.name);
        if given.series.is_empty() {
            // A message shows only the first few, and most files are of the weather.
            possible.sort_by_key(|at| self.world.role(*at) != Role::Outside);
            let name = |at: usize| schema.signals[at].name.clone();
            return Err(Error::NothingGiven {
                found: names().cloned().collect(),
                possible: possible.into_iter().map(name).collect(),
            });
        }
        let is_in_the_twin =
            |name: &String| matching.iter().flatten().any(|series| series.name == *name);
        let unknown = names().filter(|name| !is_in_the_twin(name)).collect();
        for (reason, names) in [
            ("not in the twin", unknown),
            ("neither outside, a set-point nor an input", driven),
        ] {
            if !names.is_empty() {
                let note = format!("{reason}, so not given: {}", listed(names));
                given.notes.push(note);
            }
        }
        Ok(given)
    }
}
