//! What a user can override: the contents of a `gemelo.toml`, and the options that mirror it.

mod filter;
mod live;
mod overrides;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use filter::Filter;
pub(crate) use filter::glob;
use gemelo_habits::{HabitOptions, Location};
use gemelo_ingest::{DateOrder, Decimal, ReadOptions, TimeUnit, zone_named};
use gemelo_series::{History, Kind, Period, Profile, Progress, Role, Span, Time, UnknownName};
use gemelo_world::{Layers, LearnOptions, Rule};
use jiff::tz::TimeZone;
pub use live::{LiveSettings, Secret};
use serde::{Deserialize, Deserializer};

use crate::{Error, SettingError};

/// Overrides for reading and learning. The default works everything out from the history.
///
/// A *pattern* is a signal's name, in which `*` stands for any text and `?` for one character.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The zone of times that name none, and of the system's daily rhythm: `Europe/Berlin` or `+02:00`.
    pub timezone: Option<String>,
    /// The order of day, month and year.
    pub date_order: Option<DateOrder>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The encoding of text that is neither UTF-8 nor marked UTF-16.
    pub encoding: Option<String>,
    /// The heading of the time column.
    pub time_column: Option<String>,
    /// What a time that is a plain number counts.
    pub time_unit: Option<TimeUnit>,
    /// The time between the rows of a table that has no time column.
    pub row_interval: Option<Span>,
    /// If not empty, only signals that match one of these patterns are kept.
    pub include: Vec<String>,
    /// Signals that match one of these patterns are left out.
    pub exclude: Vec<String>,
    /// For each entity, the patterns of its signals.
    pub entities: BTreeMap<String, Vec<String>>,
    /// For each pattern, the kind of its signals.
    pub kinds: BTreeMap<String, Kind>,
    /// For each pattern, the unit of its signals. Readings in another known unit are converted.
    pub units: BTreeMap<String, String>,
    /// For each pattern, the role of its signals. A pattern may match nothing, since its signal may be yet to come.
    pub roles: BTreeMap<String, Role>,
    /// More of the same, which win over `roles` and must each match a signal, as a command's options do.
    #[serde(skip)]
    pub overruling_roles: BTreeMap<String, Role>,
    /// The time between the rows that are learned.
    pub step: Option<Span>,
    /// Seeds every random choice in learning.
    pub seed: u64,
    /// Signals that are set from outside.
    pub inputs: Vec<String>,
    /// Signals that people operate, besides Home Assistant's lights, switches, fans, covers and set-points.
    pub actuators: Vec<String>,
    /// Where the home is, for habits that follow the sun.
    pub location: Option<Location>,
    /// A habit is right if the person does the same within this time; five minutes by default.
    pub habit_window: Option<Span>,
    /// The method for habits and for perception.
    pub profile: Profile,
    /// When media files begin, such as `2027-01-31T14:00:00Z`.
    #[serde(deserialize_with = "some_date_as_text")]
    pub start: Option<String>,
    /// How media are perceived.
    pub perception: gemelo_perceive::Settings,
    /// How the twin runs live.
    pub live: LiveSettings,
    /// A folder of twins to reuse models from, and to add each new twin to.
    pub library: Option<PathBuf>,
    /// In an update, learn from readings that raise alarms too.
    #[serde(skip)]
    pub accepts_faults: bool,
    /// Which layers are learned.
    #[serde(skip)]
    pub layers: Layers,
    /// Periods not to learn from.
    pub skip: Vec<Skip>,
    /// Conditions on the readings that raise alarms while they hold.
    pub rules: Vec<Rule>,
    /// Receives the progress of long work.
    #[serde(skip)]
    pub progress: Progress,
}

/// A period not to learn from. A date with no time stands for that whole day.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Skip {
    /// Its start, such as `2026-12-20` or `2026-12-20T18:00:00`.
    #[serde(deserialize_with = "date_as_text")]
    pub from: String,
    /// Its end.
    #[serde(deserialize_with = "date_as_text")]
    pub to: String,
}

