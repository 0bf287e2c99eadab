//! Signs of OOM kills, and for the few pods that show one, their restarts and limits.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::try_join_all;

use super::{
    dialect::Dialect,
    query::{Query, query},
    reader::{Reader, Row},
    roster::Roster,
    scope::Scope,
};
use crate::{
    error::Result,
    history::{History, Measure},
    model::Role,
};

pub(super) async fn read(
    reader: &Reader<'_>,
    roster: &Roster,
    history: &History,
    cadvisor: &[Dialect],
    has_init_containers: bool,
) -> Result<Vec<(Measure, Vec<Row>)>> {
    let with_init: &[bool] = if has_init_containers { &[false, true] } else { &[false] };
    // A pod that is not restarted, as a Job's or an operator's may be, never has a last exit.
    let jobs = Scope::workloads_of(
        &roster.scope.dialects,
        roster.iter().filter(|pod| !pod.workload.kind.always_restarts()),
    );
    let reason = |init, exit| query!("oom_reason").of_init_containers(init).with("EXIT", exit);
    let reasons = with_init.iter().flat_map(|&init| {
        [
            reader.hourly(reason(init, "last_terminated"), &roster.scope),
            reader.hourly(reason(init, "terminated"), &jobs),
        ]
    });
    let (reasons, events) = futures_util::try_join!(
        try_join_all(reasons),
        oom_events(reader, roster, history, cadvisor)
    )?;
    let reasons: Vec<_> = reasons.into_iter().flatten().collect();

    let suspects: BTreeSet<_> =
        reasons.iter().chain(&events).flat_map(|row| roster.find_container(&row.labels)).collect();
    let details = with_init.iter().flat_map(|&init| {
        let is_of_this_list = |(pod, name): &&(_, &str)| {
            let container = history.pods.get(*pod).and_then(|pod| pod.containers.get(*name));
            container.is_some_and(|container| container.role != Role::App) == init
        };
        let scope = Scope::pods(
            &roster.scope.dialects,
            suspects.iter().filter(is_of_this_list).map(|&(pod, _)| pod),
        );
        detail_queries()
            .map(|(measure, query)| (measure, query.of_init_containers(init), scope.clone()))
    });
    let ask = async |(measure, query, scope)| Ok((measure, reader.hourly(query, &scope).await?));
    let mut found = try_join_all(details.map(ask)).await?;
    found.extend([(Measure::OomReason, reasons), (Measure::OomEvents, events)]);
    Ok(found)
}

fn detail_queries() -> [(Measure, Query); 3] {
    [
        (Measure::Restarts, query!("restarts").with("EDGE", "max")),
        (Measure::RestartsAtStart, query!("restarts").with("EDGE", "min")),
        (Measure::Limit, query!("limit_in_force")),
    ]
}

/// Every container has this counter, so its history is read only where it has ended above zero.
async fn oom_events(
    reader: &Reader<'_>,
    roster: &Roster,
    history: &History,
    cadvisor: &[Dialect],
) -> Result<Vec<Row>> {
    let mut by_last_hour: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for (pod, _, container) in history.containers() {
        let last_hour = container.track(Measure::WorkingSet).and_then(|track| track.span().last());
        if let Some(hour) =
            last_hour.filter(|hour| reader.hours.iter().any(|hours| hours.contains(hour)))
        {
            by_last_hour.entry(hour).or_default().push(pod);
        }
    }
    let ask = async |(hour, pods): (usize, Vec<_>)| {
        reader.in_hour(query!("oom_events"), &Scope::workloads_of(cadvisor, pods), hour).await
    };
    let at_their_ends = try_join_all(by_last_hour.into_iter().map(ask)).await?;

    let is_raised = |row: &Row| row.track.max() > Some(0);
    let pods = at_their_ends
        .iter()
        .flatten()
        .filter(|row| is_raised(row))
        .flat_map(|row| roster.find(&row.labels));
    let rows = reader.hourly(query!("oom_events"), &Scope::pods(cadvisor, pods)).await?;
    Ok(rows.into_iter().filter(is_raised).collect())
}
