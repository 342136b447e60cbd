//! From symptoms to incidents: one event is one alarm, however many signals it touches and however often it returns.

use gemelo_series::{Period, Span, Time};

use super::{Alarm, FaultKind, Tally};

/// What returns within this time is the same incident: a day, and the hours by which a daily event wanders.
const RETURN: Span = Span(26 * Span::HOUR.0);
/// The owner wants to hear of each time that a rule holds, unless a reading only hovers at its limit.
const RETURN_OF_A_RULE: Span = Span::HOUR;
/// Either is at least this many rows.
const RETURN_ROWS: i64 = 6;
/// What returns at the same hour, or has returned before, is the same incident for this long. It may skip dull days.
pub(super) const RECURRENCE: Span = Span(7 * Span::DAY.0);
/// Times of day that differ by no more than this are the same hour.
const SAME_HOUR: Span = Span(2 * Span::HOUR.0);

/// Symptoms that begin within this many rows of each other have one cause.
const TOGETHER_ROWS: i64 = 6;

/// One test's finding on one signal or entity, from when it is made until it no longer holds.
pub(super) struct Symptom {
    pub(super) alarm: Alarm,
    /// The first channel of its signal, if it has any.
    pub(super) channel: Option<usize>,
    pub(super) origin: Origin,
    pub(super) reading: Reading,
}

/// What an odd reading of a signal most likely means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// The sensor is wrong, since others contradict it.
    Witnessed,
    /// It is true. Either it mostly follows commands, which a valve or a fan may not obey, or nothing else tells of it.
    Unwitnessed,
    /// A meter counts what is really used or made.
    Metered,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// It belongs to an incident that is known, if one fits.
    Ordinary,
    /// The same, but it came as a gross jump, which an upset elsewhere does not explain.
    Sudden,
    /// It is plainly its own sensor's, and belongs to another signal's incident only if the two began together.
    Distinct,
    /// It goes far beyond what is known, so it is an incident of its own.
    SecondFault,
    /// An earlier detector raised it, and its kind stays.
    Resumed,
}

impl Symptom {
    /// The kind that the owner is told.
    pub(super) fn kind(&self) -> FaultKind {
        let kind = self.alarm.kind;
        let is_offset = matches!(kind, FaultKind::Jump | FaultKind::Drift);
        match self.reading {
            Reading::Metered if is_offset || kind == FaultKind::Noise => {
                if self.alarm.is_high() {
                    FaultKind::Excess
                } else {
                    FaultKind::Shortfall
                }
            }
            Reading::Unwitnessed
                if is_offset && matches!(self.origin, Origin::Ordinary | Origin::Sudden) =>
            {
                FaultKind::Process
            }
            _ => kind,
        }
    }
}

pub(super) struct Incidents {
    step: Span,
    pub(super) alarms: Vec<Alarm>,
    /// For each symptom so far, its place in `alarms`.
    pub(super) owners: Vec<usize>,
    /// The incidents that stand or may still return, oldest first.
    open: Vec<Open>,
}

struct Open {
    /// Its place in `alarms`.
    index: usize,
    /// The symptom that says what kind it is.
    lead: usize,
    /// The latest symptom on each signal that it has touched, and any earlier one that still stands.
    symptoms: Vec<usize>,
    /// The totals of the symptoms that it has dropped: measured and expected.
    settled: [f64; 2],
}

impl Incidents {
    pub(super) fn new(step: Span) -> Self {
        Self {
            step,
            alarms: Vec::new(),
            owners: Vec::new(),
            open: Vec::new(),
        }
    }

    pub(super) fn is_final(&self, index: usize) -> bool {
        index < self.alarms.len() && self.open.iter().all(|open| open.index != index)
    }

    pub(super) fn any_stands(&self) -> bool {
        self.open
            .iter()
            .any(|open| self.alarms[open.index].end.is_none())
    }

