//! Writing to a store. What a call has written survives the process being killed, and after a sync a power cut too.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::path::Path;

use gemelo_series::{Cause, Datum, Reading, Time};
use rusqlite::Connection;
use rusqlite::types::Value;
use serde::Serialize;

use crate::fit::{Misfit, fitted, is_brief, is_name};
use crate::{About, FILE, MOST_SIGNALS, Misfits, Reader, StoreError, schema};

/// The latest deliveries that are remembered, which is far more than a broker leaves unacknowledged.
const DELIVERIES: i64 = 4096;

/// The one connection that writes. It can read too.
pub struct Writer {
    reader: Reader,
    signals: HashMap<String, (i64, About)>,
    delivered: i64,
    _lock: File,
}

impl Writer {
    /// Opens the store in a folder, making both if need be.
    ///
    /// # Errors
    /// If another process has it, or it is no store or a newer one.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let (failed, path) = (|source| StoreError::File { path: folder.into(), source }, folder.join(FILE));
        // When people are at home is nobody else's business.
        std::os::unix::fs::DirBuilderExt::mode(std::fs::DirBuilder::new().recursive(true), 0o700)
            .create(folder)
            .map_err(failed)?;
        let lock = File::create(folder.join("lock")).map_err(failed)?;
        lock.try_lock().map_err(|error| {
            if let TryLockError::Error(source) = error { failed(source) } else { StoreError::InUse(folder.into()) }
        })?;
        let mut database = Connection::open(&path)?;
        schema::migrate(&mut database, &path)?;
        database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 33554432; PRAGMA wal_autocheckpoint = 4000")?;
        let delivered = database.query_one("SELECT coalesce(max(slot), 0) FROM deliveries", [], |row| row.get(0))?;
        let mut writer = Self { reader: Reader(database), signals: HashMap::new(), delivered, _lock: lock };
        writer.load().map(|()| writer)
    }

    /// For reading on the same connection.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// What is known about a signal, if it is in the store.
    pub fn about(&self, signal: &str) -> Option<&About> {
        self.signals.get(signal).map(|(_, about)| about)
    }

    /// How many more signals it takes.
    pub fn room(&self) -> usize {
        MOST_SIGNALS.saturating_sub(self.signals.len())
    }

    /// Changes what is known about a signal, adding it if it is new and there is room.
    ///
    /// # Errors
    /// If the store cannot be written; so do all its other methods.
    pub fn describe(&mut self, signal: &str, change: impl FnOnce(&mut About)) -> Result<(), StoreError> {
        let mut about = self.about(signal).cloned().unwrap_or_default();
        change(&mut about);
        let has_room = self.room() > 0 && is_name(signal);
        if self.about(signal).map_or(has_room, |known| *known != about) {
            let upsert = "INSERT INTO signals (name, about) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET about = excluded.about RETURNING id";
            let id = self.reader.0.prepare_cached(upsert)?.query_one([signal, &text(&about)], |row| row.get(0))?;
            self.signals.insert(signal.to_owned(), (id, about));
        }
        Ok(())
    }

    /// Stores readings and the digests of the messages that brought them, all or none. Returns those that were new, in
    /// their signals' units, and those that do not fit.
    pub fn append(&mut self, readings: &[Reading], deliveries: &[u64]) -> Result<(Vec<Reading>, Misfits), StoreError> {
        self.reader.0.execute_batch("BEGIN IMMEDIATE")?;
        let result = self
            .insert(readings, deliveries)
            .and_then(|stored| Ok(self.reader.0.execute_batch("COMMIT").map(|()| stored)?));
        if result.is_err() {
            _ = self.reader.0.execute_batch("ROLLBACK");
            self.load()?;
        }
        result
    }

    /// Returns once everything written so far is on the disk. Syncing every write would wear out a memory card.
    pub fn sync(&self) -> Result<(), StoreError> {
        // One synced commit takes the whole log before it along.
        let synced = self
            .reader
            .0
            .execute_batch(&format!("PRAGMA synchronous = FULL; PRAGMA application_id = {}", schema::APPLICATION));
        Ok(synced.and(self.reader.0.execute_batch("PRAGMA synchronous = NORMAL"))?)
    }

    /// Whether a message with this digest was among the latest that were stored.
    pub fn has_delivery(&self, digest: u64) -> Result<bool, StoreError> {
        Ok(self.reader.0.prepare_cached("SELECT 1 FROM deliveries WHERE digest = ?")?.exists([digest.cast_signed()])?)
    }

    /// Keeps a record, in place of any of its kind with the same key. One with no time is kept for ever.
    pub fn put(&self, kind: &str, key: &str, time: Option<Time>, record: &impl Serialize) -> Result<(), StoreError> {
        let upsert = "INSERT INTO records VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET time = excluded.time, json = excluded.json";
        Ok(self
            .reader
            .0
            .prepare_cached(upsert)?
            .execute((kind, key, time.map(|time| time.0), text(record)))
            .map(drop)?)
    }

    /// Deletes some of what is older than a time, but no signal's last reading. Returns whether more may be left.
    pub fn forget(&self, before: Time) -> Result<bool, StoreError> {
        const AT_ONCE: usize = 20_000;
        let delete = "DELETE FROM readings WHERE (signal, time) IN (SELECT signal, time FROM signals CROSS JOIN readings ON signal = id
                      AND time < min(?1, (SELECT max(time) FROM readings WHERE signal = id)) LIMIT ?2)";
        self.reader.0.execute("DELETE FROM records WHERE time < ?", [before.0])?;
        Ok(self.reader.0.execute(delete, [before.0, AT_ONCE as i64])? == AT_ONCE)
    }

    fn load(&mut self) -> Result<(), StoreError> {
        let ids = self
            .reader
            .0
            .prepare("SELECT id FROM signals ORDER BY name")?
            .query_map([], |row| row.get(0))?
            .collect::<Result<Vec<i64>, _>>()?;
        self.signals =
            self.reader.signals()?.into_iter().zip(ids).map(|((name, about), id)| (name, (id, about))).collect();
        Ok(())
    }

    fn insert(&mut self, readings: &[Reading], deliveries: &[u64]) -> Result<(Vec<Reading>, Misfits), StoreError> {
        let (mut stored, mut unfit) = (Vec::with_capacity(readings.len()), Misfits::default());
        for reading in readings {
            if !is_brief(reading) {
                unfit.note(reading, Misfit::Length);
                continue;
            }
            let is_numeric = (reading.value != Datum::Missing).then_some(matches!(reading.value, Datum::Number(_)));
            let tells_more = |about: &About| {
                (about.is_numeric.is_none() && is_numeric.is_some()) || (about.unit.is_none() && reading.unit.is_some())
            };
            if self.about(&reading.signal).is_none_or(tells_more) {
                self.describe(&reading.signal, |about| {
                    (about.is_numeric, about.unit) =
                        (about.is_numeric.or(is_numeric), about.unit.take().or(reading.unit.clone()))
                })?;
            }
            let known = self.signals.get(&reading.signal).ok_or(Misfit::NoRoom);
            let (id, reading) = match known.and_then(|(id, about)| Ok((id, fitted(reading, about)?))) {
                Ok(fitted) => fitted,
                Err(why) => {
                    unfit.note(reading, why);
                    continue;
                }
            };
            let value = match &reading.value {
                Datum::Missing => Value::Null,
                Datum::Number(number) => Value::Real(*number),
                Datum::Word(word) => Value::Text(word.to_string()),
            };
            let cause = (reading.cause != Cause::None).then(|| reading.cause.label());
            if self.reader.0.prepare_cached("INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?)")?.execute((
                id,
                reading.time.0,
                value,
                cause,
            ))? > 0
            {
                stored.push(reading);
            }
        }
        for digest in deliveries {
            self.delivered += 1;
            self.reader
                .0
                .prepare_cached("REPLACE INTO deliveries VALUES (?, ?)")?
                .execute([self.delivered, digest.cast_signed()])?;
        }
        self.reader
            .0
            .prepare_cached("DELETE FROM deliveries WHERE slot <= ?")?
            .execute([self.delivered - DELIVERIES])?;
        Ok((stored, unfit))
    }
}

fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("records are plain data")
}

#[cfg(test)]
mod tests {
    use gemelo_series::Period;

    use super::*;

    const ALWAYS: Period = Period { start: Time(0), end: Time(i64::MAX) };

    fn power(time: i64, number: f64, unit: &str) -> Reading {
        Reading { unit: Some(unit.into()), ..Reading::new("power", Time(time), Datum::Number(number)) }
    }

    #[test]
    fn readings_are_stored_once_in_their_first_unit_and_misfits_are_counted() {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = Writer::open(folder.path()).unwrap();
        let word = Reading::new("power", Time(4), Datum::Word("oops".into()));
        let (stored, unfit) = writer
            .append(&[power(1, 1500.0, "W"), power(2, 1.5, "kW"), power(1, 9.0, "W"), power(3, 1.0, "°C"), word], &[7])
            .unwrap();
        assert_eq!(stored, [power(1, 1500.0, "W"), power(2, 1500.0, "W")]);
        assert!(unfit.to_string().starts_with("2 readings not stored, such as one of `power`: its unit"), "{unfit}");
        assert!(matches!(Writer::open(folder.path()), Err(StoreError::InUse(_))));
        drop(writer);
        assert!(Writer::open(folder.path()).unwrap().has_delivery(7).unwrap());
        let reader = Reader::open(&Reader::find(folder.path()).unwrap()).unwrap();
        assert_eq!(reader.history(ALWAYS).unwrap().series[0].values, [1500.0; 2]);
    }

    #[test]
    fn a_full_disk_loses_nothing_and_writing_goes_on_when_there_is_room() {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = Writer::open(folder.path()).unwrap();
        writer.append(&[power(1, 1.0, "W")], &[]).unwrap();
        let flood: Vec<Reading> = (0..9000).map(|time| Reading::new("new", Time(time), Datum::Number(0.5))).collect();
        writer.reader.0.execute_batch("PRAGMA max_page_count = 1").unwrap();
        assert!(writer.append(&flood, &[]).unwrap_err().to_string().contains("disk is full"));
        assert_eq!(writer.reader().count(ALWAYS).unwrap(), 1);
        writer.reader.0.execute_batch("PRAGMA max_page_count = 100000").unwrap();
        writer.append(&flood, &[]).unwrap();
        assert_eq!(writer.reader().count(ALWAYS).unwrap(), 9001);

        while writer.forget(Time(8000)).unwrap() {}
        assert_eq!(
            writer.reader().history(ALWAYS).unwrap().series.iter().map(|own| own.times.len()).collect::<Vec<_>>(),
            [1000, 1]
        );
    }

    #[test]
    fn a_newer_store_and_another_database_are_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        Writer::open(folder.path()).unwrap().reader.0.execute_batch("PRAGMA user_version = 99").unwrap();
        assert!(matches!(Writer::open(folder.path()), Err(StoreError::Newer { found: 99, .. })));
        Connection::open(folder.path().join(FILE)).unwrap().execute_batch("PRAGMA application_id = 0").unwrap();
        assert!(matches!(Writer::open(folder.path()), Err(StoreError::Foreign(_))));
    }
}
