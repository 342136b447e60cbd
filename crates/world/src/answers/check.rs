//! Is something broken, and which one?

use std::collections::BTreeSet;

use gemelo_series::{History, Kind, Period, Time, listed};

use crate::data::Channel;
use crate::{Alarm, Assessment, Detector, FalseAlarms, FaultKind, Rule, World, WorldError};

/// What a history's check found.
#[derive(Clone, Debug)]
pub struct Check {
    /// The alarms, in the order in which they were raised.
    pub alarms: Vec<Alarm>,
    /// The time of each row.
    pub times: Vec<Time>,
    /// The assessment of each row, which used no later one.
    pub verdicts: Vec<Assessment>,
    /// What was assumed about the history.
    pub notes: Vec<String>,
}

impl World {
    /// Runs a [`Detector`] over a history.
    ///
    /// # Errors
    /// If the history has none of the twin's signals, or is too large.
    pub fn check(&self, history: &History, tolerated: FalseAlarms) -> Result<Check, WorldError> {
        self.check_with_rules(history, tolerated, &[])
    }

    /// The same, with the alarms of the owner's rules among the others.
    ///
    /// # Errors
    /// Also if the twin lacks a signal of a rule.
    pub fn check_with_rules(
        &self,
        history: &History,
        tolerated: FalseAlarms,
        rules: &[Rule],
    ) -> Result<Check, WorldError> {
        let mut detector = Detector::new(self, tolerated);
        rules.iter().try_for_each(|rule| detector.add_rule(rule))?;
        let mut frame = self.frame(history)?;
        let mut unfamiliar = BTreeSet::new();
        let mut unfamiliar_rows = 0;
        let verdicts = detector.push_and(&frame, |detector, _| {
            if let Some(signal) = detector.unfamiliar() {
                unfamiliar.insert(signal);
                unfamiliar_rows += 1;
            }
        });
        if unfamiliar_rows > 0 {
            frame.notes.push(format!("watching less closely for {} in all, while these lay beyond what the twin has seen: {}", (self.schema.step * unfamiliar_rows).roughly(), listed(unfamiliar)));
        }
        frame
            .notes
            .extend(rules.iter().flat_map(|rule| rule.doubts(&self.schema)));
        let times = frame.grid.times();
        Ok(Check {
            alarms: detector.alarms().to_vec(),
            times,
            verdicts,
            notes: frame.notes,
        })
    }

    /// A history without the readings that these alarms cast doubt on: a broken sensor's own, and for a change in the
    /// process those of its entity.
    pub fn without_faults<'a>(
        &self,
        history: &History,
        alarms: impl IntoIterator<Item = &'a Alarm>,
    ) -> History {
        let given = history;
        let mut history = history.clone();
        let alarms: Vec<&Alarm> = alarms
            .into_iter()
            .filter(|alarm| alarm.kind.spoils_readings())
            .collect();
        for series in &mut history.series {
            let Ok(signal) = self
                .schema
                .find_series(series, given)
                .map(|at| &self.schema.signals[at])
            else {
                continue;
            };
            let is_about = |alarm: &&&Alarm| {
                alarm.signal == signal.name
                    || alarm.involved.contains(&signal.name)
                    || (alarm.kind == FaultKind::Process && alarm.entity == signal.entity)
            };
            // A row holds the readings of the step before it.
            let period = |(start, end): (Time, Option<Time>)| Period {
                start: start - self.schema.step + gemelo_series::Span(1),
                end: end.unwrap_or(Time(i64::MAX)),
            };
            let spells = alarms
                .iter()
                .filter(is_about)
                .flat_map(|alarm| alarm.spells());
            let periods: Vec<Period> = spells.map(period).collect();
            series.blank(&periods);
            series.withheld.extend(periods);
        }
        history
    }

    /// A signal's value from those of its channels in standard deviations: degrees for an angle, else its first channel's.
    pub(crate) fn value_of(&self, signal: usize, value: &dyn Fn(usize) -> f32) -> f64 {
        let first_channel = Channel::of_signal(&self.channels, signal).start;
        let plain = |at: usize| self.channels[at].in_unit(value(at));
        let value = match self.schema.signals[signal].kind {
            Kind::Angle => plain(first_channel)
                .atan2(plain(first_channel + 1))
                .to_degrees()
                .rem_euclid(360.0),
            _ => plain(first_channel),
        };
        let shift = 10f64.powi(
            4 - self.channels[first_channel]
                .deviation
                .log10()
                .ceil()
                .min(4.0) as i32,
        );
        (value * shift).round() / shift + 0.0
    }
}
