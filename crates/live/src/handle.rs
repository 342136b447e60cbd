//! A running twin, as its users see it. Each method asks the one part that owns the answer.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gemelo_codelets::{Health as Condition, Node};
use gemelo_connect::Forecast;
use gemelo_habits::Habit;
use gemelo_series::{History, Period, Reading, Span, Time};
use gemelo_store::Reader;
use gemelo_twin::{Config, Twin};
use serde_json::Value;

use super::clock::EARLIEST;
use super::connections::Sources;
use super::connections::camera::{EVENTS, Glimpse, Glimpses};
use super::estimator::Transcript;
use super::follower::Feed;
use super::forecasts::Forecasts;
use super::guard::Hands;
use super::health::Health;
use super::incidents::Incidents;
use super::learner::Activity;
use super::wiring::{Outputs, Role};
use super::{Controls, Decision, Entry, Notice, Outlook, Present, Receipt, Reception};
use crate::LiveError;

/// While a codelet is waited for, its health is looked at this often.
const GLANCE: Duration = Duration::from_millis(20);

/// A running twin. Clones are the same one. It needs a multi-threaded Tokio runtime.
#[derive(Clone)]
pub struct Live(Arc<Parts>);

pub(super) struct Parts {
    pub(super) config: Config,
    pub(super) node: Node,
    pub(super) roles: Vec<Role>,
    pub(super) health: Arc<Health>,
    pub(super) feed: Feed,
    pub(super) forecasts: Arc<Forecasts>,
    pub(super) incidents: Arc<Incidents>,
    pub(super) activity: Arc<Activity>,
    pub(super) hands: Hands,
    pub(super) outputs: Arc<Outputs>,
    pub(super) sources: Sources,
    pub(super) glimpses: Arc<Glimpses>,
    pub(super) transcript: Arc<Transcript>,
}

impl Parts {
    pub(super) fn uploads(&self) -> PathBuf {
        self.feed.storage.folder().join(".uploads")
    }
}

/// What has been counted since the start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counts {
    /// The live readings that were stored.
    pub readings: u64,
    /// The messages and readings that were not.
    pub malformed: u64,
    /// The commands that were sent.
    pub commands: u64,
}

/// The service itself.
impl Live {
    pub(super) fn new(parts: Parts) -> Self {
        Self(Arc::new(parts))
    }

    pub(super) fn parts(&self) -> &Parts {
        &self.0
    }

    /// Stops the codelets and the connections, and lets go of the store. All that was acknowledged is in there already.
    pub async fn stop(&self) {
        self.0.node.shutdown().await;
        self.0.feed.storage.close();
    }

    /// Returns once the codelets of a lone node have dealt with all that has happened, or are failing.
    pub async fn settle(&self) {
        let Feed { intake, twins, .. } = &self.0.feed;
        let twin = || {
            twins
                .current()
                .as_ref()
                .map(|twin| Arc::as_ptr(twin).addr())
        };
        let state = || (intake.past_changes(), self.0.incidents.checked(), twin());
        loop {
            let before = state();
            let rings = intake.ring().await;
            for role in &self.0.roles {
                self.wait_for(*role, rings).await;
            }
            self.0.hands.dispatcher.idle().await;
            if state() == before {
                return;
            }
        }
    }

    /// What it was started with.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// The node on which its codelets run, with their memories.
    pub fn node(&self) -> &Node {
        &self.0.node
    }

    /// The time, which in a replay is the history's.
    pub fn now(&self) -> Time {
        self.0.feed.clock.now()
    }

    /// The store, each connection and each codelet, with what is wrong with it.
    pub fn problems(&self) -> BTreeMap<String, Option<String>> {
        // The clock tells of a jump when it is read.
        self.now();
        let mut problems = self.0.health.problems();
        for codelet in self.0.node.codelets() {
            match codelet.health {
                Condition::Blocked | Condition::Failed => {
                    _ = problems.insert(codelet.name, codelet.problem)
                }
                Condition::Standby => _ = problems.remove(&codelet.name),
                Condition::Stopped | Condition::Running | Condition::Locked => {}
            }
        }
        problems
    }

