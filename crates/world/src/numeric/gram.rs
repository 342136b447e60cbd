//! Ridge regression from sums of products, which can be added, subtracted and stored.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, MatRef, Par};

/// Rows multiplied in single precision before their sum is carried into double.
const BLOCK_ROWS: usize = 512;

/// One column of a regression: a series some rows back, or the difference between two such.
#[derive(Clone, Copy)]
pub(crate) struct Regressor<'a> {
    plus: (&'a [f32], usize),
    minus: Option<(&'a [f32], usize)>,
}

impl<'a> Regressor<'a> {
    pub(crate) fn level(values: &'a [f32], lag: usize) -> Self {
        Self {
            plus: (values, lag),
            minus: None,
        }
    }

    pub(crate) fn change(values: &'a [f32], lag: usize) -> Self {
        Self::level(values, lag).minus(values, lag + 1)
    }

    pub(crate) fn minus(self, values: &'a [f32], lag: usize) -> Self {
        Self {
            minus: Some((values, lag)),
            ..self
        }
    }

    /// Adds a multiple of its values from row `start` on.
    pub(crate) fn add_to(&self, out: &mut [f32], start: usize, weight: f32) {
        for ((values, lag), weight) in [(self.plus, weight)]
            .into_iter()
            .chain(self.minus.map(|minus| (minus, -weight)))
        {
            out.iter_mut()
                .zip(&values[start - lag..])
                .for_each(|(out, value)| *out += weight * value);
        }
    }

    /// Writes its values at some rows.
    pub(crate) fn gather<'b>(&self, rows: &[usize], out: impl Iterator<Item = &'b mut f32>) {
        let (plus, lag) = self.plus;
        let cells = out.zip(rows);
        match self.minus {
            Some((minus, other_lag)) => {
                cells.for_each(|(out, row)| *out = plus[row - lag] - minus[row - other_lag])
            }
            None => cells.for_each(|(out, row)| *out = plus[row - lag]),
        }
    }

    fn reach(&self) -> usize {
        self.plus.1.max(self.minus.map_or(0, |minus| minus.1))
    }

    fn write(&self, out: &mut [f32], start: usize, scales: &[f32]) {
        let plus = out
            .iter_mut()
            .zip(&self.plus.0[start - self.plus.1..])
            .zip(scales);
        match self.minus {
            Some((values, lag)) => plus
                .zip(&values[start - lag..])
                .for_each(|(((out, a), scale), b)| *out = (a - b) * scale),
            None => plus.for_each(|((out, a), scale)| *out = a * scale),
        }
    }
}

/// Sets `out` to a fit's errors from row `start` on. The last column is the target.
pub(crate) fn errors_into(out: &mut [f32], start: usize, columns: &[Regressor<'_>], fit: &[f64]) {
    out.fill(-fit[0] as f32);
    for (column, weight) in columns.iter().zip(fit[1..].iter().chain(&[-1.0])) {
        column.add_to(out, start, -*weight as f32);
    }
}

/// A fit in the precision in which it is stored.
pub(crate) fn narrowed(fit: Vec<f64>) -> Vec<f32> {
    fit.into_iter().map(|weight| weight as f32).collect()
}

/// A stored fit in the precision in which it is solved and scored.
pub(crate) fn widened(fit: &[f32]) -> Vec<f64> {
    fit.iter().map(|weight| f64::from(*weight)).collect()
}

/// Weighted sums of products of a constant, some regressors and a target, in that order.
///
/// A fit is a weight for the constant followed by one for each regressor.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Gram {
    pub(crate) size: usize,
    /// The lower triangle, row by row.
    pub(crate) sums: Vec<f32>,
}

