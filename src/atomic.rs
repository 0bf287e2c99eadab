//! Replaces one output file, such as a snapshot or a report, whole or not at all.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

/// Writes beside `path` and renames over it. A symlink and the old file's mode survive.
pub(crate) fn replace<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), E>,
) -> Result<(), E> {
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let existing = fs::metadata(&target).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // A pipe or a device is written to, never replaced.
        return write(&mut File::create(path)?);
    }
    let folder = target.parent().filter(|parent| !parent.as_os_str().is_empty());
    // Unlike the library's own, a file made this way gets the umask's usual mode.
    let mut temporary = tempfile::Builder::new()
        .prefix(".plimsoll-")
        .make_in(folder.unwrap_or(Path::new(".")), |path| File::create_new(path))?;
    if let Some(metadata) = existing {
        temporary.as_file().set_permissions(metadata.permissions())?;
    }
    write(temporary.as_file_mut())?;
    temporary.as_file().sync_all()?;
    temporary.persist(target).map_err(|failure| failure.error)?;
    Ok(())
}
