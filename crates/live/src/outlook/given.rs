//! Another program's forecast, laid on the twin's rows for one of its signals.

use gemelo_connect::{Forecast, OWN_SIGNAL};
use gemelo_series::unit::Conversion;
use gemelo_series::{Datum, Grid, Kind, Sampling, Series, Signal, Span, Time};
use serde::Serialize;
use utoipa::ToSchema;

use crate::forecasts::Issues;

/// A signal whose future the twin took from another program's forecast.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Given {
    /// The twin's signal.
    pub signal: String,
    /// The name under which the forecast came.
    pub forecast: String,
    /// When the latest of the issues that were used came out.
    #[schema(value_type = String, format = DateTime)]
    pub issued: Time,
    /// The last row that it covers. After that the twin forecasts the signal itself.
    #[schema(value_type = String, format = DateTime)]
    pub until: Time,
}

/// A signal's given values.
pub(super) struct Course {
    pub(super) given: Given,
    /// The signal's position in the twin.
    pub(super) at: usize,
    /// One for each row ahead, in the signal's unit; missing where no forecast covers it.
    pub(super) values: Vec<Datum>,
}

impl Course {
    /// What was in force at `known_by` for these rows, if anything.
    ///
    /// # Errors
    /// The reason, if a forecast's unit does not convert to the signal's.
    pub(super) fn lay(
        (at, signal): (usize, &Signal),
        issues: &Issues,
        known_by: Time,
        ahead: Grid,
    ) -> Result<Option<Self>, String> {
        // Of a signal that is recorded on change, a row is the mean over the step that ends there.
        let lag = match signal.sampling {
            Sampling::OnChange => Span(ahead.step.0 / 2),
            _ => Span(0),
        };
        let mut given: Option<Given> = None;
        let mut values = vec![Datum::Missing; ahead.rows];
        for (row, time) in ahead.times().into_iter().enumerate() {
            let Some(issue) = issues.in_force(time - lag, known_by) else {
                continue;
            };
            values[row] = value(signal, issue, time - lag)?;
            if values[row] != Datum::Missing {
                let given = given.get_or_insert_with(|| Given {
                    signal: signal.name.clone(),
                    forecast: issue.signal.clone(),
                    issued: issue.issued,
                    until: time,
                });
                given.issued = given.issued.max(issue.issued);
                given.until = time;
            }
        }
        Ok(given.map(|given| Self { given, at, values }))
    }

    /// The rows that have a value, as readings.
    pub(super) fn series(&self, ahead: Grid) -> Series {
        let rows = || ahead.times().into_iter().zip(&self.values);
        let words = rows().filter_map(|(time, value)| match value {
            Datum::Word(word) => Some((time, word.as_str())),
            _ => None,
        });
        let numbers = rows().filter_map(|(time, value)| match value {
            Datum::Number(number) => Some((time, *number)),
            _ => None,
        });
        match self.values.iter().find(|value| **value != Datum::Missing) {
            Some(Datum::Word(_)) => Series::words(&self.given.signal, words),
            _ => Series::numbers(&self.given.signal, numbers),
        }
    }
}

fn value(signal: &Signal, issue: &Forecast, time: Time) -> Result<Datum, String> {
    // In the history of a signal of its own, each value holds until the next, and the twin has learned it so.
    let value = if signal.kind == Kind::Measurement && !signal.name.ends_with(OWN_SIGNAL) {
        issue.value_at(time)
    } else {
        issue.held_at(time).cloned()
    };
    let is_known = |word: &str| {
        signal
            .states
            .iter()
            .any(|state| state.eq_ignore_ascii_case(word))
    };
    let units = issue.unit.as_deref().zip(signal.unit.as_deref());
    Ok(match (value.unwrap_or_default(), units) {
        (Datum::Number(number), Some((from, to))) => {
            let conversion = Conversion::between(from, to);
            let unfit = || format!("it is in {from}, which does not convert to {to}");
            Datum::Number(conversion.ok_or_else(unfit)?.apply(number))
        }
        // The first snow is no reason to do without the other hours.
        (Datum::Word(word), _) if signal.kind == Kind::Category && !is_known(&word) => {
            Datum::Missing
        }
        (value, _) => value,
    })
}
