//! Alarms as records. Each is made once, and always gets an end.
//!
//! Its id, signal, start and evidence never change. Until it is decided on, the detector that raised it may name its
//! kind better and add signals that fall silent with it. No other detector may, and so no restart does. When its fault
//! returns, it stands again.

mod checker;
mod notice;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use checker::{Checker, Watching};
use gemelo_series::Time;
use gemelo_world::{Alarm, FaultKind};
use notice::are_alike;
pub(crate) use notice::subjects;
pub use notice::{Decision, Notice};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::LiveError;
use crate::storage::Storage;

/// The kind of record in the store.
const ALARMS: &str = "alarm";

pub(crate) struct Incidents {
    storage: Arc<Storage>,
    /// The records that have no end, newest first. They are read on first use.
    open: Mutex<Option<Vec<Notice>>>,
    /// How many changes of the past the records have been checked against.
    checked: AtomicU64,
}

impl Incidents {
    pub(crate) fn new(storage: Arc<Storage>) -> Self {
        Self {
            storage,
            open: Mutex::default(),
            checked: 0.into(),
        }
    }

    /// How many changes of the past the records have been checked against.
    pub(crate) fn checked(&self) -> u64 {
        self.checked.load(Ordering::SeqCst)
    }

    /// The latest records, newest first.
    pub(crate) fn latest(&self, most: u32) -> Result<Vec<Notice>, LiveError> {
        Ok(self.storage.reader()?.records(ALARMS, most)?)
    }

    /// The records that have no end, whether or not the owner has decided on them.
    pub(crate) fn open(&self) -> Result<Vec<Notice>, LiveError> {
        Ok(self.lock()?.clone())
    }

    /// Records what the owner says, and returns whether there is an alarm with this id.
    pub(crate) fn decide(&self, id: &str, decision: Decision) -> Result<bool, LiveError> {
        let mut open = self.lock()?;
        let Some(notice) = self.find(id)? else {
            return Ok(false);
        };
        if notice.is_new_normal() && decision != Decision::Accept {
            return Err(LiveError::AlreadyAccepted);
        }
        self.save(
            Notice {
                decision: Some(decision),
                ..notice
            },
            &mut open,
        )?;
        self.storage.sync()?;
        Ok(true)
    }

    /// Gives a record its end, unless it has one.
    pub(crate) fn end(&self, id: &str, time: Time) -> Result<(), LiveError> {
        self.change(id, |notice| {
            notice.alarm.end = Some(time.max(notice.alarm.raised))
        })
    }

    /// Deletes the records that were raised before a time and have ended.
    pub(crate) fn forget(&self, before: Time) -> Result<(), LiveError> {
        let open: Vec<String> = self
            .lock()?
            .iter()
            .map(|notice| notice.id.clone())
            .collect();
        self.storage
            .write(|writer| writer.forget_records(ALARMS, before, &open))
    }

    /// Makes a record with no end, and returns its id.
    fn raise(&self, alarm: &Alarm) -> Result<String, LiveError> {
        let mut open = self.lock()?;
        let mut id = format!(
            "{:x}-{:x}",
            alarm.raised.0 / 1000,
            crc32fast::hash(alarm.signal.as_bytes())
        );
        while self.find(&id)?.is_some() {
            id.push('x');
        }
        self.save(
            Notice {
                id: id.clone(),
                alarm: Alarm {
                    end: None,
                    ..alarm.clone()
                },
                decision: None,
            },
            &mut open,
        )?;
        Ok(id)
    }

    /// Takes over what the detector that raised an alarm has made of it since.
    fn refine(&self, id: &str, alarm: &Alarm) -> Result<(), LiveError> {
        self.change(id, |notice| {
            if notice.decision.is_none() {
                notice.alarm.kind = alarm.kind;
                notice.alarm.neighbours.clone_from(&alarm.neighbours);
            }
        })
    }

    /// Adds the signals that an incident has reached, which undoes a dismissal, and brings a meter's totals up to date. A
    /// later detector that has seen only a part of it cannot lower those.
    fn extend(&self, id: &str, alarm: &Alarm) -> Result<(), LiveError> {
        let size = |alarm: &Alarm| alarm.tally.as_ref().map(|tally| tally.expected.abs());
        self.change(id, |notice| {
            let recorded = &mut notice.alarm;
            if size(alarm) > size(recorded) && recorded.signal == alarm.signal {
                recorded.tally.clone_from(&alarm.tally);
            }
            for signal in &alarm.involved {
                if *signal != recorded.signal && !recorded.involved.contains(signal) {
                    recorded.involved.push(signal.clone());
                    notice
                        .decision
                        .take_if(|decision| *decision == Decision::Dismiss);
                }
            }
        })
    }

    /// Lets a record that has ended stand again, since its fault has returned as this alarm says.
    fn reopen(&self, id: &str, alarm: &Alarm) -> Result<(), LiveError> {
        let mut open = self.lock()?;
        // Several records may be of one silence, and only some of their signals silent again.
        let Some(mut notice) = self
            .find(id)?
            .filter(|notice| alarm.kind != FaultKind::Silent || are_alike(&notice.alarm, alarm))
        else {
            return Ok(());
        };
        let Some(end) = notice.alarm.end.take() else {
            return Ok(());
        };
        for pause in alarm.pauses.iter().filter(|pause| pause.end > end) {
            notice.alarm.note_return(*pause);
        }
        self.save(notice, &mut open)
    }

    /// Only a record with no end can change.
    fn change(&self, id: &str, change: impl FnOnce(&mut Notice)) -> Result<(), LiveError> {
        let mut open = self.lock()?;
        let Some(before) = open.iter().find(|notice| notice.id == id) else {
            return Ok(());
        };
        let mut after = before.clone();
        change(&mut after);
        if after == *before {
            Ok(())
        } else {
            self.save(after, &mut open)
        }
    }

    fn find(&self, id: &str) -> Result<Option<Notice>, LiveError> {
        self.storage
            .read(|writer| writer.reader().record(ALARMS, id))
    }

    fn save(&self, notice: Notice, open: &mut Vec<Notice>) -> Result<(), LiveError> {
        self.storage
            .write(|writer| writer.put(ALARMS, &notice.id, Some(notice.alarm.raised), &notice))?;
        match open.iter_mut().find(|known| known.id == notice.id) {
            Some(known) => *known = notice,
            None => open.insert(0, notice),
        }
        open.retain(|notice| notice.alarm.end.is_none());
        Ok(())
    }

    fn lock(&self) -> Result<MappedMutexGuard<'_, Vec<Notice>>, LiveError> {
        let mut open = self.open.lock();
        if open.is_none() {
            let mut all = self.latest(u32::MAX)?;
            all.retain(|notice| notice.alarm.end.is_none());
            *open = Some(all);
        }
        Ok(MutexGuard::map(open, Option::get_or_insert_default))
    }
}
