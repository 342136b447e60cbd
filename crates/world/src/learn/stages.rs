//! Learning, stage by stage, of every entity whose models cannot be reused.

use gemelo_series::{Progress, Role};
use rayon::prelude::*;

use super::reuse::Adopted;
use super::simulate::{holiday_note, learn_simulator};
use super::{Design, Material, Reuse, Scope, Store};
use crate::data::{Channel, FOLDS, Track, Training};
use crate::faults::fit_watches;
use crate::graph::{Drivers, Entity, Neighbours};
use crate::model::Model;
use crate::numeric::quantile;
use crate::{Accuracy, World, fill, forecast, simulator};

impl Material {
    pub(crate) fn learn(
        mut self,
        design: Design,
        stores: &[Store<'_>],
        progress: &Progress,
    ) -> (World, Reuse) {
        let mut scope = Scope::new(&self.schema, &self.channels, &design, progress);
        let digests = self.digests(&scope);
        let members = scope.members();
        let mut adopted = self.adopt(stores, &scope, &digests);
        let (neighbours, mut drivers) = self.find_links(&mut adopted, &mut scope);
        let graph = |(name, adopted): (&&str, &Option<Adopted<'_>>)| {
            let kept = adopted.as_ref().and_then(|adopted| {
                adopted
                    .from
                    .entities
                    .iter()
                    .find(|entity| entity.name == *name)
            });
            let is_same = |kept: &&Entity| {
                kept.signals.iter().eq(self
                    .schema
                    .signals
                    .iter()
                    .filter(|own| own.entity == *name)
                    .map(|own| &own.name))
            };
            kept.filter(is_same).cloned().unwrap_or_else(|| {
                Entity::of(name, &self.schema.signals, &self.channels, &self.training)
            })
        };
        let entities: Vec<Entity> = scope.names.par_iter().zip(&adopted).map(graph).collect();

        let mut models = vec![None; self.channels.len()];
        let mut bridges = Vec::new();
        let mut reuse = Reuse::default();
        for ((name, own), adopted) in scope.names.iter().zip(&members).zip(&mut adopted) {
            let list = adopted.as_ref().map_or(&mut reuse.learned, |own| {
                if own.is_adjusted {
                    &mut reuse.adjusted
                } else {
                    &mut reuse.reused
                }
            });
            list.push((*name).to_owned());
            for (at, model) in own.iter().zip(
                adopted
                    .iter_mut()
                    .flat_map(|adopted| std::mem::take(&mut adopted.models)),
            ) {
                (drivers[*at], models[*at]) = (model.drivers.clone(), Some(model));
            }
            bridges.extend(
                adopted
                    .iter_mut()
                    .flat_map(|adopted| std::mem::take(&mut adopted.bridges)),
            );
        }
        reuse.links_reused = bridges.len();
        let mut scores = vec![None; self.schema.signals.len()];
        let mut holidays = Vec::new();
        if scope.due_count() > 0 {
            let kept: Vec<_> = models
                .iter()
                .map(|model| model.as_ref().map(|model: &Model| &model.fill))
                .collect();
            let (fills, new_bridges) =
                fill::train(&mut self.training, &scope, &neighbours, &drivers, &kept);
            let kept: Vec<_> = models
                .iter()
                .map(|model| model.as_ref().map(|model| &model.response))
                .collect();
            let free_runs;
            (free_runs, holidays) =
                learn_simulator(&mut self.training, &scope, (&drivers, &neighbours), &kept);
            let training = &self.training;
            let is_covariate = |at: usize| {
                let kept = models[at].as_ref().map(|model| &model.response);
                let response = free_runs.responses[at].as_ref().or(kept);
                response.is_some_and(|own| scope.declared[at].is_covariate(own.role))
            };
            let is_covariate: Vec<bool> = (0..models.len()).map(is_covariate).collect();
            let forecasts = forecast::train(
                (training, &self.rhythm),
                &scope,
                (&drivers, &neighbours),
                &free_runs,
                &is_covariate,
            );

            let advance = progress.stage("Setting limits", scope.due_count());
            let of_meter = |at: usize| {
                let role = free_runs.responses[at].as_ref()?.role;
                let (fill, _) = fills[at].as_ref()?;
                (role == Role::Meter && !self.channels[at].is_share).then_some(&fill.expectation)
            };
            let meters: Vec<_> = (0..fills.len()).map(of_meter).collect();
            let mut watches =
                fit_watches(training, &scope, &neighbours, &drivers, &meters, &advance);

            let mut held_out = vec![Vec::new(); models.len()];
            let mut trials = vec![Vec::new(); models.len()];
            for (at, (((fill, forecast), response), drivers)) in fills
                .into_iter()
                .zip(forecasts)
                .zip(free_runs.responses)
                .zip(drivers)
                .enumerate()
            {
                if let (
                    Some((fill, own_held_out)),
                    Some((forecast, own_trials)),
                    Some(response),
                    Some(watch),
                ) = (fill, forecast, response, watches[at].take())
                {
                    models[at] = Some(Model {
                        drivers,
                        fill,
                        forecast,
                        watch,
                        response,
                        former: None,
                        digest: digests[at],
                    });
                    (held_out[at], trials[at]) = (own_held_out, own_trials);
                }
            }
            scores
                .par_iter_mut()
                .zip(&self.schema.signals)
                .enumerate()
                .for_each(|(at, (score, signal))| {
                    let own = Channel::of_signal(&self.channels, at);
                    if !own.is_empty() && scope.due[own.start] {
                        let usual: Vec<f32> = training.tracks[own.clone()]
                            .iter()
                            .map(|track| usual_value(track, training))
                            .collect();
                        let free_run = free_runs.scores[own.start].filter(|_| own.len() == 1);
                        let accuracy = Accuracy::of(
                            signal,
                            &self.channels[own.clone()],
                            &held_out[own.clone()],
                            &trials[own],
                            &usual,
                        );
                        *score = Some(Accuracy {
                            free_run,
                            ..accuracy
                        });
                    }
                });
            reuse.links_learned = new_bridges.len();
            bridges.extend(new_bridges);
        }
        for (at, channel) in self
            .channels
            .iter()
            .enumerate()
            .filter(|(_, channel)| channel.part == 0)
        {
            let earlier = adopted[scope.entities[at]]
                .iter()
                .flat_map(|adopted| &adopted.from.accuracy);
            let mut own =
                earlier.filter(|score| score.signal == self.schema.signals[channel.signal].name);
            scores[channel.signal] = scores[channel.signal]
                .take()
                .or_else(|| own.next().cloned());
        }
        let note = holiday_note(&holidays, self.grid, &self.rhythm);
        let note = note.filter(|note| !self.schema.notes.contains(note));
        self.schema.notes.extend(note);
        let world = World {
            free_run_rows: simulator::free_run_rows(self.training.active.len()),
            accuracy: scores.into_iter().flatten().collect(),
            scored_horizon: self.grid.step
                * forecast::scored_horizon(&self.rhythm, self.training.active.len()) as i64,
            held_out_from: self.grid.time(self.training.folds[FOLDS - 1].start),
            models: models
                .into_iter()
                .map(|model| model.expect("a channel is either due or kept"))
                .collect(),
            grid: self.grid,
            schema: self.schema,
            rhythm: self.rhythm,
            channels: self.channels,
            design,
            entities,
            bridges,
            fusion: Vec::new(),
        };
        (world, reuse)
    }

    /// Finds neighbours and drivers, and settles which channels are due. An entity that a new one drives is learned again.
    fn find_links(
        &self,
        adopted: &mut [Option<Adopted<'_>>],
        scope: &mut Scope<'_>,
    ) -> (Vec<Neighbours>, Vec<Drivers>) {
        let may_gain_links =
            |own: &Option<Adopted<'_>>| own.as_ref().is_none_or(|own| own.knew.contains(&false));
        let is_wanted: Vec<bool> = scope
            .entities
            .iter()
            .enumerate()
            .map(|(at, entity)| {
                may_gain_links(&adopted[*entity])
                    && (adopted[*entity].is_none() || self.has_readings(at))
            })
            .collect();
        let advance = scope
            .progress
            .stage("Finding links", is_wanted.len() as u64);
        let neighbours = Neighbours::of_all(&self.training, scope, &is_wanted);
        let drivers = Drivers::of_all(&self.training, &neighbours, scope, &is_wanted, &advance);
        for (own, adopted) in scope.members().iter().zip(adopted.iter_mut()) {
            let links = || {
                own.iter()
                    .flat_map(|at| &drivers[*at].outside)
                    .filter(|driver| driver.is_link)
            };
            adopted.take_if(|adopted| {
                own.iter().all(|at| is_wanted[*at])
                    && links().any(|driver| !adopted.knew[driver.channel])
            });
        }
        scope.due = scope
            .entities
            .iter()
            .map(|entity| adopted[*entity].is_none())
            .collect();
        (neighbours, drivers)
    }
}

/// A channel's median before the last fold.
fn usual_value(track: &Track, training: &Training) -> f32 {
    let mut earlier = track.readings(0..training.folds[FOLDS - 1].start);
    earlier.retain(|value| !value.is_nan());
    Some(quantile(&mut earlier, 0.5))
        .filter(|median| !median.is_nan())
        .unwrap_or(0.0)
}
