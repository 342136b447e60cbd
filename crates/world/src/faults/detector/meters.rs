//! Meters beside their expectation: a stop within a few rows, and a lasting loss or excess within days.

use gemelo_series::{Span, total_unit};

use super::Detector;
use super::state::is_setting;
use crate::World;
use crate::data::Calendar;
use crate::expectation::Stream;
use crate::faults::incidents::Origin;
use crate::faults::ledger::Ledger;
use crate::faults::meter::{Totals, is_at_rest};
use crate::faults::{Alarm, FaultKind, Tally};
use crate::model::Model;

/// A meter has stopped once it has rested for this many rows in which it should have run.
const STOP_ROWS: usize = 3;

pub(super) struct Meter<'a> {
    channel: usize,
    /// The expectation from which on it should be running, unless a controller may stop it as it likes.
    running: Option<f64>,
    expectation: Stream<'a>,
    /// The rows of the present rest, from the first in which it should have run; and how many were such rows.
    stop: Totals,
    missed_rows: usize,
    stop_symptom: Option<usize>,
    today: Totals,
    /// The sum of the conditions' novelty over today's rows.
    novelty: f32,
    /// None if its days say too little.
    ledger: Option<Ledger>,
    lasting_symptom: Option<usize>,
}

impl<'a> Meter<'a> {
    pub(super) fn all(world: &'a World) -> Vec<Self> {
        let meter = |(channel, model): (usize, &'a Model)| {
            let norms = model.watch.norms.meter.as_ref()?;
            Some(Self {
                channel,
                running: norms.running.filter(|_| !is_controlled(model, world)),
                expectation: Stream::of(&model.fill.expectation),
                stop: Totals::default(),
                missed_rows: 0,
                stop_symptom: None,
                today: Totals::default(),
                novelty: 0.0,
                ledger: norms
                    .scatter
                    .map(|scatter| Ledger::new(norms.usual, scatter)),
                lasting_symptom: None,
            })
        };
        world.models.iter().enumerate().filter_map(meter).collect()
    }
}

/// Whether commands and set-points have a say in what a meter counts.
fn is_controlled(model: &Model, world: &World) -> bool {
    /// Their share of the weights in its level.
    const SAY: f32 = 0.15;
    model
        .watch
        .level
        .share_of(|at| is_setting(world.models[at].response.role))
        > SAY
}

