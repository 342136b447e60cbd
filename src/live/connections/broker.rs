//! Readings from MQTT. A message is acknowledged once it is stored.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering;

use gemelo_codelets::Backoff;
use gemelo_connect::mqtt::{self, Broker, Message};

use super::announce::{PAUSE_COMMAND, STATUS};
use crate::live::Live;
use crate::live::records::STATE;
use crate::{Cause, Error, Reading};

/// Where a signal's value is published. Wildcards cannot be part of a topic.
pub(super) fn topic(signal: &str) -> String {
    format!("gemelo/{}", signal.replace(['#', '+'], "_"))
}

pub(super) fn start(live: &Live) -> Result<(), Error> {
    let (settings, Some(address)) = (&live.config.live, &live.config.live.mqtt) else { return Ok(()) };
    let read =
        |path: &std::path::PathBuf| std::fs::read(path).map_err(|source| Error::Open { path: path.clone(), source });
    let broker = Broker::new(
        &address.0,
        settings.mqtt_password.clone().map(|own| own.0),
        settings.mqtt_authority.as_ref().map(read).transpose()?,
    )?;
    // The broker keeps messages for this id while we are away.
    let id = live
        .reader()?
        .record(STATE, "client")?
        .unwrap_or_else(|| format!("gemelo{:016x}", RandomState::new().hash_one(())));
    live.write(|writer| writer.put(STATE, "client", None, &id))?;
    live.problems.lock().insert("mqtt".into(), Some(super::CONNECTING.into()));
    live.spawn(|live| async move {
        let mut backoff = Backoff::default();
        loop {
            let Err(error) = follow(&live, &broker, &id).await;
            *live.connections.broker.lock() = None;
            live.report("mqtt", Some(error.to_string()));
            backoff.wait().await;
        }
    });
    Ok(())
}

async fn follow(live: &Live, broker: &Broker, id: &str) -> Result<std::convert::Infallible, Error> {
    let topics = match &live.config.live.topics[..] {
        [] => vec!["#".to_owned()],
        given => [given, &["homeassistant/status".into(), PAUSE_COMMAND.into()]].concat(),
    };
    let mut session = broker.connect(id, &topics, STATUS).await?;
    session.publisher.retain(STATUS, "online".into());
    *live.connections.broker.lock() = Some(session.publisher.clone());
    live.connections.wants_everything.store(true, Ordering::Relaxed);
    live.report("mqtt", None);
    loop {
        let (messages, mut readings, mut deliveries) = (session.receive().await?, Vec::new(), Vec::new());
        for message in &messages {
            match (message.topic(), message.payload()) {
                ("homeassistant/status", b"online") => live.connections.wants_everything.store(true, Ordering::Relaxed),
                (PAUSE_COMMAND, payload) if !message.is_retained() => {
                    live.control(|controls| controls.paused = payload != b"OFF").await?
                }
                (topic, _) if !mqtt::is_reading(topic) => {}
                _ if message.is_repeat()
                    && message
                        .digest()
                        .map_or(Ok(false), |digest| live.write(|writer| writer.has_delivery(digest)))? => {}
                _ => {
                    readings.extend(parse(live, message)?);
                    deliveries.extend(message.digest());
                }
            }
        }
        if !readings.is_empty() {
            live.put_patiently(readings, deliveries).await;
        }
        messages.iter().for_each(|message| session.acknowledge(message));
    }
}

fn parse(live: &Live, message: &Message) -> Result<Vec<Reading>, Error> {
    let Some(mut readings) = mqtt::readings(message.topic(), message.payload(), live.stamp()) else {
        live.counters.malformed.fetch_add(1, Ordering::Relaxed);
        return Ok(Vec::new());
    };
    if message.is_retained() {
        // The broker sends these at every connection, and most are what the store has already.
        let mut fresh = Vec::new();
        for reading in readings {
            let last = live.write(|writer| {
                writer.reader().series(&reading.signal, crate::Period { start: live.now(), end: crate::Time(i64::MAX) })
            })?;
            if last
                .is_none_or(|last| last.times.is_empty() || last.reading(last.times.len() - 1).value != reading.value)
            {
                fresh.push(Reading { cause: Cause::Retained, ..reading });
            }
        }
        readings = fresh;
    }
    Ok(readings)
}
