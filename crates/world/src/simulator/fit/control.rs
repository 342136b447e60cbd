//! Fitting a reading that has set-points, where the controller's output is not logged, and the meters of that control.

use super::design::{Design, Target};
use super::linear::Linear;
use super::pairing::Aim;
use crate::data::{Channel, Timetable, Training};
use crate::numeric::{Gram, Lanes, Regressor, quantile, widened};
use crate::simulator::model::hold::{SIDES, direction, side_number};
use crate::simulator::model::{Bend, Cause, Draw, Hold, Response, Tap};

/// A reading is free while it keeps this many standard deviations away from its set-points.
const CLEARANCE: f32 = 0.15;
/// Its free response is fitted on those rows alone if they are this share of all, and this many.
const LEAST_FREE_SHARE: f32 = 0.15;
const FEWEST_FREE_ROWS: f32 = 150.0;
/// A controller that closes this share of the gap in one step holds its reading. A slower one only pushes it.
const LEAST_GAIN: f32 = 0.3;
/// A gain is judged on at least this many gaps that are well above the noise.
const FEWEST_GAPS: usize = 8;
/// The plant is first taken to manage this share of the gaps in one step. Training needs some that it does not manage.
const MANAGED_SHARE: f64 = 0.98;
/// A meter counts the effort on a side if that explains this share of what its routine and the other side leave.
const LEAST_DRAWN: f64 = 0.05;

/// Leaves out of a target the rows in which a controller may be at work, if enough others remain.
pub(super) fn keep_free_rows(
    target: &mut Target,
    setpoints: impl Iterator<Item = (Tap, gemelo_series::Side)>,
    training: &Training,
) {
    let mut scales = target.scales.clone();
    for (tap, side) in setpoints {
        let wanted = &training.tracks[tap.channel].values;
        for ((scale, value), wanted) in scales.iter_mut().zip(&target.values).zip(wanted) {
            if direction(side) * (value - (tap.scale * wanted + tap.offset)) < CLEARANCE {
                *scale = 0.0;
            }
        }
    }
    let [free, all] = [&scales, &target.scales].map(|scales| scales.iter().sum::<f32>());
    if free >= FEWEST_FREE_ROWS.max(LEAST_FREE_SHARE * all) {
        target.scales = scales;
    }
}

/// The holds that turn a free response into what was recorded, or none if the set-points act too slowly for that.
pub(super) fn holds(aims: &[Aim], free: &Linear, whole: &Target, training: &Training) -> Vec<Hold> {
    let responses = Design::new(&free.causes, whole, training).free_responses(&widened(&free.fit));
    let measured = |aim: &Aim| {
        let wanted = &training.tracks[aim.setpoint].values;
        let sign = direction(aim.side);
        let rows = (0..responses.len()).filter(|row| whole.scales[*row] > 0.0);
        let gap_and_push = |row: usize| {
            let setpoint = aim.tap.scale * wanted[row] + aim.tap.offset;
            [setpoint, whole.values[row]].map(|value| sign * (value - responses[row]))
        };
        let clear: Vec<[f32; 2]> = rows
            .map(gap_and_push)
            .filter(|[gap, _]| *gap > 2.0 * free.noise)
            .collect();
        // A median, since a plant that was off for some weeks still held its reading in the others.
        let mut shares: Vec<f32> = clear.iter().map(|[gap, push]| push / gap).collect();
        let mut gaps: Vec<f32> = clear.iter().map(|[gap, _]| *gap).collect();
        (clear.len() >= FEWEST_GAPS).then(|| Hold {
            setpoint: aim.tap,
            side: aim.side,
            gain: quantile(&mut shares, 0.5).clamp(0.0, 1.0),
            capacity: quantile(&mut gaps, MANAGED_SHARE),
        })
    };
    let measured: Vec<Option<Hold>> = aims.iter().map(measured).collect();
    let strongest = measured.iter().flatten();
    let Some(strongest) = strongest.max_by(|a, b| a.gain.total_cmp(&b.gain)) else {
        return Vec::new();
    };
    if strongest.gain < LEAST_GAIN {
        return Vec::new();
    }
    // A side that was never needed, as heating is not in summer, is taken to work like the other.
    let hold = |(aim, measured): (&Aim, &Option<Hold>)| {
        measured.unwrap_or(Hold {
            setpoint: aim.tap,
            side: aim.side,
            ..*strongest
        })
    };
    aims.iter().zip(&measured).map(hold).collect()
}

