//! Bringing a twin up to date with newer history.

use std::collections::BTreeSet;

use gemelo_series::{Grid, History, Role, listed};
use rayon::prelude::*;

use super::{LearnOptions, Material, Reuse};
use crate::simulator::{Response, train_further, update_response};
use crate::{Change, FalseAlarms, Form, World, WorldError};

impl World {
    /// A twin that also knows a newer history, with the same inputs, entities and edits.
    ///
    /// A history that is at least as long as the twin's own is learned afresh. A shorter one is folded into the
    /// stored sums, and moves the simulator's networks by its share of the rows, so that nothing is forgotten. Links, trees and held-out errors then stay as they are.
    /// Readings that raise alarms are left out unless the options accept them.
    /// Of the options, only further skipped periods, inputs and roles, the library and the progress are used.
    ///
    /// # Errors
    /// If the history has too few rows after the twin's last.
    pub fn update(
        &self,
        history: &History,
        options: &LearnOptions<'_>,
    ) -> Result<(Self, Reuse), WorldError> {
        let mut world = self.clone();
        world.design.skip(&options.skipped);
        let grid = self.grid_of(history)?;
        if grid.end() <= self.grid.end() {
            return Err(WorldError::NothingNewer {
                learned: self.grid.end(),
                given: grid.end(),
            });
        }
        // A fault that is learned as normal would never raise an alarm again.
        let mut alarms = if options.accepts_faults {
            Vec::new()
        } else {
            self.check(history, FalseAlarms::default())?.alarms
        };
        alarms.retain(|alarm| alarm.kind.spoils_readings());
        let cleaned = (!alarms.is_empty()).then(|| self.without_faults(history, &alarms));
        let history = cleaned.as_ref().unwrap_or(history);
        let names = listed(
            alarms
                .iter()
                .map(|alarm| &alarm.signal)
                .collect::<BTreeSet<_>>(),
        );
        let left_out = cleaned
            .is_some()
            .then_some(Change::LeftOutFaults { signals: names });
        let is_whole = self.schema.matching(history).iter().all(Option::is_some);
        if grid.rows >= self.grid.rows
            && is_whole
            && self.models.iter().all(|model| model.former.is_none())
        {
            world.design.add_inputs(&options.inputs);
            world.design.set_roles(&options.roles);
            let (mut world, reuse) =
                world.learn_afresh(history, Some(self.schema.step), self.timezone(), options)?;
            world.design.changes.extend(left_out);
            return Ok((world, reuse));
        }
        let is_left_out =
            |name: &str| self.schema.find(name).is_err() && history.get(name).is_some();
        let is_new_input = |name: &String| !self.design.inputs.contains(name) && !is_left_out(name);
        let is_new_role = |(name, role): &(String, Role)| {
            let present = self.schema.find(name).ok().map(|at| self.role(at));
            present != Some(*role) && !is_left_out(name)
        };
        if options.inputs.iter().any(is_new_input) || options.roles.iter().any(is_new_role) {
            return Err(WorldError::Edit(
                "new inputs or roles need the twin to be learned afresh; give the whole history"
                    .into(),
            ));
        }
        let mut newer = Material::beside(
            &world,
            &history.during(|time| time > self.grid.end()),
            Vec::new(),
        )?;
        world.propagate(
            &mut newer.training.tracks,
            &newer.training.calendar,
            Form::Whole,
        );
        let tracks = &newer.training.tracks;
        world.mark_holidays(&mut newer.training.calendar, |at| tracks[at].all_readings());
        let share = |at: usize| {
            let rows = (newer.grid.rows - newer.training.tracks[at].missing().count()) as f64;
            rows / (rows + self.grid.rows as f64)
        };
        world
            .models
            .par_iter_mut()
            .zip(&mut world.channels)
            .enumerate()
            .filter(|(at, _)| newer.has_readings(*at))
            .for_each(|(at, (model, channel))| {
                update_response(&mut model.response, channel, &newer.training, share(at));
                channel.widen(&newer.training.tracks[at].all_readings());
                model.fill.update((at, channel), &newer.training, share(at));
                if options.accepts_faults {
                    model.watch.accept(at, &newer.training);
                }
                model.digest = 0;
            });
        let mut responses: Vec<Response> = world.responses().into_iter().cloned().collect();
        let lessons = (&newer.training, world.design.seed);
        let share_learned = |at: usize| f32::from(newer.has_readings(at)) * share(at) as f32;
        train_further(&mut responses, &world.channels, lessons, &share_learned);
        for (model, response) in world.models.iter_mut().zip(responses) {
            model.response = response;
        }
        world.grid = Grid {
            rows: self.grid.row_of(newer.grid.end()) as usize + 1,
            ..self.grid
        };
        world.design.changes.push(Change::Updated {
            rows: newer.training.active.len(),
            end: newer.grid.end(),
        });
        world.design.changes.extend(left_out);
        let unknown = history
            .series
            .iter()
            .filter(|series| self.schema.find_series(series, history).is_err());
        let unknown: Vec<&String> = unknown.map(|series| &series.name).collect();
        if !unknown.is_empty() {
            world.design.changes.push(Change::LeftOutUnknown {
                signals: listed(unknown),
            });
        }
        let adjusted = world
            .entities
            .iter()
            .map(|entity| entity.name.clone())
            .collect();
        let links_reused = world.bridges.len();
        Ok((
            world,
            Reuse {
                adjusted,
                links_reused,
                ..Reuse::default()
            },
        ))
    }
}
