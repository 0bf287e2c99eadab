use crate::{
    advice::Source,
    drift::case::{Case, Symptom},
    finding::Severity,
    units::Bytes,
};

/// A smaller saving is not worth a restart.
const LEAST_EXCESS: Bytes = Bytes::mib(64);

pub(super) fn check(case: &Case<'_>) -> Option<Symptom> {
    let memory = case.memory().filter(|it| it.may_lower && it.source != Source::Fallback)?;
    let enough = memory.request.max(case.git.and_then(|git| git.least_request).unwrap_or_default());
    let how = match case.git {
        Some(git) if git.has_knob => " with `plimsoll patch --lower`",
        _ => "",
    };
    case.judge(|resources| {
        let request = resources.memory_request?;
        let excess = Bytes(request.0.saturating_sub(enough.0));
        let is_far = request > enough.times(case.config.drift.far_over()) && excess >= LEAST_EXCESS;
        let message =
            format!("The {request} request reserves {} too much in each pod.", excess.readable());
        let remedy = format!("Lower it to {enough}{how}, or keep it with a policy's min_request.");
        is_far.then(|| Symptom::new(Severity::Warning, message, remedy))
    })
}
