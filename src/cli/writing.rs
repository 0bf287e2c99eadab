//! Writes several files at once, and tells the user of an earlier write that was interrupted.

use std::{fs, path::Path};

use super::console;
use crate::{
    checkout::{Checkout, FileChange},
    error::{Error, Result},
    report::change::standalone,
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
    let changes = files.into_iter().map(|(name, text)| replacement(&target, &name, text));
    let changes = changes.collect::<Result<Vec<_>>>()?;
    writer.write(&changes)?;

    let shown = |file: &Path| folder.join(file).display().to_string();
    for file in target.files_under("".as_ref()) {
        if standalone::is_named_like_a_patch(&file) && changes.iter().all(|it| it.file != file) {
            console::note(&format!("warning: {} is not from this run\n", shown(&file)));
        }
    }
    console::print(&String::from_iter(changes.iter().map(|it| shown(&it.file) + "\n")))
}

fn replacement(folder: &Checkout, name: &str, after: String) -> Result<FileChange> {
    let in_the_way = |why: &str| {
        Error::failed(format!("cannot replace {}: {why}", folder.root().join(name).display()))
            .help("remove it, or give another --out")
    };
    let file = folder
        .resolve(name.as_ref())
        .map_err(|_| in_the_way("it is a link that leaves the folder"))?;
    let before = folder.read(&file).map_err(|refusal| in_the_way(&refusal.why))?;
    Ok(FileChange { before: before.map(|it| it.text().to_owned()), file, after })
}
