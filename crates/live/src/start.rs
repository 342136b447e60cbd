//! Puts the parts of a live twin together.

use std::path::Path;
use std::sync::Arc;

use gemelo_codelets::{Node, Reference};
use gemelo_connect::Sink;
use gemelo_series::Time;
use gemelo_twin::{Config, Filter};
use gemelo_world::FalseAlarms;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::board::Board;
use super::clock::{Clock, ManualClock};
use super::connections::announce::Announcer;
use super::connections::camera::{Camera, Glimpses};
use super::connections::{Notifier, Sinks, Sources, Wires};
use super::estimator::{Estimator, Transcript};
use super::follower::Feed;
use super::forecasts::Forecasts;
use super::guard::{ActionLog, Claims, Dispatcher, Habits, Hands, Permissions, Switchboard};
use super::handle::{Live, Parts};
use super::health::Health;
use super::housekeeper::Housekeeper;
use super::incidents::{Checker, Incidents, Watching};
use super::intake::Intake;
use super::learner::{Activity, Learner};
use super::storage::Storage;
use super::tasks::Tasks;
use super::twins::Twins;
use super::wiring::{self, Outputs, Role, Wiring, in_process, shared};
use crate::LiveError;

/// What a live twin can be handed in place of the real world. The default is the real world.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Surroundings {
    /// In place of the machine's clock. After moving it, wait for [`Live::settle`].
    pub clock: Option<ManualClock>,
    /// Takes the commands for the devices that it reaches, and the estimates and alarms.
    pub sink: Option<Arc<dyn Sink>>,
}

/// Whether a twin lives in the present.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Present,
    /// It connects to nothing, commands nothing and tells nobody.
    Replay,
}

impl Live {
    /// Opens the store, and starts the codelets and the connections that the configuration names.
    ///
    /// # Errors
    /// If the store or the twin cannot be opened, or a setting is wrong. A server that is down is no error.
    pub async fn start(config: Config) -> Result<Self, LiveError> {
        Self::start_in(config, Surroundings::default()).await
    }

    /// The same, with a clock or devices that are handed in.
    ///
    /// # Errors
    /// As [`Live::start`].
    pub async fn start_in(config: Config, surroundings: Surroundings) -> Result<Self, LiveError> {
        Self::open(config, surroundings, Mode::Present).await
    }

    pub(super) async fn open(
        config: Config,
        surroundings: Surroundings,
        mode: Mode,
    ) -> Result<Self, LiveError> {
        let health = Arc::new(Health::default());
        let folder = config.live.data.clone().unwrap_or("gemelo-data".into());
        let storage = Arc::new(Storage::open(folder, health.clone())?);
        let node = Node::new()?;
        let started = assemble(config, surroundings, mode, &node, &storage, health).await;
        if started.is_err() {
            node.shutdown().await;
            storage.close();
        }
        started
    }
}

async fn assemble(
    config: Config,
    surroundings: Surroundings,
    mode: Mode,
    node: &Node,
    storage: &Arc<Storage>,
    health: Arc<Health>,
) -> Result<Live, LiveError> {
    let settings = &config.live;
    let clock = Arc::new(Clock::new(surroundings.clock, health.clone()));
    let twins = Arc::new(Twins::open(
        storage.clone(),
        settings.twin.as_deref(),
        &health,
    )?);
    let permissions = Permissions::new(settings)?;
    if mode == Mode::Present {
        // A damaged store shows in the health of the parts that read it.
        clock.continue_from(
            storage
                .read(|writer| writer.reader().last_before(Time(i64::MAX)))
                .ok()
                .flatten(),
        );
        if twins.current().is_some() {
            let names = twins.known_names()?;
            permissions.check_names(&names.signals, &names.habits)?;
        }
    }
    if let Some(servers) = settings.nats.as_ref().filter(|_| mode == Mode::Present) {
        node.join(&servers.0, "gemelo");
    }
    let folder = absolute(storage.folder())?;
    let controls = shared(node, wiring::CONTROLS, Some(&folder));
    let controls_file = node
        .cluster()
        .is_none()
        .then(|| folder.join("controls.json"));
    let switchboard = Arc::new(Switchboard::new(
        board(node, controls.clone())?,
        controls_file,
        health.clone(),
    ));
    let claims = Arc::new(Claims::new(board(
        node,
        shared(node, wiring::COMMANDS, None),
    )?));
    let bell = board(node, in_process(wiring::READINGS))?;
    let filter = Filter::new(&config)?;
    let forecasts = Forecasts::open(
        storage.clone(),
        clock.clone(),
        twins.clone(),
        &health,
        &config,
    )?;
    let forecasts = Arc::new(forecasts);
    let intake = Arc::new(Intake::new(
        storage.clone(),
        clock.clone(),
        health.clone(),
        claims.clone(),
        forecasts.clone(),
        filter,
        bell,
    ));
    let outputs = Arc::new(Outputs {
        estimates: board(node, shared(node, wiring::ESTIMATES, None))?,
        alarms: board(node, shared(node, wiring::ALARMS, None))?,
    });

    let tasks = Tasks::new(node.clone());
    let sinks = Arc::new(Sinks::default());
    if let Some(sink) = surroundings.sink {
        sinks.attach("given", sink);
    }
    let log = ActionLog {
        storage: storage.clone(),
        is_loud: mode == Mode::Present,
    };
    let dispatcher = Dispatcher::new(
        clock.clone(),
        switchboard.clone(),
        claims.clone(),
        sinks.clone(),
        log.clone(),
        tasks.clone(),
    );
    let hands = Hands {
        permissions,
        switchboard: switchboard.clone(),
        dispatcher: Arc::new(dispatcher),
        sinks: sinks.clone(),
        log,
    };
    let wires = Wires {
        clock: clock.clone(),
        health: health.clone(),
        storage: storage.clone(),
        intake: intake.clone(),
        forecasts: forecasts.clone(),
        switchboard: switchboard.clone(),
        sinks,
    };
    let sources = Sources::new(wires.clone(), tasks.clone(), settings.clone());
    let glimpses = Arc::new(Glimpses::default());
    if mode == Mode::Present {
        sources.connect()?;
        for camera in Camera::all(&config, storage, &glimpses, &tasks)? {
            sources.follow(camera, false);
        }
        tasks.spawn(Announcer::new(wires, twins.clone(), outputs.clone(), settings).serve());
    }
    tasks.spawn(async move { claims.follow().await });
    tasks.spawn(async move { switchboard.watch().await });

    let wiring = Wiring {
        node: node.clone(),
        health: health.clone(),
        intake: intake.clone(),
        controls,
        is_stepped: clock.manual().is_some(),
    };
    let mut parts = Parts {
        feed: Feed {
            clock,
            storage: storage.clone(),
            intake,
            twins,
            is_replay: mode == Mode::Replay,
        },
        incidents: Arc::new(Incidents::new(storage.clone())),
        activity: Arc::new(Activity::default()),
        transcript: Arc::new(Transcript::default()),
        roles: Vec::new(),
        node: node.clone(),
        config,
        health,
        forecasts,
        hands,
        outputs,
        sources,
        glimpses,
    };
    parts.roles = add_codelets(&parts, &wiring, tasks)?;
    // What a crash left of an upload is of no use.
    _ = std::fs::remove_dir_all(parts.uploads());
    if folder.join("codelets").is_dir() {
        gemelo_codelets::dct::Folder::new(storage.folder())
            .run(node, None)
            .await?;
    }
    Ok(Live::new(parts))
}

