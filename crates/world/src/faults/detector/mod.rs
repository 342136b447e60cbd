//! The detector: one row in, a verdict out. It serves files and live readings alike.

mod blame;
mod conditions;
mod departure;
mod end;
mod evidence;
mod extent;
mod leeway;
mod measure;
mod meters;
mod raise;
mod resume;
mod rounding;
mod rules;
mod state;
mod stuck;
mod succession;

use std::borrow::Cow;
use std::collections::VecDeque;

use gemelo_series::{Frame, Span, Time};

use conditions::Conditions;
pub(crate) use departure::{Departure, departures};
use leeway::Leeway;
use meters::Meter;
use rules::{Guard, Repertoire};
use state::{Group, State};

use super::alarm::{Alarm, FaultKind};
use super::gauge::{BASELINE_ROWS, TESTS};
use super::incidents::{Incidents, Origin, RECURRENCE, Reading, Symptom};
use super::limit::{FalseAlarms, Limit};
use super::watch::Watch;
use crate::World;

/// The rows that are kept, newest first.
const RECENT: usize = 6;
/// A statistic below this share of its limit is calm.
const CALM: f32 = 0.85;
/// From this share of a limit on, an entity counts as unusual and a channel can be blamed.
const UNUSUAL: f32 = 0.7;
/// A setting has been changed if it moves by this many standard deviations in a row.
const SETTING_CHANGED: f32 = 0.3;

/// What the detector makes of one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Assessment {
    /// How unusual the row is: 0 for an ordinary row, and 1 where a statistic reaches its limit.
    pub score: f32,
    /// Whether any alarm stands.
    pub is_alarm: bool,
}

/// Checks a system one row at a time, using only the past.
pub struct Detector<'a> {
    world: &'a World,
    /// The twin's, but for those that are solved anew for rounded readings.
    watches: Vec<Cow<'a, Watch>>,
    entities: Vec<usize>,
    /// For each channel, the channels whose watches read it.
    dependents: Vec<Vec<Dependent>>,
    states: Vec<State>,
    /// The last rows, with estimates in place of what was missing or not trusted; and their waves.
    recent: VecDeque<Vec<f32>>,
    waves: VecDeque<Vec<f32>>,
    /// Each channel's mean over the time that the baselines remember.
    usual: Vec<f32>,
    rows_per_alarm: f64,
    groups: Vec<Group>,
    meters: Vec<Meter<'a>>,
    guards: Vec<Guard>,
    repertoires: Vec<Repertoire>,
    conditions: Conditions,
    symptoms: Vec<Symptom>,
    incidents: Incidents,
    /// The local day of the last row.
    date: Option<i32>,
    rows: usize,
    time: Time,
}

struct Dependent {
    channel: usize,
    /// The squares of its quick and its level weights on the channel.
    weights: [f32; 2],
}

impl<'a> Detector<'a> {
    /// How long after its end an alarm may return, unless its rows are longer than a day.
    pub const LONGEST_PAUSE: Span = RECURRENCE;

    /// A detector that has seen no rows.
    pub fn new(world: &'a World, tolerated: FalseAlarms) -> Self {
        let watches: Vec<_> = world
            .models
            .iter()
            .map(|model| Cow::Borrowed(&model.watch))
            .collect();
        let entities = world.entity_numbers();
        // Half of the tolerated alarms go to the channels' tests, and half to the entities'.
        let rows = 2.0 * tolerated.0.ratio(world.schema.step) * TESTS as f64;
        let rows_per_alarm = rows * watches.len() as f64;
        let mut groups = vec![
            Group {
                limits: [f32::MAX; TESTS],
                ..Group::default()
            };
            world.entities.len()
        ];
        let mut dependents: Vec<Vec<Dependent>> = watches.iter().map(|_| Vec::new()).collect();
        for (at, watch) in watches.iter().enumerate() {
            groups[entities[at]].learned = watch.entity_limits;
            groups[entities[at]].limits = watch
                .entity_limits
                .map(|limit| limit.once_in(rows * world.entities.len() as f64));
            for (kind, relation) in [&watch.quick, &watch.level].into_iter().enumerate() {
                for ((other, _), weight) in relation
                    .inputs
                    .iter()
                    .zip(&relation.weights[1..])
                    .filter(|((other, _), _)| *other != at)
                {
                    if dependents[*other]
                        .last()
                        .is_none_or(|last| last.channel != at)
                    {
                        dependents[*other].push(Dependent {
                            channel: at,
                            weights: [0.0; 2],
                        });
                    }
                    if let Some(last) = dependents[*other].last_mut() {
                        last.weights[kind] += weight * weight;
                    }
                }
            }
        }
        let room = leeway::seasonal_room(world, tolerated);
        let states = (0..watches.len())
            .map(|at| State::of(world, at, rows_per_alarm, room))
            .collect();
        let usual = vec![0.0; watches.len()];
        let recent = VecDeque::new();
        let waves = VecDeque::new();
        Self {
            world,
            watches,
            entities,
            dependents,
            states,
            recent,
            waves,
            usual,
            rows_per_alarm,
            groups,
            meters: Meter::all(world),
            guards: Vec::new(),
            repertoires: Repertoire::all(world),
            conditions: Conditions::new(world),
            symptoms: Vec::new(),
            incidents: Incidents::new(world.schema.step),
            date: None,
            rows: 0,
            time: Time(0),
        }
    }

