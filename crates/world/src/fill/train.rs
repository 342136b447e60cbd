//! Learning to fill: layer 1, then episodes, then layers 2 and 3, then intervals that hold on the last stretch.

use rayon::prelude::*;

use super::copies;
use super::corrector::{Corrector, Example, Surprises};
use super::episode::{Episode, Pattern, Plan};
use super::evidence::{CLASSES, Evidence, Scene, WATCHED};

use super::{FillModel, Form, add_at};
use crate::Layers;
use crate::bridge::{self, Bridge, Lessons};
use crate::data::{FOLDS, Training};
use crate::ensemble::Effort;
use crate::estimates::COVERAGE;
use crate::expectation::Expectation;
use crate::graph::Neighbours;
use crate::graph::{Drivers, linked_entities};
use crate::learn::Scope;
use crate::linear::{EquationModel, smooth};
use crate::numeric::{memory, quantile, seeded};
use crate::trees::Boosting;

/// One reading of the last stretch that was hidden and then estimated, in its channel's standard deviations.
#[derive(Clone, Copy)]
pub(crate) struct HeldOut {
    pub(crate) pattern: Pattern,
    pub(crate) truth: f32,
    pub(crate) estimate: f32,
    /// The straight line across the hole.
    pub(crate) naive: f32,
    /// A plain regression on the other signals.
    pub(crate) regression: f32,
}

/// A channel's model, and how it did on the last stretch.
pub(crate) type Trained = (FillModel, Vec<HeldOut>);

