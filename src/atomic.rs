//! Replaces one output file, such as a snapshot or a report, whole or not at all.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

/// Writes beside `path` and renames over it. A symlink and the old file's mode survive.
pub(crate) fn replace<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), E>,
) -> Result<(), E> {
    let (target, existing) = (behind_links(path), fs::metadata(path).ok());
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // A pipe or a device is written to, never replaced.
        return write(&mut File::create(path)?);
    }
    if existing.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
        return Err(io::Error::other("it is read-only").into());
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

/// Unlike `canonicalize`, this follows a link to a file that is yet to be made.
fn behind_links(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last().unwrap_or_default()
}
