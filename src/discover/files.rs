//! Workloads in plain manifests that no kustomization builds.

use std::path::{Path, PathBuf};

use super::{
    ANY, Discovery, Search,
    releases::Installs,
    seam_of_type,
    trial::{self, Subject},
};
use crate::{
    checkout::{Checkout, Manifest, render::Rendering},
    config::checkout::Seam,
};

pub(super) fn probe(search: &Search<'_>, files: &[PathBuf], installs: &Installs) -> Discovery {
    let (mut found, kinds) = (Discovery::default(), search.workload_kinds());
    for file in files.iter().filter(|file| search.checkout.mentions(file, &kinds)) {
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