/// Learns the model of each channel that is due, and the bridges into their entities. The other channels take part
/// through the models that they `kept`. On return, the holes of `training` hold layer 1's estimates.
pub(crate) fn train(
    training: &mut Training,
    scope: &Scope<'_>,
    neighbours: &[Neighbours],
    drivers: &[Drivers],
    kept: &[Option<&FillModel>],
) -> (Vec<Option<Trained>>, Vec<Bridge>) {
    let count = kept.len();
    let due = scope.due_count();
    let has_holes = training.tracks.iter().any(|track| !track.holes.is_empty());
    let advance = scope
        .progress
        .stage("Fitting dynamics", due * (1 + u64::from(has_holes)));
    let fit_all = |training: &Training| -> Vec<_> {
        let fit =
            |at: usize| EquationModel::fit(at, &neighbours[at], &drivers[at].channels(), training);
        (0..count)
            .into_par_iter()
            .map(|at| scope.due[at].then(|| fit(at)).inspect(|_| advance(1)))
            .collect()
    };
    let mut equations = fit_all(training);
    if has_holes {
        // Straight lines across long holes teach the wrong dynamics, so the first fit fills them for the second.
        smooth(
            &without_fold(&equations, kept, None),
            &mut training.tracks,
            &training.calendar,
        );
        equations.clear();
        equations = fit_all(training);
    }
    let training = &*training;
    let watched: Vec<Vec<Option<usize>>> = neighbours.iter().map(watched).collect();
    let copies = copies::find(training, scope.channels, neighbours);
    let originals = copies::originals(&copies);
    let episodes = episodes(
        training,
        scope,
        (&watched, &originals),
        &(0..FOLDS)
            .map(|fold| without_fold(&equations, kept, Some(fold)))
            .collect::<Vec<_>>(),
    );
    let mut equations: Vec<Option<EquationModel>> = equations
        .into_iter()
        .map(|fitted| fitted.map(|(whole, _)| whole))
        .collect();

    let advance = scope.progress.stage("Fitting links and trees", due);
    let links = linked_entities(drivers, &scope.entities);
    let members = scope.members();
    let of_entity = |(entity, entity_equations): (usize, Vec<(usize, EquationModel)>)| {
        let levels: Vec<_> = entity_equations
            .par_iter()
            .map(|(at, _)| {
                let others = neighbours[*at].by_level.iter().copied();
                let others: Vec<usize> = others
                    .filter(|other| originals[*other] != originals[*at])
                    .collect();
                Expectation::fit(
                    (*at, &scope.channels[*at]),
                    &others,
                    training,
                    Effort::of(scope),
                )
            })
            .collect();
        let sources: Vec<Vec<usize>> = links
            .iter()
            .filter(|link| link.1 == entity && scope.layers.has_links())
            .map(|link| members[link.0].clone())
            .collect();
        let lessons = |((at, _), (_, folds)): (&(usize, _), &(_, Vec<Expectation>))| {
            lessons(*at, &folds[FOLDS - 1], training, scope)
        };
        let bridges = match sources.is_empty() {
            true => Vec::new(),
            false => bridge::train(
                &sources,
                &entity_equations
                    .iter()
                    .zip(&levels)
                    .map(lessons)
                    .collect::<Vec<_>>(),
                training,
                scope.layers,
                scope.seed,
            ),
        };
        let corrections = [Form::Whole, Form::Live].map(|form| {
            episodes
                .iter()
                .map(|episode| corrections(&bridges, episode, training, form))
                .collect::<Vec<_>>()
        });
        let of_channel = |((at, equation), (expectation, folds)): (
            (usize, EquationModel),
            (Expectation, Vec<Expectation>),
        )| {
            let pupil = ChannelTrainer {
                channel: at,
                levels: &folds,
                watched: &watched[at],
                episodes: &episodes,
                training,
                scope,
            };
            let [
                (whole, held_out, whole_surprises),
                (live, _, live_surprises),
            ] = [Form::Whole, Form::Live]
                .map(|form| pupil.learn(form, &corrections[form as usize]));
            advance(1);
            (
                at,
                (
                    FillModel {
                        equation,
                        expectation,
                        watched: watched[at].clone(),
                        correctors: [whole, live],
                        copies: copies[at].clone(),
                    },
                    held_out,
                ),
                [whole_surprises, live_surprises],
            )
        };
        (
            entity_equations
                .into_par_iter()
                .zip(levels)
                .with_max_len(1)
                .map(of_channel)
                .collect::<Vec<_>>(),
            bridges,
        )
    };
    let mut take_equations = |channels: &Vec<usize>| {
        channels
            .iter()
            .filter_map(|at| Some((*at, equations[*at].take()?)))
            .collect::<Vec<_>>()
    };
    let entities: Vec<_> = members
        .iter()
        .map(&mut take_equations)
        .enumerate()
        .filter(|(_, due_equations)| !due_equations.is_empty())
        .collect();
    let (trained, bridges): (Vec<_>, Vec<_>) = entities
        .into_par_iter()
        .with_max_len(1)
        .map(of_entity)
        .unzip();

    let mut trained: Vec<_> = trained.into_iter().flatten().collect();
    for form in 0..2 {
        let widths = widening(
            trained
                .iter_mut()
                .map(|(_, _, surprises)| &mut surprises[form])
                .collect(),
        );
        trained
            .iter_mut()
            .zip(widths)
            .for_each(|((_, (model, _), _), factors)| model.correctors[form].widen(factors));
    }
    let mut all: Vec<Option<Trained>> = (0..count).map(|_| None).collect();
    trained
        .into_iter()
        .for_each(|(at, model, _)| all[at] = Some(model));
    (all, bridges.into_iter().flatten().collect())
}

/// Every channel's equation as fitted without a fold, or on all of them.
fn without_fold<'a>(
    fitted: &'a [Option<(EquationModel, Vec<EquationModel>)>],
    kept: &[Option<&'a FillModel>],
    fold: Option<usize>,
) -> Vec<&'a EquationModel> {
    let pick = |(fitted, kept): (
        &'a Option<(EquationModel, Vec<EquationModel>)>,
        &Option<&'a FillModel>,
    )| {
        fitted
            .as_ref()
            .map(|(whole, folds)| fold.map_or(whole, |fold| &folds[fold]))
            .or(kept.map(|kept| &kept.equation))
    };
    fitted
        .iter()
        .zip(kept)
        .map(|pair| pick(pair).expect("a channel is either due or kept"))
        .collect()
}

