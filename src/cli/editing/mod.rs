//! The commands that work on a checkout.

mod demo;
mod init;
mod patch;
pub(super) mod survey;

use std::process::ExitCode;

use crate::error::Result;

#[derive(Debug, clap::Subcommand)]
pub(super) enum Command {
    Patch(Box<patch::Args>),
    Init(Box<init::Args>),
    Demo(demo::Args),
}

impl Command {
    pub(super) fn run(self) -> Result<ExitCode> {
        match self {
            Self::Patch(args) => args.run(),
            Self::Init(args) => args.run(),
            Self::Demo(args) => args.run(),
        }
    }
}
