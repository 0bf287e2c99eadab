use crate::{
    advice::Source,
    drift::case::{Case, Symptom},
    finding::Severity,
};

pub(super) fn check(case: &Case<'_>) -> Option<Symptom> {
    let memory = case.memory()?;
    let (advised, floor) = (memory.request, memory.request_floor);
    case.judge(|resources| {
        let Some(request) = resources.memory_request else {
            let message = "It has no memory request, so the scheduler reserves nothing for it.";
            return Some(Symptom::new(Severity::Warning, message, format!("Set it to {advised}.")));
        };
        // A fallback is a guess, and does not overrule what a person chose.
        let is_under = memory.source != Source::Fallback && case.is_under(request.0, advised.0);
        let (severity, shortfall) = match case.advice.demand.filter(|&peak| request < peak) {
            Some(peak) if is_under => {
                (Severity::Warning, format!("the peak of {}", peak.readable()))
            }
            _ if request < floor => (Severity::Warning, format!("its floor of {floor}")),
            _ if is_under => (Severity::Info, "the advice, though it covers the peak".to_owned()),
            _ => return None,
        };
        let message = format!("The {request} request is under {shortfall}.");
        Some(Symptom::new(severity, message, format!("Raise it to {advised}.")))
    })
}
