//! What the API server makes of an edited pod: its defaults, its bounds and its QoS class.

use super::repo::{Repo, assert_says, daemon_set};
use crate::support::cluster::{Cluster, Container, Pod};

/// It is advised 208Mi/896Mi.
pub(super) fn shipper_running_with(request: u64, limit: u64) -> Cluster {
    let container = Container::app("shipper", 200).request(request).limit(limit);
    Cluster::of([Pod::new("logs/shipper", "x2x4z").with(container)])
}

/// `more` continues the pod spec, or the file.
fn shipper(resources: &str, more: &str) -> Repo {
    let workload =
        daemon_set("logs", "shipper", &format!("[{{name: shipper, resources: {resources}}}]"));
    Repo::new()
        .file("all.yaml", &(workload + more))
        .config("seams: {logs/shipper/*: {type: manifest, file: all.yaml}}")
}

fn limit_range(item: &str) -> String {
    format!(
        "---\nkind: LimitRange\nmetadata: {{name: bounds, namespace: logs}}\nspec: {{limits: [{item}]}}\n"
    )
}

const SMALL: &str = "{requests: {memory: 96Mi}, limits: {memory: 192Mi}}";

#[test]
fn a_pod_that_would_be_rejected_is_not_written() {
    let own = |resources: &str| format!("      resources: {resources}\n");
    for (more, why) in [
        (
            limit_range("{type: Container, max: {memory: 512Mi}}"),
            "maximum of 512Mi for a container",
        ),
        (
            limit_range("{type: Container, maxLimitRequestRatio: {memory: 2.5}}"),
            "maxLimitRequestRatio of 2.5",
        ),
        (limit_range("{type: Container, min: {memory: 256Mi}}"), "under the minimum of 256Mi"),
        (limit_range("{type: Pod, max: {memory: 512Mi}}"), "maximum of 512Mi for a whole pod"),
        (own("{limits: {memory: 256Mi}}"), "over the pod's own limit of 256Mi"),
        (own("{requests: {memory: 128Mi}}"), "208Mi in all are over the pod's own 128Mi"),
    ] {
        shipper(SMALL, &more).refuses("-n logs", why);
    }
    let roomy = limit_range("{type: Pod, max: {memory: 896Mi}, maxLimitRequestRatio: {memory: 5}}");
    assert_says(&shipper(SMALL, &roomy).apply("-n logs").stdout, "896Mi");
}

#[test]
fn a_limit_range_default_is_lowered_only_on_request() {
    let range =
        limit_range("{type: Container, default: {memory: 2Gi}, defaultRequest: {memory: 1Gi}}");
    let repo = shipper("{}", &range).measuring(&shipper_running_with(1024, 2048), &[]);
    let run = repo.patch("");
    assert_says(&run.stderr, "--lower would make the memory limit 896Mi");
    assert_eq!(run.success(), "");
    assert_says(&repo.apply("--lower").stdout, "896Mi");
}

#[test]
fn a_pod_that_stops_being_guaranteed_gets_a_warning() {
    let warns =
        |resources| shipper(resources, "").patch("-n logs").stderr.contains("loses-guaranteed");
    assert!(warns("{requests: {cpu: 1, memory: 192Mi}, limits: {cpu: 1, memory: 192Mi}}"));
    assert!(!warns("{requests: {cpu: 1, memory: 192Mi}, limits: {cpu: 2, memory: 192Mi}}"));
}
