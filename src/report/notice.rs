//! What a webhook is told: of a report, or of a run that could not make one.

use serde_json::{Value, json};

use super::{
    Report,
    json::{SCHEMA_VERSION, Window},
    json_drift, summary,
    text::{printable, shortened},
};

const FINDINGS_IN_JSON: usize = 100;
const FINDINGS_IN_CHAT: usize = 10;
/// Slack splits a message at 4,000 characters.
const CHAT_LINE_LENGTH: usize = 280;

/// The report, or why there is none.
pub(crate) type Outcome<'a> = Result<&'a Report<'a>, String>;

pub(crate) struct Notice<'a> {
    /// Tells one scheduled job from another.
    pub(crate) job: &'a str,
    pub(crate) outcome: Outcome<'a>,
}

impl Notice<'_> {
    pub(crate) fn json(&self) -> Value {
        let report = self.outcome.as_ref().ok();
        let drift = report.and_then(|report| json_drift::Drift::of(report)).map(|mut drift| {
            drift.findings.truncate(FINDINGS_IN_JSON);
            if let Some(baseline) = &mut drift.baseline {
                baseline.resolved.truncate(FINDINGS_IN_JSON);
                baseline.unchecked.truncate(FINDINGS_IN_JSON);
            }
            drift
        });
        json!({
            "schema_version": SCHEMA_VERSION,
            "job": self.job,
            "text": self.headline(),
            "error": self.outcome.as_ref().err(),
            "window": report.map(|report| Window::from(report.advice.window)),
            "drift": drift,
        })
    }

    /// The form of Slack's incoming webhooks.
    pub(crate) fn slack(&self) -> Value {
        let lines = match &self.outcome {
            Ok(report) => chat_lines(report),
            Err(why) => why.lines().take(FINDINGS_IN_CHAT).map(str::to_owned).collect(),
        };
        let lines = [self.headline()].into_iter().chain(lines).map(|line| {
            let line = shortened(&printable(&line), CHAT_LINE_LENGTH);
            line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
        });
        json!({ "text": Vec::from_iter(lines).join("\n"), "mrkdwn": false, "unfurl_links": false })
    }

    fn headline(&self) -> String {
        let drift = self.outcome.as_ref().ok().and_then(|report| report.drift);
        format!(
            "{}: {}",
            self.job,
            drift.map_or("Could not check for drift".into(), summary::headline)
        )
    }
}

fn chat_lines(report: &Report<'_>) -> Vec<String> {
    let Some(drift) = report.drift else { return Vec::new() };
    let mut findings = Vec::from_iter(drift.counted());
    findings.sort_by_key(|finding| finding.is_new != Some(true));
    let blind_spots = drift.blind_spots.iter().map(|it| format!("• {}: {}", it.id, it.message));
    let findings = findings.into_iter().map(|it| {
        let (name, title) = (report.names.id(&it.container), summary::title(it));
        format!("• {} {title}, {name}: {} {}", it.severity, it.message, it.remedy)
    });
    let mut lines = Vec::from_iter(blind_spots.chain(findings));
    if let left_out @ 1.. = lines.len().saturating_sub(FINDINGS_IN_CHAT) {
        lines.truncate(FINDINGS_IN_CHAT);
        lines.push(format!("• and {left_out} more"));
    }
    lines.push(summary::of_drift(report.advice, drift).join(" "));
    lines
}