impl Gram {
    /// Sums over `rows`, each weighted by the square of its scale. The last column is the target.
    pub(crate) fn of(columns: &[Regressor<'_>], scales: &[f32], rows: Range<usize>) -> Self {
        let size = columns.len() + 1;
        let mut totals = vec![0.0; size * (size + 1) / 2];
        let first = columns
            .iter()
            .map(Regressor::reach)
            .fold(rows.start, usize::max);
        let mut block = vec![0.0; size * BLOCK_ROWS.min(rows.len())];
        let mut products = Mat::<f32>::zeros(size, size);
        for start in (first..rows.end).step_by(BLOCK_ROWS) {
            let scales = &scales[start..rows.end.min(start + BLOCK_ROWS)];
            if scales.iter().all(|scale| *scale == 0.0) {
                continue;
            }
            let mut outs = block.chunks_exact_mut(scales.len());
            outs.next()
                .expect("the block has room for the constant")
                .copy_from_slice(scales);
            columns
                .iter()
                .zip(outs)
                .for_each(|(column, out)| column.write(out, start, scales));
            let design =
                MatRef::from_column_major_slice(&block[..size * scales.len()], scales.len(), size);
            let upper = BlockStructure::TriangularUpper;
            let whole = BlockStructure::Rectangular;
            matmul(
                &mut products,
                upper,
                Accum::Replace,
                design.transpose(),
                whole,
                design,
                whole,
                1.0,
                Par::Seq,
            );
            for row in 0..size {
                let sums = &mut totals[row * (row + 1) / 2..][..=row];
                sums.iter_mut()
                    .zip(products.col_as_slice(row))
                    .for_each(|(sum, product)| *sum += f64::from(*product));
            }
        }
        Self {
            size,
            sums: totals.into_iter().map(|total: f64| total as f32).collect(),
        }
    }

    pub(crate) fn regressors(&self) -> usize {
        self.size - 2
    }

    /// The total weight of the rows.
    pub(crate) fn weight(&self) -> f64 {
        self.sums[0].into()
    }

    fn get(&self, a: usize, b: usize) -> f64 {
        let row = a.max(b);
        let column = a.min(b);
        self.sums[row * (row + 1) / 2 + column].into()
    }

    fn centred(&self, a: usize, b: usize) -> f64 {
        self.get(a, b) - self.get(0, a) * self.get(0, b) / self.weight()
    }

    /// A regressor's standard deviation. It is 0 if that is lost in the rounding of the sums.
    pub(crate) fn deviation(&self, regressor: usize) -> f64 {
        let at = regressor + 1;
        let variance = (self.centred(at, at) - 1e-5 * self.get(at, at)) / self.weight();
        variance.max(0.0).sqrt()
    }

    pub(crate) fn add(&mut self, other: &Self, factor: f64) {
        self.sums
            .iter_mut()
            .zip(&other.sums)
            .for_each(|(sum, other)| *sum += factor as f32 * other);
    }

    /// Makes the sums those of a regressor that also has an error of this variance, which nothing else shares.
    pub(crate) fn blur(&mut self, regressor: usize, variance: f32) {
        let at = regressor + 1;
        self.sums[at * (at + 1) / 2 + at] += variance * self.sums[0];
    }

    /// Gives `newer` this share of the weight. The total weight stays as it is.
    pub(crate) fn absorb(&mut self, newer: &Self, share: f64) {
        if newer.weight() > 1e-3 {
            let factor = share * self.weight().max(newer.weight()) / newer.weight();
            self.sums
                .iter_mut()
                .for_each(|sum| *sum *= 1.0 - share as f32);
            self.add(newer, factor);
        }
    }

    /// The sums of only these regressors.
    pub(crate) fn keeping(&self, regressors: &[usize]) -> Self {
        let kept: Vec<usize> = [0]
            .into_iter()
            .chain(regressors.iter().map(|at| at + 1))
            .chain([self.size - 1])
            .collect();
        let rows = kept
            .iter()
            .enumerate()
            .flat_map(|(row, &a)| kept[..=row].iter().map(move |&b| self.get(a, b) as f32));
        Self {
            size: kept.len(),
            sums: rows.collect(),
        }
    }

    /// The sums with one of the regressors as the target, or with a target that is zero throughout.
    pub(crate) fn with_target(&self, regressor: Option<usize>) -> Self {
        let mut gram = self.clone();
        let last = self.size - 1;
        for (column, sum) in gram.sums[last * self.size / 2..].iter_mut().enumerate() {
            let product =
                |at: usize| self.get(at + 1, if column == last { at + 1 } else { column });
            *sum = regressor.map_or(0.0, product) as f32;
        }
        gram
    }

    /// The fit on the `used` regressors, each pulled toward zero by `penalty` times its own variance.
    pub(crate) fn ridge(&self, used: &[usize], penalty: f64) -> Vec<f64> {
        self.ridge_toward(used, penalty, &[])
    }

    /// The same on all regressors.
    pub(crate) fn ridge_on_all(&self, penalty: f64) -> Vec<f64> {
        self.ridge(&(0..self.regressors()).collect::<Vec<_>>(), penalty)
    }

    /// The fit on the `used` regressors, pulled toward an earlier fit.
    pub(crate) fn ridge_toward(&self, used: &[usize], penalty: f64, prior: &[f64]) -> Vec<f64> {
        let mut fit = vec![0.0; self.size - 1];
        let target = self.size - 1;
        if self.weight() <= 1e-9 {
            fit.iter_mut()
                .zip(prior)
                .for_each(|(weight, prior)| *weight = *prior);
            return fit;
        }
        // The floor stands above the rounding of the sums, so a regressor that never varied gets no weight.
        let variance = |at: usize| self.centred(at, at).max(0.0) + 1e-5 * self.weight();
        let floor = |at: usize| 2e-6 * self.get(at, at) + 1e-9 * self.weight();
        let mut pulls: Vec<f64> = used
            .iter()
            .map(|at| penalty * variance(at + 1) + floor(at + 1))
            .collect();
        let means: Vec<f64> = used
            .iter()
            .map(|at| self.get(0, at + 1) / self.weight().sqrt())
            .collect();
        let mut factor = Mat::zeros(used.len(), used.len());
        let mut memory = MemBuffer::new(llt::factor::cholesky_in_place_scratch::<f64>(
            used.len(),
            Par::Seq,
            Default::default(),
        ));
        for _ in 0..8 {
            for (a, &first) in used.iter().enumerate() {
                let column = factor.col_as_slice_mut(a)[a..]
                    .iter_mut()
                    .zip(&used[a..])
                    .zip(&means[a..]);
                column.for_each(|((entry, second), mean)| {
                    *entry = self.get(first + 1, second + 1) - means[a] * mean
                });
                factor[(a, a)] += pulls[a];
            }
            let stack = MemStack::new(&mut memory);
            if llt::factor::cholesky_in_place(
                factor.as_mut(),
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            )
            .is_err()
            {
                pulls.iter_mut().for_each(|pull| *pull *= 10.0);
                continue;
            }
            let pulled = |a: usize| {
                self.centred(used[a] + 1, target)
                    + pulls[a] * prior.get(used[a] + 1).unwrap_or(&0.0)
            };
            let mut solution = Mat::from_fn(used.len(), 1, |a, _| pulled(a));
            llt::solve::solve_in_place(factor.as_ref(), solution.as_mut(), Par::Seq, stack);
            used.iter()
                .enumerate()
                .for_each(|(a, at)| fit[at + 1] = solution[(a, 0)]);
            break;
        }
        fit[0] = (self.get(0, target)
            - (1..target).map(|at| fit[at] * self.get(0, at)).sum::<f64>())
            / self.weight();
        fit
    }

    /// The weighted sum of a fit's squared errors over these rows.
    pub(crate) fn error(&self, fit: &[f64]) -> f64 {
        let weights: Vec<f64> = fit.iter().copied().chain([-1.0]).collect();
        let row = |at: usize| {
            let sums = &self.sums[at * (at + 1) / 2..][..=at];
            let (fours, rest) = sums.as_chunks::<4>();
            let (weight_blocks, _) = weights.as_chunks::<4>();
            let lanes = fours
                .iter()
                .zip(weight_blocks)
                .fold([0.0; 4], |lanes, (a, b)| {
                    std::array::from_fn(|at| lanes[at] + f64::from(a[at]) * b[at])
                });
            let rest = rest
                .iter()
                .zip(&weights[4 * fours.len()..])
                .map(|(sum, weight)| f64::from(*sum) * weight);
            weights[at]
                * (2.0 * lanes.into_iter().chain(rest).sum::<f64>()
                    - f64::from(sums[at]) * weights[at])
        };
        (0..self.size)
            .filter(|at| weights[*at] != 0.0)
            .map(row)
            .sum::<f64>()
            .max(0.0)
    }

    pub(crate) fn is_sound(&self, regressors: usize) -> bool {
        self.size == regressors + 2 && self.sums.len() == self.size * (self.size + 1) / 2
    }
}

/// Sums for each stretch of a history, so that a fit can be scored on the stretch it did not see.
#[derive(Clone)]
pub(crate) struct Folded {
    pub(crate) whole: Gram,
    pub(crate) parts: Vec<Gram>,
    /// For each part, the sums over all others.
    pub(crate) others: Vec<Gram>,
}

impl Folded {
    pub(crate) fn of(columns: &[Regressor<'_>], scales: &[f32], folds: &[Range<usize>]) -> Self {
        Self::from_parts(
            folds
                .iter()
                .map(|rows| Gram::of(columns, scales, rows.clone()))
                .collect(),
        )
    }

    pub(crate) fn from_parts(parts: Vec<Gram>) -> Self {
        let mut whole = parts[0].clone();
        parts[1..].iter().for_each(|part| whole.add(part, 1.0));
        let without = |part: &Gram| {
            let mut others = whole.clone();
            others.add(part, -1.0);
            // A signal that lived only during one part has nothing else to learn from.
            if others.weight() < 0.1 * whole.weight() {
                whole.clone()
            } else {
                others
            }
        };
        Self {
            others: parts.iter().map(without).collect(),
            whole,
            parts,
        }
    }

    /// The error on each part of what `fit` makes of the other parts.
    pub(crate) fn errors(&self, fit: impl Fn(&Gram) -> Vec<f64>) -> Vec<f64> {
        self.others
            .iter()
            .zip(&self.parts)
            .map(|(others, part)| part.error(&fit(others)))
            .collect()
    }

    /// The penalty, among ascending candidates, with the least held-out error.
    pub(crate) fn best_penalty(&self, used: &[usize], penalties: &[f64]) -> f64 {
        // Roots keep one wild stretch from deciding alone.
        let error = |penalty: f64| {
            self.errors(|gram| gram.ridge(used, penalty))
                .iter()
                .map(|error| error.sqrt())
                .sum::<f64>()
        };
        let scored = penalties.iter().map(|&penalty| (error(penalty), penalty));
        scored
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(0.0, |best| best.1)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn sums_equal_the_plain_ones_at_every_awkward_size() {
        let values: Vec<f32> = (0..1200).map(|at| (at as f32 * 0.7).sin()).collect();
        for (count, rows) in [1, 3, 16, 33, 44, 97]
            .into_iter()
            .flat_map(|count| [1, 2, 3, 17, 512, 513, 514, 1025].map(|rows| (count, rows)))
        {
            let columns: Vec<Regressor<'_>> = (0..count)
                .map(|lag| Regressor::level(&values, lag))
                .collect();
            let gram = Gram::of(&columns, &[1.0; 1200], 100..100 + rows);
            for (a, b) in (0..count).flat_map(|a| (0..=a).map(move |b| (a, b))) {
                let plain: f64 = (100..100 + rows)
                    .map(|row| f64::from(values[row - a] * values[row - b]))
                    .sum();
                assert!(
                    (gram.get(a + 1, b + 1) - plain).abs() < 1e-2,
                    "{count} columns, {rows} rows, entry {a} {b}"
                );
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, ..ProptestConfig::default() })]

        #[test]
        fn an_exact_linear_law_is_recovered(x in prop::collection::vec(-2f32..2.0, 700), a in -3f32..3.0, b in -3f32..3.0) {
            let y: Vec<f32> = (0..700).map(|t| if t < 2 { 0.0 } else { 0.5 + a * x[t] + b * (x[t - 1] - x[t - 2]) }).collect();
            let gram = Gram::of(&[Regressor::level(&x, 0), Regressor::change(&x, 1), Regressor::level(&y, 0)], &[1.0; 700], 0..700);
            let fit = gram.ridge(&[0, 1], 0.0);
            prop_assert!(fit.iter().zip([0.5, a, b]).all(|(found, truth)| (found - f64::from(truth)).abs() < 1e-3));
            prop_assert!(gram.error(&fit) < 1e-3 * gram.weight());
            prop_assert_eq!(gram.keeping(&[1]).ridge(&[0], 0.1)[1], gram.ridge(&[1], 0.1)[2]);
        }
    }
}
