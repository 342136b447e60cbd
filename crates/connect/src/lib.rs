//! The protocols of the live twin: MQTT, Home Assistant and webhooks. Each type here is one connection; whoever uses it
//! connects again when it fails.

pub mod home_assistant;
pub mod mqtt;

use std::time::Duration;

use gemelo_series::Datum;
use url::Url;

/// Why a connection failed. No message holds a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message is its variant's documentation")]
pub enum ConnectError {
    #[error("the address of {what} should look like {example}")]
    Address { what: &'static str, example: &'static str },
    #[error(
        "Home Assistant refused the token; make a long-lived access token in your profile there, and put it in GEMELO_HA_TOKEN"
    )]
    Token,
    #[error("Home Assistant refused `{request}`: {reason}")]
    Refused { request: String, reason: String },
    #[error("Home Assistant sent a message of over {0} MB, which is past the limit")]
    TooLarge(usize),
    #[error("{place}: {reason}")]
    Down { place: String, reason: String },
}

impl ConnectError {
    fn down(url: &Url, reason: impl ToString) -> Self {
        let place = format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPort]);
        Self::Down { place, reason: reason.to_string() }
    }
}

/// A state or a bare payload as a number or a word. Returns `None` for what is neither.
pub fn datum(text: &str) -> Option<Datum> {
    let text = text.trim();
    match text.parse::<f64>() {
        _ if gemelo_ingest::is_missing(text) => Some(Datum::Missing),
        Ok(number) => number.is_finite().then_some(Datum::Number(number)),
        Err(_) => (!text.contains(char::is_control)).then(|| Datum::Word(text.to_owned())),
    }
}

/// Posts JSON to an address, with a bearer token if one is given. No redirect is followed.
///
/// # Errors
/// If the address is wrong, or the reply is not a success.
pub async fn post(address: &str, token: Option<&str>, body: &serde_json::Value) -> Result<(), ConnectError> {
    send(reqwest::Method::POST, address, token, body).await
}

async fn send(
    method: reqwest::Method,
    address: &str,
    token: Option<&str>,
    body: &serde_json::Value,
) -> Result<(), ConnectError> {
    let url = Url::parse(address)
        .map_err(|_| ConnectError::Address { what: "a webhook", example: "https://example.org/hook" })?;
    let builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(Duration::from_secs(10))
        .no_proxy();
    let sending = async {
        let client = if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }.build()?;
        token
            .into_iter()
            .fold(client.request(method, url.clone()), |request, token| request.bearer_auth(token))
            .json(body)
            .send()
            .await
    };
    match sending.await.map(|reply| reply.status()) {
        Ok(status) if status.is_success() => Ok(()),
        Ok(status) => Err(ConnectError::down(&url, format!("it answered {status}"))),
        Err(error) => Err(ConnectError::down(&url, error.without_url())),
    }
}