impl Detector<'_> {
    /// How much of the past a new detector should be given for the days that it takes to see a small loss. It is none for
    /// a twin that watches no meter's days.
    pub fn slowest_memory(world: &World) -> Span {
        /// A loss that matters shows in less than this.
        const DAYS: i64 = 12;
        let mut meters = world
            .models
            .iter()
            .filter_map(|model| model.watch.norms.meter.as_ref());
        if meters.any(|meter| meter.scatter.is_some()) {
            Span::DAY * DAYS
        } else {
            Span(0)
        }
    }

    /// Judges each meter's reading. That of one which seems to have stopped is withheld from the other tests.
    pub(super) fn watch_meters(&mut self, readings: &mut [f32], calendar: &Calendar, row: usize) {
        let date = calendar.date(row);
        let is_new_day = self.date.replace(date).is_some_and(|last| last != date);
        let mut meters = std::mem::take(&mut self.meters);
        let mut stopped = Vec::new();
        for meter in &mut meters {
            if is_new_day {
                self.close_day(meter);
            }
            let value = |at: usize| {
                if readings[at].is_nan() || self.states[at].symptom.is_some() {
                    self.recent.front().map_or(0.0, |last| last[at])
                } else {
                    readings[at]
                }
            };
            let channel = &self.world.channels[meter.channel];
            let expected = channel.unstandardise(meter.expectation.next(value, calendar, row));
            let kind = self.states[meter.channel]
                .symptom
                .map(|index| self.symptoms[index].kind());
            if kind == Some(FaultKind::Silent) {
                self.end_stop(meter);
                self.end_symptom(&mut meter.lasting_symptom);
                meter.ledger.iter_mut().for_each(Ledger::forget_runs);
            }
            if readings[meter.channel].is_nan() {
                continue;
            }
            let measured = channel.in_unit(readings[meter.channel]);
            self.watch_for_stop(meter, measured, expected);
            if meter.missed_rows > 0 && kind != Some(FaultKind::Silent) {
                stopped.push(meter.channel);
            }
            if meter.stop_symptom.is_none() && kind != Some(FaultKind::Stuck) {
                meter.today.add(measured, expected);
                meter.novelty += self.conditions.novelty();
            }
        }
        self.meters = meters;
        for at in stopped {
            self.states[at].withhold(&mut readings[at]);
        }
    }

    fn watch_for_stop(&mut self, meter: &mut Meter<'_>, measured: f64, expected: f64) {
        let Some(running) = meter.running else {
            return;
        };
        let channel = &self.world.channels[meter.channel];
        let by_level = channel.in_unit(self.states[meter.channel].expected);
        let should_run =
            expected.min(by_level) > running * f64::from(self.conditions.widening().whole);
        // A stop that has been found goes on through the night, when a rest says nothing either way.
        if !is_at_rest(measured, channel) || (!should_run && meter.stop_symptom.is_none()) {
            return self.end_stop(meter);
        }
        meter.stop.add(measured, expected);
        meter.missed_rows += usize::from(should_run);
        if meter.missed_rows >= STOP_ROWS {
            let index = *meter.stop_symptom.get_or_insert_with(|| {
                self.raise_meter(
                    meter.channel,
                    FaultKind::Stopped,
                    meter.stop,
                    self.world.schema.step * (meter.stop.rows - 1) as i64,
                )
            });
            self.count(index, meter.channel, meter.stop);
        }
    }

    fn end_stop(&mut self, meter: &mut Meter<'_>) {
        self.end_symptom(&mut meter.stop_symptom);
        meter.stop = Totals::default();
        meter.missed_rows = 0;
    }

    fn close_day(&mut self, meter: &mut Meter<'_>) {
        let day = std::mem::take(&mut meter.today);
        let novelty = std::mem::take(&mut meter.novelty) / day.rows as f32;
        let is_whole = self.world.rhythm.day.is_some_and(|rows| day.covers(rows));
        let Some(ledger) = meter.ledger.as_mut().filter(|_| is_whole) else {
            return;
        };
        ledger.push(day, novelty);
        match ledger.finding() {
            Some(run) => {
                let kind = if run.totals.measured > run.totals.expected {
                    FaultKind::Excess
                } else {
                    FaultKind::Shortfall
                };
                let index = *meter.lasting_symptom.get_or_insert_with(|| {
                    self.raise_meter(meter.channel, kind, run.totals, Span::DAY * run.days as i64)
                });
                self.count(index, meter.channel, run.totals);
            }
            None => self.end_symptom(&mut meter.lasting_symptom),
        }
    }

    /// A symptom that has lasted for a while. Its evidence is the mean over the `totals`' rows.
    fn raise_meter(&mut self, at: usize, kind: FaultKind, totals: Totals, lasted: Span) -> usize {
        let channel = &self.world.channels[at];
        let signal = &self.world.schema.signals[channel.signal];
        let mean = |total: f64| {
            self.world.value_of(channel.signal, &|_| {
                channel.standardise(total / totals.rows as f64)
            })
        };
        let alarm = Alarm {
            measured: Some(mean(totals.measured)),
            expected: mean(totals.expected),
            ..Alarm::on(signal, kind, self.time - lasted, self.time)
        };
        self.append(alarm, Origin::Ordinary)
    }

    /// Carries on a lasting loss or excess that an earlier detector has found, unless this one has its own.
    pub(super) fn resume_meter(&mut self, alarm: &Alarm, at: usize) -> Option<usize> {
        let tally = alarm.tally.as_ref()?;
        let (_, weight) = self.unit_of_totals(at);
        let place = self
            .meters
            .iter()
            .position(|meter| meter.channel == at && meter.lasting_symptom.is_none())?;
        let totals = Totals {
            measured: tally.measured / weight,
            expected: tally.expected / weight,
            rows: (self.time - alarm.start)
                .ratio(self.world.schema.step)
                .max(1.0) as usize,
        };
        self.meters[place].ledger.as_mut()?.resume(totals);
        let index = self.append(
            Alarm {
                end: None,
                ..alarm.clone()
            },
            Origin::Resumed,
        );

        self.meters[place].lasting_symptom = Some(index);
        Some(index)
    }

    /// The unit of a meter's totals, and what turns a sum of its rows into that.
    fn unit_of_totals(&self, at: usize) -> (Option<String>, f64) {
        let schema = &self.world.schema;
        let (unit, is_power) = total_unit(&schema.signals[self.world.channels[at].signal]);
        (
            unit,
            if is_power {
                schema.step.ratio(Span::HOUR)
            } else {
                1.0
            },
        )
    }

    fn count(&mut self, symptom: usize, at: usize, totals: Totals) {
        let (unit, weight) = self.unit_of_totals(at);
        self.symptoms[symptom].alarm.tally = Some(Tally {
            measured: weight * totals.measured,
            expected: weight * totals.expected,
            unit,
        });
    }
}
