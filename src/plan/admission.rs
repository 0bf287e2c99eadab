//! Refuses the edits after which the API server would reject the pod.

use super::{LimitRange, Plan, Planned, Pod, limit_range::Bounds};
use crate::{
    checkout::{Field, Refusal},
    units::Bytes,
};

/// Containers first: what is refused there no longer counts towards its pod.
pub(super) fn enforce(plan: &mut Plan<'_>) {
    refuse_each(plan, of_container);
    refuse_each(plan, |pod, _, ranges| of_pod(pod, ranges));
}

type Check = fn(&Pod<'_>, &Planned<'_>, &[&LimitRange]) -> Option<String>;

fn refuse_each(plan: &mut Plan<'_>, check: Check) {
    let mut breaches = Vec::new();
    for pod in plan.pods() {
        let own = plan.limit_ranges.iter().filter(|it| it.namespace == pod.workload.namespace);
        let ranges = Vec::from_iter(own);
        breaches.extend(
            pod.containers.iter().map(|it| check(&pod, it, &ranges).zip(it.location.clone())),
        );
    }
    for (index, breach) in breaches.into_iter().enumerate() {
        let Some((why, at)) = breach else { continue };
        let refusal = Refusal::at(at, format!("{why}, so its pods would be rejected")).help(
            "change that bound, or keep within it by a policy's `max_limit` or `min_request`",
        );
        plan.refuse(index, &refusal);
    }
}

fn of_container(pod: &Pod<'_>, container: &Planned<'_>, ranges: &[&LimitRange]) -> Option<String> {
    let (request, limit) = admitted(container, ranges);
    if let Some((limit, whole)) = limit.zip(pod.own_resources().memory_limit)
        && limit > whole
    {
        return Some(format!("a limit of {limit} is over the pod's own limit of {whole}"));
    }
    if let Some((request, limit)) = request.zip(limit).filter(|(request, limit)| request > limit)
        && container.after.memory_limit.is_none()
        && let Some(range) = ranges.iter().find(|it| it.default == Some(limit))
    {
        let name = &range.name;
        return Some(format!(
            "a request of {request} is over the default limit of {limit} in the LimitRange {name}"
        ));
    }
    ranges.iter().find_map(|range| {
        let breach = breach(range.container, request, limit)?;
        Some(format!("{breach} for a container in the LimitRange {}", range.name))
    })
}

fn of_pod(pod: &Pod<'_>, ranges: &[&LimitRange]) -> Option<String> {
    let request = Bytes(pod.total(&|it| admitted(it, ranges).0.map_or(0, |it| it.0)));
    let limit = Bytes(pod.total(&|it| admitted(it, ranges).1.map_or(0, |it| it.0)));
    let own = pod.own_resources();
    if let Some(whole) = own.memory_request.or(own.memory_limit).filter(|whole| request > *whole) {
        return Some(format!("requests of {request} in all are over the pod's own {whole}"));
    }
    let [request, limit] = [(own.memory_request, request), (own.memory_limit, limit)]
        .map(|(own, total)| own.or(Some(total).filter(|it| it.0 > 0)));
    ranges.iter().find_map(|range| {
        let breach = breach(range.pod, request, limit)?;
        Some(format!("{breach} for a whole pod in the LimitRange {}", range.name))
    })
}

/// The request and the limit once the defaults are filled in.
fn admitted(container: &Planned<'_>, ranges: &[&LimitRange]) -> (Option<Bytes>, Option<Bytes>) {
    let after = &container.after;
    let [request, limit] = Field::MEMORY.map(|it| container.in_force(after, it).map(Bytes));
    (
        request.or(after.memory_limit).or(ranges.iter().find_map(|it| it.default_request)),
        limit.or(ranges.iter().find_map(|it| it.default)),
    )
}

fn breach(bounds: Bounds, request: Option<Bytes>, limit: Option<Bytes>) -> Option<String> {
    if let Some((most, max)) = limit.max(request).zip(bounds.max).filter(|(most, max)| most > max) {
        return Some(format!("{most} is over the maximum of {max}"));
    }
    if let Some((least, min)) = request.zip(bounds.min).filter(|(least, min)| least < min) {
        return Some(format!("a request of {least} is under the minimum of {min}"));
    }
    let (request, limit, ratio) = (request?, limit?, bounds.max_ratio?);
    (u128::from(limit.0) * 1000 > u128::from(request.0) * u128::from(ratio)).then(|| {
        let ratio = ratio as f64 / 1000.0;
        format!("a limit of {limit} on a request of {request} is over the maxLimitRequestRatio of {ratio}")
    })
}
