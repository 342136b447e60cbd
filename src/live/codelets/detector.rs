//! Checks each row as it is completed, and keeps the alarms.

use std::sync::Arc;

use gemelo_codelets::{Codelet, Failure, Step};

use super::follower::{Follower, Rows, WINDOW};
use crate::live::{ALARMS, Live, Notice};
use crate::{Alarm, Detector, Error, FalseAlarms, FaultKind, Twin};

/// The latest alarms that are looked at.
const RECENT: u32 = 500;

self_cell::self_cell!(
    struct Checking {
        owner: Arc<Twin>,
        #[covariant]
        dependent: Detector,
    }
);

pub(super) struct Checker {
    follower: Follower,
    state: Option<(Rows, Checking)>,
    /// The detector's alarms, as they were last written down.
    noted: Vec<Alarm>,
}

impl Checker {
    pub(super) fn new(live: Live) -> Self {
        Self { follower: Follower::new(live, "detector"), state: None, noted: Vec::new() }
    }

    /// A new detector starts from before the oldest alarm that stands, so that it does not take that fault for normal.
    fn start(&self, twin: &Arc<Twin>) -> Result<(Rows, Checking), Error> {
        let (Follower { live, now, .. }, window) = (&self.follower, twin.world().grid().step * WINDOW as i64);
        let oldest = live
            .reader()?
            .records::<Notice>(ALARMS, RECENT)?
            .into_iter()
            .filter(Notice::stands)
            .map(|own| own.alarm.start)
            .min();
        let start = oldest.unwrap_or(*now).max(*now - window * 4) - window;
        Ok((
            Rows::load(live, twin, start)?,
            Checking::new(twin.clone(), |twin| Detector::new(twin.world(), FalseAlarms::default())),
        ))
    }

    /// An alarm that the store has from an earlier detector is the same one if their times overlap. One that this
    /// detector does not raise again is left standing, until someone decides about it.
    fn note(&self, alarm: &Alarm) -> Result<(), Error> {
        let Follower { live, twin, now, .. } = &self.follower;
        let (step, learned) =
            twin.as_ref().map(|twin| (twin.world().grid().step, twin.world().grid().end())).unwrap_or_default();
        let is_same = |known: &Notice| {
            let (theirs, is_silence) = (&known.alarm, |own: &Alarm| own.kind == FaultKind::Silent);
            theirs.signal == alarm.signal
                && is_silence(theirs) == is_silence(alarm)
                && theirs.end.is_none_or(|end| alarm.raised <= end)
                && alarm.end.is_none_or(|end| theirs.raised <= end)
        };
        let is_new = live.write(|writer| {
            let known = writer.reader().records::<Notice>(ALARMS, RECENT)?.into_iter().find(is_same);
            // What ended before the twin was learned is history, and no news.
            if known.is_none() && live.replay_time.is_none() && alarm.end.is_some_and(|end| end <= learned) {
                return Ok(false);
            }
            let (id, decision, start, raised) = match &known {
                Some(known) => {
                    (known.id.clone(), known.decision, known.alarm.start.min(alarm.start), known.alarm.raised)
                }
                None => (
                    format!("{:x}-{:x}", alarm.raised.0 / 1000, crc32fast::hash(alarm.signal.as_bytes())),
                    None,
                    alarm.start,
                    alarm.raised,
                ),
            };
            let notice = Notice { id, decision, alarm: Alarm { start, raised, ..alarm.clone() } };
            writer.put(ALARMS, &notice.id, Some(raised), &notice).map(|()| known.is_none())
        })?;
        // In a cluster, a node that takes over meets the earlier alarms again.
        if is_new && alarm.end.is_none() && (live.node.cluster().is_none() || *now - alarm.raised <= step * 2) {
            live.notify(alarm);
        }
        Ok(())
    }
}

impl Codelet for Checker {
    fn proc(&mut self, step: &mut Step) -> Result<(), Failure> {
        let news = self.follower.news(step);
        if news.is_none() {
            (self.state, self.noted) =
                (self.follower.twin.as_ref().map(|twin| self.start(twin)).transpose()?, Vec::new());
        }
        let Some((rows, checking)) = &mut self.state else { return Ok(()) };
        news.iter().flatten().flat_map(|batch| batch.iter()).for_each(|reading| rows.take(reading));
        let completed = rows.rolling.close(self.follower.now);
        rows.rolling.keep(16);
        if completed.grid.rows > 0 {
            checking.with_dependent_mut(|_, detector| detector.push(&completed));
            let alarms = checking.borrow_dependent().alarms().to_vec();
            alarms
                .iter()
                .enumerate()
                .filter(|(at, alarm)| self.noted.get(*at) != Some(alarm))
                .try_for_each(|(_, alarm)| self.note(alarm))?;
            self.noted = alarms;
        }
        let live = &self.follower.live;
        let standing: Vec<Notice> =
            live.writer.lock().reader().records::<Notice>(ALARMS, RECENT)?.into_iter().filter(Notice::stands).collect();
        step.output("alarms", standing);
        Ok(())
    }
}
