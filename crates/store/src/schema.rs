//! The store's tables, version by version.

use std::path::Path;

use rusqlite::Connection;

use crate::StoreError;

/// "gmlo", which SQLite keeps in bytes 68 to 71 of the file.
pub(crate) const APPLICATION: i32 = 0x676d_6c6f;

/// Each takes a store from the version that is its position to the next. Add to the end, and never change one.
/// Times are microseconds since 1970.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE signals (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, about TEXT NOT NULL) STRICT;
    CREATE TABLE readings (
        signal INTEGER NOT NULL, time INTEGER NOT NULL, value ANY, cause TEXT, PRIMARY KEY (signal, time)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE deliveries (slot INTEGER PRIMARY KEY, digest INTEGER NOT NULL) STRICT;
    CREATE TABLE records (kind TEXT NOT NULL, key TEXT NOT NULL, time INTEGER, json TEXT NOT NULL, PRIMARY KEY (kind, key)) STRICT;
    CREATE INDEX records_by_time ON records (kind, time);
"];

/// The store's version, which is 0 for an empty file.
pub(crate) fn version(database: &Connection, path: &Path) -> Result<usize, StoreError> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    match database.query_one(query, [], |row| <(i32, u32, u32)>::try_from(row))? {
        (APPLICATION, found, _) if found as usize > MIGRATIONS.len() => {
            Err(StoreError::Newer { path: path.into(), found: found as usize, known: MIGRATIONS.len() })
        }
        (APPLICATION, found, _) | (0, found @ 0, 0) => Ok(found as usize),
        _ => Err(StoreError::Foreign(path.into())),
    }
}

/// Brings a store up to the latest version. Each step is whole or not at all.
pub(crate) fn migrate(database: &mut Connection, path: &Path) -> Result<(), StoreError> {
    for (at, migration) in MIGRATIONS.iter().enumerate().skip(version(database, path)?) {
        let step = database.transaction()?;
        step.execute_batch(&format!(
            "{migration} PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {};",
            at + 1
        ))?;
        step.commit()?;
    }
    Ok(())
}
