//! Memory other than file cache, read only for containers whose peak is mostly cache.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use futures_util::future::try_join_all;

use super::{
    dialect::{Dialect, ReadLabels},
    query::query,
    reader::{Reader, Row},
    roster::Roster,
    scope::Scope,
};
use crate::{
    error::Result,
    history::{History, Measure, PodId, Track, is_mostly_cache},
    model::WorkloadId,
    units::Bytes,
};

/// Below this, cache is the program's own binary and cannot drive a limit far.
const SMALLEST_PEAK: Bytes = Bytes::mib(64);

type Target<'a> = (&'a PodId, &'a str);

pub(super) async fn read(
    reader: &Reader<'_>,
    roster: &Roster,
    history: &History,
    cadvisor: &[Dialect],
) -> Result<Vec<(PodId, String, Track)>> {
    let ask = async |hours: Range<usize>, targets: Vec<Target<'_>>| {
        let scope = Scope::pods(cadvisor, targets.iter().map(|&(pod, _)| pod))
            .with_containers(targets.iter().map(|&(_, name)| name));
        let rows = reader.during(query!("memory_parts"), &[scope], &[hours]).await?;
        Ok(uncached(roster, history, &targets, &rows))
    };

    let peaks = peaks(history);
    let mut by_hour: BTreeMap<usize, Vec<Target<'_>>> = BTreeMap::new();
    for &(_, hour, target) in peaks.values() {
        by_hour.entry(hour).or_default().push(target);
    }
    let at_peaks =
        try_join_all(by_hour.into_iter().map(|(hour, targets)| ask(hour..hour + 1, targets)))
            .await?;
    let cached: BTreeSet<_> = (at_peaks.iter().flatten())
        .filter(|(pod, name, track)| {
            let (bytes, hour, _) = peaks[&(&pod.workload, name.as_str())];
            track.get(hour).is_some_and(|uncached| is_mostly_cache(bytes, uncached))
        })
        .map(|(pod, name, _)| (&pod.workload, name.as_str()))
        .collect();

    let whole_histories = cached.iter().filter_map(|&wanted| {
        let pods: Vec<_> = history
            .containers()
            .filter(|&(pod, name, _)| (&pod.workload, name) == wanted)
            .collect();
        // A snapshot that is being updated has most hours already.
        let lacking: BTreeSet<_> = (pods.iter())
            .filter_map(|(.., container)| {
                Some((container.track(Measure::WorkingSet)?, container.track(Measure::Uncached)))
            })
            .flat_map(|(all, known)| {
                all.iter()
                    .map(|(hour, _)| hour)
                    .filter(move |&hour| known.and_then(|t| t.get(hour)).is_none())
            })
            .collect();
        Some(ask(
            *lacking.first()?..lacking.last()? + 1,
            pods.iter().map(|&(pod, name, _)| (pod, name)).collect(),
        ))
    });
    Ok(try_join_all(whole_histories).await?.concat())
}

/// For each workload's container: its peak, the hour of it and the pod that had it.
fn peaks(history: &History) -> BTreeMap<(&WorkloadId, &str), (u64, usize, Target<'_>)> {
    let mut peaks = BTreeMap::new();
    for (pod, name, container) in history.containers() {
        let peak = container.track(Measure::WorkingSet).and_then(Track::peak);
        let Some((hour, bytes)) = peak.filter(|&(_, bytes)| Bytes(bytes) > SMALLEST_PEAK) else {
            continue;
        };
        let highest = peaks.entry((&pod.workload, name)).or_insert((bytes, hour, (pod, name)));
        if (bytes, hour) > (highest.0, highest.1) {
            *highest = (bytes, hour, (pod, name));
        }
    }
    peaks
}

/// The most that any reading allows: RSS alone would miss kernel memory.
fn uncached(
    roster: &Roster,
    history: &History,
    targets: &[Target<'_>],
    rows: &[Row],
) -> Vec<(PodId, String, Track)> {
    let mut parts: BTreeMap<(Target<'_>, &str), Track> = BTreeMap::new();
    for row in rows {
        for target in roster.find_container(&row.labels) {
            let part = row.labels.value("part").unwrap_or_default();
            parts.entry((target, part)).or_default().merge(&row.track, u64::max);
        }
    }
    let of = |&(pod, name): &Target<'_>| {
        let working_set =
            history.pods.get(pod)?.containers.get(name)?.track(Measure::WorkingSet)?;
        let part = |part| parts.get(&((pod, name), part));
        let (rss, cache, usage) = (part("rss")?, part("cache")?, part("usage"));
        let track = rss.filter_map(|hour, rss| {
            let total = working_set.get(hour).max(usage.and_then(|usage| usage.get(hour)))?;
            Some(rss.max(total.saturating_sub(cache.get(hour)?)))
        });
        Some((pod.clone(), name.to_owned(), track))
    };
    targets.iter().filter_map(of).collect()
}
