//! The walk back along a tape, against nudging each weight.

use gemelo_series::{Grid, Role, Series, Side, Signal, Span, Time};
use jiff::tz::TimeZone;
use rand::RngExt;

use super::*;
use crate::data::{Channel, Rhythm, Timetable, Training};
use crate::numeric::{Gram, Lanes, seeded};
use crate::simulator::model::network::Route;
use crate::simulator::model::{Bend, Cause, Draw, GROUP, Hold, Law, Network, Response, Tap};

const ROWS: usize = 12;
const SETPOINT: usize = 0;
const ROOM: usize = 1;
const WALL: usize = 2;
const METER: usize = 3;

fn history(random: &mut impl RngExt) -> (Training, Vec<Channel>) {
    let grid = Grid {
        start: Time(0),
        step: Span::HOUR * 4,
        rows: 120,
    };
    let mut channels = Vec::new();
    let mut tracks = Vec::new();
    for at in 0..=METER {
        let values: Vec<f64> = (0..grid.rows)
            .map(|_| random.random_range(-1.0..1.0))
            .collect();
        let series = Series::numbers("x", grid.times().into_iter().zip(values.clone()));
        channels.push(Channel::of(
            (at, &Signal::of(&series)),
            0,
            &values,
            gemelo_series::Span::HOUR,
        ));
        tracks.push(channels[at].track(&values));
    }
    let calendar = Rhythm::of(&TimeZone::UTC, grid.step, grid.rows).calendar(grid);
    (Training::new(tracks, calendar), channels)
}

/// A response with small random weights everywhere.
fn response(causes: &[(Cause, Route)], training: &Training, random: &mut impl RngExt) -> Response {
    let own = causes[0].0.tap.channel;
    let waves = training.calendar.waves.len();
    let regressors = waves + 1 + GROUP * causes.len();
    let timetable = Timetable::of_means(&training.tracks[own].values, &training.calendar);
    let routes = causes.iter().map(|(_, route)| *route).collect();
    let mut network = Network::blank(waves, routes, timetable);
    for weight in network.inner.iter_mut().chain(&mut network.outer) {
        *weight = random.random_range(-0.1..0.1);
    }
    let mut fit = vec![0.0; 1 + regressors];
    fit[waves + 2] = -0.5;
    Response {
        role: Role::Sensor,
        causes: causes.iter().map(|(cause, _)| *cause).collect(),
        law: Law::Change,
        rank: own as f32,
        sums: Gram {
            size: regressors + 2,
            sums: Vec::new(),
        },
        penalty: 0.0,
        fit,
        noise: 0.1,
        leak: 0.0,
        routine: None,
        holds: Vec::new(),
        draws: Vec::new(),
        network: Some(network),
        companions: Vec::new(),
        uses: Vec::new(),
        half_width: 1.0,
        off_routine: 1.0,
    }
}

/// A held room that is a copy, a wall with every kind of bend, and a meter of the room's efforts.
fn system(training: &Training, random: &mut impl RngExt) -> [Response; 3] {
    let cause = |channel: usize, bend: Bend, is_immediate: bool| Cause {
        bend,
        ..Cause::straight(channel, is_immediate)
    };
    let own = |channel: usize| (Cause::straight(channel, false), Route::Hidden);
    let of_room = [
        own(ROOM),
        (cause(WALL, Bend::Slow, false), Route::Message(0)),
    ];
    let mut room = response(&of_room, training, random);
    room.causes[0].tap = Tap::of(ROOM).then(1.3, 0.2);
    room.holds = [(Side::Floor, -0.2), (Side::Ceiling, 0.5)]
        .map(|(side, offset)| Hold {
            setpoint: Tap::of(SETPOINT).then(0.5, offset),
            side,
            gain: 0.7,
            capacity: 0.6,
        })
        .into();
    let of_wall = [
        own(WALL),
        (cause(ROOM, Bend::Above(0.1), true), Route::Message(0)),
        (
            cause(ROOM, Bend::Times(Tap::of(WALL)), false),
            Route::Message(1),
        ),
        (
            cause(WALL, Bend::ShortOf(Tap::of(SETPOINT)), false),
            Route::Linear,
        ),
    ];
    let wall = response(&of_wall, training, random);
    let of_meter = [own(METER), (cause(WALL, Bend::None, true), Route::Hidden)];
    let mut meter = response(&of_meter, training, random);
    meter.law = Law::Level;
    meter.draws = [Side::Floor, Side::Ceiling]
        .map(|side| Draw {
            channel: ROOM,
            side,
            weight: 0.8,
        })
        .into();
    [room, wall, meter]
}

/// Every weight that training moves, in the order of a gradient's.
fn weights(node: &mut Node) -> Vec<&mut f32> {
    let mut weights: Vec<&mut f32> = node.outer.iter_mut().collect();
    for hold in &mut node.holds {
        weights.extend([
            &mut hold.gain,
            &mut hold.setpoint.offset,
            &mut hold.capacity,
        ]);
    }
    weights.extend(node.draws.iter_mut().map(|draw| &mut draw.weight));
    weights.extend(&mut node.inner);
    weights.extend(node.timetable.iter_mut().flat_map(|own| &mut own.values));
    weights
}

#[test]
fn every_derivative_is_what_a_nudge_of_its_weight_gives() {
    const NUDGE: f32 = 1e-3;
    for seed in 0..3 {
        let mut random = seeded(seed, "gradient test", 0);
        let (training, channels) = history(&mut random);
        let responses = system(&training, &mut random);
        let origins: Vec<usize> = (0..16).map(|lane| 10 + 5 * lane).collect();
        let (replay, mut nodes) =
            Replay::new(&responses.each_ref(), &channels, &training, &origins);
        nodes.iter_mut().for_each(|node| node.limits = [-1e3, 1e3]);
        let batch: Batch = std::array::from_fn(|lane| lane);
        let mut tape = Tape::for_gradients();
        replay.roll(&nodes, (&batch, ROWS), Luck::None, None, &mut tape);
        let mut gradients = Vec::new();
        let slope = |node: usize, row: usize, value: Lanes| value - replay.truth(node, &batch, row);
        backward(&nodes, &tape, slope, true, &mut gradients);

        let half_of_squares = |nodes: &[Node]| {
            let means = replay.errors(nodes, (&[batch], ROWS), None);
            means.iter().sum::<f32>() * (ROWS * batch.len()) as f32 / 2.0
        };
        let unnudged = half_of_squares(&nodes);
        for (at, gradient) in gradients.iter().enumerate() {
            let in_lanes = gradient.outer.iter().chain(&gradient.inner);
            let found = in_lanes
                .map(|lanes| lanes.sum())
                .chain(gradient.timetable.clone());
            for (number, found) in found.enumerate() {
                let slopes = [-NUDGE, NUDGE].map(|nudge| {
                    let mut nudged = nodes.clone();
                    *weights(&mut nudged[at])[number] += nudge;
                    (half_of_squares(&nudged) - unnudged) / nudge
                });
                // A hold has corners, so the two sides may differ.
                let slack = 0.1 + 0.02 * found.abs();
                let [least, most] = [slopes[0].min(slopes[1]), slopes[0].max(slopes[1])];
                assert!(
                    (least - slack..most + slack).contains(&found),
                    "seed {seed}, node {at}, weight {number}: {found}, where {slopes:?} is true"
                );
            }
        }
    }
}
