//! Ways for readings and forecasts to come in over HTTP.

use std::io::Write;
use std::path::Path;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use futures_util::StreamExt;
use gemelo_connect::Forecast;
use gemelo_live::Reception;
use gemelo_series::{Datum, Reading, Span};
use gemelo_twin::{Error, Provenance};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Answer, App, Body, Named, Query, Refusal};

/// The largest upload in bytes. Other requests have at most 2 MB.
const LARGEST: usize = 1 << 30;
/// File systems take 255 bytes, and a reader may add an ending.
const LONGEST_NAME: usize = 200;
/// A reading that is further ahead than this was posted in the wrong zone, which its sender should hear.
const FURTHEST_AHEAD: Span = Span(5 * Span::MINUTE.0);
/// The most forecasts in a request: today's and tomorrow's of every signal that can have one.
const MOST_FORECASTS: usize = 200;

#[derive(Deserialize, ToSchema)]
pub(super) struct Posted {
    signal: String,
    /// A number, a state, or null for unavailable.
    #[schema(value_type = serde_json::Value)]
    value: Datum,
    /// Now, unless given.
    #[schema(format = DateTime)]
    time: Option<String>,
    unit: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Receipt {
    /// Those that are new in the store. Of a file, those with a value.
    readings: usize,
    /// What was assumed, skipped, or there already.
    notes: Vec<String>,
}

/// Takes readings, and answers once they are stored.
#[utoipa::path(post, path = "/api/readings", request_body = Vec<Posted>, responses((status = 200, description = "Stored", body = Receipt)))]
pub(super) async fn readings(
    State(App { live, .. }): State<App>,
    posted: Body<Vec<Posted>>,
) -> Answer<Receipt> {
    let reading = |Posted {
                       signal,
                       value,
                       time,
                       unit,
                   }: Posted| {
        let time = time.map_or_else(|| Ok(live.stamp()), |text| live.config().time(&text))?;
        if time > live.now() + FURTHEST_AHEAD {
            return Err(Refusal::unfit(format!(
                "the reading of `{signal}` at {time} lies in the future; check its clock and zone"
            )));
        }
        Ok(Reading {
            unit,
            ..Reading::new(&signal, time, value)
        })
    };
    let all: Vec<Reading> = posted?
        .0
        .into_iter()
        .map(reading)
        .collect::<Result<_, _>>()?;
    let receipt = live.put(all, Vec::new()).await?;
    live.sync()?;
    Ok(Json(Receipt {
        readings: receipt.stored,
        notes: receipt.notes(),
    }))
}

/// Another program's forecast of a signal.
#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PostedForecast {
    signal: String,
    /// When it became known. Now, unless given.
    #[schema(value_type = Option<String>, format = DateTime)]
    issued: Option<Value>,
    unit: Option<String>,
    /// Up to 2,016 objects, each with a `value` and either a `time`, or the `start` of a period for which it holds. Or an
    /// object from times to values.
    #[schema(example = json!([{ "time": "2027-01-31T14:00:00Z", "value": 3.5 }]))]
    values: Value,
}

#[derive(Serialize, ToSchema)]
pub(super) struct ForecastReceipt {
    /// Those that are new in the store.
    forecasts: usize,
    /// Why the others are not.
    notes: Vec<String>,
}

/// Takes forecasts of the weather, solar power or prices, and answers once they are stored.
#[utoipa::path(post, path = "/api/given", request_body = Vec<PostedForecast>, responses((status = 200, description = "Stored", body = ForecastReceipt)))]
pub(super) async fn given(
    State(app): State<App>,
    posted: Body<Vec<PostedForecast>>,
) -> Answer<ForecastReceipt> {
    let posted = posted?.0;
    if posted.len() > MOST_FORECASTS {
        return Err(Refusal::unfit(format!(
            "a request has at most {MOST_FORECASTS} forecasts; put a signal's values into one"
        )));
    }
    let parse = |posted: &PostedForecast| {
        Forecast::parse(&posted.signal, &serde_json::json!(posted), app.live.stamp())
    };
    let forecasts = posted.iter().map(parse).collect::<Result<_, _>>();
    let forecasts = forecasts.map_err(Refusal::unfit)?;
    let receptions = tokio::task::block_in_place(|| app.live.give(forecasts))?;
    let note = |(reception, posted): (&Reception, &PostedForecast)| {
        let reason = match reception {
            Reception::Stored => return None,
            Reception::Repeat => "says only what an earlier one did",
            Reception::Unwanted => "is left out by `include` or `exclude`",
        };
        Some(format!("the forecast of `{}` {reason}", posted.signal))
    };
    let notes: Vec<String> = receptions.iter().zip(&posted).filter_map(note).collect();
    Ok(Json(ForecastReceipt {
        forecasts: posted.len() - notes.len(),
        notes,
    }))
}

/// Adds a file of any kind that `gemelo learn` reads to the store. The twin learns from it.
#[utoipa::path(post, path = "/api/history", params(Named), request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, description = "Stored", body = Receipt)))]
pub(super) async fn history(
    State(app): State<App>,
    named: Query<Named>,
    body: axum::body::Body,
) -> Answer<Receipt> {
    let name = named?.0.name;
    let name = Path::new(&name)
        .file_name()
        .filter(|file| file.len() < LONGEST_NAME && !name.contains('\0'));
    let name = name.ok_or(Refusal::new(
        StatusCode::BAD_REQUEST,
        "`name` must be the file's name",
    ))?;
    let uploads = app.live.uploads();
    let failed = |source: std::io::Error| Error::Write {
        path: uploads.clone(),
        source,
    };
    let folder = std::fs::create_dir_all(&uploads)
        .and_then(|()| tempfile::tempdir_in(&uploads))
        .map_err(failed)?;
    let path = folder.path().join(name);
    let mut file = std::fs::File::create(&path).map_err(failed)?;
    let mut parts = body.into_data_stream();
    let mut size = 0;
    while let Some(part) = parts.next().await {
        let part = part.map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, error))?;
        size += part.len();
        if size > LARGEST {
            return Err(Refusal::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "an upload has at most 1 GB; use `gemelo learn` on this file",
            ));
        }
        tokio::task::block_in_place(|| file.write_all(&part)).map_err(failed)?;
    }
    app.work(move |live| {
        let plain = |error: Error| {
            Refusal::unfit(
                error
                    .to_string()
                    .replace(&format!("{}/", folder.path().display()), ""),
            )
        };
        let mut config = live.config().clone();
        config.timezone = config
            .timezone
            .or(live.twin().and_then(|twin| twin.timezone()));
        let history = gemelo_twin::read(&[path], &config).map_err(plain)?;
        let receipt = live.import(&history)?;
        let notes = [Provenance::of(&history).notes, receipt.notes()].concat();
        Ok(Receipt {
            readings: receipt.stored - receipt.unavailable,
            notes,
        })
    })
    .await
}

#[derive(Deserialize, ToSchema)]
pub(super) struct Hub {
    #[schema(example = "http://homeassistant.local:8123")]
    url: String,
    /// A long-lived access token. It is kept in the data folder, for its owner alone to read.
    token: String,
}

/// Imports a Home Assistant's history, and follows it from now on.
#[utoipa::path(post, path = "/api/home-assistant", request_body = Hub, responses((status = 204, description = "Connected")))]
pub(super) async fn home_assistant(
    State(app): State<App>,
    hub: Body<Hub>,
) -> Result<StatusCode, Refusal> {
    let Hub { url, token } = hub?.0;
    app.live.connect_to_home_assistant(&url, &token).await?;
    Ok(StatusCode::NO_CONTENT)
}
