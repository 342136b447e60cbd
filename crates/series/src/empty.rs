//! Columns of words in which an empty cell is a state of its own: no event, no alarm, no override.

use crate::history::intern;
use crate::kind::{compass_degrees, switch_value};
use crate::{History, Recording, Series, Time};

/// The state of such an empty cell. It has brackets because devices have states that are really called `none`.
pub const NONE: &str = "(none)";
/// Words that are written in every row for as long as they hold come in runs at least this long on average. Those that are
/// written only when they change do not.
const SHORTEST_RUNS: usize = 3;
/// With several words, it takes this many runs to tell it from a sensor that was only there for a while.
const FEWEST_RUNS: usize = 3;

/// The times of a table's rows, as its fullest column shows them.
pub(crate) fn table_rows(history: &History) -> &[Time] {
    let columns = history
        .series
        .iter()
        .filter(|series| series.recording == Recording::Table);
    columns
        .map(|series| &series.times[..])
        .max_by_key(|times| times.len())
        .unwrap_or(&[])
}

/// Whether a column is mostly empty, and has words that come and go.
pub(crate) fn is_none_when_empty(series: &Series, rows: &[Time]) -> bool {
    let is_plain_word = |word: &String| switch_value(word).or(compass_degrees(word)).is_none();
    if series.recording != Recording::Table
        || series.states.is_empty()
        || !series.states.iter().all(is_plain_word)
    {
        return false;
    }
    let is_filled: Vec<bool> = rows
        .iter()
        .map(|time| value_at(series, *time).is_some())
        .collect();
    let filled = is_filled.iter().filter(|is_filled| **is_filled).count();
    let ended_runs = is_filled
        .windows(2)
        .filter(|pair| pair[0] && !pair[1])
        .count();
    let fewest_runs = if series.states.len() == 1 {
        1
    } else {
        FEWEST_RUNS
    };
    filled == series.known().count()
        && 2 * filled < rows.len()
        && ended_runs >= fewest_runs
        && filled >= SHORTEST_RUNS * ended_runs
}

/// The column with a word in every row.
pub(crate) fn with_none(series: &Series, rows: &[Time]) -> Series {
    let mut states = series.states.clone();
    let none = intern(&mut states, NONE);
    let mut times = [rows, &series.times].concat();
    times.sort_unstable();
    times.dedup();
    Series {
        values: times
            .iter()
            .map(|time| value_at(series, *time).unwrap_or(none))
            .collect(),
        times,
        states,
        causes: Vec::new(),
        ..series.clone()
    }
}

fn value_at(series: &Series, time: Time) -> Option<f64> {
    let at = series.times.binary_search(&time).ok()?;
    Some(series.values[at]).filter(|value| !value.is_nan())
}
