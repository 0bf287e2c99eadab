//! Containers that share a key with a measured one, and are not measured themselves.

use super::{Plan, Planned};
use crate::{
    checkout::{Checkout, Refusal},
    model::{ContainerId, WorkloadId},
    seam::Found,
};

/// Containers outside the plan that the seam or the config shows to share this one's key.
pub(super) fn of(container: &Planned<'_>, plan: &Plan<'_>) -> Vec<ContainerId> {
    let Some((seam, knob)) = container.seam.zip(container.knob.as_ref()) else { return Vec::new() };
    let named = |other: &Found<'_>| ContainerId {
        workload: WorkloadId {
            namespace: other.pattern.namespace.as_str().to_owned(),
            name: other.pattern.workload.as_str().to_owned(),
            ..container.id.workload.clone()
        },
        name: other.pattern.container.as_str().to_owned(),
    };
    let elsewhere = plan.unused_seams.iter().filter(|other| {
        seam.shares_key_with(**other)
            && !other.pattern.workload.matches(&container.id.workload.name)
    });
    let mut strangers: Vec<_> =
        elsewhere.map(named).chain(knob.also_reaches.iter().cloned()).collect();
    strangers.retain(|id| {
        !plan.containers.iter().any(|it| it.id == *id && it.shares_a_place_with(container))
    });
    strangers.sort();
    strangers.dedup();
    strangers
}

/// Whether the config accepts that its key sizes something that is not in the plan.
pub(super) fn accepts_unmeasured(container: &Planned<'_>, plan: &Plan<'_>) -> bool {
    let mut accepted =
        container.seam.iter().flat_map(|seam| seam.spec.also_resizes.iter().flatten());
    accepted.any(|pattern| {
        let measures_it = |it: &Planned<'_>| {
            it.id != container.id && pattern.matches(&it.id) && it.shares_a_place_with(container)
        };
        !plan.containers.iter().any(measures_it)
    })
}

/// Refuses the edit, unless the config accepts that it resizes each of them.
pub(super) fn admit(
    plan: &mut Plan<'_>,
    index: usize,
    strangers: Vec<ContainerId>,
    checkout: &Checkout,
) {
    let container = &mut plan.containers[index];
    let Some((seam, last)) = container.seam.zip(container.edits.last()) else { return };
    let unwelcome: Vec<_> =
        strangers.iter().filter(|id| !seam.accepts(id)).map(ToString::to_string).collect();
    if unwelcome.is_empty() {
        container.also_resizes = strangers;
        return;
    }
    let names = unwelcome.join(", ");
    let refusal =
        Refusal::at(checkout.locate(&last.place), format!("this would also resize {names}")).help(
            format!(
                "to accept that, add `also_resizes: [{names}]` to the seam for {}",
                seam.pattern
            ),
        );
    plan.refuse(index, &refusal);
}
