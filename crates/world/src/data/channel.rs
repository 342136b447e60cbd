//! The scale on which one numeric series is learned.

use gemelo_series::{Kind, Role, Sampling, Signal, Span, is_price, natural_bounds};

use super::glitches::{plausible, without_glitches};
use super::{Track, nights};
use crate::numeric::mean;

/// A meter or a sensor of light reads below zero by up to this share of its peak when it rests.
const STANDBY: f64 = 0.02;
/// A machine has a rated output if its readings pile up within this share of their range from the top.
const RATED_BAND: f64 = 0.02;

/// One numeric series that stands for a signal, or for a part of an angle or a category.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Channel {
    /// The position of its signal in the schema.
    pub(crate) signal: usize,
    /// Its position among that signal's channels.
    pub(crate) part: usize,
    pub(crate) mean: f64,
    pub(crate) deviation: f64,
    /// The range of its readings.
    pub(crate) seen: (f64, f64),
    /// Outside this range, a reading that comes out of the blue is a glitch.
    pub(crate) plausible: (f64, f64),
    /// The values that it can take.
    pub(crate) bounds: (f64, f64),
    /// Whether it only takes the two values 0 and 1, or shares of time between them.
    pub(crate) is_share: bool,
    /// Whether it is what a meter counts in each step.
    pub(crate) is_count: bool,
    /// Whether a row is its mean over the step before, which lies earlier in time than a reading at the row.
    pub(crate) is_averaged: bool,
    /// The rows in a day, if it goes unrecorded at night because it is zero then.
    pub(crate) day_of_pausing: Option<usize>,
}

impl Channel {
    pub(crate) fn of(signal: (usize, &Signal), part: usize, values: &[f64], step: Span) -> Self {
        let plausible = plausible(signal.1, values);
        let (mut values, _) = without_glitches(values, plausible, signal.1.kind == Kind::Meter);
        let day_of_pausing = nights::day_of_pausing(signal.1, &values, step);
        if let Some(day) = day_of_pausing {
            let peak = values.iter().copied().fold(0.0, f64::max);
            nights::rest(&mut values, day, peak);
        }
        let known = || values.iter().copied().filter(|value| !value.is_nan());
        let (low, high) = known().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), v| {
            (low.min(v), high.max(v))
        });
        let (low, high) = if low <= high { (low, high) } else { (0.0, 0.0) };
        let (centre, deviation) = moments(known());
        let bounds = match signal.1.kind {
            Kind::OnOff | Kind::Category => (0.0, 1.0),
            Kind::Angle => (-1.0, 1.0),
            Kind::Meter => (0.0, f64::INFINITY),
            _ => bounds(signal.1, &known().collect::<Vec<_>>(), (low, high)),
        };
        let is_share = matches!(signal.1.kind, Kind::OnOff | Kind::Category);
        Self {
            signal: signal.0,
            part,
            mean: centre,
            deviation,
            seen: (low, high),
            plausible,
            bounds,
            is_share,
            is_count: signal.1.kind == Kind::Meter,
            is_averaged: !matches!(signal.1.sampling, Sampling::Every(_)),
            day_of_pausing,
        }
    }

    /// The positions of a signal's channels among all, which are in the order of their signals.
    pub(crate) fn of_signal(channels: &[Self], signal: usize) -> std::ops::Range<usize> {
        channels.partition_point(|channel| channel.signal < signal)
            ..channels.partition_point(|channel| channel.signal <= signal)
    }

    /// The scale and offset that turn this channel's standardised values into those of `other`.
    pub(crate) fn scale_to(&self, other: &Self) -> (f32, f32) {
        (
            (self.deviation / other.deviation) as f32,
            other.standardise(self.mean),
        )
    }

    /// Those of its bounds that nothing could move: 0 and 100. Any other is only where the history stopped.
    pub(crate) fn possible(&self) -> (f64, f64) {
        let (least, most) = self.bounds;
        (
            if least == 0.0 {
                least
            } else {
                f64::NEG_INFINITY
            },
            if most == 100.0 && least == 0.0 {
                most
            } else {
                f64::INFINITY
            },
        )
    }

    /// Its bounds in standard deviations.
    pub(crate) fn limits(&self) -> [f32; 2] {
        [self.bounds.0, self.bounds.1].map(|end| self.standardise(end))
    }

    /// Values with NaN for holes, in standard deviations from the mean.
    pub(crate) fn track(&self, values: &[f64]) -> Track {
        Track::new(
            values
                .iter()
                .map(|value| self.standardise(*value))
                .collect(),
        )
    }

    /// Whether a standardised value lies at the very bottom or top of its readings.
    pub(crate) fn is_at_an_end(&self, value: f32) -> bool {
        [self.seen.0, self.seen.1]
            .iter()
            .any(|end| (self.standardise(*end) - value).abs() < 0.05)
    }

    /// The level that it rises from and falls back to, as CO2 does in a room, in standard deviations. A signal has one
    /// if its mean lies within a standard deviation of its lowest reading.
    pub(crate) fn base(&self) -> Option<f32> {
        Some(self.standardise(self.seen.0))
            .filter(|lowest| *lowest > -1.0)
            .map(|lowest| lowest - 0.05)
    }

    /// How far a standardised value lies outside the inner part of its range.
    pub(crate) fn beyond_usual(&self, value: f32) -> f32 {
        let [low, high] =
            [self.seen.0, self.seen.1].map(|end| (0.7 * (end - self.mean) / self.deviation) as f32);
        (low - value).max(value - high).max(0.0)
    }

    /// The same with holes in place of glitches and zeros in place of unrecorded nights, and how many glitches there were.
    /// No later value is looked at.
    pub(crate) fn cleaned_track(&self, values: &[f64]) -> (Track, usize) {
        let (mut values, glitches) = without_glitches(values, self.plausible, self.is_count);
        if let Some(day) = self.day_of_pausing {
            nights::rest(&mut values, day, self.seen.1);
        }
        (self.track(&values), glitches)
    }

    /// Extends its range and bounds to take in more readings, given in standard deviations.
    pub(crate) fn widen(&mut self, readings: &[f32]) {
        for reading in readings {
            let value = self.in_unit(*reading);
            self.seen = (self.seen.0.min(value), self.seen.1.max(value));
        }
        let slack = 1e-4 * self.deviation;
        if self.seen.0 < self.bounds.0 - slack {
            self.bounds.0 = f64::NEG_INFINITY
        }
        if self.seen.1 > self.bounds.1 + slack {
            self.bounds.1 = f64::INFINITY
        }
    }

    /// Moves its scale, for a sensor that now reads this much more.
    pub(crate) fn shift(&mut self, offset: f64) {
        self.mean += offset;
        for (low, high) in [&mut self.seen, &mut self.plausible, &mut self.bounds] {
            *low += offset;
            *high += offset;
        }
    }

    /// In standard deviations from the mean.
    pub(crate) fn standardise(&self, value: f64) -> f32 {
        // Far enough for any real reading, and near enough that sums of squares stay finite.
        ((value - self.mean) / self.deviation).clamp(-1e4, 1e4) as f32
    }

    /// In its own unit, even if that is a value that it cannot take.
    pub(crate) fn in_unit(&self, value: f32) -> f64 {
        self.mean + self.deviation * f64::from(value)
    }

    pub(crate) fn unstandardise(&self, value: f32) -> f64 {
        self.in_unit(value).clamp(self.bounds.0, self.bounds.1)
    }

    pub(crate) fn is_sound(&self) -> bool {
        let (low, high) = self.seen;
        let (least, most) = self.bounds;
        (self.mean + self.deviation + high - low).is_finite()
            && self.deviation > 0.0
            && low <= high
            && least <= most
            && self.day_of_pausing != Some(0)
    }
}

