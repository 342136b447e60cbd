//! What the user has decided about a twin, and what that means for each channel while it is learned.

use std::collections::{HashMap, HashSet};

use gemelo_series::{Period, Progress, Schema};
use serde::{Deserialize, Serialize};

use crate::data::Channel;

/// Which layers fill holes. All but the default exist to measure what each layer is worth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Layers {
    /// The linear layer, the graph-to-graph models and the trees.
    #[default]
    All,
    /// The linear layer alone.
    Linear,
    /// The linear layer and the graph-to-graph models.
    Links,
    /// The linear layer and the trees.
    Trees,
    /// The linear layer, except that a silent entity is estimated by the paper's graph-to-graph equations as printed.
    Paper,
}

impl Layers {
    pub(crate) fn has_links(self) -> bool {
        matches!(self, Self::All | Self::Links | Self::Paper)
    }

    pub(crate) fn has_trees(self) -> bool {
        matches!(self, Self::All | Self::Trees)
    }
}

/// The decisions that outlast any one fit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Design {
    pub(crate) seed: u64,
    pub(crate) layers: Layers,
    pub(crate) skipped: Vec<Period>,
    /// Signals that are set from outside.
    pub(crate) inputs: Vec<String>,
    /// Entities that were taken out.
    pub(crate) removed: Vec<String>,
    /// Pairs of entities that have no effect on each other.
    pub(crate) cuts: Vec<(String, String)>,
    /// Links that the user asked for.
    pub(crate) links: Vec<(String, String)>,
    /// Signals that a breakdown holds still, with the value of each of their channels.
    pub(crate) pinned: Vec<(String, Vec<f64>)>,
    pub(crate) changes: Vec<String>,
}

/// A design by the numbers of channels.
pub(crate) struct Scope<'a> {
    pub(crate) channels: &'a [Channel],
    /// The names of the entities, and for each channel the number of its own.
    pub(crate) names: Vec<&'a str>,
    pub(crate) entities: Vec<usize>,
    /// For each channel, what it is to its entity.
    pub(crate) roles: Vec<String>,
    pub(crate) inputs: Vec<bool>,
    /// Whether each channel's models are to be learned, and not kept.
    pub(crate) due: Vec<bool>,
    pub(crate) seed: u64,
    pub(crate) layers: Layers,
    pub(crate) progress: &'a Progress,
    cuts: HashSet<(usize, usize)>,
    links: HashSet<(usize, usize)>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(schema: &'a Schema, channels: &'a [Channel], design: &Design, progress: &'a Progress) -> Self {
        let (mut names, mut numbers) = (Vec::new(), HashMap::new());
        for name in schema.signals.iter().map(|signal| signal.entity.as_str()) {
            names.extend((*numbers.entry(name).or_insert(names.len()) == names.len()).then_some(name));
        }
        let numbered = |(a, b): &(String, String)| Some((*numbers.get(a.as_str())?, *numbers.get(b.as_str())?));
        let signals = || channels.iter().map(|channel| &schema.signals[channel.signal]);
        Self {
            channels,
            roles: signals().map(|signal| signal.role()).collect(),
            names,
            entities: signals().map(|signal| numbers[signal.entity.as_str()]).collect(),
            inputs: signals().map(|signal| design.inputs.contains(&signal.name)).collect(),
            due: vec![true; channels.len()],
            seed: design.seed,
            layers: design.layers,
            progress,
            cuts: design.cuts.iter().filter_map(numbered).flat_map(|(a, b)| [(a, b), (b, a)]).collect(),
            links: design.links.iter().filter_map(numbered).collect(),
        }
    }

    /// Whether one channel's models may use another.
    pub(crate) fn may_join(&self, a: usize, b: usize) -> bool {
        self.cuts.is_empty() || !self.cuts.contains(&(self.entities[a], self.entities[b]))
    }

    /// Whether the user asked for a link from one channel's entity to another's.
    pub(crate) fn is_asked_for(&self, from: usize, to: usize) -> bool {
        !self.links.is_empty() && self.links.contains(&(self.entities[from], self.entities[to]))
    }

    pub(crate) fn due_count(&self) -> u64 {
        self.due.iter().filter(|due| **due).count() as u64
    }

    /// The channels of each entity.
    pub(crate) fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.names.len()];
        self.entities.iter().enumerate().for_each(|(channel, entity)| members[*entity].push(channel));
        members
    }
}
