//! Which history to read, and how live names map to workloads.

use serde::Deserialize;

use crate::{
    model::{Glob, Kind, WorkloadId},
    units::Period,
};

#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct HistorySettings {
    pub(crate) urls: Vec<String>,
    pub(crate) window: Option<Period>,
    pub(crate) namespaces: Vec<String>,
    pub(crate) clusters: Vec<String>,
    pub(crate) kinds: Vec<Kind>,
    pub(crate) selector: Option<String>,
    pub(crate) cluster_label: Option<String>,
    pub(crate) pool_label: Option<String>,
    pub(crate) cpu: Option<bool>,
}

impl HistorySettings {
    pub(crate) fn over(self, base: Self) -> Self {
        Self {
            urls: or_if_empty(self.urls, base.urls),
            window: self.window.or(base.window),
            namespaces: or_if_empty(self.namespaces, base.namespaces),
            clusters: or_if_empty(self.clusters, base.clusters),
            kinds: or_if_empty(self.kinds, base.kinds),
            selector: self.selector.or(base.selector),
            cluster_label: self.cluster_label.or(base.cluster_label),
            pool_label: self.pool_label.or(base.pool_label),
            cpu: self.cpu.or(base.cpu),
        }
    }
}

/// A list replaces the one beneath it whole.
pub(crate) fn or_if_empty<T>(list: Vec<T>, beneath: Vec<T>) -> Vec<T> {
    if list.is_empty() { beneath } else { list }
}

/// Treats every live workload whose name matches as the one workload `name`.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Fold {
    namespace: Option<Glob>,
    #[serde(rename = "match")]
    pattern: Glob,
    name: String,
}

impl Fold {
    pub(crate) fn name_of<'a>(folds: &'a [Self], live: &'a WorkloadId) -> &'a str {
        let applies = |fold: &&Self| {
            fold.pattern.matches(&live.name)
                && fold.namespace.as_ref().is_none_or(|glob| glob.matches(&live.namespace))
        };
        folds.iter().find(applies).map_or(&live.name, |fold| &fold.name)
    }
}

/// A measure of load that a container's memory may follow.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Driver {
    pub(crate) query: String,
    pub(crate) per: DriverScope,
}

impl Driver {
    pub(crate) const PODS_PER_NODE: &str = "pods-per-node";
    pub(crate) const NODES: &str = "nodes";
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum DriverScope {
    Node,
    Cluster,
}
