//! Writes several files at once, and tells the user of an earlier write that was interrupted.

use std::{fs, path::Path};

use super::console;
use crate::{
    checkout::{Checkout, FileChange},
    error::{Error, Result},
    write::Writer,
};

pub(super) fn writer_for(checkout: &Checkout) -> Result<Writer<'_>> {
    let writer = Writer::lock(checkout)?;
    writer.recover()?.iter().for_each(|done| console::note(&format!("note: {done}\n")));
    Ok(writer)
}

/// Prints each file's path.
pub(super) fn save_in(folder: &Path, files: Vec<(String, String)>) -> Result<()> {
    fs::create_dir_all(folder)
        .map_err(|error| Error::failed(format!("cannot create {}: {error}", folder.display())))?;
    let target = Checkout::open(folder)?;
    let writer = writer_for(&target)?;
    let change = |(name, after): (String, String)| FileChange {
        before: fs::read_to_string(folder.join(&name)).ok(),
        file: name.into(),
        after,
    };
    let changes: Vec<_> = files.into_iter().map(change).collect();
    writer.write(&changes)?;
    console::print(&String::from_iter(
        changes.iter().map(|it| format!("{}\n", folder.join(&it.file).display())),
    ))
}
