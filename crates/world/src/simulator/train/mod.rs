//! Training the responses on the kind of run that they will be asked for: many rows on, from their own outputs.
//!
//! Readings and meters are simulated. What is outside, set or commanded is given as it was recorded, since a plan may
//! force any of those. Training first leaves the last fold out. A response keeps what it learned only if that lowers its
//! error there, and those that do are then trained a little further on everything.

mod assess;
mod groups;
mod learner;
mod origins;
mod session;
mod steady;
mod trainer;

use gemelo_series::Role;
use rayon::prelude::*;

use origins::Origins;
pub(crate) use origins::free_run_rows;
use trainer::Trainer;

use super::Cast;
use super::fit::Fitted;
use super::model::network::Route;
use super::model::{Bend, Cause, Law, Network, Response};
use crate::Score;
use crate::data::{Channel, Timetable, Training};
use crate::learn::Layers;

/// What training gives each channel that is due.
pub(crate) struct FreeRuns {
    pub(crate) responses: Vec<Option<Response>>,
    /// The mean absolute error of held-out runs.
    pub(crate) scores: Vec<Option<Score>>,
}

pub(crate) fn train(
    fitted: Vec<Option<Fitted>>,
    kept: &[Option<&Response>],
    training: &Training,
    cast: &Cast<'_>,
) -> FreeRuns {
    let scope = cast.scope;
    let origins = Origins::of(training);
    let split = |(fitted, kept): (Option<Fitted>, &Option<&Response>)| match fitted {
        Some(fitted) => (fitted.response, Some(fitted.earlier_fit)),
        None => (kept.expect("a channel is either due or kept").clone(), None),
    };
    let (mut responses, earlier_fits): (Vec<Response>, Vec<Option<Vec<f32>>>) =
        fitted.into_iter().zip(kept).map(split).unzip();
    // A run that has hit its limits has no gradient to learn from.
    steady::steady(&mut responses, training, scope);
    let as_if_earlier = |(response, earlier_fit): (&mut Response, Option<Vec<f32>>)| {
        let earlier_fit = earlier_fit.filter(|_| response.leak == 0.0)?;
        Some(std::mem::replace(&mut response.fit, earlier_fit))
    };
    let whole_fits: Vec<Option<Vec<f32>>> = responses
        .iter_mut()
        .zip(earlier_fits)
        .map(as_if_earlier)
        .collect();

    let can_be_judged = origins.early > 0 && !origins.held_out().is_empty();
    let is_trained = |at: &usize| {
        let has_tripped_switches = || {
            !cast
                .tripped_switches(*at, &responses[*at].causes, training)
                .is_empty()
        };
        scope.due[*at] && is_trainable(&responses[*at]) && !has_tripped_switches()
    };
    let trained: Vec<usize> = (0..responses.len())
        .filter(|_| can_be_judged && scope.layers != Layers::Linear)
        .filter(is_trained)
        .collect();
    let advance = scope
        .progress
        .stage("Training on free runs", trained.len() as u64);
    for &at in &trained {
        responses[at].network = Some(blank_network(at, &responses[at], cast));
    }
    let trainer = Trainer {
        training,
        channels: scope.channels,
        origins: &origins,
        seed: scope.seed,
    };
    trainer.in_groups(&mut responses, &trained, |group| {
        let improved = trainer.train_and_judge(group);
        advance(improved.len() as u64);
        improved
    });
    steady::steady(&mut responses, training, scope);
    let verdicts = assess::held_out(&responses, training, cast, &origins);

    for (at, (response, whole_fit)) in responses.iter_mut().zip(whole_fits).enumerate() {
        if scope.due[at] {
            take_in_last_fold(response, whole_fit, training);
            let verdict = verdicts[at].filter(|_| response.law != Law::Switch);
            response.half_width = verdict.map_or(response.half_width, |own| own.half_width);
        }
    }
    let improved: Vec<usize> = trained
        .into_iter()
        .filter(|at| responses[*at].network.is_some())
        .collect();
    trainer.in_groups(&mut responses, &improved, |group| {
        trainer.refine(group, &|_| 1.0)
    });

    steady::steady(&mut responses, training, scope);

    let uses =
        |at: usize| scope.due[at].then(|| assess::uses(at, &responses, training, cast, &origins));
    let uses: Vec<_> = (0..responses.len()).into_par_iter().map(uses).collect();
    let finished = |(response, uses): (Response, Option<_>)| {
        Some(Response {
            uses: uses?,
            ..response
        })
    };
    FreeRuns {
        responses: responses.into_iter().zip(uses).map(finished).collect(),
        scores: verdicts
            .iter()
            .map(|own| Some(own.as_ref()?.score))
            .collect(),
    }
}

/// Trains the responses that have networks on newer history. Each moves by its `share` of the way.
pub(crate) fn train_further(
    responses: &mut [Response],
    channels: &[Channel],
    (training, seed): (&Training, u64),
    share: &(dyn Fn(usize) -> f32 + Sync),
) {
    let origins = Origins::of(training);
    let trainer = Trainer {
        training,
        channels,
        origins: &origins,
        seed,
    };
    let is_trained = |at: &usize| responses[*at].network.is_some() && share(*at) > 0.0;
    let trained: Vec<usize> = (0..responses.len()).filter(is_trained).collect();
    if !origins.all.is_empty() {
        trainer.in_groups(responses, &trained, |group| trainer.refine(group, share));
    }
}

/// Gives a response that has been judged its fit and its routine on the whole history. What a network has learned stays.
fn take_in_last_fold(response: &mut Response, whole_fit: Option<Vec<f32>>, training: &Training) {
    // One that was calmed without a network has been solved on the whole history since.
    let is_solved = response.leak > 0.0 && response.network.is_none();
    if let Some(whole_fit) = whole_fit.filter(|_| !is_solved) {
        let added = response.network.iter_mut().flat_map(|own| &mut own.outer);
        for ((added, earlier), whole) in added.zip(&response.fit).zip(&whole_fit) {
            *added += earlier - whole;
        }
        response.fit = whole_fit;
    }
    if response.own_routine().is_some() {
        let readings = training.tracks[response.channel()].all_readings();
        response.routine = Timetable::of_means(&readings, &training.calendar);
    }
}

fn is_trainable(response: &Response) -> bool {
    let own = response.channel();
    matches!(response.role, Role::Sensor | Role::Meter)
        && matches!(response.law, Law::Change | Law::Level)
        && response.channels().any(|channel| channel != own)
}

/// A network with one message for each entity that the response reads.
fn blank_network(at: usize, response: &Response, cast: &Cast<'_>) -> Network {
    let entities = &cast.scope.entities;
    let mut sources = Vec::new();
    let route = |cause: &Cause| {
        let source = entities[cause.tap.channel];
        // Heat passes through a wall in proportion, and a degree inside is worth the mean of those outside.
        let is_heat_loss = cause.bend == Bend::Slow
            || (matches!(cause.bend, Bend::ShortOf(_)) && cause.tap.channel != at);
        if is_heat_loss || cast.must_be_straight(cause, at, &response.causes) {
            return Route::Linear;
        }
        if source == entities[at] {
            return Route::Hidden;
        }
        if !cast.scope.layers.has_links() {
            return Route::Linear;
        }
        if !sources.contains(&source) {
            sources.push(source);
        }
        Route::Message(sources.iter().take_while(|own| **own != source).count())
    };
    let routes = response.causes.iter().map(route).collect();
    let timetable = cast.routines[at].as_ref().map(Timetable::blank);
    Network::blank(response.waves(), routes, timetable)
}
