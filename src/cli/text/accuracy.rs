//! What `learn` and `show` say about a twin's held-out errors.

use gemelo::{Accuracy, Kind, Score, Signal, Twin, World};
use gemelo_series::listed;

use super::twin::{Detail, kind_of_reading};
use super::{Page, WIDEST_TABLE, moment, percent, rough_figure, table_width};

/// In a screenful, the most rows.
const MOST_SIGNALS: usize = 20;
/// The column that makes way in a table that is too wide: single lost readings are the easiest test, and say least.
const SPARED_COLUMN: usize = 2;

pub(super) fn list(page: &mut Page, twin: &Twin, name: &str, detail: Detail) {
    let world = twin.world();
    let changing = world
        .schema()
        .signals
        .iter()
        .filter(|signal| signal.channels() > 0);
    let all: Vec<(&Signal, &Accuracy)> = changing.zip(world.accuracy()).collect();
    let mut groups: Vec<Vec<(&Signal, &Accuracy)>> =
        all.iter().map(|scored| vec![*scored]).collect();
    let is_condensed = detail == Detail::Screenful && all.len() > MOST_SIGNALS;
    if is_condensed {
        groups.clear();
        // The weather must not be averaged with the rooms.
        let role = |signal: &Signal| {
            world
                .schema()
                .find(&signal.name)
                .map(|at| world.role(at))
                .ok()
        };
        for scored in &all {
            let is_alike = |other: &Signal| {
                (kind_of_reading(other), &other.unit, other.kind)
                    == (kind_of_reading(scored.0), &scored.0.unit, scored.0.kind)
                    && role(other) == role(scored.0)
            };
            match groups.iter_mut().find(|group| is_alike(group[0].0)) {
                Some(group) => group.push(*scored),
                None => groups.push(vec![*scored]),
            }
        }
        groups.truncate(MOST_SIGNALS);
    }

    page.heading(&format!(
        "Mean error on held-out readings from {}, with the best plain method's in brackets",
        moment(world.held_out_from())
    ));
    table(page, &groups, world);
    if is_condensed {
        page.line(&format!(
            "A row with ×N is the median of N like signals. `gemelo show {name}` lists all {}.",
            all.len()
        ));
    }
    let mut say = |text: &str, names: Vec<&String>| {
        if !names.is_empty() {
            let names = if detail == Detail::Screenful {
                listed(names)
            } else {
                names.into_iter().cloned().collect::<Vec<_>>().join(", ")
            };
            page.line(&format!("{text}: {names}."));
        }
    };
    for caution in twin.summary().cautions {
        say(caution.text, caution.signals);
    }
    say(
        "Never changed",
        world
            .schema()
            .signals
            .iter()
            .filter(|signal| signal.channels() == 0)
            .map(|signal| &signal.name)
            .collect(),
    );
}

fn table(page: &mut Page, groups: &[Vec<(&Signal, &Accuracy)>], world: &World) {
    let ahead = format!("{} ahead", world.scored_horizon().roughly());
    let mut headings = vec![
        "signal",
        "unit",
        "one lost",
        "a gap",
        "sensor dead",
        &ahead,
        "free run",
    ];
    let mut rows: Vec<Vec<String>> = groups.iter().map(|group| row(group, world)).collect();
    if table_width(&headings, &rows) > WIDEST_TABLE {
        headings.remove(SPARED_COLUMN);
        for row in &mut rows {
            row.remove(SPARED_COLUMN);
        }
    }
    page.table(&headings, 2, rows);
    if let Some(horizon) = world.free_run_horizon() {
        page.line(&format!(
            "A free run simulates {} given only what is outside or set. A what-if rests on it.",
            horizon.roughly()
        ));
    }
}

fn row(group: &[(&Signal, &Accuracy)], world: &World) -> Vec<String> {
    let signal = group[0].0;
    let is_state = matches!(signal.kind, Kind::OnOff | Kind::Category);
    let cell = |pick: fn(&Accuracy) -> Option<Score>| {
        let median = |part: fn(Score) -> f64| {
            let mut values: Vec<f64> = group
                .iter()
                .filter_map(|(_, accuracy)| pick(accuracy))
                .map(part)
                .collect();
            values.sort_by(f64::total_cmp);
            values.get(values.len() / 2).map(|value| {
                if is_state {
                    percent(*value)
                } else {
                    rough_figure(*value)
                }
            })
        };
        median(|score| score.error)
            .zip(median(|score| score.naive))
            .map_or("-".into(), |(error, naive)| format!("{error} ({naive})"))
    };
    let unit = match (signal.kind, signal.unit.clone().unwrap_or_default()) {
        (Kind::Meter, unit) => format!("{unit} per {}", world.grid().step)
            .trim()
            .to_owned(),
        (Kind::Angle, _) => "°".into(),
        _ if is_state => "rows wrong".into(),
        (_, unit) => unit,
    };
    let name = if group.len() == 1 {
        signal.name.clone()
    } else {
        format!("{} ×{}", kind_of_reading(signal), group.len())
    };
    vec![
        name,
        unit,
        cell(|accuracy| accuracy.points),
        cell(|accuracy| accuracy.gaps),
        cell(|accuracy| beside(accuracy.outage, accuracy.outage_baseline())),
        cell(|accuracy| beside(accuracy.forecast, accuracy.forecast_baseline())),
        if world.free_run_horizon().is_some() {
            cell(|accuracy| accuracy.free_run)
        } else {
            String::new()
        },
    ]
}

/// A score with a stronger baseline in place of its naive guess.
fn beside(score: Option<Score>, baseline: Option<f64>) -> Option<Score> {
    Some(Score {
        error: score?.error,
        naive: baseline?,
    })
}
