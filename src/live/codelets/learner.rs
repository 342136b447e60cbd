//! Learns the first twin once there is enough, and later ones that replace it only if they are better on held-out data.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use gemelo_codelets::{Codelet, Failure, Step};
use gemelo_series::plural;

use crate::live::records::STATE;
use crate::live::{ALARMS, Decision, Live, Notice};
use crate::{Alarm, Config, Error, FaultKind, Form, History, Kind, Period, Progress, Span, Time, Twin, World};

/// The readings that some signal needs before a first twin is tried.
const ENOUGH: usize = 300;
/// A twin is learned from at most about this many of the latest readings.
const MOST_READINGS: usize = 10_000_000;

pub(super) struct Learner {
    live: Live,
    looked: Instant,
}

impl Learner {
    pub(super) fn new(live: Live) -> Self {
        Self { live, looked: Instant::now() }
    }

    fn say(&self, text: String) {
        if std::mem::replace(&mut *self.live.learning.lock(), text.clone()) != text {
            tracing::info!("{text}");
        }
    }

    fn look(&self, is_asked: bool) -> Result<(), Error> {
        let (live, reader) = (&self.live, self.live.reader()?);
        let (extent, current, notices) = (reader.extent()?, live.twin(), reader.records::<Notice>(ALARMS, 5000)?);
        let (last_try, known_acceptances): (Option<Time>, usize) = reader.record(STATE, "learned")?.unwrap_or_default();
        let acceptances = notices.iter().filter(|notice| notice.decision == Some(Decision::Accept)).count();
        let Some(stored) = extent.period.filter(|_| extent.busiest >= ENOUGH) else {
            let pace = extent
                .period
                .map(|own| Span((own.end - own.start).0 / extent.busiest as i64 * (ENOUGH - extent.busiest) as i64));
            let wait = pace
                .filter(|_| extent.busiest >= 10)
                .map(|own| format!(", which at this pace takes {}", own.roughly()))
                .unwrap_or_default();
            let needs = format!(
                "Collecting: the first twin needs {} more of some signal{wait}",
                plural(ENOUGH - extent.busiest, "reading")
            );
            *live.learning.lock() = if current.is_none() { needs } else { String::new() };
            return Ok(());
        };
        // A young twin is tried again when there is half as much more, and an old one every week.
        let since = last_try.or(current.as_ref().map(|twin| twin.world().grid().end().max(stored.start)));
        let is_due = since.is_none_or(|since| {
            stored.end - since > Span((since - stored.start).0 / 2).clamp(Span::MINUTE, Span::DAY * 7)
        });
        let is_forced = acceptances > known_acceptances || current.is_none();
        if !(is_due || acceptances > known_acceptances || (is_asked && current.is_none())) {
            return Ok(());
        }
        self.say("Learning".into());
        let share = (MOST_READINGS as f64 / reader.count(stored)? as f64).min(1.0);
        let mut history = reader.history(Period {
            start: stored.end - Span(((stored.end - stored.start).0 as f64 * share) as i64),
            ..stored
        })?;
        let config = self.config()?;
        crate::overrides::apply(&config, &mut history)?;
        current.iter().for_each(|twin| leave_out_faults(&mut history, twin.world(), &notices));
        let outcome = self.relearn(current.as_deref(), &history, &config, is_forced);
        live.write(|writer| writer.put(STATE, "learned", None, &(stored.end, acceptances)))?;
        self.say(outcome.unwrap_or_else(|error| format!("Not learned: {error}")));
        Ok(())
    }

    /// The configuration, with what Home Assistant has said about the home and what the present twin was told.
    fn config(&self) -> Result<Config, Error> {
        let (mut config, live) = (self.live.config.clone(), self.live.clone());
        let (zone, location): (Option<String>, Option<[f64; 2]>) =
            live.reader()?.record(STATE, "home")?.unwrap_or_default();
        config.timezone = config.timezone.or(zone).or(live.twin().and_then(|twin| twin.timezone()));
        config.location = config.location.or(location.and_then(|own| own.try_into().ok()));
        config.progress = Progress::new(move |stage, done, total| {
            *live.learning.lock() = format!("Learning: {}, {}%", stage.to_lowercase(), 100 * done / total.max(1))
        });
        Ok(config)
    }

    fn relearn(
        &self,
        current: Option<&Twin>,
        history: &History,
        config: &Config,
        is_forced: bool,
    ) -> Result<String, Error> {
        let end = history.extent().unwrap_or_default().1;
        let learn = |history: &History| {
            let mut config = config.clone();
            let is_there = |name: &&String| history.get(name).is_some();
            config
                .actuators
                .extend(current.iter().flat_map(|twin| twin.behaviour().actuators()).map(|own| own.signal.clone()));
            config.inputs.extend(current.iter().flat_map(|twin| twin.world().inputs()).cloned());
            [&mut config.actuators, &mut config.inputs]
                .into_iter()
                .for_each(|names| names.retain(|name| is_there(&name)));
            config.accepts_faults = is_forced;
            // A twin that was edited, or learned from more than the store has, is built on.
            let first = history.extent().unwrap_or_default().0;
            match current.filter(|twin| {
                twin.is_customised() || twin.world().grid().start + twin.world().grid().step * 100 < first
            }) {
                Some(twin) => twin.update(history, &config),
                None => Twin::learn(history, &config),
            }
        };
        let Some(current) = current.filter(|_| !is_forced) else {
            self.live.adopt(learn(history)?)?;
            return Ok(format!("Learned a twin from {}", plural(history.readings(), "reading")));
        };
        let cut = end - Span((end - current.world().grid().end()).0 / 4);
        let candidate = learn(&history.during(|time| time <= cut))?;
        let [old, new] = [current, &candidate].map(|twin| held_out_error(twin, history, cut));
        if new < old {
            self.live.adopt(candidate)?;
        }
        let verdict = if new < old { "Switched to a new twin" } else { "Kept the twin" };
        Ok(format!("{verdict}: on the latest readings the new one's error is {new:.3}, against {old:.3}"))
    }
}

