//! The twins in the data folder: `current.twin`, and each one so far in `twins/`.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Live;
use super::records::STATE;
use crate::{Error, Kind, Twin};

impl Live {
    /// Takes the twin that the configuration names, unless the one in the folder descends from that.
    pub(super) fn open_twin(&self) -> Result<(), Error> {
        let (current, origin) = (self.folder.join("current.twin"), self.reader()?.record::<u32>(STATE, "origin")?);
        let given =
            self.config.live.twin.as_ref().map(Twin::open).transpose()?.map(|twin| (twin.body().checksum(), twin));
        match given.filter(|(checksum, _)| origin != Some(*checksum) || !current.exists()) {
            Some((checksum, twin)) => {
                self.adopt(twin)?;
                self.write(|writer| writer.put(STATE, "origin", None, &checksum))
            }
            None if current.exists() => Twin::open(current).map(|twin| *self.twin.lock() = Some(Arc::new(twin))),
            None => Ok(()),
        }
    }

    /// Keeps a twin, and switches to it.
    pub(super) fn adopt(&self, twin: Twin) -> Result<(), Error> {
        let folder = self.folder.join("twins");
        std::fs::create_dir_all(&folder).map_err(|source| Error::Write { path: folder.clone(), source })?;
        let name = format!(
            "{}-{:08x}.twin",
            twin.world().grid().end().timestamp().strftime("%Y-%m-%d"),
            twin.body().checksum()
        );
        [folder.join(name), self.folder.join("current.twin")].iter().try_for_each(|path| twin.save(path))?;
        // A first message that is garbage must not decide what a known signal's readings are.
        let numbers = twin
            .world()
            .schema()
            .signals
            .iter()
            .filter(|own| own.states.is_empty() && matches!(own.kind, Kind::Measurement | Kind::Meter));
        for signal in numbers {
            self.write(|writer| {
                writer.describe(&signal.name, |about| {
                    (about.is_numeric, about.unit) =
                        (about.is_numeric.or(Some(true)), about.unit.take().or(signal.unit.clone()))
                })
            })?;
        }
        *self.twin.lock() = Some(Arc::new(twin));
        Ok(())
    }

    /// Has the learner look at the store now.
    pub(super) fn wake_learner(&self) {
        self.must_learn.store(true, Ordering::Relaxed);
    }
}
