//! Learns the habits for one goal, and their record on held-out days.
//!
//! The whole search runs once on all days, and once without each fold. A habit's record is that of its
//! counterparts from those searches, each on the days that it never saw. So every day adds to the record, which
//! matters in a home that keeps only ten.

use gemelo_series::{Span, Time};
use rayon::prelude::*;

use super::cues::{self, Frequencies};
use super::deeds::{Deeds, Occasion};
use super::{Home, Percepts};
use crate::agent::REPEAT;
use crate::rule::{Condition, Trigger};
use crate::search::{Column, Examples, FOLDS, MOST_ROWS, Split, Tally, wire};
use crate::{Record, Trial};

/// The most conditions in a habit.
const DEPTH: usize = 3;
/// The search wants to do well both for someone who takes a one-in-four chance, and for someone who wants two in three.
const THRESHOLDS: [f32; 2] = [0.25, 0.65];
/// An action at the very start of the window is worth this much less than one just in time.
const EARLINESS: f64 = 0.1;
/// A branch that is right less often than this is no habit at all.
const FAINTEST: f32 = 0.2;
/// A trigger that fires more often than this for each of the person's actions is noise.
const MOST_FIRINGS: usize = 40;

/// One branch of a behavioural tree.
pub(super) struct Rule {
    pub(super) trigger: Trigger,
    pub(super) conditions: Vec<Condition>,
    /// How it did on the days that it was learned from.
    pub(super) tally: Tally,
    pub(super) record: Record,
    /// When it would have acted, on all days.
    acts: Vec<Occasion>,
}

/// A trigger's occasions, with the percepts at each.
struct Candidate {
    trigger: Trigger,
    occasions: Vec<Occasion>,
    columns: Vec<Column>,
    hits: Vec<bool>,
    folds: Vec<u8>,
}

pub(super) fn learn(
    home: &Home<'_>,
    percepts: &Percepts<'_>,
    frequencies: &Frequencies,
    deeds: &Deeds,
    seed: u64,
) -> Vec<Rule> {
    let triggers = cues::triggers(home, frequencies, deeds);
    if triggers[usize::from(FOLDS)].is_empty() {
        return Vec::new();
    }
    let mut distinct: Vec<Trigger> = Vec::new();
    for trigger in triggers.iter().flatten() {
        distinct.extend((!distinct.contains(trigger)).then_some(*trigger));
    }
    let candidates: Vec<Candidate> =
        distinct.into_par_iter().filter_map(|trigger| Candidate::new(home, percepts, deeds, trigger)).collect();
    let costs = percepts.costs(deeds.goal.actuator);
    let search = |(fold, triggers): (usize, &Vec<Trigger>)| {
        let tried = triggers.iter().filter_map(|trigger| candidates.iter().find(|own| own.trigger == *trigger));
        rules(
            &tried.collect::<Vec<_>>(),
            Some(fold as u8).filter(|fold| *fold < FOLDS),
            percepts,
            &costs,
            deeds.window,
            seed,
        )
    };
    let mut found: Vec<Vec<Rule>> = triggers.par_iter().enumerate().map(search).collect();
    let mut rules = found.pop().unwrap_or_default();
    for rule in &mut rules {
        for (fold, others) in (0..).zip(&found) {
            let is_held_out = |time: Time| home.fold(time) == fold;
            let likeness = |other| likeness(rule, other, deeds.window, |time| !is_held_out(time));
            let nearest = others.iter().map(|other| (likeness(other), other)).max_by(|a, b| a.0.total_cmp(&b.0));
            if let Some((_, counterpart)) = nearest.filter(|(likeness, _)| *likeness >= 0.5) {
                let held_out = counterpart.acts.iter().filter(|act| is_held_out(act.time));
                rule.record.trials.extend(held_out.map(|act| Trial { time: act.time, is_right: act.lead.is_some() }));
                rule.record.wanted += deeds.by_people().filter(|time| is_held_out(*time)).count();
            }
        }
        rule.record.trials.sort_by_key(|trial| trial.time);
    }
    rules
}

impl Candidate {
    fn new(home: &Home<'_>, percepts: &Percepts<'_>, deeds: &Deeds, trigger: Trigger) -> Option<Self> {
        let occasions: Vec<Occasion> =
            home.firings(trigger, deeds.start).into_iter().filter_map(|time| deeds.occasion(home, time)).collect();
        let hits: Vec<bool> = occasions.iter().map(|occasion| occasion.lead.is_some()).collect();
        let times: Vec<Time> = occasions.iter().map(|occasion| occasion.time).collect();
        let most = MOST_ROWS.min(MOST_FIRINGS * hits.iter().filter(|hit| **hit).count());
        let folds = times.iter().map(|time| home.fold(*time)).collect();
        (1..=most).contains(&times.len()).then(|| Self {
            trigger,
            occasions,
            columns: percepts.columns(&times),
            hits,
            folds,
        })
    }

