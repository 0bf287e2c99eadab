//! Results go to stdout and everything else to stderr.

use std::io::{self, ErrorKind, Write};

use crate::error::{Error, Result};

/// Prints a result. A reader that has gone away, as `head` does, is no error.
pub(super) fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::failed(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints to stderr. If that fails there is nowhere left to say so.
pub(super) fn note(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
