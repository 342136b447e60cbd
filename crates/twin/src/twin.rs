//! A twin: what was learned, and from what.

use gemelo_habits::Behaviour;
use gemelo_world::{Reuse, World};

use crate::settings::glob;
use crate::{Error, Provenance};

/// A learned twin of a home, a building or a plant.
#[derive(Clone, Debug)]
pub struct Twin {
    pub(crate) provenance: Provenance,
    pub(crate) world: World,
    pub(crate) behaviour: Behaviour,
    pub(crate) reuse: Option<Reuse>,
}

impl Twin {
    /// For a twin that was just learned, updated or edited: which of its models came from earlier twins.
    pub fn reuse(&self) -> Option<&Reuse> {
        self.reuse.as_ref()
    }

    /// The model of the signals, which fills and forecasts them.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The habits of the people who live there.
    pub fn behaviour(&self) -> &Behaviour {
        &self.behaviour
    }

    /// The positions of the signals that any of these names or patterns matches, in the twin's order.
    ///
    /// # Errors
    /// If one matches none. The message has the nearest names.
    pub fn signals_matching(&self, patterns: &[&str]) -> Result<Vec<usize>, Error> {
        let schema = self.world.schema();
        let mut chosen = std::collections::BTreeSet::new();
        for pattern in patterns {
            let matcher = glob(pattern)?;
            let is_matched = |at: &usize| matcher.is_match(&schema.signals[*at].name);
            let mut matched = (0..schema.signals.len()).filter(is_matched);
            chosen.insert(matched.next().map_or_else(|| schema.find(pattern), Ok)?);
            chosen.extend(matched);
        }
        Ok(chosen.into_iter().collect())
    }

    /// The zone that it was learned in, spelled for [`crate::Config::timezone`], unless that is UTC.
    pub fn timezone(&self) -> Option<String> {
        let zone = self.world.timezone();
        let offset = || {
            zone.to_fixed_offset()
                .ok()
                .filter(|offset| offset.seconds() != 0)
                .map(|offset| offset.to_string())
        };
        zone.iana_name()
            .filter(|name| *name != "UTC")
            .map(str::to_owned)
            .or_else(offset)
    }

    /// What it was learned from.
    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }
}
