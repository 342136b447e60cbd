//! A response made ready to run.

use gemelo_series::Role;

use super::memory::Memory;
use super::pass::{Clock, Values};
use crate::data::{Channel, Timetable};
use crate::numeric::Lanes;
use crate::simulator::model::hold::{SIDES, side_number};
use crate::simulator::model::network::{Block, Layout, MESSAGE};
use crate::simulator::model::{Bend, Cause, Draw, GROUP, Hold, Law, Response, Tap};

/// No reading leaves the range of the history by more than this many times that range. A heater that is left on can
/// take a room nearly that far.
const REACH: f64 = 1.0;

#[derive(Clone)]
pub(crate) struct Node {
    /// The position of its channel among the values of a run.
    pub(crate) place: usize,
    pub(crate) law: Law,
    pub(crate) is_meter: bool,
    pub(crate) noise: f32,
    pub(crate) causes: Vec<Cause>,
    pub(crate) routine: Option<Timetable>,
    pub(crate) holds: Vec<Hold>,
    pub(crate) draws: Vec<Draw>,
    pub(crate) layout: Layout,
    pub(crate) blocks: Vec<Block>,
    /// How many of the blocks belong to encoders.
    pub(crate) encoder_blocks: usize,
    pub(crate) inner: Vec<f32>,
    /// The weight of each activation: the linear part and what the network adds to it.
    pub(crate) outer: Vec<f32>,
    pub(crate) timetable: Option<Timetable>,
    /// The lowest and the highest value that it takes.
    pub(crate) limits: [f32; 2],
}

impl Node {
    /// `place` gives each channel's position among the values of a run.
    pub(crate) fn new(
        response: &Response,
        channel: &Channel,
        place: impl Fn(usize) -> usize,
    ) -> Self {
        let mut placed = Response {
            uses: Vec::new(),
            companions: Vec::new(),
            ..response.clone()
        };
        placed.rewire(&|channel| Some(place(channel)));
        let without_network = Layout {
            waves: response.waves(),
            causes: response.causes.len(),
            messages: 0,
            hidden: 0,
        };
        let network = placed.network.as_ref();
        let layout = network.map_or(without_network, |own| own.layout(response.waves()));
        let blocks = layout.blocks(network.map_or(&[], |own| &own.routes));
        let mut outer = Self::linear_weights(response, layout);
        for (weight, added) in outer
            .iter_mut()
            .zip(network.iter().flat_map(|own| &own.outer))
        {
            *weight += added;
        }
        let is_encoder = |block: &Block| block.first_unit < layout.hidden_units().start;
        Self {
            place: placed.causes[0].tap.channel,
            law: response.law,
            is_meter: response.role == Role::Meter,
            noise: response.noise,
            layout,
            encoder_blocks: blocks.partition_point(is_encoder),
            blocks,
            inner: network.map(|own| own.inner.clone()).unwrap_or_default(),
            outer,
            timetable: network.and_then(|own| own.timetable.clone()),
            limits: limits(response.role, channel),
            causes: placed.causes,
            routine: placed.routine,
            holds: placed.holds,
            draws: placed.draws,
        }
    }

    /// The weights of the activations with nothing added by a network.
    fn linear_weights(response: &Response, layout: Layout) -> Vec<f32> {
        let mut weights = response.fit.clone();
        weights[layout.cause(0)] -= response.leak;
        weights.resize(layout.message_units().start, 1.0);
        weights.resize(layout.size(), 0.0);
        weights
    }

    /// Puts what training has changed into the response that it was made from.
    pub(crate) fn write_to(&self, response: &mut Response) {
        let linear = Self::linear_weights(response, self.layout);
        if let Some(network) = &mut response.network {
            let added = self.outer.iter().zip(linear);
            network.outer = added.map(|(weight, linear)| weight - linear).collect();
            network.inner.clone_from(&self.inner);
            network.timetable.clone_from(&self.timetable);
        }
        for (hold, trained) in response.holds.iter_mut().zip(&self.holds) {
            let setpoint = Tap {
                channel: hold.setpoint.channel,
                ..trained.setpoint
            };
            *hold = Hold {
                setpoint,
                ..*trained
            };
        }
        for (draw, trained) in response.draws.iter_mut().zip(&self.draws) {
            draw.weight = trained.weight;
        }
    }

    /// The scale that it was fitted on, which differs from its channel's if it is a copy.
    #[inline(always)]
    pub(super) fn own_tap(&self) -> Tap {
        self.causes[0].tap
    }

