//! Values and times that come as text or in JSON.

use gemelo_series::{Datum, Time};
use serde_json::Value;

/// A state or a bare payload as a number or a word. Returns `None` for what is neither.
pub(crate) fn datum(text: &str) -> Option<Datum> {
    let text = text.trim();
    match text.parse::<f64>() {
        _ if gemelo_ingest::is_missing(text) => Some(Datum::Missing),
        Ok(number) => number.is_finite().then_some(Datum::Number(number)),
        Err(_) => (!text.contains(char::is_control)).then(|| Datum::Word(text.to_owned())),
    }
}

/// Anything in JSON but a list or an object.
pub(crate) fn plain(value: &Value) -> Option<Datum> {
    match value {
        Value::Null => Some(Datum::Missing),
        Value::Bool(flag) => Some(Datum::Word(flag.to_string())),
        Value::Number(number) => number.as_f64().map(Datum::Number),
        Value::String(text) => datum(text),
        Value::Array(_) | Value::Object(_) => None,
    }
}

/// RFC 3339, or seconds or milliseconds since 1970.
pub(crate) fn instant(value: &Value) -> Option<Time> {
    /// As seconds this would be the year 33658, and as milliseconds it is 2001.
    const FEWEST_MILLISECONDS: f64 = 1e12;
    match value.as_f64() {
        Some(count) if count >= FEWEST_MILLISECONDS => Some(Time((count * 1e3).round() as i64)),
        Some(count) => Some(Time::from_seconds(count)),
        None => value.as_str()?.parse().ok(),
    }
}
