//! Everything that can stop gemelo.

use std::path::PathBuf;

use gemelo_series::GridError;

use crate::{HabitError, ReadError, WorldError};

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
    Perceive(#[from] gemelo_perceive::PerceiveError),
    #[error(transparent)]
    Codelets(#[from] gemelo_codelets::Error),
    #[error(transparent)]
    Store(#[from] gemelo_store::StoreError),
    #[error(transparent)]
    Connect(#[from] gemelo_connect::ConnectError),
    #[error("{0}")]
    Config(String),
    #[error("{}: cannot be read: {source}", path.display())]
    Open { path: PathBuf, source: std::io::Error },
    #[error("{}: cannot be written: {source}", path.display())]
    Write { path: PathBuf, source: std::io::Error },
    #[error("{}: this is not a twin; make one with `gemelo learn FILE -o NAME.twin`, and name it before the history", .0.display())]
    NotATwin(PathBuf),
    #[error("{}: the twin is cut short or damaged; copy it again, or learn it anew", .0.display())]
    DamagedTwin(PathBuf),
    #[error("{}: not written, since the twin could not answer; `gemelo inspect` shows any readings that are too large to compute with", .0.display())]
    UnsoundTwin(PathBuf),
    #[error("{}: the twin has format {found}, and this gemelo reads up to {known}; upgrade gemelo", path.display())]
    NewerTwin { path: PathBuf, found: u32, known: u32 },
}

impl From<GridError> for Error {
    fn from(error: GridError) -> Self {
        Self::World(error.into())
    }
}

impl From<gemelo_series::UnknownName> for Error {
    fn from(error: gemelo_series::UnknownName) -> Self {
        Self::World(error.into())
    }
}
