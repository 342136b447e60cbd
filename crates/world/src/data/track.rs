//! One channel over some rows, with a stand-in value wherever it has no reading.

use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub(crate) struct Track {
    pub(crate) values: Vec<f32>,
    /// The runs of rows without a reading, in order.
    pub(crate) holes: Vec<Range<usize>>,
}

impl Track {
    /// Finds the runs of NaN and bridges them with straight lines. A track with no readings is 0, its mean.
    pub(crate) fn new(mut values: Vec<f32>) -> Self {
        let mut holes = Vec::new();
        let mut row = 0;
        while let Some(start) = values[row..]
            .iter()
            .position(|value| value.is_nan())
            .map(|at| row + at)
        {
            row = values[start..]
                .iter()
                .position(|value| !value.is_nan())
                .map_or(values.len(), |at| start + at);
            let before = start.checked_sub(1).map(|row| values[row]);
            let after = values.get(row).copied();
            let from = before.or(after).unwrap_or(0.0);
            let to = after.or(before).unwrap_or(0.0);
            let slope = (to - from) / (row - start + 1) as f32;
            values[start..row]
                .iter_mut()
                .zip(1..)
                .for_each(|(value, step)| *value = from + slope * step as f32);
            holes.push(start..row);
        }
        Self { values, holes }
    }

    /// The rows without a reading.
    pub(crate) fn missing(&self) -> impl Iterator<Item = usize> + Clone {
        self.holes.iter().flat_map(Range::clone)
    }

    pub(crate) fn has_reading(&self, row: usize) -> bool {
        let next_hole = self
            .holes
            .get(self.holes.partition_point(|hole| hole.end <= row));
        row < self.values.len() && next_hole.is_none_or(|hole| row < hole.start)
    }

    /// The same from a row on.
    pub(crate) fn tail(&self, first: usize) -> Self {
        let holes = self.holes.iter().filter(|hole| hole.end > first);
        Self {
            values: self.values[first..].to_vec(),
            holes: holes
                .map(|hole| hole.start.saturating_sub(first)..hole.end - first)
                .collect(),
        }
    }

    /// The readings of some rows, with NaN in the holes.
    pub(crate) fn readings(&self, rows: Range<usize>) -> Vec<f32> {
        let mut values = self.values[rows.clone()].to_vec();
        let holes = &self.holes[self.holes.partition_point(|hole| hole.end <= rows.start)..];
        for hole in holes.iter().take_while(|hole| hole.start < rows.end) {
            values[hole.start.max(rows.start) - rows.start..hole.end.min(rows.end) - rows.start]
                .fill(f32::NAN);
        }
        values
    }

    pub(crate) fn all_readings(&self) -> Vec<f32> {
        self.readings(0..self.values.len())
    }

    /// 1 for each row that has a reading, and 0 for the others and for `after` rows behind each longer hole.
    pub(crate) fn presence(&self, after: usize) -> Vec<f32> {
        let mut present = vec![1.0; self.values.len()];
        let with = |present: &mut [f32], after: usize| {
            self.holes.iter().for_each(|hole| {
                present[hole.start..(hole.end + after).min(self.values.len())].fill(0.0)
            });
        };
        with(&mut present, after);
        // A signal that is read less often than the others never has two readings in a row.
        if 4 * present.iter().filter(|present| **present > 0.0).count()
            < self.values.len() - self.missing().count()
        {
            present.fill(1.0);
            with(&mut present, 0);
        }
        present
    }
}
