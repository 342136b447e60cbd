//! Structural changes to a twin (digital twin graph paper, phase III).

use std::cell::Cell;

use gemelo_series::{Grid, History, Kind, Schema, Signal, UnknownName, listed};

use crate::answers::setting;
use crate::data::Channel;
use crate::learn::{Material, Store};
use crate::{Change, LearnOptions, Reuse, World, WorldError};

/// One change to a twin's structure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Takes an entity out.
    Remove(String),
    /// Breaks an entity down: its switches, meters, inputs and whatever else rests at zero stay there.
    Break(String),
    /// Breaks one signal: it stays at a value, which is a number or a state.
    Stick(String, String),
    /// Learns a new entity from the history.
    Add(String),
    /// Puts the second entity in place of the first. If the twin has the second, a copy of it takes the first's place
    /// and name; otherwise it is learned from the history.
    Replace(String, String),
    /// Stops two entities from affecting each other.
    Cut(String, String),
    /// Learns a link from the first entity to the second from the history.
    Link(String, String),
}

impl World {
    /// The twin after these edits, and what it could reuse.
    ///
    /// Without a history, the regressions that used something that is gone are solved again from stored sums.
    /// With one, entities that lost or gained a link are learned again, and the rest is reused. Of the options, only
    /// the library and the progress are used.
    ///
    /// # Errors
    /// If an edit names something unknown, makes no sense, or needs a history that is not given.
    pub fn edit(
        &self,
        edits: &[Edit],
        history: Option<&History>,
        options: &LearnOptions<'_>,
    ) -> Result<(Self, Reuse), WorldError> {
        let mut editor = Editor {
            world: self.clone(),
            history,
            added: Vec::new(),
            adjusted: Vec::new(),
            relinked: Vec::new(),
        };
        edits.iter().try_for_each(|edit| editor.apply(edit))?;
        let Editor {
            mut world,
            added,
            adjusted,
            relinked,
            ..
        } = editor;
        let mut reuse = Reuse {
            reused: world
                .entities
                .iter()
                .map(|entity| entity.name.clone())
                .collect(),
            links_reused: world.bridges.len(),
            ..Reuse::default()
        };
        if let Some(history) = history.filter(|_| !added.is_empty() || !relinked.is_empty()) {
            let stores: Vec<Store<'_>> = [Store {
                world: &world,
                relearned: Some(&relinked),
            }]
            .into_iter()
            .chain(Store::library(&options.library))
            .collect();
            let learned;
            (learned, reuse) = Material::beside(&world, history, added)?.learn(
                world.design.clone(),
                &stores,
                &options.progress,
            );
            world = World {
                grid: world.grid,
                held_out_from: world.held_out_from,
                scored_horizon: world.scored_horizon,
                free_run_rows: world.free_run_rows,
                ..learned
            };
        }
        if world.channels.is_empty() {
            return Err(WorldError::Edit(
                "nothing that changes would be left of the twin".into(),
            ));
        }
        for edit in edits {
            match edit {
                Edit::Add(name) | Edit::Replace(_, name)
                    if world.find_entity(name).is_err() && self.find_entity(name).is_err() =>
                {
                    return Err(WorldError::Edit(format!(
                        "the history has too few readings of `{name}` to learn it"
                    )));
                }
                Edit::Link(from, to)
                    if !world
                        .links()
                        .iter()
                        .any(|link| (&link.from, &link.to) == (from, to)) =>
                {
                    return Err(WorldError::Edit(format!(
                        "a link needs a history in which both `{from}` and `{to}` change"
                    )));
                }
                _ => {}
            }
        }
        reuse
            .adjusted
            .extend(reuse.reused.extract_if(.., |name| adjusted.contains(name)));
        let stale: Vec<&String> = relinked
            .iter()
            .filter(|name| reuse.adjusted.contains(name))
            .collect();
        if !stale.is_empty() {
            world.design.changes.push(Change::StaleErrors {
                entities: listed(stale),
            });
        }
        Ok((world, reuse))
    }
}

