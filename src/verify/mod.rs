//! Proves a plan by rendering its edits in a scratch copy, and keeps the rest of the checkout
//! consistent with them.

mod comments;
mod compare;
mod mirror;
mod unit_tests;

use std::sync::Arc;

use crate::{
    checkout::{
        Checkout, Draft, Refusal,
        render::{Outcome, Renderer, Unit, Unrendered, in_parallel},
    },
    model::ContainerId,
    plan::{Plan, Planned, Proof},
    seam::{Effect, Seams},
};

/// The edits that stand, and each edited unit as it renders with them.
pub(crate) struct Verified<'c> {
    pub(crate) draft: Draft<'c>,
    pub(crate) renders: Vec<(Arc<Unit>, Outcome)>,
}

/// Gives each changed container its proof, or refuses it.
pub(crate) fn prove<'c>(
    plan: &mut Plan<'_>,
    seams: &Seams<'_>,
    checkout: &'c Checkout,
    renderer: &Renderer<'_>,
) -> Verified<'c> {
    loop {
        let draft = plan.draft(checkout);
        let is_touched =
            |unit: &&Arc<Unit>| plan.changed().any(|container| touches(container, unit));
        let units: Vec<_> = seams.units().filter(is_touched).cloned().collect();
        let trials = in_parallel(&units, |unit| trial(unit, plan, &draft, renderer));
        let standing = plan.changed().count();
        for container in plan.containers.iter_mut().filter(|it| !it.edits.is_empty()) {
            container.proof = Some(proof_without_render(container, checkout));
        }
        let mut renders = Vec::new();
        for (unit, (after, verdict)) in units.into_iter().zip(trials) {
            record(plan, &unit, verdict);
            renders.push((unit, after));
        }
        // What is left after a refusal is another change, and is proved afresh.
        if plan.changed().count() == standing {
            return Verified { draft, renders };
        }
    }
}

/// Brings mirrors and tests along with the edits, and reports what it cannot.
pub(crate) fn follow_up(
    plan: &mut Plan<'_>,
    verified: &mut Verified<'_>,
    checkout: &Checkout,
    renderer: &Renderer<'_>,
) {
    let changes = verified.draft.changes();
    plan.findings.extend(unit_tests::update(&changes, verified, checkout, renderer));
    for change in &changes {
        plan.findings.extend(mirror::update(change, &mut verified.draft, checkout));
        plan.findings.extend(comments::stale(change));
    }
}

enum Verdict {
    /// With the containers outside the plan that changed too.
    Proven(Vec<ContainerId>),
    NotRendered(String),
    Disproven(Refusal),
}

fn touches(container: &Planned<'_>, unit: &Unit) -> bool {
    container.unit.as_deref() == Some(unit) && !container.edits.is_empty()
        || container.edits.iter().any(|edit| unit.reads(&edit.place.file))
}

fn trial(
    unit: &Unit,
    plan: &Plan<'_>,
    draft: &Draft<'_>,
    renderer: &Renderer<'_>,
) -> (Outcome, Verdict) {
    let before = renderer.baseline(unit);
    let after = before.clone().and_then(|_| renderer.render(unit, draft));
    let refusal = |why: String| Refusal::at(unit.location(), why);
    let verdict = match (before, after.clone()) {
        (_, Err(Unrendered::Unavailable(why))) => Verdict::NotRendered(why),
        (Err(_), Err(Unrendered::Failed(why))) => Verdict::Disproven(
            refusal(format!("the {unit} does not render even unedited: {why}"))
                .help("give it the values that it needs under `charts`, or pass --no-verify"),
        ),
        (Ok(before), Ok(after)) => {
            let changes: Vec<_> = plan.changed().filter(|it| touches(it, unit)).collect();
            let again = || renderer.render(unit, &draft.original()).ok();
            compare::renders(unit, &before, &after, &changes, again)
                .map_or_else(Verdict::Disproven, Verdict::Proven)
        }
        (_, Err(Unrendered::Failed(why)))
        | (Err(Unrendered::Failed(why) | Unrendered::Unavailable(why)), _) => {
            Verdict::Disproven(refusal(format!("the {unit} does not render with the edit: {why}")))
        }
    };
    (after, verdict)
}

fn record(plan: &mut Plan<'_>, unit: &Unit, verdict: Verdict) {
    for index in 0..plan.containers.len() {
        let container = &mut plan.containers[index];
        if !touches(container, unit) {
            continue;
        }
        let is_own = container.unit.as_deref() == Some(unit);
        match &verdict {
            Verdict::Disproven(refusal) => plan.refuse(index, refusal),
            Verdict::NotRendered(why) if is_own => {
                container.proof = Some(Proof::Unproven(why.clone()))
            }
            Verdict::NotRendered(_) => {}
            Verdict::Proven(others) => {
                let accepted =
                    others.iter().filter(|id| container.seam.is_some_and(|it| it.accepts(id)));
                container.also_resizes.extend(accepted.cloned());
                container.also_resizes.sort_by_key(ToString::to_string);
                container.also_resizes.dedup_by_key(|id| id.to_string());
                if is_own && unseen(container).is_none() {
                    container.proof = Some(Proof::Rendered);
                }
            }
        }
    }
}

fn unseen(container: &Planned<'_>) -> Option<&'static str> {
    match container.knob.as_ref()?.effect {
        Effect::Unseen(why) => Some(why),
        _ => None,
    }
}

fn proof_without_render(container: &Planned<'_>, checkout: &Checkout) -> Proof {
    let in_template = container.edits.iter().any(|edit| checkout.is_template(&edit.place.file));
    let why = unseen(container).or(in_template.then_some("its seam names no `chart` to render"));
    why.map_or(Proof::Parsed, |why| Proof::Unproven(why.to_owned()))
}
