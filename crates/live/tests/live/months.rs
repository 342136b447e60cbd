//! Months of random events, with the twin's promises checked after each.

use std::collections::BTreeMap;

use gemelo_live::{Decision, Notice};
use gemelo_series::{Datum, Reading, Span, Time};
use gemelo_twin::Twin;
use gemelo_world::{Alarm, FaultKind};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::rig::{ALWAYS, Rig, Site};
use crate::rooms::{
    LEARNED, ROOMS, cues, day, habits, history, noise, number, temperature, with_actuators, word,
};

const DAYS: i64 = 90;
const LAMP: &str = "porch/light";
const DOOR: &str = "porch/door";
/// The hours that a fault lasts, and the healthy hours before the next of any sensor.
const FAULT_HOURS: i64 = 30;
const CALM_HOURS: i64 = 48;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Offset(f64),
    Noise,
    Dead,
}

#[derive(Clone, Copy, Debug)]
struct Episode {
    room: &'static str,
    fault: Fault,
    start: Time,
}

/// What is true, beside what the twin makes of it.
struct Story {
    rig: Rig,
    random: ChaCha8Rng,
    episode: Option<Episode>,
    calm_since: Time,
    /// The offsets that the owner has accepted, and that the sensors therefore keep.
    calibration: BTreeMap<&'static str, f64>,
    is_paused: bool,
    acknowledged: Vec<Reading>,
    records: BTreeMap<String, Notice>,
    tally: BTreeMap<&'static str, usize>,
}

impl Story {
    async fn new(seed: u64) -> Self {
        let mut past = history(&ROOMS, day(0), day(LEARNED));
        past.series
            .extend(habits(&[LAMP, DOOR], LEARNED - 1).series);
        let config = with_actuators(&[LAMP, DOOR]);
        let twin = Twin::learn(&past, &config).unwrap();
        let mut site = Site::at(day(LEARNED)).with_twin(&twin);
        let offered = twin
            .behaviour()
            .habits()
            .iter()
            .filter(|habit| habit.is_offered());
        site.config.live.allow = offered.map(|habit| habit.id.clone()).collect();
        let mut story = Self {
            rig: site.start().await,
            random: ChaCha8Rng::seed_from_u64(seed),
            episode: None,
            calm_since: day(LEARNED),
            calibration: BTreeMap::new(),
            is_paused: false,
            acknowledged: Vec::new(),
            records: BTreeMap::new(),
            tally: BTreeMap::new(),
        };
        story.upload(&past).await;
        story
    }

    async fn pass_an_hour(&mut self) {
        let now = Time((self.rig.now().0 / Span::HOUR.0 + 1) * Span::HOUR.0);
        self.rig.site.clock.advance(now - self.rig.now());
        let readings = ROOMS
            .iter()
            .filter_map(|room| Some(number(room, now, self.reading(room, now)?)))
            .collect();
        self.put(readings).await;
        match self.episode {
            Some(episode) if now - episode.start >= Span::HOUR * FAULT_HOURS => {
                self.end(episode).await
            }
            None if now - self.calm_since >= Span::HOUR * CALM_HOURS
                && self.random.random_bool(0.05) =>
            {
                let faults = [
                    Fault::Offset(6.0),
                    Fault::Offset(-6.0),
                    Fault::Noise,
                    Fault::Dead,
                ];
                let fault = faults[self.random.random_range(0..faults.len())];
                // Three rooms take all the faults, so that each has many.
                self.episode = Some(Episode {
                    room: ROOMS[self.random.random_range(0..3)],
                    fault,
                    start: now,
                });
            }
            _ => {}
        }
        let event = match self.random.random_range(0..200) {
            0..3 => self.restart().await,
            3..5 => self.jump().await,
            5 => self.upload_the_past().await,
            6..9 => self.toggle_pause().await,
            9..19 => self.dismiss(),
            19..50 => self.visit().await,
            _ => "hour",
        };
        *self.tally.entry(event).or_default() += 1;
        self.check_records();
        if event != "hour" {
            assert_eq!(
                self.rig.live.reader().unwrap().count(ALWAYS).unwrap(),
                self.acknowledged.len(),
                "after a {event}"
            );
        }
        assert_eq!(
            self.rig
                .sent()
                .into_iter()
                .find(|command| self.is_paused || !command.starts_with(LAMP)),
            None
        );
    }

