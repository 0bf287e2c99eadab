//! What a Flux HelmRelease or an Argo CD Application says about the chart that it installs.

use super::{Manifest, Place};
use crate::yaml::{Path, Step, Syntax, Value, tree};

pub(crate) const KINDS: [&str; 2] = ["HelmRelease", "Application"];

#[derive(Debug)]
pub(crate) struct Release {
    pub(crate) name: String,
    pub(crate) namespace: Option<String>,
    /// Its inline values, which win over every values file.
    pub(crate) values: Place,
    /// Single keys that win over the inline values too.
    pub(crate) parameters: Vec<(Path, Value)>,
}

impl Release {
    pub(crate) fn of(manifest: &Manifest) -> Self {
        if manifest.kind() == "Application" { argo_cd(manifest) } else { flux(manifest) }
    }
}

fn flux(manifest: &Manifest) -> Release {
    let spec = &manifest.value["spec"];
    let target = spec["targetNamespace"].as_str();
    let default_name = match target {
        Some(target) => format!("{target}-{}", manifest.name()),
        None => manifest.name().to_owned(),
    };
    let from_elsewhere = |source: &Value| {
        Some((source["targetPath"].as_str()?.parse().ok()?, "set-by-valuesFrom".into()))
    };
    Release {
        name: spec["releaseName"].as_str().map_or(default_name, str::to_owned),
        namespace: target.or(manifest.namespace()).map(str::to_owned),
        values: manifest.place.with(Path::of("spec.values")),
        parameters: tree::items(&spec["valuesFrom"]).iter().filter_map(from_elsewhere).collect(),
    }
}

fn argo_cd(manifest: &Manifest) -> Release {
    let (path, source) = helm_source(manifest);
    let helm = &source["helm"];
    // Argo CD ignores the string once there is an object.
    let values = if helm["values"].is_string() && helm["valuesObject"].is_null() {
        path.keys("helm.values").then(Step::Embedded(Syntax::Yaml))
    } else {
        path.keys("helm.valuesObject")
    };
    let parameter = |parameter: &Value| {
        let text = tree::text(&parameter["value"])?;
        let typed = tree::parse(&text).filter(|it| it.is_boolean() || it.is_number());
        let typed = typed.filter(|_| parameter["forceString"] != true);
        Some((parameter["name"].as_str()?.parse().ok()?, typed.unwrap_or_else(|| text.into())))
    };
    Release {
        name: helm["releaseName"].as_str().unwrap_or(manifest.name()).to_owned(),
        namespace: manifest.value["spec"]["destination"]["namespace"].as_str().map(str::to_owned),
        values: manifest.place.with(values),
        parameters: tree::items(&helm["parameters"]).iter().filter_map(parameter).collect(),
    }
}

/// The source of an Application that is its chart.
pub(crate) fn helm_source(application: &Manifest) -> (Path, &Value) {
    let spec = &application.value["spec"];
    let sources = tree::items(&spec["sources"]);
    match sources.iter().position(|it| it["chart"].is_string() || it["helm"].is_object()) {
        Some(index) => (Path::of("spec.sources").then(Step::Index(index)), &sources[index]),
        None => (Path::of("spec.source"), &spec["source"]),
    }
}
