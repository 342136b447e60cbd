//! A small network with two hidden layers of rectified units and one output, and its gradient.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rand::RngExt;

/// Rows that go through the layers together. Their activations stay in the processor's nearest cache.
pub(crate) const BATCH: usize = 128;

/// The first unit of the first layer is not rectified, and goes straight to the output: the network's linear part.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Perceptron {
    pub(crate) inputs: usize,
    /// Units in the first layer. The second has half as many.
    pub(crate) width: usize,
    /// For each layer, the weights from each of its inputs in turn, and then its biases.
    pub(crate) weights: Vec<f32>,
}

/// What a batch leaves in each layer on its way forward, row by row.
#[derive(Default)]
pub(crate) struct Activations {
    layers: [Vec<f32>; 3],
    slopes: [Vec<f32>; 3],
}

impl Activations {
    pub(crate) fn outputs(&self) -> &[f32] {
        &self.layers[2]
    }
}

impl Perceptron {
    /// A network whose output is zero throughout.
    pub(crate) fn new(inputs: usize, width: usize, random: &mut impl RngExt) -> Self {
        /// Uniform within this reach, a unit's sum of standardised inputs has a variance of about a half.
        const REACH: f32 = 1.2;
        /// Biases start apart, so that the units bend in different places.
        const BIAS_REACH: f32 = 0.5;
        let mut network = Self {
            inputs,
            width,
            weights: Vec::new(),
        };
        let [first, second, output] = network.shapes();
        for (inputs, units) in [first, second] {
            let reach = |at: usize| {
                if at < inputs * units {
                    REACH / (inputs as f32).sqrt()
                } else {
                    BIAS_REACH
                }
            };
            let drawn =
                (0..(inputs + 1) * units).map(|at| reach(at) * random.random_range(-1.0..1.0));
            network.weights.extend(drawn);
        }
        network.weights.extend(vec![0.0; output.0 + 1]);
        for from_input in network.weights.chunks_mut(width).take(inputs + 1) {
            from_input[0] = 0.0;
        }
        network
    }

    /// The inputs and the units of each layer.
    fn shapes(&self) -> [(usize, usize); 3] {
        let second = self.width / 2;
        [(self.inputs, self.width), (self.width, second), (second, 1)]
    }

    /// Where each layer's weights start.
    fn starts(&self) -> [usize; 4] {
        let [first, second, output] = self.shapes().map(|(inputs, units)| (inputs + 1) * units);
        [0, first, first + second, first + second + output]
    }

    /// Passes forward the rows of a `batch`, which lie end to end.
    pub(crate) fn forward(&self, batch: &[f32], activations: &mut Activations) {
        let rows = batch.len() / self.inputs;
        let starts = self.starts();
        for (layer, (inputs, units)) in self.shapes().into_iter().enumerate() {
            let (weights, biases) =
                self.weights[starts[layer]..starts[layer + 1]].split_at(inputs * units);
            let (before, rest) = activations.layers.split_at_mut(layer);
            let from = before.last().map_or(batch, Vec::as_slice);
            let sums = &mut rest[0];
            sums.resize(units * rows, 0.0);
            multiply(sums, columns(weights, units), columns(from, inputs));
            for row in sums.chunks_exact_mut(units) {
                let linear = row[0] + biases[0];
                for (sum, bias) in row.iter_mut().zip(biases) {
                    *sum = if *sum + bias > 0.0 { *sum + bias } else { 0.0 };
                }
                if layer != 1 {
                    row[0] = linear;
                }
            }
        }
        let [first, _, outputs] = &mut activations.layers;
        for (output, first) in outputs.iter_mut().zip(first.chunks_exact(self.width)) {
            *output += first[0];
        }
    }

    /// Sets `gradient` to that of a loss with these `slopes` at the outputs of the batch that was last passed forward.
    pub(crate) fn backward(
        &self,
        batch: &[f32],
        slopes: &[f32],
        activations: &mut Activations,
        gradient: &mut [f32],
    ) {
        let starts = self.starts();
        slopes.clone_into(&mut activations.slopes[2]);
        for (layer, (inputs, units)) in self.shapes().into_iter().enumerate().rev() {
            let (before, rest) = activations.slopes.split_at_mut(layer);
            let at_sums = &rest[0];
            let from = layer
                .checked_sub(1)
                .map_or(batch, |before| &activations.layers[before]);
            let (of_weights, of_biases) =
                gradient[starts[layer]..starts[layer + 1]].split_at_mut(inputs * units);
            multiply(
                of_weights,
                columns(at_sums, units),
                columns(from, inputs).transpose(),
            );
            of_biases.fill(0.0);
            for row in at_sums.chunks_exact(units) {
                of_biases
                    .iter_mut()
                    .zip(row)
                    .for_each(|(sum, slope)| *sum += slope);
            }
            let Some(at_inputs) = before.last_mut() else {
                return;
            };
            let weights = &self.weights[starts[layer]..][..inputs * units];
            at_inputs.resize(from.len(), 0.0);
            multiply(
                at_inputs,
                columns(weights, units).transpose(),
                columns(at_sums, units),
            );
            let rows = at_inputs
                .chunks_exact_mut(inputs)
                .zip(from.chunks_exact(inputs));
            for ((row, values), at_output) in rows.zip(slopes) {
                let at_linear = row[0] + at_output;
                for (slope, value) in row.iter_mut().zip(values) {
                    *slope = if *value > 0.0 { *slope } else { 0.0 };
                }
                if layer == 1 {
                    row[0] = at_linear;
                }
            }
        }
    }

