//! Control whose output is not logged: a reading is held to its set-point, and a meter counts the effort.

use gemelo_series::Side;

use super::Tap;
use crate::numeric::Lanes;

/// Pushes a reading back whenever its free response would take it past a set-point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Hold {
    /// The set-point on the reading's scale, where the reading settles.
    pub(crate) setpoint: Tap,
    pub(crate) side: Side,
    /// The share of the gap that is closed in one step.
    pub(crate) gain: f32,
    /// The largest gap that the plant can work on.
    pub(crate) capacity: f32,
}

impl Hold {
    /// 1 if it pushes up, and -1 if down.
    #[inline(always)]
    pub(crate) fn direction(&self) -> f32 {
        direction(self.side)
    }

    /// How far a free response lies on the wrong side of the set-point, whose channel has these values.
    #[inline(always)]
    pub(crate) fn gap(&self, free: Lanes, setpoint: Lanes) -> Lanes {
        (self.setpoint.read(setpoint) - free) * self.direction()
    }

    /// How far it moves the reading, given the gap.
    #[inline(always)]
    pub(crate) fn effort(&self, gap: Lanes) -> Lanes {
        gap.clamp(0.0, self.capacity) * self.gain
    }
}

/// What a meter counts of the effort that holds one reading on one side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Draw {
    pub(crate) channel: usize,
    pub(crate) side: Side,
    pub(crate) weight: f32,
}

/// Both sides, in the order of [`side_number`].
pub(crate) const SIDES: [Side; 2] = [Side::Floor, Side::Ceiling];

#[inline(always)]
pub(crate) fn side_number(side: Side) -> usize {
    usize::from(side == Side::Ceiling)
}

#[inline(always)]
pub(crate) fn direction(side: Side) -> f32 {
    match side {
        Side::Floor => 1.0,
        Side::Ceiling => -1.0,
    }
}
