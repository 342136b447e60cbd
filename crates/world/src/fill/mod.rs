//! Standing in for missing readings.
//!
//! Layer 1 gives every hole a first estimate, and layer 2 corrects those of silent entities. For each channel, `evidence` then gathers rival estimates and the
//! circumstances of the hole, and a `corrector` (layer 3) blends and corrects them and sets the interval.
//! Correctors learn from `episode`s: stretches of the history with readings hidden on purpose.

pub(crate) mod copies;
pub(crate) mod corrector;
mod episode;
pub(crate) mod evidence;

mod train;

use rayon::prelude::*;

use copies::Duplicate;
use corrector::Corrector;
pub(crate) use episode::Pattern;
use evidence::{Evidence, Scene};

pub(crate) use train::{HeldOut, train};

use crate::World;
use crate::bridge::Bridge;
use crate::data::{Calendar, Channel, Track, Training};
use crate::estimates::Band;
use crate::expectation::Expectation;
use crate::linear::{EquationModel, Filter, Propagation, smooth};
use crate::numeric::mean;
use crate::soundness::Size;

/// Which readings an estimate may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Those before and after it.
    Whole,
    /// Only those up to its own time, as a running twin would.
    Live,
}

/// Everything that fills one channel.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FillModel {
    pub(crate) equation: EquationModel,
    pub(crate) expectation: Expectation,
    /// The channels whose readings the trees see. One that was removed looks to them like a dead sensor.
    pub(crate) watched: Vec<Option<usize>>,
    /// For the whole form and for the live one.
    pub(crate) correctors: [Corrector; 2],
    pub(crate) copies: Vec<Duplicate>,
}

impl FillModel {
    pub(crate) fn rewire(&mut self, channel: usize, map: &dyn Fn(usize) -> Option<usize>) {
        let short = self.equation.rewire(channel, map);
        self.copies
            .retain_mut(|copy| map(copy.channel).map(|new| copy.channel = new).is_some());
        let long = self.expectation.rewire(map);
        self.watched
            .iter_mut()
            .for_each(|other| *other = other.and_then(map));
        self.correctors
            .iter_mut()
            .for_each(|corrector| corrector.widen_between(short.max(1.0), long));
    }

    /// Folds in newer history that makes up this share of all rows.
    pub(crate) fn update(&mut self, channel: (usize, &Channel), training: &Training, share: f64) {
        self.equation.update(channel.0, training, share);
        self.expectation.update(channel, training, share);
    }

    /// How far its estimates for a dead sensor have moved from those of an earlier version, in standard deviations.
    pub(crate) fn distance(&self, earlier: &Self) -> Option<f64> {
        self.expectation.level.distance(&earlier.expectation.level)
    }

    pub(crate) fn is_sound(&self, channel: usize, size: Size) -> bool {
        self.equation.is_sound(channel, size)
            && self.expectation.is_sound(size)
            && size.has(self.watched.iter().flatten().copied())
            && size.has(self.copies.iter().map(|copy| copy.channel))
            && self.correctors.iter().all(Corrector::is_sound)
    }
}

impl World {
    /// Layer 1 alone: replaces the stand-ins in the tracks' holes.
    pub(crate) fn propagate(
        &self,
        tracks: &mut [Track],
        calendar: &Calendar,
        form: Form,
    ) -> Option<Propagation> {
        let models: Vec<&EquationModel> = self
            .models
            .iter()
            .map(|model| &model.fill.equation)
            .collect();
        match form {
            Form::Whole => Some(smooth(&models, tracks, calendar)),
            Form::Live => {
                Filter::new(&EquationModel::equations(&models)).run(tracks, calendar);
                None
            }
        }
    }

