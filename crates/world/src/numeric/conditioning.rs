//! Linear changes to the columns of a table under which gradient descent converges sooner.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};

/// A column with less variance than this never varied, and is set to zero so that no weight rests on it.
const LEAST_VARIANCE: f32 = 1e-6;

/// The means and covariances of a table's columns.
pub(crate) struct Moments {
    means: Vec<f32>,
    covariances: Mat<f32>,
}

/// For each column of a table and then for the constant 1, what it adds to each new column.
pub(crate) struct Conditioning(pub(crate) Vec<f32>);

impl Moments {
    /// The rows of `table` have `width` values each, and lie end to end.
    pub(crate) fn of(table: &[f32], width: usize) -> Self {
        let rows = table.len() / width;
        let mut means = vec![0.0; width];
        for row in table.chunks_exact(width) {
            means
                .iter_mut()
                .zip(row)
                .for_each(|(sum, value)| *sum += value);
        }
        means.iter_mut().for_each(|sum| *sum /= rows as f32);
        let mut centred = table.to_vec();
        for row in centred.chunks_exact_mut(width) {
            row.iter_mut()
                .zip(&means)
                .for_each(|(value, mean)| *value -= mean);
        }
        let centred = MatRef::from_column_major_slice(&centred, width, rows);
        let mut covariances = Mat::zeros(width, width);
        let share = 1.0 / rows as f32;
        matmul(
            &mut covariances,
            Accum::Replace,
            centred,
            centred.transpose(),
            share,
            Par::Seq,
        );
        Self { means, covariances }
    }

    /// Centres each column that `is_used`, and divides it by its standard deviation or by `least`, whichever is more.
    pub(crate) fn scaling(&self, least: f32, is_used: impl Fn(usize) -> bool) -> Conditioning {
        let scale = |column: usize| self.covariances[(column, column)].sqrt().max(least).recip();
        self.conditioning(
            |new, old| if new == old { scale(old) } else { 0.0 },
            is_used,
        )
    }

    /// Also removes the correlations among the columns, as far as they stand above noise with the variance `floor`.
    pub(crate) fn whitening(&self, floor: f32, is_used: impl Fn(usize) -> bool) -> Conditioning {
        let width = self.means.len();
        let with_noise = Mat::from_fn(width, width, |a, b| {
            let covariance = f32::from(is_used(a) && is_used(b)) * self.covariances[(a, b)];
            covariance + f32::from(a == b) * floor
        });
        let Ok(factor) = with_noise.llt(Side::Lower) else {
            return self.scaling(floor.sqrt(), is_used);
        };
        let mut inverse = Mat::zeros(width, width);
        invert_lower_triangular(inverse.as_mut(), factor.L(), Par::Seq);
        self.conditioning(|new, old| inverse[(new, old)], is_used)
    }

    fn conditioning(
        &self,
        weight: impl Fn(usize, usize) -> f32,
        is_used: impl Fn(usize) -> bool,
    ) -> Conditioning {
        let width = self.means.len();
        let mut map = vec![0.0; (width + 1) * width];
        let has_varied = |column: &usize| self.covariances[(*column, *column)] > LEAST_VARIANCE;
        for old in (0..width).filter(has_varied).filter(|old| is_used(*old)) {
            for new in 0..width {
                map[old * width + new] = weight(new, old);
                map[width * width + new] -= weight(new, old) * self.means[old];
            }
        }
        Conditioning(map)
    }
}

impl Conditioning {
    /// The new columns for each row of a table.
    pub(crate) fn apply(&self, table: &[f32], width: usize) -> Vec<f32> {
        let rows = table.len() / width;
        let (weights, constants) = self.0.split_at(width * width);
        let mut new = constants.repeat(rows);
        matmul(
            MatMut::from_column_major_slice_mut(&mut new, width, rows),
            Accum::Add,
            MatRef::from_column_major_slice(weights, width, width),
            MatRef::from_column_major_slice(table, width, rows),
            1.0,
            Par::Seq,
        );
        new
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::numeric::seeded;

    #[test]
    fn whitened_columns_are_uncorrelated_and_unused_or_constant_ones_vanish() {
        let mut random = seeded(0, "", 0);
        let row = |_| {
            let [a, b, c]: [f32; 3] = random.random();
            [10.0 * a + 3.0, 10.0 * a + 5.0 * b, 7.0, c]
        };
        let table: Vec<f32> = (0..500).flat_map(row).collect();
        let whitened = Moments::of(&table, 4)
            .whitening(1e-3, |column| column != 3)
            .apply(&table, 4);
        let after = Moments::of(&whitened, 4);
        for (a, b) in (0..4).flat_map(|a| (0..4).map(move |b| (a, b))) {
            let expected = f32::from(a == b && a < 2);
            assert!(
                (after.covariances[(a, b)] - expected).abs() < 0.01,
                "{a} {b}"
            );
            assert!(after.means[a].abs() < 1e-3);
        }
    }
}
