//! Kustomize's patches, strategic and JSON6902, wherever a list of them appears.

use regex::Regex;

use super::{
    Site, Slot,
    layers::{self, Action, Layer},
};
use crate::{
    checkout::{Checkout, Edit, Manifest, Place, Refusal, folder_of, list_of},
    model::Role,
    yaml::{Path, Step, Syntax, Value, tree},
};

#[derive(Debug)]
pub(crate) struct Patch {
    /// Its place is the patch's root: in a string, or in a file of its own.
    pub(crate) body: Manifest,
    target: Value,
}

/// The patches in the list at `list`, in order. An entry is a file's name, a patch, or a map with
/// `path` or `patch`.
pub(crate) fn read(checkout: &Checkout, list: &Place) -> Result<Vec<Patch>, Refusal> {
    let entries = checkout.value_at(list)?.unwrap_or_default();
    let mut patches = Vec::new();
    for (index, entry) in tree::items(&entries).iter().enumerate() {
        let file = entry["path"].as_str().or(entry.as_str().filter(|text| !text.contains('\n')));
        let places = match file {
            Some(file) => {
                let file = checkout.resolve(&folder_of(&list.file).join(file))?;
                let stream = checkout.read(&file)?.ok_or_else(|| Refusal::missing(&file))?;
                let root = Place::root_of(file);
                stream
                    .documents()
                    .map(|it| Place { document: it.index(), ..root.clone() })
                    .collect()
            }
            None => {
                let item = list.path.then(Step::Index(index));
                let string = if entry.is_string() { item } else { item.key("patch") };
                vec![list.with(string.then(Step::Embedded(Syntax::Yaml)))]
            }
        };
        for place in places {
            let Some(value) = checkout.value_at(&place)? else { continue };
            patches
                .push(Patch { body: Manifest { place, value }, target: entry["target"].clone() });
        }
    }
    Ok(patches)
}

impl Patch {
    /// Whether its target fits by kind and name. A selector is not evaluated.
    pub(crate) fn selects(&self, kind: &str, name: &str) -> bool {
        if self.target.is_null() {
            return self.body.kind() == kind && self.body.name() == name;
        }
        [("kind", kind), ("name", name)].into_iter().all(|(key, actual)| {
            self.target[key].as_str().is_none_or(|pattern| {
                Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|regex| regex.is_match(actual))
            })
        })
    }

    /// Whether its target depends on more than `selects` looks at.
    pub(super) fn has_selector(&self) -> bool {
        ["labelSelector", "annotationSelector", "namespace"]
            .iter()
            .any(|key| !self.target[key].is_null())
    }

    /// The kind of object that it is for, if it says.
    pub(super) fn kind(&self) -> &str {
        self.target["kind"].as_str().unwrap_or(self.body.kind())
    }

    /// The one workload that it is for, unless its target may be several.
    pub(crate) fn only_target(&self) -> Option<(&str, &str)> {
        if self.target.is_null() {
            return Some((self.body.kind(), self.body.name()));
        }
        let literal = |key: &str| {
            self.target[key].as_str().filter(|it| !it.contains(['|', '*', '+', '?', '[', '(']))
        };
        Some((literal("kind").unwrap_or(self.body.kind()), literal("name")?))
    }

    pub(super) fn applies_to(&self, site: &Site<'_>) -> bool {
        self.selects(site.id.workload.kind.as_str(), site.workload_name())
    }

    fn pod_spec(&self, site: &Site<'_>) -> Place {
        self.body.place.join(&Manifest::pod_spec_of(site.id.workload.kind.as_str()))
    }

    /// The names of the containers that it deletes from the list of this one.
    pub(super) fn deletes(&self, site: &Site<'_>) -> Vec<String> {
        let list = Manifest::pod_spec_of(site.id.workload.kind.as_str()).key(list_of(site.role));
        let items = tree::get(&self.body.value, &list).unwrap_or_default();
        let deleted = tree::items(&items).iter().filter(|item| item["$patch"] == "delete");
        deleted.filter_map(|item| item["name"].as_str().map(str::to_owned)).collect()
    }

    fn layers(&self, site: &Site<'_>) -> Result<Vec<Layer>, Refusal> {
        let Value::Array(operations) = &self.body.value else {
            let at = layers::resources_of(&site.entry_in(&self.pod_spec(site)));
            let action =
                if self.only_target().is_some() { Action::Merge } else { Action::MergeShared };
            let is_there = site.checkout.value_at(&at)?.is_some();
            return Ok(is_there
                .then(|| Layer { action, ..Layer::merging(at) })
                .into_iter()
                .collect());
        };
        let layer = |(index, operation)| self.operation(site, index, operation).transpose();
        operations.iter().enumerate().filter_map(layer).collect()
    }

    fn operation(
        &self,
        site: &Site<'_>,
        index: usize,
        operation: &Value,
    ) -> Result<Option<Layer>, Refusal> {
        let list = Manifest::pod_spec_of(site.id.workload.kind.as_str()).key(list_of(site.role));
        let prefix = format!("/{}/", list.to_string().replace('.', "/"));
        let Some(pointer) = operation["path"].as_str().and_then(|it| it.strip_prefix(&prefix))
        else {
            return Ok(None);
        };
        let at = self.body.place.join(&Path::default().then(Step::Index(index)).key("value"));
        let action = match operation["op"].as_str() {
            Some("add" | "replace") => Action::Replace,
            Some("remove") => Action::Remove,
            _ => return Ok(None),
        };
        let (position, inside) = pointer.split_once('/').unwrap_or((pointer, ""));
        if inside.is_empty() && operation["value"]["name"] == *site.id.name {
            return Ok(Some(Layer { action, ..Layer::merging(layers::resources_of(&at)) }));
        }
        let mut steps = inside.split('/');
        if steps.next() != Some("resources") || position != self.position(site, &at)?.to_string() {
            return Ok(None);
        }
        Ok(Some(Layer {
            at,
            covers: steps.fold(Path::default(), |path, key| path.key(key)),
            action,
        }))
    }

    /// A JSON patch knows a container only by its position.
    fn position(&self, site: &Site<'_>, at: &Place) -> Result<usize, Refusal> {
        let listed = site.pod.iter().filter(|(_, role)| list_of(*role) == list_of(site.role));
        let configured = site.spec.init_order.clone().filter(|_| site.role != Role::App);
        let order = site.rendered_order().or(configured).unwrap_or_default();
        let position = order.iter().position(|name| *name == site.id.name);
        position.or((listed.count() == 1).then_some(0)).ok_or_else(|| {
            let why = "this sizes a container by its position, which only a render could confirm";
            Refusal::at(site.checkout.locate(at), why)
                .help("make it a strategic patch, which names it")
        })
    }
}

