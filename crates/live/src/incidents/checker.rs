//! Checks each row as it is completed, and keeps the records in step with the detector.
//!
//! A detector lives only as long as its twin and its process. A new one first lives through the last rows again. Of the
//! alarms that it raises there, those that have a record carry that record on, and those that lie in rows which an
//! earlier detector has judged are dropped. A record that it does not raise again is handed to it, to be ended.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use gemelo_codelets::Step;
use gemelo_series::{Period, Reading, Span, Time};
use gemelo_twin::Twin;
use gemelo_world::{Alarm, Detector, FalseAlarms, FaultKind, Rule};

use super::notice::{are_alike, subjects};
use super::{Incidents, Notice};
use crate::LiveError;
use crate::connections::Notifier;
use crate::follower::{Feed, Follower, News, Rows, WINDOW};
use crate::health::Health;
use crate::storage::Slot;
use crate::wiring::{ALARMS, Part};

/// A new detector goes back at most this many windows to the start of an alarm.
const MOST_WINDOWS: i64 = 4;
/// Meters and rules lengthen a window to at most this many rows, which take under a second.
const MOST_ROWS: i64 = 20_000;
/// A new detector starts this many rows before the first reading, so that it has a complete row even if there is none.
const LEAD_ROWS: i64 = 2;
/// The complete rows that are kept, for a meter's count.
const KEPT_ROWS: usize = 16;
/// More records than a new detector's rows can hold.
const RECENT_RECORDS: u32 = 5000;
/// A record that lies in the future was made under a clock that was ahead, unless the clock is behind now. It is ended
/// once the present clock has held for this long.
const TRUSTED_AFTER: Span = Span::HOUR;
/// The newest reading that a detector has judged.
const JUDGED: Slot<Time> = Slot::new("judged");

self_cell::self_cell!(
    struct TwinDetector {
        owner: Arc<Twin>,
        #[covariant]
        dependent: Detector,
    }
);

pub(crate) struct Checker {
    follower: Follower,
    incidents: Arc<Incidents>,
    /// None in a replay.
    notifier: Option<Arc<Notifier>>,
    watching: Watching,
    run: Option<Run>,
}

/// What each detector watches for, and where it says how that goes.
#[derive(Clone)]
pub(crate) struct Watching {
    pub(crate) tolerated: FalseAlarms,
    pub(crate) rules: Vec<Rule>,
    pub(crate) health: Arc<Health>,
}

impl Watching {
    /// A rule whose signal has yet to join the twin is left out, and is a problem until then.
    fn detector<'a>(&self, twin: &'a Twin) -> Detector<'a> {
        let mut detector = Detector::new(twin.world(), self.tolerated);
        let refusals = self
            .rules
            .iter()
            .filter_map(|rule| detector.add_rule(rule).err());
        let problem = refusals
            .map(|refusal| refusal.to_string())
            .reduce(|all, next| all + "; " + &next);
        if !self.rules.is_empty() {
            self.health.report("rules", problem);
        }
        detector
    }

    fn tell_how_closely(&self, detector: &Detector<'_>) {
        const SUBJECT: &str = "conditions";
        match detector.unfamiliar() {
            Some(signal) => self.health.note(
                SUBJECT,
                format!("Watching less closely, since {signal} is beyond what the twin has seen"),
            ),
            None => self.health.retract(SUBJECT),
        }
    }
}

/// One detector's life.
struct Run {
    rows: Rows,
    detector: TwinDetector,
    /// Its alarms that may still change.
    tracked: Vec<Tracked>,
    /// How many of its alarms have been looked at.
    seen: usize,
    /// What ended is news only if it was raised after this.
    judged_before: Time,
    /// The records that had ended when it began.
    ended_before: Vec<Alarm>,
    newest_reading: Option<Time>,
    /// The open records that lie in the future, and the uptime at which it began.
    ahead: Vec<String>,
    begun: Span,
}

struct Tracked {
    /// Its place among the detector's alarms.
    index: usize,
    record: Record,
    /// The alarm's returns when its record was last given an end, unless that stands.
    ended: Option<usize>,
}

impl Tracked {
    fn new(index: usize, record: Record) -> Self {
        Self {
            index,
            record,
            ended: None,
        }
    }
}

