//! The live twin: readings come in; estimates, alarms and actions go out.
//!
//! ```text
//! connections ──► intake ──► store ──► journal ──► estimator ──► connections: MQTT, Home Assistant
//! (MQTT, Home Assistant,     │                  ├► detector ───► connections: notifications
//!  cameras, replay, API)     └► learner         └► habits ─► guard ─► dispatch ─► devices
//! ```
//!
//! The estimator, the detector, the habits and the learner are codelets on a node of its own, and use the same models
//! as the commands on files.

mod backup;
mod codelets;
mod connections;
mod dispatch;
mod guard;
mod intake;
mod journal;
mod records;
mod settings;
mod twins;

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering};
use std::time::Duration;

use gemelo_codelets::memory::Update;
use gemelo_codelets::{Node, Reference};
pub use gemelo_store::Misfits;
use gemelo_store::{Reader, Writer};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

pub use backup::backup;
use connections::Connections;
pub use connections::replay::Replayed;
use journal::Journal;
pub(crate) use records::{ACTIONS, ALARMS, EVENTS};
pub use records::{Controls, Decision, Entry, Notice, Outcome, Present};
pub use settings::{LiveSettings, Secret};

use crate::overrides::Filter;
use crate::{Config, Error, Estimates, Span, Time, Twin};

/// For each signal, when the twin last commanded it, and to what.
type Claims = BTreeMap<String, (Time, String)>;

/// A running twin. Clones are the same one. It needs a multi-threaded Tokio runtime.
#[derive(Clone)]
pub struct Live(Arc<Shared>);

#[doc(hidden)]
pub struct Shared {
    pub(crate) config: Config,
    pub(crate) folder: PathBuf,
    pub(crate) node: Node,
    runtime: tokio::runtime::Handle,
    filter: Filter,
    writer: Mutex<Writer>,
    journal: Mutex<Journal>,
    twin: Mutex<Option<Arc<Twin>>>,
    /// The time of a replay, which stands in for the clock.
    replay_time: Option<AtomicI64>,
    last_stamp: AtomicI64,
    claims: watch::Sender<Arc<Claims>>,
    orders: mpsc::Sender<Entry>,
    pub(crate) connections: Connections,
    pub(crate) counters: Counters,
    /// For each part that has reported, what is wrong with it.
    problems: Mutex<BTreeMap<String, Option<String>>>,
    /// What the learner is doing or waiting for.
    pub(crate) learning: Mutex<String>,
    must_learn: AtomicBool,
    /// The estimates of complete rows, while a replay collects them.
    rows: Mutex<Option<Vec<Estimates>>>,
}

#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) readings: AtomicU64,
    pub(crate) malformed: AtomicU64,
    pub(crate) commands: AtomicU64,
}

impl Deref for Live {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Live {
    /// Opens the store, and starts the codelets and the connections that the configuration names.
    ///
    /// # Errors
    /// If the store or the twin cannot be opened, or a setting is wrong. A server that is down is no error.
    pub async fn start(config: Config) -> Result<Self, Error> {
        let live = Self::open(config, None).await?;
        live.connect()?;
        Ok(live)
    }

    /// With a time, it is for a replay from then on.
    pub(crate) async fn open(config: Config, replay_time: Option<Time>) -> Result<Self, Error> {
        let (folder, node) = (config.live.data.clone().unwrap_or("gemelo-data".into()), Node::new()?);
        let (orders, ordered) = mpsc::channel(256);
        let live = Self(Arc::new(Shared {
            writer: Mutex::new(Writer::open(&folder)?),
            filter: Filter::new(&config)?,
            runtime: tokio::runtime::Handle::current(),
            journal: Mutex::default(),
            twin: Mutex::default(),
            replay_time: replay_time.map(|time| time.0.into()),
            last_stamp: 0.into(),
            claims: watch::Sender::default(),
            connections: Connections::default(),
            counters: Counters::default(),
            problems: Mutex::default(),
            learning: Mutex::default(),
            must_learn: true.into(),
            rows: Mutex::default(),
            config,
            folder,
            node,
            orders,
        }));
        // What a crash left of an upload is of no use.
        _ = std::fs::remove_dir_all(live.uploads());
        live.open_twin()?;
        live.config.live.nats.iter().for_each(|servers| _ = live.node.join(&servers.0, "gemelo"));
        codelets::add(&live)?;
        if live.folder.join("codelets").is_dir() {
            gemelo_codelets::dct::Folder::new(&live.folder).run(&live.node, None).await?;
        }
        live.spawn(|live| dispatch::serve(live, ordered));
        live.spawn(dispatch::follow_claims);
        live.spawn(Self::forget_the_old);
        Ok(live)
    }

    /// Stops the codelets and the connections. Everything that was acknowledged is in the store already.
    pub async fn stop(&self) {
        self.node.shutdown().await;
        // A failure is logged, and the system still writes what it has.
        _ = self.sync();
    }

    /// The twin in use, if there is one yet.
    pub fn twin(&self) -> Option<Arc<Twin>> {
        self.twin.lock().clone()
    }

    /// The time, which in a replay is the history's.
    pub fn now(&self) -> Time {
        self.replay_time
            .as_ref()
            .map_or_else(|| jiff::Timestamp::now().into(), |time| Time(time.load(Ordering::Relaxed)))
    }

