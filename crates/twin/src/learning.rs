//! Making a twin: from a history, or from an earlier twin.

use std::borrow::Cow;

use gemelo_habits::{Behaviour, HabitOptions};
use gemelo_series::{History, UnknownName};
use gemelo_world::{Alarm, Candidate, Edit, FuseOptions, LearnOptions, Reuse, World, WorldError};

use crate::{Config, Error, Provenance, Twin, library};

impl Twin {
    /// Learns a twin. The same history and seed give the same twin on any number of threads.
    ///
    /// # Errors
    /// If the history is too short or too large, or nothing in it changes.
    pub fn learn(history: &History, config: &Config) -> Result<Self, Error> {
        // A misspelled actuator is worth knowing about before the long work.
        let names = || history.series.iter().map(|series| series.name.as_str());
        config
            .actuators
            .iter()
            .try_for_each(|name| UnknownName::find("signal", name, names()).map(drop))?;
        let behaviour = |world: &World| {
            let history = unskipped(history, world);
            Ok(Behaviour::learn(
                &history,
                world.schema(),
                &world.grid().times(),
                &config.habit_options()?,
            )?)
        };
        Self::made(
            Provenance::of(history),
            history,
            config,
            |options| World::learn(history, options),
            behaviour,
        )
    }

    /// This twin brought up to date with a newer history; see [`World::update`].
    ///
    /// # Errors
    /// If the history has too few rows after the twin's last.
    pub fn update(&self, history: &History, config: &Config) -> Result<Self, Error> {
        let behaviour = |world: &World| {
            let mut options = config.habit_options()?;
            // What the update leaves out of the twin can have no habits.
            options
                .actuators
                .retain(|name| world.schema().find(name).is_ok() || history.get(name).is_none());
            Ok(self.behaviour.update(
                &unskipped(history, world),
                world.schema(),
                &world.grid().times(),
                &options,
            )?)
        };
        let mut twin = Self::made(
            Provenance::of(history),
            history,
            config,
            |options| {
                self.world
                    .update(history, options)
                    .map(|made| self.still_fused(made))
            },
            behaviour,
        )?;
        if twin
            .reuse
            .as_ref()
            .is_some_and(|reuse| reuse.learned.is_empty())
        {
            let newer = history.during(|time| time > self.world.grid().end());
            twin.provenance.files += self.provenance.files;
            twin.provenance.readings = self.provenance.readings + newer.readings();
        }
        Ok(twin)
    }

    /// A twin of exactly the signals of a history, with all that the owner decided about this one; see
    /// [`World::relearn`]. Inputs, roles and actuators that the history lacks are passed over.
    ///
    /// # Errors
    /// If the history is too short or too large, or nothing in it changes.
    pub fn relearn(&self, history: &History, config: &Config) -> Result<Self, Error> {
        let behaviour = |world: &World| {
            let options = self.habit_options(config)?;
            Ok(self.behaviour.relearn(
                &unskipped(history, world),
                world.schema(),
                &world.grid().times(),
                &options,
            )?)
        };
        let world = |options: &LearnOptions<'_>| {
            self.world
                .relearn(history, options)
                .map(|made| self.still_fused(made))
        };
        Self::made(Provenance::of(history), history, config, world, behaviour)
    }

    /// This twin without the `leaving` signals, and with those of a history that it lacks; see [`World::restructure`].
    /// Habits that need a leaving signal go, and new actuators get theirs.
    ///
    /// # Errors
    /// If nothing that changes would be left, or the history is too large.
    pub fn restructure(
        &self,
        history: &History,
        leaving: &[String],
        config: &Config,
    ) -> Result<Self, Error> {
        let world = self
            .world
            .restructure(history, leaving, &config.learn_options(history)?)?;
        let rows = world
            .grid_of(history)
            .ok()
            .and_then(|grid| grid.checked(1).ok())
            .map(|grid| grid.times());
        let behaviour = self.behaviour.restructure(
            &unskipped(history, &world),
            world.schema(),
            &rows.unwrap_or_default(),
            &self.habit_options(config)?,
        )?;
        Ok(Self {
            provenance: self.provenance.clone(),
            world,
            behaviour,
            reuse: None,
        })
    }

    /// This twin with a standing alarm taken as the new normal; see [`World::accept`].
    ///
    /// # Errors
    /// If the alarm is a silence, or the twin does not have its signal.
    pub fn accept(&self, history: &History, alarm: &Alarm, config: &Config) -> Result<Self, Error> {
        let world = self
            .world
            .accept(history, alarm, &config.learn_options(history)?)?;
        Ok(Self {
            provenance: self.provenance.clone(),
            world,
            behaviour: self.behaviour.clone(),
            reuse: None,
        })
    }

    /// The configuration's options for habits, in the twin's zone unless it names one.
    fn habit_options(&self, config: &Config) -> Result<HabitOptions, Error> {
        let mut options = config.habit_options()?;
        if options.timezone.is_none()
            && self.behaviour.timezone().is_none()
            && self.timezone().is_some()
        {
            options.timezone = Some(self.world.timezone());
        }
        Ok(options)
    }

    /// This twin with a changed structure; see [`World::edit`].
    ///
    /// # Errors
    /// If an edit names something unknown, makes no sense, or needs a history that is not given.
    pub fn edit(
        &self,
        edits: &[Edit],
        history: Option<&History>,
        config: &Config,
    ) -> Result<Self, Error> {
        let behaviour = |world: &World| {
            Ok(self
                .behaviour
                .keeping(|name| world.schema().find(name).is_ok()))
        };
        Self::made(
            self.provenance.clone(),
            history.unwrap_or(&History::default()),
            config,
            |options| {
                self.world
                    .edit(edits, history, options)
                    .map(|made| self.still_fused(made))
            },
            behaviour,
        )
    }

    /// This twin with domain models; see [`World::fuse`].
    ///
    /// # Errors
    /// If a model does not fit the twin, or fails.
    pub fn fuse(
        &self,
        history: &History,
        models: &mut [Candidate],
        options: &FuseOptions,
    ) -> Result<Self, Error> {
        Ok(Self {
            world: self.world.fuse(history, models, options)?,
            reuse: None,
            ..self.clone()
        })
    }

    fn still_fused(&self, (world, reuse): (World, Reuse)) -> (World, Reuse) {
        (world.with_fusion(self.world.fusion()), reuse)
    }

    /// Runs `make` with the configuration's library, and adds the result to it if anything was learned.
    fn made(
        provenance: Provenance,
        history: &History,
        config: &Config,
        make: impl FnOnce(&LearnOptions<'_>) -> Result<(World, Reuse), WorldError>,
        behaviour: impl FnOnce(&World) -> Result<Behaviour, Error>,
    ) -> Result<Self, Error> {
        let known = config
            .library
            .as_deref()
            .map(library::open)
            .transpose()?
            .unwrap_or_default();
        let (world, reuse) = make(&LearnOptions {
            library: known.iter().map(Self::world).collect(),
            ..config.learn_options(history)?
        })?;
        let has_learned = !reuse.learned.is_empty();
        let twin = Self {
            provenance,
            behaviour: behaviour(&world)?,
            world,
            reuse: Some(reuse),
        };
        if let Some(folder) = config.library.as_deref().filter(|_| has_learned) {
            library::add(folder, &twin)?;
        }
        Ok(twin)
    }
}

fn unskipped<'a>(history: &'a History, world: &World) -> Cow<'a, History> {
    if world.skipped().is_empty() {
        Cow::Borrowed(history)
    } else {
        Cow::Owned(history.without(world.skipped()))
    }
}