fn watched(neighbours: &Neighbours) -> Vec<Option<usize>> {
    let mut watched = Vec::new();
    for other in (0..WATCHED)
        .flat_map(|rank| {
            [
                neighbours.by_level.get(rank),
                neighbours.by_change.get(rank),
            ]
        })
        .flatten()
    {
        if !watched.contains(&Some(*other)) && watched.len() < WATCHED {
            watched.push(Some(*other));
        }
    }
    watched
}

fn episodes(
    training: &Training,
    scope: &Scope<'_>,
    (watched, originals): (&[Vec<Option<usize>>], &[usize]),
    equations: &[Vec<&EquationModel>],
) -> Vec<Episode> {
    let mut is_in_play = scope.due.clone();
    (0..watched.len())
        .filter(|at| scope.due[*at])
        .flat_map(|at| watched[at].iter().flatten())
        .for_each(|other| is_in_play[*other] = true);
    // Three passes over the history, within bounds; a small system can afford more.
    let rows = training.active.len();
    let plans = Plan::all(
        training,
        (3 * rows)
            .max((3_000_000 / watched.len()).min(12 * rows))
            .min(90_000),
    );
    let advance = scope.progress.stage("Hiding readings", plans.len() as u64);
    let play = |plan: &Plan| {
        plan.play(
            &equations[plan.fold()],
            training,
            scope,
            &is_in_play,
            originals,
        )
    };
    plans
        .par_iter()
        .with_max_len(1)
        .map(play)
        .inspect(|_| advance(1))
        .collect()
}

/// What a channel's level leaves unexplained while its entity is silent. `level` has not seen the last fold.
fn lessons(channel: usize, level: &Expectation, training: &Training, scope: &Scope<'_>) -> Lessons {
    let readings = training.tracks[channel].all_readings();
    if scope.layers == Layers::Paper {
        return Lessons {
            channel,
            learned: readings.clone(),
            held_out: readings,
        };
    }
    let levels = level.estimate_apart(
        |other| scope.entities[other] == scope.entities[channel],
        training,
        &training.active,
    );
    let left = |readings: &[f32], levels: &[f32]| {
        readings
            .iter()
            .zip(levels)
            .map(|(reading, level)| reading - level)
            .collect::<Vec<f32>>()
    };
    let drift = memory(
        &left(&training.tracks[channel].values, &levels.lasting),
        1000.0,
    );
    Lessons {
        channel,
        learned: left(&left(&readings, &levels.lasting), &drift),
        held_out: left(&readings, &levels.values),
    }
}

/// Layer 2's corrections in an outage episode, for each channel that has any.
fn corrections(
    bridges: &[Bridge],
    episode: &Episode,
    training: &Training,
    form: Form,
) -> Vec<(usize, Vec<f32>)> {
    let mut all: Vec<(usize, Vec<f32>)> = Vec::new();
    let Some(first) = bridges
        .first()
        .filter(|_| episode.pattern == Pattern::Outage)
    else {
        return all;
    };
    let rows = first.silent_rows(
        &episode
            .tracks(first.targets.iter().copied(), form, training)
            .lookup(),
    );
    let calendar = training.calendar.slice(episode.rows.clone());
    for bridge in bridges.iter().filter(|_| !rows.is_empty()) {
        let tracks = episode.tracks(bridge.sources(), form, training);
        for (channel, values) in bridge.corrections(
            &|channel| &tracks.lookup()(channel).values,
            &calendar,
            &rows,
        ) {
            let at = all
                .iter()
                .position(|(known, _)| *known == channel)
                .unwrap_or(all.len());
            all.resize(all.len().max(at + 1), (channel, Vec::new()));
            add_at(&mut all[at].1, calendar.rows(), &rows, &values);
        }
    }
    all
}

/// One channel, and what its layer 3 learns from.
struct ChannelTrainer<'a> {
    channel: usize,
    /// Its level without each fold.
    levels: &'a [Expectation],
    watched: &'a [Option<usize>],
    episodes: &'a [Episode],
    training: &'a Training,
    scope: &'a Scope<'a>,
}

