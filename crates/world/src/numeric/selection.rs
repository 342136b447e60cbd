//! Choosing groups of regressors by what they do for held-out error.

use super::Folded;

pub(crate) const PENALTY: f64 = 1e-4;

/// A regression that always has some regressors and may take on groups of others.
pub(crate) struct Selection<'a> {
    pub(crate) sums: &'a Folded,
    /// The first this many regressors are always used.
    pub(crate) base: usize,
    /// The others come in groups of this size.
    pub(crate) group: usize,
}

impl Selection<'_> {
    pub(crate) fn used(&self, chosen: &[usize]) -> Vec<usize> {
        (0..self.base)
            .chain(
                chosen
                    .iter()
                    .flat_map(|at| self.base + self.group * at..self.base + self.group * (at + 1)),
            )
            .collect()
    }

    pub(crate) fn errors(&self, chosen: &[usize]) -> Vec<f64> {
        let used = self.used(chosen);
        self.sums.errors(|gram| gram.ridge(&used, PENALTY))
    }

    /// Adds the most helpful group while it removes `least` of the error, then drops those that others made
    /// needless. Returns the groups, each with the share of error that it removes beside the others.
    pub(crate) fn choose(&self, most: usize, least: f64) -> Vec<(usize, f64)> {
        let whole = &self.sums.whole;
        let groups = (self.sums.whole.regressors() - self.base) / self.group;
        let least = least.max(3.0 * self.group as f64 / whole.weight());
        let mut chosen = Vec::new();
        let mut current = self.errors(&[]);
        let mut open: Vec<usize> = (0..groups).collect();
        while chosen.len() < most && !open.is_empty() {
            let with = |at: usize| [&chosen[..], &[at]].concat();
            let mut fitted: Vec<(f64, usize)> = open
                .iter()
                .map(|at| {
                    (
                        whole.error(&whole.ridge(&self.used(&with(*at)), PENALTY)),
                        *at,
                    )
                })
                .collect();
            fitted.sort_by(|a, b| a.0.total_cmp(&b.0));
            // The best fit may owe itself to one stretch, so the runner-up gets a chance too.
            let tried = fitted
                .iter()
                .take(2)
                .map(|(_, at)| (*at, self.errors(&with(*at))));
            let Some((best, errors)) = tried
                .into_iter()
                .find(|(_, errors)| gain(&current, errors) >= least)
            else {
                break;
            };
            (chosen, current) = (with(best), errors);
            open.retain(|at| *at != best);
        }
        loop {
            let without = |gone: &usize| {
                chosen
                    .iter()
                    .copied()
                    .filter(|at| at != gone)
                    .collect::<Vec<_>>()
            };
            let gains: Vec<f64> = chosen
                .iter()
                .map(|at| gain(&self.errors(&without(at)), &current))
                .collect();
            let needless = (0..gains.len())
                .filter(|at| gains[*at] < least)
                .min_by(|a, b| gains[*a].total_cmp(&gains[*b]));
            let Some(weakest) = needless else {
                return chosen.into_iter().zip(gains).collect();
            };
            chosen.remove(weakest);
            current = self.errors(&chosen);
        }
    }

    /// Adds those of some groups that remove far more of the error on the whole history than chance could.
    pub(crate) fn add_evident(
        &self,
        chosen: &mut Vec<(usize, f64)>,
        groups: impl Iterator<Item = usize>,
    ) {
        let whole = &self.sums.whole;
        let mut open: Vec<usize> = groups
            .filter(|at| chosen.iter().all(|own| own.0 != *at))
            .collect();
        let least = (6.0 * self.group as f64 / whole.weight()).max(0.05);
        while !open.is_empty() {
            let error = |extra: Option<usize>| {
                let groups: Vec<usize> = chosen.iter().map(|own| own.0).chain(extra).collect();
                whole.error(&whole.ridge(&self.used(&groups), PENALTY))
            };
            let before = error(None);
            let gains = open
                .iter()
                .map(|at| (*at, 1.0 - error(Some(*at)) / before))
                .filter(|(_, gain)| *gain >= least);
            let Some(best) = gains.max_by(|a, b| a.1.total_cmp(&b.1)) else {
                return;
            };
            chosen.push(best);
            open.retain(|at| *at != best.0);
        }
    }
}

/// The share of error removed in a typical stretch, so that one event cannot make a cause.
pub(crate) fn gain(without: &[f64], with: &[f64]) -> f64 {
    let total = without.iter().sum::<f64>().max(1e-300);
    let telling = without
        .iter()
        .zip(with)
        .filter(|(without, _)| **without > 0.01 * total);
    let mut gains: Vec<f64> = telling
        .map(|(without, with)| 1.0 - with / without)
        .collect();
    gains.sort_by(f64::total_cmp);
    gains
        .get(gains.len().saturating_sub(1) / 2)
        .map_or(0.0, |typical| {
            typical.min(1.0 - with.iter().sum::<f64>() / total)
        })
}
