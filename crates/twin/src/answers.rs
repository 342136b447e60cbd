//! The questions that a twin answers. [`Twin::world`] and [`Twin::behaviour`] have each with all its options.

use gemelo_habits::{Action, Choice};
use gemelo_series::{History, Progress, Series, Span, listed};
use gemelo_world::{Check, Estimates, FalseAlarms, Form, Origins, Plan, Repair, Simulator, WhatIf};

use crate::plan::{Expansion, gives_only_the_outside};
use crate::{Error, Twin};

impl Twin {
    /// Every signal at every row of a history, with an estimate and its interval wherever a reading is missing.
    ///
    /// # Errors
    /// If the history has none of the twin's signals, or is too large. So do the other questions.
    pub fn fill(&self, history: &History) -> Result<Estimates, Error> {
        Ok(self
            .world
            .fill(history, Form::Whole, &Progress::default())?)
    }

    /// The same, with each row estimated only from readings up to its own time.
    pub fn fill_live(&self, history: &History) -> Result<Estimates, Error> {
        Ok(self.world.fill(history, Form::Live, &Progress::default())?)
    }

    /// The same as [`Twin::fill`], with the readings of broken sensors replaced too.
    pub fn repair(&self, history: &History) -> Result<Repair, Error> {
        Ok(self
            .world
            .repair(history, Form::Whole, &Progress::default())?)
    }

    /// What follows the history's end.
    pub fn forecast(&self, history: &History, horizon: Span) -> Result<Estimates, Error> {
        Ok(self.world.forecast(history, horizon, Origins::End)?)
    }

    /// The same, with what is known ahead, such as a weather forecast. Of `given` it takes what
    /// [`Twin::select_given`] does, and its notes say what it leaves out.
    ///
    /// # Errors
    /// Also if `given` has no signal that can be given.
    pub fn forecast_given(
        &self,
        history: &History,
        horizon: Span,
        given: &History,
    ) -> Result<Estimates, Error> {
        let given = self.select_given(given)?;
        let mut forecast = self
            .world
            .forecast_given(history, horizon, Origins::End, &given)?;
        forecast.notes.extend(given.notes);
        Ok(forecast)
    }

    /// What follows the history's end under a plan, beside what follows without it.
    ///
    /// A name to hold or to shift may be a pattern, in which `*` stands for any text and `?` for one character. Where
    /// several of a list match a signal, the last decides.
    pub fn whatif(&self, history: &History, plan: &Plan) -> Result<WhatIf, Error> {
        self.whatif_given(history, plan, &History::default())
    }

    /// The same where the futures of some outside signals or inputs are `given`, with or without the plan.
    pub fn whatif_given(
        &self,
        history: &History,
        plan: &Plan,
        given: &History,
    ) -> Result<WhatIf, Error> {
        let mut expansion = Expansion::new(self.world.schema());
        let mut answer = self
            .world
            .whatif_given(history, &expansion.expand(plan)?, given)?;
        if !expansion.constants.is_empty() {
            answer.warnings.push(format!(
                "these never changed in the history, so the twin cannot tell what they do and leaves them as they are: {}",
                listed(expansion.constants)
            ));
        }
        Ok(answer)
    }

    /// Whether a plan only follows readings of outside signals. The baseline is given those too, so the two are the same.
    pub fn is_own_baseline(&self, plan: &Plan) -> bool {
        gives_only_the_outside(plan, &self.world)
    }

    /// The system at the history's end, ready to run many plans over the `horizon`.
    pub fn simulator(&self, history: &History, horizon: Span) -> Result<Simulator<'_>, Error> {
        Ok(self.world.simulator(history, horizon)?)
    }

    /// The alarms in a history, at about one false alarm a month.
    pub fn check(&self, history: &History) -> Result<Check, Error> {
        Ok(self.world.check(history, FalseAlarms::default())?)
    }

    /// Each action that the offered habits would have taken, the devices following the history.
    ///
    /// # Errors
    /// If the twin has no actuators, or the history is of something else.
    pub fn actions(&self, history: &History) -> Result<Vec<Action>, Error> {
        Ok(self.behaviour.replay(history, &Choice::Offered)?)
    }

    /// Each actuator's most likely state at each row of a history, from the sensors alone.
    ///
    /// # Errors
    /// If the twin has no actuators, or the history is of something else.
    pub fn states(&self, history: &History) -> Result<Vec<Series>, Error> {
        let grid = self
            .world
            .grid_of(history)?
            .checked(self.behaviour.actuators().len())?;
        Ok(self.behaviour.states(history, &grid.times())?)
    }
}
