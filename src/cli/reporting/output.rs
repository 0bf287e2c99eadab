//! The flags that say in which formats a report is printed and saved.

use std::{
    io::{IsTerminal, Write},
    path::{Path, PathBuf},
};

use clap::ValueEnum;

use crate::{
    atomic,
    cli::console,
    error::{Error, Result},
    report::{Format, Report},
};

#[derive(Debug, clap::Args)]
pub(super) struct OutputArgs {
    /// How to print the report
    #[arg(long, env = "PLIMSOLL_FORMAT", default_value = "table", ignore_case = true)]
    format: Format,

    /// Also save it, in the format that the extension names or as FORMAT=FILE (repeatable; one a line in the variable)
    #[arg(long, short, env = "PLIMSOLL_OUTPUT", value_name = "FILE", value_delimiter = '\n', value_parser = Output::parse)]
    output: Vec<Output>,
}

#[derive(Debug, Clone)]
struct Output {
    format: Format,
    path: PathBuf,
}

impl OutputArgs {
    /// Catches a wrong path before the slow work.
    pub(super) fn check(&self) -> Result<()> {
        for (index, Output { path, .. }) in self.output.iter().enumerate() {
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
            let (problem, help) = if path.is_dir() {
                ("it is a folder", "name a file in it")
            } else if folder.is_some_and(|folder| !folder.is_dir()) {
                ("there is no such folder", "create it, or check --output")
            } else if self.output[..index].iter().any(|other| other.path == *path) {
                ("it is named twice", "give each --output its own file")
            } else {
                continue;
            };
            return Err(
                Error::usage(format!("cannot write {}: {problem}", path.display())).help(help)
            );
        }
        Ok(())
    }

    pub(super) fn writes(&self, path: &Path) -> bool {
        self.output.iter().any(|output| output.path == path)
    }

    /// Prints the report and saves all but the file `held_back`. Gives an error for each that failed.
    pub(super) fn emit(&self, report: &mut Report<'_>, held_back: Option<&Path>) -> Vec<Error> {
        let mut failures = self.save_where(report, |path| Some(path) != held_back);
        report.is_coloured = wants_colour();
        failures.extend(console::print(&self.format.render(report)).err());
        report.is_coloured = false;
        failures
    }

    pub(super) fn save_where(
        &self,
        report: &Report<'_>,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Vec<Error> {
        let wanted = self.output.iter().filter(|output| is_wanted(&output.path));
        wanted.filter_map(|it| save(&it.path, &it.format.render(report)).err()).collect()
    }
}

pub(in crate::cli) fn save(path: &Path, text: &str) -> Result<()> {
    atomic::replace(path, |file| file.write_all(text.as_bytes())).map_err(
        |error: std::io::Error| {
            Error::failed(format!("cannot write {}: {error}", path.display()))
                .help("check that its folder exists, can be written and has room")
        },
    )
}

/// Prints all but the last of several failures, and fails with that one.
pub(super) fn fail_with(mut failures: Vec<Error>) -> Result<()> {
    let last = failures.pop();
    failures.iter().for_each(|error| console::note(&format!("error: {error}\n")));
    last.map_or(Ok(()), Err)
}

fn wants_colour() -> bool {
    std::io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

impl Output {
    fn parse(text: &str) -> std::result::Result<Self, String> {
        let named = text.split_once('=').and_then(|(name, path)| {
            Some((Format::from_str(name, true).ok().filter(|_| !path.is_empty())?, path))
        });
        let (format, path) =
            named.or_else(|| Some((Format::of_file(Path::new(text))?, text))).ok_or_else(|| {
                let extensions = Vec::from_iter(Format::extensions()).join(", .");
                format!("end the name in one of .{extensions}, or write FORMAT=FILE")
            })?;
        Ok(Self { format, path: path.into() })
    }
}