/// The ways in which a slow thermostat's valve might open as its reading falls short of a set-point: over a narrow or a
/// wide band, which begins at the set-point or before it.
pub(super) fn shortfalls(reading: usize, aim: &Aim) -> Vec<Cause> {
    const BANDS: [f32; 2] = [1.0, 3.0];
    const OPEN_AT_THE_SETPOINT: [f32; 2] = [0.0, 0.4];
    let cause = |band: f32, open: f32| {
        let scale = direction(aim.side) / band;
        Cause {
            tap: Tap::of(reading).then(scale, 0.0),
            bend: Bend::ShortOf(aim.tap.then(scale, open)),
            is_immediate: false,
        }
    };
    let of_band = |band: f32| OPEN_AT_THE_SETPOINT.map(|open| cause(band, open));
    BANDS.into_iter().flat_map(of_band).collect()
}

/// The effort that held all readings over a history, on each side, in the readings' unit.
pub(super) struct Demand {
    sides: [Vec<f32>; SIDES.len()],
    /// The efforts that it adds up, each weighted to that unit.
    parts: Vec<Draw>,
}

/// How a meter counts a demand.
pub(super) struct Count {
    pub(super) draws: Vec<Draw>,
    /// The meter's values without what it counts.
    pub(super) rest: Vec<f32>,
    /// The sum of its squared departures from its routine that remain.
    pub(super) error: f64,
}

impl Demand {
    pub(super) fn of<'a>(
        held: impl Iterator<Item = &'a Response>,
        channels: &[Channel],
        training: &Training,
    ) -> Self {
        let mut demand = Self {
            sides: SIDES.map(|_| vec![0.0; training.calendar.rows()]),
            parts: Vec::new(),
        };
        for response in held {
            let target = Target::of(response, training);
            let design = Design::new(&response.causes, &target, training);
            let free = design.free_responses(&widened(&response.fit));
            let weight = channels[target.channel].deviation as f32;
            for hold in &response.holds {
                let wanted = &training.tracks[hold.setpoint.channel].values;
                let sums = &mut demand.sides[side_number(hold.side)];
                for (row, sum) in sums.iter_mut().enumerate() {
                    let gap = hold.gap(Lanes::all(free[row]), Lanes::all(wanted[row])).0[0];
                    let push = hold.direction() * (target.values[row] - free[row]);
                    *sum += weight * push.min(gap).max(0.0);
                }
                demand.parts.push(Draw {
                    channel: target.channel,
                    side: hold.side,
                    weight,
                });
            }
        }
        demand
    }

    /// What a meter counts of the efforts, if anything. Only departures from the weekly
    /// routine count as evidence, since lights and computers keep the same hours as the heating.
    pub(super) fn counted_by(&self, meter: &Target, training: &Training) -> Option<Count> {
        if self.parts.is_empty() {
            return None;
        }
        let off_routine = |values: &Vec<f32>| {
            let mut departures = values.clone();
            if let Some(routine) = Timetable::of_means(values, &training.calendar) {
                for (value, hour) in departures.iter_mut().zip(&training.calendar.hours) {
                    *value -= routine.at(*hour);
                }
            }
            departures
        };
        let series = [&self.sides[0], &self.sides[1], &meter.values].map(off_routine);
        let columns = series.each_ref().map(|values| Regressor::level(values, 0));
        let sums = Gram::of(&columns, &meter.scales, 0..meter.scales.len());
        let error = |used: &[usize]| sums.error(&sums.ridge(used, 0.0));
        let both = sums.ridge_on_all(0.0);
        let is_drawn = |side: &usize| {
            both[1 + side] > 0.0 && error(&[0, 1]) < (1.0 - LEAST_DRAWN) * error(&[1 - side])
        };
        let drawn: Vec<usize> = (0..SIDES.len()).filter(is_drawn).collect();
        let rates = sums.ridge(&drawn, 0.0);
        let mut rest = meter.values.clone();
        for &side in &drawn {
            for (value, effort) in rest.iter_mut().zip(&self.sides[side]) {
                *value -= rates[1 + side] as f32 * effort;
            }
        }
        let parts = self.parts.iter();
        let parts = parts.filter(|part| drawn.contains(&side_number(part.side)));
        let draw = |part: &Draw| Draw {
            weight: part.weight * rates[1 + side_number(part.side)] as f32,
            ..*part
        };
        (!drawn.is_empty()).then(|| Count {
            draws: parts.map(draw).collect(),
            rest,
            error: sums.error(&rates),
        })
    }
}
