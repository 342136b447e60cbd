//! What the live twin writes down besides readings.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Action, Alarm, Datum, Time};

/// The kinds of record in the store.
pub(crate) const ALARMS: &str = "alarm";
pub(crate) const ACTIONS: &str = "action";
pub(crate) const EVENTS: &str = "event";
pub(crate) const STATE: &str = "state";

/// A signal's value now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Present {
    /// A number or a state; null if there is neither a reading nor an estimate.
    #[schema(value_type = serde_json::Value)]
    pub value: Datum,
    /// The lower end of an estimate's 90% interval.
    #[schema(value_type = serde_json::Value)]
    pub low: Datum,
    /// The upper end.
    #[schema(value_type = serde_json::Value)]
    pub high: Datum,
    /// Whether it is the twin's estimate and not a reading.
    pub estimated: bool,
    /// When it was last read; null for an estimate, and for a reading of unknown age.
    #[schema(value_type = Option<String>)]
    pub time: Option<Time>,
}

/// An alarm, and what the owner has said about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Notice {
    /// Its key in the store and the API.
    pub id: String,
    /// As in `gemelo check --json`.
    #[schema(value_type = Object)]
    pub alarm: Alarm,
    /// What the owner decided.
    pub decision: Option<Decision>,
}

impl Notice {
    /// Whether it needs attention.
    pub fn stands(&self) -> bool {
        self.alarm.end.is_none() && self.decision.is_none()
    }
}

/// What the owner can say about an alarm.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// It needs no more attention. Its readings are still not learned.
    Dismiss,
    /// This is the new normal: the twin relearns, and a sensor's earlier readings no longer count.
    Accept,
}

/// An entry in the log of actions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Entry {
    /// `time`, `signal`, `value`, `confidence` and `habit`.
    #[schema(value_type = Object)]
    pub action: Action,
    /// What became of it.
    pub outcome: Outcome,
    /// The habit's sentence, or why it was refused or failed.
    pub reason: String,
    /// For one that was not sent: whether the person has done the same in time. For one that was: false if they undid it.
    pub agreed: Option<bool>,
}

impl Entry {
    pub(crate) fn key(&self) -> String {
        format!("{} {}", self.action.time, self.action.habit)
    }
}

/// What became of an action.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Its habit is not allowed yet, so it was only written down.
    Shadow,
    /// The guard stopped it.
    Refused,
    /// It went to the device.
    Sent,
    /// It could not be sent.
    Failed,
}

/// What the owner has allowed: the memory `controls`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Controls {
    /// The ids of the habits that may act.
    pub allowed: BTreeSet<String>,
    /// While this is set, none does.
    pub paused: bool,
}
