//! Readings from Home Assistant: its history and statistics first, then its events, and after a break the gap.

use std::collections::{HashMap, VecDeque};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use gemelo_codelets::Backoff;
use gemelo_connect::ConnectError;
use gemelo_connect::home_assistant::{Client, Home, Hub};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use crate::live::Live;
use crate::live::records::STATE;
use crate::{Error, Period, Reading, Recording, Span, Time};

const PART: &str = "home_assistant";
/// Where an address and a token that were entered on the dashboard are kept, for the owner's eyes only.
const ENTERED: &str = "home-assistant.secret";
/// States are asked for this far back, which is more than Home Assistant keeps by default. Statistics go back a year.
const STATES: Span = Span(60 * Span::DAY.0);

/// What happened just before we connected reaches the recorder only with its next commit, every five seconds by
/// default. So that minute is asked for again, this many seconds later.
const RECHECKS: [u64; 2] = [10, 70];

pub(super) fn start(live: &Live) -> Result<(), Error> {
    let (settings, entered) =
        (&live.config.live, std::fs::read_to_string(live.folder.join(ENTERED)).unwrap_or_default());
    let hub = match (&settings.home_assistant, &settings.home_assistant_token, entered.split_once('\n')) {
        (Some(address), Some(token), _) => Hub::new(address, &token.0)?,
        (Some(_), None, _) => {
            return Err(Error::Config("Home Assistant needs a long-lived access token in GEMELO_HA_TOKEN".into()));
        }
        (None, _, Some((address, token))) => Hub::new(address, token)?,
        (None, ..) => return Ok(()),
    };
    live.follow_hub(hub);
    Ok(())
}

impl Live {
    /// Follows a Home Assistant from now on, also after a restart.
    ///
    /// # Errors
    /// If it cannot be reached, or refuses the token.
    pub async fn connect_to_home_assistant(&self, address: &str, token: &str) -> Result<(), Error> {
        let (hub, path) = (Hub::new(address, token)?, self.folder.join(ENTERED));
        hub.connect().await?;
        let file = std::fs::OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&path);
        file.and_then(|mut file| write!(file, "{}\n{}", address.trim(), token.trim()))
            .map_err(|source| Error::Write { path, source })?;
        self.follow_hub(hub);
        Ok(())
    }

    fn follow_hub(&self, hub: Hub) {
        self.problems.lock().insert(PART.into(), Some(super::CONNECTING.into()));
        let task = self.spawn(|live| async move {
            let mut backoff = Backoff::default();
            loop {
                let error = match hub.connect().await {
                    Err(error) => error.into(),
                    Ok((client, events, mut ended)) => tokio::select! {
                        biased;
                        Ok(error) = &mut ended => error.into(),
                        Err(error) = follow(&live, &client, events) => error,
                    },
                };
                *live.connections.hub.lock() = None;
                live.connections.is_importing.store(false, Ordering::Relaxed);
                live.report(PART, Some(error.to_string()));
                // Asking again soon would only load it, or get this address banned.
                if matches!(error, Error::Connect(ConnectError::Token | ConnectError::TooLarge(_))) {
                    tokio::time::sleep(Duration::from_secs(900)).await;
                }
                backoff.wait().await;
            }
        });
        self.connections.hub_task.lock().replace(task).iter().for_each(tokio::task::AbortHandle::abort);
    }
}

async fn follow(
    live: &Live,
    client: &Client,
    mut events: mpsc::Receiver<Value>,
) -> Result<std::convert::Infallible, Error> {
    client.call(json!({ "type": "subscribe_events", "event_type": "state_changed" })).await?;
    // A read-only user may not hear all of these, and can do without.
    for kind in ["automation_triggered", "entity_registry_updated", "core_config_updated"] {
        _ = client.call(json!({ "type": "subscribe_events", "event_type": kind })).await;
    }
    let (mut home, states) = Home::ask(client).await?;
    let mut names = Names::of(live, &home)?;
    live.connections.is_importing.store(true, Ordering::Relaxed);
    let caught_up = live.now();
    import(live, client, &home, &mut names).await?;
    live.put_past(names.stored(live, &home, states.iter().flat_map(|state| home.present(state)).collect())?)?;
    live.write(|writer| writer.put(STATE, "followed", None, &caught_up))?;
    live.connections.is_importing.store(false, Ordering::Relaxed);
    live.past_has_changed();
    *live.connections.hub.lock() = Some((client.clone(), Arc::new(home.clone())));
    live.report(PART, None);

    let (mut batch, mut noted) = (Vec::new(), caught_up);
    let mut rechecks = VecDeque::from(RECHECKS.map(|seconds| Instant::now() + Duration::from_secs(seconds)));
    loop {
        tokio::select! {
          count = events.recv_many(&mut batch, 1000) => if count == 0 { break },
          () = sleep_until(rechecks.front().copied().unwrap_or_else(Instant::now)), if !rechecks.is_empty() => {
              rechecks.pop_front();
              import_states(live, client, &home, &mut names, Period { start: caught_up - Span::MINUTE, end: caught_up }).await?;
              continue;
          }
        }
        if batch.iter().any(|event| {
            matches!(event["event_type"].as_str(), Some("entity_registry_updated" | "core_config_updated"))
        }) {
            home = Home::ask(client).await?.0;
            names = Names::of(live, &home)?;
            *live.connections.hub.lock() = Some((client.clone(), Arc::new(home.clone())));
        }
        let readings: Vec<Reading> = batch.drain(..).flat_map(|event| home.changes(&event)).collect();
        let newest = readings.last().map_or(noted, |reading| reading.time);
        live.put_patiently(names.stored(live, &home, readings)?, Vec::new()).await;
        if newest - noted > Span::MINUTE {
            live.write(|writer| writer.put(STATE, "followed", None, &newest))?;
            noted = newest;
        }
    }
    // The connection's own task says why it ended.
    std::future::pending().await
}

