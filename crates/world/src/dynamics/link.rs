//! Links between entities, as users see them.

use gemelo_series::{Schema, Span};
use serde::{Deserialize, Serialize};

use super::Drivers;
use crate::data::Channel;

/// An entity keeps at most this many links into it.
const MOST_INCOMING: usize = 8;

/// One entity's past improves the prediction of another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// The entity that leads.
    pub from: String,
    /// The entity that follows.
    pub to: String,
    /// The leading signal of the strongest pair.
    pub from_signal: String,
    /// The following signal of that pair.
    pub to_signal: String,
    /// The share of that signal's held-out squared error, one step ahead, that the link removes.
    pub strength: f32,
    /// The time after which a change shows most in the following signal.
    pub delay: Span,
}

impl Link {
    /// All links, strongest first.
    pub(crate) fn all(schema: &Schema, channels: &[Channel], drivers: &[Drivers]) -> Vec<Self> {
        let signal = |channel: usize| &schema.signals[channels[channel].signal];
        let pairs = drivers.iter().enumerate().flat_map(|(to, own)| own.outside.iter().map(move |driver| (driver, to)));
        let link = |(driver, to): (&super::drivers::Driver, usize)| Self {
            from: signal(driver.channel).entity.clone(),
            to: signal(to).entity.clone(),
            from_signal: signal(driver.channel).name.clone(),
            to_signal: signal(to).name.clone(),
            strength: driver.gain,
            delay: schema.step * driver.delay as i64,
        };
        let mut links: Vec<Self> = pairs.map(link).collect();
        links.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        let mut sources = std::collections::HashMap::<String, Vec<String>>::new();
        links.retain(|link| {
            let known = sources.entry(link.to.clone()).or_default();
            let is_new = known.len() < MOST_INCOMING && !known.contains(&link.from);
            known.extend(is_new.then(|| link.from.clone()));
            is_new
        });
        links
    }
}
