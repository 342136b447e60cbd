//! All nodes, one row at a time.

use multiversion::multiversion;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::Node;
use super::memory::Memory;
use crate::data::{Calendar, Hour, Timetable};
use crate::numeric::{LANES, Lanes};
use crate::simulator::model::Law;
use crate::simulator::model::hold::SIDES;

/// What a node leaves behind its activations: its free response, and its value before the limits.
pub(super) const TRAIL: usize = 2;

/// The share of a channel's noise that is the reading's own. The rest is the process's, which a hold takes up.
const NOISE_OF_READING: f32 = 0.4;

/// How chance enters a run.
pub(crate) enum Luck {
    /// Not at all: a switch is on by the share that it is likely to be.
    None,
    /// Switches are drawn.
    Switches(ChaCha8Rng),
    /// Switches are drawn, and every other channel gets its noise.
    All(ChaCha8Rng),
}

impl Luck {
    /// Standard normal draws for a node, in pairs of opposite sign.
    fn draw(&mut self, law: Law) -> Option<Lanes> {
        let random = match (self, law) {
            (_, Law::Held) | (Self::None, _) => return None,
            (Self::Switches(random), Law::Switch) | (Self::All(random), _) => random,
            (Self::Switches(_), _) => return None,
        };
        let draws: [f32; LANES / 2] = std::array::from_fn(|_| random.sample(StandardNormal));
        let sign = |lane: usize| if lane.is_multiple_of(2) { 1.0 } else { -1.0 };
        Some(Lanes::of(|lane| sign(lane) * draws[lane / 2]))
    }
}

/// The time in each lane.
pub(super) struct Clock {
    /// The constant, the waves, and the age.
    pub(super) regressors: Vec<Lanes>,
    pub(super) hours: [Hour; LANES],
}

impl Clock {
    /// At a row of the calendar in each lane, with the age of such a row.
    pub(super) fn at(calendar: &Calendar, rows: [usize; LANES], age: Lanes) -> Self {
        let waves = calendar.waves.iter();
        let waves = waves.map(|wave| Lanes::of(|lane| wave[rows[lane]]));
        Self {
            regressors: [Lanes::all(1.0)]
                .into_iter()
                .chain(waves)
                .chain([age])
                .collect(),
            hours: rows.map(|row| calendar.hours[row]),
        }
    }

    #[inline(always)]
    pub(super) fn look_up(&self, timetable: &Timetable) -> Lanes {
        Lanes::of(|lane| timetable.at(self.hours[lane]))
    }
}

/// For each place: its standardised value in the last row and in this, and the efforts that hold it.
pub(super) struct Values {
    pub(super) before: Vec<Lanes>,
    pub(super) now: Vec<Lanes>,
    pub(super) efforts: Vec<[Lanes; SIDES.len()]>,
}

/// A run under way.
pub(super) struct Pass {
    pub(super) values: Values,
    /// For each node, a memory of each cause.
    memories: Vec<Vec<Memory>>,
    scratch: Vec<Lanes>,
}

impl Pass {
    pub(super) fn new(nodes: &[Node], start: Vec<Lanes>, memories: Vec<Vec<Memory>>) -> Self {
        let widest = nodes.iter().map(Node::width).max().unwrap_or(0);
        Self {
            values: Values {
                efforts: vec![[Lanes::ZERO; SIDES.len()]; start.len()],
                before: start.clone(),
                now: start,
            },
            memories,
            scratch: vec![Lanes::ZERO; widest],
        }
    }

    /// Begins a row. Places that have no node are then written by the caller.
    pub(super) fn begin_row(&mut self) {
        self.values.before.copy_from_slice(&self.values.now);
    }

    /// Gives each node its value in this row. `forced` is empty, or has for each place the lanes in which it is forced,
    /// with NaN in the others. `record` is empty, or receives each node's activations in turn.
    pub(super) fn step(
        &mut self,
        nodes: &[Node],
        clock: &Clock,
        forced: &[Option<Lanes>],
        luck: &mut Luck,
        mut record: &mut [Lanes],
    ) {
        for (node, memories) in nodes.iter().zip(&mut self.memories) {
            let activations = record
                .split_off_mut(..node.width())
                .unwrap_or(&mut self.scratch);
            let forced = forced.get(node.place).copied().flatten();
            let draws = luck.draw(node.law);
            let values = &mut self.values;
            step(node, memories, values, clock, forced, draws, activations);
        }
    }
}

impl Node {
    /// The numbers that one row of it takes in a record.
    pub(super) fn width(&self) -> usize {
        self.layout.size() + TRAIL
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl", "x86_64+avx2"))]
fn step(
    node: &Node,
    memories: &mut [Memory],
    values: &mut Values,
    clock: &Clock,
    forced: Option<Lanes>,
    draws: Option<Lanes>,
    activations: &mut [Lanes],
) {
    let before = values.before[node.place];
    let [low, high] = node.limits;
    let mut free = node.respond(memories, values, clock, activations);
    let noise = match node.law {
        Law::Change | Law::Level => draws.unwrap_or(Lanes::ZERO) * node.noise,
        Law::Switch | Law::Held => Lanes::ZERO,
    };
    free += noise * (1.0 - NOISE_OF_READING);
    let (mut unlimited, mut efforts) = node.hold(free, &values.now);
    let mut value = match (node.law, draws) {
        (Law::Held, _) => before,
        // The logistic distribution is close to a normal one of this width.
        (Law::Switch, Some(draws)) => free.zip(
            draws * 1.7,
            |odds, draw| if odds > draw { high } else { low },
        ),
        (Law::Switch, None) => free.map(|odds| low + (high - low) / (1.0 + (-odds).exp())),
        (Law::Change | Law::Level, _) => {
            unlimited += noise * (NOISE_OF_READING / node.own_tap().scale);
            unlimited.clamp(low, high)
        }
    };
    if let Some(forced) = forced {
        let choose = |given: Lanes, own: Lanes| {
            Lanes::of(|lane| if forced.0[lane].is_nan() { own } else { given }.0[lane])
        };
        let needed = node.efforts_to_reach(free, forced);
        efforts = [choose(needed[0], efforts[0]), choose(needed[1], efforts[1])];
        value = choose(forced, value);
    }
    values.now[node.place] = value;
    values.efforts[node.place] = efforts;
    activations[node.layout.size()] = free;
    activations[node.layout.size() + 1] = unlimited;
}