/// What the patches say about the container's resources, in order.
pub(super) fn layers(site: &Site<'_>, patches: &[Patch]) -> Result<Vec<Layer>, Refusal> {
    let mut all = Vec::new();
    for patch in patches.iter().filter(|patch| patch.applies_to(site)) {
        let layers = patch.layers(site)?;
        let by_label =
            ["labelSelector", "annotationSelector"].iter().any(|it| patch.target[it].is_string());
        if by_label && !layers.is_empty() && site.rendered_order().is_none() {
            let why = "this patch selects by label, so only a render could tell what it resizes";
            return Err(
                Refusal::at(site.checkout.locate(&patch.body.place), why).help("select by name")
            );
        }
        all.extend(layers);
    }
    Ok(all)
}

/// The container's entry in the last strategic patch that is for its workload alone and that
/// nothing later undoes, or else in a new patch at the end of `list`.
pub(super) fn fresh_entry(
    site: &Site<'_>,
    patches: &[Patch],
    list: &Place,
) -> Result<Slot, Refusal> {
    let undoes = |patch: &Patch| {
        patch.layers(site).is_ok_and(|it| it.iter().any(|it| it.action == Action::Remove))
    };
    let applying = patches.iter().rev().filter(|patch| patch.applies_to(site));
    let mut lasting = applying.take_while(|patch| !undoes(patch));
    let own = lasting.find(|patch| patch.body.value.is_object() && patch.only_target().is_some());
    let (kind, name) = (site.id.workload.kind.as_str(), site.workload_name());
    let (pod_spec, mut scaffold) = match own {
        Some(patch) => (patch.pod_spec(site), Vec::new()),
        None => {
            let entries = site.checkout.value_at(list)?.unwrap_or_default();
            let alike =
                |it: &&Value| it["target"]["kind"] == *kind && it["target"]["name"] == *name;
            let skip = tree::items(&entries).iter().filter(alike).count();
            let entry = list.path.item(&[("target.kind", kind), ("target.name", name)], skip);
            let body = list.with(entry.key("patch").then(Step::Embedded(Syntax::Yaml)));
            let api = Manifest::api_version_of(&site.id.workload.kind);
            let header = [("apiVersion", api), ("kind", kind), ("metadata.name", name)]
                .map(|(key, value)| Edit { place: body.join(&Path::of(key)), value: value.into() });
            (body.join(&Manifest::pod_spec_of(kind)), header.into())
        }
    };
    scaffold.extend(site.keep_order(&pod_spec, &[])?);
    Ok(Slot { place: site.entry_in(&pod_spec), scaffold })
}

/// In the order in which kustomize applies them.
pub(crate) fn of_kustomization(checkout: &Checkout, root: &Place) -> Result<Vec<Patch>, Refusal> {
    let mut all = Vec::new();
    for key in ["patchesStrategicMerge", "patches", "patchesJson6902"] {
        all.extend(read(checkout, &root.with(Path::of(key)))?);
    }
    Ok(all)
}
