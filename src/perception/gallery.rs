//! A folder of pictures: frames and spectrograms with their clusters, and a timeline.

use std::path::{Path, PathBuf};

use gemelo_perceive::draw::{Image, Mark, Panel, chart};
use gemelo_perceive::{Modality, Observation, Settings, StreamInfo, View};
use gemelo_series::words;

use super::Perceived;
use crate::{Error, Span, Time, write_file};

/// A frame is kept, and a spectrogram ended, once in this many moments.
const EVERY: usize = 10;
/// The most pictures of one stream, and the most charts in the timeline.
const MOST_PICTURES: usize = 200;
const MOST_PANELS: usize = 24;

pub(super) struct Gallery<'a> {
    folder: PathBuf,
    streams: &'a [StreamInfo],
    settings: &'a Settings,
    /// For each stream: its pictures so far, and the spectrograms for the next with the number of their first moment.
    pages: Vec<(usize, Vec<View>, usize)>,
    moments: usize,
}

impl<'a> Gallery<'a> {
    pub(super) fn new(folder: &Path, streams: &'a [StreamInfo], settings: &'a Settings) -> Result<Self, Error> {
        std::fs::create_dir_all(folder).map_err(|source| Error::Write { path: folder.into(), source })?;
        Ok(Self {
            folder: folder.into(),
            streams,
            settings,
            pages: vec![Default::default(); streams.len()],
            moments: 0,
        })
    }

    pub(super) fn add(&mut self, observation: &Observation, starts_event: bool) -> Result<(), Error> {
        for (at, part) in observation.parts.iter().enumerate() {
            let Some(part) = part.as_ref().filter(|_| self.pages[at].0 < MOST_PICTURES) else { continue };
            if self.streams[at].modality != Modality::Picture {
                let (_, views, first) = &mut self.pages[at];
                *first = if views.is_empty() { self.moments } else { *first };
                views.push(part.view.clone());
                if views.len() == EVERY {
                    self.end_spectrogram(at)?;
                }
            } else if starts_event || self.moments.is_multiple_of(EVERY) {
                self.write(at, self.moments, &Image::picture(&part.view, self.settings))?;
            }
        }
        self.moments += 1;
        Ok(())
    }

    pub(super) fn finish(mut self, perceived: &Perceived) -> Result<(), Error> {
        (0..self.streams.len()).try_for_each(|at| self.end_spectrogram(at))?;
        let start = perceived.history.extent().unwrap_or_default().0;
        let seconds = |time: Time| (time - start).ratio(Span::SECOND);
        let is_shown = |name: &str| {
            ["motion", "brightness", "level", "novelty", "stimulus"].iter().any(|ending| name.ends_with(ending))
        };
        let shown =
            perceived.history.series.iter().filter(|series| is_shown(&series.name) && series.known().next().is_some());
        let panel = |series: &crate::Series| Panel {
            title: series.unit.as_ref().map_or(series.name.clone(), |unit| format!("{} ({unit})", series.name)),
            across: format!("seconds from {start}; upright lines start events"),
            mark: Mark::Line,
            series: vec![(
                String::new(),
                series.times.iter().zip(&series.values).map(|(time, value)| [seconds(*time), *value]).collect(),
            )],
            rules: perceived.events.iter().skip(1).map(|event| seconds(event.start)).collect(),
        };
        let svg = chart(&shown.take(MOST_PANELS).map(panel).collect::<Vec<_>>());
        write_file(&self.folder.join("timeline.svg"), |out| out.write_all(svg.as_bytes()))
    }

    fn end_spectrogram(&mut self, at: usize) -> Result<(), Error> {
        let views = std::mem::take(&mut self.pages[at].1);
        if views.is_empty() { Ok(()) } else { self.write(at, self.pages[at].2, &Image::spectrogram(&views)) }
    }

    fn write(&mut self, at: usize, moment: usize, image: &Image) -> Result<(), Error> {
        self.pages[at].0 += 1;
        let name = format!("{}-{moment:05}.png", words(&self.streams[at].name).collect::<Vec<_>>().join("-"));
        write_file(&self.folder.join(name), |out| out.write_all(&image.png()?))
    }
}
