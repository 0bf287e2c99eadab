//! Advice as a table for a terminal. `?` is unknown, and each finding is spelled out once, below.

use std::{collections::BTreeSet, fmt::Display};

use super::text::{WIDTH, columns, percent, printable, wrapped};
use crate::{
    advice::{Advice, ContainerAdvice, Status},
    finding::Finding,
    model::{Role, WorkloadId, show_time},
    units::counted,
};

/// A finding, and the containers that have it word for word.
type Note<'a> = (&'a Finding, Vec<&'a ContainerAdvice>);

pub(crate) fn render(advice: &Advice) -> String {
    let names = Names::of(advice);
    let notes = notes(advice);
    let flat = rows(advice, &notes, |container| names.container(container));
    let lines = if flat.iter().all(|line| line.chars().count() <= WIDTH) {
        flat
    } else {
        grouped(advice, &notes, &names)
    };

    let mut text = lines.join("\n") + "\n\n" + &summary(advice);
    for (index, (finding, containers)) in notes.iter().enumerate() {
        let subject = match containers[..] {
            [] => String::new(),
            [only] => format!(", {}/{}", names.workload(&only.id.workload), only.id.name),
            _ => format!(", {}", counted(containers.len(), "container")),
        };
        text += if index == 0 { "\n" } else { "" };
        text += &wrapped(
            &format!("{:<4}", format!("[{}]", index + 1)),
            &format!("{} ({}{subject}): {}", finding.id, finding.severity, finding.message),
        );
    }
    text
}

/// A cluster or kind is shown only where there are several.
struct Names {
    with_cluster: bool,
    with_kind: bool,
}

impl Names {
    fn of(advice: &Advice) -> Self {
        let workloads = || advice.containers.iter().map(|container| &container.id.workload);
        Self {
            with_cluster: BTreeSet::from_iter(workloads().map(|workload| &workload.cluster)).len()
                > 1,
            with_kind: BTreeSet::from_iter(workloads().map(|workload| &workload.kind)).len() > 1,
        }
    }

    fn workload(&self, workload: &WorkloadId) -> String {
        let cluster =
            workload.cluster.as_ref().filter(|_| self.with_cluster).map(|name| format!("{name}: "));
        let kind = self.with_kind.then(|| format!("{} ", workload.kind));
        format!("{}{}{workload}", cluster.unwrap_or_default(), kind.unwrap_or_default())
    }

    fn container(&self, container: &ContainerAdvice) -> String {
        format!("{}/{}", self.workload(&container.id.workload), name_and_role(container))
    }
}

fn name_and_role(container: &ContainerAdvice) -> String {
    match container.role {
        Role::App => container.id.name.clone(),
        role => format!("{} ({})", container.id.name, role.as_str()),
    }
}

/// Containers under a line for each workload, for names too long to stand in one column.
fn grouped(advice: &Advice, notes: &[Note<'_>], names: &Names) -> Vec<String> {
    let mut rows =
        rows(advice, notes, |container| format!("  {}", name_and_role(container))).into_iter();
    let mut lines = Vec::from_iter(rows.next());
    for containers in advice.containers.chunk_by(|a, b| a.id.workload == b.id.workload) {
        lines.push(printable(&names.workload(&containers[0].id.workload)));
        lines.extend(rows.by_ref().take(containers.len()));
    }
    lines
}

fn rows(
    advice: &Advice,
    notes: &[Note<'_>],
    name: impl Fn(&ContainerAdvice) -> String,
) -> Vec<String> {
    let with_cpu = advice.containers.iter().any(|container| container.cpu.is_some());
    let header = ["CONTAINER", "PEAK", "COVER", "REQUEST", "LIMIT"]
        .into_iter()
        .chain(with_cpu.then_some("CPU"))
        .chain(["SEE"]);
    let rows = advice.containers.iter().map(|container| {
        let (live, memory) = (container.live.map(|live| live.resources), container.memory.as_ref());
        let numbers =
            notes.iter().zip(1..).filter(|((finding, _), _)| container.findings.contains(finding));
        let mut row = vec![
            name(container),
            amount(container.peak.as_ref().map(|peak| Some(peak.bytes.readable()))),
            percent(container.coverage),
            change(live.map(|live| live.memory_request), memory.map(|memory| Some(memory.request))),
            change(live.map(|live| live.memory_limit), memory.map(|memory| memory.limit)),
        ];
        row.extend(with_cpu.then(|| {
            change(
                live.map(|live| live.cpu_request),
                container.cpu.as_ref().map(|cpu| Some(cpu.request)),
            )
        }));
        row.push(
            Vec::from_iter(numbers.map(|(_, number): (_, usize)| number.to_string())).join(","),
        );
        row
    });
    columns(
        if with_cpu { "<>>>>><" } else { "<>>>><" },
        [header.map(str::to_owned).collect()].into_iter().chain(rows),
    )
}

/// The outer `None` is unknown, the inner one not set.
fn amount(value: Option<Option<impl Display>>) -> String {
    value.map_or("?".into(), |value| value.map_or("none".into(), |value| value.to_string()))
}

fn change<T: Display>(live: Option<Option<T>>, advised: Option<Option<T>>) -> String {
    format!("{} → {}", amount(live), amount(advised))
}

fn summary(advice: &Advice) -> String {
    let sized = advice
        .containers
        .iter()
        .filter(|container| container.status == Status::Sized && container.memory.is_some());
    let skipped = if advice.skipped.is_empty() {
        String::new()
    } else {
        format!(", {} more skipped by policy", advice.skipped.len())
    };
    let (count, window) = (counted(advice.containers.len(), "container"), advice.window);
    wrapped(
        "",
        &format!(
            "{count}, {} sized{skipped}, from the {} up to {}",
            sized.count(),
            window.length(),
            show_time(window.end)
        ),
    )
}

/// Worst first.
fn notes(advice: &Advice) -> Vec<Note<'_>> {
    let mut notes: Vec<Note<'_>> =
        advice.findings.iter().map(|finding| (finding, Vec::new())).collect();
    for container in &advice.containers {
        for finding in &container.findings {
            match notes.iter_mut().find(|(known, _)| *known == finding) {
                Some((_, containers)) => containers.push(container),
                None => notes.push((finding, vec![container])),
            }
        }
    }
    notes.sort_by_key(|(finding, _)| (std::cmp::Reverse(finding.severity), finding.id));
    notes
}
