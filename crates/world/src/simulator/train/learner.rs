//! How one node's weights move.
//!
//! The errors of a long run depend on the linear weights in very unequal ways, so those take Gauss-Newton steps, along
//! with the holds and the draws. The inner weights of the network and its timetable take Adam's.

use rand::RngExt;

use crate::numeric::{Adam, AdamSettings, Curvature, LANES, Lanes, mean};
use crate::simulator::model::hold::SIDES;
use crate::simulator::model::network::MESSAGE;
use crate::simulator::model::{Draw, Response};
use crate::simulator::run::{Gradient, Node};

/// The share of a Gauss-Newton step that is taken, since each rests on a few runs only.
const STEP_SHARE: f64 = 0.25;
/// The share of its own curvature by which each weight's step is damped.
const DAMPING: f64 = 0.02;
/// The share of its own curvature by which each weight is pulled back toward the one-step fit.
const PULL: f64 = 0.0005;
/// No step moves a node's values by more than about this share of their error.
const LONGEST_STEP: f64 = 0.3;
/// Adam's step for an inner weight whose input has a standard deviation of 1.
const INNER_RATE: f32 = 0.01;
/// Its step for the timetable, as a share of the one-step error.
const TIMETABLE_RATE: f32 = 0.03;
/// The share of itself that an hour of the timetable loses in a step, so that only what recurs stays.
const TIMETABLE_DECAY: f32 = 0.005;
/// An input that varies less than this is not scaled up any further.
const LEAST_DEVIATION: f32 = 0.05;
/// Keeps a hold working, so that its capacity keeps a gradient.
const LEAST_CAPACITY: f32 = 0.01;

/// Zones are heated at much the same times, so a meter could count a few for all. Each keeps this share of the mean weight.
const LEAST_DRAW: f32 = 0.4;

pub(super) struct Learner {
    curvature: Curvature,
    /// The outer weights, holds and draws as they were at the start.
    start: Vec<f32>,
    /// Whether each of those may move. A feature that the one-step fit could not use stays unused.
    is_free: Vec<bool>,
    /// The curvature that one stray row would give each of those. It keeps a weight that has rarely mattered from
    /// taking a wild step.
    least_curvature: Vec<f64>,
    inner: Adam,
    inner_scales: Vec<f32>,
    timetable: Adam,
}

/// For each of a node's activations, one over its standard deviation, or 0 if it never varied.
fn input_scales(node: &Node, response: &Response) -> Vec<f32> {
    let of_regressor = |at: usize| {
        let deviation = response.sums.deviation(at) as f32;
        f32::from(deviation > 0.0) / deviation.max(LEAST_DEVIATION)
    };
    let mut scales = vec![1.0];
    scales.extend((0..response.sums.regressors()).map(of_regressor));
    scales.push(f32::from(node.timetable.is_some()) / response.noise.max(LEAST_DEVIATION / 5.0));
    scales.resize(node.layout.size(), 1.0);
    scales
}

/// For each inner weight, the scale of its input.
fn inner_scales(node: &Node, response: &Response) -> Vec<f32> {
    let scales = input_scales(node, response);
    let inputs = node.blocks.iter().flat_map(|block| block.inputs.clone());
    inputs.flat_map(|input| [scales[input]; MESSAGE]).collect()
}

/// Draws a new node's inner weights, so that each unit's sum has a standard deviation near 1.
pub(super) fn scatter_inner(node: &mut Node, response: &Response, random: &mut impl RngExt) {
    let scales = inner_scales(node, response);
    for block in &node.blocks {
        let alike = node.blocks.iter();
        let alike = alike.filter(|other| other.first_unit == block.first_unit);
        let inputs: usize = alike.map(|other| other.inputs.len()).sum();
        let reach = 3f32.sqrt() / (inputs as f32).sqrt();
        for at in block.weights() {
            node.inner[at] = scales[at] * random.random_range(-reach..reach);
        }
    }
}

/// The weights that take Gauss-Newton steps, in the order of [`Gradient::outer`].
pub(super) fn outer_weights(node: &mut Node) -> impl Iterator<Item = &mut f32> {
    let holds = node.holds.iter_mut();
    let holds = holds.flat_map(|own| [&mut own.gain, &mut own.setpoint.offset, &mut own.capacity]);
    let draws = node.draws.iter_mut().map(|draw| &mut draw.weight);
    node.outer.iter_mut().chain(holds).chain(draws)
}

/// Moves every weight of `node` by a share of the way to that of `other`.
pub(super) fn move_toward(node: &mut Node, other: &mut Node, share: f32) {
    let approach = |(weight, other): (&mut f32, &mut f32)| *weight += share * (*other - *weight);
    outer_weights(node)
        .zip(outer_weights(other))
        .for_each(approach);
    node.inner
        .iter_mut()
        .zip(&mut other.inner)
        .for_each(approach);
    if let (Some(own), Some(other)) = (&mut node.timetable, &mut other.timetable) {
        own.values
            .iter_mut()
            .zip(&mut other.values)
            .for_each(approach);
    }
}

