//! How far the weather and the other outside signals lie beyond what the history showed.

use gemelo_series::Role;

use super::leeway::Widening;
use crate::World;

/// What each standard deviation beyond the familiar adds to the widening, and the most that this gets.
const WIDENING_OF_NOVELTY: f32 = 1.5;
const MOST_WIDENING: f32 = 4.0;

pub(super) struct Conditions {
    outside: Vec<Outside>,
    rows_a_day: f32,
    novelty: f32,
    widening: Widening,
    /// The channel that is furthest out.
    newest: Option<usize>,
}

struct Outside {
    channel: usize,
    familiar: [f32; 2],
    /// Its mean over about a day, and the rows that have gone into that.
    mean: f32,
    rows: f32,
}

impl Conditions {
    pub(super) fn new(world: &World) -> Self {
        let is_outside = |at: &usize| {
            world.models[*at].response.role == Role::Outside
                && !world.channels[*at].is_share
                && world.schema.signals[world.channels[*at].signal].channels() == 1
        };
        let outside = |channel: usize| Outside {
            channel,
            familiar: world.models[channel].watch.norms.familiar,
            mean: 0.0,
            rows: 0.0,
        };
        Self {
            outside: (0..world.channels.len())
                .filter(is_outside)
                .map(outside)
                .collect(),
            rows_a_day: world.rhythm.day.unwrap_or(1) as f32,
            novelty: 0.0,
            widening: Widening::NONE,
            newest: None,
        }
    }

    /// Takes a row in which estimates stand for what is missing or not trusted.
    pub(super) fn push(&mut self, row: &[f32]) {
        self.novelty = 0.0;
        self.newest = None;
        for own in &mut self.outside {
            own.rows = (own.rows + 1.0).min(self.rows_a_day);
            own.mean += (row[own.channel] - own.mean) / own.rows;
            let [low, high] = own.familiar;
            let beyond = (low - own.mean).max(own.mean - high);
            // Part of a day says little about the whole of it.
            let beyond = beyond * own.rows / self.rows_a_day;
            if beyond > self.novelty {
                self.novelty = beyond;
                self.newest = Some(own.channel);
            }
        }
        self.widening = Widening::by((1.0 + WIDENING_OF_NOVELTY * self.novelty).min(MOST_WIDENING));
    }

    /// In standard deviations of the signal that is furthest out. It is 0 in familiar conditions.
    pub(super) fn novelty(&self) -> f32 {
        self.novelty
    }

    pub(super) fn widening(&self) -> Widening {
        self.widening
    }

    /// The channel on whose account the limits are now noticeably wider.
    pub(super) fn unfamiliar(&self) -> Option<usize> {
        /// Less than this is not worth a word.
        const NOTICEABLE: f32 = 1.5;
        self.newest.filter(|_| self.widening.whole >= NOTICEABLE)
    }
}
