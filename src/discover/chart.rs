//! Sets every candidate key of a chart to its own sentinel, renders, and sees which arrives where.

use std::collections::BTreeMap;

use super::{
    ANY, Discovery, Search,
    keys::{Candidates, Keys},
    operators,
    releases::Candidate,
    remote, seam_of_type,
    trial::{self, Subject},
};
use crate::{
    checkout::{
        Chart, Field, merge_values,
        render::{Rendering, Unit, Unrendered},
    },
    config::checkout::Seam,
    model::{ContainerId, Role},
    units::Bytes,
    yaml::{Path, Value, tree},
};

/// A set of keys that breaks the render is halved, until this many renders are spent on it.
const RENDERS_PER_ROUND: usize = 24;

type Reached = BTreeMap<ContainerId, Keys>;

pub(super) fn probe(search: &Search<'_>, candidate: &Candidate) -> Discovery {
    let chart = match Chart::new(&candidate.name, &candidate.spec, search.checkout) {
        Ok(chart) => chart,
        Err(refusal) => return Discovery::unexplored(refusal.at, refusal.why),
    };
    if !may_matter(search, &chart) {
        return Discovery::default();
    }
    let unit = Unit::from(chart.clone());
    let mut found = match search.renderer.baseline(&unit) {
        Ok(rendering) => Prober::new(search, &chart).run(&unit, &rendering),
        Err(Unrendered::Unavailable(why)) => remote::guess(search, &chart, &why),
        Err(Unrendered::Failed(why)) => {
            Discovery::unexplored(unit.location(), format!("{why} (give it values under `charts`)"))
        }
    };
    found.unexplored.extend(chart.unread.into_iter().map(|doubt| (doubt.at, doubt.why)));
    found.sightings.iter_mut().for_each(|sighting| sighting.is_installed = candidate.is_installed);
    found
}

/// A chart that never names a wanted kind is not worth a render.
fn may_matter(search: &Search<'_>, chart: &Chart) -> bool {
    let Some(folder) = &chart.folder else { return true };
    let words = [&search.workload_kinds()[..], &operators::KINDS].concat();
    let files = search.checkout.files_under(folder);
    let may_render_one = |file: &std::path::PathBuf| {
        let is_source = search.checkout.is_template(file) || file.ends_with("values.yaml");
        file.extension().is_some_and(|ending| ending == "tgz")
            || (is_source && search.checkout.may_mention(file, &words))
    };
    files.iter().any(may_render_one) || !search.checkout.has_every_dependency(folder)
}

struct Prober<'a> {
    search: &'a Search<'a>,
    chart: &'a Chart,
    /// Defaults and layers together.
    values: Value,
}

impl<'a> Prober<'a> {
    fn new(search: &'a Search<'a>, chart: &'a Chart) -> Self {
        Self { search, chart, values: Value::Null }
    }

    fn run(mut self, unit: &Unit, rendering: &Rendering) -> Discovery {
        let mut subjects = trial::subjects(self.search, rendering, self.home());
        let mut sightings = operators::in_chart(self.search, self.chart, rendering);
        if !subjects.is_empty() {
            self.values = self.search.renderer.defaults(self.chart).unwrap_or_default();
            merge_values(&mut self.values, self.chart.own_settings(self.search.checkout));
            let reached = self.find_keys(&subjects);
            for subject in &mut subjects {
                subject
                    .proposals
                    .extend(reached.get(&subject.id).map(|keys| keys.seam(&self.chart.name)));
                self.propose_literal(subject, rendering);
            }
            sightings.extend(trial::run(self.search, Some(unit), Some(rendering), subjects));
        }
        Discovery { sightings, ..Discovery::default() }
    }

    fn home(&self) -> &str {
        self.chart.namespace.as_deref().unwrap_or(ANY)
    }

    fn propose_literal(&self, subject: &mut Subject, rendering: &Rendering) {
        let template = rendering.workload(&subject.id.workload).map(|it| &it.place.file);
        let file = self
            .chart
            .folder
            .as_ref()
            .zip(template)
            .map(|(folder, template)| folder.join(template));
        match file.filter(|file| !self.search.checkout.is_vendored(file)) {
            Some(file) => subject.proposals.push(Seam {
                chart: Some(self.chart.name.clone()),
                file: Some(file),
                ..seam_of_type("manifest")
            }),
            None if subject.proposals.is_empty() => {
                subject.obstacle =
                    "no value sizes it, and its template is vendored or remote".into()
            }
            None => {}
        }
    }

