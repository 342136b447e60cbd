//! From a history to a world twin: `material` lays the history out, `reuse` finds the models that need no learning,
//! and `stages` learns the rest.

mod again;
mod material;
mod restructure;
mod reuse;
mod scope;
mod simulate;
mod stages;
mod update;

use gemelo_series::{History, Period, Progress, Role, Span, UnknownName};
use jiff::tz::TimeZone;

pub(crate) use material::Material;
pub use reuse::Reuse;
pub(crate) use reuse::Store;
pub use scope::Layers;
pub(crate) use scope::{Design, Scope};

use crate::{World, WorldError};

/// How to learn. The default works everything out from the history.
#[derive(Clone, Debug, Default)]
pub struct LearnOptions<'a> {
    /// Seeds every random choice.
    pub seed: u64,
    /// The time between rows.
    pub step: Option<Span>,
    /// The zone whose clock the system lives by. UTC by default.
    pub timezone: Option<TimeZone>,
    /// Periods not to learn from, such as holidays or maintenance.
    pub skipped: Vec<Period>,
    /// Signals that are set from outside: nothing in the system drives them, and they may act within a step.
    pub inputs: Vec<String>,
    /// The roles of some signals, in place of those that their names and behaviour suggest.
    pub roles: Vec<(String, Role)>,
    /// In an update, learn from readings that raise alarms too, taking them as the new normal.
    pub accepts_faults: bool,
    /// Which layers are learned.
    pub layers: Layers,
    /// Twins whose entity and link models are reused wherever they were learned from the same rows and settings.
    pub library: Vec<&'a World>,
    /// Receives the progress of each stage.
    pub progress: Progress,
}

impl World {
    /// Learns a twin, and says what it could reuse from the library.
    ///
    /// # Errors
    /// If the history is too short or too large, nothing in it changes, or an input or a role is not for one of its signals.
    pub fn learn(
        history: &History,
        options: &LearnOptions<'_>,
    ) -> Result<(Self, Reuse), WorldError> {
        let LearnOptions {
            seed,
            layers,
            skipped,
            inputs,
            ..
        } = options.clone();
        let mut design = Design {
            seed,
            layers,
            skipped,
            inputs,
            ..Design::default()
        };
        for (name, _) in &options.roles {
            let known = history.series.iter().map(|series| series.name.as_str());
            UnknownName::find("signal", name, known)?;
        }
        design.set_roles(&options.roles);
        let material = Material::of(
            history,
            &design,
            options.step,
            options.timezone.clone().unwrap_or(TimeZone::UTC),
        )?;
        Ok(material.learn(design, &Store::library(&options.library), &options.progress))
    }
}
