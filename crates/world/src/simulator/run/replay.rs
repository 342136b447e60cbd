//! Free runs through stretches of a history: some channels are simulated, and those that they read are as recorded.

use std::collections::HashMap;

use rayon::prelude::*;

use super::Node;
use super::memory::{Memory, Recollection, recollect};
use super::pass::{Clock, Luck, Pass};
use crate::data::{Channel, Hour, Timetable, Training};
use crate::numeric::{LANES, Lanes};
use crate::simulator::model::Response;

/// For each lane, the number of its origin.
pub(crate) type Batch = [usize; LANES];

/// What runs start from, and are given.
pub(crate) struct Replay<'a> {
    training: &'a Training,
    /// The channel in each place. Those of the nodes come first, in the nodes' order.
    pub(crate) channels: Vec<usize>,
    places: HashMap<usize, usize>,
    /// The last row before each run.
    origins: &'a [usize],
    /// For each node, cause and origin.
    recollections: Vec<Vec<Vec<Recollection>>>,
    /// For each node, its channel with NaN in the holes.
    readings: Vec<Vec<f32>>,
}

/// A place that tells a run nothing but its routine.
#[derive(Clone, Copy)]
pub(crate) struct Silence<'a> {
    pub(crate) place: usize,
    pub(crate) routine: Option<&'a Timetable>,
    /// Whether it stays as far from its routine as it is at the origin. A switch would then stay on for the whole run.
    pub(crate) keeps_its_distance: bool,
}

/// The record of one run.
#[derive(Default)]
pub(crate) struct Tape {
    /// Whether the activations are kept, as a gradient needs.
    keeps_activations: bool,
    pub(super) places: usize,
    /// The origin and then each row, place by place.
    pub(super) values: Vec<Lanes>,
    /// Row by row, and within a row node by node.
    pub(super) activations: Vec<Lanes>,
    pub(super) hours: Vec<[Hour; LANES]>,
}

impl Tape {
    pub(crate) fn for_gradients() -> Self {
        Self {
            keeps_activations: true,
            ..Self::default()
        }
    }

    pub(crate) fn value(&self, place: usize, row: usize) -> Lanes {
        self.values[(row + 1) * self.places + place]
    }
}

impl<'a> Replay<'a> {
    /// Simulates the channels of these responses. Returns their nodes too, in the order in which they take turns.
    pub(crate) fn new(
        responses: &[&Response],
        scales: &[Channel],
        training: &'a Training,
        origins: &'a [usize],
    ) -> (Self, Vec<Node>) {
        let mut responses = responses.to_vec();
        responses.sort_by(|a, b| {
            a.rank
                .total_cmp(&b.rank)
                .then(a.channel().cmp(&b.channel()))
        });
        let simulated = responses.iter().map(|response| response.channel());
        let read = responses.iter().flat_map(|response| response.channels());
        let mut places = HashMap::new();
        let mut channels = Vec::new();
        for channel in simulated.chain(read) {
            places.entry(channel).or_insert_with(|| {
                channels.push(channel);
                channels.len() - 1
            });
        }
        let recollections = |response: &&Response| {
            let routine = response.routine_over(&training.calendar.hours);
            let values = |channel: usize| training.tracks[channel].values.as_slice();
            let causes = response.causes.iter();
            causes
                .map(|cause| recollect(cause, &cause.series(&values, &routine), origins))
                .collect()
        };
        let readings = |response: &&Response| training.tracks[response.channel()].all_readings();
        let replay = Self {
            training,
            channels,
            places,
            origins,
            recollections: responses.par_iter().map(recollections).collect(),
            readings: responses.iter().map(readings).collect(),
        };
        let node = |response: &&Response| replay.node(response, &scales[response.channel()]);
        let nodes = responses.iter().map(node).collect();
        (replay, nodes)
    }

    /// The node of one of its responses, or of a changed one that has the same causes.
    pub(crate) fn node(&self, response: &Response, channel: &Channel) -> Node {
        Node::new(response, channel, |channel| self.places[&channel])
    }

