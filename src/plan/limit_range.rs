//! The LimitRanges in a checkout: a default limits a container, and a maximum can reject a pod.

use std::path::Path;

use super::{Baselines, Plan};
use crate::{
    checkout::{Checkout, Manifest, is_yaml, kustomization, render::Rendering},
    finding::Finding,
    units::Bytes,
    yaml::{Value, tree},
};

const KIND: &str = "LimitRange";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LimitRange {
    pub(crate) namespace: String,
    pub(crate) name: String,
    /// The memory limit of a container that sets none.
    pub(crate) default: Option<Bytes>,
    pub(crate) max: Option<Bytes>,
}

/// In plain files, and in what was rendered. A template alone does not show whether it is on.
pub(super) fn find(checkout: &Checkout, baselines: &Baselines) -> Vec<LimitRange> {
    let mut ranges = Vec::new();
    for (unit, rendering) in baselines {
        let home = unit.chart().and_then(|chart| chart.namespace.as_deref());
        let objects = rendering.objects.iter().filter(|object| object.kind() == KIND);
        ranges.extend(objects.filter_map(|it| read(it, Rendering::namespace_of(it).or(home)?)));
    }
    let is_plain =
        |file: &Path| is_yaml(file) && !checkout.is_template(file) && !checkout.is_vendored(file);
    let files = checkout.files_under(Path::new(""));
    for file in files.iter().filter(|file| is_plain(file) && checkout.mentions(file, &[KIND])) {
        let around = kustomization::namespace_around(file, checkout);
        let objects = checkout.manifests(file, &[KIND]).unwrap_or_default();
        ranges.extend(
            objects.iter().filter_map(|it| read(it, around.as_deref().or(it.namespace())?)),
        );
    }
    ranges.sort();
    ranges.dedup();
    ranges
}

fn read(object: &Manifest, namespace: &str) -> Option<LimitRange> {
    let limits =
        tree::items(&object.value["spec"]["limits"]).iter().find(|it| it["type"] == "Container")?;
    let memory = |amounts: &Value| tree::text(&amounts["memory"])?.parse().ok();
    let max = memory(&limits["max"]);
    // The API server makes the maximum the default, where there is no other.
    let default = memory(&limits["default"]).or(max);
    Some(LimitRange {
        namespace: namespace.to_owned(),
        name: object.name().to_owned(),
        default,
        max,
    })
}

pub(super) fn check(plan: &mut Plan<'_>) {
    for container in plan.containers.iter_mut().filter(|it| !it.edits.is_empty()) {
        let (request, limit) = (container.after.memory_request, container.after.memory_limit);
        for range in
            plan.limit_ranges.iter().filter(|it| it.namespace == container.id.workload.namespace)
        {
            let (needed, allowed) =
                if limit.is_some() { (limit, range.max) } else { (request, range.default) };
            if let Some((needed, allowed)) =
                needed.zip(allowed).filter(|(needed, allowed)| needed > allowed)
            {
                let name = &range.name;
                let message = format!(
                    "{needed} is over the {allowed} of the LimitRange {name}, so its pods would be rejected. Raise that, or give its policy a max_limit."
                );
                container.findings.push(Finding::error("over-limit-range", message));
            }
        }
    }
}