    /// What else the owner should know: what is folded, whose clock is wrong.
    pub fn notes(&self) -> Vec<String> {
        self.0.health.notes()
    }

    /// What has been counted since the start.
    pub fn counts(&self) -> Counts {
        let intake = &self.0.feed.intake;
        Counts {
            readings: intake.readings(),
            malformed: intake.malformed(),
            commands: self.0.hands.dispatcher.sent(),
        }
    }

    async fn wait_for(&self, role: Role, rings: u64) {
        let Ok(memory) = self.0.node.memory(&role.progress()) else {
            return;
        };
        while let Ok(progress) = memory.read().await {
            if progress.value().as_u64() >= Some(rings) {
                return;
            }
            let is_quiet = tokio::time::timeout(GLANCE, memory.wait(progress.revision))
                .await
                .is_err();
            if is_quiet
                && (self.0.node.is_ending()
                    || self
                        .problems()
                        .get(role.name())
                        .is_some_and(Option::is_some))
            {
                return;
            }
        }
    }
}

/// Readings.
impl Live {
    /// Stores readings and passes them on. One that is dated before 2001 or in the future is dated now. If they came
    /// with the digests of `deliveries`, whose sender waits to forget them, they are on the disk on return.
    ///
    /// # Errors
    /// If the store cannot be written; then none is stored.
    pub async fn put(
        &self,
        readings: Vec<Reading>,
        deliveries: Vec<u64>,
    ) -> Result<Receipt, LiveError> {
        self.0
            .feed
            .intake
            .put(readings, &deliveries, EARLIEST)
            .await
    }

    /// Adds a history to the store, without what is dated in the future. The twin learns from it.
    ///
    /// # Errors
    /// If the store cannot be written, or has no room for all the signals.
    pub fn import(&self, history: &History) -> Result<Receipt, LiveError> {
        self.0.feed.intake.import(history)
    }

    /// Returns once all that is stored would survive a power cut.
    ///
    /// # Errors
    /// If the store cannot be written.
    pub fn sync(&self) -> Result<(), LiveError> {
        self.0.feed.storage.sync()
    }

    /// The time for a reading that brings none: now, but later than any given before.
    pub fn stamp(&self) -> Time {
        self.0.feed.clock.stamp()
    }

    /// Follows a Home Assistant from now on, also after a restart.
    ///
    /// # Errors
    /// If it cannot be reached, or refuses the token.
    pub async fn connect_to_home_assistant(
        &self,
        address: &str,
        token: &str,
    ) -> Result<(), LiveError> {
        self.0
            .sources
            .connect_to_home_assistant(address, token)
            .await
    }

    /// A connection of its own for reading the store, which holds nothing up.
    ///
    /// # Errors
    /// If the store cannot be opened.
    pub fn reader(&self) -> Result<Reader, LiveError> {
        self.0.feed.storage.reader()
    }

    /// The period of this length that ends with the newest reading, of those that do not lie in the future.
    ///
    /// # Errors
    /// If the store cannot be read.
    pub fn last(&self, length: Span) -> Result<Period, LiveError> {
        let end = self.0.feed.clock.future();
        let newest = self
            .reader()?
            .last_before(end)?
            .map_or(end, |newest| newest + Span(1));
        Ok(Period {
            start: newest.min(self.now()) - length,
            end,
        })
    }

    /// A folder for files while they are uploaded and read. It is emptied at each start.
    pub fn uploads(&self) -> PathBuf {
        self.0.uploads()
    }

    /// What a signal's source calls it now.
    pub fn alias(&self, signal: &str) -> String {
        self.0
            .feed
            .storage
            .device(signal)
            .map_or(signal.to_owned(), |device| device.name().to_owned())
    }

    /// What each stream of a camera or a microphone last showed.
    pub fn glimpses(&self) -> BTreeMap<String, Glimpse> {
        self.0.glimpses.lock().clone()
    }

    /// The latest events that cameras and microphones noticed, newest first, as in `gemelo perceive --json`.
    ///
    /// # Errors
    /// If the store cannot be read.
    pub fn events(&self, most: u32) -> Result<Vec<Value>, LiveError> {
        Ok(self.reader()?.records(EVENTS, most)?)
    }
}