    /// Calls `visit` with the position and the output of each row of a table.
    pub(crate) fn predict(&self, table: &[f32], mut visit: impl FnMut(usize, f32)) {
        let mut activations = Activations::default();
        for (number, batch) in table.chunks(BATCH * self.inputs).enumerate() {
            self.forward(batch, &mut activations);
            for (row, output) in activations.outputs().iter().enumerate() {
                visit(number * BATCH + row, *output);
            }
        }
    }

    /// The same function of other inputs. `map` has, for each of those and then for the constant 1, what it adds to each
    /// of the present inputs.
    pub(crate) fn substituted(&self, map: &[f32]) -> Self {
        let inputs = map.len() / self.inputs - 1;
        let (first, rest) = self.weights.split_at(self.inputs * self.width);
        let mut weights = vec![0.0; (inputs + 1) * self.width];
        multiply(
            &mut weights,
            columns(first, self.width),
            columns(map, self.inputs),
        );
        let (biases, later_layers) = rest.split_at(self.width);
        let new_biases = weights[inputs * self.width..].iter_mut();
        new_biases.zip(biases).for_each(|(new, old)| *new += old);
        weights.extend(later_layers);
        Self {
            inputs,
            width: self.width,
            weights,
        }
    }

    /// Adds a constant and multiples of the first inputs to its output, and leaves the rest of it as it is.
    pub(crate) fn add_linear(&mut self, constant: f32, slopes: &[f32]) {
        for (from_input, slope) in self.weights.chunks_mut(self.width).zip(slopes) {
            from_input[0] += slope;
        }
        self.weights[self.inputs * self.width] += constant;
    }

    /// Cuts the linear unit off from the second layer. Training keeps it so, and [`Perceptron::add_linear`] relies on it.
    pub(crate) fn isolate_linear_unit(&mut self) {
        let second = self.starts()[1];
        self.weights[second..second + self.width / 2].fill(0.0);
    }

    pub(crate) fn is_sound(&self, inputs: usize) -> bool {
        /// Far above any that is learned, and low enough that sizes cannot overflow.
        const MOST_UNITS: usize = 1024;
        self.inputs == inputs
            && (2..=MOST_UNITS).contains(&self.width)
            && self.weights.len() == self.starts()[3]
    }
}

/// A matrix whose columns, each this long, lie end to end.
fn columns(values: &[f32], length: usize) -> MatRef<'_, f32> {
    MatRef::from_column_major_slice(values, length, values.len() / length)
}

fn multiply(product: &mut [f32], left: MatRef<'_, f32>, right: MatRef<'_, f32>) {
    let product = MatMut::from_column_major_slice_mut(product, left.nrows(), right.ncols());
    matmul(product, Accum::Replace, left, right, 1.0, Par::Seq);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::seeded;

    fn random_network(seed: u64) -> (Perceptron, Vec<f32>) {
        let mut random = seeded(seed, "", 0);
        let mut network = Perceptron::new(3, 6, &mut random);
        for weight in &mut network.weights {
            *weight = random.random_range(-1.0..1.0);
        }
        network.isolate_linear_unit();
        (
            network,
            (0..15).map(|_| random.random_range(-1.0..1.0)).collect(),
        )
    }

    fn outputs(network: &Perceptron, table: &[f32]) -> Vec<f32> {
        let mut all = Vec::new();
        network.predict(table, |_, output| all.push(output));
        all
    }

    #[test]
    fn the_gradient_is_what_a_small_step_in_each_weight_does() {
        for seed in 0..4 {
            let (network, batch) = random_network(seed);
            let slopes = [1.0, -0.5, 0.3, 2.0, -1.0];
            let mut activations = Activations::default();
            let mut gradient = vec![0.0; network.weights.len()];
            network.forward(&batch, &mut activations);
            network.backward(&batch, &slopes, &mut activations, &mut gradient);
            for (at, found) in gradient.iter().enumerate() {
                let [below, above] = [-1e-3, 1e-3].map(|step| {
                    let mut moved = network.clone();
                    moved.weights[at] += step;
                    crate::numeric::dot(&outputs(&moved, &batch), &slopes)
                });
                assert!(
                    (found - (above - below) / 2e-3).abs() < 0.02,
                    "seed {seed}, weight {at}"
                );
            }
        }
    }

    #[test]
    fn other_inputs_and_an_added_line_change_the_output_as_stated() {
        let (network, table) = random_network(7);
        let pairs = &table[..10];
        // The inputs a and b stand for a, 2b and a - b + 1.
        let mut other = network.substituted(&[1.0, 0.0, 1.0, 0.0, 2.0, -1.0, 0.0, 0.0, 1.0]);
        other.add_linear(0.5, &[3.0]);
        let triples: Vec<f32> = pairs
            .chunks(2)
            .flat_map(|x| [x[0], 2.0 * x[1], x[0] - x[1] + 1.0])
            .collect();
        for (row, (found, plain)) in outputs(&other, pairs)
            .iter()
            .zip(outputs(&network, &triples))
            .enumerate()
        {
            assert!((found - plain - 0.5 - 3.0 * pairs[2 * row]).abs() < 1e-4);
        }
    }
}
