//! What is known about one missing reading: rival estimates, and the circumstances that tell which to trust.

use std::ops::Range;

use super::Form;

use crate::Layers;
use crate::data::{Calendar, Track};
use crate::expectation::{Expectation, Levels, Surroundings};
use crate::numeric::memory;

/// The number of rival estimates. The first is layer 1's, the second the naive one, the third the level's.
pub(crate) const RIVALS: usize = 7;
pub(crate) const LEVEL: usize = 2;
/// The number of neighbours whose readings the trees see.
pub(crate) const WATCHED: usize = 10;
/// The number of further estimates that only the trees may move toward.
pub(crate) const HINTS: usize = 7;
pub(crate) const CIRCUMSTANCES: usize = 8;
pub(crate) const MOVES: usize = 6;
/// Holes are classed by the distance to the nearest reading; these are the longest of each class but the last.
pub(crate) const CLASS_DISTANCES: [usize; 5] = [1, 3, 8, 20, 64];
pub(super) const CLASSES: usize = CLASS_DISTANCES.len() + 1;

/// Some rows of a history whose holes hold layer 1's estimates.
pub(super) struct Scene<'a, 'b> {
    pub(super) tracks: &'b dyn Fn(usize) -> &'a Track,
    pub(super) calendar: &'b Calendar,
    pub(super) form: Form,
    /// What layer 2 adds to the channel's level at each row, or nothing if it is empty.
    pub(super) corrections: &'b [f32],
    pub(super) layers: Layers,
}

impl Scene<'_, '_> {
    fn levels(&self, expectation: &Expectation) -> Levels {
        let rows = self.calendar.rows();
        let around = Surroundings {
            values: &|channel| &(self.tracks)(channel).values,
            calendar: self.calendar,
            absent: &expectation.absences(self.tracks, rows, |hole| {
                useless_part(hole, rows, self.form)
            }),
        };
        expectation.estimate(&around, &(0..rows).collect::<Vec<_>>())
    }
}

/// The rows of a neighbour's hole in which its estimate is too weak to use.
fn useless_part(hole: &Range<usize>, rows: usize, form: Form) -> Range<usize> {
    /// In a hole longer than this a neighbour's estimate adds nothing, and the expectation does without it.
    const LONG_HOLE: usize = 96;
    match form {
        Form::Whole if hole.len() > LONG_HOLE || hole.len() == rows => hole.clone(),
        Form::Whole => 0..0,
        Form::Live if hole.start == 0 => hole.clone(),
        Form::Live => (hole.start + LONG_HOLE / 2).min(hole.end)..hole.end,
    }
}

/// All values are in the channel's standard deviations. NaN means unknown.
#[derive(Clone, Copy)]
pub(super) struct Evidence {
    pub(super) class: usize,
    /// The size of the signal's changes from row to row around the hole.
    pub(super) unrest: f32,
    /// How far the level may be off because the system has left what its history covers.
    pub(super) doubt: f32,
    /// The level's mean over the last hundred rows or so.
    pub(super) settled: f32,
    /// The lowest and the highest reading before the hole.
    pub(super) read_before: [f32; 2],
    /// What a plain regression on the neighbours says. No estimate uses it: it is there to be compared with.
    pub(super) regression: f32,
    /// Differences that describe how the signal and its estimates move there.
    pub(super) moves: [f32; MOVES],
    pub(super) rivals: [f32; RIVALS],
    pub(super) hints: [f32; HINTS],
    pub(super) circumstances: [f32; CIRCUMSTANCES],
    /// For each watched neighbour, its reading, and how far that is from the line between the hole's edges.
    pub(super) neighbours: [[f32; 2]; WATCHED],
}

