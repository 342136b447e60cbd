//! Tables of estimates: delivered to a file or to standard output, and summed up in words.

use gemelo::{Error, Estimated, Estimates};
use serde_json::{Map, Value, json};

use super::reading;
use crate::args::TableOutput;
use crate::terminal::Terminal;

/// Writes the table. If it went to a file, prints the summary; if not, the table itself is the result.
pub(crate) fn deliver(
    estimates: &Estimates,
    to: &TableOutput,
    terminal: &Terminal,
    summary: (Value, String),
) -> Result<(), Error> {
    terminal.notes(&estimates.notes);
    terminal.clear();
    if terminal.is_json && !to.is_file() {
        return terminal.result("-", &whole(estimates, summary.0), String::new);
    }
    gemelo::write_estimates(estimates, &to.output)?;
    if to.is_file() {
        terminal.result("-", &summary.0, || summary.1)
    } else {
        Ok(())
    }
}

/// A value as people read it: a state's word, or a number.
pub(crate) fn spelled(signal: &Estimated, value: f64) -> String {
    signal
        .states
        .get(value as usize)
        .cloned()
        .unwrap_or_else(|| reading(value))
}

/// An estimate's interval, or nothing if it is a single value.
pub(crate) fn interval(signal: &Estimated, row: usize) -> String {
    let low = spelled(signal, signal.low[row]);
    let high = spelled(signal, signal.high[row]);
    if low == high {
        String::new()
    } else {
        format!(
            "{low} {} {high}",
            if signal.states.is_empty() || signal.states.len() == 16 {
                "to"
            } else {
                "or"
            }
        )
    }
}

fn whole(estimates: &Estimates, mut summary: Value) -> Value {
    let column = |signal: &Estimated| {
        let cell = |value: &f64| {
            signal
                .states
                .get(*value as usize)
                .filter(|_| !value.is_nan())
                .map_or(json!(value), |state| json!(state))
        };
        let parts = [
            ("value", &signal.values),
            ("low", &signal.low),
            ("high", &signal.high),
            ("baseline", &signal.baseline),
        ];
        let parts: Map<String, Value> = parts
            .into_iter()
            .filter(|(_, values)| !values.is_empty())
            .map(|(name, values)| (name.into(), values.iter().map(cell).collect()))
            .collect();
        (signal.name.clone(), Value::Object(parts))
    };
    summary["time"] = json!(estimates.times);
    if !estimates.origins.is_empty() {
        summary["origin"] = json!(estimates.origins);
    }
    summary["signals"] = Value::Object(estimates.signals.iter().map(column).collect());
    summary
}
