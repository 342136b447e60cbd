//! The simulator, prepared once and asked many times.

use gemelo_series::{Column, Grid, History, Kind, Role, Span, Time};
use rayon::prelude::*;

use crate::data::{Calendar, Channel, Track, Witness, behaves_like, is_witness};
use crate::numeric::LANES;
use crate::simulator::{Forced, Response, Simulation};
use crate::{World, WorldError};

/// A system at the end of a history, ready to run any number of futures from there. Preparing it reads the history;
/// running it does not. Its runs are the simulator's alone, whereas [`World::whatif`] adds their difference to the forecast.
pub struct Simulator<'a> {
    world: &'a World,
    columns: Vec<Column>,
    simulation: Simulation<'a>,
    past: Grid,
}

/// Numbers for some signals at each row of a [`Simulator`], with the signals known by their positions in the schema.
///
/// A switch is 0 or 1, or the share of time that it is on, and a meter is what it counts in the row. In a plan, NaN or
/// a missing row leaves the signal free.
pub type Courses = Vec<(usize, Vec<f64>)>;

impl World {
    /// Prepares to simulate the `horizon` after a history.
    ///
    /// # Errors
    /// If the history has none of the twin's signals, or the horizon is too long.
    pub fn simulator(&self, history: &History, horizon: Span) -> Result<Simulator<'_>, WorldError> {
        let mut frame = self.frame(history)?;
        let past = frame.grid;
        let rows = (horizon.ratio(past.step).ceil() as usize).max(1);
        self.check_size(rows)?;
        let tracks = self.live_tracks(&mut frame);
        Ok(Simulator {
            world: self,
            simulation: self.simulation(&self.responses(), &tracks, past, past.rows - 1, rows),
            columns: frame.columns,
            past,
        })
    }

    pub(super) fn is_outside(&self, channel: usize) -> bool {
        self.models[channel].response.role == Role::Outside
    }

    pub(crate) fn responses(&self) -> Vec<&Response> {
        self.models.iter().map(|model| &model.response).collect()
    }

    /// The system with these responses, over the `rows` after `origin`.
    pub(super) fn simulation(
        &self,
        responses: &[&Response],
        past: &[Track],
        grid: Grid,
        origin: usize,
        rows: usize,
    ) -> Simulation<'_> {
        let [_, calendar] = self.calendars_of_run(past, grid, origin, rows);
        Simulation::new(responses, &self.channels, (past, origin), &calendar)
    }

    /// How many of the `rows` after `origin` belong to a day that has begun like a holiday.
    pub(super) fn rest_of_holiday(
        &self,
        past: &[Track],
        grid: Grid,
        origin: usize,
        rows: usize,
    ) -> usize {
        let [ordinary, marked] = self.calendars_of_run(past, grid, origin, rows);
        let ahead = ordinary.rows() - rows..ordinary.rows();
        ahead
            .take_while(|row| ordinary.hours[*row] != marked.hours[*row])
            .count()
    }

    /// The calendar over the rows that a run remembers and those that it runs, without holidays and with them.
    fn calendars_of_run(
        &self,
        past: &[Track],
        grid: Grid,
        origin: usize,
        rows: usize,
    ) -> [Calendar; 2] {
        let remembered = Simulation::remembered(origin);
        let ordinary = self.rhythm.calendar(Grid {
            start: grid.time(remembered.start),
            rows: remembered.len() + rows,
            ..grid
        });
        let mut marked = ordinary.clone();
        self.mark_holidays(&mut marked, |at| past[at].readings(remembered.clone()));
        [ordinary, marked]
    }

    /// Lets each day of a calendar that behaves like another weekday count as that. `readings` gives a channel over the
    /// calendar's first rows, and the day that those end in is judged by what it has shown so far.
    pub(crate) fn mark_holidays(
        &self,
        calendar: &mut Calendar,
        readings: impl Fn(usize) -> Vec<f32>,
    ) {
        let witness = |at: usize| {
            let response = &self.models[at].response;
            let routine = response.own_routine()?;
            is_witness(response.role, &self.channels[at], routine).then(|| Witness {
                readings: readings(at),
                routine,
                scatter: response.off_routine,
            })
        };
        let witnesses: Vec<Witness<'_>> = (0..self.channels.len()).filter_map(witness).collect();
        let known = witnesses.first().map_or(0, |own| own.readings.len());
        for day in calendar.days().into_iter().filter(|day| day.start < known) {
            if let Some(weekday) = behaves_like(&witnesses, calendar, day.start..day.end.min(known))
            {
                calendar.count_as(day, weekday);
            }
        }
    }

    /// The part that a signal plays, given its position in the schema.
    pub fn role(&self, signal: usize) -> Role {
        let described = &self.schema.signals[signal];
        let channel = Channel::of_signal(&self.channels, signal).next();
        let learned = channel.map(|at| self.models[at].response.role);
        let said = || self.design.declared(&described.name).role_of(described);
        learned.or_else(said).unwrap_or(Role::Sensor)
    }
}

