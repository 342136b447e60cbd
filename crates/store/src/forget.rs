//! Deleting what is old, for an owner who asks for that.

use gemelo_series::{Span, Time};

use crate::sweep::{Job, Sweep};
use crate::{StoreError, Writer};

/// A batch that is left with only signals' last readings is looked at again after this long: newer ones may have come.
const REST: Span = Span::DAY;

impl Writer {
    /// Deletes a short piece of the batches, of any origin, that last gained a reading over `age` of running time ago.
    /// Each signal's last reading stays. Returns how many readings went, or `None` when nothing is due.
    pub fn forget(&mut self, age: Span) -> Result<Option<usize>, StoreError> {
        self.atomically(|writer| {
            let database = writer.database();
            let running = writer.running()?;
            let Some(mut sweep) = Sweep::due(database, Job::Forget, running, age)? else {
                return Ok(None);
            };
            let mut deleted = 0;
            while let Some(mut stretch) = sweep.next_stretch()? {
                if stretch.next.is_none() {
                    sweep.has_spared |= stretch
                        .rows
                        .pop()
                        .is_some_and(|last| last.batch == sweep.batch);
                }
                let old: Vec<_> = stretch
                    .rows
                    .iter()
                    .filter(|row| row.batch == sweep.batch)
                    .collect();
                sweep.delete(stretch.signal, &old)?;
                deleted += old.len();
            }
            sweep.save()?;
            if sweep.is_finished() && sweep.has_spared {
                let rests_until = running.0.saturating_add(REST.0);
                database.execute(
                    "UPDATE batches SET rests_until = ? WHERE id = ?",
                    [rests_until, sweep.batch],
                )?;
            } else if sweep.is_finished() {
                database.execute("DELETE FROM batches WHERE id = ?", [sweep.batch])?;
                database.execute("DELETE FROM sweeps WHERE batch = ?", [sweep.batch])?;
            }
            Ok(Some(deleted))
        })
    }

    /// Deletes the record of a kind with a key.
    pub fn forget_record(&self, kind: &str, key: &str) -> Result<(), StoreError> {
        self.database()
            .prepare_cached("DELETE FROM records WHERE kind = ? AND key = ?")?
            .execute([kind, key])?;
        Ok(())
    }

    /// Deletes the records of a kind that are dated before a time, except those with these keys.
    pub fn forget_records(
        &self,
        kind: &str,
        before: Time,
        keep: &[String],
    ) -> Result<(), StoreError> {
        let delete = "DELETE FROM records WHERE kind = ? AND time < ? AND key NOT IN (SELECT value FROM json_each(?))";
        self.database().execute(
            delete,
            (kind, before.0, serde_json::Value::from(keep).to_string()),
        )?;
        Ok(())
    }
}
