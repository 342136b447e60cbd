//! Reading a store, which may be in use.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use gemelo_series::{Cause, History, Period, Reading, Recording, Series, Source, Time};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row};
use serde::de::DeserializeOwned;

use crate::row::datum;
use crate::schema::{self, APPLICATION};
use crate::{About, FILE, StoreError};

/// The bytes of SQLite's header up to the end of the application's id.
const HEAD: usize = 72;
/// Enough readings to tell that a signal is busy, and few enough to count at once.
const BUSY: u32 = 1000;

/// A connection that reads.
pub struct Reader {
    pub(crate) database: Connection,
    pub(crate) version: usize,
}

/// What folding has done so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Folded {
    /// How many readings it has done away with.
    pub readings: usize,
    /// The end of the times of the batch that was folded last.
    pub until: Time,
}

/// How much a store holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    /// From its first reading to its last.
    pub period: Option<Period>,
    /// The readings of the signal that has most, counted up to 1,000.
    pub busiest: usize,
}

impl Reader {
    /// The store's file, if this path is one or is a folder with one.
    pub fn find(path: &Path) -> Option<PathBuf> {
        let file = if path.is_dir() {
            path.join(FILE)
        } else {
            path.into()
        };
        if !file.is_file() {
            return None;
        }
        let mut head = [0; HEAD];
        File::open(&file).ok()?.read_exact(&mut head).ok()?;
        (head.starts_with(b"SQLite format 3") && head.ends_with(&APPLICATION.to_be_bytes()))
            .then_some(file)
    }

    /// Opens a store's file.
    ///
    /// # Errors
    /// If it is no store, or a newer one.
    pub fn open(file: &Path) -> Result<Self, StoreError> {
        let database = Connection::open_with_flags(
            file,
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )?;
        let version = schema::version(&database, file)?;
        Ok(Self { database, version })
    }

    /// Each signal's name, with what is known about it.
    ///
    /// # Errors
    /// If the store cannot be read; so do all its other methods.
    pub fn signals(&self) -> Result<Vec<(String, About)>, StoreError> {
        let mut query = self
            .database
            .prepare_cached("SELECT name, about FROM signals ORDER BY name")?;
        Ok(query
            .query_map([], |row| Ok((row.get(0)?, json(row, 1)?)))?
            .collect::<Result<_, _>>()?)
    }

    /// The name here of the signal whose source now calls it `alias`.
    pub fn named_now(&self, alias: &str) -> Result<Option<String>, StoreError> {
        let query = "SELECT name FROM signals WHERE about ->> 'alias' = ? ORDER BY id DESC LIMIT 1";
        let mut query = self.database.prepare_cached(query)?;
        Ok(query.query_one([alias], |row| row.get(0)).optional()?)
    }

    /// A signal's readings in a period. Unless it comes from a table, the value that held at the start comes first.
    pub fn series(&self, name: &str, period: Period) -> Result<Option<Series>, StoreError> {
        let mut find = self
            .database
            .prepare_cached("SELECT id, about FROM signals WHERE name = ?")?;
        let Some((id, about)) = find
            .query_one([name], |row| {
                Ok((row.get::<_, i64>(0)?, json::<About>(row, 1)?))
            })
            .optional()?
        else {
            return Ok(None);
        };
        let About {
            unit,
            entity,
            kind,
            recording,
            hourly_until,
            ..
        } = about;
        let mut series = Series {
            name: name.into(),
            unit,
            entity,
            kind,
            recording,
            ..Series::default()
        };
        let mut states = HashMap::new();
        let mut query = self.database.prepare_cached(&format!(
            "SELECT time, value, cause FROM readings WHERE signal = ?1 AND time < ?3 AND time >=
             coalesce((SELECT max(time) FROM readings WHERE signal = ?1 AND time <= ?2 AND ?4), ?2) ORDER BY {}",
            self.oldest_first()
        ))?;
        let mut rows = query.query((
            id,
            period.start.0,
            period.end.0,
            recording != Recording::Table,
        ))?;
        while let Some(row) = rows.next()? {
            let time = Time(row.get(0)?);
            if time < period.start {
                // Of several readings at that time, only the last held on into the period.
                series.times.clear();
                series.values.clear();
                series.causes.clear();
                series.states.clear();
                states.clear();
            }
            series.times.push(time);
            series.values.push(match row.get_ref(1)? {
                ValueRef::Real(number) => number,
                ValueRef::Text(word) => {
                    *states.entry(word.to_ascii_lowercase()).or_insert_with(|| {
                        series
                            .states
                            .push(String::from_utf8_lossy(word).into_owned());
                        (series.states.len() - 1) as f64
                    })
                }
                _ => f64::NAN,
            });
            if let Ok(label) = row.get_ref(2)?.as_str() {
                series.causes.resize(series.times.len() - 1, Cause::None);
                series.causes.push(Cause::labelled(label));
            }
        }
        series.causes.resize(
            if series.causes.is_empty() {
                0
            } else {
                series.times.len()
            },
            Cause::None,
        );
        series.hourly = series
            .times
            .partition_point(|time| Some(*time) <= hourly_until);
        Ok(Some(series))
    }

    /// All signals in a period. A value that held at its start counts as read then.
    pub fn history(&self, period: Period) -> Result<History, StoreError> {
        let mut history = History::default();
        for (name, _) in self.signals()? {
            history.series.extend(
                self.series(&name, period)?
                    .filter(|series| !series.times.is_empty()),
            );
        }
        for series in &mut history.series {
            series.times[0] = series.times[0].max(period.start);
        }
        let rows = history.readings() as u64;
        history.sources.push(Source {
            name: FILE.into(),
            format: "gemelo's store".into(),
            rows,
            ..Source::default()
        });
        Ok(history)
    }

