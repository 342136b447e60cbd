//! The house's logger.

use gemelo_series::{History, Recording, Series, Source, Time};

use crate::{START, STEP};

/// Every minute, each part of the house reports its signals in the same order.
#[derive(Default)]
pub(crate) struct Recorder {
    series: Vec<Series>,
    next: usize,
    time: Time,
}

impl Recorder {
    pub(crate) fn begin(&mut self, time: Time) {
        (self.time, self.next) = (time, 0);
    }

    /// A measurement, kept once a step and rounded to this many decimals.
    pub(crate) fn sample(&mut self, entity: &str, feature: &str, unit: &str, value: f64, decimals: i32) {
        let (time, shift) = (self.time, 10f64.powi(decimals));
        let series = self.series(entity, feature, unit, Recording::Table);
        if (time - START).0 % STEP.0 == 0 {
            series.times.push(time);
            series.values.push((value * shift).round() / shift);
        }
    }

    /// A setting, kept when it changes. With `states`, the value is a position among them.
    pub(crate) fn setting(&mut self, entity: &str, feature: &str, unit: &str, value: f64, states: &[&str]) {
        let time = self.time;
        let series = self.series(entity, feature, unit, Recording::Changes);
        if series.values.last() != Some(&value) {
            series.states = states.iter().map(|state| (*state).to_owned()).collect();
            series.times.push(time);
            series.values.push(value);
        }
    }

    pub(crate) fn switch(&mut self, entity: &str, feature: &str, is_on: bool) {
        self.setting(entity, feature, "", f64::from(is_on), &["off", "on"]);
    }

    fn series(&mut self, entity: &str, feature: &str, unit: &str, recording: Recording) -> &mut Series {
        if self.next == self.series.len() {
            let unit = (!unit.is_empty()).then(|| unit.to_owned());
            self.series.push(Series { name: format!("{entity}/{feature}"), unit, recording, ..Series::default() });
        }
        self.next += 1;
        &mut self.series[self.next - 1]
    }

    pub(crate) fn finish(mut self) -> History {
        let last_sample = self.time - gemelo_series::Span((self.time - START).0 % STEP.0);
        self.series.sort_by(|a, b| a.name.cmp(&b.name));
        let mut history = History::from_iter(self.series).during(|time| time <= last_sample);
        let rows = history.readings() as u64;
        history.sources.push(Source {
            name: "simulated house".into(),
            format: "simulation".into(),
            rows,
            ..Source::default()
        });
        history
    }
}
