//! What OOM kills say about the need: samples never show the moment of one.

use std::collections::BTreeSet;

use super::memory::SMALLEST_LIMIT;
use crate::{
    advice::Kill,
    finding::Finding,
    history::{LEAST_HOURS, Usage},
    statistics::percentile,
    units::Bytes,
};

/// This many kills within a day are a loop.
const LOOP_KILLS: u64 = 5;

/// Many kills at one limit are one piece of evidence, so only limits are kept.
#[derive(Debug, Clone, Copy)]
pub(super) struct Evidence {
    /// The highest limit that proved too tight.
    pub(super) too_tight: Option<Bytes>,
    pub(super) backstop: Option<Backstop>,
    most_in_a_day: u64,
}

/// The highest limit that stopped a runaway. Rising above it would let advice feed on itself.
#[derive(Debug, Clone, Copy)]
pub(super) struct Backstop {
    pub(super) limit: Bytes,
    pub(super) usual_peak: Bytes,
}

impl Evidence {
    pub(super) fn is_loop(self) -> bool {
        self.most_in_a_day >= LOOP_KILLS
    }
}

pub(super) fn weigh(usage: &Usage<'_>, multiplier: f64) -> Evidence {
    let (usual_peak, peak) = (usual_peak(usage), usage.hourly.max().map(Bytes));
    // A sample above the limit means that a person has since raised it, and the need was real.
    let is_backstop = |limit: &Bytes| {
        usual_peak.is_some_and(|usual| *limit >= usual.times(multiplier).max(SMALLEST_LIMIT))
            && Some(*limit) >= peak
    };
    let limits = || usage.kills.iter().filter_map(|kill| kill.limit);
    Evidence {
        too_tight: limits().filter(|limit| !is_backstop(limit)).max(),
        backstop: limits()
            .filter(is_backstop)
            .max()
            .zip(usual_peak)
            .map(|(limit, usual_peak)| Backstop { limit, usual_peak }),
        most_in_a_day: most_in_a_day(&usage.kills),
    }
}

/// The median peak of the days without a kill. What is killed as it starts shows only low samples.
fn usual_peak(usage: &Usage<'_>) -> Option<Bytes> {
    let hours = usage.window.hours();
    let day = |hour: usize| (hours - 1 - hour) / 24;
    let bad_days: BTreeSet<_> = usage.kills.iter().map(|kill| day(kill.hour)).collect();
    let calm =
        usage.hourly.filter_map(|hour, bytes| (!bad_days.contains(&day(hour))).then_some(bytes));
    let median = percentile(calm.daily_peaks(hours).into_values(), 50.0)?;
    (calm.values().count() >= LEAST_HOURS).then_some(Bytes(median))
}

pub(super) fn findings(usage: &Usage<'_>, evidence: Evidence) -> Vec<Finding> {
    let Some(killed) = Kill::summary(&usage.kills, usage.window) else { return Vec::new() };
    let mut findings = vec![match (evidence.backstop, evidence.too_tight) {
        (Some(Backstop { limit, usual_peak }), _) => Finding::error(
            "backstop-fired",
            format!(
                "{killed}, at a limit of {limit} against a usual daily peak of {}. That looks like a \
                 runaway, so the limit is not raised. If the need is real, set min_limit in a policy.",
                usual_peak.readable()
            ),
        ),
        (None, Some(limit)) => Finding::warning(
            "oom-killed",
            format!("{killed}, at a limit of {limit}. Sizing starts from at least that."),
        ),
        (None, None) => Finding::warning(
            "oom-killed",
            format!(
                "{killed}, with no known limit: the node may have run short. The true peak is likely above the samples."
            ),
        ),
    }];
    if evidence.is_loop() {
        let in_a_day = evidence.most_in_a_day;
        let message = format!(
            "Killed {in_a_day} times within a day, so its real need is unknown. Measure again once it stays up."
        );
        findings.push(Finding::error("oom-loop", message));
    }
    findings
}

fn most_in_a_day(kills: &[Kill]) -> u64 {
    let mut hourly: Vec<(usize, u64)> = Vec::new();
    for same_hour in kills.chunk_by(|a, b| a.hour == b.hour) {
        // One kill on each of many nodes is no loop, so an hour counts its worst pod.
        hourly.extend(same_hour.iter().map(|kill| (kill.hour, kill.count)).max());
    }
    let day_from = |index: usize| {
        let within = hourly[index..].iter().take_while(|(hour, _)| *hour < hourly[index].0 + 24);
        within.fold(0u64, |sum, (_, count)| sum.saturating_add(*count))
    };
    (0..hourly.len()).map(day_from).max().unwrap_or(0)
}