    /// Each signal's last reading, oldest first.
    pub fn latest(&self) -> Result<Vec<Reading>, StoreError> {
        self.latest_before(Time(i64::MAX))
    }

    /// Each signal's last reading before a time, oldest first.
    pub fn latest_before(&self, end: Time) -> Result<Vec<Reading>, StoreError> {
        let last_turn = if schema::has_batches(self.version) {
            "AND turn = (SELECT max(turn) FROM readings WHERE signal = id AND time =
                         (SELECT max(time) FROM readings WHERE signal = id AND time < ?1))"
        } else {
            ""
        };
        let mut query = self.database.prepare_cached(&format!(
            "SELECT name, about, time, value, cause FROM signals CROSS JOIN readings ON signal = id
             AND time = (SELECT max(time) FROM readings WHERE signal = id AND time < ?1) {last_turn} ORDER BY time"
        ))?;
        let reading = |row: &Row<'_>| {
            Ok(Reading {
                signal: row.get(0)?,
                unit: json::<About>(row, 1)?.unit,
                time: Time(row.get(2)?),
                value: datum(row.get_ref(3)?),
                cause: Cause::labelled(row.get_ref(4)?.as_str().unwrap_or_default()),
            })
        };
        Ok(query
            .query_map([end.0], reading)?
            .collect::<Result<_, _>>()?)
    }

    /// The time of the first reading of any signal at or after a time.
    pub fn first_from(&self, start: Time) -> Result<Option<Time>, StoreError> {
        self.time("SELECT min((SELECT min(time) FROM readings WHERE signal = id AND time >= ?)) FROM signals", start)
    }

    /// The time of the last reading of any signal before a time.
    pub fn last_before(&self, end: Time) -> Result<Option<Time>, StoreError> {
        self.time("SELECT max((SELECT max(time) FROM readings WHERE signal = id AND time < ?)) FROM signals", end)
    }

    /// Every signal by name, with the number of its readings in a period that have a value, counted up to `most`.
    pub fn census(&self, period: Period, most: usize) -> Result<Vec<(String, usize)>, StoreError> {
        let mut query = self.database.prepare_cached(
            "SELECT name, (SELECT count(*) FROM (
                 SELECT 1 FROM readings WHERE signal = id AND time >= ? AND time < ? AND value IS NOT NULL LIMIT ?
             )) FROM signals ORDER BY name",
        )?;
        let limits = [
            period.start.0,
            period.end.0,
            i64::try_from(most).unwrap_or(i64::MAX),
        ];
        let counts = query.query_map(limits, |row| {
            Ok((row.get(0)?, row.get::<_, i64>(1)? as usize))
        })?;
        Ok(counts.collect::<Result<_, _>>()?)
    }

    /// What folding has done, if anything.
    pub fn folded(&self) -> Result<Option<Folded>, StoreError> {
        if !schema::has_batches(self.version) {
            return Ok(None);
        }
        let mut query = self
            .database
            .prepare_cached("SELECT folded, folded_until FROM ledger WHERE folded > 0")?;
        let folded = |row: &Row<'_>| {
            Ok(Folded {
                readings: row.get::<_, i64>(0)? as usize,
                until: Time(row.get(1)?),
            })
        };
        Ok(query.query_one([], folded).optional()?)
    }

    /// How much it holds.
    pub fn extent(&self) -> Result<Extent, StoreError> {
        let first = self.first_from(Time(i64::MIN))?;
        let last = self.last_before(Time(i64::MAX))?;
        let period = first.zip(last).map(|(start, last)| Period {
            start,
            end: Time(last.0 + 1),
        });
        let query = "SELECT max((SELECT count(*) FROM (SELECT 1 FROM readings WHERE signal = id LIMIT ?))) FROM signals";
        let busiest: Option<u32> = self.database.query_one(query, [BUSY], |row| row.get(0))?;
        Ok(Extent {
            period,
            busiest: busiest.unwrap_or(0) as usize,
        })
    }

    /// The number of readings in a period.
    pub fn count(&self, period: Period) -> Result<usize, StoreError> {
        let query = "SELECT count(*) FROM signals CROSS JOIN readings ON signal = id AND time >= ? AND time < ?";
        Ok(self
            .database
            .query_one(query, [period.start.0, period.end.0], |row| {
                row.get::<_, i64>(0)
            })? as usize)
    }

    /// The record of a kind with a key.
    pub fn record<T: DeserializeOwned>(
        &self,
        kind: &str,
        key: &str,
    ) -> Result<Option<T>, StoreError> {
        Ok(self
            .database
            .prepare_cached("SELECT json FROM records WHERE kind = ? AND key = ?")?
            .query_one([kind, key], |row| json(row, 0))
            .optional()?)
    }

    /// The latest records of a kind, newest first.
    pub fn records<T: DeserializeOwned>(
        &self,
        kind: &str,
        most: u32,
    ) -> Result<Vec<T>, StoreError> {
        let mut query = self.database.prepare_cached(
            "SELECT json FROM records WHERE kind = ? ORDER BY time DESC, rowid DESC LIMIT ?",
        )?;
        Ok(query
            .query_map((kind, most), |row| json(row, 0))?
            .collect::<Result<_, _>>()?)
    }

    fn time(&self, query: &str, bound: Time) -> Result<Option<Time>, StoreError> {
        let time: Option<i64> = self
            .database
            .prepare_cached(query)?
            .query_one([bound.0], |row| row.get(0))?;
        Ok(time.map(Time))
    }

    /// The columns that order a signal's readings.
    fn oldest_first(&self) -> &'static str {
        if schema::has_batches(self.version) {
            "time, turn"
        } else {
            "time"
        }
    }
}

pub(crate) fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    let failed = |error: serde_json::Error| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
    };
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(failed)
}