impl Config {
    /// Reads a TOML file.
    ///
    /// # Errors
    /// If it cannot be read, or has an unknown key or a wrong value. The message suggests the nearest key.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let text = std::fs::read_to_string(path).map_err(|source| Error::Open {
            path: path.into(),
            source,
        })?;
        toml::from_str(&text).map_err(|error: toml::de::Error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            let line = 1 + before.filter(|byte| *byte == b'\n').count();
            let message = suggestion(error.message()).unwrap_or_else(|| error.message().to_owned());
            SettingError::File {
                path: path.into(),
                line,
                message,
            }
            .into()
        })
    }

    /// An instant from RFC 3339, or from a date or local time in the configured zone.
    ///
    /// # Errors
    /// If the text is neither, or the zone is unknown.
    pub fn time(&self, text: &str) -> Result<Time, Error> {
        let zone = self.zone()?.unwrap_or(TimeZone::UTC);
        let local = || {
            zone.to_timestamp(text.parse::<jiff::civil::DateTime>()?)
                .map(Time::from)
        };
        let time = text.parse::<Time>().or_else(|_| local());
        Ok(time.map_err(|_| SettingError::Time(text.to_owned()))?)
    }

    /// [`Config::perception`] under [`Config::profile`].
    pub fn perception_settings(&self) -> gemelo_perceive::Settings {
        let mut settings = self.perception.clone();
        settings.profile = self.profile;
        settings
    }

    pub(crate) fn zone(&self) -> Result<Option<TimeZone>, Error> {
        self.timezone
            .as_deref()
            .map(zone_named)
            .transpose()
            .map_err(|message| SettingError::Zone(message).into())
    }

    pub(crate) fn read_options(&self) -> Result<ReadOptions, Error> {
        Ok(ReadOptions {
            timezone: self.zone()?,
            date_order: self.date_order,
            decimal: self.decimal,
            encoding: self.encoding.clone(),
            time_column: self.time_column.clone(),
            time_unit: self.time_unit,
            row_interval: self.row_interval,
            progress: self.progress.clone(),
        })
    }

    pub(crate) fn habit_options(&self) -> Result<HabitOptions, Error> {
        Ok(HabitOptions {
            actuators: self.actuators.clone(),
            timezone: self.zone()?,
            location: self.location,
            window: self.habit_window,
            profile: self.profile,
            seed: self.seed,
            progress: self.progress.clone(),
        })
    }

    /// The options for learning from a history, whose signals the patterns of roles are matched against.
    pub(crate) fn learn_options(&self, history: &History) -> Result<LearnOptions<'static>, Error> {
        let skipped = self
            .skip
            .iter()
            .map(|skip| self.period(skip))
            .collect::<Result<_, _>>()?;
        Ok(LearnOptions {
            seed: self.seed,
            step: self.step,
            timezone: self.zone()?,
            skipped,
            inputs: self.inputs.clone(),
            roles: self.roles_in(history)?,
            layers: self.layers,
            accepts_faults: self.accepts_faults,
            library: Vec::new(),
            progress: self.progress.clone(),
        })
    }

    fn period(&self, Skip { from, to }: &Skip) -> Result<Period, Error> {
        let whole_day = to
            .parse::<jiff::civil::Date>()
            .ok()
            .filter(|_| !to.contains(':'));
        let next_day = whole_day.and_then(|date| date.tomorrow().ok());
        let end = self.time(&next_day.map_or(to.clone(), |date| date.to_string()))?;
        let start = self.time(from)?;
        if start >= end {
            return Err(SettingError::BackwardSkip {
                from: from.clone(),
                to: to.clone(),
            }
            .into());
        }
        Ok(Period { start, end })
    }
}

/// The nearest keys or values, if that is what the parser's message is about. It names the unknown word and then all
/// known ones, each in backticks.
fn suggestion(message: &str) -> Option<String> {
    let kinds = [("unknown field", "key"), ("unknown variant", "value")];
    let (_, what) = kinds
        .into_iter()
        .find(|(start, _)| message.starts_with(start))?;
    let mut words = message.split('`').skip(1).step_by(2);
    let unknown = words.next()?;
    Some(UnknownName::find(what, unknown, words).err()?.to_string())
}

/// TOML has dates of its own, but people also quote them.
fn date_as_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    toml::Value::deserialize(deserializer).map(|value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    })
}

fn some_date_as_text<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<String>, D::Error> {
    date_as_text(deserializer).map(Some)
}