impl Evidence {
    /// Calls `visit` with the row and the evidence of each hole of a channel, in order.
    pub(super) fn gather(
        channel: usize,
        expectation: &Expectation,
        watched: &[Option<usize>],
        scene: &Scene<'_, '_>,
        mut visit: impl FnMut(usize, &Self),
    ) {
        let target_track = (scene.tracks)(channel);
        if target_track.holes.is_empty() {
            return;
        }
        let values = &target_track.values;
        let rows = target_track.values.len();
        let is_whole = scene.form == Form::Whole;
        let Levels {
            values: levels,
            lasting,
            linear,
            errors: level_errors,
        } = scene.levels(expectation);
        let readings = target_track.all_readings();
        let settled = memory(&levels, 100.0);
        let offsets: Vec<f32> = readings
            .iter()
            .zip(&levels)
            .map(|(reading, level)| reading - level)
            .collect();
        let changes: Vec<f32> = [f32::NAN]
            .into_iter()
            .chain(readings.windows(2).map(|pair| (pair[1] - pair[0]).abs()))
            .collect();
        let [near, wide, unrest, wide_unrest] = [
            (&offsets, 6.0),
            (&offsets, 150.0),
            (&changes, 4.0),
            (&changes, 60.0),
        ]
        .map(|(values, rows)| Sides::of(values, rows, is_whole));
        let watch = |other: &Option<usize>| {
            other
                .map(scene.tracks)
                .map(|track| (&track.values[..], track.all_readings()))
        };
        let others: Vec<Option<(&[f32], Vec<f32>)>> = watched.iter().map(watch).collect();
        let day = scene.calendar.day.filter(|day| *day > 3);

        let mut read_before = [f32::MAX, f32::MIN];
        let mut unseen = 0;
        for hole in &target_track.holes {
            for value in &values[unseen..hole.start] {
                read_before = [read_before[0].min(*value), read_before[1].max(*value)];
            }
            unseen = hole.end;
            let edges = Edges::of(hole, rows, is_whole);
            let before = edges.before;
            let after = edges.after;
            let slope = |edge: Option<usize>, further: Option<usize>| {
                edge.zip(further.filter(|row| *row < rows))
                    .map_or(f32::NAN, |(edge, further)| values[edge] - values[further])
            };
            let slopes = [
                slope(before, before.and_then(|row| row.checked_sub(1))),
                slope(after, after.map(|row| row + 1)),
            ];
            for row in hole.clone() {
                let distances = [before.map(|edge| row - edge), after.map(|edge| edge - row)]
                    .map(|distance| distance.unwrap_or(usize::MAX));
                let nearest = distances[0].min(distances[1]);
                let line = |values: &[f32]| edges.line(row, values);
                let correction = scene
                    .corrections
                    .get(row)
                    .filter(|_| nearest > CLASS_DISTANCES[CLASSES - 2])
                    .copied()
                    .unwrap_or(0.0);
                // The paper's models give the value itself, and not a correction.
                let level = correction
                    + if scene.layers == Layers::Paper && correction != 0.0 {
                        0.0
                    } else {
                        levels[row]
                    };
                let first = if scene.layers == Layers::Paper && correction != 0.0 {
                    level
                } else {
                    values[row]
                };
                // Far from any reading, what was true at the edges says nothing.
                let or_level = |value: f32| {
                    if value.is_nan() || nearest > 4 * CLASS_DISTANCES[CLASSES - 2] {
                        level
                    } else {
                        value
                    }
                };
                let other_days = |value: &dyn Fn(usize) -> f32| {
                    let shifts = day
                        .into_iter()
                        .flat_map(|day| [row.checked_sub(day), is_whole.then_some(row + day)])
                        .flatten();
                    let (sum, count) = shifts
                        .filter(|at| *at < rows)
                        .map(value)
                        .filter(|v| !v.is_nan())
                        .fold((0.0, 0.0), |(s, n), v| (s + v, n + 1.0));
                    sum / count
                };
                let like_other_days = other_days(&|at| {
                    let shifted = |edge: usize| {
                        values
                            .get((edge + at).wrapping_sub(row))
                            .copied()
                            .unwrap_or(f32::NAN)
                    };
                    values[at]
                        - edges.between(
                            row,
                            before.map_or(f32::NAN, shifted),
                            after.map_or(f32::NAN, shifted),
                        )
                });
                let naive = line(values);
                let rivals = [
                    first,
                    or_level(naive),
                    level,
                    or_level(level + line(&offsets)),
                    or_level(level + near.line(&edges, row)),
                    or_level(level + wide.line(&edges, row)),
                    if like_other_days.is_nan() {
                        first
                    } else {
                        or_level(naive + like_other_days)
                    },
                ];
                let neighbours: [[f32; 2]; WATCHED] = std::array::from_fn(|at| {
                    others
                        .get(at)
                        .and_then(Option::as_ref)
                        .map_or([f32::NAN; 2], |(values, readings)| {
                            [readings[row], readings[row] - line(values)]
                        })
                });
                let at_edge = |edge: Option<usize>| edge.map_or(f32::NAN, |edge| values[edge]);
                let hints = [
                    lasting[row],
                    at_edge(before),
                    at_edge(after),
                    other_days(&|at| readings[at]),
                    neighbours[0][0],
                    neighbours[1][0],
                    neighbours[2][0],
                ];
                let moves = [
                    slopes[0],
                    slopes[1],
                    at_edge(after) - at_edge(before),
                    first - values[row.saturating_sub(1)],
                    if is_whole {
                        values[(row + 1).min(rows - 1)] - first
                    } else {
                        f32::NAN
                    },
                    levels[row] - levels[row.saturating_sub(1)],
                ];
                let close = unrest.line(&edges, row);
                let around = wide_unrest.line(&edges, row);
                let circumstances = [
                    distances[0].min(1000) as f32,
                    distances[1].min(1000) as f32,
                    close / (around + 1e-6),
                    level_errors[row],
                    neighbours
                        .iter()
                        .filter(|neighbour| neighbour[0].is_nan())
                        .count() as f32,
                    scene.calendar.time_of_day[row],
                    scene.calendar.weekday[row],
                    settled[row],
                ];
                let doubt =
                    (lasting[row] - levels[row]).hypot(0.6 * (settled[row].abs() - 1.0).max(0.0));
                let unrest = around + (close - around) / (1.0 + nearest as f32);
                let class = CLASS_DISTANCES
                    .iter()
                    .take_while(|longest| nearest > **longest)
                    .count();
                // One row from an edge of a long hole is not the same as a single missing row.
                let class = if is_whole && class == 0 && distances[0].max(distances[1]) > 2 {
                    1
                } else {
                    class
                };
                visit(
                    row,
                    &Self {
                        class,
                        unrest,
                        doubt,
                        settled: settled[row],
                        read_before,
                        regression: linear[row],
                        moves,
                        rivals,
                        hints,
                        circumstances,
                        neighbours,
                    },
                );
            }
        }
    }
}

