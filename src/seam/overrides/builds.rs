//! The ways in which a checkout is deployed, each with the patches that it lays over the files.

use std::path::{Path as FilePath, PathBuf};

use crate::{
    checkout::{Checkout, Doubt, Manifest, Place, Refusal, kustomization::Kustomization},
    seam::patches::{self, Patch},
    yaml::{Path, Step, Value, tree},
};

#[derive(Debug, Default)]
pub(super) struct Build {
    pub(super) files: Vec<PathBuf>,
    /// Each with the kustomization file that lists it, unless Flux or Argo CD adds it.
    pub(super) patches: Vec<(Option<PathBuf>, Patch)>,
    pub(super) unread: Vec<Doubt>,
}

/// What Flux or Argo CD deploys, and each outermost kustomization that neither does.
pub(super) fn find(checkout: &Checkout) -> Vec<Build> {
    let mut builds = Vec::new();
    let (objects, _) = checkout.plain_manifests("".as_ref(), &["Kustomization", "Application"]);
    for object in objects {
        let spec = &object.value["spec"];
        if object.kind() == "Kustomization" {
            let folder = spec["path"].as_str().or(spec["sourceRef"].is_object().then_some(""));
            builds.extend(folder.and_then(|it| deployed(&object, it, &Path::of("spec"), checkout)));
        }
        let listed = tree::items(&spec["sources"]).iter().enumerate();
        let listed =
            listed.map(|(index, it)| (Path::of("spec.sources").then(Step::Index(index)), it));
        for (path, source) in listed.chain([(Path::of("spec.source"), &spec["source"])]) {
            let folder = source["path"].as_str();
            builds.extend(
                folder.and_then(|it| deployed(&object, it, &path.key("kustomize"), checkout)),
            );
        }
    }
    let (mut roots, _) = Kustomization::roots(&checkout.files_under("".as_ref()), checkout);
    roots.retain(|root| !builds.iter().any(|it| it.files.contains(&root.layers[0])));
    for root in roots {
        let mut build = Build::default();
        build.include(root, true, checkout);
        builds.push(build);
    }
    builds
}

/// `options` leads to the map that holds the object's `patches` and `components`.
fn deployed(object: &Manifest, folder: &str, options: &Path, checkout: &Checkout) -> Option<Build> {
    let folder = checkout.resolve(FilePath::new(folder.trim_start_matches('/'))).ok()?;
    let mut build = Build::default();
    if let Ok(own) = Kustomization::new(&folder, checkout) {
        build.include(own, true, checkout);
    } else if object.kind() == "Application" {
        return None;
    } else {
        // Flux makes up a kustomization of all that is there.
        let files = checkout.files_under(&folder);
        let (roots, _) = Kustomization::roots(&files, checkout);
        roots.into_iter().for_each(|root| build.include(root, true, checkout));
        build.files.extend(files);
    }
    build.add(None, patches::read(checkout, &object.place.with(options.key("patches"))));
    let list = options.key("components");
    let components = tree::get(&object.value, &list).unwrap_or_default();
    for name in tree::items(&components).iter().filter_map(Value::as_str) {
        match Kustomization::new(&folder.join(name), checkout) {
            Ok(component) => build.include(component, false, checkout),
            Err(_) => build.unread.push(Doubt {
                at: checkout.locate(&object.place.with(list.clone())),
                why: format!("the component {name} was not read, and may set memory"),
                is_certain: false,
            }),
        }
    }
    Some(build)
}

impl Build {
    fn include(&mut self, part: Kustomization, can_be_rendered: bool, checkout: &Checkout) {
        for layer in &part.layers {
            let found = patches::of_kustomization(checkout, &Place::root_of(layer.clone()));
            self.add(can_be_rendered.then_some(layer), found);
        }
        self.files.extend(part.inputs.into_iter().chain(part.resources));
    }

    pub(super) fn add(&mut self, layer: Option<&PathBuf>, found: Result<Vec<Patch>, Refusal>) {
        match found {
            Ok(found) => self.patches.extend(found.into_iter().map(|it| (layer.cloned(), it))),
            Err(Refusal { at, why, .. }) => {
                let why = format!("a patch that may set memory was not read: {why}");
                self.unread.push(Doubt { at, why, is_certain: false });
            }
        }
    }
}
