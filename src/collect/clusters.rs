//! Cluster labels that are missing from a store, or that go by another name.

use std::collections::{BTreeMap, BTreeSet};

use super::dialect::ReadLabels;
use crate::{history::Caveat, prometheus::Labels};

/// Labels that commonly tell clusters apart.
const CLUSTER_LABELS: [&str; 7] = [
    "cluster",
    "cluster_name",
    "cluster_id",
    "clusterID",
    "k8s_cluster",
    "k8s_cluster_name",
    "kubernetes_cluster",
];

/// For each store that names no cluster, the one with which it shares the most pods. A Prometheus
/// adds its external labels only to what it sends on, so just the long-term store has them.
pub(super) fn implied(pods: &[(usize, Labels)], label: &str) -> BTreeMap<usize, String> {
    let mut clusters: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    let mut unlabelled: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    let mut labelled_stores = BTreeSet::new();
    for (store, labels) in pods {
        let pod = (labels.namespace(), labels.pod());
        match labels.value(label) {
            Some(cluster) => {
                labelled_stores.insert(store);
                clusters.entry(cluster).or_default().insert(pod)
            }
            None => unlabelled.entry(store).or_default().insert(pod),
        };
    }
    let best_match = |(&store, pods): (&usize, BTreeSet<_>)| {
        let shared =
            clusters.iter().map(|(name, others)| (others.intersection(&pods).count(), *name));
        let (_, name) = shared.max().filter(|&(count, _)| count > pods.len() / 2)?;
        Some((store, name.to_owned()))
    };
    unlabelled
        .into_iter()
        .filter(|(store, _)| !labelled_stores.contains(store))
        .filter_map(best_match)
        .collect()
}

pub(super) fn under_another_label(pods: &[Labels], in_use: &str) -> Option<Caveat> {
    let distinct = |label: &str| {
        BTreeSet::from_iter(pods.iter().filter_map(|labels| labels.value(label))).len()
    };
    let clusters = distinct(in_use).max(1);
    let label = CLUSTER_LABELS.into_iter().find(|label| distinct(label) > clusters)?;
    Some(Caveat::OtherClusterLabel { label: label.into() })
}
