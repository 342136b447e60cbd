//! Media files and streams as a history, with their events.

mod gallery;

use std::path::{Path, PathBuf};

use gemelo_perceive::{
    Event, Media, Memory, Mind, Modality, Observation, PerceiveError, Senses, Stream, StreamInfo, View,
};

use gallery::Gallery;

use crate::container::{Body, Fault, MEMORY, encoded};
use crate::{Config, Error, History, Recording, Series, Source, Span, Time};

/// Each source may hold two processes and their pipes.
const MOST_SOURCES: usize = 500;
/// Files with these endings are tables of vibration.
const TABLES: [&str; 7] = ["csv", "tsv", "txt", "dat", "gz", "parquet", "xlsx"];

/// How to perceive, besides [`Config::perception`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PerceiveOptions {
    /// Names for the first sources, in place of their stems.
    pub names: Vec<String>,
    /// Stop after this long. A network stream needs it.
    pub duration: Option<Span>,
    /// The samples a second in tables of vibration that have no time column.
    pub rate: Option<f64>,
    /// Whether each number of the descriptors becomes a signal too.
    pub with_descriptors: bool,
    /// A file that the memory is read from if it exists, and saved to.
    pub memory: Option<PathBuf>,
    /// A folder for pictures of what was seen and heard.
    pub pictures: Option<PathBuf>,
}

/// What was perceived.
#[derive(Clone, Debug)]
pub struct Perceived {
    /// The signals, with a row at the start of each moment. Its notes say what went wrong on the way.
    pub history: History,
    /// The events, in order.
    pub events: Vec<Event>,
    /// The streams that the sources had.
    pub streams: Vec<StreamInfo>,
    /// The last picture or spectrogram of the first stream, with its clusters.
    pub last_view: Option<View>,
}

/// Opened media, which all start at [`Config::start`].
pub struct Sources {
    /// Their streams, aligned.
    pub senses: Senses,
    /// What they lack.
    pub notes: Vec<String>,
    start: Time,
    /// How long they will be watched, if that is known.
    length: Option<Span>,
    end: Option<Time>,
}

impl Sources {
    /// Opens sound, video, pictures, network streams and tables of vibration.
    ///
    /// # Errors
    /// If one cannot be read at all, or a setting is wrong.
    pub fn open(media: &[impl AsRef<Path>], options: &PerceiveOptions, config: &Config) -> Result<Self, Error> {
        if media.len() > MOST_SOURCES || options.names.len() > media.len() {
            return Err(Error::Config(format!("give at most {MOST_SOURCES} sources, and no more names than sources")));
        }
        let (settings, mut streams, mut notes) = (config.perception_settings(), Vec::new(), Vec::new());
        let is_live = media.iter().any(|path| matches!(Media::named(path.as_ref()), Ok(Media::Url(_))));
        let usual = if is_live { Time(0) + Span::SECOND * jiff::Timestamp::now().as_second() } else { Time(0) };
        let start = config.start.as_deref().map_or(Ok(usual), |text| config.time(text))?;
        for (at, path) in media.iter().map(AsRef::as_ref).enumerate() {
            let media = Media::named(path)?;
            let name = options.names.get(at).cloned().unwrap_or(media.stem());
            if matches!(media, Media::Url(_)) && options.duration.is_none() {
                return Err(Error::Config(format!(
                    "{media}: a stream has no end; say how long to watch it with --for"
                )));
            }
            let is_table =
                path.extension().is_some_and(|ending| TABLES.iter().any(|known| ending.eq_ignore_ascii_case(known)));
            let own = if is_table && matches!(media, Media::File(_)) {
                let mut reading = config.read_options()?;
                reading.row_interval = options.rate.map(|_| Span::SECOND);
                let table = gemelo_ingest::read(&[path], &reading)?;
                // The interval of its rows was only a stand-in for the rate.
                notes.extend(
                    crate::Provenance::of(&table)
                        .notes
                        .into_iter()
                        .filter(|note| options.rate.is_none() || !note.contains("time")),
                );
                Stream::vibration(&name, table.series, options.rate, start)
            } else {
                media.open(&name, start, &settings)?
            };
            match &own[..] {
                [] => {
                    return Err(PerceiveError::Unreadable {
                        media: media.to_string(),
                        reason: "it has no column of numbers".into(),
                    }
                    .into());
                }
                [only] if only.modality == Modality::Picture && only.rate > 0.0 => {
                    notes.push(format!("{name} has no sound"))
                }
                _ => {}
            }
            streams.extend(own);
        }
        let length = options.duration.into_iter().chain(streams.iter().filter_map(|stream| stream.length).max()).min();
        Ok(Self {
            senses: Senses::new(streams, start, &settings)?,
            notes,
            start,
            length,
            end: options.duration.map(|own| start + own),
        })
    }

