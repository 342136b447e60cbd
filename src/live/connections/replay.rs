//! A history through the live path, on its own clock. No device is commanded, and nobody is notified.

use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::Deserialize;

use crate::live::codelets::FOLLOWERS;
use crate::live::{ACTIONS, ALARMS, Entry, Live, Notice};
use crate::output::in_order;
use crate::{Action, Alarm, Config, Error, Estimates, History, Reading, Span, Time};

/// At full speed, readings go in about this many at a time.
const BATCH: usize = 10_000;

/// What a replay gave.
#[derive(Clone, Debug, Default)]
pub struct Replayed {
    /// Every row, as [`World::fill`](crate::World::fill) gives it in its live form, if that was asked for.
    pub estimates: Estimates,
    /// The alarms, oldest first.
    pub alarms: Vec<Alarm>,
    /// What the offered habits would have done, oldest first.
    pub actions: Vec<Action>,
}

impl Live {
    /// A twin whose clock stands just before `start`, and moves only in [`Live::replay`]. It connects to nothing.
    ///
    /// # Errors
    /// As [`Live::start`], or if the store has readings from then on, with which the replayed ones would mix.
    pub async fn for_replay(mut config: Config, start: Time) -> Result<Self, Error> {
        config.live.nats = None;
        let live = Self::open(config, Some(start - Span(1))).await?;
        if live.reader()?.extent()?.period.is_some_and(|stored| stored.end > start) {
            live.stop().await;
            return Err(Error::Config(
                "the store has readings from this time already; replay into a new folder".into(),
            ));
        }
        Ok(live)
    }

    /// Feeds in a history at this many times its own pace, or with no speed as fast as the codelets can follow.
    ///
    /// # Errors
    /// If the history has none of the twin's signals, or the store cannot be written.
    pub async fn replay(
        &self,
        history: &History,
        speed: Option<f64>,
        keeps_estimates: bool,
    ) -> Result<Replayed, Error> {
        self.twin().map(|twin| twin.world().grid_of(history)).transpose()?;
        self.describe(history)?;
        *self.rows.lock() = keeps_estimates.then(Vec::new);
        self.past_has_changed();
        self.advance(self.now()).await?;
        let is_actuator = |name: &str| {
            self.twin().is_some_and(|twin| twin.behaviour().actuators().iter().any(|own| own.signal == name))
        };
        // In one row of a table, the sensors come before the actuators.
        let mut series: Vec<_> = history.series.iter().collect();
        series.sort_by_cached_key(|series| is_actuator(&series.name));
        let (mut readings, start, begun) = (in_order(series).peekable(), self.now(), std::time::Instant::now());
        while let Some(&(first, at)) = readings.peek() {
            let limit =
                speed.map_or(Time(i64::MAX), |speed| start + Span((begun.elapsed().as_micros() as f64 * speed) as i64));
            let (mut batch, mut last) = (Vec::<Reading>::new(), first.times[at].min(limit));
            while let Some((series, at)) =
                readings.next_if(|(series, at)| series.times[*at] <= if batch.len() < BATCH { limit } else { last })
            {
                last = series.times[at];
                batch.push(series.reading(at));
            }
            let is_full = batch.len() >= BATCH;
            self.put(batch, Vec::new()).await?;
            self.advance(last).await?;
            if speed.is_some() && !is_full {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
        let (reader, end) = (self.reader()?, self.now());
        let mut actions: Vec<Action> =
            reader.records::<Entry>(ACTIONS, u32::MAX)?.into_iter().rev().map(|entry| entry.action).collect();
        actions.retain(|action| action.time > start);
        // The last row is complete only some time after the last reading.
        if let Some(grid) = self.twin().map(|twin| twin.world().grid()) {
            self.advance(grid.start + grid.step * grid.row_of(end) + Span(grid.step.0 / 2)).await?;
        }
        let alarms = reader.records::<Notice>(ALARMS, u32::MAX)?.into_iter().rev().map(|notice| notice.alarm).collect();
        Ok(Replayed {
            estimates: self.rows.lock().take().into_iter().flatten().reduce(Estimates::followed_by).unwrap_or_default(),
            alarms,
            actions,
        })
    }

    /// Moves the clock, and waits until the codelets have caught up.
    async fn advance(&self, time: Time) -> Result<(), Error> {
        self.replay_time.iter().for_each(|clock| _ = clock.fetch_max(time.0, Ordering::Relaxed));
        self.tick().await;
        let goal = (self.journal.lock().end(), self.now());
        for follower in FOLLOWERS {
            let memory = self.node.memory(&format!("{follower}-progress"))?;
            let mut reached = memory.read().await?;
            while <(u64, Time)>::deserialize(reached.value()).map_or(true, |own| own.0 < goal.0 || own.1 < goal.1) {
                reached = memory.wait(reached.revision).await?;
            }
        }
        Ok(())
    }
}
