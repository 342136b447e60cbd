//! A series that a response reads.

use super::Law;
use crate::numeric::Lanes;

/// The rows over which a cause's past is remembered.
pub(crate) const MEMORIES: [f32; 4] = [4.0, 16.0, 64.0, 256.0];
/// The features of a cause: its level, its last two changes, and how far each memory is from the level.
pub(crate) const GROUP: usize = 3 + MEMORIES.len();

/// The regressors that a linear part may use, where a calendar has this many waves. See [`Cause::is_for_the_network`].
pub(crate) fn linear_regressors(causes: &[Cause], waves: usize, law: Law) -> Vec<usize> {
    let linear = (0..causes.len()).filter(|at| !causes[*at].is_for_the_network(law));
    let features = linear.flat_map(|at| waves + 1 + GROUP * at..waves + 1 + GROUP * (at + 1));
    (0..=waves).chain(features).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cause {
    pub(crate) tap: Tap,
    pub(crate) bend: Bend,
    /// Whether it acts within the same step, and not only from the next.
    pub(crate) is_immediate: bool,
}

/// A channel's value on the scale that the response was fitted with, which differs if the response is a copy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tap {
    pub(crate) channel: usize,
    pub(crate) scale: f32,
    pub(crate) offset: f32,
}

/// The ways in which a cause can act other than in proportion.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Bend {
    None,
    /// Only by how far it lies above this.
    Above(f32),
    /// In proportion to another channel too, as a flow does with a difference in temperature.
    Times(Tap),
    /// By how far it falls short of a set-point, from 0 to 1, as a thermostat's valve opens.
    ShortOf(Tap),
    /// By the response's routine, which is its channel's usual value at this hour of the week.
    Routine,
    /// In proportion, but only by its level and its longer memories, as the room behind a wall does.
    Slow,
}

/// Renumbers a channel, and gives the scale and offset that turn the new channel's values into the old one's.
pub(crate) type Retap<'a> = &'a dyn Fn(usize) -> Option<(usize, f32, f32)>;

impl Tap {
    pub(crate) fn of(channel: usize) -> Self {
        Self {
            channel,
            scale: 1.0,
            offset: 0.0,
        }
    }

    #[inline(always)]
    pub(crate) fn read(&self, values: Lanes) -> Lanes {
        values * self.scale + self.offset
    }

    /// The tap whose values are this one's, times `scale`, plus `offset`.
    pub(crate) fn then(self, scale: f32, offset: f32) -> Self {
        Self {
            channel: self.channel,
            scale: self.scale * scale,
            offset: self.offset * scale + offset,
        }
    }

    /// Moves it to another channel, and says whether there is one.
    pub(super) fn retap(&mut self, map: Retap<'_>) -> bool {
        let Some((channel, scale, offset)) = map(self.channel) else {
            return false;
        };
        let converted = Self {
            channel,
            scale,
            offset,
        };
        *self = converted.then(self.scale, self.offset);
        true
    }
}

impl Cause {
    /// A channel that acts in proportion.
    pub(crate) fn straight(channel: usize, is_immediate: bool) -> Self {
        Self {
            tap: Tap::of(channel),
            bend: Bend::None,
            is_immediate,
        }
    }

    /// The routine of a channel's response.
    pub(crate) fn routine(channel: usize) -> Self {
        Self {
            bend: Bend::Routine,
            ..Self::straight(channel, true)
        }
    }

    /// Whether only the network may read it, in a response with this law.
    ///
    /// The weather explains a meter of efforts about as well as the efforts do. In the linear part it would take over
    /// some of what a set-point does.
    pub(crate) fn is_for_the_network(&self, law: Law) -> bool {
        law == Law::Level && self.bend != Bend::Routine
    }

    /// The channels that it reads; the same one twice unless it joins two.
    #[inline(always)]
    pub(crate) fn channels(&self) -> [usize; 2] {
        match self.bend {
            Bend::Times(other) | Bend::ShortOf(other) => [self.tap.channel, other.channel],
            Bend::None | Bend::Slow | Bend::Above(_) | Bend::Routine => [self.tap.channel; 2],
        }
    }

    /// Its value, given those of its [`Cause::channels`]. A routine's value is given as `first`.
    #[inline(always)]
    pub(crate) fn value(&self, first: Lanes, second: Lanes) -> Lanes {
        match self.bend {
            Bend::None | Bend::Slow => self.tap.read(first),
            Bend::Above(knot) => (self.tap.read(first) - knot).clamp(0.0, f32::MAX),
            Bend::Times(other) => self.tap.read(first) * other.read(second),
            Bend::ShortOf(setpoint) => {
                (setpoint.read(second) - self.tap.read(first)).clamp(0.0, 1.0)
            }
            Bend::Routine => first,
        }
    }

    /// The derivatives of [`Cause::value`] by `first` and by `second`.
    #[inline(always)]
    pub(crate) fn slopes(&self, first: Lanes, second: Lanes) -> [Lanes; 2] {
        let scale = Lanes::all(self.tap.scale);
        match self.bend {
            Bend::None | Bend::Slow => [scale, Lanes::ZERO],
            Bend::Above(knot) => [
                scale.where_between(self.tap.read(first), knot, f32::MAX),
                Lanes::ZERO,
            ],
            Bend::Times(other) => [
                scale * other.read(second),
                self.tap.read(first) * other.scale,
            ],
            Bend::ShortOf(setpoint) => {
                let shortfall = setpoint.read(second) - self.tap.read(first);
                [-scale, Lanes::all(setpoint.scale)]
                    .map(|slope| slope.where_between(shortfall, 0.0, 1.0))
            }
            Bend::Routine => [Lanes::ZERO; 2],
        }
    }

    /// Its value at each row, given those of its channels, or else the `routine`.
    pub(crate) fn series<'a>(
        &self,
        values: &dyn Fn(usize) -> &'a [f32],
        routine: &[f32],
    ) -> Vec<f32> {
        if self.bend == Bend::Routine {
            return routine.to_vec();
        }
        let [first, second] = self.channels().map(values);
        let in_lanes = |rows: &[f32]| Lanes::of(|lane| rows.get(lane).copied().unwrap_or(0.0));
        let chunks = first.chunks(crate::numeric::LANES);
        let mut series: Vec<f32> = chunks
            .zip(second.chunks(crate::numeric::LANES))
            .flat_map(|(first, second)| self.value(in_lanes(first), in_lanes(second)).0)
            .collect();
        series.truncate(first.len());
        series
    }

    /// Moves its taps, and says whether all their channels are still there.
    pub(super) fn retap(&mut self, map: Retap<'_>) -> bool {
        self.tap.retap(map)
            && match &mut self.bend {
                Bend::Times(other) | Bend::ShortOf(other) => other.retap(map),
                Bend::None | Bend::Slow | Bend::Above(_) | Bend::Routine => true,
            }
    }
}
