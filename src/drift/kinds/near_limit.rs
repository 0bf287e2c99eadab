use crate::{
    drift::case::{Case, Symptom},
    finding::Severity,
    units::Bytes,
};

pub(super) fn check(case: &Case<'_>) -> Option<Symptom> {
    let peak = case.advice.demand?;
    case.judge(|resources| {
        let limit =
            resources.memory_limit.filter(|&it| is_near(case, it) && !killed_at(case, it))?;
        let share = (peak.0 as f64 / limit.0 as f64 * 100.0).floor();
        let message = format!("The peak of {} is {share}% of the {limit} limit.", peak.readable());
        Some(Symptom::new(Severity::Error, message, case.raise_limit(limit)))
    })
}

/// Whether `near-limit` or `oom-killed` speaks for this limit.
pub(super) fn is_in_danger(case: &Case<'_>, limit: Bytes) -> bool {
    is_near(case, limit) || killed_at(case, limit)
}

fn is_near(case: &Case<'_>, limit: Bytes) -> bool {
    case.advice.demand.is_some_and(|peak| peak >= limit.times(case.config.drift.near_limit()))
}

fn killed_at(case: &Case<'_>, limit: Bytes) -> bool {
    case.advice.kills.iter().any(|kill| kill.limit >= Some(limit))
}
