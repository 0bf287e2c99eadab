//! A chart that cannot be rendered. The only evidence left is that a live container runs with
//! exactly the amounts that one key holds.

use super::{
    Discovery, Search, Sighting,
    keys::{Candidates, Keys},
};
use crate::{
    checkout::{Chart, Field, render::Unit},
    model::{ContainerId, Resources},
    yaml::tree,
};

pub(super) fn guess(search: &Search<'_>, chart: &Chart, why_unrendered: &str) -> Discovery {
    let values = chart.own_settings(search.checkout);
    let mut keys = Vec::new();
    for key in Candidates::of(&values).maps {
        let resources = Field::read_all(&tree::get(&values, &key).unwrap_or_default());
        keys.extend(resources.memory_request.or(resources.memory_limit).map(|_| (key, resources)));
    }
    let is_its_own = |id: &ContainerId| {
        chart.namespace.as_ref() == Some(&id.workload.namespace)
            && id.workload.name.contains(&chart.release)
    };
    let live =
        search.live.iter().flat_map(|advice| &advice.containers).filter(|it| is_its_own(&it.id));
    let live: Vec<_> = live.filter_map(|it| Some((&it.id, it.live?.resources))).collect();

    let mut found = Discovery::default();
    let mut unmatched = Vec::new();
    for (key, resources) in &keys {
        let mut alike = live.iter().filter(|(_, live)| runs_with(live, resources));
        let only = alike
            .next()
            .filter(|(id, _)| alike.all(|(other, _)| other.to_string() == id.to_string()));
        match only
            .filter(|(_, live)| keys.iter().filter(|(_, it)| runs_with(live, it)).count() == 1)
        {
            Some((id, _)) => found.sightings.push(Sighting {
                doubt: Some("unproven: it runs with exactly the amounts under this key".into()),
                ..Sighting::new((*id).clone(), Ok(Keys::of_map(key).seam(&chart.name)))
            }),
            None => unmatched.push(key.to_string()),
        }
    }
    let hint = match unmatched.is_empty() {
        true => String::new(),
        false => format!(" (keys that set memory: {})", unmatched.join(", ")),
    };
    found
        .unexplored
        .push((Unit::from(chart.clone()).location(), format!("{why_unrendered}{hint}")));
    found
}

/// CPU is compared only where the history has it.
fn runs_with(live: &Resources, values: &Resources) -> bool {
    let agree =
        |live: Option<_>, set: Option<_>| live.zip(set).is_none_or(|(live, set)| live == set);
    live.memory_limit == values.memory_limit
        && live.memory_request == values.memory_request.or(values.memory_limit)
        && agree(live.cpu_request, values.cpu_request)
        && agree(live.cpu_limit, values.cpu_limit)
}