impl Simulator<'_> {
    /// The time of each row.
    pub fn times(&self) -> Vec<Time> {
        let rows = self.past.rows..self.past.rows + self.simulation.rows();
        rows.map(|row| self.past.time(row)).collect()
    }

    /// For each plan, the expected course of the `wanted` signals. Plans run side by side, so sixteen cost about as
    /// much as one, and the answer is a continuous function of the plan: no chance is involved. Neither holds for a twin
    /// with fused models, whose plans run one by one as in [`World::whatif`]. Unlike there, a forced reading takes no
    /// companions along, and a forced outside signal may move the others.
    ///
    /// # Errors
    /// If a signal is not in the twin, or is not one number, as a category is not.
    pub fn run(&self, plans: &[Courses], wanted: &[usize]) -> Result<Vec<Courses>, WorldError> {
        let wanted_channels: Vec<usize> = wanted
            .iter()
            .map(|signal| self.channel_of(*signal))
            .collect::<Result<_, _>>()?;
        let by_channel = |plan| self.by_channel(plan);
        let plans: Vec<Vec<&[f64]>> = plans.iter().map(by_channel).collect::<Result<_, _>>()?;
        let pinned = self.world.pinned();
        let run_together = |plans: &[Vec<&[f64]>]| {
            let pinned = &pinned;
            let forced = plans.iter().map(|plan| {
                move |at: usize, row: usize| {
                    let planned = plan[at].get(row).copied();
                    planned.filter(|value| !value.is_nan()).or(pinned[at])
                }
            });
            let forced: Vec<_> = forced.collect();
            let forced: Vec<Forced<'_>> = forced.iter().map(|own| own as Forced<'_>).collect();
            if self.world.fusion.is_empty() {
                return self.simulation.run_side_by_side(&forced, &wanted_channels);
            }
            let fused = |forced: Forced<'_>| {
                let run = |forced: Forced<'_>| self.simulation.run(forced);
                let (course, _) =
                    self.world
                        .fuse_course(forced, run, (&self.columns, self.past.rows));
                let values = |at: &usize| course.bands[*at].iter().map(|band| band.value).collect();
                wanted_channels.iter().map(values).collect()
            };
            forced.into_iter().map(fused).collect()
        };
        let courses = plans.par_chunks(LANES).flat_map_iter(run_together);
        Ok(courses
            .map(|values| wanted.iter().copied().zip(values).collect())
            .collect())
    }

    fn by_channel<'a>(&self, plan: &'a Courses) -> Result<Vec<&'a [f64]>, WorldError> {
        let mut forced = vec![&[][..]; self.world.channels.len()];
        for (signal, values) in plan {
            forced[self.channel_of(*signal)?] = values;
        }
        Ok(forced)
    }

    fn channel_of(&self, signal: usize) -> Result<usize, WorldError> {
        match self.world.schema.signals.get(signal) {
            Some(own) if matches!(own.kind, Kind::Measurement | Kind::OnOff | Kind::Meter) => {
                Ok(Channel::of_signal(&self.world.channels, signal).start)
            }
            Some(own) => Err(WorldError::Plan(format!(
                "`{}` is not a number that changes, so it has no course; ask `whatif` about it",
                own.name
            ))),
            None => Err(WorldError::Plan(format!(
                "there is no signal number {signal}"
            ))),
        }
    }
}
