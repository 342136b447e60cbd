//! What would those broken sensors have read?

use std::collections::{BTreeSet, HashMap};

use gemelo_series::{Frame, History, Kind, Progress};

use crate::{Alarm, Detector, Estimates, FalseAlarms, Form, World, WorldError};

/// A filled history in which the readings of broken sensors are estimates too.
#[derive(Clone, Debug)]
pub struct Repair {
    /// The same rows as [`World::fill`] gives.
    pub estimates: Estimates,
    /// The faults whose readings were replaced.
    pub faults: Vec<Alarm>,
}

impl World {
    /// [`World::fill`], with estimates in place of what broken sensors read.
    ///
    /// A fault is replaced from its start to its last wrong reading, not for as long as its alarm took to end. The live
    /// form knows neither in time, so it replaces each reading that is wrong while the alarm stands.
    ///
    /// # Errors
    /// If the history has none of the twin's signals, or is too large.
    pub fn repair(
        &self,
        history: &History,
        form: Form,
        progress: &Progress,
    ) -> Result<Repair, WorldError> {
        let mut frame = self.frame(history)?;
        let mut detector = Detector::new(self, FalseAlarms::default());
        let mut wrong_rows: HashMap<usize, Vec<usize>> = HashMap::new();
        detector.push_and(&frame, |detector, row| {
            for symptom in detector.symptoms_of_wrong_readings() {
                wrong_rows.entry(symptom).or_default().push(row);
            }
        });
        let mut repaired = BTreeSet::new();
        for (symptom, alarm, incident) in detector.broken_sensors() {
            let mut rows = wrong_rows.remove(&symptom).unwrap_or_default();
            if form == Form::Whole {
                let first = frame.grid.row_of(alarm.start).max(0) as usize;
                let raised = frame.grid.row_of(alarm.raised) as usize;
                rows = (first..=rows.last().copied().unwrap_or(raised)).collect();
            }
            self.blank(&mut frame, self.schema.find(&alarm.signal)?, &rows);
            repaired.insert(incident);
        }
        let faults = repaired
            .into_iter()
            .map(|index| detector.alarms()[index].clone())
            .collect();
        Ok(Repair {
            estimates: self.fill_frame(&frame, form, progress),
            faults,
        })
    }

    fn blank(&self, frame: &mut Frame, signal: usize, rows: &[usize]) {
        let column = &mut frame.columns[signal];
        // What a meter counted in the next row is reckoned from this row's total.
        let reach = if self.schema.signals[signal].kind == Kind::Meter {
            2
        } else {
            1
        };
        for &row in rows {
            column.values[row] = f64::NAN;
            for channel in &mut column.channels {
                channel[row..(row + reach).min(frame.grid.rows)].fill(f64::NAN);
            }
        }
    }
}
