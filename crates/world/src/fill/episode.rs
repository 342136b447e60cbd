//! Stretches of the history with readings hidden on purpose, so that one fit is ready for any pattern of holes.

use std::ops::Range;

use rand::RngExt;
use rand::seq::SliceRandom;

use super::Form;
use crate::data::{Track, Training};
use crate::learn::Scope;
use crate::linear::{EquationModel, Filter, smooth_window};
use crate::numeric::seeded;

/// The most rows in an episode.
const LONGEST: usize = 640;
/// The share of readings hidden as points or gaps.
const HIDDEN: f64 = 0.12;
/// The longest gap, in rows.
const LONGEST_GAP: f64 = 80.0;
/// The last digits of convergence teach the trees nothing, and take longest in large systems.
const MOST_SWEEPS: usize = 24;
/// In an outage, one in this many entities is gone.
const OUTAGE_TURNS: usize = 4;

/// How readings go missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pattern {
    /// One here and there.
    Points,
    /// A few to some dozens in a row.
    Gaps,
    /// Whole entities or signals, throughout.
    Outage,
}

pub(super) struct Episode {
    pub(super) rows: Range<usize>,
    pub(super) fold: usize,
    pub(super) pattern: Pattern,
    /// For each channel, its holes, both real and made.
    holes: Vec<Vec<Range<u16>>>,
    /// For each form and channel, layer 1's estimates in those holes.
    estimates: [Vec<Vec<f32>>; 2],
}

/// An episode before its holes are made.
pub(super) struct Plan {
    rows: Range<usize>,
    fold: usize,
    pattern: Pattern,
    /// Episodes of one round share out the entities, so that each is gone once.
    round: usize,
    turn: usize,
}

impl Plan {
    /// Episodes of about `total_rows` rows in all, in order of their folds.
    pub(super) fn all(training: &Training, total_rows: usize) -> Vec<Self> {
        let mut plans = Vec::new();
        for (fold, rows) in training
            .folds
            .iter()
            .enumerate()
            .filter(|(_, rows)| !rows.is_empty())
        {
            let active = &training.active[training.active.partition_point(|row| *row < rows.start)
                ..training.active.partition_point(|row| *row < rows.end)];
            let wanted = total_rows / training.folds.len();
            let length = active.len().min(LONGEST);
            let length = length.min((wanted / 8).max(128));
            let rounds = (wanted / (12 * length)).max(1);
            for (pattern, turns) in [
                (Pattern::Points, 3),
                (Pattern::Gaps, 5),
                (Pattern::Outage, OUTAGE_TURNS),
            ] {
                let count = rounds * turns;
                plans.extend((0..count).map(|at| {
                    let first = (active.len() - length) * at / (count - 1);
                    // Every other one is placed by its end, so that a break in the recording cannot empty them all.
                    let start = match at % 2 {
                        0 => active[first],
                        _ => active[first + length - 1] + 1 - length,
                    };
                    Self {
                        rows: start..rows.end.min(start + length),
                        fold,
                        pattern,
                        round: fold * rounds + at / turns,
                        turn: at % turns,
                    }
                }));
            }
        }
        plans
    }

    pub(super) fn fold(&self) -> usize {
        self.fold
    }

