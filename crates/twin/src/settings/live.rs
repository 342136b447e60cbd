//! What can be set about the live twin.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use gemelo_series::Span;
use serde::Deserialize;

/// The `[live]` table of a configuration.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LiveSettings {
    /// The folder of the store and the twins: `gemelo-data`.
    pub data: Option<PathBuf>,
    /// Where the dashboard and the API are served: `127.0.0.1:8470`.
    pub listen: Option<String>,
    /// Names under which the dashboard may be asked for, besides addresses and `localhost`.
    pub hosts: Vec<String>,
    /// A twin to start from.
    pub twin: Option<PathBuf>,
    /// How long the twin runs before a live reading is folded into its hour: 400 days.
    pub fold_after: Option<Span>,
    /// How long the twin runs before a reading of any origin is deleted: for ever.
    pub retention: Option<Span>,
    /// The mean time between two alarms that is tolerated while all is healthy: 30 days.
    pub false_alarm_every: Option<Span>,
    /// The broker's address.
    pub mqtt: Option<Secret>,
    /// The broker's password, if it is not in the address.
    #[serde(skip)]
    pub mqtt_password: Option<Secret>,
    /// The certificate of the authority that signed the broker's, if the system does not know it.
    pub mqtt_authority: Option<PathBuf>,
    /// The topic filters to subscribe to: `#`.
    pub topics: Vec<String>,
    /// For a signal, the topic that takes its commands as bare values, where the firmware's custom is not known.
    pub commands: BTreeMap<String, String>,
    /// Home Assistant's address.
    pub home_assistant: Option<String>,
    /// A long-lived access token for it.
    #[serde(skip)]
    pub home_assistant_token: Option<Secret>,
    /// The signals to show in Home Assistant: the five that the twin can best stand in for.
    pub announce: Option<Vec<String>>,
    /// For an outside signal, the name of the forecast that it is given, where that is not its own.
    pub forecasts: BTreeMap<String, String>,
    /// The service that tells of alarms: `persistent_notification.create`.
    pub notify: Option<String>,
    /// An address to post alarms to.
    pub webhook: Option<Secret>,
    /// For each name, the address of a camera or a microphone.
    pub cameras: BTreeMap<String, Secret>,
    /// Habits that may act, besides those allowed on the dashboard.
    pub allow: Vec<String>,
    /// The devices that habits may act on, besides those that are known to be harmless.
    pub sensitive: Vec<String>,
    /// For a signal, the lowest and highest value that it may be set to, in the twin's unit.
    pub bounds: BTreeMap<String, [f64; 2]>,
    /// NATS servers through which several nodes share the work.
    pub nats: Option<Secret>,
}

/// Text that is never printed.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}