enum Record {
    /// It has none, since it lies in the past.
    None,
    /// This detector made the record with this id.
    Made(String),
    /// It only ends the record with this id, which an earlier one made or which is of a part of the alarm.
    Inherited(String),
}

impl Checker {
    pub(crate) fn new(
        feed: Feed,
        incidents: Arc<Incidents>,
        notifier: Option<Arc<Notifier>>,
        watching: Watching,
    ) -> Self {
        Self {
            follower: Follower::new(feed),
            incidents,
            notifier,
            watching,
            run: None,
        }
    }

    /// A new detector starts from before the oldest alarm that is open or may return, so that it does not take that fault for normal.
    fn begin(&self, twin: &Arc<Twin>) -> Result<Run, LiveError> {
        let Follower { feed, now, .. } = &self.follower;
        let grid = twin.world().grid();
        let judged_before = match feed.storage.get(&JUDGED)? {
            Some(judged) => judged.min(*now),
            // What ended before the twin was learned is history.
            None => grid.end().min(*now),
        };
        let open = self.incidents.open()?;
        let mut ended = self.incidents.latest(RECENT_RECORDS)?;
        ended.retain(|notice| {
            notice
                .alarm
                .end
                .is_some_and(|end| end <= self.follower.future())
        });
        let may_return = ended
            .iter()
            .filter(|notice| notice.alarm.end > Some(*now - Detector::LONGEST_PAUSE));
        let oldest = open
            .iter()
            .chain(may_return)
            .map(|notice| notice.alarm.start)
            .fold(judged_before, Time::min);
        let rules = self.watching.rules.iter().map(Rule::duration);
        let slowest = rules
            .fold(Detector::slowest_memory(twin.world()), Span::max)
            .min(grid.step * MOST_ROWS);
        let window = slowest.max(grid.step * WINDOW as i64);
        let earliest = oldest.max(*now - window * MOST_WINDOWS) - window;

        // Rows in which nothing reported are the time after an old history, or a jump of the clock, and no silence.
        let reader = feed.storage.reader()?;
        let first_reading = reader
            .first_from(earliest)?
            .map_or(*now, |first| first.min(*now));
        let start = earliest.max(first_reading - grid.step * LEAD_ROWS);
        let was_reporting = reader
            .last_before(start)?
            .is_some_and(|last| start - last < window);
        let mut run = Run {
            rows: self.follower.load(&reader, twin, start)?,
            detector: TwinDetector::new(twin.clone(), |twin| self.watching.detector(twin)),
            tracked: Vec::new(),
            seen: 0,
            judged_before,
            ended_before: ended.iter().map(|notice| notice.alarm.clone()).collect(),
            newest_reading: reader.last_before(self.follower.future())?,
            ahead: Vec::new(),
            begun: feed.clock.uptime(),
        };
        if was_reporting {
            run.recall_silences(&reader.latest_before(self.follower.future())?);
        }
        run.judge(*now);
        for notice in open {
            if notice.alarm.raised >= self.follower.future() {
                run.ahead.push(notice.id);
                continue;
            }
            match run.inherit(&notice) {
                Some(index) => run
                    .tracked
                    .push(Tracked::new(index, Record::Inherited(notice.id))),
                None => self.incidents.end(&notice.id, *now)?,
            }
        }
        run.await_returns(ended);
        Ok(run)
    }

    fn record(&self, run: &mut Run) -> Result<(), LiveError> {
        let count = run.alarms().len();
        for index in run.seen..count {
            if run.tracked.iter().all(|tracked| tracked.index != index) {
                run.tracked.push(Tracked::new(index, Record::None));
            }
        }
        run.seen = count;
        if self.follower.feed.clock.uptime() >= run.begun + TRUSTED_AFTER {
            run.ahead
                .drain(..)
                .try_for_each(|id| self.incidents.end(&id, self.follower.now))?;
        }
        let mut tracked = std::mem::take(&mut run.tracked);
        tracked.sort_by_key(|tracked| tracked.index);
        for mut tracked in tracked {
            let alarm = &run.alarms()[tracked.index];
            if let (Record::None, Some(news)) = (&tracked.record, run.news_in(alarm)) {
                tracked.record = Record::Made(self.raise(&news, run)?);
            }
            self.follow(&mut tracked, alarm)?;
            if !run.detector.borrow_dependent().is_final(tracked.index) {
                run.tracked.push(tracked);
            }
        }
        self.record_late_silences(run)?;
        match run.newest_reading {
            Some(newest) => self
                .follower
                .feed
                .storage
                .set(&JUDGED, &newest.min(run.rows.rolling.frame().grid.end())),
            None => Ok(()),
        }
    }

