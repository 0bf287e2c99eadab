//! The peak in each node pool.

use std::collections::{BTreeMap, BTreeSet};

use crate::{advice::Pool, history::Usage, units::Bytes};

pub(super) fn peaks(usage: &Usage<'_>) -> Vec<Pool> {
    let mut pools: BTreeMap<&str, (u64, BTreeSet<&str>)> = BTreeMap::new();
    for pod in &usage.pods {
        let Some(pool) = pod.pod.pool.as_deref() else { continue };
        let Some(bytes) = pod.working_set().and_then(|track| track.max()) else { continue };
        let (peak, nodes) = pools.entry(pool).or_default();
        *peak = bytes.max(*peak);
        // A node that is gone reserves nothing.
        nodes.extend(pod.pod.node.as_deref().filter(|_| pod.container.live.is_some()));
    }
    let pool = |(name, (peak, nodes)): (&str, (u64, BTreeSet<_>))| Pool {
        name: name.to_owned(),
        nodes: nodes.len(),
        peak: Bytes(peak),
    };
    pools.into_iter().map(pool).collect()
}
