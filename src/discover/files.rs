//! Workloads in plain manifests that no kustomization builds.

use std::path::{Path, PathBuf};

use super::{
    ANY, Discovery, Search, operators,
    releases::Installs,
    seam_of_type,
    trial::{self, Subject},
};
use crate::{
    checkout::{Checkout, Location, Manifest, Place, is_yaml, release, render::Rendering},
    config::checkout::Seam,
    yaml::{Value, tree},
};

pub(super) fn probe(search: &Search<'_>, files: &[PathBuf], installs: &Installs) -> Discovery {
    let (mut found, kinds) = (Discovery::default(), search.workload_kinds());
    for file in files.iter().filter(|file| search.checkout.may_mention(file, &kinds)) {
        let mut objects = match search.checkout.manifests(file, &kinds) {
            Ok(objects) => objects,
            Err(refusal) => {
                found.unexplored.push((refusal.at, refusal.why));
                continue;
            }
        };
        objects.retain(is_whole_workload);
        let rendering = Rendering { objects, ..Rendering::default() };
        let mut subjects =
            trial::subjects(search, &rendering, installs.namespace_for(file).unwrap_or(ANY));
        subjects.iter_mut().for_each(|subject| propose(subject, file, search.checkout));
        found.sightings.extend(trial::run(search, None, None, subjects));
    }
    found
}

/// The objects in a file that would be probed, were they not in a list or in JSON.
pub(super) fn passed_over(search: &Search<'_>, file: &Path) -> Vec<(Location, String)> {
    let checkout = search.checkout;
    let kinds = [&search.workload_kinds()[..], &operators::KINDS, &release::KINDS].concat();
    let is_json = file.extension().is_some_and(|ending| ending == "json");
    let may_hide_one = is_json || (is_yaml(file) && checkout.may_mention(file, &["List"]));
    if !may_hide_one || !checkout.may_mention(file, &kinds) {
        return Vec::new();
    }
    let stream = match checkout.read(file) {
        Ok(stream) => stream,
        Err(refusal) => return vec![(refusal.at, refusal.why)],
    };
    let mut found = Vec::new();
    for document in stream.iter().flat_map(|it| it.documents()) {
        let Ok(value) = document.value() else { continue };
        let (objects, form): (&[Value], _) = match value["kind"].as_str() {
            Some(kind) if kind.ends_with("List") => (tree::items(&value["items"]), "a List"),
            _ if is_json => (std::slice::from_ref(value), "JSON"),
            _ => continue,
        };
        let place = Place { document: document.index(), ..Place::root_of(file.to_owned()) };
        let objects = objects.iter().map(|it| Manifest { place: place.clone(), value: it.clone() });
        found.extend(objects.filter(|it| kinds.contains(&it.kind())).map(|it| {
            let why =
                format!("{} is in {form}; make it a YAML document of its own", it.object_name());
            (checkout.locate(&place), why)
        }));
    }
    found
}

fn propose(subject: &mut Subject, file: &Path, checkout: &Checkout) {
    if is_generated(file, checkout) {
        subject.obstacle = format!("{} says that it is generated", file.display());
    } else {
        subject.proposals.push(Seam { file: Some(file.to_owned()), ..seam_of_type("manifest") });
    }
}

/// A patch looks like a workload, but has no selector.
pub(super) fn is_whole_workload(object: &Manifest) -> bool {
    let needs_selector = matches!(object.kind(), "DaemonSet" | "Deployment" | "StatefulSet");
    !object.name().is_empty() && (!needs_selector || object.value["spec"]["selector"].is_object())
}

pub(super) fn is_generated(file: &Path, checkout: &Checkout) -> bool {
    let stream = checkout.read(file).ok().flatten();
    let head = stream.iter().flat_map(|it| it.text().lines().take(5));
    head.filter(|line| line.starts_with('#'))
        .any(|line| line.to_lowercase().contains("do not edit"))
}
