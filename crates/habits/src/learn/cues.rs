//! Finds the triggers worth trying for a goal: what tends to happen shortly before people act.

use gemelo_series::{Span, Time};

use super::deeds::Deeds;
use super::{Home, machines};
use crate::place::SunEvent;
use crate::rule::Trigger;
use crate::search::FOLDS;

/// The most triggers that one search tries.
const MOST_TRIGGERS: usize = 12;
/// A trigger must have come before this many actions.
const FEWEST_HITS: usize = 4;
/// People take up to this long to get to a switch. A habit need not.
const REACTION: Span = Span(45 * Span::SECOND.0);
/// A habit that undoes a change of its own actuator waits at least this long.
const SHORTEST_WAIT: Span = Span(10 * Span::SECOND.0);
/// No habit waits longer than this for a state to last.
const LONGEST_WAIT: Span = Span(12 * Span::HOUR.0);
/// An action and its effect are reported within this time of each other, in either order.
pub(super) const REPORTING: Span = Span(10 * Span::SECOND.0);

/// A trigger, with the actions that it came before, and about how often it fires in the whole history.
struct Cue {
    trigger: Trigger,
    hits: usize,
    firings: f64,
}

/// How often each signal enters each state, or rises past each level.
pub(super) struct Frequencies(Vec<Vec<f64>>);

impl Frequencies {
    pub(super) fn of(home: &Home<'_>) -> Self {
        use rayon::prelude::*;
        let counts = home
            .timelines
            .par_iter()
            .zip(home.sensory)
            .map(|(timeline, sensory)| {
                let mut counts = vec![0.0; sensory.states().max(timeline.levels.len() + 1)];
                for change in timeline
                    .percepts()
                    .filter(|change| !(change.before + change.value).is_nan())
                {
                    if sensory.states() > 0 {
                        counts
                            .get_mut(change.value as usize)
                            .into_iter()
                            .for_each(|count| *count += 1.0);
                    } else if change.value > change.before {
                        counts[timeline.rank(change.before)..timeline.rank(change.value)]
                            .iter_mut()
                            .for_each(|count| *count += 1.0);
                    }
                }
                counts
            });
        Self(counts.collect())
    }
}

/// The best triggers without each fold in turn, and then with all of them.
pub(super) fn triggers(
    home: &Home<'_>,
    frequencies: &Frequencies,
    deeds: &Deeds,
) -> Vec<Vec<Trigger>> {
    let actions: Vec<(Time, u8)> = deeds
        .by_people()
        .map(|time| (time, home.fold(time)))
        .collect();
    let mut search = Search {
        home,
        deeds,
        actions,
        found: (0..=FOLDS).map(|_| Vec::new()).collect(),
    };
    search.by_time();
    for (sensor, counts) in frequencies.0.iter().enumerate() {
        match home.sensory[sensor].states() {
            0 => search.by_level(sensor, counts),
            states => (0..states).for_each(|state| search.by_state(sensor, state, counts[state])),
        }
    }
    let whole = home.period.end - home.period.start;
    let learned = home.period.end - deeds.start;
    let by_chance = (search.actions.len() as f64 * deeds.window.ratio(learned)).min(0.5);
    // The log-likelihood ratio of so many hits, against actions that come at random.
    let surprise = |cue: &Cue| {
        let hits = cue.hits as f64;
        let expected = cue.firings * learned.ratio(whole) * by_chance;
        let expected = expected.max(hits * by_chance);
        if hits > expected {
            hits * (hits / expected).ln() - hits + expected
        } else {
            0.0
        }
    };
    let needed = 2.0 + (home.sensory.len() as f64).ln();
    let best = |mut cues: Vec<Cue>| {
        cues.retain(|cue| surprise(cue) > needed);
        cues.sort_by(|a, b| surprise(b).total_cmp(&surprise(a)));
        cues.into_iter()
            .take(MOST_TRIGGERS)
            .map(|cue| cue.trigger)
            .collect()
    };
    search.found.into_iter().map(best).collect()
}

struct Search<'a> {
    home: &'a Home<'a>,
    deeds: &'a Deeds,
    /// People's actions, each with its fold.
    actions: Vec<(Time, u8)>,
    found: Vec<Vec<Cue>>,
}

