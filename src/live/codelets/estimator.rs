//! Each signal's value now: its reading, or the twin's estimate while it is silent.

use std::collections::BTreeMap;
use std::time::Instant;

use gemelo_codelets::{Codelet, Failure, Step};

use super::follower::{Follower, Rows, WINDOW};
use crate::live::{Live, Present};
use crate::{Cause, Datum, Form, Progress, Reading, Span, Time};

/// With no news, estimates are made and published again this often.
const REFRESH: Span = Span(30 * Span::SECOND.0);

pub(super) struct Estimator {
    follower: Follower,
    rows: Option<Rows>,
    latest: BTreeMap<String, Reading>,
    present: BTreeMap<String, Present>,
    refreshed: Time,
    /// Whether there is news that it has not answered, and when it may next spend time on that.
    is_behind: bool,
    rested: Instant,
}

impl Estimator {
    pub(super) fn new(live: Live) -> Self {
        let follower = Follower::new(live, "estimator");
        Self {
            follower,
            rows: None,
            latest: BTreeMap::new(),
            present: BTreeMap::new(),
            refreshed: Time::default(),
            is_behind: true,
            rested: Instant::now(),
        }
    }

    fn catch_up(&mut self, step: &mut Step) -> Result<(), Failure> {
        let (news, Follower { live, twin, now, .. }) = (self.follower.news(step), &self.follower);
        if news.is_none() {
            self.rows = twin
                .as_ref()
                .map(|twin| Rows::load(live, twin, *now - twin.world().grid().step * WINDOW as i64))
                .transpose()?;
            self.latest =
                live.reader()?.latest()?.into_iter().map(|reading| (reading.signal.clone(), reading)).collect();
        }
        self.is_behind |= news.as_ref().is_none_or(|batches| !batches.is_empty());
        for reading in news.iter().flatten().flat_map(|batch| batch.iter()) {
            self.rows.iter_mut().for_each(|rows| rows.take(reading));
            match self.latest.get_mut(&reading.signal) {
                Some(last) if last.time > reading.time => {}
                Some(last) => last.clone_from(reading),
                None => _ = self.latest.insert(reading.signal.clone(), reading.clone()),
            }
        }
        if let Some((Rows { rolling, .. }, twin)) = self.rows.as_mut().zip(twin.as_ref()) {
            let completed = rolling.close(*now).grid.rows;
            if let Some(collected) = live.rows.lock().as_mut().filter(|_| completed > 0) {
                collected.push(
                    twin.world().fill_frame(rolling.frame(), Form::Live, &Progress::default()).last_rows(completed),
                );
            }
            rolling.keep(WINDOW);
            self.is_behind |= completed > 0;
        }
        Ok(())
    }

    fn estimate(&self) -> BTreeMap<String, Present> {
        let measured = |reading: &Reading| {
            let time = Some(reading.time).filter(|_| reading.cause != Cause::Retained);
            (
                reading.signal.clone(),
                Present {
                    value: reading.value.clone(),
                    low: Datum::Missing,
                    high: Datum::Missing,
                    estimated: false,
                    time,
                },
            )
        };
        let (mut present, now): (BTreeMap<_, _>, _) = (self.latest.values().map(measured).collect(), self.follower.now);
        let Some((Rows { rolling, .. }, twin)) = self.rows.as_ref().zip(self.follower.twin.as_ref()) else {
            return present;
        };
        let signals = &twin.world().schema().signals;
        let silent: Vec<usize> =
            (0..signals.len()).filter(|at| signals[*at].channels() > 0 && !rolling.is_heard(*at, now)).collect();
        // Once every sensor has been dead for longer than the twin can forecast, an estimate would rest on nothing.
        let reach = twin.world().scored_horizon().max(Span::MINUTE * 10);
        let is_news = |name: &String| {
            self.latest.get(name).is_some_and(|last| last.value != Datum::Missing && now - last.time < reach)
        };
        if !silent.is_empty() && signals.iter().any(|own| is_news(&own.name)) {
            let filled =
                twin.world().fill_frame(&rolling.with_present(now), Form::Live, &Progress::default()).last_rows(1);
            for own in silent.into_iter().map(|at| &filled.signals[at]) {
                let [value, low, high] =
                    [&own.values, &own.low, &own.high].map(|values| Datum::of(values[0], &own.states));
                present.insert(own.name.clone(), Present { value, low, high, estimated: true, time: None });
            }
        } else {
            present
                .iter_mut()
                .filter(|(name, _)| silent.iter().any(|at| signals[*at].name == **name))
                .for_each(|(_, own)| own.value = Datum::Missing);
        }
        present
    }
}

impl Codelet for Estimator {
    fn proc(&mut self, step: &mut Step) -> Result<(), Failure> {
        self.catch_up(step)?;
        let (begun, is_due) = (
            Instant::now(),
            self.follower.now - self.refreshed > REFRESH || self.follower.live.connections.wants_everything(),
        );
        if !is_due && (!self.is_behind || begun < self.rested) {
            return Ok(());
        }
        let present = self.estimate();
        let is_modelled = |name: &str| self.rows.as_ref().is_some_and(|rows| rows.has(name));
        let changed = present.iter().filter(|(name, own)| {
            is_modelled(name) && (is_due || own.estimated || self.present.get(*name) != Some(own))
        });
        self.follower.live.publish(changed);
        step.output("estimates", &present);
        // However large the twin, estimating takes at most a third of a core.
        (self.present, self.is_behind, self.rested) = (present, false, begun + 3 * begun.elapsed());
        self.refreshed = if is_due { self.follower.now } else { self.refreshed };
        Ok(())
    }
}