    fn reading(&self, room: &str, time: Time) -> Option<f64> {
        let value = temperature(room, time) + self.calibration.get(room).unwrap_or(&0.0);
        match self
            .episode
            .filter(|episode| episode.room == room)
            .map(|episode| episode.fault)
        {
            None => Some(value),
            Some(Fault::Offset(offset)) => Some(value + offset),
            Some(Fault::Noise) => Some(value + 20.0 * noise("fault", time)),
            Some(Fault::Dead) => None,
        }
    }

    /// The fault must have an alarm of its own by now. The sensor is mended, or its offset accepted.
    async fn end(&mut self, episode: Episode) {
        let is_its = |alarm: &Alarm| {
            let is_silence = alarm.kind == FaultKind::Silent;
            alarm.signal == episode.room
                && alarm.raised > episode.start
                && is_silence == (episode.fault == Fault::Dead)
        };
        let alarms = self.rig.alarms();
        let notice = alarms.iter().rfind(|notice| is_its(&notice.alarm));
        let notice = notice.unwrap_or_else(|| {
            panic!(
                "{episode:?} from {} has no alarm among\n{}",
                episode.start,
                listed(&alarms)
            )
        });
        *self.tally.entry("fault").or_default() += 1;
        if let Fault::Offset(offset) = episode.fault
            && self.random.random_bool(0.5)
        {
            self.rig.live.decide(&notice.id, Decision::Accept).unwrap();
            self.rig.live.settle().await;
            *self.calibration.entry(episode.room).or_default() += offset;
            *self.tally.entry("acceptance").or_default() += 1;
        }
        self.episode = None;
        self.calm_since = self.rig.now();
    }

    async fn put(&mut self, readings: Vec<Reading>) {
        self.rig.put(readings.clone()).await;
        self.acknowledged.extend(readings);
    }

    async fn upload(&mut self, history: &gemelo_series::History) {
        self.rig.upload(history).await;
        for series in &history.series {
            self.acknowledged
                .extend((0..series.times.len()).map(|at| series.reading(at)));
        }
    }

