//! A twin at a glance, for `show`, the API and the report.

use gemelo_habits::{Actuator, Behaviour, Habit};
use gemelo_series::{Role, Signal, Span, Time};
use gemelo_world::{Accuracy, Distillation, Entity, Fused, Influence, Link, Member, Reuse, World};
use serde::Serialize;

use crate::Twin;
use crate::cautions::{Caution, cautions};

/// Everything that `gemelo show` prints. Its fields are the keys of the JSON.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary<'a> {
    /// The first row that it was learned from.
    pub start: Time,
    /// The last.
    pub end: Time,
    /// The time between rows.
    pub step: Span,
    /// The zone whose clock it lives by.
    pub timezone: String,
    /// The number of files that it was learned from.
    pub files: usize,
    /// The number of readings.
    pub readings: usize,
    /// What was assumed or skipped.
    pub notes: Vec<&'a String>,
    /// The edits and updates since, in words.
    pub changes: Vec<String>,
    /// The signals that were declared as set from outside.
    pub inputs: &'a [String],
    /// For a twin that was just made, which models came from earlier ones.
    pub reuse: Option<&'a Reuse>,
    /// Its signals.
    pub signals: Vec<SignalSummary<'a>>,
    /// Its entities.
    pub entities: &'a [Entity],
    /// The links between them.
    pub links: Vec<Link>,
    /// The start of the stretch on which `accuracy` was measured.
    pub held_out_from: Time,
    /// How far ahead the forecasts in `accuracy` looked.
    pub scored_horizon: Span,
    /// How long the free runs in `accuracy` were, if they were measured.
    pub free_run_horizon: Option<Span>,
    /// The held-out errors.
    pub accuracy: &'a [Accuracy],
    /// The signals that it predicts no better than a naive guess does.
    pub unpredictable: Vec<&'a String>,
    /// Which answers not to trust, and where a plain method did better.
    pub cautions: Vec<Caution<'a>>,
    /// The signals that have domain models.
    pub fusion: Vec<FusionSummary<'a>>,
    /// The habits.
    pub habits: Vec<HabitSummary<'a>>,
    /// The signals that people set.
    pub actuators: &'a [Actuator],
}

/// A signal, and its place in the twin.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SignalSummary<'a> {
    /// What is known of it. Its fields can be read as the summary's own.
    #[serde(flatten)]
    pub signal: &'a Signal,
    /// The part that it plays.
    pub role: Role,
    /// The other signals that the simulator uses for it, strongest first.
    pub uses: Vec<Influence>,
}

impl<'a> SignalSummary<'a> {
    fn of(world: &'a World, at: usize) -> Self {
        Self {
            signal: &world.schema().signals[at],
            role: world.role(at),
            uses: world.influences(at),
        }
    }
}

impl std::ops::Deref for SignalSummary<'_> {
    type Target = Signal;

    fn deref(&self) -> &Signal {
        self.signal
    }
}

/// The domain models of one signal.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FusionSummary<'a> {
    /// The signal.
    pub signal: &'a str,
    /// Its models, each with its weight.
    pub members: &'a [Member],
    /// The small network that stands in for model files.
    pub student: Option<&'a Distillation>,
}

/// A habit's sentence and record.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HabitSummary<'a> {
    /// Its id.
    pub id: &'a str,
    /// The rule in words.
    pub sentence: &'a str,
    /// The actuator.
    pub signal: &'a str,
    /// What it sets that to.
    pub value: &'a str,
    /// Whether its record supports it.
    pub offered: bool,
    /// Why, or why not.
    pub verdict: String,
    /// The chance that the person would do the same.
    pub confidence: f64,
    /// How often it was right on days that it was not learned from.
    pub right: usize,
    /// How often it was tried there.
    pub tried: usize,
    /// The share of what the person did that it covers.
    pub coverage: f64,
}

impl Twin {
    /// What was assumed or skipped in learning it.
    pub fn notes(&self) -> impl Iterator<Item = &String> {
        self.provenance
            .notes
            .iter()
            .chain(&self.world.schema().notes)
    }

    /// Everything that `gemelo show` prints.
    pub fn summary(&self) -> Summary<'_> {
        let world = &self.world;
        let unpredictable = world
            .accuracy()
            .iter()
            .filter(|accuracy| !accuracy.is_predictable());
        Summary {
            start: world.grid().start,
            end: world.grid().end(),
            step: world.grid().step,
            timezone: self.timezone().unwrap_or("UTC".into()),
            files: self.provenance.files,
            readings: self.provenance.readings,
            notes: self.notes().collect(),
            changes: world.changes().iter().map(ToString::to_string).collect(),
            inputs: world.inputs(),
            reuse: self.reuse(),
            signals: (0..world.schema().signals.len())
                .map(|at| SignalSummary::of(world, at))
                .collect(),
            entities: world.entities(),
            links: world.links(),
            held_out_from: world.held_out_from(),
            scored_horizon: world.scored_horizon(),
            free_run_horizon: world.free_run_horizon(),
            accuracy: world.accuracy(),
            unpredictable: unpredictable.map(|accuracy| &accuracy.signal).collect(),
            cautions: cautions(world.accuracy()),
            fusion: world.fusion().iter().map(FusionSummary::of).collect(),
            habits: habit_summaries(&self.behaviour),
            actuators: self.behaviour.actuators(),
        }
    }
}

impl<'a> FusionSummary<'a> {
    fn of(fused: &'a Fused) -> Self {
        Self {
            signal: &fused.signal,
            members: &fused.members,
            student: fused.distillation.as_ref(),
        }
    }
}

impl<'a> HabitSummary<'a> {
    fn of(habit: &'a Habit) -> Self {
        Self {
            id: &habit.id,
            sentence: &habit.sentence,
            signal: &habit.signal,
            value: &habit.value,
            offered: habit.is_offered(),
            verdict: habit.verdict.to_string(),
            confidence: habit.confidence,
            right: habit.record.right(),
            tried: habit.record.trials.len(),
            coverage: habit.record.coverage(),
        }
    }
}

/// Each habit's sentence and record.
pub fn habit_summaries(behaviour: &Behaviour) -> Vec<HabitSummary<'_>> {
    behaviour.habits().iter().map(HabitSummary::of).collect()
}
