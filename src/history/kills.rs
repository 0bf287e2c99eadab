//! Tells OOM kills inside the window from older ones and from other restarts.

use super::{Container, Measure, Track};
use crate::{advice::Kill, units::Bytes};

/// `store_has_data` says whether the store holds anything for an hour, which tells a pod that is
/// new from one that is only as old as the store.
pub(super) fn kills(container: &Container, store_has_data: impl Fn(usize) -> bool) -> Vec<Kill> {
    // A counter of a new pod starts from zero, whatever it shows when it is first scraped.
    let starts_new = |counter: &Track| {
        let first = counter.span().start;
        let ran_earlier =
            container.track(Measure::WorkingSet).is_some_and(|track| track.span().start < first);
        !ran_earlier && first.checked_sub(1).is_some_and(&store_has_data)
    };
    let mut counts = fatal_kills(container, starts_new).unwrap_or_default();
    // The kernel also counts killed child processes, which end no container.
    if let Some(events) = container.track(Measure::OomEvents) {
        counts.merge(&rises(events, starts_new(events).then_some(0)), u64::max);
    }
    counts
        .iter()
        .map(|(hour, count)| Kill { hour, count, limit: limit_at(container, hour) })
        .collect()
}

/// A pod's limit rarely changes, so the nearest hour that shows one will do.
fn limit_at(container: &Container, hour: usize) -> Option<Bytes> {
    // A StatefulSet's pod that is replaced after a kill keeps its name, and may get a higher limit.
    let hour = if reason_ends_after(container, hour) { hour.saturating_sub(1) } else { hour };
    let (_, bytes) =
        container.track(Measure::Limit)?.iter().min_by_key(|(other, _)| other.abs_diff(hour))?;
    (bytes > 0).then_some(Bytes(bytes))
}

fn reason_ends_after(container: &Container, hour: usize) -> bool {
    let has = |measure, hour| container.track(measure).and_then(|track| track.get(hour)).is_some();
    has(Measure::OomReason, hour)
        && !has(Measure::OomReason, hour + 1)
        && has(Measure::Restarts, hour + 1)
}

fn fatal_kills(container: &Container, starts_new: impl Fn(&Track) -> bool) -> Option<Track> {
    let reason = container.track(Measure::OomReason)?;
    let appeared = reason.span().start;
    let restarts = container.track(Measure::Restarts);
    let Some(restarts) = restarts.filter(|restarts| restarts.max() > Some(0)) else {
        // A pod that is never restarted, such as a Job's, shows a kill only by its reason.
        return (appeared > 0).then(|| Track::starting_at(appeared, [Some(1)]));
    };

    let at_start = || container.track(Measure::RestartsAtStart)?.get(restarts.span().start);
    let rises = rises(restarts, starts_new(restarts).then_some(0).or_else(at_start));
    Some(reason.filter_map(|hour, _| {
        let an_hour_before =
            |track: &Track| hour.checked_sub(1).and_then(|earlier| track.get(earlier));
        match (an_hour_before(reason), an_hour_before(restarts)) {
            // An old reason that gives way to another exit.
            (Some(_), _) if reason_ends_after(container, hour) => None,
            // A new reason is a kill, even where a replaced pod's counter hides the restart.
            (None, Some(_)) => rises.get(hour).or(Some(1)),
            _ => rises.get(hour),
        }
    }))
}

/// How much a counter rose in each hour. A fall is a reset to zero.
fn rises(counter: &Track, mut previous: Option<u64>) -> Track {
    let rises = counter.span().map(|hour| {
        let now = counter.get(hour)?;
        let rise = now.checked_sub(previous.replace(now)?).unwrap_or(now);
        (rise > 0).then_some(rise)
    });
    Track::starting_at(counter.span().start, rises)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Hours and counts of the kills, for tracks that start at `first`.
    fn found(
        first: usize,
        restarts: &[u64],
        reason: &[u64],
        store_since: usize,
    ) -> Vec<(usize, u64)> {
        let mut container = Container::default();
        let counter = || Track::starting_at(first, restarts.iter().copied().map(Some));
        container.record(Measure::Restarts, counter());
        container.record(Measure::RestartsAtStart, counter());
        let flags = reason.iter().map(|&flag| (flag > 0).then_some(1));
        container.record(Measure::OomReason, Track::starting_at(first, flags));
        kills(&container, |hour| hour >= store_since).iter().map(|k| (k.hour, k.count)).collect()
    }

    #[test]
    fn a_restart_under_the_oom_reason_is_a_kill() {
        assert_eq!(found(0, &[0, 1, 1, 4], &[0, 1, 1, 1], 0), [(1, 1), (3, 3)]);
    }

    #[test]
    fn a_reason_as_old_as_the_window_or_the_store_is_no_kill() {
        assert_eq!(found(0, &[2, 2], &[1, 1], 0), []);
        assert_eq!(found(5, &[2, 2], &[1, 1], 5), []);
    }

    #[test]
    fn a_new_pod_killed_before_its_first_scrape_counts() {
        assert_eq!(found(5, &[1, 1], &[1, 1], 0), [(5, 1)]);
    }

    #[test]
    fn the_restart_that_replaces_an_old_reason_is_no_kill() {
        assert_eq!(found(0, &[1, 1, 2, 2], &[1, 1, 1, 0], 0), []);
    }

    #[test]
    fn a_new_reason_counts_even_if_the_counter_stays() {
        assert_eq!(found(0, &[1, 1, 1], &[0, 1, 1], 0), [(1, 1)]);
    }

    #[test]
    fn a_kill_has_the_limit_that_was_in_force() {
        let limit_at_kill = |reason_hours: usize, limits: Track| {
            let mut container = Container::default();
            container.record(Measure::Restarts, Track::starting_at(0, [0, 1, 1].map(Some)));
            container
                .record(Measure::OomReason, Track::starting_at(1, vec![Some(1); reason_hours]));
            container.record(Measure::Limit, limits);
            kills(&container, |_| true)[0].limit.unwrap().0
        };
        let raised = || Track::starting_at(0, [512, 1536, 1536].map(Some));
        assert_eq!([limit_at_kill(1, raised()), limit_at_kill(2, raised())], [512, 1536]);
        assert_eq!(limit_at_kill(2, Track::starting_at(9, [Some(256)])), 256);
    }

    #[test]
    fn a_pod_that_never_restarts_is_killed_when_the_reason_appears() {
        assert_eq!(found(3, &[0, 0, 0], &[0, 1, 1], 0), [(4, 1)]);
    }
}