    /// Each connection and the store, with what is wrong with it.
    pub fn problems(&self) -> BTreeMap<String, Option<String>> {
        self.problems.lock().clone()
    }

    /// Each signal's value now.
    pub async fn present(&self) -> BTreeMap<String, Present> {
        self.recall("estimates").await
    }

    /// What the owner has allowed.
    pub async fn controls(&self) -> Controls {
        self.recall("controls").await
    }

    /// Changes what the owner has allowed.
    ///
    /// # Errors
    /// If that cannot be kept.
    pub async fn control(&self, change: impl Fn(&mut Controls)) -> Result<(), Error> {
        self.amend("controls", |controls| {
            change(controls);
            true
        })
        .await?;
        // A pause must outlast a power cut. In a cluster there is no file, and NATS sees to that.
        let mut kept =
            [self.folder.join("controls.json"), self.folder.clone()].into_iter().filter(|path| path.exists());
        kept.try_for_each(|path| {
            std::fs::File::open(&path).and_then(|file| file.sync_all()).map_err(|source| Error::Write { path, source })
        })
    }

    /// Records what the owner says about an alarm, and says whether there is one with this id.
    ///
    /// # Errors
    /// If the store cannot be written.
    pub fn decide(&self, id: &str, decision: Decision) -> Result<bool, Error> {
        let is_known = self.write(|writer| {
            let Some(notice) = writer.reader().record::<Notice>(ALARMS, id)? else { return Ok(false) };
            writer
                .put(ALARMS, id, Some(notice.alarm.raised), &Notice { decision: Some(decision), ..notice })
                .map(|()| true)
        })?;
        if decision == Decision::Accept {
            self.wake_learner();
        }
        self.sync().map(|()| is_known)
    }

    /// A connection of its own for reading the store, which holds nothing up.
    ///
    /// # Errors
    /// If the store cannot be opened.
    pub fn reader(&self) -> Result<Reader, Error> {
        Ok(Reader::open(&self.folder.join(gemelo_store::FILE))?)
    }

    /// The folder in which files lie while they are uploaded and read.
    pub(crate) fn uploads(&self) -> PathBuf {
        self.folder.join(".uploads")
    }

    /// Logs a problem when it starts and when it ends, and not each time that it is met.
    fn report(&self, part: &str, problem: Option<String>) {
        let mut problems = self.problems.lock();
        if problems.get(part) == Some(&problem) {
            return;
        }
        match (problems.insert(part.to_owned(), problem.clone()), problem) {
            (Some(Some(before)), Some(_)) if before != connections::CONNECTING => {}
            (_, Some(problem)) => tracing::error!(part, "{problem}; trying again"),
            (_, None) => tracing::info!(part, "working"),
        }
    }

    /// Runs a task until the twin stops.
    fn spawn<Task: Future<Output = ()> + Send + 'static>(
        &self,
        task: impl FnOnce(Self) -> Task,
    ) -> tokio::task::AbortHandle {
        let (node, task) = (self.node.clone(), task(self.clone()));
        self.runtime
            .spawn(async move {
                tokio::select! { () = node.asked_to_end() => {}, () = task => {} }
            })
            .abort_handle()
    }

    /// A memory that all nodes of a cluster share, and that is otherwise of this type.
    fn shared_memory(&self, name: &str, alone: &str) -> Reference {
        match (self.node.cluster(), alone) {
            (Some(_), _) => Reference::new(name, "nats", ""),
            (None, "local") => {
                Reference::new(name, alone, &std::path::absolute(&self.folder).unwrap_or_default().to_string_lossy())
            }
            (None, _) => Reference::new(name, alone, ""),
        }
    }

    async fn tell(&self, memory: &str, value: Value) {
        if let Ok(memory) = self.node.memory(memory) {
            _ = memory.set(value).await;
        }
    }

    /// A memory's payload, or the default while it has none or cannot be reached.
    pub(crate) async fn recall<T: DeserializeOwned + Default>(&self, memory: &str) -> T {
        let read = async { self.node.memory(memory).ok()?.read().await.ok() };
        read.await.and_then(|snapshot| T::deserialize(snapshot.value()).ok()).unwrap_or_default()
    }

    /// Changes a memory's payload atomically if `change` says yes, and returns what it said.
    async fn amend<T: DeserializeOwned + serde::Serialize + Default>(
        &self,
        memory: &str,
        change: impl Fn(&mut T) -> bool,
    ) -> Result<bool, Error> {
        let memory = self.node.memory(memory)?;
        loop {
            let before = memory.read().await?;
            let mut value = T::deserialize(before.value()).unwrap_or_default();
            if !change(&mut value) {
                return Ok(false);
            }
            let update = Update::new([("I".into(), json!(value))].into_iter().collect(), Some(before.revision));
            match memory.update(&update).await {
                Err(gemelo_codelets::Error::Conflict) => {}
                result => return Ok(result.map(|_| true)?),
            }
        }
    }

    async fn forget_the_old(self) {
        loop {
            // Counting back from the newest reading keeps an imported history, however old it is.
            let newest = self
                .reader()
                .ok()
                .and_then(|reader| reader.extent().ok()?.period)
                .map_or(Time(i64::MIN), |own| own.end.min(self.now()));
            let before = newest - self.config.live.retention.unwrap_or(Span::DAY * 400);
            while self.write(|writer| writer.forget(before)).unwrap_or(false) {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            tokio::time::sleep(Duration::from_secs(3600)).await;
        }
    }
}
