//! What a kustomization is built from.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{Checkout, Manifest, Place, Refusal, folder_of};
use crate::yaml::{Value, tree};

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Kustomization {
    pub(crate) folder: PathBuf,
    /// Its own file first, then those of its bases and components.
    pub(crate) layers: Vec<PathBuf>,
    /// The files listed as resources.
    pub(crate) resources: Vec<PathBuf>,
    /// Every file that a build may read.
    pub(crate) inputs: Vec<PathBuf>,
    /// The first thing that it needs from outside the checkout.
    pub(crate) remote: Option<String>,
}

impl Kustomization {
    pub(crate) fn new(folder: &Path, checkout: &Checkout) -> Result<Self, Refusal> {
        let mut whole = Self { folder: checkout.resolve(folder)?, ..Self::default() };
        whole.add(&whole.folder.clone(), checkout)?;
        Ok(whole)
    }

    /// Those among `files` that no other builds on, and those that cannot be read.
    pub(crate) fn roots(files: &[PathBuf], checkout: &Checkout) -> (Vec<Self>, Vec<Refusal>) {
        let (mut all, mut broken) = (Vec::new(), Vec::new());
        for file in files.iter().filter(|file| FILE_NAMES.iter().any(|name| file.ends_with(name))) {
            match Self::new(folder_of(file), checkout) {
                _ if checkout.is_template(file) => {}
                Ok(kustomization) => all.push(kustomization),
                Err(refusal) => broken.push(refusal),
            }
        }
        let bases: BTreeSet<_> =
            all.iter().flat_map(|it| it.layers.iter().skip(1)).cloned().collect();
        let is_component =
            |it: &Self| read(&it.folder, checkout).is_ok_and(|own| own.kind() == "Component");
        all.retain(|it| !bases.contains(&it.layers[0]) && !is_component(it));
        (all, broken)
    }

    fn add(&mut self, folder: &Path, checkout: &Checkout) -> Result<(), Refusal> {
        let Manifest { place, value } = read(folder, checkout)?;
        if self.layers.contains(&place.file) {
            return Ok(());
        }
        self.layers.push(place.file.clone());
        self.inputs.push(place.file);
        if let Some(chart) = value["helmCharts"][0]["name"].as_str() {
            self.remote.get_or_insert(format!("the chart {chart}"));
        }
        let listed = ["resources", "bases", "components"].map(|key| tree::items(&value[key]));
        for entry in listed.into_iter().flatten().filter_map(Value::as_str) {
            match checkout.resolve(&folder.join(entry)) {
                Ok(path) if checkout.root().join(&path).is_dir() => self.add(&path, checkout)?,
                Ok(path) if checkout.root().join(&path).is_file() => self.resources.push(path),
                // A file that is merely missing is for kustomize to complain of.
                Ok(_) if !is_address(entry) => {}
                _ => drop(self.remote.get_or_insert(entry.to_owned())),
            }
        }
        self.add_files_named_in(&value, folder, checkout);
        Ok(())
    }

    /// Many fields name a file, so any string that does is taken for an input.
    fn add_files_named_in(&mut self, value: &Value, folder: &Path, checkout: &Checkout) {
        match value {
            Value::String(text) if !text.contains('\n') => {
                let file = folder.join(text.rsplit('=').next().unwrap_or(text));
                if checkout.root().join(&file).is_file() {
                    self.inputs.push(without_dots(&file));
                }
            }
            Value::Array(items) => {
                items.iter().for_each(|item| self.add_files_named_in(item, folder, checkout));
            }
            Value::Object(map) => {
                map.values().for_each(|item| self.add_files_named_in(item, folder, checkout));
            }
            _ => {}
        }
    }
}

fn file_in(folder: &Path, checkout: &Checkout) -> Option<PathBuf> {
    FILE_NAMES
        .iter()
        .map(|name| folder.join(name))
        .find(|file| checkout.root().join(file).is_file())
}

pub(crate) fn read(folder: &Path, checkout: &Checkout) -> Result<Manifest, Refusal> {
    let file =
        file_in(folder, checkout).ok_or_else(|| Refusal::missing(&folder.join(FILE_NAMES[0])))?;
    let place = Place::root_of(file);
    Ok(Manifest { value: checkout.value_at(&place)?.unwrap_or_default(), place })
}

/// The namespace that the nearest kustomization at or above `file` gives its resources.
pub(crate) fn namespace_around(file: &Path, checkout: &Checkout) -> Option<String> {
    let mut above = folder_of(file).ancestors().filter_map(|folder| read(folder, checkout).ok());
    above.find_map(|kustomization| kustomization.value["namespace"].as_str().map(str::to_owned))
}

/// A URL, or Git's short forms of one, which begin with a host.
fn is_address(entry: &str) -> bool {
    entry.contains(':')
        || entry.split_once('/').is_some_and(|(head, _)| head.trim_matches('.').contains('.'))
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.iter().filter(|&part| part != ".") {
        if part != ".." || plain.ends_with("..") || !plain.pop() {
            plain.push(part);
        }
    }
    plain
}
