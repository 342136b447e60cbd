//! Questions to the twin.

use axum::Json;
use axum::extract::State;
use axum::response::IntoResponse;
use gemelo_live::{Live, LiveError};
use gemelo_series::Span;
use gemelo_twin::Error;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Answer, App, Query, Refusal};
use crate::views::{Chart, Curve, Recent, chart_horizon};

/// The twin's signals with their roles and what their models use, and its entities, links and accuracy, as in `gemelo show --json`.
#[utoipa::path(get, path = "/api/twin", responses((status = 200, description = "The twin", body = Object)))]
pub(super) async fn twin(State(app): State<App>) -> Result<impl IntoResponse, Refusal> {
    Ok(Json(app.twin()?.summary()).into_response())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Shown {
    /// A signal.
    name: String,
    /// How far back from the newest reading: `3d`.
    span: Option<String>,
}

/// A signal's readings, what the twin would say without them, and its forecast.
#[utoipa::path(get, path = "/api/signal", params(Shown), responses((status = 200, description = "Its curves", body = Chart)))]
pub(super) async fn signal(State(app): State<App>, shown: Query<Shown>) -> Answer<Chart> {
    let Shown { name, span } = shown?.0;
    let length: Span = span
        .as_deref()
        .unwrap_or("3d")
        .parse()
        .map_err(Refusal::unfit)?;
    app.work(move |live| {
        chart(live, &name, length)?.ok_or_else(|| Refusal::missing("there is no such signal"))
    })
    .await
}

fn chart(live: &Live, name: &str, length: Span) -> Result<Option<Chart>, Error> {
    let series = live.reader()?.series(name, live.last(length)?)?;
    let measured = series.as_ref().map(Curve::measured);
    let Some(learned) = live
        .twin()
        .filter(|learned| learned.world().schema().find(name).is_ok())
    else {
        return Ok(measured.map(|measured| Chart {
            measured,
            ..Chart::default()
        }));
    };
    let measured = measured.unwrap_or_default();
    let outlook = match live.outlook(learned, None) {
        Err(LiveError::NothingToContinue(_)) => {
            return Ok(Some(Chart {
                measured,
                ..Chart::default()
            }));
        }
        outlook => outlook?,
    };
    let world = outlook.twin().world();
    let forecast = outlook.forecast(chart_horizon(world))?;
    let recent = Recent::new(world, outlook.history(), forecast.estimates);
    Ok(Some(Chart {
        given: forecast.given,
        ..recent.chart(name, measured)?
    }))
}
