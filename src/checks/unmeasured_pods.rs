use crate::{advice::ContainerAdvice, finding::Finding, history::Usage};

pub(super) fn check(usage: &Usage<'_>, _: &ContainerAdvice) -> Option<Finding> {
    usage.peak.as_ref()?;
    let example = usage.unmeasured_pods().next()?;
    let node = example.pod.node.as_ref().map_or_else(String::new, |node| format!(" on {node}"));
    let way_out = if example.pod.pod_level_only {
        "That runtime reports whole pods only."
    } else {
        "Unless it has only just started, check the scrape of that kubelet."
    };
    let message = format!(
        "No samples from {} of its {} running pods, such as {}{node}, so the peak may be higher and nothing is lowered. {way_out}",
        usage.unmeasured_pods().count(),
        usage.live?.pods,
        example.name
    );
    Some(Finding::warning("unmeasured-pods", message))
}
