//! A consistent copy of a data folder that may be in use.

use std::io;
use std::path::Path;

use gemelo_store::{FILE, Reader, StoreError};

use crate::Error;

/// Names that start like this are of drafts, which may be gone in a moment.
const DRAFT: &str = ".gemelo";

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
    let draft = std::path::absolute(copy)
        .and_then(|own| tempfile::TempDir::with_prefix_in(DRAFT, own.parent().unwrap_or(&own)))
        .map_err(failed)?;
    std::fs::set_permissions(draft.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700)).map_err(failed)?;
    Reader::open(&file)?.copy_to(&draft.path().join(FILE))?;
    let is_kept = |name: &Path| {
        let is_file =
            name.extension().is_some_and(|ending| ["twin", "json", "memory", "ini"].iter().any(|own| ending == *own));
        // Home Assistant puts an add-on's settings there, with the password.
        (is_file && name != "options.json") || ["twins", "codelets", "memories"].iter().any(|own| name == *own)
    };
    copy_from(data, draft.path(), &is_kept, true).map_err(failed)?;
    std::fs::rename(draft.path(), copy).map_err(failed)
}

/// Copies the entries of a folder whose names pass the test, with all that is in them. Symbolic links among the user's
/// codelets stay links, since they may lead to a whole Python installation.
fn copy_from(folder: &Path, into: &Path, is_kept: &dyn Fn(&Path) -> bool, follows_links: bool) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let (name, from) = entry.map(|entry| (entry.file_name(), entry.path()))?;
        if !is_kept(name.as_ref()) {
            continue;
        }
        let (kind, to) = (if follows_links { from.metadata()? } else { from.symlink_metadata()? }, into.join(&name));
        if kind.is_dir() {
            let is_lasting = |name: &Path| !name.to_string_lossy().starts_with(DRAFT);
            std::fs::create_dir(&to)?;
            copy_from(&from, &to, &is_lasting, follows_links && name != "codelets")?;
        } else if kind.is_symlink() {
            std::os::unix::fs::symlink(from.read_link()?, to)?;
        } else if kind.is_file() {
            std::fs::copy(from, to)?;
        }
    }
    Ok(())
}