impl Learner {
    pub(super) fn new(node: &mut Node, response: &Response) -> Self {
        let mut scales = input_scales(node, response);
        scales.resize(node.outer_count(), 1.0);
        for (at, cause) in node.causes.iter().enumerate() {
            if cause.is_for_the_network(node.law) {
                scales[node.layout.cause(at)..node.layout.cause(at + 1)].fill(0.0);
            }
        }
        let least_curvature =
            |scale: &f32| 0.01 / f64::from(scale * response.noise).powi(2).max(1e-12);
        let hours = node.timetable.as_ref().map_or(0, |own| own.values.len());
        Self {
            curvature: Curvature::new(node.outer_count()),
            start: outer_weights(node).map(|weight| *weight).collect(),
            is_free: scales.iter().map(|scale| *scale > 0.0).collect(),
            least_curvature: scales.iter().map(least_curvature).collect(),
            inner: Adam::new(node.inner.len(), AdamSettings::STANDARD),
            inner_scales: inner_scales(node, response),
            timetable: Adam::new(hours, AdamSettings::STANDARD),
        }
    }

    /// Takes in the gradients of runs whose errors were given random signs, which sample the curvature.
    pub(super) fn observe(&mut self, samples: [&Gradient; 2]) {
        for sample in samples {
            let mask = |(lanes, is_free): (&Lanes, &bool)| *lanes * f32::from(*is_free);
            let free: Vec<Lanes> = sample.outer.iter().zip(&self.is_free).map(mask).collect();
            self.curvature.observe(&free);
        }

        self.curvature
            .factorise(|at, own| DAMPING * own + self.least_curvature[at]);
    }

    /// One step against the gradients of two batches of runs of this many rows. `pace` shortens it.
    pub(super) fn step(
        &mut self,
        node: &mut Node,
        gradients: [&Gradient; 2],
        rows: usize,
        pace: f32,
    ) {
        let [first, second] = gradients;
        let mean_of_both = |(a, b): (&Lanes, &Lanes)| (*a + *b).sum() / (2 * LANES) as f32;
        let outer: Vec<f32> = first
            .outer
            .iter()
            .zip(&second.outer)
            .map(mean_of_both)
            .collect();
        let inner: Vec<f32> = first
            .inner
            .iter()
            .zip(&second.inner)
            .map(mean_of_both)
            .collect();
        if !outer.iter().chain(&inner).sum::<f32>().is_finite() {
            return;
        }
        self.step_outer(node, &outer, rows, pace);

        let mut moves = vec![0.0; inner.len()];
        self.inner.step(&mut moves, &inner, pace * INNER_RATE);
        for ((weight, by), scale) in node.inner.iter_mut().zip(moves).zip(&self.inner_scales) {
            *weight += by * scale;
        }
        if let Some(timetable) = &mut node.timetable {
            let both = first.timetable.iter().zip(&second.timetable);
            let slopes: Vec<f32> = both.map(|(a, b)| a + b).collect();
            let rate = pace * TIMETABLE_RATE * node.noise;
            self.timetable.step(&mut timetable.values, &slopes, rate);

            for value in &mut timetable.values {
                *value *= 1.0 - pace * TIMETABLE_DECAY;
            }
        }
    }

    fn step_outer(&mut self, node: &mut Node, gradient: &[f32], rows: usize, pace: f32) {
        let pulled = |(at, weight): (usize, &mut f32)| {
            let moved = f64::from(*weight - self.start[at]);
            let slope = f64::from(gradient[at]) + PULL * self.curvature.diagonal(at) * moved;
            slope * f64::from(self.is_free[at])
        };
        let gradient: Vec<f64> = outer_weights(node).enumerate().map(pulled).collect();
        let step = self.curvature.solve(&gradient);
        let squared_length: f64 = step.iter().zip(&gradient).map(|(a, b)| -a * b).sum();
        let share = STEP_SHARE.min(LONGEST_STEP * (rows as f64 / squared_length.max(1e-30)).sqrt());
        for (weight, by) in outer_weights(node).zip(step) {
            *weight += pace * (share * by) as f32;
        }
        for hold in &mut node.holds {
            hold.gain = hold.gain.clamp(0.0, 1.0);
            hold.capacity = hold.capacity.max(LEAST_CAPACITY);
        }
        for side in SIDES {
            let on_side = |draw: &&mut Draw| draw.side == side;
            let weights = node
                .draws
                .iter_mut()
                .filter(on_side)
                .map(|draw| draw.weight);
            let least = (LEAST_DRAW * mean(weights) as f32).max(0.0);
            for draw in node.draws.iter_mut().filter(on_side) {
                draw.weight = draw.weight.max(least);
            }
        }
    }
}
