//! Workloads that a kustomization builds. The seam is the outermost patch that sets memory, else
//! the manifest itself, else a new patch.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{
    ANY, Discovery, Search, files,
    releases::Installs,
    seam_of_type,
    trial::{self, Subject},
};
use crate::{
    checkout::{
        Manifest, Place,
        kustomization::{self, Kustomization},
        render::{Rendering, Unit, Unrendered, in_parallel},
    },
    config::checkout::Seam,
    seam::patches,
};

/// Also gives every file that some kustomization reads.
pub(super) fn probe_all(
    search: &Search<'_>,
    files: &[PathBuf],
    installs: &Installs,
) -> (Discovery, BTreeSet<PathBuf>) {
    let (all, broken) = Kustomization::roots(files, search.checkout);
    let unexplored = broken.into_iter().map(|refusal| (refusal.at, refusal.why)).collect();
    let mut found = Discovery { unexplored, ..Discovery::default() };
    let kinds = search.workload_kinds();
    let is_worth_building = |it: &&Kustomization| {
        it.remote.is_some()
            || it.inputs.iter().any(|file| search.checkout.may_mention(file, &kinds))
    };
    let roots: Vec<_> = all.iter().filter(is_worth_building).collect();
    in_parallel(&roots, |root| probe(search, root, installs))
        .into_iter()
        .for_each(|it| found.absorb(it));
    (found, all.into_iter().flat_map(|it| it.inputs).collect())
}

fn probe(search: &Search<'_>, root: &Kustomization, installs: &Installs) -> Discovery {
    let (checkout, unit) = (search.checkout, Unit::Kustomization(root.clone()));
    let around = kustomization::namespace_around(&root.layers[0], checkout);
    let home = around.as_deref().or(installs.namespace_for(&root.folder)).unwrap_or(ANY);
    let read =
        |file: &PathBuf| checkout.manifests(file, &search.workload_kinds()).unwrap_or_default();
    let sources: Vec<_> = root.resources.iter().flat_map(read).collect();

    let (rendering, doubt) = match search.renderer.baseline(&unit) {
        Ok(rendering) => (Some(rendering), None),
        Err(Unrendered::Unavailable(why)) => (None, Some(why)),
        Err(Unrendered::Failed(why)) => return Discovery::unexplored(unit.location(), why),
    };
    let rendering = rendering.as_deref();
    let mut subjects = match rendering {
        Some(rendering) => trial::subjects(search, rendering, home),
        None => subjects_on_paper(search, root, &sources, home),
    };
    for subject in &mut subjects {
        subject.proposals = proposals(search, root, rendering, &sources, subject);
    }
    let mut sightings = trial::run(search, Some(&unit), rendering, subjects);
    sightings.iter_mut().for_each(|it| {
        it.doubt = doubt.as_ref().map(|_| "unproven: its kustomization was not built".into())
    });
    let unexplored = doubt.into_iter().map(|why| (unit.location(), why)).collect();
    Discovery { sightings, unexplored, ..Discovery::default() }
}

/// Without a build: what the local manifests and the patches name, unless something renames it.
fn subjects_on_paper(
    search: &Search<'_>,
    root: &Kustomization,
    sources: &[Manifest],
    home: &str,
) -> Vec<Subject> {
    let checkout = search.checkout;
    if root.layers.iter().any(|layer| checkout.may_mention(layer, &["namePrefix", "nameSuffix"])) {
        return Vec::new();
    }
    let mut objects = sources.to_vec();
    for layer in &root.layers {
        for patch in
            patches::of_kustomization(checkout, &Place::root_of(layer.clone())).unwrap_or_default()
        {
            let mut body = patch.body.clone();
            if let Some((_, name)) =
                patch.only_target().filter(|_| body.value["metadata"].is_object())
            {
                body.value["metadata"]["name"] = name.into();
                objects.push(body);
            }
        }
    }
    let mut subjects =
        trial::subjects(search, &Rendering { objects, ..Rendering::default() }, home);
    if home != ANY {
        subjects.iter_mut().for_each(|subject| subject.id.workload.namespace = home.to_owned());
    }
    subjects.sort_by(|a, b| a.id.cmp(&b.id));
    subjects.dedup_by(|a, b| a.id == b.id);
    subjects
}

fn proposals(
    search: &Search<'_>,
    root: &Kustomization,
    rendering: Option<&Rendering>,
    sources: &[Manifest],
    subject: &Subject,
) -> Vec<Seam> {
    let workload = &subject.id.workload;
    // A prefix or a suffix leaves the original name inside the new one.
    let is_origin =
        |it: &&Manifest| it.kind() == workload.kind.as_str() && workload.name.contains(it.name());
    let source = sources.iter().filter(is_origin).max_by_key(|it| it.name().len());
    let folder = if root.folder == Path::new("") { ".".into() } else { root.folder.clone() };
    let seam = |seam_type: &str, file: Option<&PathBuf>| Seam {
        kustomization: Some(folder.clone()),
        file: file.filter(|&file| *file != root.layers[0]).cloned(),
        object: source.filter(|it| it.name() != workload.name).map(Manifest::object_name),
        ..seam_of_type(seam_type)
    };
    let sets_memory = |seam: &Seam| match trial::locate(search, None, rendering, subject, seam) {
        Ok(knob) => {
            knob.is_some_and(|it| it.declared.memory_request.or(it.declared.memory_limit).is_some())
        }
        Err(_) => true,
    };
    let patched =
        root.layers.iter().map(|layer| seam("kustomize", Some(layer))).filter(sets_memory);
    let editable = source.filter(|it| !files::is_generated(&it.place.file, search.checkout));
    let in_place = editable.map(|it| seam("manifest", Some(&it.place.file)));
    let mut all: Vec<_> = patched.chain(in_place).chain([seam("kustomize", None)]).collect();
    // Only a build could show that a later proposal is not overridden by an earlier one's patch.
    all.truncate(if rendering.is_some() { all.len() } else { 1 });
    all
}
