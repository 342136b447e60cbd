//! What happens next?

use gemelo_series::{Column, Grid, History, Span, follows_the_sun};
use rayon::prelude::*;

use crate::data::{Channel, Track};
use crate::estimates::Band;
use crate::forecast::{LocalRows, Past, lead_in, remembered_rows};
use crate::model::Model;
use crate::simulator::Response;
use crate::{Estimated, Estimates, Origins, World, WorldError};

impl World {
    /// Every signal over the `horizon` after each origin. A forecast sees nothing later than its origin.
    ///
    /// # Errors
    /// If the history has none of the twin's signals, an origin lies outside it, or the answer is too large.
    pub fn forecast(
        &self,
        history: &History,
        horizon: Span,
        origins: Origins,
    ) -> Result<Estimates, WorldError> {
        let mut frame = self.frame(history)?;
        let grid = frame.grid;
        let origins = origin_rows(frame.grid, origins)?;
        let horizon = (horizon.ratio(grid.step).ceil() as usize).max(1);
        self.check_size(origins.len().saturating_mul(horizon))?;
        let tracks = self.live_tracks(&mut frame);
        let lead = lead_in(&self.rhythm);
        let pinned = self.pinned();
        let forgotten = origins[0].saturating_sub(remembered_rows(&self.rhythm));
        let before = self.rhythm.calendar(Grid {
            start: grid.time(forgotten) - grid.step * lead as i64,
            rows: lead + 1,
            ..grid
        });
        let local = LocalRows::of(
            Grid {
                start: grid.time(forgotten),
                rows: grid.rows - forgotten + horizon,
                ..grid
            },
            &self.rhythm,
        );
        let led = |local: Option<&LocalRows>| -> Vec<Vec<f32>> {
            let of_channel = |(model, track): (&Model, &Track)| {
                let values = &track.values[forgotten..];
                let laid = local.map(|local| local.lay(values));
                let values = laid.as_deref().unwrap_or(values);
                model.forecast.with_lead_in(values, &before)
            };
            self.models
                .par_iter()
                .zip(&tracks)
                .map(of_channel)
                .collect()
        };
        let by_the_sun = led(None);
        let by_the_clock = local.as_ref().map(|local| (local, led(Some(local))));
        let shifts: Vec<_> = origins
            .par_iter()
            .map(|origin| self.shifts(&tracks, grid, *origin, horizon, &pinned))
            .collect();

        let column = |(at, column): (usize, &Column)| {
            let own = Channel::of_signal(&self.channels, at);
            let (local, led) = match by_the_clock
                .as_ref()
                .filter(|_| self.keeps_to_the_clock(at))
            {
                Some((local, led)) => (Some(*local), led),
                None => (None, &by_the_sun),
            };
            let leaders = |channel: usize| {
                self.models[channel]
                    .forecast
                    .leaders
                    .iter()
                    .map(|other| &led[*other][..])
            };
            let pasts: Vec<Past<'_>> = own
                .clone()
                .map(|channel| Past::new(&led[channel], leaders(channel), &self.rhythm))
                .collect();
            let mut estimated = Estimated::empty(&self.schema.signals[at], column);
            for (&origin, shifts) in origins.iter().zip(&shifts) {
                let ahead = |(at, past): (usize, &Past<'_>)| {
                    let origin = origin - forgotten;
                    let distance =
                        |ahead: usize| local.map_or(ahead, |own| own.distance(origin, ahead));
                    let last = lead + local.map_or(origin, |own| own.origin(origin));
                    let channel = &self.channels[at];
                    let distances = (1..=horizon).map(distance);
                    let mut bands = self.models[at]
                        .forecast
                        .forecast(past, last, distances, channel);
                    // In an hour that the clocks repeat, the local rows hold the first pass and not the latest reading.
                    let news = by_the_sun[at][lead + origin] - led[at][last];
                    for band in bands.iter_mut().filter(|_| news != 0.0) {
                        *band = band.shifted(f64::from(news) * channel.deviation, channel.bounds);
                    }
                    for (band, shift) in bands.iter_mut().zip(shifts.get(at).into_iter().flatten())
                    {
                        *band = pinned[at].map_or_else(
                            || band.shifted(*shift, self.channels[at].bounds),
                            Band::exactly,
                        );
                    }
                    bands
                };
                let bands: Vec<Vec<Band>> = own.clone().zip(&pasts).map(ahead).collect();
                let bands: Vec<&[Band]> = bands.iter().map(Vec::as_slice).collect();
                self.continue_signal(
                    at,
                    column,
                    &tracks,
                    origin + 1..origin + 1 + horizon,
                    &bands,
                    &mut estimated,
                );
            }
            estimated
        };
        let mut signals: Vec<Estimated> =
            frame.columns.par_iter().enumerate().map(column).collect();
        let fuse = |(at, origin): (usize, &usize)| {
            self.fuse_rows(
                &mut signals,
                at * horizon..(at + 1) * horizon,
                (&frame.columns, origin + 1),
            )
        };
        frame
            .notes
            .extend(origins.iter().enumerate().filter_map(fuse).last());
        Ok(self.as_read_then(Estimates {
            signals,
            times: origins
                .iter()
                .flat_map(|origin| (1..=horizon).map(move |ahead| grid.time(origin + ahead)))
                .collect(),
            origins: origins
                .iter()
                .flat_map(|origin| std::iter::repeat_n(grid.time(*origin), horizon))
                .collect(),
            notes: frame.notes,
            propagation: None,
        }))
    }

