//! `gemelo report`.

use std::path::PathBuf;

use clap::Args;
use gemelo::{Error, Twin};
use serde_json::json;

use crate::args::HistoryArgs;
use crate::terminal::Terminal;

/// Write a twin with its pictures into one HTML file that works offline
#[derive(Args)]
#[command(mut_arg("files", |files| files.required(false)), after_help = "\
With a history, the report also has its alarms, and each signal's last readings, estimates and forecast.

Examples:
  gemelo report home.twin -o home.html
  gemelo report plant.twin last-week.csv -o week.html")]
pub(crate) struct Report {
    /// A twin from `gemelo learn`
    twin: PathBuf,
    #[command(flatten)]
    history: HistoryArgs,
    /// The HTML file
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

impl Report {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<(), Error> {
        self.history.guard(&self.output, &[&self.twin])?;
        let twin = Twin::open(&self.twin)?;
        let history = (!self.history.files.is_empty())
            .then(|| self.history.read_for(&twin, terminal))
            .transpose()?;
        let title = self.twin.file_stem().unwrap_or_default().to_string_lossy();
        gemelo::web::write_report_with_rules(
            &twin,
            history.as_ref().map(|(history, _)| history),
            history.as_ref().map_or(&[], |(_, config)| &config.rules),
            &title,
            &self.output,
        )?;
        if self.output == *"-" {
            return Ok(());
        }
        terminal.result(
            "-",
            &json!({ "report": self.output.to_string_lossy() }),
            || format!("Wrote {}", self.output.display()),
        )
    }
}
