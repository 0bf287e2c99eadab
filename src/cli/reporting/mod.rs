//! The commands whose result is a report.

mod advise;

use std::process::ExitCode;

use crate::error::Result;

#[derive(Debug, clap::Subcommand)]
pub(super) enum Command {
    Advise(advise::Args),
}

impl Command {
    pub(super) fn run(self) -> Result<ExitCode> {
        match self {
            Self::Advise(args) => args.run(),
        }
    }
}