    fn find_keys(&self, subjects: &[Subject]) -> Reached {
        let [known, guesses @ ..] = Candidates::of(&self.values).rounds();
        let mut reached = self.round(&known);
        reached.retain(|id, _| subjects.iter().any(|subject| subject.id == *id));
        self.unshadow(&mut reached, &known, subjects);
        for guessed in guesses {
            if subjects.iter().any(|subject| !reached.contains_key(&subject.id)) {
                reached = self.round(&guessed).into_iter().chain(reached).collect();
            }
        }
        reached
    }

    /// An empty key that wins the probe may hide a wider one. That is the better seam if it is in
    /// force today, or if it already sizes the pod's other init containers.
    fn unshadow(&self, reached: &mut Reached, candidates: &[Keys], subjects: &[Subject]) {
        let is_init =
            |id: &ContainerId| subjects.iter().any(|it| it.id == *id && it.role == Role::Init);
        let is_shared = |keys: &Keys| reached.values().filter(|other| *other == keys).count() > 1;
        let is_narrow = |keys: &&Keys| !keys.is_set_in(&self.values) && !is_shared(keys);
        let narrow: Vec<_> =
            reached.values().filter(is_narrow).flat_map(Keys::leaves).cloned().collect();
        if narrow.is_empty() {
            return;
        }
        let rest: Vec<_> = candidates
            .iter()
            .filter(|it| !it.leaves().any(|leaf| narrow.contains(leaf)))
            .cloned()
            .collect();
        for (id, wider) in self.round(&rest) {
            let mut siblings =
                reached.iter().filter(|(other, _)| other.workload == id.workload && is_init(other));
            let sizes_siblings = is_init(&id) && siblings.any(|(_, keys)| *keys == wider);
            if wider.is_set_in(&self.values) || sizes_siblings {
                reached.entry(id).and_modify(|keys| *keys = wider);
            }
        }
    }

    fn round(&self, candidates: &[Keys]) -> Reached {
        let (mut reached, mut waiting) =
            (Reached::new(), std::collections::VecDeque::from([candidates]));
        for _ in 0..RENDERS_PER_ROUND {
            let Some(group) = waiting.pop_front().filter(|group| !group.is_empty()) else { break };
            let Some(found) = self.render_with(group) else {
                let halves: [_; 2] = group.split_at(group.len() / 2).into();
                waiting.extend(halves.into_iter().filter(|_| group.len() > 1));
                continue;
            };
            for (id, keys) in found {
                let known = reached.entry(id).or_default();
                *known = Keys {
                    request: known.request.take().or(keys.request),
                    limit: known.limit.take().or(keys.limit),
                };
            }
        }
        reached
    }

    fn render_with(&self, candidates: &[Keys]) -> Option<Reached> {
        let leaves: Vec<&Path> = candidates.iter().flat_map(Keys::leaves).collect();
        let mut probe = self.chart.clone();
        for (index, leaf) in leaves.iter().enumerate() {
            // Helm replaces a list whole, so one item cannot be set without the others.
            let list = leaf.mergeable();
            if list != **leaf && tree::get(&probe.overrides, &list).is_none() {
                tree::assign(&mut probe.overrides, &list, &*tree::get(&self.values, &list)?);
            }
            tree::assign(&mut probe.overrides, leaf, &trial::sentinel(index).to_string().into());
        }
        let rendering = self
            .search
            .renderer
            .render(&Unit::from(probe), &self.search.checkout.unedited())
            .ok()?;
        let leaf = |amount: Option<u64>| {
            (0..leaves.len())
                .find(|&index| Some(trial::sentinel(index)) == amount.map(Bytes))
                .map(|it| leaves[it].clone())
        };
        let keys = |(id, resources): (ContainerId, _)| {
            let keys = Keys {
                request: leaf(Field::MemoryRequest.of(&resources)),
                limit: leaf(Field::MemoryLimit.of(&resources)),
            };
            (keys != Keys::default()).then_some((id, keys))
        };
        Some(
            rendering
                .containers(self.home())
                .map(|(id, it)| (id, it.resources))
                .filter_map(keys)
                .collect(),
        )
    }
}
