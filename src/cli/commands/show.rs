//! `gemelo show`.

use std::path::PathBuf;

use clap::Args;
use gemelo::{Error, Twin};

use crate::terminal::Terminal;
use crate::text::twin::{self, Detail};

/// List a twin's entities, roles, links and held-out accuracy
#[derive(Args)]
#[command(
    after_help = "Examples:\n  gemelo show home.twin\n  gemelo show home.twin --json\n  gemelo show home.twin --graphviz | dot -Tsvg > home.svg"
)]
pub(crate) struct Show {
    /// A twin from `gemelo learn`
    twin: PathBuf,
    /// Write to this file; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Write the graph in Graphviz's DOT language
    #[arg(long, conflicts_with = "json")]
    graphviz: bool,
}

impl Show {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<(), Error> {
        crate::args::guard(&self.output, [self.twin.as_path()])?;
        let twin = Twin::open(&self.twin)?;
        if self.graphviz {
            return gemelo::write_file(&self.output, |out| {
                out.write_all(gemelo::graphviz(twin.world()).as_bytes())
            });
        }
        terminal.result(&self.output, &twin.summary(), || {
            twin::page(&twin, &self.twin.to_string_lossy(), Detail::Everything).finish()
        })
    }
}
