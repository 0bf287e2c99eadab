use crate::{
    drift::{
        FoundIn,
        case::{Case, PATCH_DOES_IT, Symptom},
    },
    finding::Severity,
};

pub(super) fn check(case: &Case<'_>) -> Option<Symptom> {
    let remedy = match case.memory().and_then(|memory| memory.limit) {
        _ if case.must_be_unlimited() => return None,
        Some(advised) => format!("Set it to {advised}."),
        None => "None can be advised yet: give it a fallback in a policy.".to_owned(),
    };
    let unlimited = case.judge(|resources| {
        let message = "It has no memory limit, so its pod has no memory.max.";
        resources.memory_limit.is_none().then(|| Symptom::new(Severity::Warning, message, &remedy))
    });
    unlimited.or_else(|| only_live(case))
}

/// A limit that was set by hand lasts only until the next deployment.
fn only_live(case: &Case<'_>) -> Option<Symptom> {
    let git = case.git.filter(|git| git.resources.memory_limit.is_none())?;
    let (live, patched) = case.live?.memory_limit.zip(git.patched.memory_limit)?;
    let message = format!("Git sets no memory limit; the live {live} comes from elsewhere.");
    let remedy = format!("Set it to {patched}.{PATCH_DOES_IT}");
    Some(Symptom::new(Severity::Warning, message, remedy).found_in(FoundIn::Git))
}
