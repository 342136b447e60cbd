//! An alarm, and what kind of fault its errors look like.

use std::fmt;

use gemelo_series::{Period, Signal, Time};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// One incident, from when it began until it ended, however many signals it touches and however often it returns.
///
/// Its JSON also has the [`Alarm::headline`] and the [`Alarm::text`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Alarm {
    /// The signal most to blame. For a fault of the process, the reading that shows it.
    pub signal: String,
    /// Its entity.
    pub entity: String,
    /// What the fault looks like. It may be revised while the alarm stands.
    pub kind: FaultKind,
    /// When the fault seems to have begun.
    pub start: Time,
    /// When it could first have been known.
    pub raised: Time,
    /// When all was normal again, unless the alarm still stands.
    pub end: Option<Time>,
    /// What the signal should have read when it was furthest off, shortly before the alarm was raised. For a meter it is
    /// the count per step, and for a state the share of time. It is what was read where nothing else was expected.
    pub expected: f64,
    /// What it read, unless it was silent.
    pub measured: Option<f64>,
    /// The unit of both.
    pub unit: Option<String>,
    /// For a sensor, the neighbours that contradict it most. For a process, a silence or a rule, its other signals.
    pub neighbours: Vec<String>,
    /// Other signals that went wrong in the same event, and would otherwise have alarms of their own.
    #[serde(default)]
    pub involved: Vec<String>,
    /// How often it has come back after it had ended.
    #[serde(default)]
    pub returns: usize,
    /// The times between its returns in which all was normal; at most the latest hundred.
    #[serde(default)]
    pub pauses: Vec<Period>,
    /// For a meter, its totals while the alarm's cause has lasted.
    #[serde(default)]
    pub tally: Option<Tally>,
    /// Signals and their values in words when it was raised: the settings that bear most on it, or what a rule read.
    #[serde(default)]
    pub circumstances: Vec<(String, String)>,
    /// The name of the owner's rule that raised it.
    #[serde(default)]
    pub rule: Option<String>,
}

/// What a meter has counted, beside what it should have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// Its total.
    pub measured: f64,
    /// The total that was expected.
    pub expected: f64,
    /// The unit of both, such as kWh for a power in kW.
    pub unit: Option<String>,
}

impl Alarm {
    /// An alarm that has just been raised on one signal, with no evidence yet.
    pub(super) fn on(signal: &Signal, kind: FaultKind, start: Time, raised: Time) -> Self {
        Self {
            signal: signal.name.clone(),
            entity: signal.entity.clone(),
            kind,
            start,
            raised,
            end: None,
            expected: 0.0,
            measured: None,
            unit: signal.unit.clone(),
            neighbours: Vec::new(),
            involved: Vec::new(),
            returns: 0,
            pauses: Vec::new(),
            tally: None,
            circumstances: Vec::new(),
            rule: None,
        }
    }

    /// Counts a return of its fault after a pause.
    pub fn note_return(&mut self, pause: Period) {
        /// More would make a record that is written often too large.
        const MOST_PAUSES: usize = 100;
        self.returns += 1;
        if self.pauses.len() == MOST_PAUSES {
            self.pauses.remove(0);
        }
        self.pauses.push(pause);
    }

    /// The times in which its fault was there. The last has no end while it stands.
    pub(crate) fn spells(&self) -> impl Iterator<Item = (Time, Option<Time>)> {
        let starts = std::iter::once(self.start).chain(self.pauses.iter().map(|pause| pause.end));
        starts.zip(
            self.pauses
                .iter()
                .map(|pause| Some(pause.start))
                .chain([self.end]),
        )
    }

    /// Whether it read more than was expected.
    pub(super) fn is_high(&self) -> bool {
        self.measured
            .is_some_and(|measured| measured > self.expected)
    }
}

impl Serialize for Alarm {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct InWords<'a> {
            #[serde(flatten, serialize_with = "Alarm::serialize")]
            alarm: &'a Alarm,
            headline: String,
            text: String,
        }
        let in_words = InWords {
            alarm: self,
            headline: self.headline(),
            text: self.text(),
        };
        in_words.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Alarm {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize(deserializer)
    }
}

/// The kinds of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// The reading no longer changes.
    Stuck,
    /// It moved at once, and its neighbours did not.
    Jump,
    /// It moved away from its neighbours little by little.
    Drift,
    /// It scatters far more than it used to.
    Noise,
    /// No readings come.
    Silent,
    /// No one sensor explains it: the system itself behaves differently.
    Process,
    /// A meter counts more than it should.
    Excess,
    /// A meter counts less than it should.
    Shortfall,
    /// A meter is at rest while it should be running.
    Stopped,
    /// A signal that never changed in the history has, or is in a state that it never was in.
    Unprecedented,
    /// One of the owner's rules holds.
    Rule,
}

impl FaultKind {
    /// Whether the readings are wrong, and not just absent or unusual.
    pub fn is_broken_sensor(self) -> bool {
        matches!(self, Self::Stuck | Self::Jump | Self::Drift | Self::Noise)
    }

    /// Whether the readings differ from what the twin has learned, so that they can be accepted as the new normal.
    /// A silence has no readings, and a rule is the owner's own.
    pub fn contradicts_the_twin(self) -> bool {
        !matches!(self, Self::Silent | Self::Rule)
    }

    /// Whether its readings are kept from learning. What has only never been seen is worth learning.
    pub(crate) fn spoils_readings(self) -> bool {
        self.contradicts_the_twin() && self != Self::Unprecedented
    }

    /// The kind that a sensor's `errors` since the start of its fault look like. `repeats` counts its last equal readings.
    pub(super) fn of(errors: &[f32], repeats: usize) -> Self {
        let size = |values: &mut dyn Iterator<Item = f32>| {
            crate::numeric::mean(values.map(f32::abs)) as f32
        };
        let overall = size(&mut errors.iter().copied());
        let steps = size(&mut errors.windows(2).map(|pair| pair[1] - pair[0]));
        let late = size(&mut errors[errors.len() * 2 / 3..].iter().copied());
        if repeats >= 6 && repeats >= errors.len() {
            Self::Stuck
        } else if errors.len() >= 4 && steps > 0.7 * overall {
            Self::Noise
        } else if errors.iter().take(3).any(|error| error.abs() > 0.6 * late) {
            Self::Jump
        } else {
            Self::Drift
        }
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Stuck => "stuck",
            Self::Jump => "jump",
            Self::Drift => "drift",
            Self::Noise => "noise",
            Self::Silent => "gone silent",
            Self::Process => "process change",
            Self::Excess => "excess",
            Self::Shortfall => "shortfall",
            Self::Stopped => "stopped",
            Self::Unprecedented => "unprecedented",
            Self::Rule => "rule",
        })
    }
}
