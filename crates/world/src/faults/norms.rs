//! What the history shows to be normal for a channel, besides the errors of its relations.

use super::gauge::BASELINE_ROWS;
use super::meter::MeterNorms;
use super::step::Step;
use super::watch::Watch;
use crate::data::{Channel, Training};

use crate::numeric::{memory, quantile};

/// Steps are compared by their peak in blocks of this many rows.
const BLOCK: usize = 48;
/// This share of those peaks is normal. The rest may be faults.
const USUAL_STEPS: f64 = 0.98;
/// Conditions are unfamiliar beyond what this share of the history reached, which is judged from so many rows.
const UNFAMILIAR_SHARE: f64 = 0.01;
const SAMPLED_ROWS: usize = 2000;
/// A step is an alarm from this multiple of the usual ones,
const OF_USUAL_STEPS: f32 = 1.5;
/// from this multiple of the usual quick error, which no noise reaches,
const OF_QUICK_ERRORS: f32 = 5.0;
/// and from this many standard deviations.
const SMALLEST_STEP: f32 = 0.4;

/// All sizes are in standard deviations of the channel.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Norms {
    /// The smallest change between two readings.
    pub(crate) resolution: f32,
    /// The range that its mean over about a day usually keeps to.
    pub(crate) familiar: [f32; 2],
    /// How large the steps that stay usually get. It is `f32::MAX` where steps say nothing.
    pub(crate) step: f32,
    pub(crate) meter: Option<MeterNorms>,
}

impl Norms {
    /// `errors` are those of the quick relation and of the level, with NaN where they are unknown.
    pub(super) fn of(at: usize, [quick, level]: [&[f32]; 2], training: &Training) -> Self {
        let track = &training.tracks[at];
        let readings = track.all_readings();
        let changes = readings
            .array_windows()
            .map(|[before, after]| (after - before).abs());
        let resolution = changes.filter(|change| *change > 0.0).reduce(f32::min);
        let means = memory(&track.values, training.calendar.day.unwrap_or(1) as f32);
        let rows = training.spread(0, SAMPLED_ROWS);
        let mut means: Vec<f32> = rows.iter().map(|row| means[*row]).collect();

        let mut step = Step::default();
        let mut baseline = 0.0;
        let mut peaks = vec![0.0f32; readings.len().div_ceil(BLOCK)];
        for row in 1..readings.len() {
            let change = readings[row] - readings[row - 1];
            if !(change + quick[row] + level[row]).is_nan() {
                baseline += (level[row] - baseline) / BASELINE_ROWS.min(row as f32);
                let held = step.push(change, quick[row], level[row] - baseline);
                peaks[row / BLOCK] = peaks[row / BLOCK].max(held);
            }
        }
        peaks.retain(|peak| *peak > 0.0);
        Self {
            resolution: resolution.unwrap_or(1.0),
            familiar: [UNFAMILIAR_SHARE, 1.0 - UNFAMILIAR_SHARE]
                .map(|share| quantile(&mut means, share)),
            step: quantile(&mut peaks, USUAL_STEPS).max(0.0),
            meter: None,
        }
    }

    /// What can be said of a twin that was learned before these were measured.
    pub(crate) fn assumed(channel: &Channel, watch: &Watch) -> Self {
        Self {
            resolution: watch.quick.size.0,
            familiar: [channel.seen.0, channel.seen.1].map(|end| channel.standardise(end)),
            step: (watch.limits[0].least * watch.quick.size.0).min(f32::MAX),
            meter: None,
        }
    }
}

impl Watch {
    /// The step that is an alarm if it stays.
    pub(super) fn step_limit(&self) -> f32 {
        (OF_USUAL_STEPS * self.norms.step)
            .max(OF_QUICK_ERRORS * self.quick.size.0)
            .max(SMALLEST_STEP)
    }
}
