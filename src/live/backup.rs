//! A consistent copy of a data folder that may be in use.

use std::io;
use std::path::Path;

use gemelo_store::{FILE, Reader, StoreError};

use crate::Error;

/// Copies the store, the twins, the controls, the memories and the user's codelets into a new folder, which appears only
/// once it is whole.
///
/// # Errors
/// If `data` has no store, or `copy` exists or cannot be written.
pub fn backup(data: &Path, copy: &Path) -> Result<(), Error> {
    let (file, failed) =
        (Reader::find(data).filter(|_| data.is_dir()).ok_or_else(|| StoreError::Foreign(data.into()))?, |source| {
            Error::Write { path: copy.into(), source }
        });
    if copy.exists() {
        return Err(failed(io::Error::other("it exists already; name a new folder")));
    }
    let draft =
        std::path::absolute(copy).and_then(|own| tempfile::tempdir_in(own.parent().unwrap_or(&own))).map_err(failed)?;
    std::fs::set_permissions(draft.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700)).map_err(failed)?;
    Reader::open(&file)?.copy_to(&draft.path().join(FILE))?;
    let is_kept = |name: &Path| {
        let is_file =
            name.extension().is_some_and(|ending| ["twin", "json", "memory", "ini"].iter().any(|own| ending == *own));
        is_file || ["twins", "codelets", "memories"].iter().any(|own| name == *own)
    };
    copy_from(data, draft.path(), &is_kept).map_err(failed)?;
    std::fs::rename(draft.path(), copy).map_err(failed)
}

/// Copies the entries of a folder whose names pass the test, with all that is in them. Connections stay connections.
fn copy_from(folder: &Path, into: &Path, is_kept: &dyn Fn(&Path) -> bool) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let (kind, to) = (entry.file_type()?, into.join(entry.file_name()));
        if !is_kept(entry.file_name().as_ref()) {
        } else if kind.is_dir() {
            // Files whose names start like this are drafts, which may be gone in a moment.
            let is_lasting = |name: &Path| !name.to_string_lossy().starts_with(".gemelo");
            std::fs::create_dir(&to).and_then(|()| copy_from(&entry.path(), &to, &is_lasting))?;
        } else if kind.is_symlink() {
            std::os::unix::fs::symlink(entry.path().read_link()?, to)?;
        } else if kind.is_file() {
            std::fs::copy(entry.path(), to)?;
        }
    }
    Ok(())
}
