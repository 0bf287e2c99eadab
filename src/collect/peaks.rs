//! The hourly peak of every container's working set.

use std::collections::BTreeSet;

use super::{
    dialect::{Dialect, ReadLabels},
    owners::owner,
    query::query,
    reader::{Reader, Row},
    roster::Roster,
    scope::Scope,
};
use crate::{
    error::Result,
    history::{Caveat, History, Measure},
};

pub(super) const WORKING_SET: &str = "container_memory_working_set_bytes";
/// Bounds the size of one reply, and the samples that the store holds at once.
pub(super) const PODS_PER_REQUEST: usize = 1000;

pub(super) struct Peaks {
    /// The dialects that cAdvisor's series have.
    pub(super) dialects: Vec<Dialect>,
    rows: Vec<Row>,
}

pub(super) async fn read(reader: &Reader<'_>, roster: &Roster) -> Result<Peaks> {
    // On most stores this lists nothing.
    let unusual =
        reader.list_metric(WORKING_SET, &roster.scope.with_dialects(&Dialect::UNUSUAL)).await?;
    let dialects = [vec![Dialect::USUAL], Dialect::of_all(&unusual, None)].concat();
    let scopes = roster.scope.with_dialects(&dialects).by_namespace(PODS_PER_REQUEST);
    let mut rows = reader.during(query!("peaks"), &scopes, &reader.hours).await?;
    for row in &mut rows {
        row.track = row.track.filter_map(|_, bytes| (bytes > 0).then_some(bytes));
    }
    rows.retain(|row| !row.track.is_empty());
    Ok(Peaks { dialects, rows })
}

impl Peaks {
    /// Gives whether any listed pod had a sample.
    pub(super) async fn record(
        self,
        reader: &Reader<'_>,
        roster: &Roster,
        history: &mut History,
    ) -> Result<bool> {
        let (owned, others): (Vec<_>, Vec<_>) =
            self.rows.into_iter().partition(|row| !roster.find(&row.labels).is_empty());
        let answered: BTreeSet<_> = owned.iter().map(|row| row.store).collect();
        let silent = (0..reader.store_count())
            .filter(|store| !answered.is_empty() && !answered.contains(store));
        history
            .context
            .caveats
            .extend(silent.map(|store| Caveat::SilentStore { position: store + 1 }));
        roster.record(history, Measure::WorkingSet, owned);
        record_unowned(reader, roster, history, others).await?;
        Ok(!answered.is_empty())
    }
}

/// A row that the scope let in is either another workload's pod or one that nothing claims.
async fn record_unowned(
    reader: &Reader<'_>,
    roster: &Roster,
    history: &mut History,
    rows: Vec<Row>,
) -> Result<()> {
    let lookalikes: Vec<_> =
        rows.into_iter().filter_map(|row| Some((roster.lookalike(&row.labels)?, row))).collect();
    let scope = Scope::pods(&roster.scope.dialects, lookalikes.iter().map(|(id, _)| id));
    let owners = reader.list_metric("kube_pod_owner", &scope).await?;
    let claimed: BTreeSet<_> = (owners.iter())
        .filter_map(|labels| owner(reader, labels).zip(labels.pod()))
        .map(|(owner, pod)| (owner.cluster, owner.namespace, pod))
        .collect();
    for (id, row) in lookalikes {
        let key = (id.workload.cluster.clone(), id.workload.namespace.clone(), id.name.as_str());
        if let Some(container) = row.labels.container().filter(|_| !claimed.contains(&key)) {
            // A snapshot that is being updated may know the owner that the store has forgotten.
            let unowned = history.pods.get(&id).is_none_or(|pod| pod.unowned);
            history.pods.entry(id.clone()).or_default().unowned = unowned;
            history.container(&id, container).record(Measure::WorkingSet, row.track);
        }
    }
    Ok(())
}
