//! The system at the end of a history, from which any number of futures can be run.

use rayon::prelude::*;

use super::Node;
use super::memory::{Memory, recollect};
use super::pass::{Clock, Luck, Pass};
use crate::data::{Calendar, Channel, Track};
use crate::estimates::Band;
use crate::numeric::{LANES, Lanes, seeded};
use crate::simulator::model::{Law, Response};

/// The rows before the origin that are remembered. The longest memory has faded to under a thousandth by then.
const REMEMBERED_ROWS: usize = 2000;
/// Batches of paths that give the estimate where switches are drawn, and batches that give the interval.
const BATCHES: usize = 2;

/// Gives the value at which a channel is held in a row, in its own unit, if it is.
pub(crate) type Forced<'a> = &'a (dyn Fn(usize, usize) -> Option<f64> + Sync);

pub(crate) struct Simulation<'a> {
    channels: &'a [Channel],
    half_widths: Vec<f32>,
    /// In the order in which they take turns.
    nodes: Vec<Node>,
    start: Vec<Lanes>,
    memories: Vec<Vec<Memory>>,
    /// The clock over the rows to simulate.
    ahead: Calendar,
}

/// How every channel goes on.
pub(crate) struct Course {
    pub(crate) bands: Vec<Vec<Band>>,
}

/// For each channel and row, the mean and the mean square over some paths.
type Moments = Vec<Vec<[f32; 2]>>;

impl<'a> Simulation<'a> {
    /// The rows of a history that [`Simulation::new`] needs, if the row `origin` is its last.
    pub(crate) fn remembered(origin: usize) -> std::ops::Range<usize> {
        origin.saturating_sub(REMEMBERED_ROWS)..origin + 1
    }

    /// `past` has no holes up to the row `origin`. The `calendar` covers the rows that are remembered, and then those
    /// to simulate.
    pub(crate) fn new(
        responses: &[&Response],
        channels: &'a [Channel],
        (past, origin): (&[Track], usize),
        calendar: &Calendar,
    ) -> Self {
        let rows = Self::remembered(origin);
        let mut order: Vec<usize> = (0..channels.len()).collect();
        order.sort_by(|a, b| responses[*a].rank.total_cmp(&responses[*b].rank));
        let prepare = |at: usize| {
            let response = responses[at];
            let routine = response.routine_over(&calendar.hours[..rows.len()]);
            let values = |channel: usize| &past[channel].values[rows.clone()];
            let memories = response.causes.iter().map(|cause| {
                let series = cause.series(&values, &routine);
                let recollection = recollect(cause, &series, &[rows.len() - 1])[0];
                Memory::of(|_| recollection)
            });
            let mut node = Node::new(response, &channels[at], |channel| channel);
            if node.law != Law::Switch {
                // A channel that already stands beyond its limits is not thrown back to them.
                let last = past[at].values[origin];
                node.limits = [node.limits[0].min(last), node.limits[1].max(last)];
            }
            (node, memories.collect())
        };
        let (nodes, memories) = order.into_par_iter().map(prepare).unzip();
        let last = |track: &Track| Lanes::all(track.values[origin]);
        Self {
            channels,
            half_widths: responses.iter().map(|own| own.half_width).collect(),
            nodes,
            start: past.iter().map(last).collect(),
            memories,
            ahead: calendar.slice(rows.len()..calendar.rows()),
        }
    }

    pub(crate) fn rows(&self) -> usize {
        self.ahead.rows()
    }

    /// Runs one future in each lane. `forced` gives a channel's standardised values in a row, with NaN where it is
    /// free, and `visit` receives all channels after each row.
    fn roll(
        &self,
        forced: impl Fn(usize, usize) -> Option<Lanes>,
        mut luck: Luck,
        mut visit: impl FnMut(&[Lanes]),
    ) {
        let mut pass = Pass::new(&self.nodes, self.start.clone(), self.memories.clone());
        let mut given = Vec::new();
        for row in 0..self.rows() {
            given.clear();
            given.extend((0..self.channels.len()).map(|channel| forced(channel, row)));
            let clock = Clock::at(&self.ahead, [row; LANES], Lanes::ZERO);
            pass.begin_row();
            pass.step(&self.nodes, &clock, &given, &mut luck, &mut []);
            visit(&pass.values.now);
        }
    }

