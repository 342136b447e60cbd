//! How a plan departs from the future in which nothing is done.
//!
//! The effect of a plan is always the simulator's: the difference between a run with the plan and one without.

use gemelo_series::Role;

use super::future::{HALF_WIDTH, Start};
use super::plan::{Settings, setting_at};
use crate::estimates::Band;
use crate::simulator::model::Companion;
use crate::simulator::{Course, Forced};

/// A plan holds signals in ways that the history rarely did, so its effect may be off by about this share.
const DOUBT: f64 = 0.15;
/// A leader within about this many standard deviations of its baseline leaves a follower as far off the curve as it was.
const NEAR: f32 = 0.3;
/// Once an effect has been this many half widths of the forecast's interval, the outcome is half the simulator's own.
const TAKEOVER: f64 = 1.0;

/// What a plan does to each channel.
pub(super) struct Intervention {
    /// Values to hold, apart from those that the forecast was given.
    pub(super) forced: Settings,
    /// Channels that lie this much above their usual course, from the row `first_shifted` on.
    pub(super) shifts: Vec<(usize, f64)>,
    pub(super) first_shifted: usize,
}

/// The future under a plan.
pub(super) struct Departure {
    pub(super) course: Course,
    /// The channels that were taken to follow a forced one.
    pub(super) followers: Vec<usize>,
    /// A note if the plan lies outside what a fused model knows.
    pub(super) beyond: Option<String>,
}

impl Start<'_> {
    /// The future under a plan. `is_given` says where the `future` without it was given.
    pub(super) fn departure(
        &self,
        future: &Course,
        is_given: &(dyn Fn(usize, usize) -> bool + Sync),
        plan: &Intervention,
    ) -> Departure {
        let world = self.world;
        let simulation = world.simulation(
            &world.responses(),
            self.tracks,
            self.grid,
            self.origin,
            self.rows,
        );
        let pinned = world.pinned();
        let is_steered = self.steered(plan);
        let course = |settings: &Settings, is_spread: bool| {
            let forced = |at: usize, row: usize| {
                let is_held = is_given(at, row) || is_steered[at] && !is_spread;
                setting_at(settings, at, row)
                    .or(pinned[at])
                    .or(is_held.then(|| future.bands[at][row].value))
            };
            // A fused model weighs the learned one by its interval.
            let run = |forced: Forced<'_>| {
                if is_spread || !world.fusion.is_empty() {
                    simulation.run(forced)
                } else {
                    simulation.expect(forced)
                }
            };
            world.fuse_course(&forced, run, self.past())
        };
        let (usual, _) = course(&vec![Vec::new(); pinned.len()], false);
        let forced = self.with_shifts(plan, &usual);
        let followers = self.followers(&forced, &usual);
        let mut with_followers = forced.clone();
        for (at, bands) in &followers {
            with_followers[*at] = bands.iter().map(|band| band.value).collect();
        }
        // The interval also allows for what was only forecast, so it comes from a run in which that is free.
        let ((planned, beyond), (mut spread, _)) = rayon::join(
            || course(&with_followers, false),
            || course(&with_followers, true),
        );
        for (at, bands) in &followers {
            let pairs = spread.bands[*at].iter_mut().zip(bands);
            for (simulated, following) in pairs.filter(|(_, own)| !own.value.is_nan()) {
                *simulated = *following;
            }
        }
        let of_channel = |at: usize| {
            let runs = Runs {
                future: &future.bands[at],
                usual: &usual.bands[at],
                planned: &planned.bands[at],
                spread: &spread.bands[at],
            };
            let signal = world.channels[at].signal;
            let is_fused = world.fusion.iter().any(|fused| fused.places.0 == signal);
            let mut bands = runs.outcome(world.channels[at].bounds, is_fused);
            let is_shifted = plan.shifts.iter().any(|(shifted, _)| *shifted == at);
            for (row, band) in bands.iter_mut().enumerate() {
                if let Some(value) = setting_at(&forced, at, row) {
                    let is_from_usual = is_shifted && setting_at(&plan.forced, at, row).is_none();
                    let apart =
                        f64::from(is_from_usual) * (runs.future[row].value - runs.usual[row].value);
                    *band = Band::exactly(value + apart);
                }
            }
            bands
        };
        Departure {
            course: Course {
                bands: (0..forced.len()).map(of_channel).collect(),
            },
            followers: followers.iter().map(|(at, _)| *at).collect(),
            beyond,
        }
    }

    /// For each channel, whether it keeps to its forecast in both runs. Outside signals predict each other, but changing one
    /// does not move the others. A set-point does move if the plan changes the mode that it follows.
    fn steered(&self, plan: &Intervention) -> Vec<bool> {
        let is_planned = |at: usize| {
            !plan.forced[at].is_empty() || plan.shifts.iter().any(|(shifted, _)| *shifted == at)
        };
        let is_moved = |at: usize| {
            !is_planned(at) && self.world.models[at].response.channels().any(is_planned)
        };
        let is_steered =
            |at: usize| self.world.is_covariate(at) || self.can_be_given(at) && !is_moved(at);
        (0..plan.forced.len()).map(is_steered).collect()
    }

    fn with_shifts(&self, plan: &Intervention, usual: &Course) -> Settings {
        let mut forced = plan.forced.clone();
        for &(at, amount) in &plan.shifts {
            let channel = &self.world.channels[at];
            // That a set-point has never been lower is no reason why it cannot be.
            let (least, most) = match self.world.models[at].response.role {
                Role::Setpoint if channel.seen.0 >= 0.0 => (0.0, channel.possible().1),
                Role::Setpoint => channel.possible(),
                _ => channel.bounds,
            };
            let shifted = |(row, usual): (usize, &Band)| {
                let value = setting_at(&forced, at, row).unwrap_or(usual.value);
                if row < plan.first_shifted {
                    f64::NAN
                } else {
                    (value + amount).clamp(least, most)
                }
            };
            forced[at] = usual.bands[at].iter().enumerate().map(shifted).collect();
        }
        forced
    }

    /// The forced reading with which a free channel keeps close company, if there is one.
    fn leading_companion(&self, at: usize, forced: &Settings) -> Option<&Companion> {
        let world = self.world;
        let mut companions = world.models[at].response.companions.iter();
        let companion = companions.find(|own| !forced[own.leader].is_empty())?;
        let name = &world.schema.signals[world.channels[at].signal].name;
        let is_free = forced[at].is_empty()
            && world.fusion.iter().all(|fused| fused.signal != *name)
            && world.design.pinned.iter().all(|(pinned, _)| pinned != name);
        is_free.then_some(companion)
    }

    /// Each channel that follows a forced one, with its course. It moves along their curve from where it `usual`ly would
    /// be, and its bands are NaN until the other is forced.
    fn followers(&self, forced: &Settings, usual: &Course) -> Vec<(usize, Vec<Band>)> {
        let channels = &self.world.channels;
        let follower = |at: usize| {
            let companion = self.leading_companion(at, forced)?;
            let leader = companion.leader;
            let band = |(row, value): (usize, &f64)| {
                let usual = |at: usize| channels[at].standardise(usual.bands[at][row].value);
                let from = companion.at(usual(leader));
                let to = companion.at(channels[leader].standardise(*value));
                let off_the_curve = usual(at) - from.mean;
                let nearness = (-((to.leader - from.leader) / NEAR).powi(2)).exp();
                let value = to.mean + nearness * off_the_curve;
                Band::around(value, HALF_WIDTH * to.deviation, &channels[at])
            };
            Some((at, forced[leader].iter().enumerate().map(band).collect()))
        };
        (0..forced.len()).filter_map(follower).collect()
    }
}

