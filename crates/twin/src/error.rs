//! Everything that can stop a twin.

use std::path::PathBuf;

use gemelo_habits::HabitError;
use gemelo_ingest::ReadError;
use gemelo_perceive::PerceiveError;
use gemelo_series::{GridError, Kind, SpanError, UnknownName, listed};
use gemelo_store::StoreError;
use gemelo_world::WorldError;

/// Why something could not be done. Each message says where, what, and what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message is its variant's documentation")]
pub enum Error {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    World(#[from] WorldError),
    #[error(transparent)]
    Habit(#[from] HabitError),
    #[error(transparent)]
    Perceive(#[from] PerceiveError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// A failure of a crate that builds on this one, such as the live twin's.
    #[error(transparent)]
    Service(Box<dyn std::error::Error + Send + Sync>),
    /// A program's own objection to how it was called.
    #[error("{0}")]
    Config(String),
    #[error("{}: cannot be read: {source}", path.display())]
    Open {
        path: PathBuf,
        source: std::io::Error,
    },
    #[error("{}: cannot be written: {source}", path.display())]
    Write {
        path: PathBuf,
        source: std::io::Error,
    },
    #[error(
        "`{0}` comes from a store or media and from another source; convert each to a table first"
    )]
    TwoSources(String),
    #[error(
        "none of the given signals ({}) is one that the twin can be given ({}); name the columns as `gemelo show` \
         does, or declare a signal with `--input` when learning",
        listed(found),
        if possible.is_empty() { "it has none".into() } else { listed(possible) }
    )]
    NothingGiven {
        found: Vec<String>,
        possible: Vec<String>,
    },
    #[error("{}: {reason}", path.display())]
    Model { path: PathBuf, reason: String },
    #[error("{}: this is not a twin; make one with `gemelo learn`, and name it before the history", .0.display())]
    NotATwin(PathBuf),
    #[error("{}: the twin is cut short or damaged; copy it again, or learn it anew", .0.display())]
    DamagedTwin(PathBuf),
    #[error(
        "{}: not written, since the twin could not answer; `gemelo inspect` shows any readings that are too large to \
         compute with",
        .0.display()
    )]
    UnsoundTwin(PathBuf),
    #[error("{}: the twin has format {found}, and this gemelo reads up to {known}; upgrade gemelo", path.display())]
    NewerTwin {
        path: PathBuf,
        found: u32,
        known: u32,
    },
    #[error(
        "{}: the twin's `{part}` part has version {found}, and this gemelo reads up to {known}; upgrade gemelo",
        path.display()
    )]
    NewerTwinPart {
        path: PathBuf,
        part: &'static str,
        found: u32,
        known: u32,
    },
}

/// What is wrong with a configuration.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message is its variant's documentation")]
pub enum SettingError {
    #[error("{}, line {line}: {message}", path.display())]
    File {
        path: PathBuf,
        line: usize,
        message: String,
    },
    #[error("{0}")]
    Zone(String),
    #[error("`{0}` is not a time; write it like 2027-01-31T14:00:00Z or 2027-01-31")]
    Time(String),
    #[error(transparent)]
    Span(#[from] SpanError),
    #[error("the skipped period from {from} to {to} ends before it starts")]
    BackwardSkip { from: String, to: String },
    #[error("the pattern `{pattern}` is wrong: {reason}")]
    Pattern { pattern: String, reason: String },
    #[error("`{signal}` holds words, so it cannot be a {kind}; narrow the pattern `{pattern}`")]
    KindOfWords {
        signal: String,
        kind: Kind,
        pattern: String,
    },
    #[error(
        "`{signal}` has numbers outside 0 to 1, so it cannot be on/off; make it a `category`, or narrow the pattern \
         `{pattern}`"
    )]
    NotOnOff { signal: String, pattern: String },
    #[error("`include` and `exclude` leave none of the history's signals: {0}")]
    NothingIncluded(String),
    #[error("give at most {0} sources, and no more names than sources")]
    TooManySources(usize),
    #[error("{0}: a stream has no end; say how long to watch it with the setting `duration`")]
    EndlessStream(String),
}

impl From<GridError> for Error {
    fn from(error: GridError) -> Self {
        Self::World(error.into())
    }
}

impl From<UnknownName> for Error {
    fn from(error: UnknownName) -> Self {
        Self::World(error.into())
    }
}
