//! What the project promises about itself: its docs, its layers, its formats and its limits.

mod docs;
mod frozen;
mod layers;
mod limits;

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::support::program::{Run, command};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The path and text of each file with this extension, at or under `place`.
fn files(place: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let paths = walkdir::WalkDir::new(root().join(place))
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let chosen = paths.filter(|path| path.extension().is_some_and(|found| found == extension));
    let all: Vec<_> =
        chosen.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect();
    assert!(!all.is_empty(), "no .{extension} under {place}");
    all
}

fn v1(name: &str) -> String {
    root().join("tests/fixtures/v1").join(name).to_str().unwrap().to_owned()
}

#[track_caller]
fn assert_loads(config: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, config).unwrap();
    let flags = ["advise", "--snapshot", &v1("history.parquet"), "--config"];
    Run::of(command().args(flags).arg(file.path())).success();
}
