//! A consistent copy of a data folder that may be in use.

use std::io;
use std::path::Path;

use gemelo_store::{FILE, Reader, StoreError};

use crate::Error;

/// Copies the store, the twins, the controls and the perception memories into a new folder, which appears only once
/// it is whole.
///
/// # Errors
/// If `data` has no store, or `copy` exists or cannot be written.
pub fn backup(data: &Path, copy: &Path) -> Result<(), Error> {
    let (file, failed) = (Reader::find(data).ok_or_else(|| StoreError::Foreign(data.into()))?, |source| Error::Write {
        path: copy.into(),
        source,
    });
    if copy.exists() {
        return Err(failed(io::Error::other("it exists already; name a new folder")));
    }
    let draft =
        std::path::absolute(copy).and_then(|own| tempfile::tempdir_in(own.parent().unwrap_or(&own))).map_err(failed)?;
    std::fs::set_permissions(draft.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700)).map_err(failed)?;
    Reader::open(&file)?.copy_to(&draft.path().join(FILE))?;
    for folder in ["", "twins"] {
        let files = data
            .join(folder)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| Path::new(folder).join(entry.file_name()));
        for name in files.filter(|name| {
            name.extension().is_some_and(|ending| ["twin", "json", "memory"].iter().any(|own| ending == *own))
        }) {
            std::fs::create_dir_all(draft.path().join(folder))
                .and_then(|()| std::fs::copy(data.join(&name), draft.path().join(&name)))
                .map_err(failed)?;
        }
    }
    std::fs::rename(draft.path(), copy).map_err(failed)
}