impl Search<'_> {
    fn by_time(&mut self) {
        let place = self.home.place;
        let window = self.deeds.window;
        let days = (self.home.period.end - self.home.period.start).ratio(Span::DAY);
        // Reading the clock from four in the morning keeps a bedtime in one piece.
        let dawn = Span::HOUR * 4;
        let of_day = |(time, fold): &(Time, u8)| {
            (
                Span((place.clock(*time).1.0 - dawn.0).rem_euclid(Span::DAY.0)),
                *fold,
            )
        };
        let minute = |edge: Span| edge.0.div_euclid(Span::MINUTE.0);
        self.at_edges(
            self.actions.iter().map(of_day).collect(),
            4,
            window,
            |edge| {
                Some((
                    Trigger::Clock(Span(
                        (Span::MINUTE * minute(edge) + dawn)
                            .0
                            .rem_euclid(Span::DAY.0),
                    )),
                    days,
                ))
            },
        );
        for (event, location) in [SunEvent::Sunrise, SunEvent::Sunset]
            .into_iter()
            .zip(place.location.iter().cycle())
        {
            let delay = |(time, fold): &(Time, u8)| {
                Some((*time - location.next(event, *time - Span::HOUR * 3)?, *fold))
            };
            let delays = self
                .actions
                .iter()
                .filter_map(delay)
                .filter(|(delay, _)| delay.0 > -3 * Span::HOUR.0);
            self.at_edges(delays.collect(), 1, window, |edge| {
                Some((
                    Trigger::Sun {
                        event,
                        offset: minute(edge),
                    },
                    days,
                ))
            });
        }
    }

    fn by_state(&mut self, sensor: usize, state: usize, firings: f64) {
        let home = self.home;
        let deeds = self.deeds;
        let timeline = &self.home.timelines[sensor];
        let is_own = sensor == deeds.goal.actuator;
        if firings < FEWEST_HITS as f64 || (is_own && deeds.goal.is_met(state as f64)) {
            return;
        }
        let mut prompt = [0; FOLDS as usize];
        let mut delays = Vec::new();
        for &(time, fold) in &self.actions {
            let changes = (0..home.seen(sensor, time - deeds.lead))
                .rev()
                .map(|at| timeline.percept(at));
            let enters = |change: &crate::agent::Percept| {
                change.value == state as f64 && !change.before.is_nan()
            };
            let mut recent = changes
                .clone()
                .take_while(|change| time - change.since <= deeds.window);
            prompt[usize::from(fold)] += usize::from(recent.any(|change| enters(&change)));
            let held = changes
                .take(1)
                .filter(enters)
                .map(|change| (time - change.since, fold));
            delays.extend(held.filter(|(delay, _)| *delay <= LONGEST_WAIT));
        }
        let trigger = |held: Span| Trigger::Enters {
            sensor,
            state,
            held,
        };
        if is_own {
            self.offer(trigger(SHORTEST_WAIT), prompt, firings);
        } else if !home.sensory[sensor].is_late() {
            self.offer(trigger(Span(0)), prompt, firings);
        }
        // The quickest actions can be passed over for those that follow a wait.
        delays.retain(|(delay, _)| *delay > REACTION);
        self.at_edges(delays, if is_own { 4 } else { 3 }, deeds.window, |edge| {
            let step = Span::SECOND.0 * if edge < Span::MINUTE * 2 { 10 } else { 30 };
            let delay = Span(edge.0 / step * step);
            (delay >= Span::SECOND * 30).then(|| (trigger(delay), firings))
        });
    }

    fn by_level(&mut self, sensor: usize, firings: &[f64]) {
        let home = self.home;
        let deeds = self.deeds;
        let timeline = &self.home.timelines[sensor];
        if sensor == deeds.goal.actuator || home.sensory[sensor].is_late() {
            return;
        }
        // For falls and rises past each level: the hits in each fold, the sum of their leads, and the last action.
        let mut tallies =
            [(); 2].map(|()| vec![([0; FOLDS as usize], 0.0, usize::MAX); timeline.levels.len()]);
        for (action, &(time, fold)) in self.actions.iter().enumerate() {
            let changes = (0..home.seen(sensor, time - deeds.lead))
                .rev()
                .map(|at| timeline.percept(at));
            for change in changes
                .take_while(|change| time - change.since <= deeds.window)
                .take(32)
            {
                let from = timeline.rank(change.before);
                let to = timeline.rank(change.value);
                let crossed = if (change.before + change.value).is_nan() {
                    0..0
                } else {
                    from.min(to)..from.max(to)
                };
                for tally in tallies[usize::from(to > from)][crossed]
                    .iter_mut()
                    .filter(|tally| tally.2 != action)
                {
                    tally.0[usize::from(fold)] += 1;
                    (tally.1, tally.2) =
                        (tally.1 + (time - change.since).ratio(deeds.window), action);
                }
            }
        }
        for (tallies, is_rising) in tallies.iter().zip([false, true]) {
            for (left_out, found) in self.found.iter_mut().enumerate() {
                let all = |at: usize| tallies[at].0.iter().sum::<usize>();
                let hits = |at: usize| all(at) - tallies[at].0.get(left_out).unwrap_or(&0);
                let lead = |at: usize| tallies[at].1 / all(at) as f64;
                // Of levels that foretell the same actions, the one that is passed last is the early edge.
                let merit = |at: usize| {
                    hits(at) as f64 / (firings[at] + 10.0).sqrt() * (1.0 - 0.2 * lead(at))
                };
                let good = || (0..tallies.len()).filter(|at| hits(*at) >= FEWEST_HITS);
                let Some(most) = good().map(merit).reduce(f64::max) else {
                    continue;
                };
                let tied: Vec<usize> = good().filter(|at| merit(*at) == most).collect();
                let at = tied[tied.len() / 2];
                if lead(at) > REPORTING.ratio(deeds.window)
                    || !machines::is_effect(home, deeds.goal, sensor, is_rising)
                {
                    let trigger = Trigger::Crosses {
                        sensor,
                        level: timeline.levels[at],
                        is_rising,
                    };
                    found.push(Cue {
                        trigger,
                        hits: hits(at),
                        firings: firings[at],
                    });
                }
            }
        }
    }

    fn offer(&mut self, trigger: Trigger, by_fold: [usize; FOLDS as usize], firings: f64) {
        for (left_out, found) in self.found.iter_mut().enumerate() {
            let hits = by_fold.iter().sum::<usize>() - by_fold.get(left_out).unwrap_or(&0);
            found.extend((hits >= FEWEST_HITS).then_some(Cue {
                trigger,
                hits,
                firings,
            }));
        }
    }

    /// Offers a trigger for the early edge of each of the fullest windows among some delays.
    fn at_edges(
        &mut self,
        mut delays: Vec<(Span, u8)>,
        count: usize,
        window: Span,
        trigger: impl Fn(Span) -> Option<(Trigger, f64)>,
    ) {
        delays.sort_unstable();
        for (left_out, found) in self.found.iter_mut().enumerate() {
            let mut own: Vec<Span> = delays
                .iter()
                .filter(|(_, fold)| usize::from(*fold) != left_out)
                .map(|own| own.0)
                .collect();
            for _ in 0..count {
                // Rounding the edge down uses up some of the window.
                let ends = own.iter().scan(0, |end, first| {
                    *end += own[*end..]
                        .iter()
                        .take_while(|delay| delay.0 <= first.0 + window.0 * 5 / 6)
                        .count();
                    Some(*end)
                });
                let fullest = ends.enumerate().max_by_key(|(first, end)| end - first);
                let Some((first, end)) = fullest.filter(|(first, end)| end - first >= FEWEST_HITS)
                else {
                    break;
                };
                // The edge passes over one early outlier in fifty, and leaves room for the next to be a little earlier.
                let hits = end - first;
                let edge = own[first + (end - first) / 50];
                let room = ((own[end - 1].0 - edge.0) / hits as i64).max(self.deeds.lead.0);
                found.extend(trigger(Span(edge.0 - room)).map(|(trigger, firings)| Cue {
                    trigger,
                    hits,
                    firings,
                }));
                own.drain(first..end);
            }
        }
    }
}
