//! How many samples an hour the store keeps, read from a few pods that together span the window.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;

use super::{dialect::Dialect, query::query, reader::Reader, scope::Scope};
use crate::{
    error::Result,
    history::{History, Measure, PodId, Track},
};

/// By cluster.
pub(super) async fn read(
    reader: &Reader<'_>,
    history: &History,
    cadvisor: &[Dialect],
) -> Result<Vec<(String, Track)>> {
    let mut clusters: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (pod, name, container) in history.containers() {
        let cluster = pod.workload.cluster_name();
        clusters
            .entry(cluster)
            .or_default()
            .extend(container.track(Measure::WorkingSet).map(|track| (pod, name, track)));
    }
    let ask = async |(cluster, containers): (&str, Vec<_>)| {
        let chosen = spanning(&containers, reader.window.hours());
        let scope = Scope::pods(cadvisor, chosen.iter().map(|&(pod, _)| pod))
            .with_containers(chosen.iter().map(|&(_, name)| name));
        let mut samples = Track::default();
        for row in reader.hourly(query!("resolution"), &scope).await? {
            if reader
                .cluster_of(&row.labels)
                .is_none_or(|other| other == cluster || cluster.is_empty())
            {
                samples.merge(&row.track, u64::max);
            }
        }
        Ok((cluster.to_owned(), samples))
    };
    try_join_all(clusters.into_iter().map(ask)).await
}

/// Takes, for each hour not yet covered, the container that lives longest from then on.
fn spanning<'a>(
    containers: &[(&'a PodId, &'a str, &Track)],
    hours: usize,
) -> Vec<(&'a PodId, &'a str)> {
    let mut chosen = Vec::new();
    let mut covered = Track::default();
    for hour in 0..hours {
        if covered.get(hour).is_some() {
            continue;
        }
        let running = containers.iter().filter(|(.., track)| track.get(hour).is_some());
        if let Some(&(pod, name, track)) = running.max_by_key(|(.., track)| track.span().end) {
            covered.merge(track, u64::max);
            chosen.push((pod, name));
        }
    }
    chosen
}
