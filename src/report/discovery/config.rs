//! A new config, or additions to one that exists.

use std::path::Path as FilePath;

use serde_json::json;

use super::{configured, own_seam};
use crate::{
    config::{
        Config, Fold,
        checkout::{Chart, Seam},
    },
    discover::{Discovery, Sighting},
    model::{ContainerId, WorkloadId},
    report::text::wrapped,
    seam::linstor_satellite,
    yaml::{Path, Value, to_block, to_flow},
};

const LINE_WIDTH: usize = 100;

pub(crate) fn new_config(found: &Discovery, config: &Config) -> String {
    let mut text = "# Where each container is sized. `plimsoll init` adds what is missing, and changes nothing else.\nversion: 1\n".to_owned();
    text.extend(config.preset.iter().map(|name| to_block(&json!({"preset": name}))));
    text.extend(fold(found, config).map(|fold| {
        format!(
            "\n# Piraeus makes one DaemonSet for each node.\nworkloads:\n  - {}\n",
            to_flow(&fold)
        )
    }));
    let charts: String =
        new_charts(found, config).map(|(name, chart)| entry(name, &chart, false)).collect();
    if !charts.is_empty() {
        text += "\n# Each is rendered to prove an edit. Check that it is installed, and under which release and\n";
        text += "# namespace: where those are left out, they are its name here and any namespace.\ncharts:\n";
        text += &charts;
    }
    text += "\n# namespace/workload/container; * stands for any name.\nseams:\n";
    for (sighting, seam) in new_seams(found, config) {
        let waiting: Vec<_> =
            unaccepted(sighting, found, config).map(ToString::to_string).collect();
        text.extend(sighting.doubt.iter().map(|doubt| wrapped_comment(doubt)));
        text += &entry(
            &sighting.id.to_string(),
            &seam_value(sighting, seam, found, config),
            !waiting.is_empty(),
        );
        if !waiting.is_empty() {
            text += "    # The same place sizes another workload. To accept that, uncomment:\n";
            text += &format!("    # also_resizes: {}\n", to_flow(&waiting.into()));
        }
    }
    let without = found
        .sightings
        .iter()
        .filter_map(|it| Some(format!("{}: {}", it.id, it.seam.as_ref().err()?)));
    let without: String = without.map(|line| wrapped_comment(&line)).collect();
    text + if without.is_empty() { "" } else { "\n  # No seam was found for these.\n" } + &without
}

pub(crate) fn additions(found: &Discovery, config: &Config) -> Vec<(Path, Value)> {
    let fold = fold(found, config).map(|it| {
        (Path::of("workloads").named(linstor_satellite::WORKLOAD).key("match"), it["match"].clone())
    });
    let charts =
        new_charts(found, config).map(|(name, chart)| (Path::of("charts").key(name), chart));
    let seams = new_seams(found, config).map(|(sighting, seam)| {
        (Path::of("seams").key(&sighting.id.to_string()), seam_value(sighting, seam, found, config))
    });
    fold.into_iter().chain(charts).chain(seams).collect()
}

fn new_charts<'a>(
    found: &'a Discovery,
    config: &'a Config,
) -> impl Iterator<Item = (&'a String, Value)> {
    let is_new = |name: &String| {
        !config.charts.contains_key(name)
            && new_seams(found, config).any(|(_, seam)| seam.chart.as_ref() == Some(name))
    };
    found
        .charts
        .iter()
        .filter(move |(name, _)| is_new(name))
        .map(|(name, chart)| (name, chart_value(chart)))
}

fn new_seams<'a>(
    found: &'a Discovery,
    config: &'a Config,
) -> impl Iterator<Item = (&'a Sighting, &'a Seam)> {
    let mut keys = Vec::new();
    found.sightings.iter().filter(|it| own_seam(it, config).is_none()).filter_map(move |sighting| {
        // Two kinds of workload may have one name, but a key can be there only once.
        let (key, seam) = (sighting.id.to_string(), sighting.seam.as_ref().ok()?);
        (!keys.contains(&key)).then(|| keys.push(key)).map(|()| (sighting, seam))
    })
}

