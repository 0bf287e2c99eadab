//! CPU usage and throttling, read only on request: it doubles the store's work.

use futures_util::try_join;

use super::{
    dialect::Dialect, peaks::PODS_PER_REQUEST, query::query, reader::Reader, roster::Roster,
    scope::Scope,
};
use crate::{
    error::Result,
    history::{History, Measure, coarsest_interval},
};

const SHORTEST_RATE_SECONDS: u64 = 300;
/// A rate needs two samples, and one may be missed.
const SAMPLES_PER_RATE: u64 = 3;

pub(super) async fn read(
    reader: &Reader<'_>,
    roster: &Roster,
    history: &mut History,
    cadvisor: &[Dialect],
) -> Result<()> {
    let coarsest = history.context.resolution.values().filter_map(coarsest_interval).max();
    let rate_seconds = SHORTEST_RATE_SECONDS
        .max(coarsest.map_or(0, |interval| interval.seconds().unsigned_abs()) * SAMPLES_PER_RATE);
    let usage = query!("cpu").with("RATE", format!("{rate_seconds}s")).in_thousandths();
    let scopes = roster.scope.with_dialects(cadvisor).by_namespace(PODS_PER_REQUEST);

    let limited: Vec<_> = history
        .containers()
        .filter(|(.., container)| container.live.is_some_and(|live| live.cpu_limit.is_some()))
        .collect();
    let limited = Scope::pods(cadvisor, limited.iter().map(|&(pod, ..)| pod))
        .with_containers(limited.iter().map(|&(_, name, _)| name));
    let (usage, throttled) = try_join!(
        reader.during(usage, &scopes, &reader.hours),
        reader.hourly(query!("throttled").in_thousandths(), &limited)
    )?;
    roster.record(history, Measure::Cpu, usage);
    roster.record(history, Measure::Throttled, throttled);
    Ok(())
}