    /// Whether a signal's day moves when the clocks change. The weather's does not, nor that of what it drives most.
    fn keeps_to_the_clock(&self, signal: usize) -> bool {
        /// The strength of a cause that removes half of the squared error.
        const MOSTLY: f32 = 0.3;
        let follows_the_weather = |at: usize| {
            let strongest = self.models[at].response.uses.first();
            self.is_outside(at)
                || strongest
                    .is_some_and(|own| self.is_outside(own.channel) && own.strength > MOSTLY)
        };
        !follows_the_sun(&self.schema.signals[signal])
            && !Channel::of_signal(&self.channels, signal).any(follows_the_weather)
    }

    /// Forecasts are learned from the system as it was. For each channel and row, this is what breakdowns and
    /// replacements change; it is empty if there are none.
    fn shifts(
        &self,
        tracks: &[Track],
        grid: Grid,
        origin: usize,
        rows: usize,
        pinned: &[Option<f64>],
    ) -> Vec<Vec<f64>> {
        if self.design.pinned.is_empty() && self.models.iter().all(|model| model.former.is_none()) {
            return Vec::new();
        }
        let former: Vec<&Response> = self
            .models
            .iter()
            .map(|model| model.former.as_ref().unwrap_or(&model.response))
            .collect();
        let was = self
            .simulation(&former, tracks, grid, origin, rows)
            .expect(&|_, _| None)
            .bands;
        let is = self
            .simulation(&self.responses(), tracks, grid, origin, rows)
            .expect(&|channel, _| pinned[channel])
            .bands;
        is.iter()
            .zip(was)
            .map(|(is, was)| {
                is.iter()
                    .zip(was)
                    .map(|(is, was)| is.value - was.value)
                    .collect()
            })
            .collect()
    }
}

/// For each origin, the last row that is not after it.
fn origin_rows(grid: Grid, origins: Origins) -> Result<Vec<usize>, WorldError> {
    let (from, every) = match origins {
        Origins::End => (grid.end(), None),
        Origins::At(time) => (time, None),
        Origins::Rolling(time, every) => (time, Some(every.max(grid.step))),
    };
    if from < grid.start || from >= grid.end() + grid.step {
        return Err(WorldError::OriginOutside {
            from,
            first: grid.start,
            last: grid.end(),
        });
    }
    let times = std::iter::successors(Some(from), |time| every.map(|every| *time + every));
    Ok(times
        .map(|time| ((time - grid.start).0 / grid.step.0) as usize)
        .take_while(|row| *row < grid.rows)
        .collect())
}