    /// For each of up to [`LANES`] plans, each `wanted` channel and each row, the value in its unit with no chance
    /// involved.
    pub(crate) fn run_side_by_side(
        &self,
        plans: &[Forced<'_>],
        wanted: &[usize],
    ) -> Vec<Vec<Vec<f64>>> {
        let forced = |at: usize, row: usize| {
            let of_plan = |lane: usize| plans.get(lane)?(at, row);
            let standardised = |value: f64| self.channels[at].standardise(value);
            Some(Lanes::of(|lane| {
                of_plan(lane).map_or(f32::NAN, standardised)
            }))
        };
        let mut courses = vec![vec![Vec::new(); wanted.len()]; plans.len()];
        self.roll(forced, Luck::None, |values| {
            for (lane, course) in courses.iter_mut().enumerate() {
                for (own, at) in course.iter_mut().zip(wanted) {
                    own.push(self.channels[*at].unstandardise(values[*at].0[lane]));
                }
            }
        });
        courses
    }

    /// The moments over several batches of paths. The draws are the same in every call, so that two runs differ only by
    /// what is forced.
    fn moments(&self, forced: Forced<'_>, batches: usize, is_noisy: bool) -> Moments {
        let of_batch = |batch: usize| {
            let random = seeded(0, "paths", batch);
            let luck = if is_noisy {
                Luck::All(random)
            } else {
                Luck::Switches(random)
            };
            let forced = |at: usize, row: usize| {
                Some(Lanes::all(self.channels[at].standardise(forced(at, row)?)))
            };
            let share = 1.0 / (batches * LANES) as f32;
            let mut moments: Moments = vec![Vec::with_capacity(self.rows()); self.channels.len()];
            self.roll(forced, luck, |values| {
                for (own, values) in moments.iter_mut().zip(values) {
                    own.push([values.sum() * share, (*values * *values).sum() * share]);
                }
            });
            moments
        };
        let all: Vec<Moments> = (0..batches).into_par_iter().map(of_batch).collect();
        let add = |mut sums: Moments, more: Moments| {
            for (sum, more) in sums.iter_mut().flatten().zip(more.iter().flatten()) {
                *sum = [sum[0] + more[0], sum[1] + more[1]];
            }
            sums
        };
        all.into_iter().reduce(add).unwrap_or_default()
    }

    fn estimates(&self, forced: Forced<'_>) -> Moments {
        let has_switches = self.nodes.iter().any(|node| node.law == Law::Switch);
        self.moments(forced, if has_switches { BATCHES } else { 1 }, false)
    }

    /// The expected course, without intervals.
    pub(crate) fn expect(&self, forced: Forced<'_>) -> Course {
        let estimates = self.estimates(forced);
        self.course(forced, |at, row| (estimates[at][row][0], 0.0))
    }

    /// The expected course with its intervals.
    pub(crate) fn run(&self, forced: Forced<'_>) -> Course {
        let (estimates, paths) = rayon::join(
            || self.estimates(forced),
            || self.moments(forced, BATCHES, true),
        );
        self.course(forced, |at, row| {
            let [estimate, _] = estimates[at][row];
            let [mean, square] = paths[at][row];
            let variance = square - 2.0 * mean * estimate + estimate * estimate;
            (estimate, self.half_widths[at] * variance.max(0.0).sqrt())
        })
    }

    /// `estimate` gives a channel's standardised value in a row, and how far its interval reaches.
    fn course(&self, forced: Forced<'_>, estimate: impl Fn(usize, usize) -> (f32, f32)) -> Course {
        let band = |at: usize, row: usize| {
            if let Some(value) = forced(at, row) {
                return Band::exactly(value);
            }
            let (value, reach) = estimate(at, row);
            Band::around(value, reach, &self.channels[at])
        };
        let bands = |at: usize| (0..self.rows()).map(|row| band(at, row)).collect();
        Course {
            bands: (0..self.channels.len()).map(bands).collect(),
        }
    }
}