    /// Takes in new symptoms, and what has become of the others. `are_related` is about two channels.
    pub(super) fn follow(
        &mut self,
        symptoms: &[Symptom],
        now: Time,
        are_related: impl Fn(usize, usize) -> bool,
    ) {
        for new in self.owners.len()..symptoms.len() {
            let symptom = &symptoms[new];
            let is_return = |open: &Open| self.is_return(open, symptom, symptoms);
            let is_spread = |open: &Open| self.is_spread(open, symptom, symptoms, &are_related);
            let known = self
                .open
                .iter()
                .rposition(is_return)
                .or_else(|| self.open.iter().rposition(is_spread));
            match known.filter(|_| {
                matches!(
                    symptom.origin,
                    Origin::Ordinary | Origin::Sudden | Origin::Distinct
                )
            }) {
                Some(place) => self.join(place, new, symptoms),
                None => self.begin(new, symptom),
            }
        }
        for open in &self.open {
            open.describe(&mut self.alarms[open.index], symptoms);
        }
        let longest = RECURRENCE.max(self.step * RETURN_ROWS);
        self.open.retain(|open| {
            self.alarms[open.index]
                .end
                .is_none_or(|end| now - end <= longest)
        });
    }

    fn begin(&mut self, new: usize, symptom: &Symptom) {
        let index = self.alarms.len();
        self.alarms.push(symptom.alarm.clone());
        self.owners.push(index);
        self.open.push(Open {
            index,
            lead: new,
            symptoms: vec![new],
            settled: [0.0; 2],
        });
    }

    fn join(&mut self, place: usize, new: usize, symptoms: &[Symptom]) {
        let open = &mut self.open[place];
        let alarm = &mut self.alarms[open.index];
        let added = &symptoms[new].alarm;
        self.owners.push(open.index);
        if let Some(end) = alarm.end.take().filter(|end| *end < added.start) {
            alarm.note_return(Period {
                start: end,
                end: added.start,
            });
        }
        if added.signal != alarm.signal && !alarm.involved.contains(&added.signal) {
            alarm.involved.push(added.signal.clone());
        }
        // A meter's totals, or a reading that has frozen, say more than one odd reading does. Of silences, the latest
        // says who is silent.
        let says_more = added.tally.is_some() && symptoms[open.lead].alarm.tally.is_none()
            || matches!(added.kind, FaultKind::Stuck | FaultKind::Silent);
        if added.signal == alarm.signal && says_more {
            open.lead = new;
        }
        let is_replaced = |old: &mut usize| {
            let old = &symptoms[*old].alarm;
            old.signal == added.signal && old.end.is_some()
        };
        for old in open.symptoms.extract_if(.., is_replaced) {
            if let Some(tally) = symptoms[old]
                .alarm
                .tally
                .as_ref()
                .filter(|_| added.signal == alarm.signal)
            {
                open.settled[0] += tally.measured;
                open.settled[1] += tally.expected;
            }
        }
        open.symptoms.push(new);
    }

    /// Whether a symptom is one that an incident has shown before, and not long ago.
    fn is_return(&self, open: &Open, new: &Symptom, symptoms: &[Symptom]) -> bool {
        let alarm = &self.alarms[open.index];
        // A stop and a lasting loss each have a tally of their own, and are never hidden under another signal's name.
        let is_other_tally = alarm.tally.is_some()
            && (alarm.kind == FaultKind::Stopped) != (new.alarm.kind == FaultKind::Stopped);
        if new.alarm.tally.is_some() && (is_other_tally || alarm.signal != new.alarm.signal) {
            return false;
        }
        let has_returned = alarm.returns > 0;
        let mut earlier = open.symptoms.iter().map(|at| &symptoms[*at]);
        earlier.any(|old| {
            let is_soon = |end: Time| {
                new.alarm.start - end <= self.patience(&old.alarm, &new.alarm, has_returned)
            };
            // A signal has one standing alarm.
            let is_standing = old.alarm.end.is_none()
                && old.alarm.signal == new.alarm.signal
                && old.kind().contradicts_the_twin()
                && new.kind().contradicts_the_twin();
            is_standing || are_alike(old, new) && old.alarm.end.is_none_or(is_soon)
        })
    }

