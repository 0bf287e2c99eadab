//! Settles each amount. Containers that share a place get the largest of their needs.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Decision, LeftAlone, Plan, Planned, Rules,
    decide::{Case, decide},
};
use crate::{
    advice::Source,
    checkout::{Checkout, Edit, Field, Place, Refusal},
    finding::Finding,
    model::{ContainerId, Resources, WorkloadId},
    seam::Found,
    units::Bytes,
};

/// A limit has to cover its request, so it comes last.
const WRITTEN: [Field; 3] = [Field::CpuRequest, Field::MemoryRequest, Field::MemoryLimit];

pub(super) fn settle(plan: &mut Plan<'_>, checkout: &Checkout, rules: Rules) {
    spare_the_skipped(&mut plan.containers);
    let strangers: Vec<_> = plan.containers.iter().map(|it| strangers(it, plan)).collect();
    let has_unmeasured_user: Vec<_> = (plan.containers.iter().zip(&strangers))
        .map(|(container, strangers)| !strangers.is_empty() || accepts_unmeasured(container, plan))
        .collect();

    decide_all(&mut plan.containers, &has_unmeasured_user, Rules { lower: true, ..rules });
    let lowest: Vec<_> = plan.containers.iter().map(|container| container.after).collect();
    decide_all(&mut plan.containers, &has_unmeasured_user, rules);
    for (container, lowest) in plan.containers.iter_mut().zip(lowest) {
        note_savings(container, &lowest);
        container.edits = edits(container);
        remark(container);
    }
    for (index, strangers) in strangers.into_iter().enumerate() {
        admit(plan, index, strangers, checkout);
    }
}

