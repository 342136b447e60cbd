//! An alarm's record.

use gemelo_world::{Alarm, FaultKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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

    /// Whether the twin is to take its readings as normal. A silence has none, and a rule is not the twin's.
    pub(crate) fn is_new_normal(&self) -> bool {
        self.decision == Some(Decision::Accept) && self.alarm.kind.contradicts_the_twin()
    }
}

/// What the owner can say about an alarm. It holds for that one alone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// It needs no more attention. Its readings are still not learned.
    Dismiss,
    /// This is the new normal: the twin adjusts what it knows, and the alarm ends.
    Accept,
}

/// The signals that an alarm is about. A silence may have several.
pub(crate) fn subjects(alarm: &Alarm) -> impl Iterator<Item = &String> {
    let others = if alarm.kind == FaultKind::Silent {
        &alarm.neighbours[..]
    } else {
        &[]
    };
    std::iter::once(&alarm.signal).chain(others)
}

/// Whether two detectors could mean the same thing by these alarms, if their times agree.
pub(super) fn are_alike(a: &Alarm, b: &Alarm) -> bool {
    match (a.kind, b.kind) {
        (FaultKind::Silent, FaultKind::Silent) => {
            subjects(a).any(|signal| subjects(b).any(|other| other == signal))
        }
        (FaultKind::Silent, _) | (_, FaultKind::Silent) => false,
        (FaultKind::Rule, _) | (_, FaultKind::Rule) => a.rule == b.rule,
        (FaultKind::Process, FaultKind::Process) => a.entity == b.entity,
        _ => a.signal == b.signal,
    }
}
