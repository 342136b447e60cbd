//! `gemelo learn`.

use std::path::PathBuf;

use clap::Args;
use gemelo::{Error, Span, Twin};

use crate::args::HistoryArgs;
use crate::terminal::Terminal;
use crate::text::twin::{self, Detail};

/// Learn a twin from a history, and say what it found and how far to trust it
#[derive(Args)]
#[command(after_help = "\
Examples:
  gemelo learn history.csv -o home.twin
  gemelo learn exports/ -o plant.twin --timezone Europe/Berlin --step 5m
  gemelo learn home-assistant_v2.db -o home.twin --config gemelo.toml")]
pub(crate) struct Learn {
    #[command(flatten)]
    history: HistoryArgs,
    /// The twin file to write
    #[arg(short, long, value_name = "TWIN")]
    output: PathBuf,
    /// The time between rows [default: chosen from the readings]
    #[arg(long, value_name = "DURATION")]
    step: Option<Span>,
    /// Seeds every random choice [default: 0]
    #[arg(long)]
    seed: Option<u64>,
}

impl Learn {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<(), Error> {
        self.history.guard(&self.output, &[])?;
        super::guard_twin(&self.output)?;
        let mut config = self.history.config(terminal)?;
        (config.step, config.seed) = (self.step.or(config.step), self.seed.unwrap_or(config.seed));
        let twin = Twin::learn(&gemelo::read(&self.history.files, &config)?, &config)?;
        twin.save(&self.output)?;
        terminal.result("-", &twin::json(&twin), || {
            twin::page(&twin, &self.output.to_string_lossy(), Detail::Screenful).finish()
        })
    }
}
