//! How containers are named to people: with a cluster or kind only where there are several.

use std::collections::BTreeSet;

use crate::{
    advice::ContainerAdvice,
    model::{ContainerId, Role, WorkloadId},
};

#[derive(Debug, Clone, Copy)]
pub(super) struct Names {
    with_cluster: bool,
    with_kind: bool,
}

impl Names {
    pub(super) fn of<'a>(workloads: impl Iterator<Item = &'a WorkloadId>) -> Self {
        let (clusters, kinds): (BTreeSet<_>, BTreeSet<_>) =
            workloads.map(|workload| (&workload.cluster, &workload.kind)).unzip();
        Self { with_cluster: clusters.len() > 1, with_kind: kinds.len() > 1 }
    }

    pub(super) fn workload(self, workload: &WorkloadId) -> String {
        let cluster =
            workload.cluster.as_ref().filter(|_| self.with_cluster).map(|name| format!("{name}: "));
        let kind = self.with_kind.then(|| format!("{} ", workload.kind));
        format!("{}{}{workload}", cluster.unwrap_or_default(), kind.unwrap_or_default())
    }

    pub(super) fn id(self, id: &ContainerId) -> String {
        format!("{}/{}", self.workload(&id.workload), id.name)
    }

    pub(super) fn container(self, container: &ContainerAdvice) -> String {
        format!("{}/{}", self.workload(&container.id.workload), name_and_role(container))
    }
}

pub(super) fn name_and_role(container: &ContainerAdvice) -> String {
    match container.role {
        Role::App => container.id.name.clone(),
        role => format!("{} ({})", container.id.name, role.as_str()),
    }
}