    /// A test for each observation, which reports progress and fails once the time is up.
    pub fn pace<'a>(&self, config: &'a Config) -> impl FnMut(&Observation) -> bool + use<'a> {
        let (advance, start, end) = (
            config.progress.stage("Perceiving", self.length.map_or(0, |length| length.0 as u64)),
            self.start,
            self.end,
        );
        let mut lag = None;
        move |observation| {
            advance((observation.period.end - observation.period.start).0 as u64);
            // A table with dates of its own does not begin at the start.
            end.is_none_or(|end| observation.period.start < end + *lag.get_or_insert(observation.period.start - start))
        }
    }
}

/// Turns media into signals and events. What was read of a damaged source is kept, and a note says so.
///
/// # Errors
/// If a source cannot be read at all, a setting is wrong, or the memory or a picture cannot be read or written.
pub fn perceive(media: &[impl AsRef<Path>], options: &PerceiveOptions, config: &Config) -> Result<Perceived, Error> {
    let memory = options.memory.as_deref().filter(|path| path.exists()).map(open_memory).transpose()?;
    let (mut sources, settings) = (Sources::open(media, options, config)?, config.perception_settings());
    let streams = sources.senses.streams();
    let mut mind = Mind::new(streams.clone(), memory.unwrap_or_default(), &settings)?;
    let mut gallery =
        options.pictures.as_deref().map(|folder| Gallery::new(folder, &streams, &settings)).transpose()?;

    let signals = mind.signals();
    let is_extra = |name: &String| options.with_descriptors && signals.iter().all(|(known, _)| known != name);
    let numbers = streams
        .iter()
        .enumerate()
        .flat_map(|(stream, own)| own.descriptor.iter().zip(0..).map(move |((name, _), at)| (name, stream, at)));
    let extras: Vec<(&String, usize, usize)> = numbers.filter(|(name, ..)| is_extra(name)).collect();
    let named = signals.iter().cloned().chain(extras.iter().map(|(name, ..)| ((*name).clone(), None)));
    let mut series: Vec<Series> = named
        .map(|(name, unit)| Series {
            name,
            unit: unit.map(Into::into),
            recording: Recording::Table,
            ..Series::default()
        })
        .collect();
    let (mut events, mut last_view, pace) = (Vec::new(), None, sources.pace(config));
    for mut observation in sources.senses.by_ref().take_while(pace) {
        let moment = mind.perceive(&observation);
        gallery.iter_mut().try_for_each(|gallery| gallery.add(&observation, moment.ended.is_some()))?;
        events.extend(moment.ended);
        if observation.parts.iter().any(Option::is_some) {
            let extras = extras.iter().map(|(_, stream, at)| {
                observation.parts[*stream].as_ref().map_or(f32::NAN, |part| part.descriptor[*at])
            });
            for (series, value) in series.iter_mut().zip(moment.signals.into_iter().chain(extras)) {
                series.times.push(moment.period.start);
                series.values.push((f64::from(value) * 1e5).round() / 1e5);
            }
        }
        last_view = observation.parts[0].take().map(|part| part.view).or(last_view);
    }
    events.extend(mind.finish());
    let (rows, troubles) = (series[0].times.len() as u64, sources.senses.troubles());
    if rows == 0 {
        let reason = troubles
            .first()
            .map_or("it is too short", |trouble| trouble.trim_end_matches("; what was read is kept"))
            .to_owned();
        return Err(PerceiveError::Unreadable { media: streams[0].source.clone(), reason }.into());
    }
    let source = Source {
        name: gemelo_series::listed(streams.iter().map(|own| &own.name)),
        format: "media".into(),
        rows,
        notes: sources.notes,
        ..Source::default()
    };
    let perceived = Perceived {
        history: History { series, sources: vec![source], notes: troubles },
        events,
        streams: streams.to_vec(),
        last_view,
    };
    gallery.map_or(Ok(()), |gallery| gallery.finish(&perceived))?;
    options.memory.as_deref().map_or(Ok(()), |path| save_memory(mind.memory(), path))?;
    Ok(perceived)
}

/// Opens a saved perception memory.
///
/// # Errors
/// If the file cannot be read, is something else, is damaged, or has a newer format.
pub fn open_memory(path: &Path) -> Result<Memory, Error> {
    MEMORY.read(path, |parts| parts.get("memory"))?.map_err(|fault| {
        let problem = match fault {
            Fault::Foreign => "this is not a perception memory; name a new file to start one",
            Fault::Damaged => "the memory is cut short or damaged; copy it again, or name a new file",
            Fault::Newer { .. } => "the memory has a newer format; upgrade gemelo",
        };
        Error::Open { path: path.into(), source: std::io::Error::other(problem) }
    })
}

/// Saves a perception memory. A file that is already there stays whole until the new one is.
///
/// # Errors
/// If the file cannot be written.
pub fn save_memory(memory: &Memory, path: &Path) -> Result<(), Error> {
    MEMORY.write(&Body::new(vec![("memory", encoded(memory))]), path)
}
