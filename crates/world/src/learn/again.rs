//! Learning a twin afresh, without losing what its owner decided.

use gemelo_series::{History, Schema, Signal, Span};
use jiff::tz::TimeZone;

use super::{LearnOptions, Material, Reuse, Store};
use crate::{Change, Edit, World, WorldError};

impl World {
    /// A twin of exactly the signals of a history, with this one's edits, inputs, skipped periods and accepted changes.
    ///
    /// Whatever names a signal that the history lacks is dropped. The options add inputs, roles and skipped periods, and may
    /// set the zone, the seed and the step. A twin with fused models keeps its step, since those count in rows.
    ///
    /// # Errors
    /// If the history is too short or too large, or nothing in it changes.
    pub fn relearn(
        &self,
        history: &History,
        options: &LearnOptions<'_>,
    ) -> Result<(Self, Reuse), WorldError> {
        let mut world = self.clone();
        world.design.skip(&options.skipped);
        if options.seed != 0 {
            world.design.seed = options.seed;
        }
        let present = self.signals_in(history, |_| true)?;
        let is_present = |name: &String| present.iter().any(|signal| signal.name == *name);
        world.design.add_inputs(&options.inputs);
        world.design.inputs.retain(is_present);
        world.design.set_roles(&options.roles);
        world.design.roles.retain(|(name, _)| is_present(name));
        let keeps_fusion = self.fusion.iter().any(|fused| is_present(&fused.signal));
        let step = if keeps_fusion {
            Some(self.schema.step)
        } else {
            options.step
        };
        world.learn_afresh(
            history,
            step,
            options.timezone.clone().unwrap_or(self.timezone()),
            options,
        )
    }

    pub(super) fn learn_afresh(
        mut self,
        history: &History,
        step: Option<Span>,
        zone: TimeZone,
        options: &LearnOptions<'_>,
    ) -> Result<(Self, Reuse), WorldError> {
        self.mark_renewals(history);
        let history = self.in_its_terms(history)?;
        let material = Material::of(&history, &self.design, step, zone)?;
        self.design.confine_to(&material.schema);
        self.design.changes.retain(Change::is_decision);
        let (mut world, reuse) = material.learn(
            self.design,
            &Store::library(&options.library),
            &options.progress,
        );
        world.loosen_waiting(&history);
        world.allow_for_offsets();
        Ok((world.with_copies(options), reuse))
    }

    /// This twin with each copy made again. One that can no longer be made is forgotten.
    pub(crate) fn with_copies(mut self, options: &LearnOptions<'_>) -> Self {
        let mut kept = Vec::new();
        for change in std::mem::take(&mut self.design.changes) {
            if let Change::Copied { entity, model } = &change {
                match self.edit(
                    &[Edit::Replace(entity.clone(), model.clone())],
                    None,
                    options,
                ) {
                    Ok((copied, _)) => self = copied,
                    Err(_) => continue,
                }
            }
            kept.push(change);
        }
        self.design.changes = kept;
        self
    }

    /// The signals of a history whose names pass the test, apart from those of removed entities.
    pub(crate) fn signals_in(
        &self,
        history: &History,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Signal>, WorldError> {
        let mut signals = Schema::of(&self.in_its_terms(history)?, Some(self.schema.step))?.signals;
        signals.retain(|signal| {
            is_wanted(&signal.name) && !self.design.removed.contains(&signal.entity)
        });
        Ok(signals)
    }

    /// A history in which the twin's signals have its names, entities and kinds.
    fn in_its_terms(&self, given: &History) -> Result<History, WorldError> {
        // A new signal's entity may show only in a word that it shares with the known ones.
        let recognised = Schema::of(given, Some(self.schema.step))?.signals;
        let mut history = given.clone();
        for (series, recognised) in history.series.iter_mut().zip(recognised) {
            if let Ok(at) = self.schema.find_series(series, given) {
                let known = &self.schema.signals[at];
                series.name.clone_from(&known.name);
                series.entity = Some(known.entity.clone());
                series.kind = series.kind.or((known.channels() > 0).then_some(known.kind));
            } else if !recognised.entity.is_empty() {
                series.entity = Some(recognised.entity);
            } else if self.find_entity(crate::graph::WHOLE_SYSTEM).is_ok() {
                series.entity = Some(crate::graph::WHOLE_SYSTEM.to_owned());
            }
        }
        Ok(history)
    }
}