    /// What a node's channel read, some rows into each run of a batch. NaN where it has no reading.
    pub(crate) fn truth(&self, node: usize, batch: &Batch, row: usize) -> Lanes {
        Lanes::of(|lane| self.readings[node][self.origins[batch[lane]] + 1 + row])
    }

    /// Runs the nodes for some rows from each origin of a batch.
    pub(crate) fn roll(
        &self,
        nodes: &[Node],
        (batch, rows): (&Batch, usize),
        mut luck: Luck,
        silenced: Option<Silence<'_>>,
        tape: &mut Tape,
    ) {
        let origins = batch.map(|origin| self.origins[origin]);
        let calendar = &self.training.calendar;
        let recorded = |place: usize, rows: &[usize; LANES]| {
            let values = &self.training.tracks[self.channels[place]].values;
            Lanes::of(|lane| values[rows[lane]])
        };
        let memories = |causes: &Vec<Vec<Recollection>>| {
            let memory = |all: &Vec<Recollection>| Memory::of(|lane| all[batch[lane]]);
            causes.iter().map(memory).collect()
        };
        let places = 0..self.channels.len();
        let start: Vec<Lanes> = places.map(|place| recorded(place, &origins)).collect();
        let width: usize = nodes.iter().map(Node::width).sum();
        let width = if tape.keeps_activations { width } else { 0 };
        tape.places = start.len();
        tape.values.clone_from(&start);
        tape.activations.resize(rows * width, Lanes::ZERO);
        tape.hours.clear();
        let memories = self.recollections.iter().map(memories).collect();
        let mut pass = Pass::new(nodes, start, memories);
        for row in 0..rows {
            let now = origins.map(|origin| origin + 1 + row);
            let age = Lanes::of(|lane| self.training.age(now[lane]));
            let clock = Clock::at(calendar, now, age);
            pass.begin_row();
            for (place, value) in pass.values.now.iter_mut().enumerate().skip(nodes.len()) {
                *value = recorded(place, &now);
            }
            if let Some(silence) = silenced {
                let usual = |rows: &[usize; LANES]| {
                    let at = |own: &Timetable| Lanes::of(|lane| own.at(calendar.hours[rows[lane]]));
                    silence.routine.map_or(Lanes::ZERO, at)
                };
                let distance = tape.values[silence.place] - usual(&origins);
                pass.values.now[silence.place] =
                    usual(&now) + distance * f32::from(silence.keeps_its_distance);
            }
            let record = &mut tape.activations[row * width..][..width];
            pass.step(nodes, &clock, &[], &mut luck, record);
            tape.values.extend(&pass.values.now);
            tape.hours.push(clock.hours);
        }
    }

    /// For each node, the mean squared error of free runs from these batches. NaN where there was no reading.
    pub(crate) fn errors(
        &self,
        nodes: &[Node],
        (batches, rows): (&[Batch], usize),
        silenced: Option<Silence<'_>>,
    ) -> Vec<f32> {
        let of_batch = |batch: &Batch| -> Vec<[f32; 2]> {
            let mut tape = Tape::default();
            self.roll(nodes, (batch, rows), Luck::None, silenced, &mut tape);
            let of_node = |node: usize| {
                let mut squares = Lanes::ZERO;
                let mut counts = Lanes::ZERO;
                for row in 0..rows {
                    let error = tape.value(node, row) - self.truth(node, batch, row);
                    squares += (error * error).where_between(error, f32::MIN, f32::MAX);
                    counts += Lanes::all(1.0).where_between(error, f32::MIN, f32::MAX);
                }
                [squares.sum(), counts.sum()]
            };
            (0..nodes.len()).map(of_node).collect()
        };
        let sums: Vec<Vec<[f32; 2]>> = batches.par_iter().map(of_batch).collect();
        let total = |node: usize, part: usize| sums.iter().map(|own| own[node][part]).sum::<f32>();
        (0..nodes.len())
            .map(|node| total(node, 0) / total(node, 1))
            .collect()
    }
}
