//! Who may see and change the twin.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use gemelo_codelets::Access;
use serde::Serialize;
use utoipa::ToSchema;

use super::api::Refusal;
use crate::Error;

/// The time that a request may take, upload included.
const PATIENCE: Duration = Duration::from_secs(600);

/// What a client may do.
#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    Owner,
    Viewer,
}

pub(super) struct Door {
    /// For each role its password, and the cookie that stands for it until the twin restarts.
    keys: Vec<(Role, String, String)>,
    pub(super) hosts: Vec<String>,
    /// Passwords are tried one at a time, and a wrong one takes a second.
    turn: tokio::sync::Mutex<()>,
}

impl Door {
    pub(super) fn new(address: SocketAddr, owner: Option<String>, viewer: Option<String>) -> Result<Self, Error> {
        if owner.is_none() && (!address.ip().is_loopback() || viewer.is_some()) {
            return Err(Error::Config(format!(
                "serving on {address} takes a login; set a password in GEMELO_PASSWORD"
            )));
        }
        if owner.iter().chain(&viewer).any(|password| password.chars().count() < 8) {
            return Err(Error::Config("a password needs at least 8 characters".into()));
        }
        let keys = [(Role::Owner, owner), (Role::Viewer, viewer)].into_iter();
        let keys = keys.filter_map(|(role, password)| Some((role, password?, format!("gemelo={}", super::token()))));
        Ok(Self { keys: keys.collect(), hosts: Vec::new(), turn: tokio::sync::Mutex::default() })
    }

    /// The role of a password, and its cookie.
    pub(super) async fn open(&self, given: &str) -> Option<(Role, &str)> {
        let _turn = self.turn.lock().await;
        let key = self.keys.iter().find(|(_, password, _)| Access::matches(given, password));
        if key.is_none() {
            // A client that hangs up does not cut this short.
            tokio::task::block_in_place(|| std::thread::sleep(Duration::from_secs(1)));
        }
        key.map(|(role, _, cookie)| (*role, cookie.as_str()))
    }

    async fn role(&self, headers: &HeaderMap) -> Option<Role> {
        let cookies = || {
            headers.get_all(header::COOKIE).iter().filter_map(|own| own.to_str().ok()).flat_map(|own| own.split(';'))
        };
        let known = self.keys.iter().find(|(.., cookie)| cookies().any(|given| Access::matches(given.trim(), cookie)));
        match known {
            _ if self.keys.is_empty() => Some(Role::Owner),
            Some((role, ..)) => Some(*role),
            None => Some(self.open(Access::bearer(headers)?).await?.0),
        }
    }

    async fn check(&self, request: &mut Request) -> Result<(), Refusal> {
        let headers = request.headers();
        let text = |name: header::HeaderName| headers.get(name).map(|own| own.to_str().unwrap_or_default());
        let host = text(header::HOST).unwrap_or_default();
        let is_named = self.hosts.iter().any(|own| own.eq_ignore_ascii_case(host.split(':').next().unwrap_or(host)));
        if !is_named && !Access::is_addressed_directly(headers) {
            return Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "this name is not under `hosts` in the [live] table; use the address",
            ));
        }
        if text(header::ORIGIN).is_some_and(|origin| origin.split_once("://").is_none_or(|(_, own)| own != host)) {
            return Err(Refusal::new(StatusCode::FORBIDDEN, "pages of other sites may not use the twin"));
        }
        let (path, role) = (request.uri().path(), self.role(headers).await);
        let is_public = ["/", "/health", "/openapi.json", "/api/login"].contains(&path) || path.starts_with("/assets/");
        let changes = request.method() != Method::GET && path != "/api/whatif";
        match role {
            _ if is_public => Ok(()),
            None => {
                Err(Refusal::new(StatusCode::UNAUTHORIZED, "log in, or send the password as `Authorization: Bearer`"))
            }
            Some(Role::Viewer) if changes => Err(Refusal::new(StatusCode::FORBIDDEN, "a viewer may only look")),
            Some(role) => {
                request.extensions_mut().insert(role);
                Ok(())
            }
        }
    }
}

pub(super) async fn admit(State(door): State<Arc<Door>>, mut request: Request, next: Next) -> Response {
    let late = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the request took too long").into_response();
    let mut response = match door.check(&mut request).await {
        Ok(()) => tokio::time::timeout(PATIENCE, next.run(request)).await.unwrap_or_else(late),
        Err(refusal) => refusal.into_response(),
    };
    let guards = [
        ("x-content-type-options", "nosniff"),
        ("cache-control", "no-store"),
        ("cross-origin-resource-policy", "same-origin"),
    ];
    guards
        .into_iter()
        .for_each(|(name, value)| _ = response.headers_mut().insert(name, HeaderValue::from_static(value)));
    response
}