fn decide_all(containers: &mut [Planned<'_>], has_unmeasured_user: &[bool], rules: Rules) {
    let unlimited = places_to_leave_unlimited(containers);
    for container in containers.iter_mut() {
        (container.after, container.decisions) = (container.git, BTreeMap::new());
    }
    let mut settled: BTreeMap<Place, u64> = BTreeMap::new();
    for field in WRITTEN {
        for (container, &is_held) in containers.iter_mut().zip(has_unmeasured_user) {
            let Some(place) = place_of(container, field).cloned() else { continue };
            if field == Field::MemoryLimit && unlimited.contains(&place) {
                continue;
            }
            let own =
                case(container, field).map(|it| Case { may_lower: it.may_lower && !is_held, ..it });
            let own = own.map(|case| decide(case, rules));
            container.decisions.extend(own.map(|(_, decision)| (field, decision)));
            let need = own.map(|(amount, _)| amount).or(field.of(&container.git));
            field.put(&mut container.after, need);
            if let Some(need) = need {
                let largest = settled.entry(place).or_default();
                *largest = need.max(*largest);
            }
        }
        containers.iter_mut().for_each(|container| take_shares(container, &settled));
    }
}

fn place_of<'p>(container: &'p Planned<'_>, field: Field) -> Option<&'p Place> {
    let knob = container.knob.as_ref().filter(|_| !container.is_gone())?;
    knob.slots.get(&field).map(|slot| &slot.place)
}

fn case(container: &Planned<'_>, field: Field) -> Option<Case> {
    let advice = container.advice.filter(|_| container.left_alone.is_none())?;
    let (git, live) = (&container.git, container.live.map(|live| live.resources));
    // A request that is left out is the limit.
    let implied = |limit: Field| live.map_or(limit.of(git), |live| field.of(&live));
    let base = Case { git: field.of(git), ..Case::default() };
    if field == Field::CpuRequest {
        let cpu = advice.cpu.as_ref()?;
        let cap = git.cpu_limit.or(live.and_then(|it| it.cpu_limit)).map_or(u64::MAX, |it| it.0);
        let implied = implied(Field::CpuLimit).map(|it| it.min(cap));
        return Some(Case {
            advised: cpu.request.0.min(cap),
            implied,
            may_lower: cpu.may_lower,
            ..base
        });
    }
    let memory = advice.memory.as_ref()?;
    let is_guess = memory.source == Source::Fallback;
    let base = Case { is_guess, may_lower: memory.may_lower && !is_guess, ..base };
    if field == Field::MemoryRequest {
        let fixed_limit =
            git.memory_limit.filter(|_| place_of(container, Field::MemoryLimit).is_none());
        let cap = fixed_limit.map_or(u64::MAX, |it| it.0);
        let (advised, floor) = (memory.request.0.min(cap), memory.request_floor.0.min(cap));
        return Some(Case { advised, floor, implied: implied(Field::MemoryLimit), ..base });
    }
    // Alone, a limit would become the request too.
    let request = container.after.memory_request.or(git.memory_limit.map(|_| Bytes(0)))?;
    let Some(advised) = memory.limit else {
        return Some(Case { advised: base.git?, floor: request.0, ..base });
    };
    let implied = live.and_then(|it| field.of(&it)).filter(|_| !base.may_lower);
    Some(Case { advised: advised.0, floor: memory.limit_floor.max(request).0, implied, ..base })
}

fn take_shares(container: &mut Planned<'_>, settled: &BTreeMap<Place, u64>) {
    for field in WRITTEN {
        let Some(&amount) = place_of(container, field).and_then(|it| settled.get(it)) else {
            continue;
        };
        if field.of(&container.after) != Some(amount) {
            field.put(&mut container.after, Some(amount));
            container.decisions.insert(field, Decision::Shared);
        }
    }
}

/// What `--lower` would write depends on the other field, and on the other users of the key.
fn note_savings(container: &mut Planned<'_>, lowest: &Resources) {
    for (field, decision) in &mut container.decisions {
        let after = field.of(&container.after);
        match field.of(lowest) {
            Some(lowest) if Some(lowest) < after && after == field.of(&container.git) => {
                *decision = Decision::CouldLower(lowest);
            }
            _ if matches!(decision, Decision::CouldLower(_)) => *decision = Decision::Shared,
            _ => {}
        }
    }
}

fn edits(container: &Planned<'_>) -> Vec<Edit> {
    let Some(knob) = container.knob.as_ref().filter(|_| container.after != container.git) else {
        return Vec::new();
    };
    let mut edits: Vec<Edit> = Vec::new();
    for field in WRITTEN {
        let Some((slot, amount)) = knob.slots.get(&field).zip(field.of(&container.after)) else {
            continue;
        };
        // A default that only the render shows may vanish once the key is set, so it is spelled out.
        let is_unstated = field.is_memory() && field.of(&knob.declared) != Some(amount);
        if field.of(&container.git) != Some(amount) || is_unstated {
            edits.extend(
                slot.scaffold.iter().filter(|it| !edits.contains(it)).cloned().collect::<Vec<_>>(),
            );
            edits.push(Edit { place: slot.place.clone(), value: field.spell(amount).into() });
        }
    }
    edits
}

fn remark(container: &mut Planned<'_>) {
    let advice = container.advice.filter(|_| container.left_alone.is_none());
    let Some(memory) = advice.and_then(|advice| advice.memory.as_ref()) else { return };
    let (git, after) = (container.git.memory_limit, container.after.memory_limit);
    let live = container.live.and_then(|live| live.resources.memory_limit);
    let keyless = Field::MEMORY.into_iter().find(|&it| place_of(container, it).is_none());
    let findings = &mut container.findings;
    if let (None, Some(after), Some(live)) = (git, after, live)
        && after < live
    {
        let message = format!(
            "Its new limit of {after} is below the {live} that it runs with, which Git does not set. If that was chosen, give its policy a min_limit."
        );
        findings.push(Finding::warning("limit-below-live", message));
    }
    if let (None, Some(after)) = (memory.limit, after) {
        let message = format!(
            "Its policy says `limit: none`, but Git limits it to {after}. Remove that by hand."
        );
        findings.push(Finding::warning("limit-against-policy", message));
    }
    if let Some(field) = keyless {
        findings.push(Finding::warning(
            "partial-knob",
            format!("Its seam has no key for the {field}, so the advice is followed only in part."),
        ));
    }
    if let (Some(advised), None, None) = (memory.limit, after, keyless) {
        let message = format!(
            "It shares its key with a container that must have no limit, so it does not get {advised}."
        );
        findings.push(Finding::warning("shared-with-unlimited", message));
    }
}

fn places_to_leave_unlimited(containers: &[Planned<'_>]) -> BTreeSet<Place> {
    let is_unlimited = |container: &&Planned<'_>| {
        let memory = container.memory();
        memory.is_some_and(|memory| memory.limit.is_none()) && container.git.memory_limit.is_none()
    };
    containers
        .iter()
        .filter(is_unlimited)
        .filter_map(|it| place_of(it, Field::MemoryLimit))
        .cloned()
        .collect()
}

fn shares_a_place(a: &Planned<'_>, b: &Planned<'_>) -> bool {
    let mut memory = Field::MEMORY.into_iter();
    memory.any(|field| place_of(a, field).is_some_and(|place| Some(place) == place_of(b, field)))
}

fn spare_the_skipped(containers: &mut [Planned<'_>]) {
    for index in 0..containers.len() {
        let container = &containers[index];
        let mut skipped = containers.iter().filter(|it| it.left_alone == Some(LeftAlone::Skipped));
        if container.left_alone.is_none()
            && let Some(other) = skipped.find(|it| shares_a_place(it, container))
        {
            containers[index].left_alone = Some(LeftAlone::SharedWithSkipped(other.id.clone()));
        }
    }
}

/// Containers outside the plan that the seam or the config shows to share this one's key.
fn strangers(container: &Planned<'_>, plan: &Plan<'_>) -> Vec<ContainerId> {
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
        !plan.containers.iter().any(|it| it.id == *id && shares_a_place(it, container))
    });
    strangers.sort();
    strangers.dedup();
    strangers
}

fn accepts_unmeasured(container: &Planned<'_>, plan: &Plan<'_>) -> bool {
    let mut accepted =
        container.seam.iter().flat_map(|seam| seam.spec.also_resizes.iter().flatten());
    accepted.any(|pattern| {
        let measures_it = |it: &Planned<'_>| {
            it.id != container.id && pattern.matches(&it.id) && shares_a_place(it, container)
        };
        !plan.containers.iter().any(measures_it)
    })
}

fn admit(plan: &mut Plan<'_>, index: usize, strangers: Vec<ContainerId>, checkout: &Checkout) {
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
