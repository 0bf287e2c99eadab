//! Each container with its seam, or why it has none.

use super::own_seam;
use crate::{
    config::Config,
    discover::{Discovery, Sighting, describe},
    report::text::{columns, printable, wrapped},
    units::counted,
};

pub(crate) fn listing(found: &Discovery, config: &Config) -> String {
    let row = |sighting: &Sighting| {
        let seam = match (own_seam(sighting, config), &sighting.seam) {
            (Some(own), _) => format!("yours, under {}", own.pattern),
            (None, Ok(seam)) => describe(seam),
            (None, Err(why)) => format!("none: {why}"),
        };
        vec![format!("  {}", sighting.id.name), seam]
    };
    let mut rows = columns("<<", found.sightings.iter().map(row)).into_iter();
    let mut text = String::new();
    for pod in found.sightings.chunk_by(|a, b| a.id.workload == b.id.workload) {
        let workload = &pod[0].id.workload;
        text += &(printable(&format!("{} {workload}", workload.kind)) + "\n");
        for (sighting, row) in pod.iter().zip(rows.by_ref()) {
            text += &(row + "\n");
            if !sighting.covers.is_empty() {
                text += &wrapped("    - ", &format!("today: {}", sighting.covers.join(", ")));
            }
            let others = sighting
                .also_resizes
                .iter()
                .map(|it| format!("also resizes {} {it}", it.workload.kind));
            text.extend(
                sighting
                    .doubt
                    .iter()
                    .cloned()
                    .chain(others)
                    .map(|remark| wrapped("    - ", &remark)),
            );
        }
    }
    if !found.unexplored.is_empty() {
        text += if text.is_empty() { "Not looked into:\n" } else { "\nNot looked into:\n" };
        text.extend(
            found.unexplored.iter().map(|(at, why)| wrapped("  - ", &format!("{at}: {why}"))),
        );
    }
    let without = found.sightings.iter().filter(|it| it.seam.is_err()).count();
    text + &format!(
        "\n{} found, {} with none.\n",
        counted(found.sightings.len() - without, "seam"),
        counted(without, "container")
    )
}