impl ChannelTrainer<'_> {
    /// `corrections` are layer 2's, for each episode.
    fn learn(
        &self,
        form: Form,
        corrections: &[Vec<(usize, Vec<f32>)>],
    ) -> (Corrector, Vec<HeldOut>, Surprises) {
        let Self {
            channel,
            training,
            scope,
            ..
        } = *self;
        let needed = || {
            self.levels[0]
                .neighbours()
                .iter()
                .chain(self.watched.iter().flatten())
                .copied()
                .chain([channel])
        };
        let mut examples = Vec::new();
        let mut patterns = Vec::new();
        let mut earlier = 0;
        for (episode, corrections) in self
            .episodes
            .iter()
            .zip(corrections)
            .filter(|(episode, _)| episode.has_holes(channel))
        {
            let tracks = episode.tracks(needed(), form, training);
            let calendar = training.calendar.slice(episode.rows.clone());
            let corrections = corrections
                .iter()
                .find(|(corrected, _)| *corrected == channel)
                .map_or(&[][..], |(_, values)| values);
            let scene = Scene {
                tracks: &tracks.lookup(),
                calendar: &calendar,
                form,
                corrections,
                layers: scope.layers,
            };
            let truths = training.tracks[channel].readings(episode.rows.clone());
            Evidence::gather(
                channel,
                &self.levels[episode.fold],
                self.watched,
                &scene,
                |row, evidence| {
                    // Rows deep inside a hole are much alike, and the live form has fewer trees to feed.
                    let stride = 1 + usize::from(form == Form::Live && evidence.class > 1);
                    if !truths[row].is_nan() && row % stride == 0 {
                        examples.push(Example {
                            evidence: *evidence,
                            truth: truths[row],
                        });
                        patterns.push(episode.pattern);
                    }
                },
            );
            earlier = if episode.fold + 1 < FOLDS {
                examples.len()
            } else {
                earlier
            };
        }
        let most_trees = if !scope.layers.has_trees() {
            0
        } else if form == Form::Whole {
            100
        } else {
            25
        };
        let boosting = Boosting {
            most_trees,
            depth: 4,
            rate: 0.2,
        };
        let mut random = seeded(scope.seed, "trees", channel);
        let (corrector, estimates, surprises) = Corrector::fit(
            &examples,
            earlier,
            &scope.channels[channel],
            boosting,
            &mut random,
        );
        let held_out = |((example, pattern), estimate): ((&Example, &Pattern), f32)| HeldOut {
            pattern: *pattern,
            truth: example.truth,
            estimate,
            naive: example.evidence.rivals[1],
            regression: example.evidence.regression,
        };
        (
            corrector,
            examples
                .iter()
                .zip(&patterns)
                .skip(earlier)
                .zip(estimates)
                .map(held_out)
                .collect(),
            surprises,
        )
    }
}

/// For each channel and class, the factor that makes intervals hold on the last stretch.
///
/// One channel has few independent long holes there, so its own factor is averaged with that of all channels.
fn widening(mut surprises: Vec<&mut Surprises>) -> Vec<[f32; CLASSES]> {
    let pooled: [f32; CLASSES] = std::array::from_fn(|class| {
        let mut all: Vec<f32> = surprises
            .iter()
            .flat_map(|of_channel| &of_channel[class])
            .copied()
            .collect();
        if all.len() < 50 {
            1.2
        } else {
            quantile(&mut all, COVERAGE).max(0.8)
        }
    });
    let factors = |of_channel: &mut &mut Surprises| {
        std::array::from_fn(|class| {
            let trust =
                0.5 * of_channel[class].len() as f32 / (of_channel[class].len() as f32 + 100.0);
            let alone = if of_channel[class].is_empty() {
                1.0
            } else {
                quantile(&mut of_channel[class], COVERAGE).clamp(0.5, 10.0)
            };
            alone.powf(trust) * pooled[class].powf(1.0 - trust)
        })
    };
    surprises.iter_mut().map(factors).collect()
}
