//! The command line: one file per command wires the stages together, prints and exits.

mod backtest;
mod collect;
mod console;
mod doctor;
mod editing;
mod explain;
mod manuals;
mod reporting;
mod settings;
mod source;
mod stored;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::error::without_logins;

#[derive(Debug, Parser)]
#[command(
    version,
    about,
    max_term_width = 100,
    after_help = "Examples:
  plimsoll demo
  plimsoll advise --url http://prometheus:9090
  plimsoll patch --url http://prometheus:9090 --repo ../infra --write

Exit codes: 0 done, 1 drift found, 2 wrong usage or config, 3 could not measure or edit."
)]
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
    #[command(flatten)]
    Manuals(manuals::Command),
}

pub(crate) fn run() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => {
            console::note(&without_logins(&error.to_string()));
            return ExitCode::from(2);
        }
        Err(help_or_version) => help_or_version.exit(),
    };
    let outcome = match cli.command {
        Command::Reporting(command) => command.run(),
        Command::Editing(command) => command.run(),
        Command::Explain(args) => args.run(),
        Command::Backtest(args) => args.run(),
        Command::Collect(args) => args.run(),
        Command::Doctor(args) => args.run(),
        Command::Manuals(command) => command.run(Cli::command()),
    };
    outcome.unwrap_or_else(|error| {
        console::note(&format!("error: {error}\n"));
        error.exit_code()
    })
}
