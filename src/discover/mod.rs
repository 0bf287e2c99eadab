//! Probes a checkout for seams, for `init`.
//!
//! Each source of workloads proposes seams. Wherever there is something to render, a proposal is
//! kept only if a sentinel written through it arrives in its container.

mod chart;
mod files;
mod keys;
mod kustomize;
mod operators;
mod releases;
mod remote;
mod trial;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use crate::{
    advice::Advice,
    checkout::{
        CHART_FILE, Checkout, Location, folder_of, is_yaml,
        render::{Renderer, in_parallel},
    },
    config::{
        Config,
        checkout::{Chart, Seam},
    },
    model::{ContainerId, Kind},
    seam::Overrides,
};

/// The namespace of a container when the checkout does not say, and the name of every container.
pub(crate) const ANY: &str = "*";

#[derive(Debug, Default)]
pub(crate) struct Discovery {
    /// The charts that the seams name.
    pub(crate) charts: BTreeMap<String, Chart>,
    /// Sorted by identity.
    pub(crate) sightings: Vec<Sighting>,
    /// What could not be looked into, and why.
    pub(crate) unexplored: Vec<(Location, String)>,
}

#[derive(Debug, Clone)]
pub(crate) struct Sighting {
    pub(crate) id: ContainerId,
    /// Or why it has none.
    pub(crate) seam: Result<Seam, String>,
    /// What the seam rests on, if that is not a render or a plain file.
    pub(crate) doubt: Option<String>,
    /// The containers of other workloads that the same seam resizes.
    pub(crate) also_resizes: Vec<ContainerId>,
    /// The live containers that a seam for a whole pod stands for.
    pub(crate) covers: Vec<String>,
    /// Something says that this chart is installed: it is not just lying in the checkout.
    is_installed: bool,
}

impl Sighting {
    fn new(id: ContainerId, seam: Result<Seam, String>) -> Self {
        Self {
            id,
            seam,
            doubt: None,
            also_resizes: Vec::new(),
            covers: Vec::new(),
            is_installed: false,
        }
    }

    /// Whether a live container could be both this and `other`.
    pub(crate) fn may_be(&self, other: &ContainerId) -> bool {
        let fits = |a: &str, b: &str| a == b || a == ANY || b == ANY;
        let (own, its) = (&self.id.workload, &other.workload);
        (&own.kind, &own.name) == (&its.kind, &its.name)
            && fits(&own.namespace, &its.namespace)
            && fits(&self.id.name, &other.name)
    }
}

impl Discovery {
    fn absorb(&mut self, other: Self) {
        self.sightings.extend(other.sightings);
        self.unexplored.extend(other.unexplored);
    }

    fn unexplored(at: Location, why: impl ToString) -> Self {
        Self { unexplored: vec![(at, why.to_string())], ..Self::default() }
    }
}

pub(crate) struct Search<'a> {
    pub(crate) checkout: &'a Checkout,
    pub(crate) renderer: &'a Renderer<'a>,
    pub(crate) config: &'a Config,
    pub(crate) kinds: &'a [Kind],
    /// What runs, if a history was given.
    pub(crate) live: Option<&'a Advice>,
}

