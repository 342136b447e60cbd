//! Everything that a twin has learned about one channel.

use crate::faults::Watch;
use crate::fill::FillModel;
use crate::forecast::ForecastModel;
use crate::graph::Drivers;
use crate::simulator::Response;
use crate::soundness::Size;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Model {
    pub(crate) drivers: Drivers,
    pub(crate) fill: FillModel,
    pub(crate) forecast: ForecastModel,
    pub(crate) watch: Watch,
    pub(crate) response: Response,
    /// The response that the history followed, if an edit has put another in its place.
    pub(crate) former: Option<Response>,
    /// Identifies the rows and settings that it was learned from.
    pub(crate) digest: u64,
}

impl Model {
    /// Renumbers the channels that it uses, and solves its regressions again without those that `map` drops.
    /// `channel` is its own new number.
    pub(crate) fn rewire(&mut self, channel: usize, map: &dyn Fn(usize) -> Option<usize>) {
        self.drivers.rewire(map);
        self.fill.rewire(channel, map);
        self.forecast.rewire(map);
        self.watch.rewire(map);
        [&mut self.response]
            .into_iter()
            .chain(&mut self.former)
            .for_each(|response| response.rewire(map));
    }

    /// The channels without which it is no longer the same model, and is better learned again.
    pub(crate) fn linked_channels(&self) -> impl Iterator<Item = usize> {
        let drivers = self.drivers.outside.iter().filter(|driver| driver.is_link);
        let uses = self.response.uses.iter().filter(|used| used.is_link);
        drivers
            .map(|driver| driver.channel)
            .chain(uses.map(|used| used.channel))
    }

    pub(crate) fn is_sound(&self, channel: usize, size: Size) -> bool {
        size.has(self.drivers.channels())
            && self.fill.is_sound(channel, size)
            && self.forecast.is_sound(size)
            && self.watch.is_sound(size)
            && [&self.response]
                .into_iter()
                .chain(&self.former)
                .all(|response| response.is_sound(channel, size))
    }
}
