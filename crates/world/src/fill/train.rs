//! Learning to fill: layer 1, then episodes, then layer 3, then intervals that hold on the last stretch.

use gemelo_series::Progress;
use rayon::prelude::*;

use super::corrector::{Corrector, Example, Surprises};
use super::episode::{Episode, Pattern, Plan};
use super::evidence::{CLASSES, Evidence, Scene, WATCHED};
use super::level::LevelModel;
use super::{FillModel, Form};
use crate::data::{Channel, FOLDS, Track, Training};
use crate::estimates::COVERAGE;
use crate::graph::Neighbours;
use crate::linear::{EquationModel, smooth};
use crate::numeric::{quantile, seeded};
use crate::trees::Boosting;

/// One reading of the last stretch that was hidden and then estimated, in its channel's standard deviations.
#[derive(Clone, Copy)]
pub(crate) struct HeldOut {
    pub(crate) pattern: Pattern,
    pub(crate) truth: f32,
    pub(crate) estimate: f32,

    /// The straight line across the hole.
    pub(crate) naive: f32,
}

/// Learns every channel's model. On return, the holes of `training` hold layer 1's estimates.
///
/// `sources` are, for each channel, others whose past matters to it; `entities` numbers each channel's entity.
pub(crate) fn train(
    training: &mut Training,
    channels: &[Channel],
    neighbours: &[Neighbours],
    sources: &[Vec<usize>],
    entities: &[usize],
    seed: u64,
    progress: &Progress,
) -> Vec<(FillModel, Vec<HeldOut>)> {
    let count = channels.len();
    let has_holes = training.tracks.iter().any(|track| !track.holes.is_empty());
    let advance = progress.stage("Fitting dynamics", (count * (1 + usize::from(has_holes))) as u64);
    let fit_all = |training: &Training| -> (Vec<EquationModel>, Vec<Vec<EquationModel>>) {
        (0..count)
            .into_par_iter()
            .map(|at| EquationModel::fit(at, &neighbours[at], &sources[at], training))
            .inspect(|_| advance(1))
            .unzip()
    };
    let (mut equations, mut without_fold) = fit_all(training);
    if has_holes {
        // Straight lines across long holes teach the wrong dynamics, so the first fit fills them for the second.
        smooth(&equations.iter().collect::<Vec<_>>(), &mut training.tracks, &training.calendar);
        (equations, without_fold) = fit_all(training);
    }
    let training = &*training;

    // Three passes over the history, within bounds; a small system can afford more.
    let rows = training.active.len();
    let plans = Plan::all(training, (3 * rows).max((3_000_000 / count).min(12 * rows)).min(90_000));
    let advance = progress.stage("Hiding readings", plans.len() as u64);
    let by_fold: Vec<Vec<&EquationModel>> =
        (0..FOLDS).map(|fold| without_fold.iter().map(|own| &own[fold]).collect()).collect();
    let play = |plan: &Plan| plan.play(&by_fold[plan.fold()], training, channels, entities, seed);
    let episodes: Vec<Episode> = plans.par_iter().with_max_len(1).map(play).inspect(|_| advance(1)).collect();
    drop(without_fold);

    let advance = progress.stage("Growing trees", count as u64);
    let learn = |(at, equation): (usize, EquationModel)| {
        let own = &neighbours[at];
        let (level, level_without_fold) = LevelModel::fit(at, &own.by_level, training);
        let mut watched = Vec::new();
        for other in (0..WATCHED).flat_map(|rank| [own.by_level.get(rank), own.by_change.get(rank)]).flatten() {
            if !watched.contains(other) && watched.len() < WATCHED {
                watched.push(*other);
            }
        }
        let [(whole, held_out, whole_surprises), (live, _, live_surprises)] = [Form::Whole, Form::Live].map(|form| {
            let (examples, patterns, earlier) = examples(at, &level_without_fold, &watched, &episodes, training, form);
            let boosting = Boosting { most_trees: if form == Form::Whole { 100 } else { 25 }, depth: 4, rate: 0.2 };
            let (corrector, estimates, surprises) =
                Corrector::fit(&examples, earlier, &channels[at], boosting, &mut seeded(seed, "trees", at));
            let held_out = |((example, pattern), estimate): ((&Example, &Pattern), f32)| {
                let [_, naive, ..] = example.evidence.rivals;
                HeldOut { pattern: *pattern, truth: example.truth, estimate, naive }
            };
            (corrector, examples.iter().zip(&patterns).skip(earlier).zip(estimates).map(held_out).collect(), surprises)
        });
        advance(1);
        (
            (FillModel { equation, level, watched, correctors: [whole, live] }, held_out),
            [whole_surprises, live_surprises],
        )
    };
    let (mut models, mut surprises): (Vec<_>, Vec<_>) =
        equations.into_par_iter().enumerate().with_max_len(1).map(learn).unzip();
    for form in 0..2 {
        let widths = widening(surprises.iter_mut().map(|own| &mut own[form]).collect());
        models.iter_mut().zip(widths).for_each(|((model, _), factors)| model.correctors[form].widen(factors));
    }
    models
}