impl Codelet for Learner {
    fn proc(&mut self, step: &mut Step) -> Result<(), Failure> {
        let live = &self.live;
        if live.connections.is_importing() || (live.replay_time.is_some() && live.config.live.twin.is_some()) {
            return Ok(());
        }
        let (is_asked, every) = (
            live.must_learn.swap(false, Ordering::Relaxed),
            Duration::from_secs(if live.twin().is_some() { 60 } else { 3 }),
        );
        if is_asked || self.looked.elapsed() > every {
            // One core is left to the readings.
            let pool =
                rayon::ThreadPoolBuilder::new().num_threads((rayon::current_num_threads() - 1).max(1)).build()?;
            pool.install(|| self.look(is_asked))?;
            self.looked = Instant::now();
            step.output("twin", self.live.twin().map(|twin| twin.world().grid()));
        }
        Ok(())
    }
}

/// A fault is not learned unless it was accepted, and then what its sensor read before it is not.
fn leave_out_faults(history: &mut History, world: &World, notices: &[Notice]) {
    let (accepted, others): (Vec<&Notice>, Vec<&Notice>) =
        notices.iter().partition(|notice| notice.decision == Some(Decision::Accept));
    let before =
        |notice: &Notice| Alarm { start: Time(i64::MIN), end: Some(notice.alarm.start), ..notice.alarm.clone() };
    let outdated = accepted.into_iter().filter(|notice| notice.alarm.kind != FaultKind::Process).map(before);
    let faults: Vec<Alarm> = others.into_iter().map(|notice| notice.alarm.clone()).chain(outdated).collect();
    if !faults.is_empty() {
        *history = world.without_faults(history, &faults);
    }
}

/// How far off a twin is after `cut` with a quarter of the signals dead at a time, as a share of their spread there.
/// A signal that it does not have counts as 1.
fn held_out_error(twin: &Twin, history: &History, cut: Time) -> f64 {
    let lead = twin.world().grid().step * super::follower::WINDOW as i64;
    let (recent, mut errors) = (history.during(|time| time > cut - lead), Vec::new());
    for turn in 0..4 {
        let mut blinded = recent.clone();
        blinded
            .series
            .iter_mut()
            .skip(turn)
            .step_by(4)
            .for_each(|series| series.blank(&[Period { start: cut, end: Time(i64::MAX) }]));
        let filled = twin.world().fill(&blinded, Form::Live, &Progress::default()).unwrap_or_default();
        for truth in recent.series.iter().skip(turn).step_by(4).filter(|series| series.kind != Some(Kind::Meter)) {
            let later = || (0..truth.times.len()).filter(|at| truth.times[*at] > cut && !truth.values[*at].is_nan());
            let mean = |term: &dyn Fn(usize) -> f64| later().map(term).sum::<f64>() / later().count() as f64;
            let (middle, row) = (mean(&|at| truth.values[at]), |at: usize| {
                filled.times.partition_point(|time| *time < truth.times[at]).min(filled.times.len() - 1)
            });
            let error = filled.get(&truth.name).map_or(1.0, |guess| match truth.states.is_empty() {
                true => {
                    mean(&|at| (guess.values[row(at)] - truth.values[at]).abs())
                        / mean(&|at| (truth.values[at] - middle).abs())
                }
                false => mean(&|at| {
                    f64::from(
                        guess.states.get(guess.values[row(at)] as usize).map(String::as_str)
                            != truth.word(truth.values[at]),
                    )
                }),
            });
            errors.extend(error.is_finite().then_some(error.min(3.0)));
        }
    }
    errors.iter().sum::<f64>() / errors.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Series;

    #[test]
    fn a_fault_is_not_learned_until_it_is_accepted_and_then_only_what_follows_is() {
        let hour = |at: i64| Time(0) + Span::HOUR * at;
        let series = |name: &str| Series::numbers(name, (0..100).map(|at| (hour(at), (at as f64).sin())));
        let history: History = ["plug/power", "plug/heat"].map(series).into_iter().collect();
        let twin = Twin::learn(&history, &Config::default()).unwrap();
        let cases = [
            (FaultKind::Drift, None, [0..60, 0..100]),
            (FaultKind::Drift, Some(Decision::Dismiss), [0..60, 0..100]),
            (FaultKind::Drift, Some(Decision::Accept), [60..100, 0..100]),
            (FaultKind::Process, None, [0..60, 0..60]),
            (FaultKind::Process, Some(Decision::Accept), [0..100, 0..100]),
        ];
        for (kind, decision, learned) in cases {
            let alarm = Alarm {
                signal: "plug/power".into(),
                entity: "plug".into(),
                kind,
                start: hour(60),
                raised: hour(70),
                end: None,
                expected: 0.0,
                measured: None,
                unit: None,
                neighbours: Vec::new(),
            };
            let mut left = history.clone();
            leave_out_faults(&mut left, twin.world(), &[Notice { id: String::new(), alarm, decision }]);
            for (series, hours) in left.series.iter().zip(learned) {
                let known = series.times.iter().zip(&series.values).filter(|(_, value)| !value.is_nan());
                assert!(known.map(|(time, _)| *time).eq(hours.map(hour)), "{kind:?} {decision:?} {}", series.name);
            }
        }
    }
}
