//! Keeping long runs from running away.
//!
//! Responses that were fitted one by one can swing without end together, as those of a turbine's near-identical readings
//! do. And training sees under a hundred rows, with the commands as recorded. So the whole system is tried on long
//! runs, and a response that does worse there than its own mean would is calmed until it does not.

use super::assess::is_simulated;
use super::origins::{MOST_CELLS, Origins};
use crate::data::Training;
use crate::learn::Scope;

use crate::simulator::model::{Law, Response};
use crate::simulator::run::Replay;

/// Just over a day of minutes, and at most a quarter of the history.
const MOST_ROWS: usize = 1536;
/// The mean has a squared error of 1, and a faithful run that is merely out of step has one of 2.
const MOST_ERROR: f32 = 2.0;
/// Each round triples the pull toward the mean, from two rows' worth over the whole run to at most this.
const STRONGEST_LEAK: f32 = 0.5;
/// A network that needs a stronger pull than this is given up.
const STRONGEST_LEAK_ON_A_NETWORK: f32 = 0.05;
/// Each round shrinks a linear part with ten times the penalty, within this range. At its end little is left of it.
const PENALTIES: [f64; 2] = [1e-3, 10.0];
/// A round calms those whose error is at least this share of the largest.
const AS_WILD: f32 = 0.4;
const MOST_ROUNDS: usize = 16;

pub(super) fn steady(responses: &mut [Response], training: &Training, scope: &Scope<'_>) {
    let rows = (training.active.len() / 4)
        .min(MOST_ROWS)
        .min(MOST_CELLS / responses.len());
    let mut starts = training.spread(0, 256);
    starts.retain(|start| start + rows < training.calendar.rows());
    let picked = Origins::spread_over(0..starts.len(), 1).concat();
    let starts: Vec<usize> = picked.into_iter().map(|at| starts[at]).collect();
    let batches = Origins::spread_over(0..starts.len(), 1);
    let simulated: Vec<&Response> = responses.iter().filter(|own| is_simulated(own)).collect();
    let (replay, mut nodes) = Replay::new(&simulated, scope.channels, training, &starts);
    for _ in 0..MOST_ROUNDS {
        let errors = replay.errors(&nodes, (&batches, rows), None);
        let is_wild = |node: &usize| {
            let at = replay.channels[*node];
            let response = &responses[at];
            errors[*node] > MOST_ERROR
                && scope.due[at]
                && response.law == Law::Change
                && response.leak < STRONGEST_LEAK
        };
        let wild: Vec<usize> = (0..nodes.len()).filter(is_wild).collect();
        if wild.is_empty() {
            return;
        }
        // The milder ones may only be following the wildest.
        let wildest = wild.iter().map(|node| errors[*node]).fold(0.0, f32::max);
        for node in wild
            .into_iter()
            .filter(|node| errors[*node] >= AS_WILD * wildest)
        {
            let at = replay.channels[node];
            calm(&mut responses[at], rows);
            nodes[node] = replay.node(&responses[at], &scope.channels[at]);
        }
    }
}

fn calm(response: &mut Response, rows: usize) {
    response.leak = (3.0 * response.leak)
        .max(2.0 / rows as f32)
        .min(STRONGEST_LEAK);
    if response.leak > STRONGEST_LEAK_ON_A_NETWORK && response.holds.is_empty() {
        response.network = None;
    }
    if response.network.is_none() {
        response.penalty = (10.0 * response.penalty).clamp(PENALTIES[0], PENALTIES[1]);
        response.solve();
    }
}
