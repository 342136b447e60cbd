//! The scale on which one numeric series is learned.

use gemelo_series::{Kind, Signal};
use serde::{Deserialize, Serialize};

use crate::numeric::{mean, quantile};

/// One numeric series that stands for a signal, or for a part of an angle or a category.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Channel {
    /// The position of its signal in the schema.
    pub(crate) signal: usize,
    /// Its position among that signal's channels.
    pub(crate) part: usize,
    pub(crate) mean: f64,
    pub(crate) deviation: f64,
    /// The range of its readings.
    pub(crate) seen: (f64, f64),
    /// The values that it can take.
    pub(crate) bounds: (f64, f64),
    /// Whether it only takes the two values 0 and 1, or shares of time between them.
    pub(crate) is_share: bool,
    warp: Option<Warp>,
}

/// `asinh((value - floor) / knee)`, standardised: linear near the floor and logarithmic far above it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Warp {
    floor: f64,
    knee: f64,
    mean: f64,
    deviation: f64,
}

impl Channel {
    pub(crate) fn of(signal: (usize, &Signal), part: usize, values: &[f64]) -> Self {
        let known = || values.iter().copied().filter(|value| !value.is_nan());
        let (low, high) = known().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), v| (low.min(v), high.max(v)));
        let (low, high) = if low <= high { (low, high) } else { (0.0, 0.0) };
        let (centre, deviation) = moments(known());
        // An extreme that is met again and again is a limit, such as no light or a valve wide open.
        let is_limit =
            |extreme: f64| 100 * known().filter(|value| *value == extreme).count() > 2 * known().count() + 200;
        let bounds = match signal.1.kind {
            Kind::OnOff | Kind::Category => (0.0, 1.0),
            Kind::Angle => (-1.0, 1.0),
            Kind::Meter => (0.0, f64::INFINITY),
            _ => (
                if low == 0.0 && is_limit(low) || (low >= 0.0 && low < 0.2 * (centre - low) && skew(known()) > 1.0) {
                    0.0
                } else {
                    f64::NEG_INFINITY
                },
                if is_limit(high) && [1.0, 100.0, 255.0].contains(&high) { high } else { f64::INFINITY },
            ),
        };
        let is_share = matches!(signal.1.kind, Kind::OnOff | Kind::Category);
        let warp = matches!(signal.1.kind, Kind::Measurement | Kind::Meter).then(|| Warp::suiting(values, deviation));
        Self {
            signal: signal.0,
            part,
            mean: centre,
            deviation,
            seen: (low, high),
            bounds,
            is_share,
            warp: warp.flatten(),
        }
    }

    /// The positions of a signal's channels among all, which are in the order of their signals.
    pub(crate) fn of_signal(channels: &[Self], signal: usize) -> std::ops::Range<usize> {
        channels.partition_point(|channel| channel.signal < signal)
            ..channels.partition_point(|channel| channel.signal <= signal)
    }

    /// Warped values in standard deviations from the mean.
    pub(crate) fn plain(&self, warped: &[f32]) -> Vec<f32> {
        warped
            .iter()
            .map(|value| if self.warp.is_some() { self.standardise(self.unwarp(*value)) } else { *value })
            .collect()
    }

    /// In standard deviations from the mean.
    pub(crate) fn standardise(&self, value: f64) -> f32 {
        // Far enough for any real reading, and near enough that sums of squares stay finite.
        ((value - self.mean) / self.deviation).clamp(-1e4, 1e4) as f32
    }

    pub(crate) fn unstandardise(&self, value: f32) -> f64 {
        (self.mean + self.deviation * f64::from(value)).clamp(self.bounds.0, self.bounds.1)
    }

    /// On the scale on which errors are about equally large at every level.
    pub(crate) fn warp(&self, value: f64) -> f32 {
        let warped = |warp: Warp| ((((value - warp.floor) / warp.knee).asinh() - warp.mean) / warp.deviation) as f32;
        self.warp.map_or_else(|| self.standardise(value), warped)
    }

    pub(crate) fn unwarp(&self, value: f32) -> f64 {
        let Some(warp) = self.warp else { return self.unstandardise(value) };
        let plain = warp.floor + warp.knee * (warp.mean + warp.deviation * f64::from(value)).sinh();
        // The warp turns a moderate overshoot into an absurd one.
        let reach = 3.0 * (self.seen.1 - self.seen.0);
        plain.clamp(self.seen.0 - reach, self.seen.1 + reach).clamp(self.bounds.0, self.bounds.1)
    }

    /// Standard deviations of the reading for each unit of the warped scale, near a warped value.
    pub(crate) fn slope(&self, value: f32) -> f32 {
        let slope = |warp: Warp| warp.knee * warp.deviation * (warp.mean + warp.deviation * f64::from(value)).cosh();
        self.warp.map_or(1.0, |warp| (slope(warp) / self.deviation).min(10.0) as f32)
    }
}

impl Warp {
    /// A warp for a signal with a long upper tail whose changes grow with its level.
    fn suiting(values: &[f64], deviation: f64) -> Option<Self> {
        let known = || values.iter().copied().filter(|value| !value.is_nan());
        if skew(known()) < crate::knob("SKEW", 0.8) {
            return None;
        }
        let mut sample: Vec<f32> = known().step_by(values.len() / 20_000 + 1).map(|value| value as f32).collect();
        let floor = f64::from(quantile(&mut sample, 0.005));
        let knee = (f64::from(quantile(&mut sample, 0.5)) - floor).max(crate::knob("KNEEMIN", 0.3) * deviation)
            * crate::knob("KNEE", 0.5);
        let warped = |value: f64| ((value - floor) / knee).asinh();
        let changes = |is_high: bool| {
            let pairs = values.windows(2).filter(|pair| ((pair[0] + pair[1]) / 2.0 > floor + 2.0 * knee) == is_high);
            mean(pairs.map(|pair| (pair[1] - pair[0]).abs()))
        };
        let (mean, deviation) = moments(known().map(warped));
        (changes(true) > 1.5 * changes(false)).then_some(Self { floor, knee, mean, deviation })
    }
}

/// The mean, and a standard deviation that is never zero.
fn moments(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let centre = Some(mean(values.clone())).filter(|centre| centre.is_finite()).unwrap_or(0.0);
    let deviation = mean(values.map(|value| (value - centre).powi(2))).sqrt();
    (centre, if deviation.is_normal() && deviation > 1e-12 * centre.abs() { deviation } else { 1.0 })
}

fn skew(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let (centre, deviation) = moments(values.clone());
    Some(mean(values.map(|value| ((value - centre) / deviation).powi(3))))
        .filter(|skew| skew.is_finite())
        .unwrap_or(0.0)
}
