//! The geometry of one container's chart: its history against its request and limit.

use std::collections::BTreeSet;

use super::view::Row;
use crate::units::Bytes;

/// The history is cut to this many steps, each showing its highest hour, so no peak is lost.
const MOST_STEPS: usize = 120;
/// Of the plot, in SVG units. A step is one unit wide.
const HEIGHT: f64 = 100.0;
/// A limit further above everything else than this would flatten the history.
const MOST_HEADROOM: f64 = 5.0;

pub(super) struct Chart {
    pub(super) steps: usize,
    /// The amount at the top edge. The bottom is 0.
    pub(super) top: Bytes,
    /// An SVG path, broken where there are no samples.
    pub(super) history: String,
    pub(super) levels: Vec<Level>,
    /// The steps with a kill.
    pub(super) kills: BTreeSet<usize>,
    pub(super) limit_off_scale: Option<Bytes>,
}

pub(super) struct Level {
    pub(super) class: &'static str,
    pub(super) y: u32,
}

impl Chart {
    /// `None` with neither a sample nor a kill to show.
    pub(super) fn of(row: &Row<'_>) -> Option<Self> {
        let advice = row.advice.filter(|it| it.peak.is_some() || !it.kills.is_empty())?;
        let (request, limit) = (row.request(), row.limit());
        let in_scale = [row.peak(), request.live.flatten(), request.advised.flatten()];
        let highest = in_scale.into_iter().flatten().max().or(limit.live.flatten())?;
        let limit_off_scale = limit.live.flatten().filter(|&it| it > highest.times(MOST_HEADROOM));
        let live_limit = limit.live.flatten().filter(|_| limit_off_scale.is_none());
        let top = highest.max(live_limit.unwrap_or_default()).readable();
        let y = |bytes: Bytes| (HEIGHT * (1.0 - bytes.0 as f64 / top.0 as f64)).round() as u32;

        let hours_per_step = advice.hourly_peaks.len().div_ceil(MOST_STEPS).max(1);
        let steps = advice.hourly_peaks.chunks(hours_per_step);
        let steps = Vec::from_iter(steps.map(|hours| hours.iter().flatten().copied().max().map(y)));
        let levels = [
            ("limit advised", limit.advised.flatten().filter(|&limit| limit <= top)),
            ("request advised", request.advised.flatten()),
            ("limit", live_limit),
            ("request", request.live.flatten()),
        ];
        Some(Self {
            steps: steps.len(),
            top,
            history: outline(&steps),
            levels: levels
                .into_iter()
                .filter_map(|(class, it)| Some(Level { class, y: y(it?) }))
                .collect(),
            kills: advice.kills.iter().map(|kill| kill.hour / hours_per_step).collect(),
            limit_off_scale,
        })
    }
}

/// A staircase for each run of steps with samples, closed along the bottom edge.
fn outline(steps: &[Option<u32>]) -> String {
    let (mut path, mut x, mut is_open) = (String::new(), 0, false);
    for level in steps.chunk_by(|a, b| a == b) {
        match (level[0], is_open) {
            (Some(y), true) => path += &format!("V{y}h{}", level.len()),
            (Some(y), false) => path += &format!("M{x} {HEIGHT}V{y}h{}", level.len()),
            (None, true) => path += &format!("V{HEIGHT}"),
            (None, false) => {}
        }
        (x, is_open) = (x + level.len(), level[0].is_some());
    }
    if is_open { format!("{path}V{HEIGHT}") } else { path }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_left_empty_not_bridged() {
        let steps = [None, Some(40), Some(40), Some(10), None, None, Some(70)];
        assert_eq!(outline(&steps), "M1 100V40h2V10h1V100M6 100V70h1V100");
    }
}
