//! The kinds of drift: one file each, named after its id, and one line in [`KINDS`].

mod ceiling_below_peak;
mod cpu_request_too_low;
mod git_differs;
mod gone;
mod limit_against_policy;
mod limit_too_low;
mod near_limit;
mod no_limit;
mod not_measured;
mod oom_killed;
mod request_too_high;
mod request_too_low;
mod unmapped;

use super::{
    DriftFinding, Git,
    case::{Case, Symptom},
};
use crate::model::ContainerId;

type Check = fn(&Case<'_>) -> Option<Symptom>;

const GONE: &str = "gone";
const UNMAPPED: &str = "unmapped";
pub(super) const NOT_MEASURED: &str = "not-measured";
pub(super) const ABOUT_SEAMS: [&str; 2] = [GONE, UNMAPPED];

/// In the order in which one container's findings of one severity are listed.
const KINDS: &[(&str, Check)] = &[
    ("oom-killed", oom_killed::check),
    ("near-limit", near_limit::check),
    ("ceiling-below-peak", ceiling_below_peak::check),
    ("no-limit", no_limit::check),
    ("limit-against-policy", limit_against_policy::check),
    ("limit-too-low", limit_too_low::check),
    ("request-too-low", request_too_low::check),
    ("request-too-high", request_too_high::check),
    ("cpu-request-too-low", cpu_request_too_low::check),
    ("git-differs", git_differs::check),
    (UNMAPPED, unmapped::check),
    (GONE, gone::check),
    (NOT_MEASURED, not_measured::check),
];

pub(super) fn ids() -> impl Iterator<Item = &'static str> {
    KINDS.iter().map(|(id, _)| *id)
}

pub(super) fn of_container(case: &Case<'_>) -> Vec<DriftFinding> {
    let applicable = KINDS.iter().filter(|(id, _)| case.is_gone() == (*id == GONE));
    applicable.filter_map(|(id, check)| Some(finding(&case.advice.id, id, check(case)?))).collect()
}

pub(super) fn of_checkout(git: &Git) -> impl Iterator<Item = DriftFinding> {
    git.unused_seams.iter().map(|pattern| finding(pattern, GONE, gone::unused_seam(pattern, git)))
}

fn finding(container: &ContainerId, id: &'static str, symptom: Symptom) -> DriftFinding {
    let Symptom { severity, message, remedy, found_in } = symptom;
    let container = container.clone();
    DriftFinding {
        container,
        id,
        severity,
        message,
        remedy,
        found_in,
        exception: None,
        is_new: None,
    }
}
