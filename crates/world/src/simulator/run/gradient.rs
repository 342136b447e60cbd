//! The derivatives of a run's error by every weight, found by walking back along its tape (Werbos, 1990).

use multiversion::multiversion;

use super::memory::Memory;
use super::{Node, Tape};
use crate::data::Hour;
use crate::numeric::{LANES, Lanes};
use crate::simulator::model::hold::{SIDES, side_number};
use crate::simulator::model::network::{Block, MESSAGE};
use crate::simulator::model::{Bend, Law};

/// The derivatives by one node's weights.
#[derive(Default)]
pub(crate) struct Gradient {
    /// In each lane: by each outer weight, then by each hold's gain, offset and capacity, then by each draw's weight.
    pub(crate) outer: Vec<Lanes>,
    /// In each lane, by each inner weight. Empty unless it was asked for.
    pub(crate) inner: Vec<Lanes>,
    pub(crate) timetable: Vec<f32>,
}

impl Gradient {
    /// The numbers of a hold that training moves.
    pub(crate) const OF_A_HOLD: usize = 3;

    fn reset(&mut self, node: &Node, wants_inner: bool) {
        self.outer.clear();
        self.outer.resize(node.outer_count(), Lanes::ZERO);
        self.inner.clear();
        self.inner
            .resize(usize::from(wants_inner) * node.inner.len(), Lanes::ZERO);
        let hours = node.timetable.as_ref().map_or(0, |own| own.values.len());
        self.timetable = vec![0.0; hours];
    }
}

impl Node {
    /// The length of [`Gradient::outer`].
    pub(crate) fn outer_count(&self) -> usize {
        self.outer.len() + Gradient::OF_A_HOLD * self.holds.len() + self.draws.len()
    }
}

/// The derivatives by everything that a row's nodes read.
struct Adjoints {
    before: Vec<Lanes>,
    now: Vec<Lanes>,
    efforts: Vec<[Lanes; SIDES.len()]>,
    activations: Vec<Lanes>,
}

/// One row of a tape.
struct Row<'a> {
    before: &'a [Lanes],
    now: &'a [Lanes],
    hours: &'a [Hour; LANES],
    /// The activations of all nodes, and where each node's begin.
    activations: &'a [Lanes],
    starts: &'a [usize],
    nodes: &'a [Node],
}

impl Row<'_> {
    #[inline(always)]
    fn of_node(&self, at: usize) -> &[Lanes] {
        &self.activations[self.starts[at]..self.starts[at + 1]]
    }

    #[inline(always)]
    fn free_response(&self, at: usize) -> Lanes {
        self.of_node(at)[self.nodes[at].layout.size()]
    }
}

/// Sets the `gradients` of nodes whose laws are [`Law::Change`] or [`Law::Level`], and that have the first places.
///
/// `slope` gives the derivative of the error by a node's value before its limits, given the node, the row and that value.
pub(crate) fn backward(
    nodes: &[Node],
    tape: &Tape,
    mut slope: impl FnMut(usize, usize, Lanes) -> Lanes,
    wants_inner: bool,
    gradients: &mut Vec<Gradient>,
) {
    gradients.resize_with(nodes.len(), Gradient::default);
    let mut starts = vec![0];
    for (node, gradient) in nodes.iter().zip(gradients.iter_mut()) {
        gradient.reset(node, wants_inner);
        starts.push(starts[starts.len() - 1] + node.width());
    }
    let width = starts[nodes.len()];
    let mut memories: Vec<Vec<Memory>> = nodes
        .iter()
        .map(|node| vec![Memory::default(); node.causes.len()])
        .collect();
    let mut by = Adjoints {
        before: vec![Lanes::ZERO; tape.places],
        now: vec![Lanes::ZERO; tape.places],
        efforts: vec![[Lanes::ZERO; SIDES.len()]; tape.places],
        activations: vec![Lanes::ZERO; nodes.iter().map(Node::width).max().unwrap_or(0)],
    };
    for (number, hours) in tape.hours.iter().enumerate().rev() {
        let row = Row {
            before: &tape.values[number * tape.places..][..tape.places],
            now: &tape.values[(number + 1) * tape.places..][..tape.places],
            hours,
            activations: &tape.activations[number * width..][..width],
            starts: &starts,
            nodes,
        };
        for at in (0..nodes.len()).rev() {
            let unlimited = row.of_node(at)[nodes[at].layout.size() + 1];
            let [low, high] = nodes[at].limits;
            let by_value =
                by.now[at].where_between(unlimited, low, high) + slope(at, number, unlimited);
            retreat(
                at,
                &row,
                by_value,
                &mut by,
                &mut memories[at],
                &mut gradients[at],
            );
        }
        std::mem::swap(&mut by.now, &mut by.before);
        by.before.fill(Lanes::ZERO);
        by.efforts.fill([Lanes::ZERO; SIDES.len()]);
    }
}