/// The readings next to a hole that an estimate may use.
struct Edges {
    before: Option<usize>,
    after: Option<usize>,
}

impl Edges {
    fn of(hole: &Range<usize>, rows: usize, is_whole: bool) -> Self {
        Self {
            before: hole.start.checked_sub(1),
            after: Some(hole.end).filter(|end| is_whole && *end < rows),
        }
    }

    /// At `row`, the straight line between the values at the edges.
    fn line(&self, row: usize, values: &[f32]) -> f32 {
        let [left, right] =
            [self.before, self.after].map(|edge| edge.map_or(f32::NAN, |edge| values[edge]));
        self.between(row, left, right)
    }

    fn between(&self, row: usize, left: f32, right: f32) -> f32 {
        match self.before.zip(self.after) {
            Some((before, after)) if !left.is_nan() && !right.is_nan() => {
                left + (right - left) * (row - before) as f32 / (after - before) as f32
            }
            _ => {
                if left.is_nan() {
                    right
                } else {
                    left
                }
            }
        }
    }
}

/// Fading means of the known values up to each row, and from each row on.
struct Sides {
    /// For each side, the fading sums of the known values and of their weights. The future's run backward.
    sides: Vec<[Vec<f32>; 2]>,
}

impl Sides {
    fn of(values: &[f32], rows: f32, with_future: bool) -> Self {
        let known = values
            .iter()
            .map(|value| if value.is_nan() { 0.0 } else { *value })
            .collect();
        let mut parts: [Vec<f32>; 2] = [
            known,
            values
                .iter()
                .map(|value| f32::from(!value.is_nan()))
                .collect(),
        ];
        let side = |side: usize| {
            parts
                .iter_mut()
                .filter(|_| side == 1)
                .for_each(|part| part.reverse());
            parts.each_ref().map(|part| memory(part, rows))
        };
        Self {
            sides: (0..=usize::from(with_future)).map(side).collect(),
        }
    }

    fn line(&self, edges: &Edges, row: usize) -> f32 {
        let mean = |[sums, weights]: &[Vec<f32>; 2], at: usize| {
            if weights[at] > 1e-9 {
                sums[at] / weights[at]
            } else {
                f32::NAN
            }
        };
        let future = |edge: usize| mean(&self.sides[1], self.sides[1][0].len() - 1 - edge);
        edges.between(
            row,
            edges
                .before
                .map_or(f32::NAN, |edge| mean(&self.sides[0], edge)),
            edges.after.map_or(f32::NAN, future),
        )
    }
}
