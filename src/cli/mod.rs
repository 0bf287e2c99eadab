//! The command line: one file per command wires the stages together, prints and exits.

mod backtest;
mod collect;
mod console;
mod doctor;
mod editing;
mod explain;
mod reporting;
mod settings;
mod source;
mod stored;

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
    Reporting(reporting::Command),
    #[command(flatten)]
    Editing(editing::Command),
    Explain(explain::Args),
    Backtest(backtest::Args),
    Collect(collect::Args),
    Doctor(doctor::Args),
}

pub(crate) fn run() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Reporting(command) => command.run(),
        Command::Editing(command) => command.run(),
        Command::Explain(args) => args.run(),
        Command::Backtest(args) => args.run(),
        Command::Collect(args) => args.run(),
        Command::Doctor(args) => args.run(),
    };
    outcome.unwrap_or_else(|error| {
        console::note(&format!("error: {error}\n"));
        error.exit_code()
    })
}
