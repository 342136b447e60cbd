//! Forecasts: several rivals for each channel, weighed by how each has done on the last days.
//!
//! The rivals are the `linear` regressions, three `repeats` of earlier days, and an ensemble that corrects the regressions
//! from a `view` of the past. Where the future of other channels is known, two `conditional` ones take its place. `blend`
//! weighs them, and `seams` removes the steps that a forecast has and the signal has not.

mod blend;
pub(crate) mod conditional;
mod covariates;
pub(crate) mod linear;
mod local;
mod record;
mod repeats;
mod seams;
mod train;
pub(crate) mod view;

use gemelo_series::{Span, Time};

pub(crate) use blend::{Forecaster, Known};
use conditional::Conditional;
use linear::LinearForecast;
pub(crate) use linear::past::{RESTING, remembered_rows};
pub(crate) use local::LocalRows;
pub(crate) use repeats::REPEATS;
pub(crate) use train::{Trial, scored_horizon, train};
pub(crate) use view::{Timing, View};

use crate::ensemble::Ensemble;
use crate::soundness::Size;

/// The times from which to forecast.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origins {
    /// The end of the history.
    #[default]
    End,
    /// One time within the history.
    At(Time),
    /// From this time to the end of the history, at this interval.
    Rolling(Time, Span),
}

/// What forecasts one channel.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ForecastModel {
    pub(crate) linear: LinearForecast,
    /// None in a twin that was learned with the regressions alone.
    pub(crate) rivals: Option<Rivals>,
}

/// What a channel's other forecasts have learned. Sizes are in its standard deviations.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rivals {
    /// The channels whose state at the origin the ensemble sees. One that was removed looks as if it were at its mean.
    pub(crate) companions: Vec<Option<usize>>,
    /// The mean size of its difference from a period earlier.
    pub(crate) usual_change: f32,
    /// The most that it has moved from one row to the next.
    pub(crate) largest_step: f32,
    pub(crate) ensemble: Ensemble,
    pub(crate) conditional: Option<Conditional>,
    /// The weight of the simulator's run beside all of these.
    pub(crate) simulated_share: f32,
}

impl ForecastModel {
    /// The channels whose future it can use.
    pub(crate) fn covariates(&self) -> &[usize] {
        let conditional = self
            .rivals
            .as_ref()
            .and_then(|rivals| rivals.conditional.as_ref());
        conditional.map_or(&[], |own| own.expectation.neighbours())
    }

    pub(crate) fn simulated_share(&self) -> f32 {
        self.rivals
            .as_ref()
            .map_or(0.0, |rivals| rivals.simulated_share)
    }

    pub(crate) fn rewire(&mut self, map: &dyn Fn(usize) -> Option<usize>) {
        self.linear.rewire(map);
        if let Some(rivals) = &mut self.rivals {
            for companion in &mut rivals.companions {
                *companion = companion.and_then(map);
            }
            rivals.conditional = rivals.conditional.take().and_then(|own| own.rewired(map));
        }
    }

    pub(crate) fn is_sound(&self, size: Size) -> bool {
        let are_sound = |rivals: &Rivals| {
            size.has(rivals.companions.iter().flatten().copied())
                && rivals.usual_change > 0.0
                && rivals.largest_step >= 0.0
                && (0.0..=1.0).contains(&rivals.simulated_share)
                && rivals
                    .ensemble
                    .is_sound(view::width(rivals.companions.len()))
                && rivals.conditional.iter().all(|own| own.is_sound(size))
        };
        self.linear.is_sound(size) && self.rivals.iter().all(are_sound)
    }
}
