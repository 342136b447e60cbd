//! A small network with one output, as the generator and the discriminator both are.

use rand::RngExt;
use serde::{Deserialize, Serialize};

/// Units in each of the two hidden layers.
const WIDTH: usize = 16;
type Layer = [f32; WIDTH];

/// For each input and then each unit of the first layer, its weights into the next; each layer's biases follow its
/// weights. The last two rows are the output's weights and, in its first place, its bias.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Network(Vec<Layer>);

/// A smooth ramp that needs no exponential.
fn ramp(sum: f32) -> f32 {
    0.5 * (sum + (sum * sum + 1.0).sqrt())
}

/// Its slope, from its value.
fn slope(value: f32) -> f32 {
    value * value / (value * value + 0.25)
}

fn add(into: &mut Layer, factor: f32, row: &Layer) {
    into.iter_mut().zip(row).for_each(|(sum, own)| *sum += factor * own);
}

fn dot(a: &Layer, b: &Layer) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Network {
    pub(super) fn new(inputs: usize, random: &mut impl RngExt) -> Self {
        let reach = |row: usize| if row <= inputs { 2.0 / (inputs as f32).sqrt() } else { 0.3 };
        Self(
            (0..inputs + WIDTH + 4)
                .map(|row| std::array::from_fn(|_| reach(row) * random.random_range(-1.0..1.0)))
                .collect(),
        )
    }

    pub(super) fn parameters(&self) -> usize {
        (self.0.len() - 1) * WIDTH + 1
    }

    fn layer(&self, first: usize, inputs: &[f32]) -> Layer {
        let mut sums = self.0[first + inputs.len()];
        inputs.iter().zip(&self.0[first..]).for_each(|(input, weights)| add(&mut sums, *input, weights));
        sums.map(ramp)
    }

    fn pass(&self, inputs: &[f32]) -> (Layer, Layer, f32) {
        let (first, end) = (self.layer(0, inputs), self.0.len() - 2);
        let second = self.layer(inputs.len() + 1, &first);
        (first, second, dot(&second, &self.0[end]) + self.0[end + 1][0])
    }

    pub(super) fn value(&self, inputs: &[f32]) -> f32 {
        self.pass(inputs).2
    }

    pub(super) fn is_sound(&self, inputs: usize) -> bool {
        self.0.len() == inputs + WIDTH + 4
    }
}

/// A network that is being trained with Adam.
pub(super) struct Pupil {
    pub(super) network: Network,
    gradient: Vec<Layer>,
    moments: Vec<(f32, f32)>,
    steps: i32,
}

impl Pupil {
    pub(super) fn new(network: Network) -> Self {
        let rows = network.0.len();
        Self { network, gradient: vec![[0.0; WIDTH]; rows], moments: vec![(0.0, 0.0); rows * WIDTH], steps: 0 }
    }

    /// Adds a sample's gradient, given the loss's slope at the output. Returns the output's slope at the last input.
    pub(super) fn study(&mut self, inputs: &[f32], loss_slope: impl FnOnce(f32) -> f32) -> f32 {
        let ((first, second, output), weights) = (self.network.pass(inputs), &self.network.0);
        let (error, middle, end) = (loss_slope(output), inputs.len() + 1, weights.len() - 2);
        let upper: Layer = std::array::from_fn(|at| weights[end][at] * slope(second[at]));
        let lower: Layer = std::array::from_fn(|at| dot(&weights[middle + at], &upper) * slope(first[at]));
        let rows = inputs
            .iter()
            .chain(&[1.0])
            .map(|own| (own, &lower))
            .chain(first.iter().chain(&[1.0]).map(|own| (own, &upper)));
        self.gradient.iter_mut().zip(rows).for_each(|(into, (input, slopes))| add(into, error * input, slopes));
        add(&mut self.gradient[end], error, &second);
        self.gradient[end + 1][0] += error;
        dot(&weights[inputs.len() - 1], &lower)
    }

    pub(super) fn step(&mut self, rate: f32) {
        self.steps += 1;
        let rate = rate * (1.0 - 0.999f32.powi(self.steps)).sqrt() / (1.0 - 0.9f32.powi(self.steps));
        let all =
            self.network.0.as_flattened_mut().iter_mut().zip(self.gradient.as_flattened_mut()).zip(&mut self.moments);
        for ((weight, slope), (mean, square)) in all {
            (*mean, *square) = (0.9 * *mean + 0.1 * *slope, 0.999 * *square + 0.001 * *slope * *slope);
            (*weight, *slope) = (*weight - rate * *mean / (square.sqrt() + 1e-8), 0.0);
        }
    }
}
