//! Links between entities and what each signal's model uses, as users see them.

use std::collections::HashMap;

use gemelo_series::Span;
use serde::Serialize;

use super::Drivers;
use crate::World;
use crate::data::Channel;
use crate::simulator::model::Use;

/// An entity keeps at most this many links into it, beside those that the user asked for.
const MOST_INCOMING: usize = 8;

/// One entity acts on another.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Link {
    /// The entity that leads.
    pub from: String,
    /// The entity that follows.
    pub to: String,
    /// The leading signal of the strongest pair.
    pub from_signal: String,
    /// The following signal of that pair.
    pub to_signal: String,
    /// That pair's [`Influence::strength`].
    pub strength: f32,
    /// The time after which a change shows most in the following signal.
    pub delay: Span,
    /// The share of held-out error that the link's graph-to-graph model removes while the follower is silent.
    pub error_removed: f32,
}

/// A signal that another's model uses.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Influence {
    /// The name of the signal that is used.
    pub signal: String,
    /// The share of the error of free runs that it removes, beyond what its weekly routine would. For a reading
    /// whose control a meter counts, it is that reading's share of the count.
    pub strength: f64,
}

/// A channel that acts on another.
struct Pair {
    from: usize,
    to: usize,
    strength: f32,
    delay: usize,
    is_asked_for: bool,
}

/// The strongest pair from each entity to each other, strongest first.
fn strongest(mut pairs: Vec<Pair>, entities: &[usize]) -> Vec<Pair> {
    pairs.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    let mut sources = HashMap::<usize, Vec<usize>>::new();
    pairs.retain(|pair| {
        let known = sources.entry(entities[pair.to]).or_default();
        let from = entities[pair.from];
        let has_room = known.len() < MOST_INCOMING || pair.is_asked_for;
        let is_new = has_room && from != entities[pair.to] && !known.contains(&from);
        known.extend(is_new.then_some(from));
        is_new
    });
    pairs
}

/// The numbers of each two entities of which the first's past helps to predict the second.
pub(crate) fn linked_entities(drivers: &[Drivers], entities: &[usize]) -> Vec<(usize, usize)> {
    let pairs_into = |to: usize| {
        let linking = drivers[to].outside.iter().filter(|driver| driver.is_link);
        linking.map(move |driver| Pair {
            from: driver.channel,
            to,
            strength: driver.gain,
            delay: driver.delay,
            is_asked_for: driver.is_asked_for,
        })
    };
    let pairs = (0..drivers.len()).flat_map(pairs_into).collect();
    let ends = |pair: Pair| (entities[pair.from], entities[pair.to]);
    strongest(pairs, entities).into_iter().map(ends).collect()
}

impl World {
    /// The links between its entities, strongest first.
    pub fn links(&self) -> Vec<Link> {
        let signal = |channel: usize| &self.schema.signals[self.channels[channel].signal];
        let entities = self.entity_numbers();
        let ends = |bridge: &crate::bridge::Bridge| {
            let ends = (
                entities[bridge.sources().next()?],
                entities[bridge.targets[0]],
            );
            Some((ends, bridge.error_removed))
        };
        let removed: HashMap<(usize, usize), f32> = self.bridges.iter().filter_map(ends).collect();
        let pairs_into = |to: usize| {
            let uses = self.models[to].response.uses.iter();
            uses.filter(|used| used.is_link).map(move |used| {
                let ends = (&signal(used.channel).entity, &signal(to).entity);
                Pair {
                    from: used.channel,
                    to,
                    strength: used.strength,
                    delay: used.delay,
                    is_asked_for: self
                        .design
                        .links
                        .iter()
                        .any(|(from, to)| (from, to) == ends),
                }
            })
        };
        let link = |pair: Pair| Link {
            from: signal(pair.from).entity.clone(),
            to: signal(pair.to).entity.clone(),
            from_signal: signal(pair.from).name.clone(),
            to_signal: signal(pair.to).name.clone(),
            strength: pair.strength,
            delay: self.schema.step * pair.delay as i64,
            error_removed: removed
                .get(&(entities[pair.from], entities[pair.to]))
                .copied()
                .unwrap_or(0.0),
        };
        let pairs = (0..self.models.len()).flat_map(pairs_into).collect();
        strongest(pairs, &entities).into_iter().map(link).collect()
    }

    /// The other signals that the simulator uses for one, strongest first. It is known by its position in the schema.
    pub fn influences(&self, signal: usize) -> Vec<Influence> {
        let own = &self.models[Channel::of_signal(&self.channels, signal)];
        let mut uses: Vec<&Use> = own.iter().flat_map(|model| &model.response.uses).collect();
        uses.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        let mut seen = std::collections::HashSet::from([signal]);
        uses.retain(|used| seen.insert(self.channels[used.channel].signal));
        let influence = |used: &Use| Influence {
            signal: self.schema.signals[self.channels[used.channel].signal]
                .name
                .clone(),
            strength: (f64::from(used.strength) * 1e4).round() / 1e4,
        };
        uses.into_iter().map(influence).collect()
    }
}