impl Search<'_> {
    pub(crate) fn run(&self) -> Discovery {
        let mut files = self.checkout.files_under(Path::new(""));
        files.retain(|file| !self.checkout.is_vendored(file));
        let plain: Vec<_> = files
            .iter()
            .filter(|it| is_yaml(it) && !self.checkout.is_template(it))
            .cloned()
            .collect();
        let installs = releases::find(self, &files, &plain);
        let mut found =
            Discovery { unexplored: installs.unexplored.clone(), ..Discovery::default() };

        let probes = in_parallel(&installs.charts, |candidate| chart::probe(self, candidate));
        probes.into_iter().for_each(|probe| found.absorb(probe));
        let (built, inputs) = kustomize::probe_all(self, &files, &installs);
        found.absorb(built);
        // What lies in a chart's folder, outside its templates, is an example or a fixture.
        let charts =
            files.iter().filter(|file| file.ends_with(CHART_FILE)).map(|file| folder_of(file));
        let charts: Vec<_> = charts.filter(|folder| *folder != Path::new("")).collect();
        let is_loose = |file: &&PathBuf| {
            !inputs.contains(*file) && !charts.iter().any(|it| file.starts_with(it))
        };
        let loose: Vec<_> = plain.iter().filter(is_loose).cloned().collect();
        found.absorb(files::probe(self, &loose, &installs));
        found.sightings.extend(operators::in_files(self, &plain));
        let unbuilt = files.iter().filter(is_loose).filter(|it| !self.checkout.is_template(it));
        found.unexplored.extend(unbuilt.flat_map(|file| files::passed_over(self, file)));
        for doubt in Overrides::find(self.checkout).beyond_any_render(self.checkout) {
            if !found.unexplored.iter().any(|(at, _)| *at == doubt.at) {
                found.unexplored.push((doubt.at, doubt.why));
            }
        }
        // Each probe meets a file that cannot be read.
        let mut listed = BTreeSet::new();
        found.unexplored.retain(|entry| listed.insert(entry.clone()));

        found.sightings = reconcile(found.sightings);
        for container in self.live.iter().flat_map(|advice| &advice.containers) {
            if let Some(pod) = found.sightings.iter_mut().find(|it| it.may_be(&container.id)) {
                let is_new = pod.id.name == ANY && !pod.covers.contains(&container.id.name);
                pod.covers.extend(is_new.then(|| container.id.name.clone()));
            } else {
                let why = "it runs, but nothing that was read or rendered shows it".to_owned();
                found.sightings.push(Sighting::new(container.id.clone(), Err(why)));
            }
        }
        found.sightings.sort_by(|a, b| a.id.cmp(&b.id));
        let is_used = |name: &String| {
            found
                .sightings
                .iter()
                .flat_map(|it| &it.seam)
                .any(|seam| seam.chart.as_ref() == Some(name))
        };
        let used = installs.charts.into_iter().filter(|it| is_used(&it.name));
        found.charts = used.map(|it| (it.name, it.spec)).collect();
        found
    }

    fn wants(&self, kind: &str) -> bool {
        self.kinds.iter().any(|wanted| wanted.selects(&Kind::new(kind)))
    }

    /// The kinds of object that hold the containers asked for.
    fn workload_kinds(&self) -> Vec<&str> {
        let built_in = ["DaemonSet", "Deployment", "StatefulSet", "Job", "CronJob"];
        let named =
            self.kinds.iter().map(Kind::as_str).filter(|it| *it != "all" && !built_in.contains(it));
        built_in.into_iter().filter(|kind| self.wants(kind)).chain(named).collect()
    }
}

/// One sighting for each container. Where two places could size it, a person must choose.
fn reconcile(all: Vec<Sighting>) -> Vec<Sighting> {
    let mut kept: Vec<Sighting> = Vec::new();
    for sighting in &all {
        let rivals: Vec<_> = all.iter().filter(|other| other.may_be(&sighting.id)).collect();
        let is_outranked = !sighting.is_installed && rivals.iter().any(|it| it.is_installed);
        if is_outranked || kept.iter().any(|it| it.may_be(&sighting.id)) {
            continue;
        }
        let rivals = rivals.into_iter().filter(|it| it.is_installed == sighting.is_installed);
        let mut places: Vec<_> = rivals
            .map(|it| it.seam.as_ref().map_or("a place with no seam".into(), describe))
            .collect();
        places.sort();
        places.dedup();
        kept.push(match &places[..] {
            [_] => sighting.clone(),
            _ => Sighting::new(
                sighting.id.clone(),
                Err(format!("it could come from any of: {}", places.join("; "))),
            ),
        });
    }
    kept
}

/// Where a seam writes, in a few words.
pub(crate) fn describe(seam: &Seam) -> String {
    let keys = [&seam.key, &seam.request_key, &seam.limit_key].into_iter().flatten().cloned();
    let keys = keys.collect::<Vec<_>>().join(" and ");
    let file =
        seam.file.as_ref().or(seam.kustomization.as_ref()).map(|it| it.display().to_string());
    let place = file.or_else(|| seam.chart.as_ref().map(|name| format!("chart {name}")));
    format!("{} in {}", seam.seam_type.as_ref().unwrap_or(&keys), place.unwrap_or_default())
}

fn seam_of_type(name: &str) -> Seam {
    Seam { seam_type: Some(name.to_owned()), ..Seam::default() }
}