/// What the twin makes of them.
impl Live {
    /// The twin in use, if there is one yet.
    pub fn twin(&self) -> Option<Arc<Twin>> {
        self.0.feed.twins.current()
    }

    /// What the learner is doing or waiting for.
    pub fn learning(&self) -> String {
        match self.0.feed.intake.importing() {
            Some(share) => format!("Importing the source's history, {:.0}%", 100.0 * share),
            None => self.0.activity.lock().clone(),
        }
    }

    /// Each signal's value now. There are none while a cluster cannot be reached, which [`Live::problems`] says.
    pub async fn present(&self) -> BTreeMap<String, Present> {
        self.0
            .outputs
            .estimates
            .read()
            .await
            .unwrap_or_else(|_| BTreeMap::new())
    }

    /// The alarms that need attention, on whichever node the detector runs.
    ///
    /// # Errors
    /// If a cluster cannot be reached.
    pub async fn standing(&self) -> Result<Vec<Notice>, LiveError> {
        Ok(self.0.outputs.alarms.read().await?)
    }

    /// The latest alarms, newest first.
    ///
    /// # Errors
    /// If the store cannot be read.
    pub fn alarms(&self, most: u32) -> Result<Vec<Notice>, LiveError> {
        self.0.incidents.latest(most)
    }

    /// Records what the owner says about an alarm, and says whether there is one with this id.
    ///
    /// # Errors
    /// If the store cannot be written, or the alarm was accepted and is now dismissed.
    pub fn decide(&self, id: &str, decision: Decision) -> Result<bool, LiveError> {
        self.0.incidents.decide(id, decision)
    }
}

/// What lies ahead.
impl Live {
    /// Keeps other programs' forecasts, and says what became of each. They are on the disk on return.
    ///
    /// # Errors
    /// If one is issued in the future or finds no room, and then none is kept; or if the store cannot be written.
    pub fn give(&self, forecasts: Vec<Forecast>) -> Result<Vec<Reception>, LiveError> {
        self.0.forecasts.put(forecasts)
    }

    /// What a twin needs to look ahead from the newest reading, or as it could have at an earlier time.
    ///
    /// # Errors
    /// If the store cannot be read, or has no readings of the twin's signals by then.
    pub fn outlook(&self, twin: Arc<Twin>, from: Option<Time>) -> Result<Outlook, LiveError> {
        let future = self.0.feed.clock.future();
        let end = from.map_or(future, |from| future.min(from + Span(1)));
        let forecasts = self.0.forecasts.clone();
        Outlook::new(twin, &self.reader()?, forecasts, self.config(), end)
    }
}

/// Habits and devices.
impl Live {
    /// What the owner has allowed. While that cannot be read, all is paused.
    pub async fn controls(&self) -> Controls {
        self.0.hands.switchboard.read().await
    }

    /// Changes what the owner has allowed.
    ///
    /// # Errors
    /// If that cannot be saved. A pause holds in this process all the same.
    pub async fn control(&self, change: impl Fn(&mut Controls)) -> Result<(), LiveError> {
        self.0.hands.switchboard.change(change).await
    }

    /// Stops all commands at once. If the pause cannot be saved, [`Live::problems`] says so until it has been.
    pub async fn pause(&self) {
        self.0.hands.switchboard.pause().await;
    }

    /// Why a habit would be refused at any time, even if it were allowed.
    pub fn obstacle(&self, habit: &Habit) -> Option<String> {
        let Hands {
            permissions, sinks, ..
        } = &self.0.hands;
        let device = self.0.feed.storage.device(&habit.signal).ok()?;
        let checked = permissions.check(&device, sinks.class(&device).as_deref(), &habit.value);
        checked.err().map(|objection| objection.to_string())
    }

    /// The latest actions, taken or not, newest first.
    ///
    /// # Errors
    /// If the store cannot be read.
    pub fn actions(&self, most: u32) -> Result<Vec<Entry>, LiveError> {
        self.0.hands.log.latest(most)
    }
}
