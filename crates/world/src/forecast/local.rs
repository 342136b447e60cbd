//! Rows by the clock on the wall. People's days keep to it, so a forecast looks back by its days and not by 24 hours.

use gemelo_series::{Grid, Span};

use crate::data::Rhythm;

/// Rows in which every local day is equally long. An hour that the clocks skip repeats the row before it, and an hour
/// that they repeat is there once.
pub(crate) struct LocalRows {
    /// For each row of the grid, its local row.
    of_rows: Vec<usize>,
}

impl LocalRows {
    /// None if the clocks do not change over the grid by a whole number of rows.
    pub(crate) fn of(grid: Grid, rhythm: &Rhythm) -> Option<Self> {
        let zone = rhythm.zone();
        let offset = |row: usize| i64::from(zone.to_offset(grid.time(row).timestamp()).seconds());
        let next_change = zone.following(grid.start.timestamp()).next()?;
        if next_change.timestamp() > grid.end().timestamp() || rhythm.day.is_none() {
            return None;
        }
        let first = offset(0);
        let local = |row: usize| {
            let moved = Span::SECOND.0 * (offset(row) - first);
            let rows = (moved % grid.step.0 == 0).then_some(moved / grid.step.0)?;
            Some(row.saturating_add_signed(rows as isize))
        };
        Some(Self {
            of_rows: (0..grid.rows).map(local).collect::<Option<_>>()?,
        })
    }

    /// The local row that ends a history whose last row is `origin`.
    pub(crate) fn origin(&self, origin: usize) -> usize {
        self.of_rows[origin]
    }

    /// How many local rows after an origin the row `ahead` of it lies. It is at least 1.
    pub(crate) fn distance(&self, origin: usize, ahead: usize) -> usize {
        let distance = self.of_rows[origin + ahead].saturating_sub(self.of_rows[origin]);
        distance.max(1)
    }

    /// Values by row, laid on the local rows. No value moves to where an earlier origin would see it.
    pub(crate) fn lay(&self, values: &[f32]) -> Vec<f32> {
        let mut laid: Vec<f32> = Vec::with_capacity(values.len());
        for (value, local) in values.iter().zip(&self.of_rows) {
            if *local >= laid.len() {
                laid.resize(*local, laid.last().copied().unwrap_or(*value));
                laid.push(*value);
            }
        }
        laid
    }
}
