//! One release of a Helm chart, and the layers of values that it is rendered with.

use std::{
    fs,
    path::{Path as FilePath, PathBuf},
    sync::Arc,
};

use super::{
    Checkout, Doubt, Place, Refusal, ValueSources, lock, read_text,
    release::{self, Release},
};
use crate::{
    config::checkout::{self as config, Remote},
    yaml::{Dialect, Path, Stream, Value, tree},
};

pub(crate) const CHART_FILE: &str = "Chart.yaml";
const VALUES_FILE: &str = "values.yaml";
/// Linked subcharts can form a loop.
const MAX_SUBCHART_DEPTH: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Chart {
    /// Its key under `charts`.
    pub(crate) name: String,
    /// `None` for a chart that is not in the checkout.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) remote: Option<Remote>,
    pub(crate) release: String,
    pub(crate) namespace: Option<String>,
    /// The HelmRelease or Application that installs it.
    pub(crate) defined_at: Option<Place>,
    /// Its values. A later layer wins.
    pub(crate) layers: Vec<Place>,
    /// The layers that only its release names. Others may read them too, so they are not edited.
    pub(crate) read_only: Vec<Place>,
    /// The values that its release names, and that are not among the layers.
    pub(crate) unread: Vec<Doubt>,
    /// Values above every layer.
    pub(crate) overrides: Value,
    pub(crate) api_versions: Vec<String>,
}

impl Chart {
    pub(crate) fn new(
        name: &str,
        spec: &config::Chart,
        checkout: &Checkout,
    ) -> Result<Self, Refusal> {
        let folder = spec.path.as_deref().map(|path| checkout.resolve(path)).transpose()?;
        if let Some(file) = folder.as_ref().map(|folder| folder.join(CHART_FILE)) {
            checkout.read(&file)?.ok_or_else(|| Refusal::missing(&file))?;
        }
        let manifest = |file| checkout.manifest(file, &release::KINDS, spec.object.as_ref());
        let object = spec.defined_in.as_deref().map(manifest).transpose()?;
        let release = object.as_ref().map(Release::of);

        let own_values = folder.as_ref().map(|folder| folder.join(VALUES_FILE));
        let by_default = || own_values.iter().filter(|_| release.is_none()).cloned().collect();
        let mut layers = Vec::new();
        for listed in spec.values.clone().unwrap_or_else(by_default) {
            let file = checkout.resolve(&listed)?;
            if checkout.read(&file)?.is_none() && Some(&file) != own_values.as_ref() {
                return Err(Refusal::missing(&listed));
            }
            layers.push(Place::root_of(file));
        }
        let sources = object.as_ref().map(|it| ValueSources::of(it, folder.as_deref(), checkout));
        let ValueSources { layers: named, unread } = sources.unwrap_or_default();
        let read_only = named.iter().filter(|it| !layers.contains(it)).cloned().collect();
        layers.retain(|layer| !named.contains(layer));
        layers.extend(named);
        layers.extend(release.iter().map(|release| release.values.clone()));

        let set =
            spec.set.iter().filter_map(|(key, value)| Some((key.parse().ok()?, value.clone())));
        let parameters = release.iter().flat_map(|release| release.parameters.clone());
        let mut overrides = Value::Null;
        for (path, value) in parameters.chain::<Vec<(Path, _)>>(set.collect()) {
            tree::assign(&mut overrides, &path, &value);
        }
        let (its_name, its_namespace) = release.map(|it| (it.name, it.namespace)).unzip();
        Ok(Self {
            name: name.to_owned(),
            folder,
            remote: spec.remote.clone(),
            release: spec.release.clone().or(its_name).unwrap_or_else(|| name.to_owned()),
            namespace: spec.namespace.clone().or(its_namespace.flatten()),
            defined_at: object.map(|it| it.place),
            layers,
            read_only,
            unread,
            overrides,
            api_versions: spec.api_versions.clone().unwrap_or_default(),
        })
    }

