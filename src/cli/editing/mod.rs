//! The commands that work on a checkout.

use std::process::ExitCode;

use crate::error::Result;

#[derive(Debug, clap::Subcommand)]
pub(super) enum Command {}

impl Command {
    pub(super) fn run(self) -> Result<ExitCode> {
        match self {}
    }
}