fn add_codelets(parts: &Parts, wiring: &Wiring, tasks: Tasks) -> Result<Vec<Role>, LiveError> {
    let settings = &parts.config.live;
    let notifier = Notifier {
        sinks: parts.hands.sinks.clone(),
        health: parts.health.clone(),
        tasks,
        webhook: settings.webhook.clone(),
        is_in_cluster: parts.node.cluster().is_some(),
    };
    let notifier = (!parts.feed.is_replay).then(|| Arc::new(notifier));
    let tolerated = settings
        .false_alarm_every
        .map_or_else(FalseAlarms::default, FalseAlarms);

    let needs = (
        parts.feed.clone(),
        parts.hands.sinks.clone(),
        parts.transcript.clone(),
    );
    let estimator = made_from(needs, |(feed, sinks, transcript)| {
        Estimator::new(feed, sinks, transcript)
    });
    let watching = Watching {
        tolerated,
        rules: parts.config.rules.clone(),
        health: parts.health.clone(),
    };
    let needs = (
        parts.feed.clone(),
        parts.incidents.clone(),
        notifier,
        watching,
    );
    let checker = made_from(needs, |(feed, incidents, notifier, watching)| {
        Checker::new(feed, incidents, notifier, watching)
    });
    let needs = (
        parts.feed.clone(),
        parts.hands.clone(),
        parts.health.clone(),
    );
    let habits = made_from(needs, |(feed, hands, health)| {
        Habits::new(feed, hands, health)
    });
    let needs = (
        parts.feed.clone(),
        parts.incidents.clone(),
        parts.activity.clone(),
        parts.config.clone(),
    );
    let learner = made_from(needs, |(feed, incidents, activity, config)| {
        Learner::new(feed, incidents, activity, config)
    });
    let mut roles = vec![
        wiring.add(Role::Estimator, estimator)?,
        wiring.add(Role::Detector, checker)?,
        wiring.add(Role::Habits, habits)?,
        wiring.add(Role::Learner, learner)?,
    ];
    if !parts.feed.is_replay {
        let needs = (
            parts.feed.clone(),
            parts.health.clone(),
            parts.incidents.clone(),
            parts.forecasts.clone(),
            settings.clone(),
        );
        let housekeeper = made_from(needs, |(feed, health, incidents, forecasts, settings)| {
            Housekeeper::new(
                feed.storage,
                feed.clock,
                health,
                incidents,
                forecasts,
                &settings,
            )
        });
        roles.push(wiring.add(Role::Housekeeper, housekeeper)?);
    }
    Ok(roles)
}

/// A part is made anew after each failure, each time from a copy of what it needs.
fn made_from<Needs: Clone, P>(needs: Needs, make: impl Fn(Needs) -> P) -> impl Fn() -> P {
    move || make(needs.clone())
}

fn board<T: Serialize + DeserializeOwned + Default>(
    node: &Node,
    reference: Reference,
) -> Result<Board<T>, LiveError> {
    Ok(Board::new(node.add_memory(reference)?))
}

fn absolute(folder: &Path) -> Result<std::path::PathBuf, LiveError> {
    std::path::absolute(folder).map_err(|source| LiveError::unreadable(folder, source))
}
