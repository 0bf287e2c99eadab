//! What runs at the window's end: containers, their roles, and their requests and limits.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::try_join;

use super::{
    dialect::ReadLabels,
    query::query,
    reader::{Reader, Row},
    roster::Roster,
};
use crate::{
    error::Result,
    history::{Caveat, History, Measure, PodId},
    model::{Resources, Role, WorkloadId},
    prometheus::Labels,
    units::{Bytes, Millicores},
};

/// A workload that was last listed this long before the others has been deleted.
const WORKLOAD_GRACE_SECONDS: u64 = 600;
/// A pod that was last listed this long before its siblings has been replaced.
const POD_GRACE_SECONDS: u64 = 90;

pub(super) struct LiveState {
    apps: Listing,
    inits: Listing,
    /// Over the whole window, since a dead pod's containers have roles too.
    init_containers: Vec<Labels>,
}

#[derive(Default)]
struct Listing {
    last_seen: Vec<Row>,
    requests: Vec<Row>,
    limits: Vec<Row>,
}

pub(super) async fn read(reader: &Reader<'_>, roster: &Roster) -> Result<LiveState> {
    let listing = async |init| {
        let resources = |field| {
            query!("resources").of_init_containers(init).with("FIELD", field).in_thousandths()
        };
        let (last_seen, requests, limits) = try_join!(
            reader.at_end(query!("last_seen").of_init_containers(init), &roster.scope),
            reader.at_end(resources("requests"), &roster.scope),
            reader.at_end(resources("limits"), &roster.scope),
        )?;
        Ok(Listing { last_seen, requests, limits })
    };
    let inits = async {
        let all = reader.list_metric("kube_pod_init_container_info", &roster.scope).await?;
        Ok((if all.is_empty() { Listing::default() } else { listing(true).await? }, all))
    };
    let (apps, (inits, init_containers)) = try_join!(listing(false), inits)?;
    Ok(LiveState { apps, inits, init_containers })
}

impl LiveState {
    pub(super) fn has_init_containers(&self) -> bool {
        !self.init_containers.is_empty()
    }

    /// The peaks must be in the history already.
    pub(super) fn record(&self, roster: &Roster, history: &mut History) {
        for labels in &self.init_containers {
            let always_restarts = labels
                .value("restart_policy")
                .is_some_and(|policy| policy.eq_ignore_ascii_case("always"));
            for (pod, name) in roster.find_container(labels) {
                let role = &mut history.container(pod, name).role;
                *role = if always_restarts { Role::Sidecar } else { Role::Init.max(*role) };
            }
        }
        for (pod, name) in self.running(roster, history) {
            history.container(&pod, &name).live = Some(Resources::default());
        }
        for listing in [&self.apps, &self.inits] {
            set(roster, history, &listing.requests, |live| {
                (&mut live.memory_request, &mut live.cpu_request)
            });
            set(roster, history, &listing.limits, |live| {
                (&mut live.memory_limit, &mut live.cpu_limit)
            });
        }
        if self.apps.last_seen.is_empty()
            && history.containers().any(|(.., container)| container.live.is_some())
        {
            history.context.caveats.insert(Caveat::NoContainerState);
        }
    }

    fn running(&self, roster: &Roster, history: &History) -> Vec<(PodId, String)> {
        let sightings: Vec<_> = (self.apps.last_seen.iter().chain(&self.inits.last_seen))
            .flat_map(|row| {
                roster
                    .find_container(&row.labels)
                    .filter_map(|(pod, name)| Some((pod, name, row.track.max()?)))
            })
            .collect();
        let mut in_workload: BTreeMap<&WorkloadId, u64> = BTreeMap::new();
        let mut in_cluster: BTreeMap<&Option<String>, u64> = BTreeMap::new();
        for &(pod, _, time) in &sightings {
            for latest in [
                in_workload.entry(&pod.workload).or_default(),
                in_cluster.entry(&pod.workload.cluster).or_default(),
            ] {
                *latest = time.max(*latest);
            }
        }
        let listed = sightings.iter().filter(|(pod, _, time)| {
            time + POD_GRACE_SECONDS >= in_workload[&pod.workload]
                && time + WORKLOAD_GRACE_SECONDS >= in_cluster[&pod.workload.cluster]
        });

        // Where kube-state-metrics lists no containers, a recent sample or a limit has to do.
        let last_hour = history.window.hours() - 1;
        let sampled = (history.containers())
            .filter(|(.., container)| {
                container
                    .track(Measure::WorkingSet)
                    .is_some_and(|track| track.get(last_hour).is_some())
            })
            .map(|(pod, name, _)| (pod, name));
        let sized = self
            .apps
            .requests
            .iter()
            .chain(&self.apps.limits)
            .flat_map(|row| roster.find_container(&row.labels));
        let has_listing: BTreeSet<_> = (self.apps.last_seen.iter())
            .flat_map(|row| roster.find(&row.labels))
            .map(|pod| &pod.workload)
            .collect();
        let unlisted = sampled.chain(sized).filter(|(pod, _)| !has_listing.contains(&pod.workload));

        listed
            .map(|&(pod, name, _)| (pod, name))
            .chain(unlisted)
            .map(|(pod, name)| (pod.clone(), name.to_owned()))
            .collect()
    }
}

type Fields = fn(&mut Resources) -> (&mut Option<Bytes>, &mut Option<Millicores>);

fn set(roster: &Roster, history: &mut History, rows: &[Row], fields: Fields) {
    for row in rows {
        // To Kubernetes an amount of 0 is none.
        let thousandths = row.track.max().filter(|&amount| amount > 0);
        for (pod, name) in roster.find_container(&row.labels) {
            let Some((memory, cpu)) = history.container(pod, name).live.as_mut().map(fields) else {
                continue;
            };
            match row.labels.value("resource") {
                Some("memory") => {
                    *memory = thousandths.map(|amount| Bytes(amount.div_ceil(1000))).max(*memory)
                }
                Some("cpu") => *cpu = thousandths.map(Millicores).max(*cpu),
                _ => {}
            }
        }
    }
}