    /// Every alarm so far, in the order in which they were raised.
    pub fn alarms(&self) -> &[Alarm] {
        &self.incidents.alarms
    }

    /// Whether the alarm at this index of [`Detector::alarms`] has ended, and can no longer return.
    pub fn is_final(&self, index: usize) -> bool {
        self.incidents.is_final(index)
    }

    /// The outside signal that lies so far beyond what the twin has seen that it is watching less closely, if one does.
    pub fn unfamiliar(&self) -> Option<&'a str> {
        let channel = &self.world.channels[self.conditions.unfamiliar()?];
        Some(&self.world.schema.signals[channel.signal].name)
    }

    /// What a signal should have read in the last row, unless the twin has no model of it.
    pub fn expected(&self, signal: &str) -> Option<f64> {
        let signal = self
            .world
            .schema
            .find(signal)
            .ok()
            .filter(|at| self.world.schema.signals[*at].channels() > 0)?;
        Some(
            self.world
                .value_of(signal, &|channel| self.states[channel].expected),
        )
    }

    /// Takes the next rows, laid out by the twin's schema, and gives a verdict on each. A frame may be a single row.
    pub fn push(&mut self, frame: &Frame) -> Vec<Assessment> {
        self.push_and(frame, |_, _| {})
    }

    /// The same, with a look at the detector after each row.
    pub(crate) fn push_and(
        &mut self,
        frame: &Frame,
        mut look: impl FnMut(&Self, usize),
    ) -> Vec<Assessment> {
        let world = self.world;
        let calendar = world.rhythm.calendar(frame.grid);
        let columns: Vec<_> = world
            .channels
            .iter()
            .map(|channel| world.as_read_today(channel, frame))
            .collect();
        let pasts = world
            .channels
            .iter()
            .map(|channel| world.past_of(channel.signal))
            .enumerate();
        let pasts: Vec<_> = pasts.filter(|(_, past)| !past.is_empty()).collect();
        let pinned = world.pinned();
        let verdict = |row: usize| {
            self.time = frame.grid.time(row);
            // What is known to be broken down is no news.
            let reading = |at: usize| {
                if pinned[at].is_some() {
                    f32::NAN
                } else {
                    world.channels[at].standardise(columns[at][row])
                }
            };
            let mut readings: Vec<f32> = (0..columns.len()).map(reading).collect();
            for (at, past) in &pasts {
                self.set_outdated(*at, past.is_outdated(self.time), &mut readings[*at]);
            }
            self.apply_rules(frame, row);
            self.watch_repertoires(frame, row);
            self.allow_for_rounding(|at| columns[at][row]);
            self.watch_meters(&mut readings, &calendar, row);
            let verdict = self.step(
                readings,
                calendar.waves.iter().map(|wave| wave[row]).collect(),
            );
            look(self, row);
            verdict
        };
        (0..frame.grid.rows).map(verdict).collect()
    }

    /// The standing symptoms whose sensors read wrong in the last row.
    pub(crate) fn symptoms_of_wrong_readings(&self) -> impl Iterator<Item = usize> {
        self.states
            .iter()
            .filter(|state| state.missing == 0)
            .filter_map(|state| {
                let is_frozen = |index: usize| {
                    self.symptoms[index].alarm.kind == FaultKind::Stuck && state.repeats > 1
                };
                state
                    .symptom
                    .filter(|index| state.extent.is_wrong || is_frozen(*index))
            })
    }

    /// For each symptom so far that is of a broken sensor: its number, itself, and the place of its alarm.
    pub(crate) fn broken_sensors(&self) -> impl Iterator<Item = (usize, &Alarm, usize)> {
        let all = self.symptoms.iter().zip(&self.incidents.owners).enumerate();
        all.filter(|(_, (symptom, owner))| {
            symptom.kind().is_broken_sensor() && self.alarms()[**owner].kind.is_broken_sensor()
        })
        .map(|(index, (symptom, owner))| (index, &symptom.alarm, *owner))
    }

    fn append(&mut self, alarm: Alarm, origin: Origin) -> usize {
        let channel = self.channels_named(&alarm.signal).next();
        let reading = channel.map_or(Reading::Witnessed, |at| self.reading_of(at));
        self.symptoms.push(Symptom {
            alarm,
            channel,
            origin,
            reading,
        });
        self.symptoms.len() - 1
    }

    /// Ends the symptom at this place, if there is one.
    fn end_symptom(&mut self, symptom: &mut Option<usize>) {
        if let Some(index) = symptom.take() {
            self.symptoms[index].alarm.end = Some(self.time);
        }
    }

    fn follow_symptoms(&mut self) {
        let are_related =
            |a: usize, b: usize| are_related(&self.entities, &self.dependents, [a, b]);
        self.incidents
            .follow(&self.symptoms, self.time, are_related);
    }

    /// Brings the limits into line with the last row's conditions and with the days before, and notes changed settings.
    fn take_in_conditions(&mut self) {
        let before = self.conditions.widening();
        self.conditions.push(&self.recent[0]);
        let widening = self.conditions.widening();
        let day = self
            .world
            .rhythm
            .day
            .filter(|day| self.rows.is_multiple_of(Leeway::block_rows(*day)));
        for group in &mut self.groups {
            group.rows_since_setting += 1;
        }
        for (at, state) in self.states.iter_mut().enumerate() {
            if let Some(day) = day {
                state.leeway.close_block(day);
            }
            if day.is_some() || widening != before {
                state.limits = state.leeway.limits(widening);
            }
            if state.is_setting && (self.recent[0][at] - self.recent[1][at]).abs() > SETTING_CHANGED
            {
                self.groups[self.entities[at]].rows_since_setting = 0;
            }
        }
    }

    fn step(&mut self, readings: Vec<f32>, waves: Vec<f32>) -> Assessment {
        self.complete(&readings, waves);
        self.take_in_conditions();
        let mut sums = vec![[0.0; TESTS]; self.groups.len()];
        let mut score = 0.0f32;
        for (at, reading) in readings.iter().enumerate() {
            let statistics = self.measure(at, *reading);
            let entity = self.entities[at];
            let state = &mut self.states[at];
            score = score.max(excess(&statistics, &state.limits, &self.watches[at].limits));
            state.leeway.push(
                &statistics,
                state.symptom.or(self.groups[entity].symptom).is_some(),
            );
            let counted = match state.symptom {
                Some(_) => [f32::NAN; TESTS],
                None => state.leeway.discounted(&statistics, &state.limits),
            };
            self.watches[at].add_to_entity(&mut sums[entity], &counted);
        }
        for (group, sums) in self.groups.iter_mut().zip(sums) {
            group.ratio = sums
                .iter()
                .zip(group.limits)
                .map(|(sum, limit)| sum.sqrt() / limit)
                .fold(0.0, f32::max);
            score = score.max(excess(&sums.map(f32::sqrt), &group.limits, &group.learned));
            group.unusual = if group.ratio > UNUSUAL {
                group.unusual + 1
            } else {
                0
            };
        }
        self.end_overtaken_alarms();
        self.end_alarms();
        self.raise_alarms();
        self.raise_leaps();
        self.follow_symptoms();
        self.rows += 1;
        let rate = (self.rows as f32).min(BASELINE_ROWS).recip();
        self.usual
            .iter_mut()
            .zip(&self.recent[0])
            .for_each(|(usual, value)| *usual += rate * (value - *usual));
        Assessment {
            score,
            is_alarm: self.incidents.any_stands(),
        }
    }
}

/// Whether two channels are of one entity, or one is expected from the other.
fn are_related(entities: &[usize], dependents: &[Vec<Dependent>], [a, b]: [usize; 2]) -> bool {
    let uses = |user: usize, other: usize| {
        dependents[other]
            .iter()
            .any(|dependent| dependent.channel == user)
    };
    entities[a] == entities[b] || uses(a, b) || uses(b, a)
}

/// How far the most unusual statistic has come on the way from its usual peak to its limit.
fn excess(statistics: &[f32; TESTS], limits: &[f32; TESTS], learned: &[Limit; TESTS]) -> f32 {
    (0..TESTS)
        .map(|test| {
            (statistics[test] - learned[test].usual()) / (limits[test] - learned[test].usual())
        })
        .fold(0.0, f32::max)
}
