//! How good the simulator is: its errors on held-out runs, the width of its intervals, and what each response uses.

use gemelo_series::Role;
use rayon::prelude::*;

use super::origins::Origins;
use crate::Score;
use crate::data::Training;
use crate::estimates::COVERAGE;
use crate::numeric::{LANES, Lanes, mean, quantile, seeded};
use crate::simulator::Cast;
use crate::simulator::model::{Bend, Cause, Law, Response, Use};
use crate::simulator::run::{Batch, Luck, Node, Replay, Silence, Tape};

/// Runs from each origin that give the spread of the paths, and the estimate where switches are drawn.
const PATHS: usize = 6;
/// A measured half width is believed only within this range, since the last fold may be unusually calm or rough.
const HALF_WIDTHS: [f32; 2] = [0.8, 6.0];
/// A smaller error, in standard deviations, is none: both the run and the reading rest at a limit.
const NO_ERROR: f32 = 1e-3;
/// The share of the error that a channel must remove to count as used, and to make a link.
const LEAST_USE: f32 = 0.01;
const LEAST_LINK: f32 = 0.04;

/// How one channel did on held-out runs.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    pub(super) score: Score,
    pub(super) half_width: f32,
}

/// Whether a run of the whole system simulates a response's channel, and is not given it.
pub(super) fn is_simulated(response: &Response) -> bool {
    response.law != Law::Held && !matches!(response.role, Role::Outside | Role::Setpoint)
}

/// Runs the whole system through the last fold, given only what is outside or set. Returns a verdict for each channel
/// that was simulated and had readings.
pub(super) fn held_out(
    responses: &[Response],
    training: &Training,
    cast: &Cast<'_>,
    origins: &Origins,
) -> Vec<Option<Verdict>> {
    let simulated: Vec<&Response> = responses.iter().filter(|own| is_simulated(own)).collect();
    let starts: Vec<usize> = origins.held_out_for(simulated.len()).concat();
    let starts: Vec<usize> = starts.into_iter().map(|at| origins.all[at]).collect();
    let (replay, nodes) = Replay::new(&simulated, cast.scope.channels, training, &starts);
    let trial = |number: usize| {
        let batch = std::array::from_fn(|lane| number * LANES + lane);
        Trial::run(&replay, &nodes, batch, origins.rows)
    };
    let trials: Vec<Trial> = (0..starts.len() / LANES)
        .into_par_iter()
        .map(trial)
        .collect();

    let verdict = |node: usize| {
        let at = replay.channels[node];
        let values = &training.tracks[at].values;
        let routine = cast.routines[at].as_ref();
        let usual = |row: usize| routine.map_or(0.0, |own| own.at(training.calendar.hours[row]));
        let mut errors: [Vec<f32>; 3] = Default::default();
        let mut ratios = Vec::new();
        for (trial, row) in trials
            .iter()
            .flat_map(|own| (0..origins.rows).map(move |row| (own, row)))
        {
            let truths = replay.truth(node, &trial.batch, row).0;
            let cell = node * origins.rows + row;
            for (lane, truth) in truths.into_iter().enumerate().filter(|own| !own.1.is_nan()) {
                let origin = starts[trial.batch[lane]];
                let guesses = [
                    trial.estimates[cell].0[lane],
                    values[origin],
                    usual(origin + 1 + row),
                ];
                let misses = guesses.map(|guess| (guess - truth).abs());
                for (errors, miss) in errors.iter_mut().zip(misses) {
                    errors.push(miss);
                }
                let spread = trial.variances[cell].0[lane].sqrt();
                ratios.push((misses[0] - NO_ERROR).max(0.0) / spread.max(NO_ERROR));
            }
        }
        let [own, last, usual] = errors.map(|all| mean(all) * cast.scope.channels[at].deviation);
        let verdict = Verdict {
            score: Score {
                error: own,
                naive: last.min(usual),
            },
            half_width: quantile(&mut ratios, COVERAGE).clamp(HALF_WIDTHS[0], HALF_WIDTHS[1]),
        };
        own.is_finite().then_some((at, verdict))
    };
    let mut verdicts = vec![None; responses.len()];
    let found: Vec<_> = (0..nodes.len())
        .into_par_iter()
        .filter_map(verdict)
        .collect();
    for (at, verdict) in found {
        verdicts[at] = Some(verdict);
    }
    verdicts
}

/// One batch of runs, as a what-if would answer them. The cells are node by node, and row by row within a node.
struct Trial {
    batch: Batch,
    estimates: Vec<Lanes>,
    variances: Vec<Lanes>,
}

