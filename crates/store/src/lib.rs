//! The live twin's own store: one SQLite file of readings, and of what the twin has noticed and done.
//!
//! There is one [`Writer`] at a time, and any number of [`Reader`]s beside it, in any process.

mod fit;
mod reader;
mod schema;
mod writer;

use std::path::PathBuf;

pub use fit::{MOST_SIGNALS, Misfits};
use gemelo_series::{Kind, Recording, Time};
pub use reader::{Extent, Reader};
use serde::{Deserialize, Serialize};
pub use writer::Writer;

/// The store's file within its folder.
pub const FILE: &str = "gemelo.db";

/// What is known about a signal besides its readings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    /// The unit that its numbers are stored in: the first that it had.
    pub unit: Option<String>,
    /// Whether its readings are numbers and not words, once it has had one.
    pub is_numeric: Option<bool>,
    /// The entity that its source puts it in.
    pub entity: Option<String>,
    /// Its kind, if its source says.
    pub kind: Option<Kind>,
    /// How its source records it.
    pub recording: Recording,
    /// Its readings up to this time are statistics of the hour before them.
    pub hourly_until: Option<Time>,
    /// The id in its source's registry, which outlasts renaming.
    pub key: Option<String>,
    /// What its source calls it now. It keeps its first name here.
    pub alias: Option<String>,
}

/// Why the store cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message is its variant's documentation")]
pub enum StoreError {
    #[error("{}: another gemelo is running on this store; stop it, or give another folder with --data", .0.display())]
    InUse(PathBuf),
    #[error("{}: the store has version {found}, and this gemelo reads up to {known}; upgrade gemelo", path.display())]
    Newer { path: PathBuf, found: usize, known: usize },
    #[error("{}: this is not a gemelo store", .0.display())]
    Foreign(PathBuf),
    #[error("{}: {source}; check that the folder can be written to and that its disk has room", path.display())]
    File { path: PathBuf, source: std::io::Error },
    #[error("the store: {0}; check that its folder can be written to and that its disk has room")]
    Database(#[from] rusqlite::Error),
}
