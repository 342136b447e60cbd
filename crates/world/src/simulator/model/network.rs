//! What training on free runs adds to a response's linear part.
//!
//! Each link into the channel has an encoder, which reads the signals of the source entity's graph and sends a short
//! message. One hidden layer decodes the messages together with the clock and the signals of the channel's own entity.

use std::ops::Range;

use super::GROUP;
use super::hold::SIDES;
use crate::data::Timetable;

/// The numbers in a link's message. The kernels work on this many units at a time.
pub(crate) const MESSAGE: usize = 4;
/// The units of the hidden layer.
pub(crate) const HIDDEN: usize = 2 * MESSAGE;
/// The inputs beside the clock and the causes: the timetable's value, and the effort drawn on each side.
pub(crate) const EXTRAS: usize = 1 + SIDES.len();

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Network {
    /// For each cause, which unit reads it.
    pub(crate) routes: Vec<Route>,
    pub(crate) messages: usize,
    /// The weights of each [`Layout::blocks`] in turn.
    pub(crate) inner: Vec<f32>,
    /// What each activation adds to the response, beyond the linear part.
    pub(crate) outer: Vec<f32>,
    /// What each hour of the week adds: people, lights and fans that are not logged.
    pub(crate) timetable: Option<Timetable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// Only the linear part reads it.
    Linear,
    /// The hidden layer does.
    Hidden,
    /// The encoder of the message with this number does.
    Message(usize),
}

/// Where things stand among a response's activations, which are in this order: the constant, the waves and the age;
/// each cause's features; the extras; the messages; the hidden units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub(crate) waves: usize,
    pub(crate) causes: usize,
    pub(crate) messages: usize,
    pub(crate) hidden: usize,
}

/// [`MESSAGE`] units that read some activations.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub(crate) inputs: Range<usize>,
    pub(crate) first_unit: usize,
    /// Where its weights begin: for each input, one for each unit.
    pub(crate) first_weight: usize,
}

impl Block {
    pub(crate) fn weights(&self) -> Range<usize> {
        self.first_weight..self.first_weight + MESSAGE * self.inputs.len()
    }
}

impl Layout {
    #[inline(always)]
    pub(crate) fn cause(&self, at: usize) -> usize {
        self.waves + 2 + GROUP * at
    }

    #[inline(always)]
    pub(crate) fn timetable(&self) -> usize {
        self.cause(self.causes)
    }

    #[inline(always)]
    pub(crate) fn demand(&self, side_number: usize) -> usize {
        self.timetable() + 1 + side_number
    }

    #[inline(always)]
    pub(crate) fn message_units(&self) -> Range<usize> {
        let first = self.timetable() + EXTRAS;
        first..first + MESSAGE * self.messages
    }

    #[inline(always)]
    pub(crate) fn hidden_units(&self) -> Range<usize> {
        let first = self.message_units().end;
        first..first + self.hidden
    }

    #[inline(always)]
    pub(crate) fn size(&self) -> usize {
        self.hidden_units().end
    }

    /// The blocks of the encoders, and then those of the hidden layer.
    pub(crate) fn blocks(&self, routes: &[Route]) -> Vec<Block> {
        let features = |route: Route| {
            let routed = (0..routes.len()).filter(move |at| routes[*at] == route);
            routed.map(|at| self.cause(at)..self.cause(at + 1))
        };
        let mut wiring = Vec::new();
        for (message, first_unit) in self.message_units().step_by(MESSAGE).enumerate() {
            let inputs = std::iter::once(0..1).chain(features(Route::Message(message)));
            wiring.extend(inputs.map(|inputs| (inputs, first_unit)));
        }
        for first_unit in self.hidden_units().step_by(MESSAGE) {
            let shared = [
                0..1 + self.waves,
                self.timetable()..self.message_units().end,
            ];
            let inputs = shared.into_iter().chain(features(Route::Hidden));
            wiring.extend(inputs.map(|inputs| (inputs, first_unit)));
        }
        let mut first_weight = 0;
        let block = |(inputs, first_unit): (Range<usize>, usize)| {
            let block = Block {
                inputs,
                first_unit,
                first_weight,
            };
            first_weight = block.weights().end;
            block
        };
        wiring.into_iter().map(block).collect()
    }
}

impl Network {
    /// One that adds nothing. Its inner weights are all zero.
    pub(crate) fn blank(waves: usize, routes: Vec<Route>, timetable: Option<Timetable>) -> Self {
        let count = |route: &Route| match route {
            Route::Message(number) => number + 1,
            Route::Linear | Route::Hidden => 0,
        };
        let mut network = Self {
            messages: routes.iter().map(count).max().unwrap_or(0),
            routes,
            inner: Vec::new(),
            outer: Vec::new(),
            timetable,
        };
        network.inner = vec![0.0; network.inner_count(waves)];
        network.outer = vec![0.0; network.layout(waves).size()];
        network
    }

    pub(crate) fn layout(&self, waves: usize) -> Layout {
        Layout {
            waves,
            causes: self.routes.len(),
            messages: self.messages,
            hidden: HIDDEN,
        }
    }

    fn inner_count(&self, waves: usize) -> usize {
        let blocks = self.layout(waves).blocks(&self.routes);
        blocks.last().map_or(0, |block| block.weights().end)
    }

    /// Forgets a cause, which comes to the same as that cause resting at its mean.
    pub(super) fn remove_cause(&mut self, at: usize, waves: usize) {
        let layout = self.layout(waves);
        let features = layout.cause(at)..layout.cause(at + 1);
        let blocks = layout.blocks(&self.routes);
        for block in blocks.iter().rev().filter(|block| block.inputs == features) {
            self.inner.drain(block.weights());
        }
        self.outer.drain(features);
        self.routes.remove(at);
    }

    pub(super) fn is_sound(&self, causes: usize, waves: usize, slots: usize) -> bool {
        let is_routed =
            |route: &Route| !matches!(route, Route::Message(at) if *at >= self.messages);
        self.routes.len() == causes
            && self.messages <= self.outer.len()
            && self.routes.iter().all(is_routed)
            && self.outer.len() == self.layout(waves).size()
            && self.inner.len() == self.inner_count(waves)
            && self.timetable.iter().all(|table| table.is_sound(slots))
    }
}