    /// All three layers: for each channel, an estimate for each of its holes in order.
    pub(crate) fn estimate(
        &self,
        tracks: &mut [Track],
        calendar: &Calendar,
        form: Form,
        advance: &(impl Fn(u64) + Sync),
    ) -> (Vec<Vec<Band>>, Option<Propagation>) {
        let linear = self.propagate(tracks, calendar, form);
        let (corrections, across) = across_links(&self.bridges, tracks, calendar, form);
        let of_channel = |at: usize| {
            let scene = Scene {
                tracks: &|channel| &tracks[channel],
                calendar,
                form,
                corrections: &corrections[at],
                layers: self.design.layers,
            };
            let model = &self.models[at].fill;
            let mut bands = Vec::new();
            let corrector = &model.correctors[form as usize];
            Evidence::gather(
                at,
                &model.expectation,
                &model.watched,
                &scene,
                |row, evidence| {
                    let channel = &self.channels[at];
                    let copied = model
                        .copies
                        .iter()
                        .find_map(|copy| copy.band(tracks, row, channel));
                    bands.push(copied.unwrap_or_else(|| corrector.band(evidence, channel)));
                },
            );
            advance(1);
            bands
        };
        (
            (0..tracks.len()).into_par_iter().map(of_channel).collect(),
            linear.map(|linear| linear.followed_by(across)),
        )
    }
}

/// Layer 2's corrections for each channel. A silent entity passes its own corrected estimates on along its links,
/// sweep after sweep, until they stop changing.
fn across_links(
    bridges: &[Bridge],
    tracks: &[Track],
    calendar: &Calendar,
    form: Form,
) -> (Vec<Vec<f32>>, Propagation) {
    /// In standard deviations.
    const TOLERANCE: f32 = 0.003;
    let silent: Vec<Vec<usize>> = bridges
        .par_iter()
        .map(|bridge| bridge.silent_rows(&|channel| &tracks[channel]))
        .collect();
    let mut corrections = vec![Vec::<f32>::new(); tracks.len()];
    let mut outcome = Propagation {
        converged: true,
        ..Propagation::default()
    };
    // The live form always makes two sweeps, so that later rows have no say in how many an earlier one gets.
    for sweeps in 1..=if form == Form::Live { 2 } else { 12 } {
        let corrected = |(track, corrections): (&Track, &Vec<f32>)| {
            if corrections.is_empty() {
                return Vec::new();
            }
            let mut values = track.values.clone();
            for row in track.missing() {
                values[row] += corrections[row];
            }
            values
        };
        let moved: Vec<Vec<f32>> = tracks.iter().zip(&corrections).map(corrected).collect();
        let values = |channel: usize| {
            if moved[channel].is_empty() {
                &tracks[channel].values[..]
            } else {
                &moved[channel]
            }
        };
        let of_bridge =
            |(bridge, rows): (&Bridge, &Vec<usize>)| bridge.corrections(&values, calendar, rows);
        let mut next = vec![Vec::new(); tracks.len()];
        for (bridge_corrections, rows) in bridges
            .par_iter()
            .zip(&silent)
            .map(of_bridge)
            .collect::<Vec<_>>()
            .into_iter()
            .zip(&silent)
        {
            bridge_corrections
                .into_iter()
                .for_each(|(channel, values)| {
                    add_at(&mut next[channel], calendar.rows(), rows, &values)
                });
        }
        let changes = next
            .iter()
            .zip(&corrections)
            .flat_map(|(new, old)| new.iter().zip(old.iter().chain(std::iter::repeat(&0.0))));
        let residual = mean(
            changes
                .filter(|(new, _)| **new != 0.0)
                .map(|(new, old)| (new - old).powi(2)),
        )
        .sqrt() as f32;
        if residual.is_nan() {
            break;
        }
        corrections = next;
        outcome = Propagation {
            sweeps,
            residual,
            converged: residual <= TOLERANCE,
        };
        if outcome.converged && form == Form::Whole {
            break;
        }
    }
    (corrections, outcome)
}

/// Adds values to some rows of a series of this length, which may still be empty.
fn add_at(series: &mut Vec<f32>, length: usize, rows: &[usize], values: &[f32]) {
    series.resize(length, 0.0);
    rows.iter()
        .zip(values)
        .for_each(|(row, value)| series[*row] += value);
}
