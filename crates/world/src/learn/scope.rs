//! What the user has decided about a twin, and what that means for each channel while it is learned.

use std::collections::{HashMap, HashSet};

use gemelo_series::{Period, Progress, Role, Schema, Signal};
use serde::{Deserialize, Serialize};

use crate::Change;
use crate::data::Channel;
use crate::graph::Declared;

/// Which layers are learned. All but the default exist to measure what each layer is worth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Layers {
    /// The linear layers, the graph-to-graph models, the networks and the trees.
    #[default]
    All,
    /// The linear layers alone: the simulator is not trained on free runs.
    Linear,
    /// All but the trees.
    Links,
    /// All but the graph-to-graph models.
    Trees,
    /// The linear layer, except that a silent entity is estimated by the paper's graph-to-graph equations as printed.
    Paper,
}

impl Layers {
    pub(crate) fn has_links(self) -> bool {
        matches!(self, Self::All | Self::Links | Self::Paper)
    }

    pub(crate) fn has_networks(self) -> bool {
        matches!(self, Self::All | Self::Links | Self::Trees)
    }

    pub(crate) fn has_trees(self) -> bool {
        matches!(self, Self::All | Self::Trees)
    }
}

/// The decisions that outlast any one fit.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Design {
    pub(crate) seed: u64,
    pub(crate) layers: Layers,
    pub(crate) skipped: Vec<Period>,
    /// Signals that are set from outside.
    pub(crate) inputs: Vec<String>,
    /// The roles that the owner gave to signals.
    pub(crate) roles: Vec<(String, Role)>,
    /// Entities that were taken out.
    pub(crate) removed: Vec<String>,
    /// Pairs of entities that have no effect on each other.
    pub(crate) cuts: Vec<(String, String)>,
    /// Links that the user asked for.
    pub(crate) links: Vec<(String, String)>,
    /// Signals that a breakdown holds still, with the value of each of their channels.
    pub(crate) pinned: Vec<(String, Vec<f64>)>,
    pub(crate) changes: Vec<Change>,
}

impl Design {
    pub(super) fn skip(&mut self, periods: &[Period]) {
        for period in periods {
            if !self.skipped.contains(period) {
                self.skipped.push(*period);
            }
        }
    }

    pub(super) fn add_inputs<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) {
        for name in names {
            if !self.inputs.contains(name) {
                self.inputs.push(name.clone());
            }
        }
    }

    /// Gives signals roles, in place of any that they were given before.
    pub(super) fn set_roles<'a>(&mut self, roles: impl IntoIterator<Item = &'a (String, Role)>) {
        for (name, role) in roles {
            self.roles.retain(|(known, _)| known != name);
            self.roles.push((name.clone(), *role));
        }
    }

    pub(crate) fn declared(&self, signal: &str) -> Declared {
        let role = self.roles.iter().find(|(name, _)| name == signal);
        Declared {
            role: role.map(|(_, role)| *role),
            is_input: self.inputs.iter().any(|name| name == signal),
        }
    }

    /// Drops whatever names a signal or an entity that a schema lacks. What was removed stays removed.
    pub(super) fn confine_to(&mut self, schema: &Schema) {
        let signal = |name: &str| schema.signals.iter().find(|signal| signal.name == name);
        let has_entity = |name: &str| schema.signals.iter().any(|signal| signal.entity == name);
        self.inputs.retain(|name| signal(name).is_some());
        self.roles.retain(|(name, _)| signal(name).is_some());
        // A breakdown's values are per channel, and a signal may now have other channels.
        self.pinned.retain(|(name, parts)| {
            signal(name).is_some_and(|signal| signal.channels() == parts.len())
        });
        self.cuts.retain(|(a, b)| has_entity(a) && has_entity(b));
        self.links
            .retain(|(from, to)| has_entity(from) && has_entity(to));
        self.changes.retain(|change| match change {
            Change::BrokeDown { entity, .. } | Change::Copied { entity, .. } => has_entity(entity),
            Change::Cut { a, b } | Change::Linked { from: a, to: b } => {
                has_entity(a) && has_entity(b)
            }
            Change::Stuck { signal: name, .. } => signal(name).is_some(),
            change => change
                .accepted_signal()
                .is_none_or(|name| signal(name).is_some()),
        });
    }
}

/// A design by the numbers of channels.
pub(crate) struct Scope<'a> {
    pub(crate) channels: &'a [Channel],
    /// The names of the entities, and for each channel the number of its own.
    pub(crate) names: Vec<&'a str>,
    pub(crate) entities: Vec<usize>,
    /// For each channel, its signal, and what the owner has said of that.
    pub(crate) signals: Vec<&'a Signal>,
    pub(crate) declared: Vec<Declared>,
    /// Whether each channel's models are to be learned, and not kept.
    pub(crate) due: Vec<bool>,
    pub(crate) seed: u64,
    pub(crate) layers: Layers,
    pub(crate) progress: &'a Progress,
    cuts: HashSet<(usize, usize)>,
    links: HashSet<(usize, usize)>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        schema: &'a Schema,
        channels: &'a [Channel],
        design: &Design,
        progress: &'a Progress,
    ) -> Self {
        let mut names = Vec::new();
        let mut numbers = HashMap::new();
        for name in schema.signals.iter().map(|signal| signal.entity.as_str()) {
            names.extend(
                (*numbers.entry(name).or_insert(names.len()) == names.len()).then_some(name),
            );
        }
        let numbered = |(a, b): &(String, String)| {
            Some((*numbers.get(a.as_str())?, *numbers.get(b.as_str())?))
        };
        let signals = || {
            channels
                .iter()
                .map(|channel| &schema.signals[channel.signal])
        };
        Self {
            channels,
            signals: signals().collect(),
            names,
            entities: signals()
                .map(|signal| numbers[signal.entity.as_str()])
                .collect(),
            declared: signals()
                .map(|signal| design.declared(&signal.name))
                .collect(),
            due: vec![true; channels.len()],
            seed: design.seed,
            layers: design.layers,
            progress,
            cuts: design
                .cuts
                .iter()
                .filter_map(numbered)
                .flat_map(|(a, b)| [(a, b), (b, a)])
                .collect(),
            links: design.links.iter().filter_map(numbered).collect(),
        }
    }

    /// Whether one channel's models may use another.
    pub(crate) fn may_join(&self, a: usize, b: usize) -> bool {
        self.cuts.is_empty() || !self.cuts.contains(&(self.entities[a], self.entities[b]))
    }

    /// Whether the user asked for a link from one channel's entity to another's.
    pub(crate) fn is_asked_for(&self, from: usize, to: usize) -> bool {
        !self.links.is_empty()
            && self
                .links
                .contains(&(self.entities[from], self.entities[to]))
    }

    pub(crate) fn due_count(&self) -> u64 {
        self.due.iter().filter(|due| **due).count() as u64
    }

    /// The channels of each entity.
    pub(crate) fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.names.len()];
        self.entities
            .iter()
            .enumerate()
            .for_each(|(channel, entity)| members[*entity].push(channel));
        members
    }
}
