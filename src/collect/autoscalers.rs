//! HorizontalPodAutoscalers that hold usage at a share of a request.

use std::collections::BTreeSet;

use super::{
    dialect::{Dialect, ReadLabels},
    query::query,
    reader::Reader,
    roster::Roster,
    scope::Scope,
};
use crate::{error::Result, history::Autoscaler, model::Kind, prometheus::Labels};

const NAME: &str = "horizontalpodautoscaler";

pub(super) async fn read(reader: &Reader<'_>, roster: &Roster) -> Result<BTreeSet<Autoscaler>> {
    let scalable = roster.iter().filter(|pod| pod.workload.kind.as_str() != "DaemonSet");
    let namespaces: BTreeSet<_> = scalable.map(|pod| pod.workload.namespace.clone()).collect();
    if namespaces.is_empty() {
        return Ok(BTreeSet::new());
    }
    let scope = Scope::namespaces(&Dialect::OF_OWNERS, &Vec::from_iter(namespaces));
    let targets = reader.list(query!("autoscaler_targets"), &scope).await?;
    if targets.is_empty() {
        return Ok(BTreeSet::new());
    }
    let infos = reader.list_metric("kube_horizontalpodautoscaler_info", &scope).await?;
    let identity = |labels: &Labels| {
        [reader.cluster_of(labels), labels.namespace(), labels.value(NAME)]
            .map(|part| part.map(str::to_owned))
    };

    let mut autoscalers = BTreeSet::new();
    for target in &targets {
        let ([cluster, Some(namespace), Some(name)], Some(resource)) =
            (identity(target), target.value("metric_name"))
        else {
            continue;
        };
        let mut workloads: Vec<_> = (infos
            .iter()
            .filter(|info| identity(info) == identity(target)))
        .filter_map(|info| info.value("scaletargetref_kind").zip(info.value("scaletargetref_name")))
        .collect();
        if workloads.is_empty() {
            // Before kube-state-metrics 2.3 only the name links an autoscaler to its workload.
            workloads.push(("all", &name));
        }
        autoscalers.extend(workloads.into_iter().map(|(kind, target_name)| Autoscaler {
            cluster: cluster.clone(),
            namespace: namespace.clone(),
            name: name.clone(),
            target_kind: Kind::new(kind),
            target_name: target_name.to_owned(),
            resource: resource.to_owned(),
        }));
    }
    Ok(autoscalers)
}
