//! How much work one channel's networks get. A large system gets less for each, so that it stays quick to learn and
//! small to hold.

use crate::learn::Scope;

/// Up to this many channels, each gets the full effort.
const SMALL_SYSTEM: f32 = 44.0;
/// The steps of gradient descent for one network at full effort. More gained nothing on the public recordings.
const STEPS: f32 = 600.0;
/// The examples that are learned from at full effort.
const EXAMPLES: f32 = 16_000.0;
/// The least share of the full effort. With less, the networks would not get far enough to be kept.
const LEAST: f32 = 0.12;

#[derive(Clone, Copy)]
pub(crate) struct Effort {
    /// Units in a network's first layer.
    pub(super) width: usize,
    /// 0 if there are to be no networks.
    pub(super) steps: usize,
    pub(crate) examples: usize,
    /// How many of a channel's neighbours take part with their past as well as their present.
    pub(crate) remembered: usize,
    pub(super) seed: u64,
}

impl Effort {
    pub(crate) fn of(scope: &Scope<'_>) -> Self {
        let share = (SMALL_SYSTEM / scope.channels.len() as f32).clamp(LEAST, 1.0);
        let (width, remembered) = match share {
            0.5.. => (32, 12),
            0.15.. => (16, 6),
            _ => (8, 6),
        };
        Self {
            width,
            steps: usize::from(scope.layers.has_networks()) * (share * STEPS) as usize,
            examples: (share * EXAMPLES) as usize,
            remembered,
            seed: scope.seed,
        }
    }

    pub(crate) fn has_networks(&self) -> bool {
        self.steps > 0
    }
}