    /// Brings a record into step with its alarm.
    fn follow(&self, tracked: &mut Tracked, alarm: &Alarm) -> Result<(), LiveError> {
        let (Record::Made(id) | Record::Inherited(id)) = &tracked.record else {
            return Ok(());
        };
        if let Some(returns) = tracked.ended {
            if alarm.end.is_some() && alarm.returns == returns {
                return Ok(());
            }
            self.incidents.reopen(id, alarm)?;
        }
        if let Record::Made(_) = tracked.record {
            self.incidents.refine(id, alarm)?;
        }
        self.incidents.extend(id, alarm)?;
        tracked.ended = alarm.end.map(|_| alarm.returns);
        alarm.end.map_or(Ok(()), |end| self.incidents.end(id, end))
    }

    /// A signal that joins a silence whose record can no longer change gets a record of its own.
    fn record_late_silences(&self, run: &mut Run) -> Result<(), LiveError> {
        let indexes: BTreeSet<usize> = run.tracked.iter().map(|tracked| tracked.index).collect();
        for index in indexes {
            let alarm = &run.alarms()[index];
            if alarm.kind != FaultKind::Silent || alarm.end.is_some() {
                continue;
            }
            let open = self.incidents.open()?;
            let meanwhile = run
                .ended_before
                .iter()
                .filter(|earlier| earlier.end > Some(alarm.start));
            let silences = open.iter().map(|notice| &notice.alarm).chain(meanwhile);
            let recorded: BTreeSet<&String> = silences
                .filter(|known| known.kind == alarm.kind)
                .flat_map(subjects)
                .collect();
            let mut unrecorded = subjects(alarm)
                .filter(|signal| !recorded.contains(signal))
                .cloned();
            let Some(signal) = unrecorded.next() else {
                continue;
            };
            let schema = run.detector.borrow_owner().world().schema();
            let about = &schema.signals[schema.find(&signal).map_err(gemelo_twin::Error::from)?];
            let late = Alarm {
                entity: about.entity.clone(),
                unit: about.unit.clone(),
                raised: run.rows.rolling.frame().grid.end(),
                expected: run
                    .detector
                    .borrow_dependent()
                    .expected(&signal)
                    .unwrap_or(about.low),
                measured: None,
                neighbours: unrecorded.collect(),
                signal,
                ..alarm.clone()
            };
            let record = Record::Inherited(self.raise(&late, run)?);
            run.tracked.push(Tracked::new(index, record));
        }
        Ok(())
    }

    /// Makes a record, and tells the owner unless the alarm is over already.
    fn raise(&self, alarm: &Alarm, run: &Run) -> Result<String, LiveError> {
        let id = self.incidents.raise(alarm)?;
        if let Some(notifier) = self.notifier.as_ref().filter(|_| alarm.end.is_none()) {
            notifier.tell_of(
                alarm,
                self.follower.now,
                run.detector.borrow_owner().world().grid().step,
            );
        }
        Ok(id)
    }
}

impl Run {
    fn alarms(&self) -> &[Alarm] {
        self.detector.borrow_dependent().alarms()
    }

    /// Tells the detector of the signals that stopped before its first row, while others went on.
    fn recall_silences(&mut self, latest: &[Reading]) {
        let grid = self.rows.rolling.frame().grid;
        self.detector.with_dependent_mut(|_, detector| {
            for reading in latest {
                if reading.time < grid.start {
                    let rows_since = (grid.start - reading.time).ratio(grid.step).ceil() as usize;
                    detector.recall_silence(&reading.signal, rows_since - 1);
                }
            }
        });
    }

    /// Checks the rows that are complete by now, and says whether there were any.
    fn judge(&mut self, now: Time) -> bool {
        let completed = self.rows.rolling.close(now);
        self.rows.rolling.keep(KEPT_ROWS);
        if completed.grid.rows > 0 {
            self.detector
                .with_dependent_mut(|_, detector| detector.push(&completed));
        }
        completed.grid.rows > 0
    }

