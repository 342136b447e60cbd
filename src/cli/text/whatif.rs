//! What `whatif` says about a plan's outcome.

use gemelo::{Effect, Kind, Total, Unknown, WhatIf, World};
use gemelo_series::listed;

use super::{Page, figure, percent};

/// The most effects, totals or unknowns that are spelled out, so that the three fit on a screen.
const MOST_SHOWN: usize = 8;
/// A total that changes by less than this share would be read as "no effect".
const SMALLEST_SHARE: f64 = 0.005;
/// A smaller share is the rounding of the simulator's single-precision numbers.
const ROUNDING: f64 = 1e-5;
const OWN_BASELINE: &str = "The plan gives only outside signals, which the baseline is given too, so it is its own \
    baseline. Add --set or --shift to compare a change under these conditions.";

pub(crate) fn page(answer: &WhatIf, world: &World, is_own_baseline: bool) -> Page {
    let mut page = Page::default();
    if is_own_baseline {
        page.heading("Nothing to compare");
        page.line(OWN_BASELINE);
    } else {
        let has_only_unknowns = answer.effects.is_empty() && !answer.unknowns.is_empty();
        page.heading(if has_only_unknowns {
            "The history does not answer this"
        } else {
            "What changes most"
        });
        changes(&mut page, answer, world);
    }
    totals(&mut page, answer, world, is_own_baseline);
    page
}

/// The signals that a plan changes most, and those of its own whose effect is unknown.
pub(crate) fn changes(page: &mut Page, answer: &WhatIf, world: &World) {
    effects(page, answer, world);
    match (answer.effects.is_empty(), answer.unknowns.is_empty()) {
        (true, true) => page.line("No other signal is expected to change by enough to list."),
        (false, false) => page.line("The history cannot vouch for these figures:"),
        _ => {}
    }
    page.bullets(cannot_tell(&answer.unknowns));
}

/// What must be said even where there is no room for the page.
pub(crate) fn caveats(answer: &WhatIf, is_own_baseline: bool) -> Vec<String> {
    let mut caveats = cannot_tell(&answer.unknowns);
    if is_own_baseline {
        caveats.push(OWN_BASELINE.into());
    }
    caveats
}

fn cannot_tell(unknowns: &[Unknown]) -> Vec<String> {
    let sentence = |unknown: &Unknown| {
        format!(
            "Cannot tell what {} does: {}. To settle it: {}.",
            unknown.signal, unknown.reason, unknown.remedy
        )
    };
    let (shown, rest) = unknowns.split_at(unknowns.len().min(MOST_SHOWN));
    let mut sentences: Vec<String> = shown.iter().map(sentence).collect();
    if !rest.is_empty() {
        sentences.push(format!(
            "Cannot tell what these do either, for the reasons that --json gives: {}.",
            listed(rest.iter().map(|unknown| &unknown.signal))
        ));
    }
    sentences
}

/// The signals that a plan changes most.
fn effects(page: &mut Page, answer: &WhatIf, world: &World) {
    let row = |effect: &Effect| {
        let signal = world
            .schema()
            .signals
            .iter()
            .find(|signal| signal.name == effect.signal);
        let (unit, spell): (String, fn(f64) -> String) =
            match signal.map(|signal| (signal.kind, signal.unit.clone().unwrap_or_default())) {
                Some((Kind::OnOff, _)) => ("time on".into(), percent),
                Some((Kind::Meter, unit)) => (format!("{unit} per {}", world.grid().step), figure),
                other => (other.map(|(_, unit)| unit).unwrap_or_default(), figure),
            };
        let change = format!(
            "{}{}",
            if effect.final_change < 0.0 { "-" } else { "+" },
            spell(effect.final_change.abs())
        );
        vec![
            effect.signal.clone(),
            unit,
            spell(effect.baseline),
            spell(effect.planned),
            change,
        ]
    };
    page.table(
        &[
            "signal",
            "unit",
            "mean without",
            "mean with",
            "change at the end",
        ],
        2,
        answer.effects.iter().take(MOST_SHOWN).map(row),
    );
}

fn totals(page: &mut Page, answer: &WhatIf, world: &World, is_own_baseline: bool) {
    if answer.totals.is_empty() {
        return;
    }
    let mut totals: Vec<&Total> = answer.totals.iter().collect();
    totals.sort_by(|a, b| changed_share(b).total_cmp(&changed_share(a)));
    totals.truncate(MOST_SHOWN);
    let row = |total: &&Total| {
        let mut row = vec![
            total.signal.clone(),
            total.unit.clone().unwrap_or("unknown".into()),
            figure(total.baseline),
        ];
        if !is_own_baseline {
            row.extend(planned_cells(total, !answer.unknowns.is_empty()));
        }
        row
    };
    let headings = [
        "meter",
        "unit",
        "baseline",
        "planned",
        "difference",
        "per cent",
    ];
    let headings = if is_own_baseline {
        &["meter", "unit", "expected"][..]
    } else {
        &headings
    };
    let length = world.grid().step * answer.estimates.times.len() as i64;
    page.heading(&format!("Totals over {length}"));
    page.table(headings, 2, totals.iter().map(row));
    if answer.totals.len() > totals.len() {
        page.line(&format!(
            "These change most; --json has all {} meters.",
            answer.totals.len()
        ));
    }
    unknown_units(page, &totals);
}

/// The size of a total's change as a share of its baseline. It is infinite for a change from nothing.
fn changed_share(total: &Total) -> f64 {
    if total.planned == total.baseline {
        0.0
    } else {
        ((total.planned - total.baseline) / total.baseline).abs()
    }
}

/// The planned total, its difference, and that in per cent.
fn planned_cells(total: &Total, has_unknowns: bool) -> [String; 3] {
    let share = changed_share(total);
    if has_unknowns && share < SMALLEST_SHARE {
        return ["cannot tell".into(), String::new(), String::new()];
    }
    if share < ROUNDING {
        return [figure(total.planned), "none found".into(), String::new()];
    }
    let difference = total.planned - total.baseline;
    let sign = if difference < 0.0 { "-" } else { "+" };
    [
        figure(total.planned),
        format!("{sign}{}", figure(difference.abs())),
        if share.is_finite() {
            format!("{sign}{}", percent(share))
        } else {
            String::new()
        },
    ]
}

fn unknown_units(page: &mut Page, totals: &[&Total]) {
    for (is_power, method) in [
        (true, "the mean times the hours"),
        (false, "the sum of the rows"),
    ] {
        let names: Vec<&String> = totals
            .iter()
            .filter(|total| total.unit.is_none() && total.is_power == is_power)
            .map(|total| &total.signal)
            .collect();
        if !names.is_empty() {
            page.line(&format!(
                "The unit of {} is unknown, and the total is {method}. Name it under [units] and learn again.",
                listed(names)
            ));
        }
    }
}