impl Trial {
    fn run(replay: &Replay<'_>, nodes: &[Node], batch: Batch, rows: usize) -> Self {
        let mut tape = Tape::default();
        let mut mean_over = |paths: usize,
                             luck: fn(_) -> Luck,
                             of: &dyn Fn(usize, Lanes) -> Lanes| {
            let mut means = vec![Lanes::ZERO; nodes.len() * rows];
            for path in 0..paths {
                let luck = luck(seeded(batch[0] as u64, "trials", path));
                replay.roll(nodes, (&batch, rows), luck, None, &mut tape);
                for (cell, mean) in means.iter_mut().enumerate() {
                    *mean += of(cell, tape.value(cell / rows, cell % rows)) * (1.0 / paths as f32);
                }
            }
            means
        };
        let has_switches = nodes.iter().any(|node| node.law == Law::Switch);
        let paths = if has_switches { PATHS } else { 1 };
        let estimates = mean_over(paths, Luck::Switches, &|_, value| value);
        let variances = mean_over(PATHS, Luck::All, &|cell, value| {
            (value - estimates[cell]) * (value - estimates[cell])
        });
        Self {
            batch,
            estimates,
            variances,
        }
    }
}

/// What a response uses. Each channel that it reads is silenced in turn, and the others stay as they were recorded.
pub(super) fn uses(
    at: usize,
    responses: &[Response],
    training: &Training,
    cast: &Cast<'_>,
    origins: &Origins,
) -> Vec<Use> {
    let response = &responses[at];
    let mut strengths = strengths_of_causes(at, responses, training, cast, origins);
    for draw in &response.draws {
        let alike = response
            .draws
            .iter()
            .filter(|other| other.side == draw.side);
        let total: f32 = alike.map(|other| other.weight).sum();
        strengths.push((draw.channel, draw.weight / total.max(f32::MIN_POSITIVE)));
    }
    strengths.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut uses = Vec::<Use>::new();
    for (channel, strength) in strengths {
        let is_asked_for = cast.scope.is_asked_for(channel, at);
        // These act by the way that the response is built, whether or not the history left their routine.
        let is_difference =
            |cause: &Cause| matches!(cause.bend, Bend::ShortOf(own) if own.channel == channel);
        let is_built_in = cast.aims_at(channel, at)
            || response.causes.iter().any(is_difference)
            || response
                .draws
                .iter()
                .any(|own| own.channel == channel && own.weight > 0.0);
        let is_used = strength >= LEAST_USE || is_asked_for || is_built_in;
        if is_used && uses.iter().all(|known| known.channel != channel) {
            let mut drivers = cast.drivers[at].outside.iter();
            let driver = drivers.find(|driver| driver.channel == channel);
            let mut causes = response.causes.iter();
            let is_late = causes.any(|cause| cause.tap.channel == channel && !cause.is_immediate);
            // The screening looks from one row back on, so it cannot tell that row from the same one.
            let delay = driver.map_or(1, |own| own.delay);
            uses.push(Use {
                channel,
                strength: strength.max(0.0),
                delay: if delay == 1 && !is_late { 0 } else { delay },
                is_link: strength >= LEAST_LINK || is_asked_for || is_built_in,
            });
        }
    }
    uses
}

fn strengths_of_causes(
    at: usize,
    responses: &[Response],
    training: &Training,
    cast: &Cast<'_>,
    origins: &Origins,
) -> Vec<(usize, f32)> {
    let response = &responses[at];
    let mut drawn: Vec<usize> = response.draws.iter().map(|draw| draw.channel).collect();
    drawn.sort_unstable();
    drawn.dedup();
    let simulated: Vec<&Response> = drawn
        .iter()
        .chain([&at])
        .map(|own| &responses[*own])
        .collect();
    let (replay, nodes) = Replay::new(&simulated, cast.scope.channels, training, &origins.all);
    let node = replay.channels.iter().position(|channel| *channel == at);
    let node = node.expect("the response is among those simulated");
    let batches = origins.throughout();
    let error = |silenced| replay.errors(&nodes, (&batches, origins.rows), silenced)[node];
    let with_all = error(None);
    let strength = |place: usize| {
        let channel = replay.channels[place];
        let without = error(Some(Silence {
            place,
            routine: cast.routines[channel].as_ref(),
            keeps_its_distance: !cast.scope.channels[channel].is_share,
        }));
        let strength = 1.0 - (with_all / without).sqrt();
        (channel, if strength.is_nan() { 0.0 } else { strength })
    };
    let is_read = |place: &usize| {
        response
            .channels()
            .any(|own| own == replay.channels[*place])
    };
    let places = nodes.len()..replay.channels.len();
    places.filter(is_read).map(strength).collect()
}
