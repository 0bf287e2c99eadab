use crate::{
    checkout::Field,
    drift::{
        FoundIn,
        case::{Case, Symptom},
    },
    finding::Severity,
};

/// Only what Git sets is compared: the rest may come from an operator or a LimitRange.
pub(super) fn check(case: &Case<'_>) -> Option<Symptom> {
    let (git, live) = case.git.zip(case.live)?;
    let fields = Field::ALL.into_iter().filter(|it| it.is_memory() || case.advice.cpu.is_some());
    let differences = Vec::from_iter(fields.filter_map(|it| it.difference(&git.resources, &live)));
    let message = format!("The {}.", differences.join("; the "));
    let remedy = "Deploy the checkout, or find what overrides it.";
    (!differences.is_empty())
        .then(|| Symptom::new(Severity::Warning, message, remedy).found_in(FoundIn::Between))
}
