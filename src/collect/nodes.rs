//! Each pod's node, and that node's pool.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::try_join;

use super::{dialect::ReadLabels, reader::Reader, roster::Roster, scope::Scope};
use crate::{error::Result, history::History, prometheus::Labels};

/// Node labels that commonly name a pool, most specific first.
const POOL_LABELS: [&str; 9] = [
    "pool",
    "nodepool",
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "karpenter.sh/nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "machine.openshift.io/cluster-api-machineset",
    "node.kubernetes.io/instance-type",
];

pub(super) struct Nodes {
    pods: Vec<Labels>,
    nodes: Vec<Labels>,
}

pub(super) async fn read(reader: &Reader<'_>, roster: &Roster) -> Result<Nodes> {
    let everything = Scope::everything();
    let (pods, nodes) = try_join!(
        reader.list_metric("kube_pod_info", &roster.scope),
        reader.list_metric("kube_node_labels", &everything)
    )?;
    Ok(Nodes { pods, nodes })
}

impl Nodes {
    pub(super) fn record(&self, reader: &Reader<'_>, roster: &Roster, history: &mut History) {
        let candidates = history
            .selection
            .pool_label
            .as_deref()
            .map_or(POOL_LABELS.to_vec(), |label| vec![label]);
        let candidates: Vec<_> = candidates.into_iter().map(series_label).collect();
        let pools: BTreeSet<_> = (self.nodes.iter())
            .filter_map(|labels| {
                let pool = candidates.iter().find_map(|label| labels.value(label))?;
                Some(((reader.cluster_of(labels), labels.node()?), pool))
            })
            .collect();
        let pools = BTreeMap::from_iter(pools);

        let mut placements: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for labels in &self.pods {
            for pod in roster.find(labels) {
                placements.entry(pod).or_default().extend(labels.node());
            }
        }
        // A StatefulSet's pod keeps its name when it moves, and then has no one node.
        for (id, nodes) in placements.into_iter().filter(|(_, nodes)| nodes.len() == 1) {
            let pod = history.pods.entry(id.clone()).or_default();
            let pool =
                nodes.first().and_then(|&node| pools.get(&(id.workload.cluster.as_deref(), node)));
            pod.node = nodes.first().map(|&node| node.to_owned());
            pod.pool = pool.map(|&pool| pool.to_owned());
        }
    }
}

/// A node label as kube-state-metrics spells it.
fn series_label(node_label: &str) -> String {
    let name = node_label.strip_prefix("label_").unwrap_or(node_label);
    format!("label_{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}
