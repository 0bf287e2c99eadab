//! Drift for a terminal: the numbers, then what to do. When all is well it is one paragraph.

use super::{
    Report, summary,
    text::{beside, columns, wrapped},
    view::Row,
};
use crate::{drift::Drift, finding::Severity};

pub(super) fn render(report: &Report<'_>, drift: &Drift) -> String {
    let rows = report.drifted_rows(drift);
    let labelled = |severity: Severity, text: &str| {
        let paragraph = wrapped(&format!("  {severity:<9}"), text);
        if report.is_coloured { paint(&paragraph, severity) } else { paragraph }
    };
    let mut blocks = Vec::new();
    if !rows.is_empty() {
        blocks.push(numbers(&rows, report.has_git()));
    }
    for row in &rows {
        let location = row.git.and_then(|git| git.location.as_ref());
        let place = location.map_or_else(String::new, |location| format!(" ({location})"));
        let findings = row.drift.iter().map(|it| {
            let (title, next_step) = (summary::title(it), summary::next_step(it));
            labelled(it.severity, &format!("{title}: {} {next_step}", it.message))
        });
        let heading = wrapped("  ", &format!("{}{place}", row.name));
        blocks.push(heading.trim_start().to_owned() + &String::from_iter(findings));
    }
    let resolved = drift.since_baseline.iter().flat_map(|since| &since.resolved).map(|it| {
        wrapped("resolved   ", &format!("{}: {}", report.names.id(&it.container), it.id))
    });
    blocks.push(resolved.collect());
    let warnings =
        report.warnings().map(|it| labelled(it.severity, &format!("{}: {}", it.id, it.message)));
    let warnings = String::from_iter(warnings);
    if !warnings.is_empty() {
        blocks.push(format!("This run\n{warnings}"));
    }
    let details = summary::of_drift(report.advice, drift).join(" ");
    blocks.push(wrapped("", &format!("{}. {details}", summary::headline(drift))));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

fn numbers(rows: &[Row<'_>], with_git: bool) -> String {
    let sources = &["GIT", "LIVE", "ADVISED"][usize::from(!with_git)..];
    let header = [&["PEAK"], sources, sources].concat().into_iter().map(str::to_owned).collect();
    let cells = rows.iter().map(|row| {
        let amounts = row.request().shown(with_git).chain(row.limit().shown(with_git));
        [row.shown_peak()].into_iter().chain(amounts).collect()
    });
    let mut lines = columns(">>>>>>>", [header].into_iter().chain(cells));
    lines.insert(0, group_titles(&lines[0]));
    let names = ["", "CONTAINER"].into_iter().chain(rows.iter().map(|row| row.name.as_str()));
    beside(names.map(str::to_owned), &lines).join("\n") + "\n"
}

/// A rule over the request's columns, and another over the limit's.
fn group_titles(header: &str) -> String {
    let end_of = |title: &str| header.find(title).unwrap_or_default() + title.len();
    let (peak, request) = (end_of("PEAK"), end_of("ADVISED"));
    let widths = [request - peak - 2, header.len() - request - 2];
    format!("{:peak$}  {:-^3$}  {:-^4$}", "", " REQUEST ", " LIMIT ", widths[0], widths[1])
}

/// Colours the severity that a paragraph begins with.
fn paint(paragraph: &str, severity: Severity) -> String {
    let colour = match severity {
        Severity::Error => 31,
        Severity::Warning => 33,
        Severity::Info => 36,
    };
    paragraph.replacen(&severity.to_string(), &format!("\x1b[1;{colour}m{severity}\x1b[0m"), 1)
}
