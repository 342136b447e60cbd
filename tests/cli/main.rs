//! The `gemelo` command as users run it.
#![expect(clippy::unwrap_used, reason = "helpers of tests may fail the test")]

mod answers;
mod changes;
mod config;
mod failures;
mod habits;
mod reading;

use std::path::PathBuf;
use std::sync::LazyLock;

use gemelo::{Config, House, Twin};
use serde_json::Value;

/// A small house's history and twin, as the bytes of their files.
static HOUSE: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let (folder, history) = (Folder::new(), House::new(8, 0).history());
    gemelo::write_history(&history, folder.path("house.csv")).unwrap();
    Twin::learn(&history, &Config::default()).unwrap().save(folder.path("house.twin")).unwrap();
    ["house.csv", "house.twin"].map(|name| std::fs::read(folder.path(name)).unwrap())
});

/// A scratch folder in which commands run.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `house.csv` and `house.twin` in it.
    fn with_house() -> Self {
        Self::new().with("house.csv", &HOUSE[0]).with("house.twin", &HOUSE[1])
    }

    fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.path(name), bytes).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, line: &str) -> assert_cmd::Command {
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_gemelo"));
        command.current_dir(self.0.path()).env_remove("CLICOLOR_FORCE").args(line.split(' '));
        command
    }

    /// Standard output of a command that must succeed.
    fn run(&self, line: &str) -> String {
        String::from_utf8(self.command(line).assert().success().get_output().stdout.clone()).unwrap()
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// Standard error of a command that must exit with this code and print no result.
    fn fail(&self, line: &str, code: i32) -> String {
        String::from_utf8(self.command(line).assert().code(code).stdout("").get_output().stderr.clone()).unwrap()
    }
}

/// A CSV file of hourly rows on a local clock from 20 March 2027, with a daily wave in each column.
fn hourly(header: &str, rows: usize) -> String {
    let start: jiff::civil::DateTime = "2027-03-20T00:00".parse().unwrap();
    let row = |hour: usize| {
        let wave = |column: usize| {
            format!(",{:.2}", 20.0 + ((hour + column) as f64 * 0.26).sin() + 0.1 * (hour as f64).powi(2).sin())
        };
        format!(
            "{}{}\n",
            start + jiff::SignedDuration::from_hours(hour as i64),
            (1..header.split(',').count()).map(wave).collect::<String>()
        )
    };
    format!("{header}\n{}", (0..rows).map(row).collect::<String>())
}
