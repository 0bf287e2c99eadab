//! Tells OOM kills inside the window from older ones and from other restarts.

use super::{Container, Measure, Track};
use crate::{advice::Kill, units::Bytes};

/// `store_has_data` says whether the store holds anything for an hour, which tells a pod that is
/// new from one that is only as old as the store.
pub(super) fn kills(container: &Container, store_has_data: impl Fn(usize) -> bool) -> Vec<Kill> {
    let mut counts = fatal_kills(container, store_has_data).unwrap_or_default();
    // The kernel also counts killed child processes, which end no container.
    if let Some(events) = container.track(Measure::OomEvents) {
        counts.merge(&rises(events, None), u64::max);
    }
    let limit_at = |hour| {
        let known = container.track(Measure::Limit)?.get(hour);
        known.filter(|&bytes| bytes > 0).map(Bytes)
    };
    counts.iter().map(|(hour, count)| Kill { hour, count, limit: limit_at(hour) }).collect()
}

fn fatal_kills(container: &Container, store_has_data: impl Fn(usize) -> bool) -> Option<Track> {
    let reason = container.track(Measure::OomReason)?;
    let appeared = reason.span().start;
    let restarts = container.track(Measure::Restarts);
    let Some(restarts) = restarts.filter(|restarts| restarts.max() > Some(0)) else {
        // A pod that is never restarted, such as a Job's, shows a kill only by its reason.
        return (appeared > 0).then(|| Track::starting_at(appeared, [Some(1)]));
    };

    let first = restarts.span().start;
    let ran_earlier = container.track(Measure::WorkingSet).is_some_and(|t| t.span().start < first);
    let is_new = !ran_earlier && first.checked_sub(1).is_some_and(store_has_data);
    let before = if is_new {
        Some(0)
    } else {
        container.track(Measure::RestartsAtStart).and_then(|t| t.get(first))
    };

    // A reason that was there an hour before and is gone an hour after gave way to another exit.
    let gave_way = |hour: usize| {
        hour.checked_sub(1).is_some_and(|earlier| reason.get(earlier).is_some())
            && reason.get(hour + 1).is_none()
            && restarts.get(hour + 1).is_some()
    };
    let was_killed = |hour| reason.get(hour).is_some() && !gave_way(hour);
    Some(rises(restarts, before).filter_map(|hour, count| was_killed(hour).then_some(count)))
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
    fn a_pod_that_never_restarts_is_killed_when_the_reason_appears() {
        assert_eq!(found(3, &[0, 0, 0], &[0, 1, 1], 0), [(4, 1)]);
    }
}
