//! Cameras and microphones as live sources. `NAME/connected` says whether one is.

use std::path::Path;

use gemelo_codelets::Backoff;
use gemelo_perceive::{Media, Mind, Modality, Senses};
use gemelo_series::words;
use serde_json::json;

use crate::live::{EVENTS, Live};
use crate::{Datum, Error, Reading, Span, open_memory, save_memory};

/// A stream that sends nothing for this many moments is opened again.
const SILENT_MOMENTS: usize = 4;
/// The memory is saved once in this many moments.
const SAVE_EVERY: usize = 300;

pub(super) fn start(live: &Live) -> Result<(), Error> {
    for (name, address) in &live.config.live.cameras {
        let (name, media) = (name.clone(), Media::named(Path::new(&address.0))?);
        if matches!(media, Media::File(_)) {
            return Err(Error::Config(format!("the camera `{name}` needs an rtsp:// or http:// address")));
        }
        live.spawn(|live| async move {
            let mut backoff = Backoff::default();
            loop {
                let (watcher, own, media) = (live.clone(), name.clone(), media.clone());
                let ending = tokio::task::spawn_blocking(move || watch(&watcher, &own, &media)).await;
                live.report(
                    &name,
                    Some(
                        ending.map_or_else(
                            |error| error.to_string(),
                            |own| own.unwrap_or_else(|error| error.to_string()),
                        ),
                    ),
                );
                live.put_patiently(
                    vec![Reading::new(&format!("{name}/connected"), live.stamp(), Datum::Number(0.0))],
                    Vec::new(),
                )
                .await;
                backoff.wait().await;
            }
        });
    }
    Ok(())
}

/// Perceives until the stream ends, and says why it did.
fn watch(live: &Live, name: &str, media: &Media) -> Result<String, Error> {
    let (mut settings, start) = (live.config.perception_settings(), live.now());
    settings.moment = settings.moment.or(Some(Span::SECOND * 2));
    let mut senses = Senses::new(media.open(name, start, &settings)?, start, &settings)?;
    let (streams, path) =
        (senses.streams(), live.folder.join(format!("{}.memory", words(name).collect::<Vec<_>>().join("-"))));
    let memory = path.exists().then(|| open_memory(&path)).transpose()?;
    let (mut mind, mut silence) = (Mind::new(streams.clone(), memory.unwrap_or_default(), &settings)?, 0);
    let signals = mind.signals();
    for (count, observation) in senses.by_ref().enumerate() {
        silence = if observation.parts.iter().any(Option::is_some) { 0 } else { silence + 1 };
        if silence == SILENT_MOMENTS || live.node.is_ending() {
            break;
        }
        let (moment, time) = (mind.perceive(&observation), live.stamp());
        let values = signals.iter().zip(&moment.signals).map(|((name, unit), value)| Reading {
            unit: unit.map(Into::into),
            ..Reading::new(name, time, Datum::of((f64::from(*value) * 1e4).round() / 1e4, &[]))
        });
        let connected = Reading::new(&format!("{name}/connected"), time, Datum::Number(f64::from(silence == 0)));
        live.runtime.block_on(live.put_patiently(values.chain([connected]).collect(), Vec::new()));
        if let Some(event) = moment.ended.filter(|event| event.change.is_some()) {
            live.write(|writer| {
                writer.put(EVENTS, &format!("{name} {}", event.start), Some(event.start), &json!(event))
            })?;
        }
        let views = streams.iter().zip(observation.parts).filter_map(|(stream, part)| {
            Some((stream.name.clone(), (stream.modality == Modality::Picture, part?.view)))
        });
        live.connections.views.lock().extend(views);
        live.report(name, None);
        if count % SAVE_EVERY == SAVE_EVERY - 1 {
            save_memory(mind.memory(), &path)?;
        }
    }
    save_memory(mind.memory(), &path)?;
    Ok(senses.troubles().pop().unwrap_or(format!("{media} has stopped sending")))
}
