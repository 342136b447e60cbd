//! Where readings come from. A protocol follows one connection; connecting again and health are written once, here.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gemelo_codelets::Backoff;
use gemelo_series::{Datum, Kind, Reading, Span, Time};

use crate::{ConnectError, Forecast, Sink};

/// The wait after a refusal that asking again soon would not change, and that could get this address banned.
const LONG_WAIT: Duration = Duration::from_secs(15 * 60);

/// No source keeps a reading this long before it delivers it, so an older date comes from a wrong clock.
pub const LONGEST_DELAY: Span = Span(365 * Span::DAY.0);

/// A server or a device that yields readings.
#[async_trait]
pub trait Source: Send {
    /// Its name among the parts of a twin's health.
    fn name(&self) -> String;

    /// Connects, says so to the inlet, and gives it readings until the connection fails.
    async fn follow(&mut self, inlet: Arc<dyn Inlet>) -> Result<Infallible, ConnectError>;
}

/// What a source knows about a signal besides its readings.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// What the source calls it now.
    pub name: String,
    /// An id that outlasts renaming.
    pub key: Option<String>,
    /// The room or the device that it belongs to.
    pub entity: Option<String>,
    /// Its kind.
    pub kind: Option<Kind>,
}

/// Something other than a reading that comes in over a connection.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The owner pauses all commands, or lets them go on.
    Pause(bool),
    /// A listener has come that has not heard the present values.
    NewListener,
    /// A message could not be read.
    Malformed,
    /// A forecast could not be had, for this reason.
    NoForecast(String),
    /// The source is fetching the past, and has this share of it.
    Importing(f64),
    /// Where the system is.
    Place {
        /// Its zone.
        zone: String,
        /// Its latitude and longitude.
        location: Option<[f64; 2]>,
    },
}

/// The twin's end of one source. Its methods fail only if the twin's store does.
#[async_trait]
pub trait Inlet: Send + Sync {
    /// The time for a reading that brings none: now, but later than any given before.
    fn stamp(&self) -> Time;

    /// The connection works and has caught up. Through the sink, the twin can answer on it.
    fn connected(&self, sink: Option<Arc<dyn Sink>>);

    /// The connection has ended, or could not be made.
    fn disconnected(&self, error: &ConnectError);

    /// Returns once the readings are stored. With `deliveries`, the digests of their messages, they are on the disk too.
    async fn put(&self, readings: Vec<Reading>, deliveries: Vec<u64>);

    /// Stores readings from the past, which nothing acts on.
    fn put_past(&self, readings: Vec<Reading>) -> Result<(), ConnectError>;

    /// Stores one signal's hourly statistics from before its first reading.
    fn put_statistics(&self, hours: Vec<Reading>) -> Result<(), ConnectError>;

    /// Keeps a forecast, which names its signal as the source does now. It is on the disk on return.
    fn put_forecast(&self, forecast: Forecast) -> Result<(), ConnectError>;

    /// Whether a message with this digest was among the latest that were stored.
    fn has_delivery(&self, digest: u64) -> Result<bool, ConnectError>;

    /// A signal's last stored value.
    fn last_value(&self, signal: &str) -> Result<Option<Datum>, ConnectError>;

    /// Records a signal that reports its changes, and returns its name in the twin, which stays as it first was.
    /// Returns `None` for a signal that is not wanted.
    fn register(&self, description: Description) -> Result<Option<String>, ConnectError>;

    /// The keys of all signals that were ever registered.
    fn keys(&self) -> Result<Vec<String>, ConnectError>;

    /// The time up to which the source's own history is known to be stored.
    fn bookmark(&self) -> Result<Option<Time>, ConnectError>;

    /// Moves the bookmark.
    fn set_bookmark(&self, time: Time) -> Result<(), ConnectError>;

    /// Passes on an event.
    async fn tell(&self, event: Event);
}

/// Follows a source for ever, connecting again with back-off whenever it fails.
pub async fn keep_following(mut source: impl Source, inlet: Arc<dyn Inlet>) {
    let mut backoff = Backoff::default();
    loop {
        let Err(error) = source.follow(inlet.clone()).await;
        inlet.disconnected(&error);
        if matches!(error, ConnectError::Token | ConnectError::TooLarge(_)) {
            tokio::time::sleep(LONG_WAIT).await;
        }
        backoff.wait().await;
    }
}
