//! The JSON API. Each handler carries its own part of the OpenAPI description.

mod answers;
mod forecast;
mod intake;
mod owner;
mod planners;
mod question;
mod state;
mod whatif;
mod workings;

use std::sync::Arc;

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use gemelo_codelets::memory::Revision;
use gemelo_live::{Live, LiveError};
use gemelo_twin::{Error, Twin};
use gemelo_world::WorldError;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Info, Ref, ResponseBuilder};
use utoipa::{IntoParams, PartialSchema, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::access::Access;

/// The heavy jobs that may wait for their turn: a few pages full of charts.
const MOST_WAITING: usize = 64;
/// The most rows that a forecast or a what-if looks ahead, which takes about a second on a large twin.
const MOST_ROWS: i64 = 3000;

/// What handlers share.
#[derive(Clone)]
pub(crate) struct App {
    live: Live,
    access: Arc<Access>,
    /// The current values as last served, with their revision.
    values: Arc<parking_lot::Mutex<(Option<Revision>, axum::body::Bytes)>>,
    /// Room for work that takes a while, and for work that waits for that.
    working: Arc<Semaphore>,
    waiting: Arc<Semaphore>,
}

impl App {
    pub(crate) fn new(live: Live, access: Arc<Access>) -> Self {
        Self {
            live,
            access,
            values: Arc::default(),
            working: Semaphore::new(1).into(),
            waiting: Semaphore::new(MOST_WAITING).into(),
        }
    }

    fn twin(&self) -> Result<Arc<Twin>, Refusal> {
        self.live
            .twin()
            .ok_or_else(|| Refusal::missing("there is no twin yet"))
    }

    /// Runs one heavy job at a time, on a thread of its own, so that it never takes the live twin's turn.
    async fn work<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Live) -> Result<T, Refusal> + Send + 'static,
    ) -> Answer<T> {
        let busy = || {
            Refusal::new(
                StatusCode::TOO_MANY_REQUESTS,
                "the twin is busy with other questions; ask again",
            )
        };
        let _place = self.waiting.try_acquire().map_err(|_| busy())?;
        let turn = self.working.clone().acquire_owned().await;
        let live = self.live.clone();
        let alone = move || {
            let _turn = turn;
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(rayon::current_num_threads().div_ceil(2))
                .build();
            pool.map_err(|_| busy())?.install(|| Ok(Json(job(&live)?)))
        };
        tokio::task::spawn_blocking(alone)
            .await
            .map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error))?
    }
}

/// The most alarms, actions or events in one answer.
const MOST_RECORDS: u32 = 500;

/// Reads the latest records of some kind from the store.
fn latest<T>(read: impl FnOnce(u32) -> Result<Vec<T>, LiveError>) -> Answer<Vec<T>> {
    Ok(Json(tokio::task::block_in_place(|| read(MOST_RECORDS))?))
}

type Answer<T> = Result<Json<T>, Refusal>;
type Body<T> = Result<Json<T>, JsonRejection>;
type Query<T> = Result<axum::extract::Query<T>, QueryRejection>;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Named {
    name: String,
}

/// Why a request was not carried out.
#[derive(Serialize, ToSchema)]
pub(crate) struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    error: String,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, error: impl ToString) -> Self {
        Self {
            status,
            error: error.to_string(),
        }
    }

    /// The request is well formed, and asks for something that cannot be done.
    fn unfit(why: impl ToString) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, why)
    }

    fn missing(what: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, what)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let is_ours = matches!(error, Error::Store(_) | Error::Write { .. });
        Self::new(
            if is_ours {
                StatusCode::SERVICE_UNAVAILABLE
            } else {
                StatusCode::UNPROCESSABLE_ENTITY
            },
            error,
        )
    }
}

impl From<LiveError> for Refusal {
    fn from(error: LiveError) -> Self {
        match error {
            LiveError::Codelets(_) | LiveError::ClusterSilent => {
                Self::new(StatusCode::SERVICE_UNAVAILABLE, error)
            }
            error => Error::from(error).into(),
        }
    }
}

impl From<gemelo_codelets::Error> for Refusal {
    fn from(error: gemelo_codelets::Error) -> Self {
        LiveError::from(error).into()
    }
}

impl From<WorldError> for Refusal {
    fn from(error: WorldError) -> Self {
        Self::unfit(error)
    }
}

impl From<JsonRejection> for Refusal {
    fn from(rejection: JsonRejection) -> Self {
        match rejection.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => Self::new(
                status,
                "a request has at most 2 MB; send it in parts, or as a file to /api/history",
            ),
            status => Self::new(status, rejection.body_text()),
        }
    }
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}

pub(crate) fn router() -> Router<App> {
    let (router, mut description) = OpenApiRouter::new()
        .routes(routes!(state::health))
        .routes(routes!(state::metrics))
        .routes(routes!(state::status))
        .routes(routes!(state::values))
        .routes(routes!(state::events))
        .routes(routes!(answers::twin))
        .routes(routes!(answers::signal))
        .routes(routes!(forecast::forecast))
        .routes(routes!(planners::emhass))
        .routes(routes!(planners::predbat))
        .routes(routes!(whatif::whatif))
        .routes(routes!(owner::login))
        .routes(routes!(owner::alarms, owner::decide))
        .routes(routes!(owner::habits, owner::allow))
        .routes(routes!(owner::pause))
        .routes(routes!(owner::actions))
        .routes(routes!(workings::perception))
        .routes(routes!(workings::picture))
        .routes(routes!(workings::codelets))
        .routes(routes!(workings::memory))
        .routes(routes!(intake::readings))
        .routes(routes!(intake::given))
        .routes(routes!(intake::history))
        .routes(routes!(intake::home_assistant))
        .split_for_parts();
    description.info = Info::new("gemelo", env!("CARGO_PKG_VERSION"));
    let components = description.components.get_or_insert_default();
    components
        .schemas
        .insert("Refusal".into(), Refusal::schema());
    components.add_security_scheme(
        "password",
        SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)),
    );
    description.security = Some(vec![
        SecurityRequirement::default(),
        SecurityRequirement::new("password", [""; 0]),
    ]);
    for operation in description
        .paths
        .paths
        .values_mut()
        .flat_map(|path| [&mut path.get, &mut path.post])
        .flatten()
    {
        for (status, meaning) in [
            ("4XX", "The request is wrong, or not allowed"),
            ("503", "The store or the cluster cannot be used"),
        ] {
            let content = Content::new(Some(Ref::from_schema_name("Refusal")));
            let response = ResponseBuilder::new()
                .description(meaning)
                .content("application/json", content);
            operation
                .responses
                .responses
                .insert(status.into(), response.build().into());
        }
    }
    router
        .route(
            "/openapi.json",
            axum::routing::get(async || Json(description)),
        )
        .fallback(async || Refusal::missing("no such route; see /openapi.json"))
}
