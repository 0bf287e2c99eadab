//! The JSON report, spelled as YAML.

use super::{Report, json};

pub(super) fn render(report: &Report<'_>) -> String {
    serde_saphyr::to_string(&json::document(report)).expect("a report has only string keys")
}
