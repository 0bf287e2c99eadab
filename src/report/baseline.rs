//! Reads back as much of a JSON drift report as a comparison needs.

use std::path::Path;

use serde::Deserialize;

use super::json::SCHEMA_VERSION;
use crate::{
    drift::{Baseline, Earlier, FoundIn},
    error::{Error, Result},
    finding::Severity,
    model::{ContainerId, Kind, Window, WorkloadId},
    text_file,
};

const MAX_FILE_MEBIBYTES: u64 = 256;

#[derive(Deserialize)]
struct Version {
    schema_version: u32,
}

#[derive(Deserialize)]
struct Document {
    window: Window,
    drift: Drift,
}

#[derive(Deserialize)]
struct Drift {
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    cluster: Option<String>,
    namespace: String,
    kind: String,
    workload: String,
    container: String,
    id: String,
    severity: Severity,
    found_in: FoundIn,
    excepted: bool,
}

pub(crate) fn read(path: &Path) -> Result<Baseline> {
    let unusable = |why: String| {
        Error::usage(format!("cannot use the baseline {}: {why}", path.display()))
            .help("give a file written by `plimsoll drift --format json`")
    };
    let text =
        text_file::read(path, MAX_FILE_MEBIBYTES).map_err(|why| unusable(why.to_string()))?;
    let text = text.trim_start_matches('\u{feff}');
    let malformed = |error: serde_json::Error| unusable(error.to_string());
    let Version { schema_version } = serde_json::from_str(text).map_err(malformed)?;
    if schema_version != SCHEMA_VERSION {
        return Err(unusable(format!(
            "it has schema_version {schema_version}, and this release reads {SCHEMA_VERSION}"
        )));
    }
    let Document { window, drift } = serde_json::from_str(text).map_err(malformed)?;
    Ok(Baseline {
        window_end: window.end,
        findings: drift.findings.into_iter().map(earlier).collect(),
    })
}

fn earlier(finding: Finding) -> Earlier {
    let workload = WorkloadId {
        cluster: finding.cluster,
        namespace: finding.namespace,
        name: finding.workload,
        kind: Kind::new(&finding.kind),
    };
    Earlier {
        container: ContainerId { workload, name: finding.container },
        id: finding.id,
        severity: finding.severity,
        found_in: finding.found_in,
        was_excepted: finding.excepted,
    }
}
