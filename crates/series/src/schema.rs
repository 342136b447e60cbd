//! The signals of a history and their common step.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::empty::{NONE, is_none_when_empty, table_rows, with_none};
use crate::entities::name_entities;
use crate::grid::{choose_step, extent_without_strays};
use crate::resample::Resampler;
use crate::sampling::keeps_to;
use crate::{
    Column, Frame, Grid, GridError, History, Kind, Recording, Sampling, Series, Signal, Span,
    UnknownName, listed, plural,
};

/// Pauses are counted on a grid of about this many rows at most, however long the history.
const MOST_PAUSE_ROWS: i64 = 1_000_000;
/// Fewer pauses than this do not show what length is usual.
const FEWEST_PAUSES: usize = 5;
/// A silence is out of the ordinary only once it is this many times the usual pause, and the step.
const SILENCE_FACTOR: i64 = 10;
/// A silence as short as a long weekend is always ordinary.
const ORDINARY_SILENCE: Span = Span(3 * Span::DAY.0);

/// What the signals of a history are, and how to lay any history of them on even rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The signals, in the history's order.
    pub signals: Vec<Signal>,
    /// The time from one row to the next.
    pub step: Span,
    /// When no signal reports for longer than this, the recording was off and values stop holding.
    pub longest_silence: Span,
    /// What was assumed about the signals and the step.
    pub notes: Vec<String>,
}

impl Schema {
    /// Recognises the signals of a history, and chooses a step unless one is given.
    ///
    /// # Errors
    /// If the history has no readings.
    pub fn of(history: &History, step: Option<Span>) -> Result<Self, GridError> {
        let rows = table_rows(history);
        let recognised = |series: &Series| {
            if is_none_when_empty(series, rows) {
                Signal::of(&with_none(series, rows))
            } else {
                Signal::of(series)
            }
        };
        let mut signals: Vec<Signal> = history.series.par_iter().map(recognised).collect();
        name_entities(&mut signals);
        let all: Vec<&Series> = history.series.iter().collect();
        let ((first, last), _) = extent_without_strays(&all).ok_or(GridError::Empty)?;
        let mut paced: Vec<_> = all
            .iter()
            .zip(&signals)
            .map(|(series, signal)| (*series, signal.sampling))
            .collect();
        if signals.iter().any(|signal| signal.channels() > 0) {
            let mut learned = signals.iter().map(|signal| signal.channels() > 0);
            paced.retain(|_| learned.next() == Some(true));
        }
        let mut notes = notes_on(&signals);
        let step = step.unwrap_or_else(|| {
            let (step, is_own) = choose_step(&paced, last - first);
            if !is_own {
                notes.push(format!(
                    "most signals keep no common interval, so rows are means over {step} (the setting `step` changes this)"
                ));
            }
            step
        });
        let days = Grid::covering(
            &[],
            Span::HOUR.max(Span((last - first).0 / MOST_PAUSE_ROWS)),
            (first, last),
        );
        let mut pauses: Vec<usize> = active_rows(&all, days)
            .split(|active| *active)
            .map(<[bool]>::len)
            .collect();
        pauses.retain(|pause| *pause > 0);
        pauses.sort_unstable();
        let usual = if pauses.len() < FEWEST_PAUSES {
            0
        } else {
            pauses[(pauses.len() - 1) * 9 / 10]
        };
        let longest_silence = (days.step * (SILENCE_FACTOR * usual as i64))
            .max(ORDINARY_SILENCE)
            .max(step * SILENCE_FACTOR);
        Ok(Self {
            signals,
            step,
            longest_silence,
            notes,
        })
    }

    /// The position of the signal with this name.
    ///
    /// # Errors
    /// If there is none; the error lists the nearest names.
    pub fn find(&self, name: &str) -> Result<usize, UnknownName> {
        UnknownName::find(
            "signal",
            name,
            self.signals.iter().map(|signal| signal.name.as_str()),
        )
    }

    /// The grid that [`Schema::frame`] would use, and a note if it leaves stray readings out.
    ///
    /// # Errors
    /// If the history has no readings of these signals.
    pub fn grid(&self, history: &History) -> Result<(Grid, Option<String>), GridError> {
        let present: Vec<&Series> = self.matching(history).into_iter().flatten().collect();
        let ((first, last), strays) = extent_without_strays(&present).ok_or(GridError::Empty)?;
        let note = format!(
            "{} with a stray time, far outside {first} to {last}: left out",
            plural(strays, "reading")
        );
        Ok((
            Grid::covering(&present, self.step, (first, last)),
            (strays > 0).then_some(note),
        ))
    }

