//! The `gemelo` command as users run it.

mod answers;
mod api;
mod changes;
mod config;
mod failures;
#[path = "../folder/mod.rs"]
mod folder;
mod forecast;
mod fuse;
mod habits;
mod manual;
mod perceive;
mod reading;
mod release;
mod replay;
mod roles;
mod whatif;

use std::sync::LazyLock;

use gemelo::{Config, House, Twin};

use folder::Folder;

/// A small house's history and twin, as the bytes of their files.
static HOUSE: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let folder = Folder::new();
    let history = House::new(8, 0).history();
    gemelo::write_history(&history, folder.path("house.csv")).unwrap();
    Twin::learn(&history, &Config::default())
        .unwrap()
        .save(folder.path("house.twin"))
        .unwrap();
    ["house.csv", "house.twin"].map(|name| std::fs::read(folder.path(name)).unwrap())
});

impl Folder {
    /// With `house.csv` and `house.twin` in it.
    fn with_house() -> Self {
        Self::new()
            .with("house.csv", &HOUSE[0])
            .with("house.twin", &HOUSE[1])
    }
}

/// A CSV file of hourly rows on a local clock from 20 March 2027, with a daily wave in each column.
fn hourly(header: &str, rows: usize) -> String {
    let start: jiff::civil::DateTime = "2027-03-20T00:00".parse().unwrap();
    let row = |hour: usize| {
        let wave = |column: usize| {
            format!(
                ",{:.2}",
                20.0 + ((hour + column) as f64 * 0.26).sin() + 0.1 * (hour as f64).powi(2).sin()
            )
        };
        format!(
            "{}{}\n",
            start + jiff::SignedDuration::from_hours(hour as i64),
            (1..header.split(',').count()).map(wave).collect::<String>()
        )
    };
    format!("{header}\n{}", (0..rows).map(row).collect::<String>())
}