    /// The detector's alarm that carries an open record on. There is none if its signal has left the twin, or if
    /// another fault has taken its place.
    fn inherit(&mut self, notice: &Notice) -> Option<usize> {
        let recorded = &notice.alarm;
        let last_seen = self.judged_before.max(recorded.raised);
        let is_same = |(index, alarm): &(usize, &Alarm)| {
            let had_begun = alarm.raised <= last_seen || alarm.start <= recorded.raised;
            let had_ended = alarm.end.is_some_and(|end| end <= recorded.raised);
            // Signals that have been silent since before its first row are all one alarm to a new detector.
            let is_taken = alarm.kind != FaultKind::Silent
                && self.tracked.iter().any(|tracked| tracked.index == *index);
            are_alike(alarm, recorded) && had_begun && !had_ended && !is_taken
        };
        match self.alarms().iter().enumerate().rfind(is_same) {
            Some((index, _)) => Some(index),
            None => self
                .detector
                .with_dependent_mut(|_, detector| detector.resume(recorded)),
        }
    }

    /// Ties records that have ended to the alarms that it has raised again, so that their faults may still return to them.
    fn await_returns(&mut self, ended: Vec<Notice>) {
        for Notice {
            id,
            alarm: recorded,
            ..
        } in ended.into_iter().filter(|notice| !notice.is_new_normal())
        {
            let is_same = |(index, alarm): &(usize, &Alarm)| {
                let overlaps = Some(alarm.start) < recorded.end
                    && alarm.end.is_none_or(|end| recorded.start < end);
                let has_paused = alarm.end.is_some() || alarm.returns > 0;
                are_alike(alarm, &recorded)
                    && overlaps
                    && has_paused
                    && self.tracked.iter().all(|tracked| tracked.index != *index)
            };
            if let Some((index, alarm)) = self.alarms().iter().enumerate().rfind(is_same) {
                // A return in rows that no detector has judged is news, even if it is over.
                let is_news = |pause: &&Period| {
                    pause.end > self.judged_before && Some(pause.end) > recorded.end
                };
                let ended = Some(alarm.returns - alarm.pauses.iter().filter(is_news).count());
                self.tracked.push(Tracked {
                    index,
                    record: Record::Inherited(id),
                    ended,
                });
            }
        }
    }

    /// The part of an alarm that is news: none of it if it is over and was judged before, and never a time that an
    /// earlier record covers.
    fn news_in(&self, alarm: &Alarm) -> Option<Alarm> {
        let overlapping = self.ended_before.iter().filter(|earlier| {
            are_alike(earlier, alarm)
                && earlier.end > Some(alarm.start)
                && alarm.end.is_none_or(|end| earlier.start < end)
        });
        match (
            overlapping.filter_map(|earlier| earlier.end).max(),
            alarm.end,
        ) {
            (None, None) => Some(alarm.clone()),
            (None, Some(_)) => (alarm.raised > self.judged_before).then(|| alarm.clone()),
            (Some(covered), Some(_)) if alarm.raised <= covered => None,
            (Some(covered), _) => Some(Alarm {
                start: covered,
                raised: alarm.raised.max(covered),
                ..alarm.clone()
            }),
        }
    }
}

impl Part for Checker {
    fn step(&mut self, step: &mut Step) -> Result<(), LiveError> {
        // A gap that is being filled is no silence.
        if self.follower.feed.intake.importing().is_some() {
            return Ok(());
        }
        let past_changes = self.follower.feed.intake.past_changes();
        let news = self.follower.look();
        let is_new = matches!(news, News::Restart);
        let run = match &self.follower.twin {
            Some(twin) if is_new => Some(self.begin(twin)?),
            _ => self.run.take(),
        };
        if let Some(mut run) = run {
            for reading in news.readings() {
                run.rows.take(reading);
                run.newest_reading = run.newest_reading.max(Some(reading.time));
            }
            if run.judge(self.follower.now) || is_new {
                self.record(&mut run)?;
                self.watching
                    .tell_how_closely(run.detector.borrow_dependent());
            }
            self.run = Some(run);
        }
        self.incidents.checked.store(past_changes, Ordering::SeqCst);
        let mut standing = self.incidents.open()?;
        standing.retain(Notice::stands);
        step.output(ALARMS, standing);
        Ok(())
    }
}