/// Stores what has happened since Home Assistant was last followed, a day at a time.
async fn import(live: &Live, client: &Client, home: &Home, names: &mut Names) -> Result<(), Error> {
    let (now, followed) = (live.now(), live.reader()?.record::<Time>(STATE, "followed")?);
    let start = followed.map_or(now - STATES, |time| time - Span::MINUTE).max(now - STATES);
    let mut firsts: HashMap<String, Time> = HashMap::new();
    for day in (0..).map(|days| start + Span::DAY * days).take_while(|day| *day <= now) {
        if now - start > Span::DAY {
            *live.learning.lock() =
                format!("Importing from Home Assistant, {:.0}%", 100.0 * (day - start).ratio(now - start));
        }
        for (signal, time) in
            import_states(live, client, home, names, Period { start: day, end: day + Span::DAY }).await?
        {
            firsts.entry(signal).or_insert(time);
        }
    }
    for (id, _) in home.entities().filter(|(id, _)| followed.is_none() && home.unit(id, None).is_some()) {
        let period = Period { start: now - Span::DAY * 365, end: firsts.get(id).copied().unwrap_or(now) };
        let hours = names.stored(live, home, home.statistics(client, id, period).await?)?;
        hours.last().map_or(Ok(()), |last| {
            live.write(|writer| writer.describe(&last.signal, |about| about.hourly_until = Some(last.time)))
        })?;
        live.put_past(hours)?;
    }
    live.write(|writer| {
        writer.put(STATE, "home", None, &(&home.zone, Some(home.location).filter(|own| *own != [0.0; 2])))
    })
}

/// Stores the recorder's states of a period, a few entities at a time. Returns when each signal's first one was.
async fn import_states(
    live: &Live,
    client: &Client,
    home: &Home,
    names: &mut Names,
    period: Period,
) -> Result<HashMap<String, Time>, Error> {
    let (ids, mut firsts): (Vec<&String>, _) = (home.entities().map(|(id, _)| id).collect(), HashMap::new());
    for some in ids.chunks(40) {
        let readings = home.history(client, some, period).await?;
        readings.iter().for_each(|reading| _ = firsts.entry(reading.signal.clone()).or_insert(reading.time));
        live.put_past(names.stored(live, home, readings)?)?;
    }
    Ok(firsts)
}

/// From what Home Assistant calls signals to their names in the store, which stay as they first were.
struct Names {
    by_key: HashMap<String, String>,
    known: HashMap<String, String>,
}

impl Names {
    fn of(live: &Live, home: &Home) -> Result<Self, Error> {
        let by_key =
            live.reader()?.signals()?.into_iter().filter_map(|(name, about)| Some((about.key?, name))).collect();
        let mut names = Self { by_key, known: HashMap::new() };
        // A renamed device must be found under its new name before it next reports.
        for (id, own) in home.entities() {
            let attributes = gemelo_ingest::attribute_signals(id).iter().map(|name| format!("/{name}"));
            for ending in attributes
                .chain([String::new()])
                .filter(|ending| {
                    own.key.as_ref().is_some_and(|key| names.by_key.contains_key(&format!("{key}{ending}")))
                })
                .collect::<Vec<_>>()
            {
                names.name(live, home, &format!("{id}{ending}"))?;
            }
        }
        Ok(names)
    }

    fn stored(&mut self, live: &Live, home: &Home, readings: Vec<Reading>) -> Result<Vec<Reading>, Error> {
        let kept = readings.into_iter().filter(|reading| live.filter.keeps(&reading.signal));
        kept.map(|reading| Ok(Reading { signal: self.name(live, home, &reading.signal)?, ..reading })).collect()
    }

    fn name(&mut self, live: &Live, home: &Home, signal: &str) -> Result<String, Error> {
        if let Some(known) = self.known.get(signal) {
            return Ok(known.clone());
        }
        let (id, ending) = signal.split_at(signal.find('/').unwrap_or(signal.len()));
        let own = home.entity(id).cloned().unwrap_or_default();
        let key = own.key.map(|key| key + ending);
        let name = key.as_ref().and_then(|key| self.by_key.get(key)).map_or(signal, String::as_str).to_owned();
        live.write(|writer| {
            writer.describe(&name, |about| {
                (about.key, about.alias, about.recording) = (key, Some(signal.to_owned()), Recording::Changes);
                (about.entity, about.kind) = (own.place, own.kind.filter(|_| ending.is_empty()));
            })
        })?;
        self.known.insert(signal.to_owned(), name.clone());
        Ok(name)
    }
}
