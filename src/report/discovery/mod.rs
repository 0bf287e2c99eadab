//! What `init` found: as a listing, and as config.

mod config;
mod listing;

pub(crate) use config::{additions, new_config};
pub(crate) use listing::listing;

use crate::{
    config::Config,
    discover::{ANY, Sighting},
    model::ContainerId,
    seam::Found,
};

fn configured<'c>(sighting: &Sighting, config: &'c Config) -> impl Iterator<Item = Found<'c>> {
    let ContainerId { workload, name } = sighting.id.clone();
    config.seams.iter().map(|(pattern, spec)| Found { pattern, spec }).filter(
        move |Found { pattern, .. }| {
            let is_named = workload.namespace == ANY && pattern.workload.as_str() == workload.name;
            (is_named || pattern.namespace.matches(&workload.namespace))
                && pattern.workload.matches(&workload.name)
                && pattern.container.matches(&name)
        },
    )
}

fn own_seam<'c>(sighting: &Sighting, config: &'c Config) -> Option<Found<'c>> {
    configured(sighting, config).find(|found| !found.spec.from_preset)
}