/// The values that a measurement can take, from what its name says and from its `readings`, which span a range.
fn bounds(signal: &Signal, readings: &[f64], (low, high): (f64, f64)) -> (f64, f64) {
    let (centre, deviation) = moments(readings.iter().copied());
    let count_within = |from: f64, to: f64| {
        let within = readings.iter().filter(|value| (from..=to).contains(value));
        within.count()
    };
    // An extreme that is met again and again is a limit, such as no light or a valve wide open.
    let is_limit = |extreme: f64| 100 * count_within(extreme, extreme) > 2 * readings.len() + 200;
    let is_crowded_at_the_bottom = 20 * count_within(low, low + 0.02 * deviation) > readings.len();
    let is_meter = Role::named(signal) == Some(Role::Meter);
    let (least, most) = natural_bounds(signal);

    let rises_from_zero = low < 0.2 * (centre - low)
        && (skew(readings.iter().copied()) > 1.0 || is_crowded_at_the_bottom);
    let floor = if is_price(signal) {
        f64::NEG_INFINITY
    } else if is_limit(low) {
        low
    } else if low >= 0.0 && (rises_from_zero || is_meter) {
        0.0
    } else if low < 0.0 && -low < STANDBY * high && (is_meter || least == 0.0) {
        low
    } else if low >= least {
        least
    } else {
        f64::NEG_INFINITY
    };

    let band = RATED_BAND * (high - low);
    let [at_the_top, just_below] = [(high - band, high), (high - 6.0 * band, high - band)];
    let at_the_top = count_within(at_the_top.0, at_the_top.1);
    let is_rated = is_meter
        && 50 * at_the_top > readings.len()
        && at_the_top > count_within(just_below.0, just_below.1) / 2;
    let ceiling = if is_limit(high) || is_rated {
        high
    } else if high <= most {
        most
    } else {
        f64::INFINITY
    };
    (floor, ceiling)
}

/// The mean, and a standard deviation that is never zero.
fn moments(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let centre = Some(mean(values.clone()))
        .filter(|centre| centre.is_finite())
        .unwrap_or(0.0);
    let deviation = mean(values.map(|value| (value - centre).powi(2))).sqrt();
    (
        centre,
        if deviation.is_normal() && deviation > 1e-12 * centre.abs() {
            deviation
        } else {
            1.0
        },
    )
}

fn skew(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let (centre, deviation) = moments(values.clone());
    Some(mean(
        values.map(|value| ((value - centre) / deviation).powi(3)),
    ))
    .filter(|skew| skew.is_finite())
    .unwrap_or(0.0)
}
