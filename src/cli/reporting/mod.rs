//! The commands whose result is a report.

mod advise;
mod drift;
pub(super) mod output;

use std::process::ExitCode;

use crate::error::Result;

#[derive(Debug, clap::Subcommand)]
pub(super) enum Command {
    Advise(Box<advise::Args>),
    Drift(Box<drift::Args>),
}

impl Command {
    pub(super) fn run(self) -> Result<ExitCode> {
        match self {
            Self::Advise(args) => args.run(),
            Self::Drift(args) => args.run(),
        }
    }
}
