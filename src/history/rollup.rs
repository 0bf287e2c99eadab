//! From pods to the containers of workloads.

use std::collections::BTreeMap;

use super::{Autoscaler, Container, History, Measure, Pod, Track, kills::kills};
use crate::{
    advice::{Kill, Live, Peak},
    config::Fold,
    model::{ContainerId, Resources, Role, Window, WorkloadId},
    units::Bytes,
};

/// One container of a workload, over all its pods.
#[derive(Debug, Clone)]
pub(crate) struct Usage<'a> {
    pub(crate) id: ContainerId,
    pub(crate) window: Window,
    pub(crate) role: Role,
    pub(crate) live: Option<Live>,
    pub(crate) peak: Option<Peak>,
    /// The highest working set of any pod in each hour.
    pub(crate) hourly: Track,
    /// The same without file cache, if the peak is mostly that.
    pub(crate) uncached: Option<Track>,
    pub(crate) kills: Vec<Kill>,
    pub(crate) pods: Vec<PodUsage<'a>>,
    /// Pods that are named like this workload's but that no owner claims.
    pub(crate) unowned: Vec<PodUsage<'a>>,
    pub(crate) autoscalers: Vec<&'a Autoscaler>,
    /// Samples per hour in this container's cluster.
    pub(crate) resolution: Option<&'a Track>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct PodUsage<'a> {
    pub(crate) name: &'a str,
    pub(crate) pod: &'a Pod,
    pub(crate) container: &'a Container,
}

impl<'a> PodUsage<'a> {
    pub(crate) fn working_set(&self) -> Option<&'a Track> {
        self.container.track(Measure::WorkingSet)
    }

    /// The working set, less file cache in the hours where that is known.
    pub(crate) fn without_cache(&self) -> Option<Track> {
        let uncached = |hour| self.container.track(Measure::Uncached)?.get(hour);
        Some(
            self.working_set()?
                .filter_map(|hour, all| Some(uncached(hour).unwrap_or(all).min(all))),
        )
    }
}

impl Usage<'_> {
    /// The hourly peaks that sizing starts from.
    pub(crate) fn demand(&self) -> &Track {
        self.uncached.as_ref().unwrap_or(&self.hourly)
    }

    pub(crate) fn hours_with_samples(&self) -> usize {
        self.hourly.values().count()
    }

    /// The running pods in which it has never had a sample.
    pub(crate) fn unmeasured_pods(&self) -> impl Iterator<Item = &PodUsage<'_>> {
        let is_unmeasured =
            |pod: &&PodUsage<'_>| pod.container.live.is_some() && pod.working_set().is_none();
        self.pods
            .iter()
            .filter(is_unmeasured)
            .filter(|_| self.role != Role::Init && !self.id.workload.kind.runs_to_completion())
    }

    /// Whether the history reaches the present, and every pod that runs there.
    pub(crate) fn is_fully_seen(&self) -> bool {
        (self.live.is_some() || self.id.workload.kind.runs_to_completion())
            && self.unmeasured_pods().next().is_none()
    }

    /// The highest value of any pod in each hour.
    pub(crate) fn highest(&self, measure: Measure) -> Track {
        highest(self.pods.iter().filter_map(|pod| pod.container.track(measure)))
    }

    pub(crate) fn autoscaler_on(&self, resource: &str) -> Option<&Autoscaler> {
        self.autoscalers.iter().copied().find(|autoscaler| autoscaler.resource == resource)
    }
}

/// Every container in the history, sorted by identity.
pub(crate) fn roll_up<'a>(history: &'a History, folds: &[Fold]) -> Vec<Usage<'a>> {
    let mut workloads: BTreeMap<WorkloadId, BTreeMap<&str, Vec<PodUsage<'a>>>> = BTreeMap::new();
    for (id, pod) in &history.pods {
        let name = Fold::name_of(folds, &id.workload).to_owned();
        let containers = workloads.entry(WorkloadId { name, ..id.workload.clone() }).or_default();
        for (name, container) in &pod.containers {
            containers.entry(name).or_default().push(PodUsage { name: &id.name, pod, container });
        }
    }
    let mut all = Vec::new();
    for (workload, containers) in workloads {
        let autoscalers = autoscalers(history, &workload, folds);
        for (name, pods) in containers {
            let id = ContainerId { workload: workload.clone(), name: name.to_owned() };
            all.extend(usage(history, id, pods, autoscalers.clone()));
        }
    }
    all
}

