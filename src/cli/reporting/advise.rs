use std::process::ExitCode;

use crate::{
    cli::{console, settings::SettingsArgs, source::SourceArgs},
    error::Result,
    report,
};

/// Print a request and a limit for each container, with the evidence
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  plimsoll advise --url http://prometheus:9090
  plimsoll advise --url http://prometheus:9090 --kind all --namespace shop --cpu
  plimsoll advise --snapshot history.parquet --format json")]
pub(in crate::cli) struct Args {
    /// How to print the advice
    #[arg(long, env = "PLIMSOLL_FORMAT", default_value = "table", ignore_case = true)]
    format: Format,

    #[command(flatten)]
    settings: SettingsArgs,

    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

impl Args {
    pub(super) fn run(self) -> Result<ExitCode> {
        let advice = self.source.advise(&self.settings.load(None)?)?;
        console::print(&match self.format {
            Format::Table => report::table::render(&advice),
            Format::Json => report::json::render(&advice),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