    /// Hides readings of the channels that `is_in_play` marks, and lets layer 1 estimate them. A copy is hidden
    /// wherever its original is.
    pub(super) fn play(
        &self,
        models: &[&EquationModel],
        training: &Training,
        scope: &Scope<'_>,
        is_in_play: &[bool],
        originals: &[usize],
    ) -> Episode {
        let channels = scope.channels;
        let entities = &scope.entities;
        let seed = scope.seed;
        let mut random = seeded(
            seed,
            "holes",
            (self.round * 8 + self.turn) * 3 + self.pattern as usize,
        );
        let length = self.rows.len();
        // Every third round, and wherever there are too few entities to spare one, single signals fail.
        let by_entity = entities.iter().any(|entity| *entity >= 2) && self.round % 3 != 2;
        let owner = |at: usize| {
            if by_entity {
                entities[at]
            } else {
                channels[at].signal
            }
        };
        let mut turns: Vec<usize> = (0..=(0..channels.len()).map(owner).max().unwrap_or(0))
            .map(|at| at % OUTAGE_TURNS)
            .collect();
        turns.shuffle(&mut seeded(seed, "outages", self.round));

        let mut tracks = Vec::new();
        let mut hidden: Vec<Vec<Range<usize>>> = Vec::new();
        for (at, channel) in channels.iter().enumerate() {
            hidden.push(match self.pattern {
                _ if channel.part > 0 => hidden[at - 1].clone(),
                _ if originals[at] < at => hidden[originals[at]].clone(),
                Pattern::Points => (0..length)
                    .filter(|_| random.random_bool(HIDDEN))
                    .map(|row| row..row + 1)
                    .collect(),
                Pattern::Gaps => gaps(length, &mut random),
                Pattern::Outage => {
                    Vec::from_iter((turns[owner(at)] == self.turn).then_some(0..length))
                }
            });
            let mut values = training.tracks[at].readings(self.rows.clone());
            hidden[at]
                .iter()
                .filter(|_| is_in_play[at])
                .for_each(|rows| values[rows.clone()].fill(f32::NAN));
            tracks.push(Track::new(values));
        }
        let calendar = training.calendar.slice(self.rows.clone());
        let taken = |tracks: &[Track]| {
            tracks
                .iter()
                .map(|track| track.missing().map(|row| track.values[row]).collect())
                .collect()
        };
        smooth_window(models, &mut tracks, &calendar, MOST_SWEEPS);
        let whole = taken(&tracks);
        Filter::new(&EquationModel::equations(models)).run(&mut tracks, &calendar);
        let holes = tracks.iter().map(|track| {
            track
                .holes
                .iter()
                .map(|hole| hole.start as u16..hole.end as u16)
                .collect()
        });
        Episode {
            rows: self.rows.clone(),
            fold: self.fold,
            pattern: self.pattern,
            holes: holes.collect(),
            estimates: [whole, taken(&tracks)],
        }
    }
}

fn gaps(rows: usize, random: &mut impl RngExt) -> Vec<Range<usize>> {
    let longest = LONGEST_GAP.min(rows as f64 / 3.0).max(3.0);
    let chance = (HIDDEN / (longest / 3.0 + 2.0)).min(1.0);
    let mut gap = |start: usize| {
        let length = random
            .random_bool(chance)
            .then(|| 2.0 + (longest - 2.0) * random.random::<f64>().powi(2))?;
        Some(start..rows.min(start + length as usize))
    };
    (0..rows).filter_map(&mut gap).collect()
}

impl Episode {
    pub(super) fn has_holes(&self, channel: usize) -> bool {
        !self.holes[channel].is_empty()
    }

    /// Some channels as layer 1 left them.
    pub(super) fn tracks(
        &self,
        channels: impl Iterator<Item = usize>,
        form: Form,
        training: &Training,
    ) -> Tracks {
        let mut channels: Vec<usize> = channels.collect();
        channels.sort_unstable();
        channels.dedup();
        Tracks {
            tracks: channels
                .iter()
                .map(|channel| self.track(*channel, form, training))
                .collect(),
            channels,
        }
    }

    fn track(&self, channel: usize, form: Form, training: &Training) -> Track {
        let holes: Vec<Range<usize>> = self.holes[channel]
            .iter()
            .map(|hole| hole.start.into()..hole.end.into())
            .collect();
        let mut values = training.tracks[channel].values[self.rows.clone()].to_vec();
        holes
            .iter()
            .flat_map(Range::clone)
            .zip(&self.estimates[form as usize][channel])
            .for_each(|(row, value)| values[row] = *value);
        Track { values, holes }
    }
}

/// The tracks of a few channels.
pub(super) struct Tracks {
    channels: Vec<usize>,
    tracks: Vec<Track>,
}

impl Tracks {
    /// Finds a track by its channel.
    pub(super) fn lookup<'a>(&'a self) -> impl Fn(usize) -> &'a Track {
        |channel| &self.tracks[self.channels.partition_point(|known| *known < channel)]
    }
}