    /// The time after the end of a symptom within which one like it is its return.
    fn patience(&self, old: &Alarm, new: &Alarm, has_returned: bool) -> Span {
        let apart = (new.start - old.start).0.rem_euclid(Span::DAY.0);
        let is_same_hour = self.step < SAME_HOUR && apart.min(Span::DAY.0 - apart) <= SAME_HOUR.0;
        let was_brief = old.end.is_some_and(|end| end - old.start < Span::DAY);
        let patience = match new.kind {
            FaultKind::Rule => RETURN_OF_A_RULE,
            FaultKind::Stopped => RETURN,
            _ if was_brief && (has_returned || is_same_hour) => RECURRENCE,
            _ => RETURN,
        };
        patience.max(self.step * RETURN_ROWS)
    }

    /// Whether a symptom is what an incident's cause does to a related signal.
    fn is_spread(
        &self,
        open: &Open,
        new: &Symptom,
        symptoms: &[Symptom],
        are_related: impl Fn(usize, usize) -> bool,
    ) -> bool {
        let mut earlier = open.symptoms.iter().map(|at| &symptoms[*at]);
        earlier.any(|old| {
            let (Some(first), Some(second)) = (old.channel, new.channel) else {
                return false;
            };
            let kinds = [old.kind(), new.kind()];
            let stands = old.alarm.end.is_none();
            let began_together =
                (new.alarm.start - old.alarm.start).0.abs() <= (self.step * TOGETHER_ROWS).0;
            // A sensor that seems to break later is news, unless the process is known to be upset.
            let is_upset = self.alarms[open.index].kind == FaultKind::Process
                && new.origin == Origin::Ordinary;
            let is_consequence =
                began_together || stands && (is_upset || !new.kind().is_broken_sensor());
            kinds.iter().all(|kind| kind.contradicts_the_twin())
                && (new.alarm.tally.is_none() || began_together && kinds == [FaultKind::Stopped; 2])
                && is_consequence
                && are_related(first, second)
        })
    }
}

/// Whether two symptoms could be one fault at different times.
fn are_alike(old: &Symptom, new: &Symptom) -> bool {
    let kinds = [old.kind(), new.kind()];
    let (old, new) = (&old.alarm, &new.alarm);
    match kinds {
        [FaultKind::Process, FaultKind::Process]
        | [FaultKind::Unprecedented, FaultKind::Unprecedented] => old.entity == new.entity,
        _ if old.signal != new.signal || old.rule != new.rule => false,
        [
            FaultKind::Silent | FaultKind::Stuck | FaultKind::Unprecedented,
            _,
        ]
        | [
            _,
            FaultKind::Silent | FaultKind::Stuck | FaultKind::Unprecedented,
        ] => kinds[0] == kinds[1],
        [FaultKind::Noise | FaultKind::Rule, _] => true,
        _ => old.is_high() == new.is_high(),
    }
}

impl Open {
    /// Brings its alarm up to date. Its signal, its start and its first evidence never change.
    fn describe(&self, alarm: &mut Alarm, symptoms: &[Symptom]) {
        if alarm.end.is_some() {
            return;
        }
        let own = || self.symptoms.iter().map(|at| &symptoms[*at].alarm);
        let lead = &symptoms[self.lead];
        alarm.kind = lead.kind();
        let mut neighbours = &lead.alarm.neighbours;
        // No one sensor is to blame for what goes on after it has been set aside.
        if !alarm.involved.is_empty()
            && matches!(
                alarm.kind,
                FaultKind::Jump | FaultKind::Drift | FaultKind::Noise
            )
        {
            alarm.kind = FaultKind::Process;
        }
        if alarm.kind != lead.alarm.kind {
            neighbours = &alarm.involved;
        }
        if alarm.neighbours != *neighbours {
            alarm.neighbours = neighbours.clone();
        }
        if let Some(Tally { unit, .. }) = &lead.alarm.tally {
            let tallies = || {
                own()
                    .filter(|own| own.signal == lead.alarm.signal)
                    .filter_map(|own| own.tally.as_ref())
            };
            alarm.tally = Some(Tally {
                measured: self.settled[0] + tallies().map(|tally| tally.measured).sum::<f64>(),
                expected: self.settled[1] + tallies().map(|tally| tally.expected).sum::<f64>(),
                unit: unit.clone(),
            });
        }
        if own().all(|own| own.end.is_some()) {
            alarm.end = own().filter_map(|own| own.end).max();
        }
    }
}
