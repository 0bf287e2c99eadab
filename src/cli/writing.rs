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
    let change = |(name, after): (String, String)| {
        let file = target
            .resolve(name.as_ref())
            .map_err(|_| format!("{name} is a link that leaves the folder"))?;
        let before = target.read(&file).map_err(|refusal| refusal.to_string())?;
        Ok(FileChange { before: before.map(|it| it.text().to_owned()), file, after })
    };
    let changes: Vec<_> =
        files.into_iter().map(change).collect::<std::result::Result<_, String>>().map_err(
            |why| {
                Error::failed(format!("cannot write to {}: {why}", folder.display()))
                    .help("remove that file, or give another --out")
            },
        )?;
    writer.write(&changes)?;
    for file in
        target.files_under("".as_ref()).iter().filter(|it| standalone::is_named_like_a_patch(it))
    {
        if changes.iter().all(|change| change.file != *file) {
            console::note(&format!(
                "warning: {} is not from this run\n",
                folder.join(file).display()
            ));
        }
    }
    console::print(&String::from_iter(
        changes.iter().map(|it| format!("{}\n", folder.join(&it.file).display())),
    ))
}