/// One channel in the future without a plan, and in the simulator's runs without it, with it, and with it and noise.
struct Runs<'a> {
    future: &'a [Band],
    usual: &'a [Band],
    planned: &'a [Band],
    spread: &'a [Band],
}

impl Runs<'_> {
    /// The future plus the plan's effect. What the forecast knows beyond the simulator holds only near the usual course: with
    /// the heater off, it does not matter when it would have run. So the further a plan leads, the more the run stands alone.
    /// A fused model is a law, and always does.
    fn outcome(&self, (least, most): (f64, f64), is_fused: bool) -> Vec<Band> {
        let mut furthest = 0f64;

        let band = |row: usize| {
            let [future, usual, planned, spread] =
                [self.future, self.usual, self.planned, self.spread].map(|run| run[row]);
            let effect = planned.value - usual.value;
            furthest = furthest.max(effect.abs());
            if furthest == 0.0 {
                return future;
            }
            let kept = f64::from(!is_fused)
                / (1.0 + (furthest / (TAKEOVER * (future.high - future.low) / 2.0)).powi(2));
            let value = (planned.value + kept * (future.value - usual.value)).clamp(least, most);
            let reach = |forecast_end: f64, simulated_end: f64| {
                let reach = kept * (forecast_end - future.value)
                    + (1.0 - kept) * (simulated_end - spread.value);
                reach.hypot(DOUBT * effect)
            };
            Band {
                value,
                low: (value - reach(future.low, spread.low)).max(least),
                high: (value + reach(future.high, spread.high)).min(most),
                mean: (value + kept * (future.mean - future.value)).clamp(least, most),
            }
        };
        (0..self.future.len()).map(band).collect()
    }
}
