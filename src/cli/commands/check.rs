//! `gemelo check`.

use std::path::{Path, PathBuf};

use clap::Args;
use gemelo::{Error, FalseAlarms, Span, Twin};
use gemelo_series::plural;
use serde_json::json;

use crate::args::HistoryArgs;
use crate::terminal::Terminal;
use crate::text::{Page, alarms, moment};

/// Find faults, and name the broken sensor
#[derive(Args)]
#[command(after_help = "\
Alarms are a result, not a failure: the exit status is 0.

Examples:
  gemelo check home.twin last-week.csv
  gemelo check plant.twin today.csv --false-alarm-every 7d --scores scores.csv --json")]
pub(crate) struct Check {
    /// A twin from `gemelo learn`
    twin: PathBuf,
    #[command(flatten)]
    history: HistoryArgs,
    /// Write the alarms to this file; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Also write time, score and alarm (0 or 1) for each row to this CSV or .parquet file
    #[arg(long, value_name = "OUT")]
    scores: Option<PathBuf>,
    /// Tolerate at most about one alarm in this time while all is healthy; shorter is more sensitive
    #[arg(long, value_name = "DURATION", default_value_t = FalseAlarms::default().0)]
    false_alarm_every: Span,
}

impl Check {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<(), Error> {
        self.scores
            .iter()
            .chain([&self.output])
            .try_for_each(|output| self.history.guard(output, &[Path::new(&self.twin)]))?;
        let twin = Twin::open(&self.twin)?;
        let (history, config) = self.history.read_for(&twin, terminal)?;
        let check = twin.world().check_with_rules(
            &history,
            FalseAlarms(self.false_alarm_every),
            &config.rules,
        )?;
        terminal.notes(&check.notes);
        self.scores
            .iter()
            .try_for_each(|path| gemelo::write_scores(&check, path))?;
        let first = check.times[0];
        let last = check.times[check.times.len() - 1];
        let mut page = Page::default();
        page.heading(&format!(
            "{} from {} to {} UTC",
            plural(check.alarms.len(), "alarm"),
            moment(first),
            moment(last)
        ));
        alarms::list(&mut page, &check.alarms);
        terminal.result(
            &self.output,
            &json!({ "start": first, "end": last, "alarms": check.alarms, "notes": check.notes }),
            || page.finish(),
        )
    }
}