/// Undoes one node's step, given the derivative by its value before the limits.
#[multiversion(targets("x86_64+avx512f+avx512vl", "x86_64+avx2"))]
fn retreat(
    at: usize,
    row: &Row<'_>,
    by_value: Lanes,
    by: &mut Adjoints,
    memories: &mut [Memory],
    gradient: &mut Gradient,
) {
    let node = &row.nodes[at];
    let layout = node.layout;
    let activations = &row.of_node(at)[..layout.size()];
    let (by_outer, rest) = gradient.outer.split_at_mut(layout.size());
    let (by_holds, by_draws) = rest.split_at_mut(Gradient::OF_A_HOLD * node.holds.len());
    let by_free = retreat_holds(at, row, by_value, by.efforts[at], by_holds);

    let by_activations = &mut by.activations[..layout.size()];
    for unit in 0..layout.size() {
        by_outer[unit] += by_free * activations[unit];
        by_activations[unit] = by_free * node.outer[unit];
    }
    let (encoders, decoders) = node.blocks.split_at(node.encoder_blocks);
    let layers = [
        (decoders, layout.hidden_units()),
        (encoders, layout.message_units()),
    ];
    for (blocks, units) in layers {
        for unit in units {
            let flatness = activations[unit].map(|value| (1.0 - value * value).abs());
            by_activations[unit] = by_activations[unit] * flatness * flatness.map(f32::sqrt);
        }
        for block in blocks {
            retreat_block(
                node,
                block,
                activations,
                by_activations,
                &mut gradient.inner,
            );
        }
    }

    if let Some(timetable) = &node.timetable {
        for (hour, slope) in row.hours.iter().zip(by_activations[layout.timetable()].0) {
            gradient.timetable[timetable.position(*hour)] += slope;
        }
    }
    // A channel that is not simulated makes no effort.
    let draws = node.draws.iter().zip(by_draws);
    for (draw, by_weight) in draws.filter(|(draw, _)| draw.channel < row.nodes.len()) {
        let side = side_number(draw.side);
        let by_demand = by_activations[layout.demand(side)];
        let (_, efforts) = row.nodes[draw.channel].hold(row.free_response(draw.channel), row.now);
        *by_weight += by_demand * efforts[side];
        by.efforts[draw.channel][side] += by_demand * draw.weight;
    }
    if node.law == Law::Change {
        by_activations[layout.cause(0)] += by_free;
    }
    let causes = node.causes.iter().zip(memories).enumerate();
    for (number, (cause, memory)) in causes.skip(usize::from(node.law == Law::Level)) {
        let [first, second] = cause.channels();
        if cause.bend == Bend::Routine || first.min(second) >= row.nodes.len() {
            continue;
        }
        let by_cause = memory.retreat(&by_activations[layout.cause(number)..]);
        let (values, by_values) = if cause.is_immediate {
            (row.now, &mut by.now)
        } else {
            (row.before, &mut by.before)
        };
        let [by_first, by_second] = cause.slopes(values[first], values[second]);
        by_values[first] += by_cause * by_first;
        by_values[second] += by_cause * by_second;
    }
}

/// Undoes [`Node::hold`], and returns the derivative by the free response.
#[inline(always)]
fn retreat_holds(
    at: usize,
    row: &Row<'_>,
    by_value: Lanes,
    by_efforts: [Lanes; SIDES.len()],
    by_holds: &mut [Lanes],
) -> Lanes {
    let node = &row.nodes[at];
    let to_channel = 1.0 / node.own_tap().scale;
    let mut by_free = by_value * to_channel;
    let (by_holds, _) = by_holds.as_chunks_mut::<{ Gradient::OF_A_HOLD }>();
    for (hold, [by_gain, by_offset, by_capacity]) in node.holds.iter().zip(by_holds) {
        let gap = hold.gap(row.free_response(at), row.now[hold.setpoint.channel]);
        let by_effort =
            (by_value * hold.direction() + by_efforts[side_number(hold.side)]) * to_channel;
        let by_gap = (by_effort * hold.gain).where_between(gap, 0.0, hold.capacity);
        *by_gain += by_effort * gap.clamp(0.0, hold.capacity);
        *by_offset += by_gap * hold.direction();
        *by_capacity += (by_effort * hold.gain).where_between(gap, hold.capacity, f32::MAX);
        by_free -= by_gap * hold.direction();
    }
    by_free
}

#[inline(always)]
fn retreat_block(
    node: &Node,
    block: &Block,
    activations: &[Lanes],
    by_activations: &mut [Lanes],
    by_inner: &mut [Lanes],
) {
    let (by_inputs, by_units) = by_activations.split_at_mut(block.first_unit);
    let by_units = [by_units[0], by_units[1], by_units[2], by_units[3]];
    let (weights, _) = node.inner[block.weights()].as_chunks::<MESSAGE>();
    // Nothing moves the clock.
    if block.inputs.start > 0 {
        for (by_input, weights) in by_inputs[block.inputs.clone()].iter_mut().zip(weights) {
            *by_input += (by_units[0] * weights[0] + by_units[1] * weights[1])
                + (by_units[2] * weights[2] + by_units[3] * weights[3]);
        }
    }
    if let Some(by_weights) = by_inner.get_mut(block.weights()) {
        let (by_weights, _) = by_weights.as_chunks_mut::<MESSAGE>();
        for (input, by_weights) in activations[block.inputs.clone()].iter().zip(by_weights) {
            for unit in 0..MESSAGE {
                by_weights[unit] += *input * by_units[unit];
            }
        }
    }
}
