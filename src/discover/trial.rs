//! Tries proposed seams with the same code that `patch` will use, on sentinel amounts.

use std::collections::BTreeMap;

use super::{Search, Sighting};
use crate::{
    checkout::{
        Draft, Edit, Field, Place, Refusal,
        render::{Rendering, Unit},
    },
    config::checkout::Seam,
    model::{ContainerId, Resources, Role},
    seam::{Knob, Site},
    units::Bytes,
};

/// A container in want of a seam.
pub(super) struct Subject {
    pub(super) id: ContainerId,
    pub(super) role: Role,
    /// The best first.
    pub(super) proposals: Vec<Seam>,
    /// Why it has no seam so far.
    pub(super) obstacle: String,
}

impl Subject {
    pub(super) fn new(id: ContainerId, role: Role) -> Self {
        Self { id, role, proposals: Vec::new(), obstacle: String::new() }
    }
}

/// An amount that nobody would choose. Later ones are larger, so a limit passes its request.
pub(super) fn sentinel(index: usize) -> Bytes {
    Bytes::mib(70_001 + 2 * index as u64)
}

pub(super) fn subjects(search: &Search<'_>, rendering: &Rendering, home: &str) -> Vec<Subject> {
    let wanted =
        rendering.containers(home).filter(|(id, _)| search.wants(id.workload.kind.as_str()));
    wanted.map(|(id, container)| Subject::new(id, container.role)).collect()
}

pub(super) fn locate(
    search: &Search<'_>,
    unit: Option<&Unit>,
    rendering: Option<&Rendering>,
    subject: &Subject,
    spec: &Seam,
) -> Result<Option<Knob>, Refusal> {
    let pod = [(subject.id.name.clone(), subject.role)];
    Site {
        checkout: search.checkout,
        spec,
        unit,
        rendering,
        id: &subject.id,
        role: subject.role,
        pod: &pod,
    }
    .locate()
}

/// Gives each subject its first proposal that works. Without a `rendering`, that is the first
/// that can be written.
pub(super) fn run(
    search: &Search<'_>,
    unit: Option<&Unit>,
    rendering: Option<&Rendering>,
    mut subjects: Vec<Subject>,
) -> Vec<Sighting> {
    let mut sightings = Vec::new();
    while !subjects.is_empty() {
        let mut trial = Trial { draft: search.checkout.unedited(), sentinels: BTreeMap::new() };
        let mut written = Vec::new();
        for mut subject in std::mem::take(&mut subjects) {
            if subject.proposals.is_empty() {
                sightings.push(Sighting::new(subject.id, Err(subject.obstacle)));
                continue;
            }
            let seam = subject.proposals.remove(0);
            match locate(search, unit, rendering, &subject, &seam)
                .and_then(|knob| trial.write(knob))
            {
                Ok(expected) => written.push((subject, seam, expected)),
                Err(refusal) => {
                    subjects.push(blocked(subject, format!("{}: {}", refusal.at, refusal.why)))
                }
            }
        }
        let unit = unit.filter(|_| rendering.is_some() && !written.is_empty());
        let after = unit.map(|unit| search.renderer.render(unit, &trial.draft).unwrap_or_default());
        for (subject, seam, expected) in written {
            let home = &subject.id.workload.namespace;
            let shows = |resources: &Resources| {
                expected.iter().all(|(field, it)| field.of(resources) == Some(it.0))
            };
            let all = after.iter().flat_map(|after| after.containers(home));
            let reached: Vec<_> =
                all.filter(|(_, it)| shows(&it.resources)).map(|(id, _)| id).collect();
            if after.is_some() && !reached.contains(&subject.id) {
                let why = format!("{} does not reach it", super::describe(&seam));
                subjects.push(blocked(subject, why));
                continue;
            }
            let also_resizes =
                reached.into_iter().filter(|id| id.workload != subject.id.workload).collect();
            sightings.push(Sighting { also_resizes, ..Sighting::new(subject.id, Ok(seam)) });
        }
    }
    sightings
}

/// The first proposal was the best, so its failure says the most.
fn blocked(mut subject: Subject, why: String) -> Subject {
    if subject.obstacle.is_empty() {
        subject.obstacle = why;
    }
    subject
}

struct Trial<'a> {
    draft: Draft<'a>,
    sentinels: BTreeMap<Place, Bytes>,
}

impl Trial<'_> {
    /// What the container should then show.
    fn write(&mut self, knob: Option<Knob>) -> Result<Vec<(Field, Bytes)>, Refusal> {
        let (mut edits, mut expected) = (Vec::new(), Vec::new());
        for (field, slot) in
            knob.into_iter().flat_map(|knob| knob.slots).filter(|(field, _)| field.is_memory())
        {
            let next = sentinel(self.sentinels.len());
            let amount = *self.sentinels.entry(slot.place.clone()).or_insert(next);
            edits.extend(slot.scaffold);
            edits.push(Edit { place: slot.place, value: amount.to_string().into() });
            expected.push((field, amount));
        }
        self.draft.apply(&edits).map(|()| expected)
    }
}
