//! The command line: one file per command wires the stages together, prints and exits.

mod console;
mod editing;
mod settings;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Debug, Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    #[command(flatten)]
    Editing(editing::Command),
}

pub(crate) fn run() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Editing(command) => command.run(),
    };
    outcome.unwrap_or_else(|error| {
        console::note(&format!("error: {error}\n"));
        error.exit_code()
    })
}