struct Editor<'a> {
    world: World,
    history: Option<&'a History>,
    added: Vec<Signal>,
    /// Entities whose regressions lost something, and those whose links changed.
    adjusted: Vec<String>,
    relinked: Vec<String>,
}

impl Editor<'_> {
    fn apply(&mut self, edit: &Edit) -> Result<(), WorldError> {
        let change = match edit.clone() {
            Edit::Remove(entity) => self.remove(&entity).map(|()| Change::Removed { entity }),
            Edit::Break(entity) => self
                .break_down(&entity)
                .map(|held| Change::BrokeDown { entity, held }),
            Edit::Stick(signal, value) => self
                .stick(&signal, &value)
                .map(|()| Change::Stuck { signal, value }),
            Edit::Add(entity) => self.add(&entity).map(|()| Change::Added { entity }),
            Edit::Replace(entity, model)
                if self.history.is_none() || self.world.find_entity(&model).is_ok() =>
            {
                self.copy(&entity, &model)
                    .map(|()| Change::Copied { entity, model })
            }
            Edit::Replace(old, new) => self
                .remove(&old)
                .and_then(|()| self.add(&new))
                .map(|()| Change::Replaced { old, new }),
            Edit::Cut(a, b) => self.cut(&a, &b).map(|()| Change::Cut { a, b }),
            Edit::Link(from, to) => self.link(&from, &to).map(|()| Change::Linked { from, to }),
        };
        self.world.design.changes.push(change?);
        Ok(())
    }

    fn needed_history(&self) -> Result<&History, WorldError> {
        self.history.ok_or(WorldError::Edit(
            "adding an entity or a link needs a history; name its files after the twin".into(),
        ))
    }

    /// Renumbers all channels by `map`, which is asked for a channel and the one whose models use it.
    fn rewire(&mut self, map: &dyn Fn(usize, usize) -> Option<usize>) {
        let entities = self.world.entity_numbers();
        let world = &mut self.world;
        for (at, (model, own)) in world
            .models
            .iter_mut()
            .enumerate()
            .filter_map(|(at, model)| Some((at, (model, map(at, at)?))))
        {
            let name = &world.entities[entities[at]].name;
            let has_lost = Cell::new(false);
            let lost_link = model
                .linked_channels()
                .any(|source| map(source, at).is_none());
            model.rewire(own, &|channel| {
                has_lost.set(has_lost.get() || map(channel, at).is_none());
                map(channel, at)
            });
            for (list, applies) in [
                (&mut self.adjusted, has_lost.get()),
                (&mut self.relinked, lost_link),
            ] {
                list.extend((applies && !list.contains(name)).then(|| name.clone()));
            }
        }
        world.bridges = world
            .bridges
            .iter()
            .filter_map(|bridge| bridge.rewired(&|channel| map(channel, bridge.targets[0])))
            .collect();
    }

    fn remove(&mut self, name: &str) -> Result<(), WorldError> {
        let entity = self.world.find_entity(name)?;
        let entities = self.world.entity_numbers();
        let renumbered = |is_kept: &mut dyn Iterator<Item = bool>| {
            let mut numbers = 0..;
            is_kept
                .map(|is_kept| if is_kept { numbers.next() } else { None })
                .collect::<Vec<Option<usize>>>()
        };
        let channels = renumbered(&mut entities.iter().map(|own| *own != entity));
        let signals = renumbered(
            &mut self
                .world
                .schema
                .signals
                .iter()
                .map(|signal| signal.entity != name),
        );
        self.rewire(&|channel, _| channels[channel]);
        let world = &mut self.world;
        let mut is_kept = channels.iter().map(Option::is_some);
        world.models.retain(|_| is_kept.next() == Some(true));
        world.channels.retain_mut(|channel| {
            signals[channel.signal]
                .map(|signal| channel.signal = signal)
                .is_some()
        });
        world.schema.signals.retain(|signal| signal.entity != name);
        let gone = world.entities.remove(entity).signals;
        world.accuracy.retain(|score| !gone.contains(&score.signal));
        world.design.inputs.retain(|signal| !gone.contains(signal));
        world
            .design
            .roles
            .retain(|(signal, _)| !gone.contains(signal));
        world
            .design
            .pinned
            .retain(|(signal, _)| !gone.contains(signal));
        world
            .design
            .links
            .retain(|(from, to)| from != name && to != name);
        world.design.changes.retain(|change| {
            gone.iter()
                .all(|signal| change.accepted_signal() != Some(signal))
        });
        world.design.removed.push(name.to_owned());
        Ok(())
    }

    fn cut(&mut self, a: &str, b: &str) -> Result<(), WorldError> {
        let ends = self.pair(a, b)?;
        let entities = self.world.entity_numbers();
        self.rewire(&|channel, user| {
            (![ends, (ends.1, ends.0)].contains(&(entities[channel], entities[user])))
                .then_some(channel)
        });
        self.world
            .design
            .links
            .retain(|(from, to)| ![(a, b), (b, a)].contains(&(from, to)));
        self.world.design.cuts.push((a.to_owned(), b.to_owned()));
        Ok(())
    }

    fn link(&mut self, from: &str, to: &str) -> Result<(), WorldError> {
        let is_added = |name: &str| self.added.iter().any(|signal| signal.entity == name);
        if !is_added(from) && !is_added(to) {
            self.pair(from, to)?;
        }
        self.needed_history()?;
        self.world
            .design
            .cuts
            .retain(|(a, b)| ![(from, to), (to, from)].contains(&(a, b)));
        self.world
            .design
            .links
            .push((from.to_owned(), to.to_owned()));
        self.relinked.push(to.to_owned());
        Ok(())
    }

    fn pair(&self, a: &str, b: &str) -> Result<(usize, usize), WorldError> {
        let ends = (self.world.find_entity(a)?, self.world.find_entity(b)?);
        if a == b {
            Err(WorldError::Edit(format!(
                "that edit needs two different entities, not `{a}` twice"
            )))
        } else {
            Ok(ends)
        }
    }

    fn add(&mut self, name: &str) -> Result<(), WorldError> {
        if self.world.find_entity(name).is_ok() {
            return Err(WorldError::Edit(format!(
                "the twin already has `{name}`; remove it in the same edit to learn it anew"
            )));
        }
        let mut signals = Schema::of(self.needed_history()?, Some(self.world.schema.step))?.signals;
        signals.retain(|signal| self.world.schema.find(&signal.name).is_err());
        if signals.iter().all(|signal| signal.entity.is_empty()) {
            signals
                .iter_mut()
                .for_each(|signal| signal.entity = name.to_owned());
        }
        let mut known: Vec<&str> = signals
            .iter()
            .map(|signal| signal.entity.as_str())
            .collect();
        known.dedup();
        UnknownName::find("new entity in the history", name, known)?;
        self.added.retain(|signal| signal.entity != name);
        self.added
            .extend(signals.into_iter().filter(|signal| signal.entity == name));
        self.world.design.removed.retain(|removed| removed != name);
        Ok(())
    }

    /// Returns the names of the signals that it holds.
    fn break_down(&mut self, name: &str) -> Result<String, WorldError> {
        let entity = self.world.find_entity(name)?;
        let world = &self.world;
        let rest = |(channel, own): (&Channel, usize)| {
            let signal = &world.schema.signals[channel.signal];
            let rests = matches!(signal.kind, Kind::OnOff | Kind::Meter)
                || (signal.kind == Kind::Measurement
                    && (world.design.inputs.contains(&signal.name)
                        || channel.bounds.0 == 0.0 && channel.seen.0 == 0.0));
            (own == entity && rests).then(|| (signal.name.clone(), vec![0.0]))
        };
        let pinned: Vec<_> = world
            .channels
            .iter()
            .zip(world.entity_numbers())
            .filter_map(rest)
            .collect();
        if pinned.is_empty() {
            return Err(WorldError::Edit(format!(
                "`{name}` has no switch or other signal that rests at zero; say what a breakdown does with the setting `stick` SIGNAL=VALUE"
            )));
        }
        let names = listed(pinned.iter().map(|(name, _)| name));
        self.world.design.pinned.splice(..0, pinned);
        Ok(names)
    }

    fn stick(&mut self, name: &str, value: &str) -> Result<(), WorldError> {
        let signal = self.world.schema.find(name)?;
        let grid = Grid {
            rows: 1,
            ..self.world.grid
        };
        let forced = self.world.forced(
            &History::from_iter([setting(name, value, &[grid.start])]),
            grid,
        )?;
        let parts = forced[Channel::of_signal(&self.world.channels, signal)]
            .iter()
            .map(|values| values[0])
            .collect();
        self.world.design.pinned.insert(0, (name.to_owned(), parts));
        Ok(())
    }

    /// Gives the signals of `old` the responses of the like signals of `new`, wired to the surroundings of `old`.
    fn copy(&mut self, old: &str, new: &str) -> Result<(), WorldError> {
        let (place, model) = self.pair(old, new)?;
        let entities = self.world.entity_numbers();
        let world = &self.world;
        let feature = |at: usize| {
            let signal = &world.schema.signals[world.channels[at].signal];
            (
                signal.role(),
                signal.kind,
                &signal.unit,
                world.channels[at].part,
            )
        };
        let of = |entity: usize| {
            (0..entities.len())
                .filter(|at| entities[*at] == entity)
                .collect::<Vec<_>>()
        };
        let own = of(place);
        let copied = of(model);
        let like = |at: usize, among: &[usize]| {
            among
                .iter()
                .copied()
                .find(|other| feature(*other) == feature(at))
        };
        let pairs: Option<Vec<(usize, usize)>> = copied
            .iter()
            .map(|at| Some((like(*at, &own)?, *at)))
            .collect();
        let unlike = || {
            let lacking = copied.iter().filter(|at| like(**at, &own).is_none());
            WorldError::Edit(format!(
                "`{old}` has no signal like {}, so a copy of `{new}` cannot take its place; give a history of the replacement",
                listed(lacking.map(|at| &world.schema.signals[world.channels[*at].signal].name))
            ))
        };
        let wire = |(to, from): (usize, usize)| {
            let response = world.models[from].response.clone();
            let present = &world.models[to].response;
            let outside = |channels: Vec<usize>| {
                channels
                    .into_iter()
                    .filter(|at| entities[*at] != place)
                    .collect::<Vec<_>>()
            };
            let theirs = response.channels().collect::<Vec<_>>();
            let mut spare = outside(present.channels().collect());
            let shared: Vec<usize> = spare
                .extract_if(.., |at| theirs.contains(at) && entities[*at] != model)
                .collect();
            let mut wiring: Vec<(usize, usize)> = Vec::new();
            for at in theirs {
                if wiring.iter().all(|(known, _)| *known != at) {
                    // A neighbour with no counterpart becomes the entity itself, so that nothing flows between them.
                    // If the two were neighbours, they change roles.
                    let counterpart =
                        like(at, &spare).filter(|_| entities[at] != model && !shared.contains(&at));
                    spare.retain(|other| Some(*other) != counterpart);
                    let stands_for: &[usize] = match entities[at] {
                        entity if entity == place => &copied,
                        entity if entity == model || !world.channels[at].is_share => &own,
                        _ => &[],
                    };
                    let is_common = shared.contains(&at)
                        || (entities[at] != model
                            && world.models[at].response.is_set_from_outside());
                    wiring.push((
                        at,
                        if is_common {
                            at
                        } else {
                            counterpart.or(like(at, stands_for)).unwrap_or(at)
                        },
                    ));
                }
            }

            let copy = response.in_place_of(present, &|at| {
                let moved = wiring.iter().find(|(known, _)| *known == at)?.1;
                let (scale, offset) = world.channels[moved].scale_to(&world.channels[at]);
                Some((moved, scale, offset))
            });
            (to, copy)
        };
        for (at, response) in pairs
            .ok_or_else(unlike)?
            .into_iter()
            .map(wire)
            .collect::<Vec<_>>()
        {
            let model = &mut self.world.models[at];
            let former = std::mem::replace(&mut model.response, response);
            model.former.get_or_insert(former);
        }
        self.adjusted.push(old.to_owned());
        Ok(())
    }
}
