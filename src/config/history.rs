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
        fn either<T>(first: Vec<T>, second: Vec<T>) -> Vec<T> {
            if first.is_empty() { second } else { first }
        }
        Self {
            urls: either(self.urls, base.urls),
            window: self.window.or(base.window),
            namespaces: either(self.namespaces, base.namespaces),
            clusters: either(self.clusters, base.clusters),
            kinds: either(self.kinds, base.kinds),
            selector: self.selector.or(base.selector),
            cluster_label: self.cluster_label.or(base.cluster_label),
            pool_label: self.pool_label.or(base.pool_label),
            cpu: self.cpu.or(base.cpu),
        }
    }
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
