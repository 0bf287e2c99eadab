use crate::{
    advice::{ContainerAdvice, Status},
    finding::Finding,
    history::{ENOUGH_HOURS, Usage},
    model::{Role, show_time},
    units::Period,
};

/// One empty hour can be a rollout, or the edge of the store's retention.
const SHORTEST_GAP_HOURS: usize = 2;

pub(super) fn check(usage: &Usage<'_>, advice: &ContainerAdvice) -> Option<Finding> {
    if advice.status != Status::Sized
        || usage.role == Role::Init
        || usage.id.workload.kind.runs_to_completion()
    {
        return None;
    }
    // The hours after a workload was deleted are `not-running`'s to report.
    let end = if usage.live.is_some() { usage.window.hours() } else { usage.hourly.span().end };
    let mut next = 0;
    let gaps: Vec<_> = (usage.hourly.iter().map(|(hour, _)| hour).chain([end]))
        .map(|hour| std::mem::replace(&mut next, hour + 1)..hour)
        .filter(|gap| !gap.is_empty())
        .collect();
    let missing: usize = gaps.iter().map(ExactSizeIterator::len).sum();
    let longest = gaps.iter().max_by_key(|gap| gap.len())?;
    // A history that merely starts late is `short-history`'s to report.
    if gaps.len() == 1 && longest.start == 0 && usage.hours_with_samples() < ENOUGH_HOURS {
        return None;
    }
    let message = format!(
        "No samples for {} of the window; the longest gap runs from {} to {}. A peak in a gap is not counted.",
        Period::of_hours(missing),
        show_time(usage.window.start_of_hour(longest.start)),
        show_time(usage.window.end_of_hour(longest.end - 1))
    );
    (missing >= SHORTEST_GAP_HOURS).then(|| Finding::warning("gaps", message))
}
