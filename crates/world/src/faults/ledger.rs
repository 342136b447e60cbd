//! The slow clock: a meter's daily totals beside what its expectation says, for losses that are small but last.
//!
//! A day's error is a share of its total. Evidence that days are off to one side is a cumulative sum (Page, 1954).

use super::meter::Totals;

/// No meter's days are taken to scatter less than this, nor less than this share of what they did in the history.
const LEAST_SCATTER: f32 = 0.04;
const LEAST_OF_THE_HISTORY: f32 = 0.5;
/// What each standard deviation of unfamiliar weather adds to the scatter.
const SCATTER_OF_NOVELTY: f32 = 0.5;
/// In units of the scatter: the most that one day counts, so that a party is no alarm; what each day takes off the
/// evidence; and the evidence that is an alarm. That takes at least three days.
const MOST_SURPRISE: f32 = 2.5;
const ALLOWANCE: f32 = 0.8;
const CONVINCING: f32 = 4.5;
/// From this much evidence on, days no longer move the baseline.
const SUSPICIOUS: f32 = 2.0;
/// Days that are off by less than this in total, or on average as far as each counts, are the season's doing.
const SMALLEST_LOSS: f32 = 0.09;
const SMALLEST_DAILY_LOSS: f32 = 0.06;
/// The days over which the baseline and the scatter follow the season, and those that the history counts as at first.
const SEASON_DAYS: f32 = 14.0;
const PRIOR_DAYS: f32 = 4.0;
/// A day is ordinary again below this share of the loss so far, or of the scatter.
const RECOVERED: f32 = 0.4;
/// The working days that must be ordinary for a loss to end, for the steadiest meter and for the least steady.
const CALM_DAYS: [f32; 2] = [1.2, 3.6];
/// The mean size of a normal error, in standard deviations.
const MEAN_SIZE: f32 = 0.8;

/// Some days that were off to one side.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Run {
    evidence: f32,
    /// The sums of its days' errors, each as far as one day counts, and of their activity.
    errors: f32,
    activity: f32,
    /// The days that it took to be an alarm.
    pub(super) days: usize,
    /// Its totals up to its last odd day, and those of the days since.
    pub(super) totals: Totals,
    since: Totals,
}

impl Run {
    fn is_sizeable(&self, usual: f64) -> bool {
        self.errors > SMALLEST_DAILY_LOSS * self.activity
            && self.totals.deviation(usual).abs() > SMALLEST_LOSS
    }
}

/// Judges a meter's days, one after the other.
#[derive(Clone, Debug)]
pub(super) struct Ledger {
    /// The mean size of the meter's readings, and the scatter of its days, in the history.
    usual: f64,
    learned_scatter: f32,
    /// The logarithm of the factor by which ordinary days have lately been above their expectation, how they scatter
    /// about that, and the days that this rests on.
    baseline: f32,
    scatter: f32,
    days: f32,
    /// For a shortfall, and for an excess.
    runs: [Run; 2],
    /// The place in `runs` of the one that is an alarm, and the ordinary working days since its last odd one.
    standing: Option<(usize, f32)>,
}

/// The sign of the errors of each of a ledger's runs.
const SIGNS: [f32; 2] = [-1.0, 1.0];

impl Ledger {
    pub(super) fn new(usual: f64, scatter: f32) -> Self {
        Self {
            usual,
            learned_scatter: scatter,
            baseline: 0.0,
            scatter,
            days: PRIOR_DAYS,
            runs: Default::default(),
            standing: None,
        }
    }

    /// The loss or excess that stands.
    pub(super) fn finding(&self) -> Option<&Run> {
        self.standing.map(|(side, _)| &self.runs[side])
    }

    pub(super) fn forget_runs(&mut self) {
        self.standing = None;
        self.runs = Default::default();
    }

