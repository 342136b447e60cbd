//! How long each group of responses is trained, and which of them keep what they learned.

use rayon::prelude::*;

use super::origins::Origins;
use super::session::Session;
use super::{groups, learner};
use crate::data::{Channel, Training};
use crate::numeric::{mean, seeded};
use crate::simulator::Response;
use crate::simulator::run::{Node, Replay};

/// The steps between two looks at the held-out runs, and the most looks.
const STEPS_IN_A_ROUND: usize = 20;
const MOST_ROUNDS: usize = 24;
/// Training ends after this many rounds in a row that lowered the squared errors by less than [`LEAST_PROGRESS`], and
/// waits one round more for each [`PROGRESS_FOR_A_ROUND`] that it has made: where much was gained, more often is.
const PATIENCE: usize = 2;
const PROGRESS_FOR_A_ROUND: f64 = 0.1;
const LEAST_PROGRESS: f64 = 0.01;
/// The share of its held-out squared error that training must remove from a response. The best of many rounds removes
/// some by luck.
const LEAST_GAIN: f32 = 0.15;
/// The rounds on the whole history at the end, or on newer history in an update.
const FINAL_ROUNDS: usize = 2;

pub(super) struct Trainer<'a> {
    pub(super) training: &'a Training,
    pub(super) channels: &'a [Channel],
    pub(super) origins: &'a Origins,
    pub(super) seed: u64,
}

/// Responses that run together.
pub(super) struct Group<'a> {
    replay: Replay<'a>,
    nodes: Vec<Node>,
    /// For each node, its response if that is trained.
    trained: Vec<Option<&'a Response>>,
}

/// A channel with its response after training.
type Outcome = (usize, Response);

impl Trainer<'_> {
    /// Does some `work` on each group of the `trained` channels, and stores the responses that come of it.
    pub(super) fn in_groups(
        &self,
        responses: &mut [Response],
        trained: &[usize],
        work: impl Fn(Group<'_>) -> Vec<Outcome> + Sync,
    ) {
        /// Groups are trained this many at a time, since each holds a copy of its responses until it is stored.
        const GROUPS_AT_A_TIME: usize = 32;
        for groups in groups::groups(responses, trained).chunks(GROUPS_AT_A_TIME) {
            let of_group = |members: &Vec<usize>| {
                let members: Vec<&Response> = members.iter().map(|at| &responses[*at]).collect();
                let (replay, nodes) =
                    Replay::new(&members, self.channels, self.training, &self.origins.all);
                let response = |at: &usize| trained.binary_search(at).ok().map(|_| &responses[*at]);
                work(Group {
                    trained: replay.channels[..nodes.len()]
                        .iter()
                        .map(response)
                        .collect(),
                    replay,
                    nodes,
                })
            };
            let outcomes: Vec<Outcome> = groups
                .par_iter()
                .with_max_len(1)
                .flat_map_iter(of_group)
                .collect();
            for (at, response) in outcomes {
                responses[at] = response;
            }
        }
    }

    fn session<'a>(&self, group: &'a Group<'a>, nodes: Vec<Node>) -> Session<'a> {
        let mut job = 2 * group.replay.channels[0];
        Session::new(&group.replay, nodes, &group.trained, || {
            job += 1;
            seeded(self.seed, "free runs", job)
        })
    }

    /// Trains without the last fold for as long as that lowers the error on it.
    pub(super) fn train_and_judge(&self, group: Group<'_>) -> Vec<Outcome> {
        let mut nodes = group.nodes.clone();
        for ((node, response), at) in nodes
            .iter_mut()
            .zip(&group.trained)
            .zip(&group.replay.channels)
        {
            if let Some(response) = response {
                learner::scatter_inner(node, response, &mut seeded(self.seed, "weights", *at));
            }
        }
        let held_out = self.origins.held_out();
        let errors = |nodes: &[Node]| {
            group
                .replay
                .errors(nodes, (&held_out, self.origins.rows), None)
        };
        let linear_errors = errors(&nodes);
        let mut is_drawn = vec![false; nodes.len()];
        for draw in nodes.iter().flat_map(|node| &node.draws) {
            is_drawn[draw.channel] = true;
        }
        // A response that got worse will go back to its linear part, unless a meter counts its efforts.
        let progress = |errors: &[f32]| {
            let gain = |at: usize| {
                let gain = (linear_errors[at] / errors[at].max(1e-12)).ln();
                if is_drawn[at] { gain } else { gain.max(0.0) }
            };
            mean((0..errors.len()).map(gain))
        };
        let mut session = self.session(&group, nodes.clone());
        let mut best_errors = linear_errors.clone();
        let mut rounds_in_vain = 0;
        for _ in 0..MOST_ROUNDS {
            session.train(self.origins, self.origins.early, STEPS_IN_A_ROUND);
            let found = errors(&session.averaged);
            let gain = progress(&found) - progress(&best_errors);
            if gain > 0.0 {
                nodes.clone_from(&session.averaged);
                best_errors = found;
            }
            rounds_in_vain = if gain > LEAST_PROGRESS {
                0
            } else {
                rounds_in_vain + 1
            };
            if rounds_in_vain >= PATIENCE + (progress(&best_errors) / PROGRESS_FOR_A_ROUND) as usize
            {
                break;
            }
        }

        // Meters and the efforts that they count have adapted to each other, so they stay or go together.
        let is_kept = |at: usize| match is_drawn[at] || !nodes[at].draws.is_empty() {
            true => progress(&best_errors) > LEAST_PROGRESS,
            false => best_errors[at] < (1.0 - LEAST_GAIN) * linear_errors[at],
        };
        let is_kept: Vec<bool> = (0..nodes.len()).map(is_kept).collect();
        group.outcomes(&nodes, &is_kept)
    }

    /// Trains on all origins, and moves each node by its channel's `share` of the way.
    pub(super) fn refine(
        &self,
        mut group: Group<'_>,
        share: &dyn Fn(usize) -> f32,
    ) -> Vec<Outcome> {
        let mut nodes = std::mem::take(&mut group.nodes);
        let mut session = self.session(&group, nodes.clone());
        for _ in 0..FINAL_ROUNDS {
            session.train(self.origins, self.origins.all.len(), STEPS_IN_A_ROUND);
        }
        let refined = nodes.iter_mut().zip(&mut session.averaged);
        for ((node, refined), at) in refined.zip(&group.replay.channels) {
            learner::move_toward(node, refined, share(*at));
        }
        group.outcomes(&nodes, &vec![true; nodes.len()])
    }
}

impl Group<'_> {
    /// The trained responses with the weights of these nodes, or else with only their linear parts.
    fn outcomes(&self, nodes: &[Node], is_kept: &[bool]) -> Vec<Outcome> {
        let outcome = |at: usize| {
            let mut response = self.trained[at]?.clone();
            if is_kept[at] {
                nodes[at].write_to(&mut response);
            } else {
                response.network = None;
            }
            Some((self.replay.channels[at], response))
        };
        (0..nodes.len()).filter_map(outcome).collect()
    }
}
