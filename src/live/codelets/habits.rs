//! Runs the offered habits. Each action is written down; those of allowed habits go past the guard to their devices.

use std::collections::HashSet;

use gemelo_codelets::{Codelet, Failure, Step};
use serde::Deserialize;

use super::follower::Follower;
use crate::live::guard::Guard;
use crate::live::{ACTIONS, Controls, Entry, Live, Outcome};
use crate::{Action, Agent, Choice, Error, Period, Reading, Span, Time, Twin};

/// The agent starts this far back, which is as long as a habit waits.
const LOOK_BACK: Span = Span(12 * Span::HOUR.0);

pub(super) struct Habits {
    follower: Follower,
    agent: Option<Agent>,
    /// The signals that the habits use.
    used: HashSet<String>,
    guard: Guard,
    /// Entries about which people may still have their say.
    open: Vec<Entry>,
}

impl Habits {
    pub(super) fn new(live: Live) -> Self {
        Self {
            follower: Follower::new(live, "habits"),
            agent: None,
            used: HashSet::new(),
            guard: Guard::default(),
            open: Vec::new(),
        }
    }

    /// Lives through the last hours again without acting, so that nothing is done late.
    fn start(&mut self, twin: &Twin) -> Result<Agent, Error> {
        let (Follower { live, now, .. }, behaviour) = (&self.follower, twin.behaviour());
        self.used = behaviour
            .chosen(&Choice::Offered)?
            .iter()
            .flat_map(|habit| behaviour.signals_of(&habit.id))
            .map(str::to_owned)
            .collect();
        let (reader, mut readings) = (live.reader()?, Vec::new());
        for name in &self.used {
            let series = reader.series(name, Period { start: *now - LOOK_BACK, end: Time(i64::MAX) })?;
            readings.extend(series.iter().flat_map(|series| (0..series.times.len()).map(|at| series.reading(at))));
        }
        readings.sort_by_key(|reading| reading.time);
        let mut agent = behaviour
            .agent(&Choice::Offered, readings.first().map_or(*now, |first| first.time).max(*now - LOOK_BACK))?;
        self.guard = Guard::default();
        for reading in &readings {
            self.guard.notice(reading);
            agent.sense(&reading.series()).into_iter().for_each(|own| _ = agent.observe(own));
        }
        agent.advance(*now);
        for entry in reader.records::<Entry>(ACTIONS, 500)?.iter().rev().filter(|entry| entry.outcome == Outcome::Sent)
        {
            self.guard.count(&entry.action);
            entry.agreed.filter(|agreed| !agreed).into_iter().for_each(|_| self.guard.back_off(&entry.action));
        }
        Ok(agent)
    }

    fn decide(&mut self, action: Action, twin: &Twin, controls: &Controls) -> Result<(), Error> {
        let (live, settings) = (&self.follower.live, &self.follower.live.config.live);
        let is_allowed = (controls.allowed.contains(&action.habit) || settings.allow.contains(&action.habit))
            && live.replay_time.is_none();
        let class = || {
            live.connections
                .hub()
                .and_then(|(_, home)| home.entity(live.alias(&action.signal).split('/').next()?)?.class.clone())
        };
        let sentence = || {
            twin.behaviour()
                .habits()
                .iter()
                .find(|own| own.id == action.habit)
                .map(|own| own.sentence.clone())
                .unwrap_or_default()
        };
        let (outcome, reason) = match is_allowed
            .then(|| self.guard.objection(&action, twin, (settings, controls), class().as_deref(), live.now()))
        {
            None => (Outcome::Shadow, sentence()),
            Some(Some(objection)) => (Outcome::Refused, objection),
            Some(None) => (Outcome::Sent, sentence()),
        };
        // What cannot be logged is not done.
        let entry = Entry { action, outcome, reason, agreed: None };
        live.log(&entry)?;
        if outcome == Outcome::Sent {
            self.guard.count(&entry.action);
            if live.orders.try_send(entry.clone()).is_err() {
                return live.log(&Entry {
                    outcome: Outcome::Failed,
                    reason: "too many commands are waiting".into(),
                    ..entry
                });
            }
        }
        self.open.push(entry);
        Ok(())
    }

    /// Settles the open entries on which this reading, or the passing of time, is the person's answer.
    fn settle(&mut self, twin: &Twin, now: Time, reading: Option<&Reading>) -> Result<(), Error> {
        let (is_by_hand, undone) = reading.map(|reading| self.guard.notice(reading)).unwrap_or_default();
        let answer = |entry: &Entry| match reading.filter(|own| is_by_hand && own.signal == entry.action.signal) {
            _ if now - entry.action.time > twin.behaviour().window() => Some(entry.outcome == Outcome::Sent),
            _ if entry.outcome == Outcome::Sent => (undone.as_ref() == Some(&entry.action)).then_some(false),
            Some(reading) => twin.behaviour().is_fulfilled(&entry.action.habit, &reading.series()).then_some(true),
            None => None,
        };
        for entry in self.open.extract_if(.., |entry| answer(entry).is_some()) {
            let live = &self.follower.live;
            // Sending may have failed since.
            let stored = live
                .write(|writer| writer.reader().record::<Entry>(ACTIONS, &entry.key()))?
                .filter(|own| own.outcome != Outcome::Failed);
            stored.map_or(Ok(()), |stored| live.log(&Entry { agreed: answer(&entry), ..stored }))?;
        }
        Ok(())
    }
}

impl Codelet for Habits {
    fn proc(&mut self, step: &mut Step) -> Result<(), Failure> {
        let (news, now) = (self.follower.news(step), self.follower.now);
        let Some(twin) = self.follower.twin.clone() else { return Ok(()) };
        let (Some(batches), Some(mut agent)) = (news, self.agent.take()) else {
            self.agent = Some(self.start(&twin)?);
            return Ok(());
        };
        let (controls, mut last) = (Controls::deserialize(step.input("controls")).unwrap_or_default(), None);
        for reading in batches.iter().flat_map(|batch| batch.iter()) {
            if self.used.contains(&reading.signal) {
                for action in
                    agent.sense(&reading.series()).into_iter().flat_map(|own| agent.observe(own)).collect::<Vec<_>>()
                {
                    self.decide(last.insert(action).clone(), &twin, &controls)?;
                }
                self.settle(&twin, reading.time, Some(reading))?;
            }
        }
        // A source's clock may run a little ahead of ours.
        let newest = batches
            .last()
            .and_then(|batch| batch.last())
            .map_or(now, |reading| reading.time.clamp(now, now + Span::SECOND * 5));
        for action in agent.advance(newest) {
            self.decide(last.insert(action).clone(), &twin, &controls)?;
        }
        self.settle(&twin, now, None)?;
        last.into_iter().for_each(|action| step.output("actions", action));
        self.agent = Some(agent);
        Ok(())
    }
}
