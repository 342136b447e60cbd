//! The paper's lazy training: entity and link models that are still valid are taken from earlier twins.

use std::collections::HashMap;

use gemelo_series::{Grid, Span, Time};
use rayon::prelude::*;
use serde::Serialize;

use super::{Layers, Material, Scope};
use crate::World;
use crate::bridge::Bridge;
use crate::data::Rhythm;
use crate::model::Model;

/// What was taken from earlier twins, and what was learned.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Reuse {
    /// Entities whose models were kept as they were.
    pub reused: Vec<String>,
    /// Entities whose regressions were solved again from stored sums, without what is gone.
    pub adjusted: Vec<String>,
    /// Entities that were learned from the history.
    pub learned: Vec<String>,
    /// The number of link models that were kept.
    pub links_reused: usize,
    /// The number that were learned.
    pub links_learned: usize,
}

/// A twin to take models from.
pub(crate) struct Store<'a> {
    pub(crate) world: &'a World,
    /// For the twin being edited: the entities to learn again if the history has them. Its other models are valid
    /// whatever rows they were learned from. A twin of the library must have been learned from the same rows.
    pub(crate) relearned: Option<&'a [String]>,
}

impl<'a> Store<'a> {
    pub(crate) fn library(worlds: &[&'a World]) -> Vec<Self> {
        worlds
            .iter()
            .map(|world| Self {
                world,
                relearned: None,
            })
            .collect()
    }
}

/// An entity's models from a store, with their channels renumbered.
pub(super) struct Adopted<'a> {
    pub(super) from: &'a World,
    pub(super) models: Vec<Model>,
    pub(super) bridges: Vec<Bridge>,
    pub(super) is_adjusted: bool,
    /// For each channel, whether the store knew it. Only the others can be sources of new links.
    pub(super) knew: std::sync::Arc<Vec<bool>>,
}

impl Material {
    /// For each channel, a digest of its readings and of all settings that its models depend on.
    ///
    /// Saved twins hold digests, so a library is reused only while this gives the same numbers. It gives others
    /// than it did for twins whose simulator has only a linear part.
    pub(super) fn digests(&self, scope: &Scope<'_>) -> Vec<u64> {
        let settings = self.settings_in_words(scope);
        let digest = |at: usize| {
            let channel = &self.channels[at];
            let text = format!(
                "{settings} ({:?}, {:?}) {} {}",
                channel.mean,
                channel.deviation,
                scope.declared[at].is_input,
                scope.declared[at]
                    .role
                    .map(|role| role.to_string())
                    .unwrap_or_default(),
            );
            let readings = self.training.tracks[at]
                .all_readings()
                .into_iter()
                .map(f32::to_bits);
            // After FNV-1a, since the standard library's hasher is not the same in every release.
            text.bytes().map(u32::from).chain(readings).fold(
                0xcbf2_9ce4_8422_2325,
                |digest: u64, word| {
                    (digest ^ u64::from(word))
                        .wrapping_mul(0x100_0000_01b3)
                        .rotate_left(5)
                },
            )
        };
        (0..self.channels.len())
            .into_par_iter()
            .map(digest)
            .collect()
    }

    /// Spelled out and not left to `Debug`, so that renaming a type or a field changes no digest.
    fn settings_in_words(&self, scope: &Scope<'_>) -> String {
        let Grid {
            start: Time(start),
            step: Span(step),
            rows,
        } = self.grid;
        let Rhythm {
            zone,
            offset,
            harmonics,
            day,
            has_weeks,
        } = &self.rhythm;
        let seed = scope.seed;
        let layers = match scope.layers {
            Layers::All => "All",
            Layers::Linear => "Linear",
            Layers::Links => "Links",
            Layers::Trees => "Trees",
            Layers::Paper => "Paper",
        };
        format!(
            "Grid {{ start: Time({start}), step: Span({step}), rows: {rows} }} \
             Rhythm {{ zone: {zone:?}, offset: {offset}, harmonics: {harmonics}, day: {day:?}, \
             has_weeks: {has_weeks} }} {seed} {layers}"
        )
    }