    /// Lays out a history, which may lack some of the signals or have others.
    ///
    /// # Errors
    /// If the history has no readings of these signals, or too many rows.
    pub fn frame(&self, history: &History) -> Result<Frame, GridError> {
        let (grid, note) = self.grid(history)?;
        let mut frame = self.frame_on(history, grid.afforded(self.signals.len())?);
        frame.notes.extend(note);
        Ok(frame)
    }

    /// Lays out a history on the given rows.
    pub fn frame_on(&self, history: &History, grid: Grid) -> Frame {
        let matching = self.matching(history);
        let mut quiet_rows = 0;
        let is_silent = |active: bool| {
            quiet_rows = if active { 0 } else { quiet_rows + 1 };
            grid.step * quiet_rows > self.longest_silence
        };
        let active = active_rows(&history.series.iter().collect::<Vec<_>>(), grid);
        let silent: Vec<bool> = active.into_iter().map(is_silent).collect();
        let column = |(signal, series): (&Signal, &Option<&Series>)| {
            let series = (*series)?;
            let tabular = series.recording == Recording::Table;
            let has_words = !series.states.is_empty() || series.known().next().is_none();
            let is_completed =
                tabular && has_words && signal.states.iter().any(|state| state == NONE);
            let completed = is_completed.then(|| with_none(series, table_rows(history)));
            let series = completed.as_ref().unwrap_or(series);
            let (values, states) = signal.decode(series)?;
            let mut times = Cow::from(&series.times);
            if signal.kind != Kind::Meter && series.hourly > 0 {
                // A mean holds from the start of its hour, but is stamped with the end.
                for time in &mut times.to_mut()[..series.hourly] {
                    *time = *time - Span::HOUR;
                }
            }
            let sampling = match signal.sampling {
                // Learned from a table, but now fed from a log.
                Sampling::Every(period)
                    if !tabular && series.times.len() > 1 && !keeps_to(series, period) =>
                {
                    Sampling::of(series)
                }
                sampling => sampling,
            };
            let readings = Resampler {
                times: &times,
                values: &values,
                sampling,
                tabular,
                grid,
                silent: &silent,
            };
            Some(Column::resampled(signal, readings, states))
        };
        let columns: Vec<Option<Column>> =
            self.signals.par_iter().zip(&matching).map(column).collect();

        let mut notes = Vec::new();
        let lacking = |is_present: bool| {
            let unread = (0..columns.len())
                .filter(|&at| columns[at].is_none() && matching[at].is_some() == is_present);
            unread.map(|at| &self.signals[at].name).collect()
        };
        note(
            &mut notes,
            "not in this history, so estimated throughout",
            lacking(false),
        );
        note(
            &mut notes,
            "not of the unit, kind or states that were learned, so estimated throughout",
            lacking(true),
        );
        let known: HashSet<&str> = matching
            .iter()
            .flatten()
            .map(|series| series.name.as_str())
            .collect();
        let extra = history
            .series
            .iter()
            .map(|series| &series.name)
            .filter(|name| !known.contains(name.as_str()));
        note(&mut notes, "not in the twin, so ignored", extra.collect());
        if silent.contains(&true) {
            let limit = self.longest_silence.roughly();
            notes.push(format!(
                "where nothing reported for over {limit}, the recording counts as off"
            ));
        }
        let or_empty = |(column, signal): (Option<Column>, _)| {
            column.unwrap_or_else(|| Column::empty(signal, grid.rows))
        };
        Frame {
            grid,
            columns: columns
                .into_iter()
                .zip(&self.signals)
                .map(or_empty)
                .collect(),
            notes,
        }
    }

    /// The position of the signal that one of a history's series is read as, which may be in another letter case.
    ///
    /// # Errors
    /// If there is none.
    pub fn find_series(&self, series: &Series, history: &History) -> Result<usize, UnknownName> {
        let is_it = |found: &Option<&Series>| found.is_some_and(|found| found.name == series.name);
        self.find(&series.name)
            .or_else(|unknown| self.matching(history).iter().position(is_it).ok_or(unknown))
    }

    /// For each signal, its series in `history`: the one of that name, or failing that in another letter case.
    pub fn matching<'a>(&self, history: &'a History) -> Vec<Option<&'a Series>> {
        let exact: HashMap<&str, &Series> = history
            .series
            .iter()
            .map(|series| (series.name.as_str(), series))
            .collect();
        let mut others = exact.clone();
        for signal in &self.signals {
            others.remove(signal.name.as_str());
        }
        let loose = history
            .series
            .iter()
            .filter(|series| others.contains_key(series.name.as_str()));
        let loose: HashMap<String, &Series> = loose
            .map(|series| (series.name.to_lowercase(), series))
            .collect();
        let find = |signal: &Signal| {
            exact
                .get(signal.name.as_str())
                .or_else(|| loose.get(&signal.name.to_lowercase()))
        };
        self.signals
            .iter()
            .map(|signal| find(signal).copied())
            .collect()
    }

    /// Whether it could have been learned, which one that was read from a file need not have been.
    pub fn is_sound(&self) -> bool {
        let names: HashSet<&String> = self.signals.iter().map(|signal| &signal.name).collect();
        self.step.is_sound()
            && names.len() == self.signals.len()
            && self.signals.iter().all(Signal::is_sound)
    }
}

