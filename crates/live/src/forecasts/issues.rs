//! The forecasts of one signal, and which of them counts when.

use std::sync::Arc;

use gemelo_connect::Forecast;
use gemelo_series::{Datum, Time};

/// The most issues that are kept of one signal: ten days of one each half hour.
const MOST_ISSUES: usize = 500;
/// And the most values in them, which take under a megabyte.
const MOST_VALUES: usize = 20_000;

/// In order of issue.
#[derive(Clone, Default)]
pub(crate) struct Issues(Vec<Arc<Forecast>>);

impl Issues {
    /// The latest issue that covers a time, of those that were known by the `origin`. Earlier ones count where it does
    /// not reach, since today's prices and tomorrow's often come apart.
    pub(crate) fn in_force(&self, time: Time, origin: Time) -> Option<&Forecast> {
        let counts = |issue: &&Forecast| issue.issued <= origin && issue.held_at(time).is_some();
        self.iter().rfind(counts)
    }

    /// Whether a forecast says only what was in force when it was issued. Sources repeat themselves.
    pub(super) fn know(&self, forecast: &Forecast) -> bool {
        forecast.values().iter().all(|(time, value)| {
            self.in_force(*time, forecast.issued).is_some_and(|known| {
                known.unit == forecast.unit && known.value_at(*time).as_ref() == Some(value)
            })
        })
    }

    /// Adds an issue, in place of one of the same time that starts alike. Returns the oldest, which make room for it.
    pub(super) fn add(&mut self, forecast: Forecast) -> Vec<Arc<Forecast>> {
        self.0
            .retain(|other| (other.issued, other.start()) != (forecast.issued, forecast.start()));
        let place = self
            .0
            .partition_point(|other| other.issued <= forecast.issued);
        self.0.insert(place, Arc::new(forecast));
        let mut values = 0;
        let fits = |issue: &&Forecast| {
            values += issue.values().len();
            values <= MOST_VALUES
        };
        let kept = self.iter().rev().take(MOST_ISSUES).take_while(fits).count();
        self.0.drain(..self.0.len() - kept).collect()
    }

    /// Takes out the issues that end before a time.
    pub(super) fn expire(&mut self, before: Time) -> Vec<Arc<Forecast>> {
        self.0
            .extract_if(.., |issue| issue.end() < before)
            .collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first time after this one that any issue has a value for.
    pub(super) fn next_after(&self, time: Time) -> Option<Time> {
        let first = |issue| Some(values_after(issue, time).first()?.0);
        self.iter().filter_map(first).min()
    }

    /// For the times after `after`, up to and with `until`: each value that was in force when its time came.
    pub(super) fn fallen_due(&self, after: Time, until: Time) -> Vec<(Time, &Datum, &Forecast)> {
        let mut found = Vec::new();
        for issue in self.iter() {
            let due = values_after(issue, after).iter();
            for (time, value) in due.take_while(|(time, _)| *time <= until) {
                if self
                    .in_force(*time, *time)
                    .is_some_and(|latest| std::ptr::eq(latest, issue))
                {
                    found.push((*time, value, issue));
                }
            }
        }
        found
    }

    fn iter(&self) -> impl DoubleEndedIterator<Item = &Forecast> {
        self.0.iter().map(Arc::as_ref)
    }
}

fn values_after(issue: &Forecast, time: Time) -> &[(Time, Datum)] {
    let values = issue.values();
    &values[values.partition_point(|(other, _)| *other <= time)..]
}
