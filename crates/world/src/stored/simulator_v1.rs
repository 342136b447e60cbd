//! Version 1 of the simulator's part. It becomes a simulator with only its linear part.

use gemelo_series::Role;
use serde::Deserialize;

use super::simulator::{Bridge, Cause, Law, Response};
use super::{Gram, SimulatorPart, design};
use crate::World;
use crate::data::Channel;
use crate::simulator::model::{self, Companion, Use};

/// Two signals of an entity whose edge was this strong followed each other when one was forced.
const CLOSE: f32 = 0.95;

#[derive(Default, Deserialize)]
pub(super) struct SimulatorPartV1 {
    pub(super) responses: Vec<ResponseV1>,
    pub(super) former_responses: Vec<Option<ResponseV1>>,
    pub(super) bridges: Vec<Bridge>,
}

#[derive(Deserialize)]
pub(super) struct ResponseV1 {
    causes: Vec<Cause>,
    law: Law,
    rank: f32,
    sums: Gram,
    penalty: f64,
    /// The fit on the whole history, then one without each fold.
    fits: Vec<Vec<f32>>,
    noise: f32,
}

impl From<SimulatorPartV1> for SimulatorPart {
    fn from(old: SimulatorPartV1) -> Self {
        let former = old.former_responses.into_iter();
        Self {
            responses: old.responses.into_iter().map(Response::from).collect(),
            former_responses: former.map(|own| own.map(Response::from)).collect(),
            bridges: old.bridges,
            free_run_rows: 0,
            free_run_scores: Vec::new(),
            is_from_version_1: true,
        }
    }
}

impl From<ResponseV1> for Response {
    fn from(old: ResponseV1) -> Self {
        Self {
            role: design::Role::Sensor,
            causes: old.causes,
            law: old.law,
            rank: old.rank,
            sums: old.sums,
            penalty: old.penalty,
            fit: old.fits.into_iter().next().unwrap_or_default(),
            noise: old.noise,
            leak: 0.0,
            routine: None,
            holds: Vec::new(),
            draws: Vec::new(),
            network: None,
            companions: Vec::new(),
            uses: Vec::new(),
            half_width: model::Response::USUAL_HALF_WIDTH,
            off_routine: 1.0,
        }
    }
}

/// Gives each response what version 1 kept in other parts, or not at all. The world need not be sound.
pub(super) fn complete(world: &mut World) {
    let companions = companions(world);
    for (at, (model, channel)) in world.models.iter_mut().zip(&world.channels).enumerate() {
        let Some(signal) = world.schema.signals.get(channel.signal) else {
            continue;
        };
        let response = &mut model.response;
        let unnamed = match response.law {
            model::Law::Switch => Role::Command,
            _ => Role::Sensor,
        };
        let said = world.design.declared(&signal.name).role_of(signal);
        response.role = said.unwrap_or(unnamed);
        let drivers = model.drivers.outside.iter();
        let mut uses: Vec<Use> = drivers
            .map(|driver| Use {
                channel: driver.channel,
                strength: driver.gain,
                delay: driver.delay,
                is_link: driver.is_link,
            })
            .collect();
        for channel in response.channels().filter(|channel| *channel != at) {
            if uses.iter().all(|known| known.channel != channel) {
                uses.push(Use {
                    channel,
                    strength: 0.0,
                    delay: 0,
                    is_link: false,
                });
            }
        }
        response.uses = uses;
        let own = companions.iter().filter(|(follower, _)| *follower == at);
        response.companions = own.map(|(_, companion)| companion.clone()).collect();
        if let Some(former) = &mut model.former {
            former.role = response.role;
        }
    }
}

/// Each channel that was fitted as a cause, within the step, of one that it is close to, and so follows that one.
fn companions(world: &World) -> Vec<(usize, Companion)> {
    let channel = |name: &str| {
        let at = Channel::of_signal(&world.channels, world.schema.find(name).ok()?).next()?;
        (world.models[at].response.law == model::Law::Change).then_some(at)
    };
    let mut companions = Vec::new();
    let edges = world.entities.iter().flat_map(|entity| &entity.edges);
    for edge in edges.filter(|edge| edge.correlation.abs() > CLOSE) {
        let Some((a, b)) = channel(&edge.a).zip(channel(&edge.b)) else {
            continue;
        };
        for (leader, follower) in [(a, b), (b, a)] {
            let mut causes = world.models[leader].response.causes.iter();
            if causes.any(|cause| cause.is_immediate && cause.tap.channel == follower) {
                companions.push((follower, Companion::straight(leader, edge.correlation)));
            }
        }
    }
    companions
}