    /// The file that helm reads without being told to.
    pub(crate) fn own_values(&self) -> Option<PathBuf> {
        self.folder.as_ref().map(|folder| folder.join(VALUES_FILE))
    }

    /// Its layers and overrides merged, without the chart's defaults.
    pub(crate) fn own_settings(&self, checkout: &Checkout) -> Value {
        let layers = self.layers.iter().filter_map(|layer| checkout.value_at(layer).ok()?);
        let mut merged = Value::Null;
        layers.chain([self.overrides.clone()]).for_each(|values| merge_values(&mut merged, values));
        merged
    }

    pub(crate) fn reads(&self, file: &FilePath) -> bool {
        self.layers.iter().any(|layer| layer.file == file)
            || self.own_values().is_some_and(|own| own == file)
            || self.folder.iter().any(|folder| file.starts_with(folder.join("templates")))
    }
}

impl Checkout {
    pub(crate) fn has_every_dependency(&self, chart: &FilePath) -> bool {
        missing_dependency(&self.root.join(chart)).is_none()
    }

    /// The values of a chart in the checkout and of its unpacked subcharts.
    pub(crate) fn chart_defaults(&self, folder: &FilePath) -> Arc<Value> {
        if let Some(known) = lock(&self.chart_defaults).get(folder) {
            return Arc::clone(known);
        }
        let defaults = Arc::new(defaults(&self.root.join(folder), &|_| None, 0));
        lock(&self.chart_defaults).insert(folder.to_owned(), Arc::clone(&defaults));
        defaults
    }
}

/// `unpack` gives the name and the values of a subchart that is an archive.
pub(super) fn defaults(
    folder: &FilePath,
    unpack: &dyn Fn(&FilePath) -> Option<(String, Value)>,
    depth: usize,
) -> Value {
    let description = read_value(&folder.join(CHART_FILE));
    let mut values = Value::Null;
    for subchart in subcharts(folder).into_iter().filter(|_| depth < MAX_SUBCHART_DEPTH) {
        let unpacked = read_value(&subchart.join(CHART_FILE))["name"]
            .as_str()
            .map(|name| (name.to_owned(), defaults(&subchart, unpack, depth + 1)));
        let Some((name, its_values)) = unpacked.or_else(|| unpack(&subchart)) else { continue };
        let uses =
            tree::items(&description["dependencies"]).iter().filter(|it| it["name"] == *name);
        let mut keys: Vec<_> = uses.map(|it| it["alias"].as_str().unwrap_or(&name)).collect();
        keys.extend(keys.is_empty().then_some(name.as_str()));
        for key in keys {
            tree::assign(&mut values, &Path::default().key(key), &its_values);
        }
    }
    merge_values(&mut values, read_value(&folder.join(VALUES_FILE)));
    values
}

/// The first dependency that is declared but not in the chart's `charts` folder.
pub(super) fn missing_dependency(folder: &FilePath) -> Option<String> {
    let present = subcharts(folder);
    let is_present = |name: &str| {
        present.iter().any(|subchart| match subchart.is_dir() {
            true => read_value(&subchart.join(CHART_FILE))["name"] == *name,
            false => subchart.file_name().is_some_and(|it| it.to_string_lossy().starts_with(name)),
        })
    };
    let description = read_value(&folder.join(CHART_FILE));
    let mut names =
        tree::items(&description["dependencies"]).iter().filter_map(|it| it["name"].as_str());
    names.find(|name| !is_present(name)).map(str::to_owned)
}

/// As helm layers values: maps merge, and anything else replaces.
pub(crate) fn merge_values(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge_values(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (_, Value::Null) => {}
        (base, over) => *base = over,
    }
}

fn subcharts(folder: &FilePath) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder.join("charts")).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Null for a file that is missing or broken: helm is the judge of those.
fn read_value(file: &FilePath) -> Value {
    let stream = Stream::new(read_text(file).ok().flatten().unwrap_or_default(), Dialect::Plain);
    stream.document(0).value().cloned().unwrap_or_default()
}
