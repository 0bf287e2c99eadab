//! Finds out why there is nothing to measure, so that the error can name the cause.

use std::collections::BTreeSet;

use super::{
    dialect::Dialect, peaks::WORKING_SET, query::query, reader::Reader, roster::Roster,
    scope::Scope,
};
use crate::{
    error::{Error, Result},
    history::{History, Measure, PodId, Selection},
    model::{Role, show_time},
};

pub(super) const INSTALL_KUBE_STATE_METRICS: &str = "install kube-state-metrics (the Helm chart prometheus-community/kube-state-metrics) and have this store scrape it";
pub(super) const SCRAPE_CADVISOR: &str = "have this store scrape each kubelet's /metrics/cadvisor";
const POD_LEVEL_ONLY: &str = "The runtime reports memory for whole pods but not for containers, as is typical of cri-dockerd";

pub(super) async fn no_pods(reader: &Reader<'_>, selection: &Selection) -> Result<Error> {
    let kinds = Vec::from_iter(selection.kinds.iter().map(ToString::to_string)).join(" or ");
    let nothing = format!("found no pod of kind {kinds} {}", during(reader));
    let (owners, usage) =
        (reader.count_series("kube_pod_owner").await?, reader.count_series(WORKING_SET).await?);
    Ok(match (owners, usage) {
        (0, 0) => Error::failed(format!("{nothing}: the store has neither kube_pod_owner nor {WORKING_SET}")).help(
            "check --end, --cluster, --selector and --tenant, and that this store scrapes the kubelets and kube-state-metrics",
        ),
        (0, _) => Error::failed(format!("{nothing}: kube_pod_owner, which ties pods to workloads, is missing")).help(INSTALL_KUBE_STATE_METRICS),
        _ => Error::failed(format!("{nothing}, though the store knows other pods")).help("check --kind and --namespace"),
    })
}

pub(super) async fn no_samples(reader: &Reader<'_>, history: &History) -> Result<Error> {
    let nothing = format!("found no {WORKING_SET} for any container {}", during(reader));
    Ok(if history.pods.values().any(|pod| pod.pod_level_only) {
        Error::failed(format!("{nothing}. {POD_LEVEL_ONLY}"))
            .help("per-container series need containerd or CRI-O")
    } else if reader.count_series(WORKING_SET).await? == 0 {
        Error::failed(format!("{nothing}: cAdvisor's series are missing"))
            .help(format!("{SCRAPE_CADVISOR}, and check --selector"))
    } else {
        Error::failed(format!("{nothing}: the store has such series, but none joins a pod's owner"))
            .help("check --cluster-label; `plimsoll doctor` compares the two")
    })
}

/// The running pods that have memory samples of their own while their containers have none.
pub(super) async fn pod_level_only(
    reader: &Reader<'_>,
    roster: &Roster,
    history: &History,
    cadvisor: &[Dialect],
) -> Result<Vec<PodId>> {
    let unmeasured = history.pods.iter().filter(|(_, pod)| {
        pod.containers
            .values()
            .any(|container| container.role == Role::App && container.live.is_some())
            && pod
                .containers
                .values()
                .all(|container| container.track(Measure::WorkingSet).is_none())
    });
    let unmeasured: BTreeSet<_> = unmeasured.map(|(id, _)| id).collect();
    let rows = reader
        .at_end(query!("pod_level"), &Scope::pods(cadvisor, unmeasured.iter().copied()))
        .await?;
    Ok(rows
        .iter()
        .flat_map(|row| roster.find(&row.labels))
        .filter(|id| unmeasured.contains(id))
        .cloned()
        .collect())
}

fn during(reader: &Reader<'_>) -> String {
    format!("in the {} up to {}", reader.window.length(), show_time(reader.window.end))
}
