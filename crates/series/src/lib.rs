//! Signals, readings and aligned frames: the vocabulary that every other part of gemelo shares.
//!
//! A [`History`] holds readings as they were recorded. A [`Schema`] says what each [`Signal`] is and
//! which step suits them all, and lays a history out as a [`Frame`] of evenly spaced rows.
//! Nothing here reads or writes files.

mod empty;
mod entities;
mod frame;
mod grid;
mod history;
mod kind;
mod memory;
mod mentions;
mod merge;
mod names;
mod profile;
mod progress;
mod quantity;
mod reading;
mod resample;
mod role;
mod rolling;
mod sampling;
mod schema;
mod signal;
pub mod stored;
mod time;
pub mod unit;
mod vocabulary;
mod wording;

pub use empty::NONE;
pub use frame::{Column, Frame};
pub use grid::{Grid, GridError, MAX_CELLS};
pub use history::{Cause, History, Recording, Series, Skipped, Source};
pub use kind::{COMPASS, Kind};
pub use memory::has_room_for;
pub use merge::in_order;
pub use names::{UnknownName, listed, plural, words};
pub use profile::Profile;
pub use progress::Progress;
pub use quantity::{crosses_zero, is_price, may_share_quantity, natural_bounds, total_unit};
pub use reading::{Datum, Reading};
pub use role::{Role, Side, follows_the_sun, is_holiday_calendar, shared_word_count};
pub use rolling::Rolling;
pub use sampling::Sampling;
pub use schema::Schema;
pub use signal::Signal;
pub use time::{Period, Span, SpanError, Time};
