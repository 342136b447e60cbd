//! Which reading a set-point aims at, and from which side.

use gemelo_series::{Kind, Role, Side, may_share_quantity, shared_word_count};
use rayon::prelude::*;

use crate::data::Training;
use crate::learn::Scope;
use crate::numeric::mean;
use crate::simulator::model::Tap;
use crate::simulator::model::hold::SIDES;

const COMPARED_ROWS: usize = 512;
/// A reading lies, on average, within this many of its own or its set-point's standard deviations of that set-point.
/// A cooling set-point in winter is that far away.
const FARTHEST: f64 = 6.0;
/// Readings up to this many times as far from a set-point as the nearest are taken too, such as a room's second
/// thermometer.
const AS_NEAR: f64 = 2.0;
/// A reading keeps to one side of a set-point if it strays this many times as far to that side as to the other.
const ONE_SIDED: f64 = 2.0;

/// A set-point of some reading.
#[derive(Clone, Copy)]
pub(super) struct Aim {
    pub(super) setpoint: usize,
    /// The set-point on the reading's scale.
    pub(super) tap: Tap,
    pub(super) side: Side,
}

/// For each channel, at most one set-point on each side. `members` are the channels of each entity.
pub(super) fn aims(
    training: &Training,
    scope: &Scope<'_>,
    roles: &[Role],
    members: &[Vec<usize>],
) -> Vec<Vec<Aim>> {
    let rows = training.spread(0, COMPARED_ROWS);
    let is_number = |at: usize| scope.signals[at].kind == Kind::Measurement;
    let readings: Vec<usize> = (0..roles.len())
        .filter(|at| roles[*at] == Role::Sensor && is_number(*at) && !scope.declared[*at].is_input)
        .collect();
    // One that is a set-point only by its behaviour, such as a pump's speed, need not aim at anything.
    let is_setpoint = |at: &usize| {
        let said = scope.declared[*at].role;
        is_number(*at) && said.or_else(|| Role::named(scope.signals[*at])) == Some(Role::Setpoint)
    };
    let of_setpoint = |setpoint: usize| {
        let pairing = Pairing {
            training,
            scope,
            rows: &rows,
            setpoint,
        };
        let mates = members[scope.entities[setpoint]].iter().copied();
        let mut found = pairing.among(mates.filter(|at| readings.binary_search(at).is_ok()));
        if found.is_empty() {
            // A zone's set-point is not meant for the next zone, whose reading may be as near.
            let is_unclaimed = |at: &usize| !members[scope.entities[*at]].iter().any(is_setpoint);
            found = pairing.among(readings.iter().copied().filter(is_unclaimed));
            found.truncate(1);
        }
        let aims = found
            .into_iter()
            .flat_map(|reading| pairing.aims_at(reading));
        aims.collect::<Vec<_>>()
    };
    let setpoints = (0..roles.len()).into_par_iter().filter(is_setpoint);
    let found: Vec<(usize, Aim)> = setpoints.flat_map_iter(of_setpoint).collect();
    let mut aims = vec![Vec::<Aim>::new(); roles.len()];
    for (reading, aim) in found {
        if aims[reading].iter().all(|known| known.side != aim.side) {
            aims[reading].push(aim);
        }
    }
    aims
}

struct Pairing<'a> {
    training: &'a Training,
    scope: &'a Scope<'a>,
    rows: &'a [usize],
    setpoint: usize,
}

impl Pairing<'_> {
    /// How far a reading lies above the set-point in each compared row, in their unit.
    fn excesses(&self, reading: usize) -> impl Iterator<Item = f64> {
        let value = |at: usize, row: usize| {
            self.scope.channels[at].in_unit(self.training.tracks[at].values[row])
        };
        let rows = self.rows.iter();
        rows.map(move |row| value(reading, *row) - value(self.setpoint, *row))
    }

    /// Those of some readings that the set-point aims at, nearest first.
    fn among(&self, readings: impl Iterator<Item = usize>) -> Vec<usize> {
        let signals = &self.scope.signals;
        let deviation = |at: usize| self.scope.channels[at].deviation;
        let mut near: Vec<(f64, usize)> = readings
            .filter(|at| self.scope.may_join(self.setpoint, *at))
            .map(|at| (mean(self.excesses(at).map(f64::abs)), at))
            .filter(|(distance, at)| {
                *distance < FARTHEST * deviation(*at).max(deviation(self.setpoint))
            })
            .filter(|(_, at)| may_share_quantity(signals[*at], signals[self.setpoint]))
            .collect();
        let shared = |at: usize| shared_word_count(&signals[at].name, &signals[self.setpoint].name);
        let most_shared = near.iter().map(|(_, at)| shared(*at)).max();
        near.retain(|(_, at)| Some(shared(*at)) == most_shared);
        near.sort_by(|a, b| a.0.total_cmp(&b.0));
        let nearest = near.first().map_or(0.0, |(distance, _)| *distance);
        near.retain(|(distance, _)| *distance <= AS_NEAR * nearest);
        near.into_iter().map(|(_, at)| at).collect()
    }

    fn aims_at(&self, reading: usize) -> impl Iterator<Item = (usize, Aim)> {
        let above = mean(self.excesses(reading).map(|excess| excess.max(0.0)));
        let below = mean(self.excesses(reading).map(|excess| (-excess).max(0.0)));
        let named = Side::named(&self.scope.signals[self.setpoint].name);
        let only_side = named.or(if above > ONE_SIDED * below {
            Some(Side::Floor)
        } else if below > ONE_SIDED * above {
            Some(Side::Ceiling)
        } else {
            None
        });
        let channels = self.scope.channels;
        let (scale, offset) = channels[self.setpoint].scale_to(&channels[reading]);
        let sides = SIDES.into_iter();
        let sides = sides.filter(move |side| only_side.is_none_or(|only| only == *side));
        sides.map(move |side| {
            let aim = Aim {
                setpoint: self.setpoint,
                tap: Tap::of(self.setpoint).then(scale, offset),
                side,
            };
            (reading, aim)
        })
    }
}
