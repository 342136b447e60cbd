//! What stands between a habit and a device.

use std::collections::{HashMap, VecDeque};

use gemelo_series::words;

use super::{Controls, LiveSettings};
use crate::{Action, Cause, Datum, Reading, Span, Time, Twin};

/// An action that is older than this is no longer wanted.
const LATE: Span = Span(5 * Span::SECOND.0);
/// A device that a person has set is left alone for this long, and a change this soon after an action undoes it.
const RESPECT: Span = Span(2 * Span::MINUTE.0);
/// The most commands in an hour to one device, and to all.
const MOST_AN_HOUR: [usize; 2] = [12, 120];
/// Devices that can let someone in, or let water or gas out.
const SENSITIVE: [&str; 7] = ["lock", "alarm", "valve", "garage", "gate", "siren", "door"];

/// Knows what people and the twin have done lately.
#[derive(Default)]
pub(super) struct Guard {
    /// The last reading of each signal that a habit uses, and when a person last changed it.
    signals: HashMap<String, (Reading, Option<Time>)>,
    sent: VecDeque<Action>,
    /// For each habit that was undone: how often in a row, and until when it rests.
    resting: HashMap<String, (u32, Time)>,
}

impl Guard {
    /// Takes in a reading. Returns whether a person changed the signal, and the action that they thereby undid.
    pub(super) fn notice(&mut self, reading: &Reading) -> (bool, Option<Action>) {
        let (before, by_hand) = self
            .signals
            .remove(&reading.signal)
            .map_or((Datum::Missing, None), |(last, by_hand)| (last.value, by_hand));
        let is_change = before != reading.value && ![&before, &reading.value].contains(&&Datum::Missing);
        let is_by_hand =
            is_change && matches!(reading.cause, Cause::None | Cause::User | Cause::Device | Cause::Override);
        self.signals
            .insert(reading.signal.clone(), (reading.clone(), if is_by_hand { Some(reading.time) } else { by_hand }));
        let is_undone = |action: &&Action| {
            is_by_hand
                && reading.time - action.time < RESPECT
                && !reading.value.to_string().eq_ignore_ascii_case(&action.value)
        };
        let undone = self.sent.iter().rfind(|action| action.signal == reading.signal).filter(is_undone).cloned();
        undone.iter().for_each(|action| self.back_off(action));
        (is_by_hand, undone)
    }

    /// The habit rests for an hour, and twice as long each further time that it is undone.
    pub(super) fn back_off(&mut self, undone: &Action) {
        let (count, until) = self.resting.entry(undone.habit.clone()).or_default();
        *count = if undone.time - *until < Span::DAY { *count + 1 } else { 1 };
        *until = undone.time + Span::HOUR * (1 << (*count - 1).min(8));
    }

    pub(super) fn count(&mut self, sent: &Action) {
        self.sent.retain(|earlier| sent.time - earlier.time < Span::HOUR);
        self.sent.push_back(sent.clone());
    }

