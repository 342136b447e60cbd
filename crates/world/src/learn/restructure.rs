//! Signals join and leave a twin, whose other models stay as they are.

use gemelo_series::{History, Signal};

use super::material::FEWEST_ROWS;
use super::{LearnOptions, Material, Store};
use crate::graph::place_alone;
use crate::{World, WorldError};

impl World {
    /// This twin without the `leaving` signals, and with those of the history that it lacks.
    ///
    /// The history may be far shorter than what the twin was learned from, since only the new signals are learned from
    /// it. Those of removed entities and those with too few readings are passed over. Of the options, the skipped
    /// periods, the inputs and roles among the new signals, the library and the progress are used.
    ///
    /// # Errors
    /// If nothing that changes would be left, or the history is too large.
    pub fn restructure(
        &self,
        history: &History,
        leaving: &[String],
        options: &LearnOptions<'_>,
    ) -> Result<Self, WorldError> {
        let is_new =
            |name: &str| self.schema.find(name).is_err() && leaving.iter().all(|gone| gone != name);
        let joining = if history.extent().is_some() {
            self.signals_in(history, is_new)?
        } else {
            Vec::new()
        };
        let mut world = self.clone();
        world.design.skip(&options.skipped);
        world
            .design
            .add_inputs(options.inputs.iter().filter(|name| is_new(name)));
        let new_roles = options.roles.iter().filter(|(name, _)| is_new(name));
        world.design.set_roles(new_roles);
        world.take_out(leaving);
        let mut world = world.grafted(history, joining, options)?;
        if world.channels.is_empty() {
            return Err(WorldError::NothingChanges);
        }
        world.design.confine_to(&world.schema);
        Ok(world.renewed(history, options)?.with_fusion(&self.fusion))
    }

    /// Takes signals out, and solves the regressions that used them again. The design is left as it is.
    pub(crate) fn take_out(&mut self, names: &[String]) {
        let is_kept: Vec<bool> = self
            .schema
            .signals
            .iter()
            .map(|signal| !names.contains(&signal.name))
            .collect();
        let signals = renumbered(is_kept.iter().copied());
        let channels = renumbered(self.channels.iter().map(|channel| is_kept[channel.signal]));
        let models = std::mem::take(&mut self.models)
            .into_iter()
            .zip(std::mem::take(&mut self.channels));
        for ((mut model, mut channel), number) in models.zip(&channels) {
            if let Some((number, signal)) = number.zip(signals[channel.signal]) {
                model.rewire(number, &|at| channels[at]);
                channel.signal = signal;
                self.models.push(model);
                self.channels.push(channel);
            }
        }
        self.bridges = self
            .bridges
            .iter()
            .filter_map(|bridge| bridge.rewired(&|at| channels[at]))
            .collect();
        self.schema
            .signals
            .retain(|signal| !names.contains(&signal.name));
        self.accuracy.retain(|score| !names.contains(&score.signal));
        for entity in &mut self.entities {
            entity.signals.retain(|signal| !names.contains(signal));
            entity
                .edges
                .retain(|edge| !names.contains(&edge.a) && !names.contains(&edge.b));
        }
        self.entities.retain(|entity| !entity.signals.is_empty());
        // Fused models know their signals by position, so whoever takes signals out places them again.
        self.fusion.clear();
    }

    /// This twin with more signals, learned from a history. Its present models neither change nor use them.
    pub(crate) fn grafted(
        mut self,
        history: &History,
        mut joining: Vec<Signal>,
        options: &LearnOptions<'_>,
    ) -> Result<Self, WorldError> {
        for signal in joining.iter_mut().filter(|signal| signal.entity.is_empty()) {
            place_alone(signal);
        }
        joining.retain(|signal| !self.design.removed.contains(&signal.entity));
        if joining.is_empty() {
            return Ok(self);
        }
        // These models may stay for long, so a handful of readings will not do.
        let material = match Material::beside_with(&self, history, joining, FEWEST_ROWS) {
            Ok(material) if material.schema.signals.len() > self.schema.signals.len() => material,
            Ok(_) | Err(WorldError::TooLittleHistory { .. } | WorldError::NothingChanges) => {
                return Ok(self);
            }
            Err(error) => return Err(error),
        };
        let mut stores = vec![Store {
            world: &self,
            relearned: Some(&[]),
        }];
        stores.extend(Store::library(&options.library));
        let (learned, _) = material.learn(self.design.clone(), &stores, &options.progress);

        let known = self.channels.len();
        let is_new = |name: &String| self.schema.find(name).is_err();
        self.accuracy.extend(
            learned
                .accuracy
                .into_iter()
                .filter(|score| is_new(&score.signal)),
        );
        self.bridges.extend(
            learned
                .bridges
                .into_iter()
                .filter(|bridge| bridge.targets.iter().all(|at| *at >= known)),
        );
        self.models.extend(learned.models.into_iter().skip(known));
        for entity in learned.entities {
            match self
                .entities
                .iter_mut()
                .find(|present| present.name == entity.name)
            {
                Some(present) => {
                    present.signals = entity.signals;
                    present.edges.extend(
                        entity
                            .edges
                            .into_iter()
                            .filter(|edge| is_new(&edge.a) || is_new(&edge.b)),
                    );
                    present
                        .edges
                        .sort_by(|a, b| b.correlation.abs().total_cmp(&a.correlation.abs()));
                }
                None => self.entities.push(entity),
            }
        }
        self.channels = learned.channels;
        self.schema = learned.schema;
        self.design.confine_to(&self.schema);
        Ok(self)
    }
}

/// The position of each thing among those that are kept.
fn renumbered(is_kept: impl Iterator<Item = bool>) -> Vec<Option<usize>> {
    let mut numbers = 0..;
    is_kept
        .map(|is_kept| if is_kept { numbers.next() } else { None })
        .collect()
}
