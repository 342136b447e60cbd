//! Training a group of responses together on free runs.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::learner::{Learner, move_toward};
use super::origins::Origins;
use crate::numeric::{LANES, Lanes, mean};
use crate::simulator::model::Response;
use crate::simulator::run::{Batch, Gradient, Luck, Node, Replay, Tape, backward};

/// The curvature is sampled at every one of this many first steps, and then at every so many.
const STEPS_BETWEEN_SAMPLES: usize = 4;
/// The weights that are kept are a mean over about this many steps, which takes out the steps' noise.
const AVERAGED_STEPS: f32 = 12.0;
/// Errors that grow by this share over some steps have grown by more than the steps' noise.
const SETBACK: f64 = 0.03;
/// An error counts in full up to this many times the usual one. A meter's peaks count for more, since it is added up.
const LARGEST_ERROR: f32 = 1.0;
const LARGEST_METER_ERROR: f32 = 2.0;
/// No channel's usual error is taken to be smaller than this, in its standard deviations.
const LEAST_ERROR: f32 = 0.01;
/// Where a reading rests at a limit, as solar power does at night, its response should lie this many usual errors beyond.
const MARGIN: f32 = 0.3;
/// A reading this near a limit rests at it, in standard deviations.
const AT_A_LIMIT: f32 = 0.005;

/// One of the two batches of a step.
struct Worker {
    tape: Tape,
    gradients: Vec<Gradient>,
    samples: Vec<Gradient>,
    random: ChaCha8Rng,
}

pub(super) struct Session<'a> {
    replay: &'a Replay<'a>,
    nodes: Vec<Node>,
    /// None for a node that takes part without being trained.
    learners: Vec<Option<Learner>>,
    pub(super) averaged: Vec<Node>,
    /// For each node, the root mean square of its error. Each counts relative to its own.
    usual_errors: Vec<f32>,
    workers: [Worker; 2],
    steps: usize,
    /// The share of their usual length that steps have.
    pace: f32,
}

impl<'a> Session<'a> {
    /// `trained` has the response of each node that is to be trained.
    pub(super) fn new(
        replay: &'a Replay<'a>,
        mut nodes: Vec<Node>,
        trained: &[Option<&Response>],
        mut random: impl FnMut() -> ChaCha8Rng,
    ) -> Self {
        let learner = |(node, response): (&mut Node, &Option<&Response>)| {
            response.map(|response| Learner::new(node, response))
        };
        Self {
            replay,
            learners: nodes.iter_mut().zip(trained).map(learner).collect(),
            averaged: nodes.clone(),
            usual_errors: Vec::new(),
            nodes,
            workers: std::array::from_fn(|_| Worker {
                tape: Tape::for_gradients(),
                gradients: Vec::new(),
                samples: Vec::new(),
                random: random(),
            }),
            steps: 0,
            pace: 1.0,
        }
    }

    /// Takes some steps on runs from the first `count` of the origins. If they make those runs clearly worse, they are
    /// taken back, and later ones are shorter: responses that act on each other can overshoot together.
    pub(super) fn train(&mut self, origins: &Origins, count: usize, steps: usize) {
        let probes = Origins::spread_over(0..count, 2);
        let replay = self.replay;
        let usual_errors = |nodes: &[Node]| -> Vec<f32> {
            let errors = replay.errors(nodes, (&probes, origins.rows), None);
            errors
                .into_iter()
                .map(|squared| squared.sqrt().max(LEAST_ERROR))
                .collect()
        };
        if self.usual_errors.is_empty() {
            self.usual_errors = usual_errors(&self.nodes);
        }
        let before = self.averaged.clone();
        for _ in 0..steps {
            self.step(origins.rows, count);
        }
        let errors = usual_errors(&self.averaged);
        let growths = errors
            .iter()
            .zip(&self.usual_errors)
            .map(|(now, before)| (now / before).ln());
        if mean(growths) > SETBACK {
            self.nodes.clone_from(&before);
            self.averaged = before;
            self.pace /= 2.0;
        } else {
            self.usual_errors = errors;
        }
    }

    fn step(&mut self, rows: usize, origins: usize) {
        let samples_curvature =
            self.steps < STEPS_BETWEEN_SAMPLES || self.steps.is_multiple_of(STEPS_BETWEEN_SAMPLES);
        self.steps += 1;
        let lesson = Lesson {
            replay: self.replay,
            nodes: &self.nodes,
            usual_errors: &self.usual_errors,
            rows,
            origins,
            samples_curvature,
        };
        let [first, second] = &mut self.workers;
        rayon::join(|| lesson.give(first), || lesson.give(second));
        let share = 1.0 / AVERAGED_STEPS.min(self.steps as f32);
        for (at, learner) in self.learners.iter_mut().enumerate() {
            let Some(learner) = learner else { continue };
            if samples_curvature {
                learner.observe([&first.samples[at], &second.samples[at]]);
            }
            // Until then there are too few samples to tell the curvature by.
            if self.steps >= STEPS_BETWEEN_SAMPLES {
                let gradients = [&first.gradients[at], &second.gradients[at]];
                learner.step(&mut self.nodes[at], gradients, rows, self.pace);
                move_toward(&mut self.averaged[at], &mut self.nodes[at], share);
            }
        }
    }
}

/// What both workers do in one step.
struct Lesson<'a> {
    replay: &'a Replay<'a>,
    nodes: &'a [Node],
    usual_errors: &'a [f32],
    rows: usize,
    origins: usize,
    samples_curvature: bool,
}

impl Lesson<'_> {
    fn give(&self, worker: &mut Worker) {
        let Worker {
            tape,
            gradients,
            samples,
            random,
        } = worker;
        let batch: Batch = std::array::from_fn(|_| random.random_range(0..self.origins));
        self.replay
            .roll(self.nodes, (&batch, self.rows), Luck::None, None, tape);
        let error = |node: usize, row: usize, value: Lanes| {
            let truth = self.replay.truth(node, &batch, row);
            self.error(node, value, truth)
        };

        let slope = |node: usize, row: usize, value: Lanes| {
            let largest = if self.nodes[node].is_meter {
                LARGEST_METER_ERROR
            } else {
                LARGEST_ERROR
            };
            error(node, row, value).clamp(-largest, largest) * (1.0 / self.usual_errors[node])
        };
        backward(self.nodes, tape, slope, true, gradients);
        if self.samples_curvature {
            let slope = |node: usize, row: usize, value: Lanes| {
                let bits: u32 = random.random();
                let signs = Lanes::of(|lane| (bits >> lane & 1) as f32 * 2.0 - 1.0);
                let counts = error(node, row, value).map(f32::abs);
                signs.where_between(counts, 0.0, f32::MAX) * (1.0 / self.usual_errors[node])
            };
            backward(self.nodes, tape, slope, false, samples);
        }
    }

    /// By how many usual errors a value before its limits is too high. It is 0 where there is no reading.
    fn error(&self, node: usize, value: Lanes, truth: Lanes) -> Lanes {
        let [low, high] = self.nodes[node].limits;
        let errors = (value - truth) * (1.0 / self.usual_errors[node]);
        let at_floor = (errors + MARGIN).clamp(0.0, f32::MAX);
        let at_ceiling = (errors - MARGIN).clamp(f32::MIN, 0.0);
        const { assert!(LANES <= u32::BITS as usize) };
        errors.where_between(truth, low + AT_A_LIMIT, high - AT_A_LIMIT)
            + at_floor.where_between(truth, f32::MIN, low + AT_A_LIMIT)
            + at_ceiling.where_between(truth, high - AT_A_LIMIT, f32::MAX)
    }
}
