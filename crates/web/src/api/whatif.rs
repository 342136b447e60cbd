//! What would follow from a plan or a breakdown.

use std::collections::HashSet;

use axum::extract::State;
use gemelo_live::{Given, Outlook};
use gemelo_series::{Kind, Signal};
use gemelo_twin::{Error, Twin};
use gemelo_world::{Effect, Estimated, Estimates, Plan};
use serde::Serialize;
use utoipa::ToSchema;

use super::question::{Question, Scenario};
use super::{Answer, App, Body};
use crate::views::{Curve, known};

/// The most signals that it shows, which fill one page.
const MOST_CHANGES: usize = 12;
/// A state that flips is a change of its whole range, so it counts for this much beside a measurement.
const STATE_WEIGHT: f64 = 0.2;
/// A change of less than this share of a signal's range cannot be seen in its chart.
const SMALLEST_CHANGE: f64 = 0.002;

#[derive(Default, Serialize, ToSchema)]
pub(super) struct Consequences {
    /// The signals that change most, those first.
    changes: Vec<Change>,
    /// What each meter counts over a plan. Empty for a breakdown.
    totals: Vec<Total>,
    /// The plan's signals whose effect the history does not show. Where there are any, no change does not mean no effect.
    unknowns: Vec<Unknown>,
    /// Whether the plan gives only outside signals, which the baseline is given too.
    is_own_baseline: bool,
    warnings: Vec<String>,
    /// The signals whose future both runs took from other programs' forecasts.
    given: Vec<Given>,
}

#[derive(Serialize, ToSchema)]
struct Change {
    signal: String,
    planned: Curve,
    /// At the same times, with nothing done.
    baseline: Vec<Option<f64>>,
    /// The mean difference as a share of the signal's range. That of a state counts a fifth.
    size: f64,
}

#[derive(Serialize, ToSchema)]
struct Total {
    signal: String,
    /// That of the total: `kWh` for a power in `kW`. Null if it is unknown.
    unit: Option<String>,
    /// Whether the total is the signal's mean times the hours. Otherwise it is the sum of its rows.
    is_power: bool,
    baseline: Option<f64>,
    planned: Option<f64>,
    /// The planned total if every row were at the lower end of its 90% interval.
    low: Option<f64>,
    /// And at the upper end.
    high: Option<f64>,
}

#[derive(Serialize, ToSchema)]
struct Unknown {
    signal: String,
    /// Why the history does not show its effect.
    reason: String,
    /// What would settle it.
    remedy: String,
}

/// What would follow from now on, against doing nothing. It changes nothing, so viewers may ask.
#[utoipa::path(post, path = "/api/whatif", request_body = Question, responses((status = 200, description = "The outcome", body = Consequences)))]
pub(super) async fn whatif(
    State(app): State<App>,
    question: Body<Question>,
) -> Answer<Consequences> {
    let question = question?.0;
    let learned = app.twin()?;
    app.work(move |live| {
        let outlook = live.outlook(learned.clone(), None)?;
        let newest = outlook.origin();
        Ok(match question.scenario(&learned, live.config(), newest)? {
            Scenario::Plan(plan) => consequences(&outlook, &plan)?,
            Scenario::Breakdown { entity, length } => {
                let broken = outlook.breakdown(entity, length)?;
                Consequences {
                    changes: largest_changes(&learned, &broken.estimates, &[]),
                    given: broken.given,
                    ..Consequences::default()
                }
            }
        })
    })
    .await
}

fn consequences(outlook: &Outlook, plan: &Plan) -> Result<Consequences, Error> {
    let learned = outlook.twin();
    let (answer, given) = outlook.whatif(plan)?;
    let total = |total: gemelo_world::Total| Total {
        signal: total.signal,
        unit: total.unit,
        is_power: total.is_power,
        baseline: known(total.baseline),
        planned: known(total.planned),
        low: known(total.low),
        high: known(total.high),
    };
    let unknown = |unknown: gemelo_world::Unknown| Unknown {
        signal: unknown.signal,
        reason: unknown.reason,
        remedy: unknown.remedy,
    };
    Ok(Consequences {
        changes: largest_changes(learned, &answer.estimates, &answer.effects),
        totals: answer.totals.into_iter().map(total).collect(),
        unknowns: answer.unknowns.into_iter().map(unknown).collect(),
        is_own_baseline: learned.is_own_baseline(plan),
        warnings: answer.warnings,
        given,
    })
}

/// The `effects` get their places first, or a plan's own signals could fill the page.
fn largest_changes(learned: &Twin, estimates: &Estimates, effects: &[Effect]) -> Vec<Change> {
    let columns = estimates
        .signals
        .iter()
        .zip(&learned.world().schema().signals);
    let mut changes: Vec<Change> = columns
        .filter_map(|(column, about)| Change::of(column, about, estimates))
        .collect();
    let affected: HashSet<&String> = effects.iter().map(|effect| &effect.signal).collect();
    let largest_first = |a: &Change, b: &Change| b.size.total_cmp(&a.size);
    changes.sort_by(largest_first);
    changes.sort_by_key(|change| !affected.contains(&change.signal));
    changes.truncate(MOST_CHANGES);
    changes.sort_by(largest_first);
    changes
}

impl Change {
    /// None for a signal that hardly changes.
    fn of(column: &Estimated, about: &Signal, estimates: &Estimates) -> Option<Self> {
        let weight = if about.kind == Kind::Measurement {
            1.0
        } else {
            STATE_WEIGHT
        };
        let apart: f64 = column
            .values
            .iter()
            .zip(&column.baseline)
            .map(|(with, without)| (with - without).abs())
            .sum();
        let size = weight * apart / column.values.len() as f64 / (about.high - about.low);
        Some(Self {
            size: known(size).filter(|size| *size > SMALLEST_CHANGE)?,
            signal: column.name.clone(),
            planned: Curve::estimated(estimates, &column.name),
            baseline: column.baseline.iter().copied().map(known).collect(),
        })
    }
}
