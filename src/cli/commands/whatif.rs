//! `gemelo whatif`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use gemelo::{Error, Span, Twin};
use serde_json::json;

use crate::args::{HistoryArgs, TableOutput, assignment};
use crate::terminal::Terminal;
use crate::text::estimates::deliver;
use crate::text::whatif;

/// Force signals, roll forward, and compare with doing nothing
#[derive(Args)]
#[command(group = ArgGroup::new("change").args(["plan", "set", "shift"]).required(true).multiple(true))]
#[command(group = ArgGroup::new("span").args(["plan", "length"]).multiple(true))]
#[command(after_help = "\
NAME:baseline is what would have happened with no intervention, in the plan's weather. A plan is a history of the
signals to force; each value holds until the next. In a NAME, * stands for any text and ? for one character.

Examples:
  gemelo whatif home.twin history.csv --set living/heater=off --for 6h
  gemelo whatif office.twin history.csv --shift '*/heating_setpoint=-2' --for 1d
  gemelo whatif office.twin history.csv --plan weather.csv --shift '*/heating_setpoint=-2'
  gemelo whatif plant.twin history.csv --plan tomorrow.csv -o outcome.csv")]
pub(crate) struct WhatIf {
    /// A twin from `gemelo learn`
    twin: PathBuf,
    #[command(flatten)]
    history: HistoryArgs,
    /// Write every signal to this CSV or .parquet file; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// A file of times and the values to force at them
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Hold a signal at a number or state; may be repeated
    #[arg(long, value_name = "NAME=VALUE", requires = "span", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Move a signal up or down from the course that it would take; may be repeated
    #[arg(long, value_name = "NAME=AMOUNT", requires = "span", value_parser = shift)]
    shift: Vec<(String, f64)>,
    /// How long the run lasts, from the start of --plan or else the end of the history [default: as long as --plan]
    #[arg(long = "for", value_name = "DURATION")]
    length: Option<Span>,
}

impl WhatIf {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<(), Error> {
        let inputs: Vec<_> = self
            .plan
            .iter()
            .chain([&self.twin])
            .map(PathBuf::as_path)
            .collect();
        self.output
            .iter()
            .try_for_each(|output| self.history.guard(output, &inputs))?;
        let twin = Twin::open(&self.twin)?;
        let (history, mut config) = self.history.read_for(&twin, terminal)?;
        // What says where the history's times are, or which of its signals to keep, does not apply to the plan.
        (
            config.time_column,
            config.row_interval,
            config.include,
            config.exclude,
        ) = Default::default();
        let followed = self.plan.map(|path| gemelo::read(&[path], &config));
        let plan = gemelo::combined_plan(followed.transpose()?, self.set, self.shift, self.length);
        let answer = twin.whatif(&history, &plan)?;
        let is_own_baseline = twin.is_own_baseline(&plan);
        terminal.warnings(&answer.warnings);
        let mut page = whatif::page(&answer, twin.world(), is_own_baseline);
        let json = json!({
            "rows": answer.estimates.times.len(),
            "effects": answer.effects,
            "totals": answer.totals,
            "unknowns": answer.unknowns,
            "is_own_baseline": is_own_baseline,
            "warnings": answer.warnings,
            "notes": answer.estimates.notes,
        });
        if self.output.is_none() && !terminal.is_json && console::Term::stdout().is_term() {
            terminal.notes(&answer.estimates.notes);
            page.line("");
            page.line("`-o outcome.csv` writes every signal, with intervals.");
            return terminal.result("-", &json, || page.finish());
        }
        let table = TableOutput {
            output: self.output.unwrap_or("-".into()),
        };
        // The table then takes the summary's place, and on its own it would read as "no effect".
        if !table.is_file() && !terminal.is_json {
            terminal.warnings(&whatif::caveats(&answer, is_own_baseline));
        }
        deliver(&answer.estimates, &table, terminal, (json, page.finish()))
    }
}

/// Splits `NAME=AMOUNT`.
fn shift(text: &str) -> Result<(String, f64), &'static str> {
    const FORM: &str = "write it as NAME=AMOUNT, with a number such as 1.5 or -2";
    let (name, amount) = assignment(text).map_err(|_| FORM)?;
    match amount.trim().parse::<f64>() {
        Ok(amount) if amount.is_finite() => Ok((name, amount)),
        _ => Err(FORM),
    }
}