/// The hidden readings of one channel over all episodes, their patterns, and how many lie before the last fold.
fn examples(
    channel: usize,
    levels: &[LevelModel],
    watched: &[usize],
    episodes: &[Episode],
    training: &Training,
    form: Form,
) -> (Vec<Example>, Vec<Pattern>, usize) {
    let mut needed: Vec<usize> = levels[0].neighbours.iter().chain(watched).copied().chain([channel]).collect();
    needed.sort_unstable();
    needed.dedup();
    let (mut examples, mut patterns, mut earlier) = (Vec::new(), Vec::new(), 0);
    for episode in episodes.iter().filter(|episode| episode.has_holes(channel)) {
        let tracks: Vec<Track> = needed.iter().map(|other| episode.track(*other, form, training)).collect();
        let calendar = training.calendar.slice(episode.rows.clone());
        let scene =
            Scene { tracks: &|other| &tracks[needed.partition_point(|at| *at < other)], calendar: &calendar, form };
        let truths = training.tracks[channel].readings(episode.rows.clone());
        Evidence::gather(channel, &levels[episode.fold], watched, &scene, |row, evidence| {
            // Rows deep inside a hole are much alike, and the live form has fewer trees to feed.
            let stride = 1 + usize::from(form == Form::Live && evidence.class > 1);
            if !truths[row].is_nan() && row % stride == 0 {
                examples.push(Example { evidence: *evidence, truth: truths[row] });
                patterns.push(episode.pattern);
            }
        });
        earlier = if episode.fold + 1 < FOLDS { examples.len() } else { earlier };
    }
    (examples, patterns, earlier)
}

/// For each channel and class, the factor that makes intervals hold on the last stretch.
///
/// One channel has few independent long holes there, so its own factor is averaged with that of all channels.
fn widening(mut surprises: Vec<&mut Surprises>) -> Vec<[f32; CLASSES]> {
    let pooled: [f32; CLASSES] = std::array::from_fn(|class| {
        let mut all: Vec<f32> = surprises.iter().flat_map(|own| &own[class]).copied().collect();
        if all.len() < 50 { 1.2 } else { quantile(&mut all, COVERAGE).max(0.8) }
    });
    let factors = |own: &mut &mut Surprises| {
        std::array::from_fn(|class| {
            let trust = 0.5 * own[class].len() as f32 / (own[class].len() as f32 + 100.0);
            let alone = if own[class].is_empty() { 1.0 } else { quantile(&mut own[class], COVERAGE).clamp(0.5, 10.0) };
            alone.powf(trust) * pooled[class].powf(1.0 - trust)
        })
    };
    surprises.iter_mut().map(factors).collect()
}
