//! What a plan means for whole pods and for nodes.

use std::collections::BTreeMap;

use super::{Decision, Plan, Planned};
use crate::{
    checkout::Field,
    model::{Resources, Role, WorkloadId},
    units::Bytes,
};

#[derive(Debug)]
pub(crate) struct Pod<'p> {
    pub(crate) workload: &'p WorkloadId,
    pub(crate) containers: &'p [Planned<'p>],
    /// The containers left with no limit. Only with none does the pod get a `memory.max`.
    pub(crate) unlimited: Vec<&'p str>,
    /// The LimitRange that limits what would otherwise be unlimited.
    pub(crate) limit_range: Option<&'p str>,
    pub(crate) restarts: bool,
}

/// The memory requested by one pod of every DaemonSet in a cluster.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Reservation {
    pub(crate) before: Bytes,
    pub(crate) after: Bytes,
    /// What it would be with `--lower`.
    pub(crate) lowered: Bytes,
}

impl Plan<'_> {
    pub(crate) fn pods(&self) -> impl Iterator<Item = Pod<'_>> {
        self.containers.chunk_by(|a, b| a.id.workload == b.id.workload).map(|containers| {
            let workload = &containers[0].id.workload;
            let is_unlimited =
                |it: &&Planned<'_>| it.in_force(&it.after, Field::MemoryLimit).is_none();
            let mut unlimited: Vec<_> =
                present(containers).filter(is_unlimited).map(|it| it.id.name.as_str()).collect();
            let mut defaults =
                self.limit_ranges.iter().filter(|it| it.default.is_some() && !unlimited.is_empty());
            let limit_range =
                defaults.find(|it| it.namespace == workload.namespace).map(|it| it.name.as_str());
            unlimited.retain(|_| limit_range.is_none());
            let restarts = containers.iter().any(|it| it.after != it.git);
            Pod { workload, containers, unlimited, limit_range, restarts }
        })
    }

    pub(crate) fn per_node(&self) -> BTreeMap<Option<&str>, Reservation> {
        let mut clusters: BTreeMap<_, Reservation> = BTreeMap::new();
        for pod in self.pods().filter(|pod| pod.workload.kind.as_str() == "DaemonSet") {
            let total = clusters.entry(pod.workload.cluster.as_deref()).or_default();
            let add =
                |total: &mut Bytes, request| total.0 = total.0.saturating_add(pod.total(request));
            add(&mut total.before, &|it| it.request(&it.git));
            add(&mut total.after, &|it| it.request(&it.after));
            add(&mut total.lowered, &|it| match it.decisions.get(&Field::MemoryRequest) {
                Some(Decision::CouldLower(amount)) => *amount,
                _ => it.request(&it.after),
            });
        }
        clusters
    }
}

impl Pod<'_> {
    /// What it sets for itself as a whole, in `spec.resources`.
    pub(super) fn own_resources(&self) -> Resources {
        let mut seen = self.containers.iter().map(|container| container.pod_level);
        seen.find(|it| *it != Resources::default()).unwrap_or_default()
    }

    /// As the scheduler counts it: an init container runs before the others, not beside them.
    pub(super) fn total(&self, of: &dyn Fn(&Planned<'_>) -> u64) -> u64 {
        let (init, lasting): (Vec<_>, Vec<_>) =
            present(self.containers).partition(|it| it.role == Role::Init);
        let lasting = lasting.into_iter().map(of).fold(0, u64::saturating_add);
        init.into_iter().map(of).fold(lasting, u64::max)
    }
}

impl Planned<'_> {
    /// Where Git sets nothing, what runs today comes from elsewhere, and stays.
    pub(crate) fn in_force(&self, git: &Resources, field: Field) -> Option<u64> {
        field.of(git).or_else(|| field.of(&self.live?.resources))
    }

    fn request(&self, git: &Resources) -> u64 {
        self.in_force(git, Field::MemoryRequest).or(Field::MemoryLimit.of(git)).unwrap_or_default()
    }
}

fn present<'p>(containers: &'p [Planned<'p>]) -> impl Iterator<Item = &'p Planned<'p>> {
    containers.iter().filter(|container| !container.is_gone())
}
