//! Everything that can stop a live twin, or one of its parts.

use std::path::Path;

use gemelo_connect::ConnectError;
use gemelo_habits::HabitError;
use gemelo_perceive::PerceiveError;
use gemelo_series::{Time, UnknownName, plural};
use gemelo_store::{MOST_SIGNALS, StoreError};
use gemelo_twin::{Error, SettingError};
use gemelo_world::WorldError;

use crate::forecasts::MOST_FORECAST_SIGNALS;

/// Why a live twin could not do something. It converts into the twin's own [`Error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message is its variant's documentation")]
pub enum LiveError {
    #[error(transparent)]
    Twin(#[from] Error),
    #[error(transparent)]
    Codelets(#[from] gemelo_codelets::Error),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error("under `{setting}` in the configuration, {unknown}")]
    UnknownName {
        setting: &'static str,
        unknown: UnknownName,
    },
    #[error("under `bounds`, `{signal}` has [{low}, {high}]; write the lower first")]
    BackwardBounds { signal: String, low: f64, high: f64 },
    #[error("the camera `{0}` needs an rtsp:// or http:// address")]
    CameraAddress(String),
    #[error("Home Assistant needs a long-lived access token in GEMELO_HA_TOKEN")]
    NoToken,
    #[error(
        "the history has {}, and the store has room for {room} more of its {MOST_SIGNALS}; \
         leave some out, or choose among them with `include`",
        plural(*new, "new signal")
    )]
    NoRoom { new: usize, room: usize },
    #[error(
        "the forecast of `{signal}` is issued at {issued}, which lies in the future; check its clock and zone"
    )]
    IssuedAhead { signal: String, issued: Time },
    #[error(
        "there is no room for a forecast of `{0}`, since those of at most {MOST_FORECAST_SIGNALS} signals are kept; \
         leave some out with `exclude`"
    )]
    NoRoomForForecast(String),
    #[error("the store has no readings by {0} that the twin could continue from")]
    NothingToContinue(Time),
    #[error("this alarm was accepted; to undo that, go back to an earlier twin")]
    AlreadyAccepted,
    #[error("this machine's clock has been set, so the time since is fetched again")]
    ClockWasSet,
    #[error("NATS does not answer")]
    ClusterSilent,
    #[error("threads cannot be started: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("the store has readings from this time already; replay into a new folder")]
    ReplayOverlaps,
    #[error("only a twin that was made for a replay can run one")]
    NotForReplay,
    #[error("the replay has stopped at the {part}: {problem}")]
    ReplayStopped { part: &'static str, problem: String },
}

impl LiveError {
    pub(crate) fn unreadable(path: &Path, source: std::io::Error) -> Self {
        Error::Open {
            path: path.into(),
            source,
        }
        .into()
    }

    pub(crate) fn unwritable(path: &Path, source: std::io::Error) -> Self {
        Error::Write {
            path: path.into(),
            source,
        }
        .into()
    }
}

macro_rules! through_the_twins_error {
    ($($source:ty),*) => {$(
        impl From<$source> for LiveError {
            fn from(error: $source) -> Self {
                Self::Twin(error.into())
            }
        }
    )*};
}
through_the_twins_error!(
    HabitError,
    PerceiveError,
    SettingError,
    StoreError,
    WorldError
);

impl From<LiveError> for Error {
    fn from(error: LiveError) -> Self {
        match error {
            LiveError::Twin(error) => error,
            error => Self::Service(error.into()),
        }
    }
}

impl From<LiveError> for ConnectError {
    fn from(error: LiveError) -> Self {
        Self::other(error)
    }
}
