//! Requests, replies and events on one WebSocket.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error as SocketError, Message};
use url::Url;

use crate::ConnectError;

/// The longest message, in MB.
const MOST_MEGABYTES: usize = 64;
/// Events that wait to be stored. Past this the connection is given up, and the gap is filled from the history.
const QUEUE: usize = 20_000;
/// Home Assistant pings every 55 s, so a longer silence is a dead connection.
const SILENCE: Duration = Duration::from_secs(130);

/// Where a Home Assistant is, and a token for it.
#[derive(Clone)]
pub struct Hub {
    url: Url,
    token: String,
}

type Request = (Value, oneshot::Sender<Value>);

/// Makes requests on one connection, which ends when the last clone is dropped.
#[derive(Clone)]
pub struct Client {
    hub: Hub,
    requests: mpsc::Sender<Request>,
}

impl Hub {
    /// # Errors
    /// If the address is not one of the web.
    pub fn new(address: &str, token: &str) -> Result<Self, ConnectError> {
        let url = Url::parse(address.trim())
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or(ConnectError::Address {
            what: "Home Assistant",
            example: "http://homeassistant.local:8123",
        })?;
        Ok(Self {
            url,
            token: token.trim().to_owned(),
        })
    }

    /// Signs in. Returns a client, the events that it will subscribe to, and a task that ends with the connection.
    ///
    /// # Errors
    /// If it cannot be reached, or refuses the token.
    pub async fn connect(
        &self,
    ) -> Result<(Client, mpsc::Receiver<Value>, JoinHandle<ConnectError>), ConnectError> {
        let url = self.url.clone();
        let failed = move |error: SocketError| match error {
            SocketError::Capacity(_) => ConnectError::TooLarge(MOST_MEGABYTES),
            SocketError::Http(reply) => ConnectError::down(
                &url,
                format!(
                    "it answered {}, so it may not be a Home Assistant",
                    reply.status()
                ),
            ),
            error => ConnectError::down(&url, error),
        };
        let limits = WebSocketConfig::default()
            .max_message_size(Some(MOST_MEGABYTES << 20))
            .max_frame_size(Some(MOST_MEGABYTES << 20));
        let sign_in = async {
            let (mut socket, _) = tokio_tungstenite::connect_async_with_config(
                self.api("websocket").replacen("http", "ws", 1),
                Some(limits),
                true,
            )
            .await?;
            socket.next().await.transpose()?;
            socket
                .send(Message::text(
                    json!({ "type": "auth", "access_token": self.token }).to_string(),
                ))
                .await?;
            let is_accepted = socket
                .next()
                .await
                .transpose()?
                .is_some_and(|reply| parsed(&reply)["type"] == "auth_ok");
            Ok(is_accepted.then_some(socket))
        };
        let socket = timeout(Duration::from_secs(15), sign_in)
            .await
            .map_err(|_| ConnectError::down(&self.url, "it does not answer"))?;
        let mut socket = socket.map_err(&failed)?.ok_or(ConnectError::Token)?;
        let url = self.url.clone();
        let (requests, mut asked) = mpsc::channel::<Request>(64);
        let (events, received) = mpsc::channel(QUEUE);
        let task = tokio::spawn(async move {
            let mut waiting = HashMap::new();
            let mut last_id = 0u64;
            loop {
                tokio::select! {
                    request = asked.recv() => {
                        let Some((mut request, reply)) = request else { return ConnectError::down(&url, "closed") };
                        last_id += 1;
                        request["id"] = last_id.into();
                        waiting.insert(last_id, reply);
                        if let Err(error) = socket.send(Message::text(request.to_string())).await { return failed(error) }
                    }
                    message = timeout(SILENCE, socket.next()) => match message.ok().flatten().transpose().map(|frame| frame.as_ref().map(parsed)) {
                        Err(error) => return failed(error),
                        Ok(None) => return ConnectError::down(&url, "the connection ended"),
                        Ok(Some(mut message)) if message["type"] == "event" => if events.try_send(message["event"].take()).is_err() {
                            return ConnectError::down(&url, "events came faster than they could be stored");
                        },
                        Ok(Some(message)) => _ = message["id"].as_u64().and_then(|id| waiting.remove(&id)).map(|reply| reply.send(message)),
                    },
                }
            }
        });
        Ok((
            Client {
                hub: self.clone(),
                requests,
            },
            received,
            task,
        ))
    }

    fn api(&self, path: &str) -> String {
        format!("{}/api/{path}", self.url.as_str().trim_end_matches('/'))
    }
}

fn parsed(message: &Message) -> Value {
    serde_json::from_str(message.to_text().unwrap_or_default()).unwrap_or_default()
}

fn service_call(service: &str, data: Value) -> Value {
    let (domain, service) = service.split_once('.').unwrap_or_default();
    json!({ "type": "call_service", "domain": domain, "service": service, "service_data": data })
}

impl Client {
    /// Sends a request of some `type`, and returns its result.
    ///
    /// # Errors
    /// If it is refused, or the connection ends.
    pub async fn call(&self, request: Value) -> Result<Value, ConnectError> {
        let name = request["type"].as_str().unwrap_or_default().to_owned();
        let (sender, reply) = oneshot::channel();
        _ = self.requests.send((request, sender)).await;
        let mut reply = timeout(SILENCE, reply)
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or_else(|| ConnectError::down(&self.hub.url, "the connection ended"))?;
        match reply["error"]["message"].as_str() {
            Some(reason) => Err(ConnectError::Refused {
                request: name,
                reason: reason.to_owned(),
            }),
            None => Ok(reply["result"].take()),
        }
    }

    /// Calls a service such as `light.turn_on`.
    ///
    /// # Errors
    /// If it is refused, as it is to a read-only user, or the connection ends.
    pub async fn call_service(&self, service: &str, data: Value) -> Result<(), ConnectError> {
        self.call(service_call(service, data)).await.map(drop)
    }

    /// Calls a service that answers, such as `weather.get_forecasts`, and returns its response.
    ///
    /// # Errors
    /// As [`Client::call_service`].
    pub async fn ask_service(&self, service: &str, data: Value) -> Result<Value, ConnectError> {
        let mut request = service_call(service, data);
        request["return_response"] = true.into();
        let mut result = self.call(request).await?;
        Ok(result
            .get_mut("response")
            .map(Value::take)
            .unwrap_or_default())
    }

    /// Shows an entity that no integration provides, until Home Assistant restarts; or with no state, takes it away.
    ///
    /// # Errors
    /// If the token is not an administrator's.
    pub async fn show(&self, entity: &str, state: Option<&Value>) -> Result<(), ConnectError> {
        let method = if state.is_some() {
            reqwest::Method::POST
        } else {
            reqwest::Method::DELETE
        };
        crate::webhook::send(
            method,
            &self.hub.api(&format!("states/{entity}")),
            Some(&self.hub.token),
            state.unwrap_or(&Value::Null),
        )
        .await
    }
}