/// A workload with a seam of its own needs no consent: it is measured and counted too.
fn unaccepted<'a>(
    sighting: &'a Sighting,
    found: &'a Discovery,
    config: &'a Config,
) -> impl Iterator<Item = &'a ContainerId> {
    sighting.also_resizes.iter().filter(move |other| {
        !found.sightings.iter().any(|it| it.seam.is_ok() && it.may_be(other))
            && !configured(sighting, config).any(|seam| seam.accepts(other))
    })
}

fn fold(found: &Discovery, config: &Config) -> Option<Value> {
    let name = linstor_satellite::WORKLOAD;
    let satellite =
        found.sightings.iter().find(|it| it.id.workload.name == name && it.seam.is_ok())?;
    let on_a_node = WorkloadId { name: format!("{name}.node"), ..satellite.id.workload.clone() };
    (Fold::name_of(&config.workloads, &on_a_node) != name)
        .then(|| json!({"match": format!("{name}.*"), "name": name}))
}

fn chart_value(chart: &Chart) -> Value {
    let remote = chart.remote.as_ref().map(|it| {
        given(json!({"repository": it.repository, "name": it.name, "version": it.version}))
    });
    given(json!({
        "path": chart.path.as_deref().map(spelled),
        "remote": remote,
        "release": chart.release,
        "namespace": chart.namespace,
        "values": chart.values.as_ref().map(|files| Vec::from_iter(files.iter().map(|file| spelled(file)))),
        "defined_in": chart.defined_in.as_deref().map(spelled),
        "object": chart.object.as_ref().map(ToString::to_string),
        "set": Some(&chart.set).filter(|set| !set.is_empty()),
        "api_versions": chart.api_versions,
    }))
}

fn seam_value(sighting: &Sighting, seam: &Seam, found: &Discovery, config: &Config) -> Value {
    let has_namesake = found
        .sightings
        .iter()
        .any(|it| it.id != sighting.id && it.id.to_string() == sighting.id.to_string());
    let accepted = configured(sighting, config).find_map(|it| it.spec.also_resizes.as_ref());
    given(json!({
        "type": seam.seam_type,
        "kind": has_namesake.then_some(sighting.id.workload.kind.as_str()),
        "chart": seam.chart,
        "kustomization": seam.kustomization.as_deref().map(spelled),
        "file": seam.file.as_deref().map(spelled),
        "object": seam.object.as_ref().map(ToString::to_string),
        "key": seam.key,
        "request_key": seam.request_key,
        "limit_key": seam.limit_key,
        "init_order": seam.init_order,
        "also_resizes": accepted.map(|patterns| Vec::from_iter(patterns.iter().map(ToString::to_string))),
    }))
}

fn given(mut map: Value) -> Value {
    map.as_object_mut().into_iter().for_each(|map| map.retain(|_, value| !value.is_null()));
    map
}

fn spelled(path: &FilePath) -> String {
    let parts = Vec::from_iter(path.iter().map(|part| part.to_string_lossy()));
    if parts.is_empty() { ".".into() } else { parts.join("/") }
}

/// On one line where it fits.
fn entry(key: &str, value: &Value, as_block: bool) -> String {
    let line = format!("  {}: {}\n", to_flow(&key.into()), to_flow(value));
    if line.len() <= LINE_WIDTH && !as_block {
        return line;
    }
    to_block(&json!({key: value})).lines().map(|line| format!("  {line}\n")).collect()
}

fn wrapped_comment(text: &str) -> String {
    let lines = wrapped("  ", text);
    let line = |(index, line): (usize, &str)| {
        format!("  # {}\n", if index == 0 { line.trim_start() } else { line })
    };
    lines.lines().enumerate().map(line).collect()
}