    /// For each entity, its models from the first store that has valid ones.
    pub(super) fn adopt<'a>(
        &self,
        stores: &[Store<'a>],
        scope: &Scope<'_>,
        digests: &[u64],
    ) -> Vec<Option<Adopted<'a>>> {
        let members = scope.members();
        let mut adopted: Vec<_> = scope.names.iter().map(|_| None).collect();
        let named = self.channels.iter().map(|channel| {
            (
                self.schema.signals[channel.signal].name.as_str(),
                channel.part,
            )
        });
        let numbers: HashMap<(&str, usize), usize> = named.zip(0..).collect();
        for store in stores {
            let world = store.world;
            let is_valid = |old: usize, new: usize| {
                let is_untouched =
                    world.models[old].former.is_none() && world.design.cuts.is_empty();
                store.relearned.is_some()
                    || (world.models[old].digest == digests[new] && is_untouched)
            };
            let moved = world.channels.iter().enumerate().map(|(old, channel)| {
                numbers
                    .get(&(
                        world.schema.signals[channel.signal].name.as_str(),
                        channel.part,
                    ))
                    .copied()
                    .filter(|new| is_valid(old, *new))
            });
            let moved: Vec<Option<usize>> = moved.collect();
            let mut origins = vec![None; self.channels.len()];
            for (old, new) in moved.iter().enumerate() {
                if let Some(new) = new {
                    origins[*new] = Some(old);
                }
            }
            let knew = std::sync::Arc::new(origins.iter().map(Option::is_some).collect::<Vec<_>>());
            let entities = world.entity_numbers();

            let adopt = |entity: usize| {
                let channels = &members[entity];
                let name = scope.names[entity];
                let known: usize = world.find_entity(name).ok()?;
                let old: Vec<usize> = channels
                    .iter()
                    .map(|at| origins[*at])
                    .collect::<Option<_>>()?;
                let map = |old: usize| {
                    moved[old].filter(|new| {
                        channels
                            .first()
                            .is_none_or(|first| scope.may_join(*new, *first))
                    })
                };
                let mut sources = old
                    .iter()
                    .flat_map(|old| world.models[*old].linked_channels());
                let is_whole = old.iter().all(|old| entities[*old] == known)
                    && entities.iter().filter(|other| **other == known).count() == old.len();
                let has_history = channels.iter().all(|at| self.has_readings(*at));
                let must_learn = store
                    .relearned
                    .is_some_and(|names| names.iter().any(|other| other == name))
                    && has_history;
                if !is_whole || must_learn || sources.any(|source| map(source).is_none()) {
                    return None;
                }
                let is_adjusted = std::cell::Cell::new(false);
                let watching = |old: usize| {
                    is_adjusted.set(is_adjusted.get() || map(old).is_none());
                    map(old)
                };
                let mut models: Vec<Model> =
                    old.iter().map(|old| world.models[*old].clone()).collect();
                models
                    .iter_mut()
                    .zip(channels)
                    .for_each(|(model, at)| model.rewire(*at, &watching));
                let bridges = world
                    .bridges
                    .iter()
                    .filter(|bridge| entities[bridge.targets[0]] == known)
                    .filter_map(|bridge| bridge.rewired(&map));
                Some(Adopted {
                    from: world,
                    models,
                    bridges: bridges.collect(),
                    is_adjusted: is_adjusted.get(),
                    knew: knew.clone(),
                })
            };
            adopted
                .par_iter_mut()
                .enumerate()
                .filter(|(_, slot)| slot.is_none())
                .for_each(|(entity, slot)| *slot = adopt(entity));
        }
        adopted
    }

    pub(super) fn has_readings(&self, channel: usize) -> bool {
        self.grid.rows - self.training.tracks[channel].missing().count()
            >= super::material::FEWEST_READINGS
    }
}