/// Whether any series has a reading in each row.
fn active_rows(series: &[&Series], grid: Grid) -> Vec<bool> {
    let mut active = vec![false; grid.rows];
    for series in series {
        let mut covered = None;
        for &time in &series.times {
            if covered.is_none_or(|end| time > end)
                && let Some(row) = usize::try_from(grid.row_of(time))
                    .ok()
                    .filter(|row| *row < grid.rows)
            {
                active[row] = true;
                covered = Some(grid.time(row));
            }
        }
    }
    active
}

fn notes_on(signals: &[Signal]) -> Vec<String> {
    let mut notes = Vec::new();
    let named = |test: &dyn Fn(&Signal) -> bool| {
        signals
            .iter()
            .filter(|s| test(s))
            .map(|s| &s.name)
            .collect()
    };
    note(
        &mut notes,
        "meters, learned as rates",
        named(&|signal| signal.kind == Kind::Meter),
    );
    note(
        &mut notes,
        "free text, not learned",
        named(&|signal| signal.kind == Kind::Text),
    );
    note(
        &mut notes,
        "recorded on change, so values hold until the next",
        named(&|s| s.sampling == Sampling::OnChange && s.channels() > 0),
    );
    let mut codes: Vec<f64> = signals
        .iter()
        .flat_map(|signal| signal.missing_codes.clone())
        .collect();
    codes.sort_by(f64::total_cmp);
    codes.dedup();
    for code in codes {
        note(
            &mut notes,
            &format!("{code} is taken to mean missing in"),
            named(&|s| s.missing_codes.contains(&code)),
        );
    }
    notes
}

fn note(notes: &mut Vec<String>, text: &str, names: Vec<&String>) {
    if !names.is_empty() {
        notes.push(format!("{text}: {}", listed(names)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Time;

    fn hourly(start: Time, rows: i64) -> Series {
        Series::numbers(
            "x",
            (0..rows).map(|row| (start + Span::HOUR * row, (row as f64).sin())),
        )
    }

    #[test]
    fn evenly_spaced_rows_keep_their_step_and_times() {
        let start = Time(0) + Span::MINUTE * 17;
        let history = History::from_iter([hourly(start, 300)]);
        let frame = Schema::of(&history, None).unwrap().frame(&history).unwrap();
        assert_eq!(
            frame.grid,
            Grid {
                start,
                step: Span::HOUR,
                rows: 300
            }
        );
        assert_eq!(frame.columns[0].values, history.series[0].values);
    }

    #[test]
    fn stray_times_in_1970_and_2099_change_neither_step_nor_extent() {
        let start: Time = "2026-03-01T00:00:00Z".parse().unwrap();
        let mut series = hourly(start - Span::HOUR, 302);
        series.times[0] = Time(0);
        series.times[301] = "2099-01-01T00:00:00Z".parse().unwrap();
        let history = History::from_iter([series]);
        let frame = Schema::of(&history, None).unwrap().frame(&history).unwrap();
        assert_eq!(
            frame.grid,
            Grid {
                start,
                step: Span::HOUR,
                rows: 300
            }
        );
        assert!(frame.notes[0].starts_with("2 readings with a stray time"));
    }

    #[test]
    fn a_step_too_fine_for_memory_is_refused() {
        let history = History::from_iter([hourly(Time(0), 300)]);
        let error = Schema::of(&history, Some(Span(1000)))
            .unwrap()
            .frame(&history)
            .unwrap_err();
        assert!(error.to_string().contains("`step`"));
    }

    #[test]
    fn a_later_history_in_another_unit_is_converted() {
        let with = |unit: &str, value: f64| {
            let series =
                Series::numbers("x", [(Time(0), value), (Time(0) + Span::HOUR, value + 9.0)]);
            History::from_iter([Series {
                unit: Some(unit.into()),
                recording: Recording::Table,
                ..series
            }])
        };
        let frame = Schema::of(&with("°C", 20.0), None)
            .unwrap()
            .frame(&with("°F", 68.0))
            .unwrap();
        assert_eq!(frame.columns[0].values, [20.0, 25.0]);
    }
}
