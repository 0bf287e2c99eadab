//! The config's seams: checked once, then matched to containers.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use super::{Knob, NO_SEAM, SeamType, Site, TYPES};
use crate::{
    checkout::{Chart, Checkout, Refusal, kustomization::Kustomization, render::Unit},
    config::{Config, checkout::Seam},
    error::{self, Error, suggest},
    model::{ContainerId, ContainerPattern},
    yaml::Path,
};

type Resolved = Result<Arc<Unit>, Refusal>;

pub(crate) struct Seams<'a> {
    config: &'a Config,
    charts: BTreeMap<&'a str, Resolved>,
    kustomizations: BTreeMap<&'a PathBuf, Resolved>,
}

/// The entry of `seams` that a container falls under.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Found<'a> {
    pub(crate) pattern: &'a ContainerPattern,
    pub(crate) spec: &'a Seam,
}

impl<'a> Seams<'a> {
    pub(crate) fn new(config: &'a Config, checkout: &Checkout) -> error::Result<Self> {
        for (pattern, spec) in &config.seams {
            check(spec, config).map_err(|(why, help)| {
                Error::usage(format!("the seam for {pattern} {why}")).help(help)
            })?;
        }
        for (name, chart) in &config.charts {
            if let Some(why) = chart.set.keys().find_map(|key| key.parse::<Path>().err()) {
                return Err(Error::usage(format!("the chart {name}: {why}")));
            }
        }
        let chart = |(name, spec): (&'a String, _)| {
            (name.as_str(), Chart::new(name, spec, checkout).map(Unit::from).map(Arc::new))
        };
        let kustomization = |folder: &'a PathBuf| {
            (folder, Kustomization::new(folder, checkout).map(Unit::Kustomization).map(Arc::new))
        };
        let folders = config.seams.values().filter_map(|spec| spec.kustomization.as_ref());
        let folders: std::collections::BTreeSet<_> = folders.collect();
        Ok(Self {
            config,
            charts: config.charts.iter().map(chart).collect(),
            kustomizations: folders.into_iter().map(kustomization).collect(),
        })
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Found<'a>> {
        self.config.seams.iter().map(|(pattern, spec)| Found { pattern, spec })
    }

    /// The user's seams come before the preset's, and then the most exact pattern wins.
    pub(crate) fn find(&self, id: &ContainerId) -> Option<Found<'a>> {
        let exactness = |found: &Found<'_>| {
            let ContainerPattern { namespace, workload, container } = found.pattern;
            let literal =
                [container, workload, namespace].map(|it| it.as_str().replace('*', "").len());
            (!found.spec.from_preset, literal)
        };
        self.all().filter(|found| found.matches(id)).max_by_key(exactness)
    }

    /// What is rendered to see this seam's effect.
    pub(crate) fn unit(&self, spec: &Seam) -> Result<Option<Arc<Unit>>, Refusal> {
        let chart = spec.chart.as_deref().and_then(|name| self.charts.get(name));
        let kustomization = spec.kustomization.as_ref().and_then(|it| self.kustomizations.get(it));
        chart.or(kustomization).cloned().transpose()
    }

    pub(crate) fn units(&self) -> impl Iterator<Item = &Arc<Unit>> {
        self.charts.values().chain(self.kustomizations.values()).flatten()
    }
}

impl Found<'_> {
    pub(crate) fn matches(self, id: &ContainerId) -> bool {
        self.pattern.matches(id)
            && id.workload.is_within(self.spec.cluster.as_ref(), self.spec.kind.as_ref())
    }

    pub(crate) fn is_none(self) -> bool {
        self.spec.seam_type.as_deref() == Some(NO_SEAM)
    }

    /// Whether the config accepts that an edit here resizes `other` too.
    pub(crate) fn accepts(self, other: &ContainerId) -> bool {
        self.spec.also_resizes.iter().flatten().any(|pattern| pattern.matches(other))
    }

    /// Whether both name one key of one chart or object.
    pub(crate) fn shares_key_with(self, other: Self) -> bool {
        let (a, b) = (self.spec, other.spec);
        let keys = |it: &Seam| [it.key.clone(), it.request_key.clone(), it.limit_key.clone()];
        let is_fixed = |key: &String| !key.contains("{container}");
        (&a.chart, &a.file, &a.object) == (&b.chart, &b.file, &b.object)
            && keys(a).iter().zip(keys(b)).any(|(a, b)| *a == b && a.as_ref().is_some_and(is_fixed))
    }
}

impl Site<'_> {
    /// `None` where the config says that there is no seam.
    pub(crate) fn locate(&self) -> Result<Option<Knob>, Refusal> {
        type_of(self.spec).map(|seam_type| (seam_type.locate)(self)).transpose()
    }
}

fn type_of(spec: &Seam) -> Option<&'static SeamType> {
    TYPES.iter().find(|it| spec.seam_type.as_deref().is_none_or(|name| name == it.name))
}

/// What is wrong, and the way out.
fn check(spec: &Seam, config: &Config) -> Result<(), (String, String)> {
    let name = spec.seam_type.as_deref().unwrap_or(TYPES[0].name);
    if name == NO_SEAM {
        return Ok(());
    }
    let Some(seam_type) = type_of(spec) else {
        let known = TYPES.iter().map(|it| it.name).chain([NO_SEAM]);
        return Err((format!("has the unknown type `{name}`"), suggest(name, known)));
    };
    let given = [
        ("chart", spec.chart.is_some()),
        ("kustomization", spec.kustomization.is_some()),
        ("file", spec.file.is_some()),
        ("object", spec.object.is_some()),
        ("key", spec.key.is_some()),
        ("request_key", spec.request_key.is_some()),
        ("limit_key", spec.limit_key.is_some()),
    ];
    let is_given = |key: &&str| given.contains(&(key, true));
    if let Some(group) = seam_type.needs.iter().find(|group| !group.iter().any(is_given)) {
        let help = format!("a seam of type {name} needs `{}`", group.join("` or `"));
        return Err((format!("has no `{}`", group[0]), help));
    }
    let takes_keys = seam_type.needs.iter().any(|group| group.contains(&"key"));
    if let Some(key) =
        ["key", "request_key", "limit_key"].into_iter().find(is_given).filter(|_| !takes_keys)
    {
        return Err((
            format!("has a `{key}`"),
            format!("remove it: a seam of type {name} finds its own place"),
        ));
    }
    if spec.chart.is_some() && spec.kustomization.is_some() {
        return Err((
            "has both `chart` and `kustomization`".into(),
            "keep the one that renders it".into(),
        ));
    }
    if spec.rendered_at.is_some() && spec.object.is_none() {
        return Err((
            "has `rendered_at` but no `object`".into(),
            "name the rendered object as Kind/name".into(),
        ));
    }
    if let Some(chart) = spec.chart.as_ref().filter(|&chart| !config.charts.contains_key(chart)) {
        let help = match config.charts.is_empty() {
            true => "add it there".into(),
            false => suggest(chart, config.charts.keys().map(String::as_str)),
        };
        return Err((format!("names the chart `{chart}`, which is not under `charts`"), help));
    }
    let mut keys =
        [&spec.key, &spec.request_key, &spec.limit_key, &spec.rendered_at].into_iter().flatten();
    keys.find_map(|key| key.parse::<Path>().err())
        .map_or(Ok(()), |help| Err(("has a malformed key".into(), help)))
}
