//! Plimsoll sizes Kubernetes containers from their memory history and gives the change as a diff.
//! `docs/architecture.md` shows how the modules fit together.

mod advice;
mod checkout;
mod cli;
mod config;
mod discover;
mod error;
mod finding;
mod model;
mod plan;
mod report;
mod seam;
mod units;
mod verify;
mod write;
mod yaml;

fn main() -> std::process::ExitCode {
    cli::run()
}
