//! Workloads that an operator makes from a custom resource. No render shows their containers, so
//! each seam is for the whole pod.

use std::path::PathBuf;

use super::{ANY, Search, Sighting, seam_of_type};
use crate::{
    checkout::{Chart, Manifest, folder_of, kustomization, render::Rendering},
    config::checkout::Seam,
    model::{ContainerId, Kind, WorkloadId},
    seam::{flux_controllers, linstor_cluster, linstor_satellite},
};

pub(super) const KINDS: [&str; 4] =
    ["KubeVirt", "LinstorCluster", linstor_satellite::KIND, "FluxInstance"];

const KUBEVIRT: [(&str, &str); 3] =
    [("DaemonSet", "virt-handler"), ("Deployment", "virt-api"), ("Deployment", "virt-controller")];

pub(super) fn in_chart(search: &Search<'_>, chart: &Chart, rendering: &Rendering) -> Vec<Sighting> {
    let place = Seam { chart: Some(chart.name.clone()), ..Seam::default() };
    let own = rendering
        .objects
        .iter()
        .filter(|it| chart.folder.is_some() && it.place.file.starts_with("templates"));
    let sighted = |object| {
        sightings(
            search,
            object,
            Rendering::namespace_of(object).or(chart.namespace.as_deref()),
            &place,
        )
    };
    own.flat_map(sighted).collect()
}

pub(super) fn in_files(search: &Search<'_>, files: &[PathBuf]) -> Vec<Sighting> {
    let mut found = Vec::new();
    let (objects, _) = search.checkout.manifests_among(files, &KINDS);
    for object in objects {
        let file = &object.place.file;
        // Piraeus merges every satellite configuration, so its seam reads the whole folder.
        let path = match object.kind() {
            linstor_satellite::KIND => folder_of(file).to_owned(),
            _ => file.clone(),
        };
        let place = Seam { file: Some(path), ..Seam::default() };
        let around = kustomization::namespace_around(file, search.checkout);
        found.extend(sightings(search, &object, around.as_deref().or(object.namespace()), &place));
    }
    found
}

fn sightings(
    search: &Search<'_>,
    object: &Manifest,
    namespace: Option<&str>,
    place: &Seam,
) -> Vec<Sighting> {
    let is_on = |component: &str| object.value["spec"][component]["enabled"] != false;
    let (seam_type, workloads): (_, Vec<(&str, &str)>) = match object.kind() {
        "KubeVirt" => ("kubevirt", KUBEVIRT.into()),
        "FluxInstance" => (
            "flux-instance",
            flux_controllers(object).into_iter().map(|it| ("Deployment", it)).collect(),
        ),
        linstor_satellite::KIND => {
            ("linstor-satellite", vec![("DaemonSet", linstor_satellite::WORKLOAD)])
        }
        "LinstorCluster" => {
            let components =
                linstor_cluster::COMPONENTS.into_iter().filter(|(component, ..)| is_on(component));
            ("linstor-cluster", components.map(|(_, kind, name)| (kind, name)).collect())
        }
        _ => return Vec::new(),
    };
    let init_order = (object.kind() == linstor_satellite::KIND)
        .then(|| linstor_satellite::INIT_ORDER.map(String::from).into());
    let seam = Seam {
        chart: place.chart.clone(),
        file: place.file.clone(),
        init_order,
        ..seam_of_type(seam_type)
    };
    let sighting = |(kind, name): (&str, &str)| {
        let namespace = namespace.unwrap_or(ANY).to_owned();
        let workload =
            WorkloadId { cluster: None, namespace, name: name.to_owned(), kind: Kind::new(kind) };
        Sighting::new(ContainerId { workload, name: ANY.to_owned() }, Ok(seam.clone()))
    };
    workloads.into_iter().filter(|(kind, _)| search.wants(kind)).map(sighting).collect()
}
