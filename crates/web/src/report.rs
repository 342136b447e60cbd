//! The report: the pages about a twin, with the answers that they would ask the API for.

use std::path::Path;

use gemelo_series::History;
use gemelo_twin::{Error, Twin};
use gemelo_world::{FalseAlarms, Rule};
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::views::{self, Curve, ESTIMATED_ROWS, Recent};

/// The most signals with a chart, which keeps the file small enough to mail. Those with an alarm come first.
const MOST_CHARTS: usize = 150;

/// Writes one HTML file that needs no network. With a history it has alarms and charts too.
///
/// # Errors
/// If the history is not of this twin, or the file cannot be written.
pub fn write_report(
    twin: &Twin,
    history: Option<&History>,
    title: &str,
    path: &Path,
) -> Result<(), Error> {
    write_report_with_rules(twin, history, &[], title, path)
}

/// The same, with the alarms of the owner's rules among the others.
///
/// # Errors
/// Also if the twin lacks a signal of a rule.
pub fn write_report_with_rules(
    twin: &Twin,
    history: Option<&History>,
    rules: &[Rule],
    title: &str,
    path: &Path,
) -> Result<(), Error> {
    let mut answers = json!({
        "status": { "title": title, "twin": title, "role": "viewer", "parts": {} },
        "twin": twin.summary(),
        "habits": views::habit_cards(twin, twin.behaviour()),
        "values": {}, "signal": {}, "actions": [], "alarms": [],
    });
    if let Some(history) = history {
        let world = twin.world();
        let (_, end) = history.extent().unwrap_or_default();
        let alarms = world
            .check_with_rules(history, FalseAlarms::default(), rules)?
            .alarms;
        let forecast = twin.forecast(history, views::chart_horizon(world))?;
        let recent = Recent::new(world, history, forecast);
        let is_calm = |name: &str| alarms.iter().all(|alarm| alarm.signal != name);
        let mut shown: Vec<_> = world
            .schema()
            .signals
            .iter()
            .zip(world.schema().matching(history))
            .collect();
        shown.sort_by_key(|(signal, _)| is_calm(&signal.name));
        let charts = shown.par_iter().take(MOST_CHARTS).map(|(signal, series)| {
            let latest = alarms
                .iter()
                .rfind(|alarm| alarm.signal == signal.name)
                .map_or(end, |alarm| alarm.start);
            let mut shown = series.cloned();
            if let Some(series) = &mut shown {
                let first = series
                    .times
                    .partition_point(|time| *time < latest - world.grid().step * ESTIMATED_ROWS);
                series.select(&(first..series.times.len()).collect::<Vec<_>>());
            }
            let measured = shown.as_ref().map(Curve::measured).unwrap_or_default();
            Ok((
                signal.name.clone(),
                json!(recent.chart(&signal.name, measured)?),
            ))
        });
        answers["signal"] =
            Map::from_iter(charts.collect::<Result<Vec<(String, Value)>, Error>>()?).into();
        answers["alarms"] = alarms
            .iter()
            .enumerate()
            .rev()
            .map(|(id, alarm)| json!({ "id": id, "alarm": alarm }))
            .collect();
        answers["status"]["now"] = json!(end);
    }
    gemelo_twin::write_file(path, |out| {
        out.write_all(super::page::standalone(&answers).as_bytes())
    })
}
