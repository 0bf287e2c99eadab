use crate::{
    drift::case::{Case, Symptom},
    finding::Severity,
};

pub(super) fn check(case: &Case<'_>) -> Option<Symptom> {
    let cpu = case.advice.cpu.as_ref()?;
    case.judge(|resources| {
        // A request above the limit is invalid.
        let advised = resources.cpu_limit.map_or(cpu.request, |limit| limit.min(cpu.request));
        let message = match resources.cpu_request {
            None => "It has no CPU request.".to_owned(),
            Some(request) if case.is_under(request.0, advised.0) => {
                format!("The {request} CPU request is under the advice.")
            }
            Some(_) => return None,
        };
        Some(Symptom::new(Severity::Warning, message, format!("Set it to {advised}.")))
    })
}
