//! Taking a standing alarm as the new normal.
//!
//! If an `offset` explains a sensor's errors, its scale moves and every model stays. Otherwise the signal is watched
//! loosely until its `renewal` from the readings since the change. Either way the twin keeps a [`Change`], by which
//! `past` makes readings from before it fit the present models.

mod offset;
mod past;
mod renewal;

use gemelo_series::{Frame, Grid, History, Kind, Time};

use offset::Offset;
pub(crate) use past::Past;

use crate::data::Channel;
use crate::faults::{Departure, departures};
use crate::{Alarm, Change, FaultKind, LearnOptions, World, WorldError};

/// The rows before a change that are looked at: as many as a detector's baseline remembers.
const LEAD_ROWS: i64 = 400;

impl World {
    /// A twin to which what this alarm is about is normal. The history may be of any length, even empty.
    ///
    /// Of the options, only the library and the progress are used.
    ///
    /// # Errors
    /// If the alarm is a silence or a rule's, or the twin does not have its signal.
    pub fn accept(
        &self,
        history: &History,
        alarm: &Alarm,
        options: &LearnOptions<'_>,
    ) -> Result<Self, WorldError> {
        let blamed = self.schema.find(&alarm.signal)?;
        if alarm.kind == FaultKind::Silent {
            return Err(WorldError::Edit(format!(
                "a silence cannot be the new normal; remove `{}` if it is gone for good",
                alarm.signal
            )));
        }
        if alarm.kind == FaultKind::Rule {
            return Err(WorldError::Edit(
                "the alarm of a rule cannot be the new normal; change the rule".into(),
            ));
        }
        let mut world = self.clone();
        if self
            .design
            .changes
            .iter()
            .any(|change| is_acceptance_of(change, alarm))
        {
            return Ok(world);
        }
        let mut signals = vec![blamed];
        if alarm.kind == FaultKind::Process {
            signals.extend(
                alarm
                    .neighbours
                    .iter()
                    .filter_map(|name| self.schema.find(name).ok()),
            );
        }
        let frame = self.frame_around(history, alarm.start);
        if let Some(offset) = self.offset_behind(alarm, blamed, &frame) {
            world.shift(blamed, alarm.start, offset);
            return Ok(world.with_fusion(&self.fusion));
        }
        world.loosen(&signals, alarm.start, &frame);
        world.tolerate_evidence(alarm, blamed);
        for signal in signals {
            let signal = self.schema.signals[signal].name.clone();
            world.design.changes.push(Change::Loosened {
                signal,
                start: alarm.start,
            });
        }
        Ok(world.renewed(history, options)?.with_fusion(&self.fusion))
    }

    /// The rows of a history from shortly before a time on, which may be none.
    fn frame_around(&self, history: &History, start: Time) -> Frame {
        let from = start - self.schema.step * LEAD_ROWS;
        let none = Grid {
            rows: 0,
            ..self.grid
        };
        let grid = self.grid_of(history).map_or(none, |whole| {
            let first = whole.row_of(from).clamp(0, whole.rows as i64) as usize;
            Grid {
                start: whole.time(first),
                rows: whole.rows - first,
                ..whole
            }
        });
        self.schema.frame_on(
            history,
            grid.checked(self.schema.signals.len()).unwrap_or(none),
        )
    }

    fn offset_behind(&self, alarm: &Alarm, signal: usize, frame: &Frame) -> Option<Offset> {
        let may_be_offset = matches!(
            alarm.kind,
            FaultKind::Jump | FaultKind::Drift | FaultKind::Noise
        );
        if !may_be_offset || self.schema.signals[signal].kind != Kind::Measurement {
            return None;
        }
        let at = Channel::of_signal(&self.channels, signal).start;
        let departures: Vec<Departure> = departures(self, frame, &[at], alarm.start).remove(0);
        Offset::of(alarm, &departures, self.channels[at].deviation)
    }

    fn shift(
        &mut self,
        signal: usize,
        start: Time,
        Offset {
            size,
            settled,
            doubt,
        }: Offset,
    ) {
        let at = Channel::of_signal(&self.channels, signal).start;
        self.channels[at].shift(size);
        self.allow_for_offset(at, doubt);
        let signal = &mut self.schema.signals[signal];
        signal.low += size;
        signal.high += size;
        self.design.changes.push(Change::Shifted {
            signal: signal.name.clone(),
            start,
            settled,
            offset: size,
            doubt,
        });
    }

    /// Models that were learned across an accepted offset have learned its error too.
    pub(crate) fn allow_for_offsets(&mut self) {
        for change in self.design.changes.clone() {
            if let Change::Shifted {
                signal,
                start,
                doubt,
                ..
            } = change
                && start > self.grid.start
                && let Ok(signal) = self.schema.find(&signal)
                && let Some(at) = Channel::of_signal(&self.channels, signal).next()
            {
                self.allow_for_offset(at, doubt);
            }
        }
    }

    fn allow_for_offset(&mut self, at: usize, doubt: f32) {
        let doubt = doubt * self.models[at].watch.usual_error();
        for (user, model) in self.models.iter_mut().enumerate() {
            model.watch.allow_for_offset(user, at, doubt);
            model.digest = 0;
        }
    }
}

fn is_acceptance_of(change: &Change, alarm: &Alarm) -> bool {
    match change {
        Change::Shifted { signal, start, .. }
        | Change::Loosened { signal, start }
        | Change::Renewed { signal, start } => *signal == alarm.signal && *start == alarm.start,
        _ => false,
    }
}
