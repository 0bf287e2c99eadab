use crate::{
    advice::ContainerAdvice,
    finding::Finding,
    history::{PodUsage, Track, Usage},
    statistics::Line,
    units::{Bytes, Period},
};

/// Two days, so that the rising half of a daily cycle is no leak.
const LEAST_HOURS: usize = 48;
const LEAST_R_SQUARED: f64 = 0.9;
const LEAST_GROWTH: Bytes = Bytes::mib(16);

struct Climb<'a> {
    pod: &'a PodUsage<'a>,
    hours: usize,
    bytes_per_hour: f64,
    reached: u64,
}

pub(super) fn check(usage: &Usage<'_>, _: &ContainerAdvice) -> Option<Finding> {
    // Cache that fills up climbs too.
    if usage.uncached.is_some() {
        return None;
    }
    let climbs = usage.pods.iter().filter_map(|pod| climb(pod, pod.working_set()?));
    let Climb { pod, hours, bytes_per_hour, reached } =
        climbs.max_by_key(|climb| (climb.pod.container.live.is_some(), climb.reached))?;
    let outlook = match pod.container.live.map(|live| live.memory_limit) {
        Some(Some(limit)) => {
            let left = limit.0.saturating_sub(reached) as f64 / bytes_per_hour;
            let left = if left < 48.0 {
                format!("{left:.0} hours")
            } else {
                format!("{:.0} days", left / 24.0)
            };
            format!("At that rate it reaches its {limit} limit in {left}.")
        }
        Some(None) => "It has no limit to stop it.".to_owned(),
        None => "That pod has since ended.".to_owned(),
    };
    let daily = Bytes((bytes_per_hour * 24.0).round() as u64).readable();
    let message = format!(
        "Pod {} grew steadily by {daily} a day for {}, which looks like a leak. {outlook}",
        pod.name,
        Period::of_hours(hours)
    );
    Some(Finding::warning("likely-leak", message))
}

/// Steady growth by at least a fifth, since the container last started.
fn climb<'a>(pod: &'a PodUsage<'a>, track: &Track) -> Option<Climb<'a>> {
    let (last_hour, reached) = track.iter().next_back()?;
    let mut lowest_since = reached;
    // A fall by a third is a restart.
    let since_start = track.iter().rev().take_while(|&(_, bytes)| {
        let fell = lowest_since < bytes - bytes / 3;
        lowest_since = lowest_since.min(bytes);
        !fell
    });
    let (first_hour, first) = since_start.last()?;
    let hours = last_hour + 1 - first_hour;
    if hours < LEAST_HOURS || reached < first.saturating_add(LEAST_GROWTH.0.max(first / 5)) {
        return None;
    }
    let points: Vec<_> = track
        .iter()
        .filter(|&(hour, _)| hour >= first_hour)
        .map(|(hour, bytes)| (hour as f64, bytes as f64))
        .collect();
    let whole = Line::through(&points)
        .filter(|line| line.r_squared >= LEAST_R_SQUARED && line.slope > 0.0)?;
    // Warming up flattens out.
    let lately = Line::through(&points[points.len() * 3 / 4..])?;
    (lately.slope >= whole.slope / 2.0).then_some(Climb {
        pod,
        hours,
        bytes_per_hour: whole.slope,
        reached,
    })
}
