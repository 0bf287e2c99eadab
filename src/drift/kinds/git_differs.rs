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
    let differences = fields.filter_map(|field| {
        let (written, running) = (field.of(&git.resources)?, field.of(&live));
        let shown = field.spell_or_none(running);
        (running != Some(written))
            .then(|| format!("{field} is {} in Git and {shown} live", field.spell(written)))
    });
    let differences = Vec::from_iter(differences);
    let message = format!("The {}.", differences.join("; the "));
    let remedy = "Deploy the checkout, or find what overrides it.";
    (!differences.is_empty())
        .then(|| Symptom::new(Severity::Warning, message, remedy).found_in(FoundIn::Between))
}
