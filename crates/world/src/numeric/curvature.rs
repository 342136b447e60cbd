//! Natural gradient descent (Amari, 1998): steps that are scaled by how much each mix of weights moves the answers.

use faer::linalg::matmul::matmul;
use faer::linalg::solvers::{Llt, Solve};
use faer::{Accum, Mat, Par, Side};

use super::lanes::{LANES, Lanes};

/// The mean of the outer products of sampled gradients, which is the Gauss-Newton matrix of a squared error.
pub(crate) struct Curvature {
    products: Mat<f64>,
    batches: usize,
    factor: Option<Llt<f64>>,
}

impl Curvature {
    /// Older samples fade over this many batches: enough for a few hundred weights, yet following the training.
    const REMEMBERED_BATCHES: usize = 24;

    pub(crate) fn new(weights: usize) -> Self {
        Self {
            products: Mat::zeros(weights, weights),
            batches: 0,
            factor: None,
        }
    }

    /// Takes in one sampled gradient from each lane.
    pub(crate) fn observe(&mut self, gradients: &[Lanes]) {
        if !gradients.iter().all(|lanes| lanes.sum().is_finite()) {
            return;
        }
        self.batches += 1;
        let share = 1.0 / self.batches.min(Self::REMEMBERED_BATCHES) as f64;
        let samples = Mat::from_fn(gradients.len(), LANES, |weight, lane| {
            f64::from(gradients[weight].0[lane])
        });
        self.products *= faer::Scale(1.0 - share);
        matmul(
            &mut self.products,
            Accum::Add,
            &samples,
            samples.transpose(),
            share / LANES as f64,
            Par::Seq,
        );
    }

    pub(crate) fn diagonal(&self, weight: usize) -> f64 {
        self.products[(weight, weight)]
    }

    /// Prepares [`Curvature::solve`], with `damping` added to the diagonal.
    pub(crate) fn factorise(&mut self, damping: impl Fn(usize, f64) -> f64) {
        let mut damped = self.products.clone();
        for weight in 0..damped.nrows() {
            damped[(weight, weight)] += damping(weight, self.diagonal(weight));
        }
        self.factor = damped.llt(Side::Lower).ok();
    }

    /// The Gauss-Newton step that undoes a gradient, or zeros if the curvature is not known.
    pub(crate) fn solve(&self, gradient: &[f64]) -> Vec<f64> {
        let Some(factor) = &self.factor else {
            return vec![0.0; gradient.len()];
        };
        let step = factor.solve(Mat::from_fn(gradient.len(), 1, |weight, _| {
            -gradient[weight]
        }));
        step.col_as_slice(0).to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_step_solves_a_badly_scaled_regression() {
        let first = Lanes::of(|lane| 1000.0 * (lane as f32).sin());
        let second = first * 1e-3 + Lanes::of(|lane| 0.01 * (lane as f32 * 2.3).cos());
        let errors = -(first * 0.002 + second * 5.0);
        let mut curvature = Curvature::new(2);
        curvature.observe(&[first, second]);
        curvature.factorise(|_, _| 0.0);
        let slope = |input: Lanes| {
            let products =
                (0..LANES).map(|lane| f64::from(input.0[lane]) * f64::from(errors.0[lane]));
            products.sum::<f64>() / LANES as f64
        };
        let step = curvature.solve(&[slope(first), slope(second)]);
        assert!(
            (step[0] - 0.002).abs() < 1e-5 && (step[1] - 5.0).abs() < 1e-2,
            "{step:?}"
        );
    }
}
