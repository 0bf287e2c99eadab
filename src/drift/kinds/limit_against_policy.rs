use crate::{
    drift::case::{Case, Symptom},
    finding::Severity,
};

pub(super) fn check(case: &Case<'_>) -> Option<Symptom> {
    case.judge(|resources| {
        let limit = resources.memory_limit.filter(|_| case.must_be_unlimited())?;
        let message = format!("Its policy says `limit: none`, but it is limited to {limit}.");
        Some(Symptom::new(Severity::Warning, message, "Remove the limit by hand."))
    })
}
