//! Running another program, and giving it a copy of files to read.

use std::{
    fs,
    io::{self, ErrorKind},
    path::Path,
    process::{Command, Stdio},
};

use super::Unrendered;
use crate::checkout::{Checkout, Draft, folder_of};

/// Its standard output.
pub(super) fn run(command: &mut Command) -> Result<String, Unrendered> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().map_err(|error| match error.kind() {
        ErrorKind::NotFound => Unrendered::Unavailable(format!("{program} is not on the PATH")),
        _ => Unrendered::Failed(format!("{program} cannot be run: {error}")),
    })?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let cause = said.split_once("Error: ").map_or(&*said, |(_, cause)| cause);
    let lines = cause.lines().map(str::trim).take_while(|line| !line.starts_with("Use --debug"));
    let cause = lines.filter(|line| !line.is_empty()).take(6).collect::<Vec<_>>().join(" ");
    Err(Unrendered::Failed(format!("{program} failed: {cause}")))
}

/// Copies a file, or what it links to, as the draft has it.
pub(super) fn copy(
    from: &Path,
    to: &Path,
    checkout: &Checkout,
    draft: &Draft<'_>,
) -> io::Result<()> {
    fs::create_dir_all(folder_of(to))?;
    let real = checkout.resolve(from).ok();
    match draft.edited().find(|(file, _)| Some(*file) == real.as_deref()) {
        Some((_, text)) => fs::write(to, text),
        None => fs::write(to, fs::read(from)?),
    }
}
