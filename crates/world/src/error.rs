//! Why a twin cannot be learned, or cannot answer.

use gemelo_series::{GridError, Span, Time, UnknownName, plural};

/// What stops the world twin.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message is its variant's documentation")]
pub enum WorldError {
    #[error(transparent)]
    Grid(#[from] GridError),
    #[error(transparent)]
    UnknownName(#[from] UnknownName),
    #[error(
        "too little history: {} at a step of {step}, and learning needs at least {needed}; give a longer history",
        plural(*rows, "row")
    )]
    TooLittleHistory {
        rows: usize,
        step: Span,
        needed: usize,
    },
    #[error(
        "nothing to learn: every signal is constant, free text, or has only a handful of readings"
    )]
    NothingChanges,
    #[error(
        "the readings are a month or more apart, and months are not evenly spaced; give weekly or finer readings"
    )]
    TooCoarse,
    #[error(
        "the history has {signals} signals, counting each state of a category, past the limit of {limit}; \
         choose among them with `include` in the configuration"
    )]
    TooManySignals { signals: usize, limit: usize },
    #[error(
        "the history has no readings of the twin's signals; the twin has {wanted}, and the history has {found}"
    )]
    NoSharedSignals { wanted: String, found: String },
    #[error("the forecast cannot start at {from}: the history runs from {first} to {last}")]
    OriginOutside { from: Time, first: Time, last: Time },
    #[error("the answer would have {}, past the limit of {}; ask for less of the future", plural(*cells, "value"), plural(*limit, "value"))]
    AnswerTooLarge { cells: usize, limit: usize },
    #[error(
        "the history ends at {given}, and the twin already knows everything up to {learned}; give newer readings"
    )]
    NothingNewer { learned: Time, given: Time },
    #[error("{0}")]
    Plan(String),
    #[error("{0}")]
    Edit(String),
    #[error("{0}")]
    Fusion(String),
    #[error("the rule `{name}` cannot be used: {problem}")]
    Rule { name: String, problem: String },
}
