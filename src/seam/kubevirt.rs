//! `KubeVirt.spec.customizeComponents.patches`: a strategic patch, as a string of JSON.

use super::{
    Effect, Knob, SeamType, Site, Slot,
    layers::{self, Layer},
};
use crate::{
    checkout::{Manifest, Refusal},
    yaml::{Path, Step, Syntax, Value, tree},
};

pub(super) const TYPE: SeamType =
    SeamType { name: "kubevirt", needs: &[&["file", "chart"]], locate };

const PATCHES: &str = "spec.customizeComponents.patches";

fn locate(site: &Site<'_>) -> Result<Knob, Refusal> {
    let kubevirt = site.manifest("KubeVirt")?;
    let (kind, name) = (site.id.workload.kind.as_str(), site.id.workload.name.as_str());
    let list = Path::of(PATCHES);
    let all = tree::get(&kubevirt.value, &list).unwrap_or_default();
    let all = tree::items(&all);
    let names = |patch: &Value, key, wanted| text(patch, key).eq_ignore_ascii_case(wanted);
    let applies = |patch: &Value| {
        [("resourceType", kind), ("resourceName", name)]
            .into_iter()
            .all(|(key, wanted)| names(patch, key, wanted) || patch[key] == "*")
    };
    let is_own = |patch: &Value| {
        names(patch, "resourceType", kind)
            && patch["resourceName"] == *name
            && patch["type"] == "strategic"
    };
    let sizing: Vec<_> =
        (0..all.len()).filter(|&it| applies(&all[it]) && sizes(site, &all[it])).collect();
    let own = sizing.iter().copied().chain(0..all.len()).find(|&index| is_own(&all[index]));

    // KubeVirt applies patches shortest first, so of two that set memory either could win.
    if let Some(&rival) = sizing.iter().find(|&&index| Some(index) != own) {
        let at = site.checkout.locate(&kubevirt.place.with(list.then(Step::Index(rival))));
        return Err(Refusal::at(at, format!("this patch also decides the resources of {name}"))
            .help(format!("fold it into one patch for {name}, with `type: strategic`")));
    }
    let spelled_kind = own.map_or(kind, |index| text(&all[index], "resourceType"));
    let earlier = all[..own.unwrap_or_default()].iter();
    let skip = earlier.filter(|it| is_own(it) && it["resourceType"] == *spelled_kind).count();
    let fields = [("resourceName", name), ("resourceType", spelled_kind), ("type", "strategic")];
    let patch = list.item(&fields, skip).key("patch").then(Step::Embedded(Syntax::Json));
    let pod_spec = kubevirt.place.with(patch.join(&Manifest::pod_spec_of(kind)));

    let entry = site.entry_in(&pod_spec);
    let layers = [Layer::merging(layers::resources_of(&entry))];
    layers::knob(site, Effect::Operator(kubevirt.object_name()), &layers, || {
        Ok(Slot { place: entry.clone(), scaffold: site.keep_order(&pod_spec, &[])? })
    })
}

fn sizes(site: &Site<'_>, patch: &Value) -> bool {
    let (body, list) = (text(patch, "patch"), crate::checkout::list_of(site.role));
    match text(patch, "type") {
        "strategic" => {
            let pod_spec = Manifest::pod_spec_of(site.id.workload.kind.as_str());
            let resources = pod_spec.key(list).named(&site.id.name).key("resources");
            tree::parse(body).is_some_and(|body| tree::get(&body, &resources).is_some())
        }
        "merge" => body.contains(&format!("\"{list}\"")),
        _ => body.contains(&format!("/{list}/")) && body.contains("resources"),
    }
}

fn text<'a>(patch: &'a Value, key: &str) -> &'a str {
    patch[key].as_str().unwrap_or_default()
}