    async fn upload_the_past(&mut self) -> &'static str {
        let end = day(-1000 * (1 + self.tally.get("upload").map_or(0, |count| *count as i64)));
        self.upload(&history(&ROOMS, end - Span::DAY, end)).await;
        "upload"
    }

    async fn restart(&mut self) -> &'static str {
        let before = self.rig.alarms();
        self.rig.restart().await;
        for (before, after) in before.iter().zip(self.rig.alarms()) {
            assert_eq!(
                before,
                &Notice {
                    alarm: Alarm {
                        end: before.alarm.end,
                        ..after.alarm
                    },
                    ..after
                }
            );
        }
        self.check_readings();
        "restart"
    }

    /// The host's clock is years off for some seconds, or for long enough to be believed.
    async fn jump(&mut self) -> &'static str {
        let error = Span::DAY * [800, -800, -21_000][self.random.random_range(0..3)];
        for turn in [error, error * -1] {
            self.rig.site.clock.set(self.rig.now() + turn);
            self.rig.live.settle().await;
            self.rig
                .wait(
                    Span::SECOND
                        * if turn == error {
                            self.random.random_range(1..90)
                        } else {
                            60
                        },
                )
                .await;
        }
        assert_eq!(self.rig.live.now(), self.rig.now());
        "jump"
    }

    async fn toggle_pause(&mut self) -> &'static str {
        self.is_paused = !self.is_paused;
        self.rig
            .live
            .control(|controls| controls.paused = self.is_paused)
            .await
            .unwrap();
        "pause"
    }

    fn dismiss(&mut self) -> &'static str {
        let Some(notice) = self.rig.alarms().into_iter().find(Notice::stands) else {
            return "hour";
        };
        self.rig.live.decide(&notice.id, Decision::Dismiss).unwrap();
        "dismissal"
    }

    /// Someone comes to the porch in the dark, where both devices have a habit that is allowed.
    async fn visit(&mut self) -> &'static str {
        let places = [(cues(0), LAMP), (cues(1), DOOR)];
        let all = |now: Time, state: &str, device: bool| -> Vec<Reading> {
            places
                .iter()
                .map(|([motion, _], name)| word(if device { name } else { motion }, now, state))
                .collect()
        };
        let dark = 5.0 + 20.0 * self.random.random::<f64>();
        self.rig.site.clock.advance(Span::MINUTE);
        self.put(
            places
                .iter()
                .map(|([_, lux], _)| number(lux, self.rig.now(), dark))
                .collect(),
        )
        .await;
        for (seconds, state, device) in [
            (300, "on", false),
            (3, "on", true),
            (60, "off", false),
            (240, "off", true),
        ] {
            self.rig
                .site
                .clock
                .advance(Span::SECOND * seconds + Span(self.random.random_range(0..25_000_000)));
            self.put(all(self.rig.now(), state, device)).await;
            self.rig.wait(Span::SECOND).await;
        }
        "visit"
    }

    /// A record never goes, and keeps what it is about. Once it has ended or is decided on, it keeps its kind too.
    fn check_records(&mut self) {
        let now: BTreeMap<String, Notice> = self
            .rig
            .alarms()
            .into_iter()
            .map(|notice| (notice.id.clone(), notice))
            .collect();
        for (id, before) in &self.records {
            let mut expected = before.alarm.clone();
            let after = &now[id].alarm;
            let has_returned = after.returns > expected.returns;
            if has_returned || expected.end.is_none() {
                expected.end = after.end;
                expected.returns = after.returns;
                assert!(
                    after.involved.starts_with(&expected.involved)
                        && after.pauses.starts_with(&expected.pauses)
                );
                expected.involved.clone_from(&after.involved);
                expected.pauses.clone_from(&after.pauses);
            }
            if before.stands() || has_returned {
                expected.kind = after.kind;
                expected.neighbours.clone_from(&after.neighbours);
            }
            assert_eq!(*after, expected);
        }
        self.records = now;
    }

    fn check_readings(&self) {
        let stored = self.rig.stored();
        for Reading {
            signal,
            time,
            value,
            ..
        } in &self.acknowledged
        {
            let series = stored.get(signal).unwrap();
            let at = series.times.binary_search(time).unwrap();
            assert_eq!(
                Datum::of(series.values[at], &series.states),
                *value,
                "{signal} at {time}"
            );
        }
    }
}

fn listed(notices: &[Notice]) -> String {
    let line = |Notice {
                    alarm, decision, ..
                }: &Notice| {
        let end = alarm.end.map(|end| end.to_string());
        format!(
            "{} {} from {}, raised {}, until {end:?}: {decision:?}\n",
            alarm.signal, alarm.kind, alarm.start, alarm.raised
        )
    };
    notices.iter().map(line).collect()
}

async fn play(seed: u64) {
    let mut story = Story::new(seed).await;
    let mut commands = 0;
    while story.rig.now() < day(LEARNED + DAYS) || story.episode.is_some() {
        let before = story.rig.live.counts().commands;
        story.pass_an_hour().await;
        commands += story.rig.live.counts().commands.saturating_sub(before);
    }
    story.check_readings();
    story
        .rig
        .live_with(Span::DAY * 3, &ROOMS, |room, value| {
            Some(value + story.calibration.get(room).unwrap_or(&0.0))
        })
        .await;

    let mut alarms = story.rig.alarms();
    alarms.retain(|notice| ROOMS.contains(&notice.alarm.signal.as_str()));
    assert!(
        alarms.iter().all(|notice| notice.alarm.end.is_some()),
        "{}",
        listed(&alarms)
    );
    // One false alarm a month is tolerated.
    assert!(
        alarms.len() <= story.tally["fault"] + 3,
        "{:?}\n{}",
        story.tally,
        listed(&alarms)
    );
    // Each kind of event has happened, and the lamp's habit has acted.
    assert!(
        story.tally.len() == 9 && story.tally["fault"] >= 15 && commands >= 20,
        "{:?} {commands}",
        story.tally
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn three_months_of_random_events_break_no_promise() {
    play(1).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn nor_do_three_other_months() {
    play(2).await;
}
