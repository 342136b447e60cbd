//! Sensors that died before a history ended, and whose last value has been held or repeated since.

use gemelo_series::{Frame, Kind, Role, Signal, listed};

/// A sensor must have changed this often for its rests to be known.
const FEWEST_CHANGES: usize = 100;
/// It is dead once it has rested for this multiple of its longest rest before, and for this many rows.
const LONGER: usize = 3;
const FEWEST_ROWS: usize = 24;

/// Takes out what dead sensors seem to have read after their last change, and says which those are.
pub(crate) fn blank_dead_sensors(
    signals: &[Signal],
    frame: &mut Frame,
    role: impl Fn(&Signal) -> Option<Role>,
) -> Option<String> {
    let mut dead = Vec::new();
    for (signal, column) in signals.iter().zip(&mut frame.columns) {
        let is_sensor = signal.kind == Kind::Measurement
            && !matches!(role(signal), Some(Role::Setpoint | Role::Command));
        if is_sensor && let Some(first) = first_dead_row(&column.values) {
            column.values[first..].fill(f64::NAN);
            column.channels[0][first..].fill(f64::NAN);
            dead.push(&signal.name);
        }
    }
    (!dead.is_empty()).then(|| {
        format!(
            "stopped changing long before the history ended, so taken as dead since: {}",
            listed(dead)
        )
    })
}

fn first_dead_row(values: &[f64]) -> Option<usize> {
    let last = *values.iter().rfind(|value| !value.is_nan())?;
    let first = 1 + values
        .iter()
        .rposition(|value| !value.is_nan() && *value != last)?;
    let (alive, rest) = values.split_at(first);
    let rest = rest.iter().filter(|value| !value.is_nan()).count();
    if rest < FEWEST_ROWS {
        return None;
    }
    let runs = || alive.chunk_by(|a, b| a == b).filter(|run| !run[0].is_nan());
    let longest = runs().map(<[f64]>::len).max()?;
    // At an end of its range it may just be off for the season, or at its limit.
    let is_inside = alive.iter().any(|value| *value < last)
        && alive.iter().any(|value| *value > last)
        && last != 0.0;
    (rest > LONGER * longest && is_inside && runs().count() >= FEWEST_CHANGES).then_some(first + 1)
}
