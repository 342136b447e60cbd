//! Reading a store, which may be in use.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use gemelo_series::{Cause, Datum, History, Period, Reading, Recording, Series, Source, Time};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row};
use serde::de::DeserializeOwned;

use crate::schema::{self, APPLICATION};
use crate::{About, FILE, StoreError};

/// A connection that reads.
pub struct Reader(pub(crate) Connection);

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
        let (file, mut head) = (if path.is_dir() { path.join(FILE) } else { path.into() }, [0; 72]);
        std::fs::File::open(Some(&file).filter(|file| file.is_file())?)
            .and_then(|mut file| file.read_exact(&mut head))
            .ok()?;
        (head.starts_with(b"SQLite format 3") && head.ends_with(&APPLICATION.to_be_bytes())).then_some(file)
    }

    /// Opens a store's file.
    ///
    /// # Errors
    /// If it is no store, or a newer one.
    pub fn open(file: &Path) -> Result<Self, StoreError> {
        let database =
            Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        schema::version(&database, file).map(|_| Self(database))
    }

    /// Each signal's name, with what is known about it.
    ///
    /// # Errors
    /// If the store cannot be read; so do all its other methods.
    pub fn signals(&self) -> Result<Vec<(String, About)>, StoreError> {
        let mut query = self.0.prepare_cached("SELECT name, about FROM signals ORDER BY name")?;
        Ok(query.query_map([], |row| Ok((row.get(0)?, json(row, 1)?)))?.collect::<Result<_, _>>()?)
    }

    /// A signal's readings in a period. Unless it comes from a table, the value that held at the start comes first.
    pub fn series(&self, name: &str, period: Period) -> Result<Option<Series>, StoreError> {
        let mut find = self.0.prepare_cached("SELECT id, about FROM signals WHERE name = ?")?;
        let Some((id, about)) =
            find.query_one([name], |row| Ok((row.get::<_, i64>(0)?, json::<About>(row, 1)?))).optional()?
        else {
            return Ok(None);
        };
        let About { unit, entity, kind, recording, hourly_until, .. } = about;
        let (mut series, mut states) =
            (Series { name: name.into(), unit, entity, kind, recording, ..Series::default() }, HashMap::new());
        let mut query = self.0.prepare_cached(
            "SELECT time, value, cause FROM readings WHERE signal = ?1 AND time < ?3 AND time >=
             coalesce((SELECT max(time) FROM readings WHERE signal = ?1 AND time <= ?2 AND ?4), ?2)",
        )?;
        let mut rows = query.query((id, period.start.0, period.end.0, recording != Recording::Table))?;
        while let Some(row) = rows.next()? {
            series.times.push(Time(row.get(0)?));
            series.values.push(match row.get_ref(1)? {
                ValueRef::Real(number) => number,
                ValueRef::Text(word) => *states.entry(word.to_ascii_lowercase()).or_insert_with(|| {
                    series.states.push(String::from_utf8_lossy(word).into_owned());
                    (series.states.len() - 1) as f64
                }),
                _ => f64::NAN,
            });
            if let Ok(label) = row.get_ref(2)?.as_str() {
                series.causes.resize(series.times.len() - 1, Cause::None);
                series.causes.push(Cause::labelled(label));
            }
        }
        series.causes.resize(if series.causes.is_empty() { 0 } else { series.times.len() }, Cause::None);
        series.hourly = series.times.partition_point(|time| Some(*time) <= hourly_until);
        Ok(Some(series))
    }

    /// All signals in a period. A value that held at its start counts as read then.
    pub fn history(&self, period: Period) -> Result<History, StoreError> {
        let mut history = History::default();
        for (name, _) in self.signals()? {
            history.series.extend(self.series(&name, period)?.filter(|series| !series.times.is_empty()));
        }
        history.series.iter_mut().for_each(|series| series.times[0] = series.times[0].max(period.start));
        let rows = history.readings() as u64;
        history.sources.push(Source { name: FILE.into(), format: "gemelo's store".into(), rows, ..Source::default() });
        Ok(history)
    }

    /// Each signal's last reading.
    pub fn latest(&self) -> Result<Vec<Reading>, StoreError> {
        let mut query = self.0.prepare_cached(
            "SELECT name, about, time, value, cause FROM signals CROSS JOIN readings
             ON signal = id AND time = (SELECT max(time) FROM readings WHERE signal = id) ORDER BY time",
        )?;
        let reading = |row: &Row<'_>| {
            let value = row.get(3).map(Datum::Number).or_else(|_| row.get(3).map(Datum::Word)).unwrap_or_default();
            let cause = Cause::labelled(row.get_ref(4)?.as_str().unwrap_or_default());
            Ok(Reading {
                signal: row.get(0)?,
                unit: json::<About>(row, 1)?.unit,
                time: Time(row.get(2)?),
                value,
                cause,
            })
        };
        Ok(query.query_map([], reading)?.collect::<Result<_, _>>()?)
    }

    /// How much it holds.
    pub fn extent(&self) -> Result<Extent, StoreError> {
        let query = "SELECT min((SELECT min(time) FROM readings WHERE signal = id)), max((SELECT max(time) FROM readings WHERE signal = id)),
                     max((SELECT count(*) FROM (SELECT 1 FROM readings WHERE signal = id LIMIT 1000))) FROM signals";
        let (first, last, busiest): (Option<i64>, Option<i64>, Option<u32>) =
            self.0.query_one(query, [], |row| row.try_into())?;
        let period = first.zip(last).map(|(first, last)| Period { start: Time(first), end: Time(last + 1) });
        Ok(Extent { period, busiest: busiest.unwrap_or(0) as usize })
    }

    /// The number of readings in a period.
    pub fn count(&self, period: Period) -> Result<usize, StoreError> {
        let query = "SELECT count(*) FROM signals CROSS JOIN readings ON signal = id AND time >= ? AND time < ?";
        Ok(self.0.query_one(query, [period.start.0, period.end.0], |row| row.get::<_, i64>(0))? as usize)
    }

    /// The record of a kind with a key.
    pub fn record<T: DeserializeOwned>(&self, kind: &str, key: &str) -> Result<Option<T>, StoreError> {
        Ok(self
            .0
            .prepare_cached("SELECT json FROM records WHERE kind = ? AND key = ?")?
            .query_one([kind, key], |row| json(row, 0))
            .optional()?)
    }

    /// The latest records of a kind, newest first.
    pub fn records<T: DeserializeOwned>(&self, kind: &str, most: u32) -> Result<Vec<T>, StoreError> {
        let mut query =
            self.0.prepare_cached("SELECT json FROM records WHERE kind = ? ORDER BY time DESC, rowid DESC LIMIT ?")?;
        Ok(query.query_map((kind, most), |row| json(row, 0))?.collect::<Result<_, _>>()?)
    }

    /// Writes a whole and consistent copy to a file that does not exist yet.
    pub fn copy_to(&self, file: &Path) -> Result<(), StoreError> {
        Ok(self.0.execute("VACUUM INTO ?", [file.to_string_lossy()]).map(drop)?)
    }
}

fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    let failed = |error: serde_json::Error| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
    };
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(failed)
}
