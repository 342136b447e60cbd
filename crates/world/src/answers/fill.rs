//! What would that dead sensor read?

use gemelo_series::{Column, Frame, History, Kind, Progress, Signal};
use rayon::prelude::*;

use crate::data::{Channel, Track};
use crate::estimates::{Band, combine};
use crate::{Estimated, Estimates, Form, World, WorldError};

impl World {
    /// Every signal at every row of a history, with an estimate wherever a reading is missing.
    ///
    /// # Errors
    /// If the history has none of the twin's signals, or is too large.
    pub fn fill(
        &self,
        history: &History,
        form: Form,
        progress: &Progress,
    ) -> Result<Estimates, WorldError> {
        Ok(self.fill_frame(&self.frame(history)?, form, progress))
    }

    /// The same for rows that are laid out by the twin's schema already.
    pub fn fill_frame(&self, frame: &Frame, form: Form, progress: &Progress) -> Estimates {
        let advance = progress.stage("Filling", self.channels.len() as u64);
        let (mut tracks, glitches) = self.cleaned_tracks(frame);
        let calendar = self.rhythm.calendar(frame.grid);
        // What is broken down is known without a reading, and the rest of the system is estimated from that.
        let pinned = self.pinned();
        for ((track, channel), value) in tracks.iter_mut().zip(&self.channels).zip(&pinned) {
            if let Some(value) = value {
                for hole in std::mem::take(&mut track.holes) {
                    track.values[hole].fill(channel.standardise(*value));
                }
            }
        }
        let (bands, propagation) = self.estimate(&mut tracks, &calendar, form, &advance);
        // A glitch was estimated, but stays as it was read. A breakdown or a night was not, and is known.
        let for_unread_rows = |(at, (estimated, bands)): (usize, (Track, Vec<Band>))| {
            let channel = &self.channels[at];
            let read = channel.track(&frame.columns[channel.signal].channels[channel.part]);
            let mut estimates = estimated
                .missing()
                .zip(bands)
                .filter(|(row, _)| !read.has_reading(*row))
                .peekable();
            let band = |row: usize| {
                let estimate = estimates.next_if(|(estimated_row, _)| *estimated_row == row);
                estimate.map_or(Band::exactly(pinned[at].unwrap_or(0.0)), |(_, band)| band)
            };
            let bands: Vec<Band> = read.missing().map(band).collect();
            (read, bands)
        };
        let (tracks, bands): (Vec<Track>, Vec<Vec<Band>>) = tracks
            .into_par_iter()
            .zip(bands)
            .enumerate()
            .map(for_unread_rows)
            .unzip();

        let column = |(at, column): (usize, &Column)| {
            let signal = &self.schema.signals[at];
            let own = Channel::of_signal(&self.channels, at);
            let mut estimated = Estimated::measured(signal, column);
            if own.is_empty() {
                let missing = (0..frame.grid.rows).filter(|row| column.values[*row].is_nan());
                missing.for_each(|row| estimated.set(row, combine(signal, &[])));
            } else if signal.kind == Kind::Meter {
                fill_totals(
                    &mut estimated,
                    signal,
                    &column.values,
                    &tracks[own.start],
                    &bands[own.start],
                    form,
                );
            } else {
                for (hole, row) in tracks[own.start].missing().enumerate() {
                    let bands: Vec<Band> =
                        bands[own.clone()].iter().map(|bands| bands[hole]).collect();
                    estimated.set(row, combine(signal, &bands));
                }
            }
            estimated
        };
        let mut signals: Vec<Estimated> =
            frame.columns.par_iter().enumerate().map(column).collect();
        let beyond = self.with_readings_of_today(&mut signals, frame, |signals| {
            self.fuse_rows(signals, 0..frame.grid.rows, (&[], 0))
        });
        self.as_read_then(Estimates {
            times: frame.grid.times(),
            origins: Vec::new(),
            signals,
            notes: frame
                .notes
                .iter()
                .cloned()
                .chain(glitches)
                .chain(beyond)
                .collect(),
            propagation,
        })
    }
}

/// Fills a meter's `totals` from what it `counted` in each hole of its `track`.
fn fill_totals(
    estimated: &mut Estimated,
    signal: &Signal,
    totals: &[f64],
    track: &Track,
    mut counted: &[Band],
    form: Form,
) {
    for hole in &track.holes {
        // What a meter counted is also unknown in the first row that has a total again.
        let rows: Vec<usize> = hole.clone().filter(|row| totals[*row].is_nan()).collect();
        for run in rows
            .chunk_by(|a, b| a + 1 == *b)
            .map(|run| run[0]..run[0] + run.len())
        {
            let (own, rest) = counted[run.start - hole.start..hole.len()].split_at(run.len());
            let after = totals
                .get(run.end)
                .zip(rest.first())
                .filter(|_| form == Form::Whole);
            let before = run.start.checked_sub(1).map(|row| totals[row]);
            estimated.count(
                signal,
                run,
                own,
                before,
                after.map(|(total, last)| (*total, last.mean)),
            );
        }
        counted = &counted[hole.len()..];
    }
}
