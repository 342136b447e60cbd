//! A world as a twin's file holds it: eight parts, each with stored types and a version of its own.
//!
//! docs/twin-file.md says how to change one.

mod design;
mod expectation;
mod fill;
mod forecast;
mod format1;
mod fusion;
mod graph;
mod schema;
mod simulator;
mod simulator_v1;
mod watch;

use gemelo_series::stored;
use gemelo_series::stored::Stored;
use rayon::prelude::*;

pub use design::DesignPart;
pub use fill::FillPart;
pub use forecast::ForecastPart;
pub use format1::{Format1Changes, Format1World};
pub use fusion::FusionPart;
pub use graph::GraphPart;
pub use schema::SchemaPart;
pub use simulator::SimulatorPart;
pub use watch::WatchPart;

use crate::World;
use crate::faults::norms::Norms;
use crate::model::Model;

/// All that is stored of a [`World`]. Ask [`World::is_sound`] of one that was restored.
pub struct WorldParts {
    /// The signals, their channels and the calendar.
    pub schema: SchemaPart,
    /// What the owner decided, and what has happened since.
    pub design: DesignPart,
    /// The entities, what drives each channel, and the held-out errors.
    pub graph: GraphPart,
    /// The models that fill holes.
    pub fill: FillPart,
    /// The models that forecast.
    pub forecast: ForecastPart,
    /// The responses and the link models.
    pub simulator: SimulatorPart,
    /// The models that find faults.
    pub watch: WatchPart,
    /// The domain models.
    pub fusion: FusionPart,
}

impl Stored<World> for WorldParts {
    fn store(world: &World) -> Self {
        Self {
            schema: SchemaPart {
                schema: Stored::store(&world.schema),
                grid: Stored::store(&world.grid),
                rhythm: Stored::store(&world.rhythm),
                channels: Stored::store(&world.channels),
                days_of_pausing: world
                    .channels
                    .iter()
                    .map(|own| own.day_of_pausing)
                    .collect(),
            },
            design: DesignPart {
                design: Stored::store(&world.design),
                digests: of_each_model(world, |model| &model.digest),
                roles: Stored::store(&world.design.roles),
            },
            graph: GraphPart {
                entities: Stored::store(&world.entities),
                drivers: of_each_model(world, |model| &model.drivers),
                accuracy: Stored::store(&world.accuracy),
                held_out_from: Stored::store(&world.held_out_from),
                scored_horizon: Stored::store(&world.scored_horizon),
            },
            fill: FillPart {
                models: of_each_model(world, |model| &model.fill),
                baselines: world
                    .accuracy
                    .iter()
                    .map(|own| own.outage_by_regression)
                    .collect(),
            },
            forecast: ForecastPart {
                models: of_each_model(world, |model| &model.forecast),
                baselines: world
                    .accuracy
                    .iter()
                    .map(|own| own.forecast_by_repetition)
                    .collect(),
            },
            simulator: SimulatorPart {
                responses: of_each_model(world, |model| &model.response),
                former_responses: of_each_model(world, |model| &model.former),
                bridges: Stored::store(&world.bridges),
                free_run_rows: world.free_run_rows,
                free_run_scores: world
                    .accuracy
                    .iter()
                    .map(|own| Stored::store(&own.free_run))
                    .collect(),
                is_from_version_1: false,
            },
            watch: WatchPart {
                watches: of_each_model(world, |model| &model.watch),
                norms: of_each_model(world, |model| &model.watch.norms),
            },
            fusion: FusionPart {
                signals: Stored::store(&world.fusion),
            },
        }
    }

    fn restore(self) -> Option<World> {
        let count = self.schema.channels.len();
        let mut drivers = exactly(count, self.graph.drivers)?;
        let mut fills = exactly(count, self.fill.models)?;
        let mut forecasts = exactly(count, self.forecast.models)?;
        let mut watches = exactly(count, self.watch.watches)?;
        let mut responses = exactly(count, self.simulator.responses)?;
        let mut former_responses = exactly(count, self.simulator.former_responses)?;
        let mut digests = exactly(count, self.design.digests)?;
        let next_model = |_| {
            Some(Model {
                drivers: drivers.next()?.restore()?,
                fill: fills.next()?.restore()?,
                forecast: forecasts.next()?.restore()?,
                watch: watches.next()?.restore()?,
                response: responses.next()?.restore()?,
                former: former_responses.next()?.restore()?,
                digest: digests.next()?,
            })
        };
        let mut world = World {
            schema: self.schema.schema.restore()?,
            design: self.design.design.restore()?,
            grid: self.schema.grid.restore()?,
            entities: self.graph.entities.restore()?,
            accuracy: self.graph.accuracy.restore()?,
            held_out_from: self.graph.held_out_from.restore()?,
            scored_horizon: self.graph.scored_horizon.restore()?,
            free_run_rows: self.simulator.free_run_rows,
            rhythm: self.schema.rhythm.restore()?,
            channels: self.schema.channels.restore()?,
            models: (0..count).map(next_model).collect::<Option<_>>()?,
            bridges: self.simulator.bridges.restore()?,
            fusion: Vec::new(),
        };
        for (channel, day) in world.channels.iter_mut().zip(self.schema.days_of_pausing) {
            channel.day_of_pausing = day;
        }
        let mut norms = self.watch.norms.into_iter();
        for (model, channel) in world.models.iter_mut().zip(&world.channels) {
            model.watch.norms = match norms.next() {
                Some(stored) => stored.restore()?,
                None => Norms::assumed(channel, &model.watch),
            };
        }
        world.design.roles = self.design.roles.restore()?;
        for (accuracy, score) in world
            .accuracy
            .iter_mut()
            .zip(self.simulator.free_run_scores)
        {
            accuracy.free_run = score.restore()?;
        }
        for (accuracy, error) in world.accuracy.iter_mut().zip(self.fill.baselines) {
            accuracy.outage_by_regression = error;
        }
        for (accuracy, error) in world.accuracy.iter_mut().zip(self.forecast.baselines) {
            accuracy.forecast_by_repetition = error;
        }
        if self.simulator.is_from_version_1 {
            simulator_v1::complete(&mut world);
        }
        Some(world.with_fusion(&self.fusion.signals.restore()?))
    }
}

/// The copies are made by the threads that learned, which reuse the memory that they have just freed.
fn of_each_model<Working, S: Stored<Working> + Send>(
    world: &World,
    field: impl Fn(&Model) -> &Working + Sync,
) -> Vec<S> {
    world
        .models
        .par_iter()
        .map(|model| S::store(field(model)))
        .collect()
}

fn exactly<Item>(count: usize, items: Vec<Item>) -> Option<impl Iterator<Item = Item>> {
    (items.len() == count).then(|| items.into_iter())
}

stored! {
    /// The fill, forecast, simulator and watch parts all hold this, so a change to it is a change to each.
    struct Gram for crate::numeric::Gram { size: usize, sums: Vec<f32> };
}
