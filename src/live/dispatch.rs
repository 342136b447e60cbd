//! Sends the actions that the guard has let through, each at most once however many nodes there are.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use gemelo_codelets::Backoff;
use gemelo_codelets::memory::Revision;
use gemelo_connect::mqtt;
use gemelo_habits::home_assistant::Entity;
use gemelo_series::unit::Conversion;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc;

use super::intake::ANSWER;
use super::{ACTIONS, Claims, Entry, Live, Outcome};
use crate::{Action, Span};

pub(super) async fn serve(live: Live, mut orders: mpsc::Receiver<Entry>) {
    while let Some(entry) = orders.recv().await {
        live.spawn(|live| async move {
            match live.send(&entry.action).await {
                Ok(()) => _ = live.counters.commands.fetch_add(1, Ordering::Relaxed),
                Err(reason) => _ = live.log(&Entry { outcome: Outcome::Failed, reason, ..entry }),
            }
        });
    }
}

/// Keeps a copy of all nodes' claims at hand.
pub(super) async fn follow_claims(live: Live) {
    let (Ok(memory), mut seen, mut backoff) = (live.node.memory("commands"), Revision::default(), Backoff::default())
    else {
        return;
    };
    loop {
        match memory.wait(seen).await {
            Ok(now) => {
                (seen, _) = (
                    now.revision,
                    live.claims.send_replace(Arc::new(Claims::deserialize(now.value()).unwrap_or_default())),
                )
            }
            Err(_) => backoff.wait().await,
        }
    }
}

impl Live {
    pub(super) fn log(&self, entry: &Entry) -> Result<(), crate::Error> {
        let Action { habit, signal, value, .. } = &entry.action;
        if entry.agreed.is_none() && self.replay_time.is_none() {
            tracing::info!(habit, signal, value, outcome = ?entry.outcome, "{}", entry.reason);
        }
        self.write(|writer| writer.put(ACTIONS, &entry.key(), Some(entry.action.time), entry))
    }

    /// The device is claimed first, by compare-and-set. A copy on another node that comes to the same action finds it claimed.
    async fn send(&self, action: &Action) -> Result<(), String> {
        let claim = |claims: &mut Claims| {
            claims.retain(|_, (time, _)| action.time - *time < ANSWER);
            claims.insert(action.signal.clone(), (action.time, action.value.clone())).is_none()
        };
        if !self.amend("commands", claim).await.map_err(|error| error.to_string())? {
            return Err("the device was commanded moments ago".into());
        }
        self.claims.send_modify(|claims| _ = claim(Arc::make_mut(claims)));
        if self.now() - action.time > Span::SECOND * 10 {
            return Err("its moment passed while the device was being claimed".into());
        }
        let about = self.writer.lock().about(&action.signal).cloned().unwrap_or_default();
        let name = about.alias.as_ref().unwrap_or(&action.signal);
        if let Some((entity, (client, home))) = Entity::named(name)
            .zip(self.connections.hub())
            .filter(|(entity, (_, home))| home.entity(entity.id).is_some())
        {
            let learned = self.twin().and_then(|twin| {
                twin.world().schema().signals.iter().find(|own| own.name == action.signal)?.unit.clone()
            });
            let value = converted(&action.value, learned, home.unit(entity.id, entity.attribute))?;
            let mut call = entity
                .call(&value)
                .ok_or_else(|| format!("Home Assistant has no service that sets {name} to {value}"))?;
            call.data.insert("entity_id".into(), entity.id.into());
            return client
                .call_service(&format!("{}.{}", entity.domain, call.service), Value::Object(call.data))
                .await
                .map_err(|error| error.to_string());
        }
        let given = self.config.live.commands.get(&action.signal).map(|topic| (topic.clone(), action.value.clone()));
        let (topic, payload) = given.unwrap_or_else(|| mqtt::command(&action.signal, &action.value));
        let is_sent =
            about.alias.is_none() && self.connections.broker().is_some_and(|broker| broker.send(&topic, payload));
        if is_sent { Ok(()) } else { Err("the device's source is not connected".into()) }
    }
}

/// A value in the unit that the device takes now.
fn converted(value: &str, learned: Option<String>, device: Option<String>) -> Result<String, String> {
    let (Ok(number), Some(device)) = (value.parse::<f64>(), device) else { return Ok(value.to_owned()) };
    let conversion = learned.and_then(|learned| Conversion::between(&learned, &device));
    let conversion = conversion
        .ok_or_else(|| format!("the device takes {device}, and the twin does not know its own value in that unit"))?;
    Ok(((conversion.apply(number) * 100.0).round() / 100.0).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_point_goes_out_in_the_devices_unit_or_not_at_all() {
        let unit = |unit: &str| Some(unit.to_owned());
        assert_eq!(converted("21", unit("°C"), unit("°F")).as_deref(), Ok("69.8"));
        assert!(converted("21", None, unit("°F")).is_err());
        assert_eq!(converted("on", None, None).as_deref(), Ok("on"));
    }
}
