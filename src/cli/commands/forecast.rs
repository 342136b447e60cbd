//! `gemelo forecast`.

use std::path::PathBuf;

use clap::Args;
use gemelo::{Config, Error, Estimated, Estimates, History, Origins, Provenance, Span, Twin};
use gemelo_series::{listed, plural};
use serde_json::json;

use crate::args::{HistoryArgs, TableOutput};
use crate::terminal::Terminal;
use crate::text::estimates::{deliver, interval, spelled};
use crate::text::{Page, moment};

/// Signals shown in the summary.
const MOST_SHOWN: usize = 12;

/// Forecast every signal, with a 90% interval
#[derive(Args)]
#[command(after_help = "\
The column `origin` is the last time that a row's forecast saw. Outside signals, set-points and inputs can be given;
whatever they do not cover is forecast.

Examples:
  gemelo forecast home.twin history.csv --horizon 1d -o tomorrow.csv
  gemelo forecast home.twin history.csv --horizon 1d --given weather.csv
  gemelo forecast home.twin history.csv --horizon 6h --from 2026-12-01 --every 1h -o backtest.csv")]
pub(crate) struct Forecast {
    /// A twin from `gemelo learn`
    twin: PathBuf,
    #[command(flatten)]
    history: HistoryArgs,
    #[command(flatten)]
    to: TableOutput,
    /// How far ahead, such as 90s, 15m, 6h or 7d
    #[arg(long, value_name = "DURATION")]
    horizon: Span,
    /// A history of what is known ahead, such as a weather forecast; may be repeated
    #[arg(long, value_name = "FILE")]
    given: Vec<PathBuf>,
    /// Forecast from this time, and not from the end of the history
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Repeat the forecast at this interval, from --from to the end of the history
    #[arg(long, value_name = "DURATION", requires = "from")]
    every: Option<Span>,
}

impl Forecast {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<(), Error> {
        let inputs = self.given.iter().chain([&self.twin]);
        let inputs: Vec<_> = inputs.map(PathBuf::as_path).collect();
        self.history.guard(&self.to.output, &inputs)?;
        let twin = Twin::open(&self.twin)?;
        let (history, config) = self.history.read_for(&twin, terminal)?;
        let given = read_given(&self.given, &twin, &config, terminal)?;
        let origins = match (
            self.from.map(|from| config.time(&from)).transpose()?,
            self.every,
        ) {
            (Some(from), Some(every)) => Origins::Rolling(from, every),
            (Some(from), None) => Origins::At(from),
            (None, _) => Origins::End,
        };
        let forecast = twin
            .world()
            .forecast_given(&history, self.horizon, origins, &given)?;
        terminal.warnings(&beside_the_horizon(&given, &forecast));
        let given: Vec<&String> = given.series.iter().map(|series| &series.name).collect();
        let last = forecast.times.len() - 1;
        let origins = forecast.origins.chunk_by(|a, b| a == b).count();

        let mut page = Page::default();
        page.heading(&format!(
            "Wrote {} of {} to {}",
            plural(origins, "forecast"),
            self.horizon,
            self.to.output.display()
        ));
        if !given.is_empty() {
            page.line(&format!("Given: {}", listed(&given)));
        }
        page.line(&format!(
            "From {} UTC, it expects at {}:",
            moment(forecast.origins[last]),
            moment(forecast.times[last])
        ));
        let row = |signal: &Estimated| {
            vec![
                signal.name.clone(),
                spelled(signal, signal.values[last]),
                interval(signal, last),
            ]
        };
        page.table(
            &["signal", "value", "90% interval"],
            1,
            forecast.signals.iter().take(MOST_SHOWN).map(row),
        );
        if forecast.signals.len() > MOST_SHOWN {
            page.line(&format!(
                "and {} more in the file",
                forecast.signals.len() - MOST_SHOWN
            ));
        }
        let json = json!({ "rows": last + 1, "origins": origins, "given": given, "notes": forecast.notes });
        deliver(&forecast, &self.to, terminal, (json, page.finish()))
    }
}

/// The signals in these files that the twin can be given. The user is told what was assumed and left out.
fn read_given(
    files: &[PathBuf],
    twin: &Twin,
    config: &Config,
    terminal: &Terminal,
) -> Result<History, Error> {
    if files.is_empty() {
        return Ok(History::default());
    }
    let tell = |notes: &[String]| {
        let notes = notes.iter().map(|note| format!("in --given, {note}"));
        terminal.notes(&notes.collect::<Vec<_>>());
    };
    let known = gemelo::read(files, config)?;
    tell(&Provenance::of(&known).notes);
    let given = twin.select_given(&known)?;
    tell(&given.notes);
    Ok(given)
}

/// A warning for each given signal that says nothing about the forecast's times.
fn beside_the_horizon(given: &History, forecast: &Estimates) -> Vec<String> {
    let Some((start, end)) = forecast.times.first().zip(forecast.times.last()) else {
        return Vec::new();
    };
    let mut warnings = Vec::new();
    for series in &given.series {
        if let Some((first, last)) = series.times.first().zip(series.times.last())
            && (last < start || first > end)
        {
            warnings.push(format!(
                "`{}` is given from {first} to {last}, and the forecast runs from {start} to {end}; check its dates and zone",
                series.name
            ));
        }
    }
    warnings
}