fn usage<'a>(
    history: &'a History,
    id: ContainerId,
    pods: Vec<PodUsage<'a>>,
    autoscalers: Vec<&'a Autoscaler>,
) -> Option<Usage<'a>> {
    let (unowned, pods): (Vec<_>, Vec<_>) = pods.into_iter().partition(|pod| pod.pod.unowned);
    let newest_role = pods.iter().map(|pod| (pod.container.live.is_some(), pod.container.role));
    let (_, role) = newest_role.max()?;
    let hourly = highest(pods.iter().filter_map(PodUsage::working_set));
    let peak = hourly.peak().and_then(|(hour, bytes)| {
        let holds_it =
            |pod: &&PodUsage<'_>| pod.working_set().and_then(|t| t.get(hour)) == Some(bytes);
        Some((hour, bytes, pods.iter().find(holds_it)?))
    });
    let is_mostly_cache = peak.is_some_and(|(hour, bytes, pod)| {
        let uncached = pod.container.track(Measure::Uncached).and_then(|track| track.get(hour));
        uncached.is_some_and(|uncached| super::is_mostly_cache(bytes, uncached))
    });
    let uncached =
        is_mostly_cache.then(|| highest(pods.iter().filter_map(PodUsage::without_cache)));

    let resolution = history.context.resolution.get(id.workload.cluster_name());
    let store_has_data = |hour| resolution.unwrap_or(&hourly).get(hour).is_some();
    let mut kills: Vec<_> =
        pods.iter().flat_map(|pod| kills(pod.container, store_has_data)).collect();
    kills.sort();

    let peak = peak.map(|(hour, bytes, pod)| Peak {
        bytes: Bytes(bytes),
        hour_ending: history.window.end_of_hour(hour),
        pod: pod.name.to_owned(),
        node: pod.pod.node.clone(),
    });
    let (window, live) = (history.window, live(&pods));
    Some(Usage {
        id,
        window,
        role,
        live,
        peak,
        hourly,
        uncached,
        kills,
        pods,
        unowned,
        autoscalers,
        resolution,
    })
}

fn highest<T: std::borrow::Borrow<Track>>(tracks: impl Iterator<Item = T>) -> Track {
    tracks.fold(Track::default(), |mut highest, track| {
        highest.merge(track.borrow(), u64::max);
        highest
    })
}

fn live(pods: &[PodUsage<'_>]) -> Option<Live> {
    let running = || pods.iter().filter_map(|pod| pod.container.live);
    // `None` sorts first, so one pod without a limit makes the lowest limit none.
    let resources = running().reduce(|a, b| Resources {
        memory_request: a.memory_request.max(b.memory_request),
        memory_limit: a.memory_limit.min(b.memory_limit),
        cpu_request: a.cpu_request.max(b.cpu_request),
        cpu_limit: a.cpu_limit.into_iter().chain(b.cpu_limit).min(),
    })?;
    Some(Live { resources, pods: running().count() })
}

fn autoscalers<'a>(
    history: &'a History,
    workload: &WorkloadId,
    folds: &[Fold],
) -> Vec<&'a Autoscaler> {
    let targets = |autoscaler: &&Autoscaler| {
        autoscaler.namespace == workload.namespace
            && autoscaler.cluster == workload.cluster
            && autoscaler.target_kind.selects(&workload.kind)
            && {
                let target =
                    WorkloadId { name: autoscaler.target_name.clone(), ..workload.clone() };
                Fold::name_of(folds, &target) == workload.name
            }
    };
    history.context.autoscalers.iter().filter(targets).collect()
}
