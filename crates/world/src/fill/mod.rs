//! Standing in for missing readings.
//!
//! Layer 1 gives every hole a first estimate. For each channel, `evidence` then gathers rival estimates and the
//! circumstances of the hole, and a `corrector` (layer 3) blends and corrects them and sets the interval.
//! Correctors learn from `episode`s: stretches of the history with readings hidden on purpose.

mod corrector;
mod episode;
mod evidence;
mod level;
mod train;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use corrector::Corrector;
pub(crate) use episode::Pattern;
use evidence::{Evidence, Scene};
use level::LevelModel;
pub(crate) use train::{HeldOut, train};

use crate::data::{Calendar, Channel, Track};
use crate::estimates::Band;
use crate::linear::{EquationModel, Filter, Propagation, smooth};

/// Which readings an estimate may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Those before and after it.
    Whole,
    /// Only those up to its own time, as a running twin would.
    Live,
}

/// Everything that fills one channel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FillModel {
    equation: EquationModel,
    level: LevelModel,
    /// The channels whose readings the trees see.
    watched: Vec<usize>,
    /// For the whole form and for the live one.
    correctors: [Corrector; 2],
}

/// Layer 1 alone: replaces the stand-ins in the tracks' holes.
pub(crate) fn propagate(
    models: &[FillModel],
    tracks: &mut [Track],
    calendar: &Calendar,
    form: Form,
) -> Option<Propagation> {
    let models: Vec<&EquationModel> = models.iter().map(|model| &model.equation).collect();
    match form {
        Form::Whole => Some(smooth(&models, tracks, calendar)),
        Form::Live => {
            Filter::new(&EquationModel::equations(&models)).run(tracks, calendar);
            None
        }
    }
}

/// For each channel, an estimate for each of its holes in order. The tracks must have been through [`propagate`].
pub(crate) fn estimate(
    models: &[FillModel],
    channels: &[Channel],
    tracks: &[Track],
    calendar: &Calendar,
    form: Form,
    advance: &(impl Fn(u64) + Sync),
) -> Vec<Vec<Band>> {
    let of_channel = |(at, model): (usize, &FillModel)| {
        let scene = Scene { tracks: &|channel| &tracks[channel], calendar, form };
        let mut bands = Vec::new();
        let corrector = &model.correctors[form as usize];
        Evidence::gather(at, &model.level, &model.watched, &scene, |_, evidence| {
            bands.push(corrector.band(evidence, &channels[at]))
        });
        advance(1);
        bands
    };
    models.par_iter().enumerate().map(of_channel).collect()
}