    /// Its free response on its own scale, or a switch's log-odds. Writes the `activations` that lead there.
    #[inline(always)]
    pub(super) fn respond(
        &self,
        memories: &mut [Memory],
        values: &Values,
        clock: &Clock,
        activations: &mut [Lanes],
    ) -> Lanes {
        let layout = self.layout;
        let activations = &mut activations[..layout.size()];
        activations[..layout.cause(0)].copy_from_slice(&clock.regressors);
        for (at, (cause, memory)) in self.causes.iter().zip(memories).enumerate() {
            let value = match (cause.bend, &self.routine) {
                (Bend::Routine, Some(routine)) => clock.look_up(routine),
                _ => {
                    let row = if cause.is_immediate {
                        &values.now
                    } else {
                        &values.before
                    };
                    let [first, second] = cause.channels();
                    cause.value(row[first], row[second])
                }
            };
            memory.advance(value, &mut activations[layout.cause(at)..]);
        }
        let last = activations[layout.cause(0)];
        if self.law == Law::Level {
            activations[layout.cause(0)..][..GROUP].fill(Lanes::ZERO);
        }
        activations[layout.timetable()..].fill(Lanes::ZERO);
        if let Some(timetable) = &self.timetable {
            activations[layout.timetable()] = clock.look_up(timetable);
        }
        for draw in &self.draws {
            let side = side_number(draw.side);
            activations[layout.demand(side)] += values.efforts[draw.channel][side] * draw.weight;
        }
        let (encoders, decoders) = self.blocks.split_at(self.encoder_blocks);
        self.layer(encoders, layout.message_units(), activations);
        self.layer(decoders, layout.hidden_units(), activations);

        let mut sum = if self.law == Law::Change {
            last
        } else {
            Lanes::ZERO
        };
        for (activation, weight) in activations.iter().zip(&self.outer) {
            sum += *activation * *weight;
        }
        sum
    }

    #[inline(always)]
    fn layer(&self, blocks: &[Block], units: std::ops::Range<usize>, activations: &mut [Lanes]) {
        for block in blocks {
            let (inputs, outputs) = activations.split_at_mut(block.first_unit);
            let outputs = &mut outputs[..MESSAGE];
            let mut sums = [outputs[0], outputs[1], outputs[2], outputs[3]];
            let (weights, _) = self.inner[block.weights()].as_chunks::<MESSAGE>();
            for (input, weights) in inputs[block.inputs.clone()].iter().zip(weights) {
                for unit in 0..MESSAGE {
                    sums[unit] += *input * weights[unit];
                }
            }
            outputs.copy_from_slice(&sums);
        }
        for unit in &mut activations[units] {
            // Shaped like tanh and much cheaper. It is bounded, so far from the history only the linear part grows.
            *unit = unit.map(|sum| sum / (1.0 + sum * sum).sqrt());
        }
    }

    /// Holds a free response to the set-points. Returns it on the channel's scale, with the effort on each side.
    #[inline(always)]
    pub(super) fn hold(&self, free: Lanes, now: &[Lanes]) -> (Lanes, [Lanes; SIDES.len()]) {
        let own = self.own_tap();
        let mut held = free;
        let mut efforts = [Lanes::ZERO; SIDES.len()];
        for hold in &self.holds {
            let effort = hold.effort(hold.gap(free, now[hold.setpoint.channel]));
            held += effort * hold.direction();
            efforts[side_number(hold.side)] = effort * (1.0 / own.scale);
        }
        ((held - own.offset) * (1.0 / own.scale), efforts)
    }

    /// The effort on each side that it takes to bring a free response to a forced value.
    #[inline(always)]
    pub(super) fn efforts_to_reach(&self, free: Lanes, forced: Lanes) -> [Lanes; SIDES.len()] {
        let own = self.own_tap();
        let push = (own.read(forced) - free) * (1.0 / own.scale);
        [push.clamp(0.0, f32::MAX), (-push).clamp(0.0, f32::MAX)]
    }
}

/// What is set or commanded stays within what was seen. A reading may leave that, but not without end.
fn limits(role: Role, channel: &Channel) -> [f32; 2] {
    let (low, high) = channel.seen;
    let reach = match role {
        Role::Setpoint | Role::Command if !channel.is_share => 0.0,
        Role::Outside => 0.1 * (high - low),
        _ => REACH * (high - low),
    };
    let ends = if channel.is_share {
        [0.0, 1.0]
    } else {
        [
            channel.bounds.0.max(low - reach),
            channel.bounds.1.min(high + reach),
        ]
    };
    ends.map(|end| channel.standardise(end))
}
