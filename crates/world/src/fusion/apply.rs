//! Fusion in the twin's answers.

use std::ops::Range;

use gemelo_series::{Column, listed};

use super::Fused;
use super::blend::{Answer, Blend};
use crate::data::Channel;
use crate::estimates::{Band, combine};
use crate::simulator::{Course, Forced};
use crate::{Estimated, World};

impl World {
    /// Those that are not broken down or otherwise held, each with its channel.
    fn free_fusions(&self, is_forced: impl Fn(usize) -> bool) -> Vec<(&Fused, usize)> {
        let pinned = if self.fusion.is_empty() {
            Vec::new()
        } else {
            self.pinned()
        };
        let all = self.fusion.iter().map(|fused| {
            (
                fused,
                Channel::of_signal(&self.channels, fused.places.0).start,
            )
        });
        all.filter(|(_, at)| pinned[*at].is_none() && !is_forced(*at))
            .collect()
    }

    /// Fuses the estimates in some `rows`, which follow the first `past.1` rows of the columns `past.0`. Returns a note
    /// if the question lies outside what a student knows.
    pub(crate) fn fuse_rows(
        &self,
        signals: &mut [Estimated],
        rows: Range<usize>,
        past: (&[Column], usize),
    ) -> Option<String> {
        let fusions = self.free_fusions(|_| false);
        let mut beyond = Vec::new();
        for (row, (fused, _)) in rows
            .clone()
            .flat_map(|row| fusions.iter().map(move |own| (row, own)))
        {
            let answer =
                |at: usize, lag: usize| match row.checked_sub(lag).filter(|own| *own >= rows.start)
                {
                    Some(row) => [&signals[at].values, &signals[at].low, &signals[at].high]
                        .map(|own| own[row]),
                    None => earlier(past, at, lag - (row - rows.start)),
                };
            if signals[fused.places.0].is_estimate(row) {
                let blend = fused.blend(answer(fused.places.0, 0), answer);
                beyond.extend(blend.is_beyond.then_some(*fused));
                signals[fused.places.0].set(
                    row,
                    combine(&self.schema.signals[fused.places.0], &[band(&blend)]),
                );
            }
        }
        beyond_note(&beyond)
    }

    /// Fuses a course where it is not held. Returns the channels that were fused, and a note if the course lies outside what a
    /// student knows.
    pub(crate) fn fuse_bands(
        &self,
        course: &mut Course,
        is_held: &dyn Fn(usize, usize) -> bool,
        past: (&[Column], usize),
    ) -> (Vec<usize>, Option<String>) {
        let mut beyond = Vec::new();
        let rows = course.bands[0].len();
        let fusions = self.free_fusions(|at| (0..rows).all(|row| is_held(at, row)));
        for (row, (fused, channel)) in
            (0..rows).flat_map(|row| fusions.iter().map(move |own| (row, own)))
        {
            let answer = |at: usize, lag: usize| match (
                row.checked_sub(lag),
                Channel::of_signal(&self.channels, at).next(),
            ) {
                (Some(row), Some(channel)) => {
                    let Band {
                        value, low, high, ..
                    } = course.bands[channel][row];
                    [value, low, high]
                }
                _ => earlier(past, at, lag.saturating_sub(row).max(1)),
            };
            if !is_held(*channel, row) {
                let blend = fused.blend(answer(fused.places.0, 0), answer);
                beyond.extend(blend.is_beyond.then_some(*fused));
                course.bands[*channel][row] = band(&blend);
            }
        }
        (
            fusions.iter().map(|(_, at)| *at).collect(),
            beyond_note(&beyond),
        )
    }

    /// Fuses a course that `run` gives with some channels held, and runs it again so that the rest follows them.
    pub(crate) fn fuse_course(
        &self,
        forced: Forced<'_>,
        run: impl Fn(Forced<'_>) -> Course,
        past: (&[Column], usize),
    ) -> (Course, Option<String>) {
        let mut first = run(forced);
        let (fused, beyond) =
            self.fuse_bands(&mut first, &|at, row| forced(at, row).is_some(), past);
        if fused.is_empty() {
            return (first, None);
        }
        let mut second = run(&|at, row| {
            if fused.contains(&at) {
                Some(first.bands[at][row].value)
            } else {
                forced(at, row)
            }
        });
        for at in fused {
            second.bands[at] = std::mem::take(&mut first.bands[at]);
        }
        (second, beyond)
    }

    /// What a channel should read, in standard deviations, and how far proven models have taken over. `recent` gives
    /// each channel some rows ago.
    pub(crate) fn fuse_level(
        &self,
        at: usize,
        level: f32,
        recent: impl Fn(usize, usize) -> Option<f32>,
    ) -> (f32, f32) {
        let channel = &self.channels[at];
        let read =
            |signal: usize, lag: usize| match Channel::of_signal(&self.channels, signal).next() {
                Some(own) => {
                    recent(own, lag).map_or(f64::NAN, |value| self.channels[own].in_unit(value))
                }
                None => self.schema.signals[signal].low,
            };
        let blend = |fused: &Fused, learned: f64| {
            fused.blend([learned, f64::NAN, f64::NAN], |signal, lag| {
                [read(signal, lag); 3]
            })
        };
        if let Some(fused) = self
            .fusion
            .iter()
            .find(|own| own.places.0 == channel.signal)
        {
            let Blend {
                answer, takeover, ..
            } = blend(fused, channel.in_unit(level));
            return (channel.standardise(answer[0]), takeover as f32);
        }
        // Outside the history an input's own regression is no guide, and a law that still holds vouches for it.
        let vouches = |fused: &Fused| {
            let target = read(fused.places.0, 0);
            let Blend {
                answer: [value, ..],
                takeover,
                ..
            } = blend(fused, target);
            if (value - target).abs() < 5.0 * fused.members[0].error + 0.02 * value.abs() {
                takeover as f32
            } else {
                0.0
            }
        };
        let share = self
            .fusion
            .iter()
            .filter(|own| own.places.1.contains(&channel.signal))
            .map(vouches)
            .fold(0.0, f32::max);
        (
            recent(at, 0)
                .filter(|_| share > 0.0)
                .map_or(level, |own| level + share * (own - level)),
            share,
        )
    }
}

/// A signal's last reading that is at least `back` rows before the end of the past.
fn earlier((columns, rows): (&[Column], usize), signal: usize, back: usize) -> Answer {
    let known = columns.get(signal).and_then(|own| {
        own.values[..(rows + 1).saturating_sub(back)]
            .iter()
            .rfind(|value| !value.is_nan())
    });
    [known.copied().unwrap_or(f64::NAN); 3]
}

fn band(
    Blend {
        answer: [value, low, high],
        ..
    }: &Blend,
) -> Band {
    Band {
        value: *value,
        low: *low,
        high: *high,
        mean: *value,
    }
}

fn beyond_note(beyond: &[&Fused]) -> Option<String> {
    let names: std::collections::BTreeSet<&String> = beyond.iter().map(|own| &own.signal).collect();
    (!names.is_empty()).then(|| format!("the question lies outside the range over which the models of {} were fused, so the learned model answered alone; widen the setting `ranges` and fuse again", listed(names)))
}