    /// Takes over a finding with these totals. What the baseline has taken in of it is let go.
    pub(super) fn resume(&mut self, totals: Totals) {
        let side = usize::from(totals.measured > totals.expected);
        self.runs[side].totals = totals;
        self.standing = Some((side, 0.0));
        self.baseline = 0.0;
    }

    /// Takes a day. `novelty` says how far the conditions lay outside those of the history.
    pub(super) fn push(&mut self, mut day: Totals, novelty: f32) {
        day.expected *= f64::from(self.baseline).exp();
        let least = LEAST_SCATTER.max(LEAST_OF_THE_HISTORY * self.learned_scatter);
        let scatter = self.scatter.max(least) + SCATTER_OF_NOVELTY * novelty;
        match self.standing {
            Some((side, calm)) => self.carry_on(day, scatter, side, calm),
            None => self.weigh(day, scatter),
        }
    }

    fn carry_on(&mut self, day: Totals, scatter: f32, side: usize, calm: f32) {
        let run = &mut self.runs[side];
        let activity = day.activity(self.usual);
        let so_far = activity * run.totals.deviation(self.usual).abs();
        let is_ordinary = SIGNS[side] * day.deviation(self.usual) < RECOVERED * so_far.max(scatter);
        run.since.absorb(day);
        if !is_ordinary {
            run.totals.absorb(std::mem::take(&mut run.since));
        }
        let calm = if is_ordinary { calm + activity } else { 0.0 };
        self.standing = Some((side, calm));
        let [fewest, most] = CALM_DAYS;
        if calm >= (fewest * self.learned_scatter / LEAST_SCATTER).clamp(fewest, most) {
            self.forget_runs();
        }
    }

    fn weigh(&mut self, day: Totals, scatter: f32) {
        let activity = day.activity(self.usual);
        let surprise = (day.deviation(self.usual) / scatter).clamp(-MOST_SURPRISE, MOST_SURPRISE);
        for (side, run) in self.runs.iter_mut().enumerate() {
            run.evidence += SIGNS[side] * surprise - ALLOWANCE * activity;
            run.errors += SIGNS[side] * surprise * scatter;
            run.activity += activity;
            run.totals.absorb(day);
            run.days += 1;
            if run.evidence <= 0.0 {
                *run = Run::default();
            } else if run.evidence >= CONVINCING && run.is_sizeable(self.usual) {
                self.standing = Some((side, 0.0));
            }
        }
        if self.runs.iter().all(|run| {
            run.evidence < SUSPICIOUS || run.errors <= SMALLEST_DAILY_LOSS * run.activity
        }) {
            let error = surprise * scatter;
            self.days = (self.days + activity).min(SEASON_DAYS);
            self.baseline += activity * error / self.days;
            self.scatter += activity * (error.abs() / MEAN_SIZE - self.scatter) / SEASON_DAYS;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// For each day, whether a finding stands, where a meter counts this share of what is expected.
    fn findings(shares: impl Iterator<Item = f64>) -> Vec<bool> {
        let mut ledger = Ledger::new(1.0, 0.04);
        let stands = |share: f64| {
            let day = Totals {
                measured: 24.0 * share,
                expected: 24.0,
                rows: 24,
            };
            ledger.push(day, 0.0);
            ledger.finding().is_some()
        };
        shares.map(stands).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_loss_stands_for_as_long_as_it_lasts(share in prop_oneof![0.0..0.8, 1.3..5.0], days in 5..400usize) {
            let stands = findings((0..days + 30).map(|day| if (20..20 + days).contains(&day) { share } else { 1.0 }));
            prop_assert!(!stands[..22].contains(&true));
            prop_assert!(!stands[23..20 + days].contains(&false));
            prop_assert!(!stands[days + 23..].contains(&true));
        }

        #[test]
        fn a_season_and_one_odd_day_are_no_loss(daily in -0.002..0.002f64, odd in 0.0..10.0f64) {
            let share = |day: usize| if day == 50 { odd } else { (daily * day as f64).exp() };
            prop_assert!(!findings((0..180).map(share)).contains(&true));
        }
    }
}