    fn follows(&self, path: &[(&Split, bool)], row: usize) -> bool {
        path.iter().all(|(split, reply)| split.reply(&self.columns, row) == Some(*reply))
    }
}

/// Wires the candidates without one fold, and takes the branches that are worth telling.
fn rules(
    candidates: &[&Candidate],
    left_out: Option<u8>,
    percepts: &Percepts<'_>,
    costs: &[f64],
    window: Span,
    seed: u64,
) -> Vec<Rule> {
    let examples: Vec<Examples<'_>> =
        candidates.iter().map(|own| Examples { columns: &own.columns, hits: &own.hits, folds: &own.folds }).collect();
    let numbered = candidates
        .iter()
        .enumerate()
        .flat_map(|(at, own)| (0..).zip(&own.occasions).map(move |(row, own)| (at, row, *own)));
    let mut in_order: Vec<(usize, usize, Occasion)> = numbered.collect();
    in_order.sort_by_key(|(.., occasion)| occasion.time);
    let wiring = wire(&examples, left_out, (DEPTH, costs), seed, |activations| {
        let loss = |threshold: &f32| {
            let active =
                in_order.iter().filter(|(at, row, _)| activations[*at].is_some_and(|all| all[*row] >= *threshold));
            let worth = |act: Occasion| act.lead.map_or(0.0, |lead| 1.0 - EARLINESS * lead.ratio(window));
            acts(active.map(|(.., occasion)| *occasion), Span(0))
                .map(|act| f64::from(*threshold) - worth(act))
                .sum::<f64>()
        };
        THRESHOLDS.iter().map(loss).sum()
    });
    let mut rules = Vec::new();
    for (own, tree) in candidates.iter().zip(&wiring.trees).filter_map(|(own, tree)| Some((own, tree.as_ref()?))) {
        for (mut path, tally) in
            tree.leaves().into_iter().filter(|(_, tally)| tally.chance() >= FAINTEST && tally.hits >= 3)
        {
            let rows =
                |path: &[(&Split, bool)]| (0..own.hits.len()).filter(|row| own.follows(path, *row)).collect::<Vec<_>>();
            let learned =
                |path: &[(&Split, bool)]| rows(path).iter().filter(|row| Some(own.folds[**row]) != left_out).count();
            // A later question can make an earlier one needless.
            for at in (0..path.len()).rev() {
                let shorter = [&path[..at], &path[at + 1..]].concat();
                if learned(&shorter) <= tally.rows as usize * 51 / 50 {
                    path = shorter;
                }
            }
            let condition = |(split, reply): &(&Split, bool)| match percepts.condition(split) {
                condition if *reply => condition,
                condition => condition.opposite(),
            };
            let acts = acts(rows(&path).into_iter().map(|row| own.occasions[row]), own.trigger.rest()).collect();
            let conditions = path.iter().map(condition).collect();
            rules.push(Rule { trigger: own.trigger, conditions, tally, record: Record::default(), acts });
        }
    }
    rules
}

/// The occasions that lead to a command, given that a habit rests and that a motor codelet does not repeat itself.
pub(super) fn acts(occasions: impl Iterator<Item = Occasion>, rest: Span) -> impl Iterator<Item = Occasion> {
    let mut last = Time(i64::MIN);
    occasions.filter(move |occasion| {
        let waited = occasion.time - last;
        let acts = waited >= rest && (waited >= REPEAT || occasion.since >= last);
        last = if acts { occasion.time } else { last };
        acts
    })
}

/// The share of two rules' actions, on some days, that both take at about the same time.
fn likeness(a: &Rule, b: &Rule, window: Span, is_counted: impl Fn(Time) -> bool) -> f64 {
    let [a, b] =
        [a, b].map(|rule| rule.acts.iter().map(|act| act.time).filter(|time| is_counted(*time)).collect::<Vec<_>>());
    let is_shared = |time: &&Time| {
        b.get(b.partition_point(|other| *other < **time - window)).is_some_and(|other| *other <= **time + window)
    };
    let shared = a.iter().filter(is_shared).count().min(b.len());
    shared as f64 / (a.len() + b.len() - shared).max(1) as f64
}