    /// Why an action of an allowed habit must not be taken now. `class` is the device's class in Home Assistant.
    pub(super) fn objection(
        &self,
        action: &Action,
        twin: &Twin,
        (settings, controls): (&LiveSettings, &Controls),
        class: Option<&str>,
        now: Time,
    ) -> Option<String> {
        let Action { signal, habit, value, time, .. } = action;
        let name = signal.to_lowercase();
        let is_sensitive = words(&name)
            .chain(class)
            .any(|word| SENSITIVE.contains(&word) && (word != "door" || name.starts_with("cover.")));
        let is_outside =
            |[low, high]: &[f64; 2]| !value.parse().is_ok_and(|number: f64| (*low..=*high).contains(&number));
        let lately = || self.sent.iter().filter(|earlier| *time - earlier.time < Span::HOUR);
        let is_stale = |input: &&str| {
            let patience = twin
                .world()
                .schema()
                .find(input)
                .map_or(Span(i64::MAX), |at| twin.world().schema().signals[at].sampling.patience());
            self.signals.get(*input).is_none_or(|(last, _)| {
                *time - last.time > patience || (last.cause == Cause::Retained && patience < Span(i64::MAX))
            })
        };
        let reasons = [
            controls.paused.then(|| "all habits are paused".into()),
            (is_sensitive && !settings.sensitive.contains(signal))
                .then(|| format!("{signal} is not named under `sensitive`")),
            settings
                .bounds
                .get(signal)
                .filter(|bounds| is_outside(bounds))
                .map(|[low, high]| format!("{value} is not between {low} and {high}")),
            (now - *time > LATE).then(|| "its moment has passed".into()),
            twin.behaviour()
                .signals_of(habit)
                .into_iter()
                .find(is_stale)
                .map(|input| format!("the reading of {input} is stale")),
            self.resting
                .get(habit)
                .filter(|(_, until)| time < until)
                .map(|(_, until)| format!("it was undone, and rests until {until}")),
            self.signals
                .get(signal)
                .and_then(|own| own.1)
                .filter(|then| *time - *then < RESPECT)
                .map(|_| format!("someone has just set {signal}")),
            (lately().filter(|own| own.signal == *signal).count() >= MOST_AN_HOUR[0]
                || lately().count() >= MOST_AN_HOUR[1])
                .then(|| "too many commands were sent in the last hour".into()),
        ];
        reasons.into_iter().flatten().next()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::house::{Diary, START};
    use crate::{Choice, Config};

    /// A guard in a dark hall whose light has this name, and the action that motion leads to at some minute.
    fn hall(light: &'static str) -> (Guard, impl Fn(&Guard, i64, &LiveSettings) -> Option<String>, Action) {
        let (mut diary, mut guard) = (Diary::new(1), Guard::default());
        diary.hall(START, 14, ["binary_sensor.motion", "sensor.lux", light]);
        let twin = Twin::learn(&diary.history(), &Config { step: Some(Span::HOUR), ..Config::default() }).unwrap();
        let action =
            Action { time: START, ..twin.behaviour().replay(&diary.history(), &Choice::Offered).unwrap().remove(0) };
        diary.history().series.iter().for_each(|series| _ = guard.notice(&series.reading(0)));
        let first = action.clone();
        let objection = move |guard: &Guard, minute: i64, settings: &LiveSettings| {
            let time = START + Span::MINUTE * minute;
            guard.objection(&Action { time, ..action.clone() }, &twin, (settings, &Controls::default()), None, time)
        };
        (guard, objection, first)
    }

    #[test]
    fn a_habit_that_is_undone_backs_off_and_a_device_gets_only_so_many_commands() {
        let ((mut guard, objection, action), settings) = (hall("light.hall"), LiveSettings::default());
        assert_eq!(objection(&guard, 0, &settings), None);
        guard.count(&action);
        let switch = |second: i64, value: &str, cause| Reading {
            cause,
            ..Reading::new("light.hall", START + Span::SECOND * second, Datum::Word(value.into()))
        };
        assert_eq!(guard.notice(&switch(1, "on", Cause::Twin)), (false, None));
        assert_eq!(guard.notice(&switch(2, "off", Cause::Override)), (true, Some(action.clone())));
        assert!(objection(&guard, 59, &settings).unwrap().starts_with("it was undone"));
        guard.notice(&switch(3600, "on", Cause::Device));
        assert_eq!(
            [61, 63].map(|minute| objection(&guard, minute, &settings)),
            [Some("someone has just set light.hall".into()), None]
        );
        (0..12).for_each(|_| guard.count(&Action { time: START + Span::HOUR, ..action.clone() }));
        assert!(objection(&guard, 63, &settings).unwrap().starts_with("too many"));
    }

    #[test]
    fn a_valve_must_be_named_and_a_value_must_lie_within_its_bounds() {
        let ((guard, objection, _), mut settings) = (hall("switch.garden_valve"), LiveSettings::default());
        assert!(objection(&guard, 0, &settings).unwrap().contains("sensitive"));
        settings.sensitive.push("switch.garden_valve".into());
        assert_eq!(objection(&guard, 0, &settings), None);
        settings.bounds.insert("switch.garden_valve".into(), [16.0, 23.0]);
        assert!(objection(&guard, 0, &settings).unwrap().contains("not between 16 and 23"));
    }
}
