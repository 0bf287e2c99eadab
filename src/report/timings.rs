//! The table behind `--timings`. Bytes are as sent, before decompression.

use super::text::columns;
use crate::collect::Phase;

pub(crate) fn render(phases: &[Phase]) -> String {
    let total = Phase {
        name: "total",
        time: phases.iter().map(|phase| phase.time).sum(),
        requests: phases.iter().map(|phase| phase.requests).sum(),
        bytes: phases.iter().map(|phase| phase.bytes).sum(),
    };
    let header = ["PHASE", "SECONDS", "REQUESTS", "BYTES"].map(str::to_owned).to_vec();
    let rows = phases.iter().chain([&total]).map(|Phase { name, time, requests, bytes }| {
        vec![
            (*name).to_owned(),
            format!("{:.3}", time.as_secs_f64()),
            requests.to_string(),
            bytes.to_string(),
        ]
    });
    columns("<>>>", [header].into_iter().chain(rows)).join("\n") + "\n"
}
