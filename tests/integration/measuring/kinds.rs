//! Workloads other than DaemonSets.

use super::on_both;
use crate::support::cluster::{Cluster, Container, DAY, HOUR, Pod, WINDOW};

fn owner<'a>(
    label: &'a str,
    child: &'a str,
    kind: &'a str,
    name: &'a str,
) -> [(&'a str, &'a str); 4] {
    [("namespace", "shop"), (label, child), ("owner_kind", kind), ("owner_name", name)]
}

fn shop() -> Cluster {
    let pod = |kind, owner: &str, suffix, mib| {
        Pod::new(&format!("shop/{owner}"), suffix)
            .owned_by(kind, owner)
            .with(Container::app("main", mib))
    };
    let killed_job = Container::app("killed", 30).limit(64).state(
        "status_terminated_reason",
        &[("reason", "OOMKilled")],
        |time| (time > 2 * DAY + 600).then_some(1.0),
    );
    Cluster::of([
        pod("DaemonSet", "agent", "b7x2k", 100),
        pod("ReplicaSet", "api-5d9c7f6b8", "q4m9z", 900).alive(1..DAY),
        pod("ReplicaSet", "api-7f8d9c6b5d", "w8d2n", 200),
        pod("ReplicaSet", "canary-6c5b4d7f8", "t5r6v", 250),
        pod("StatefulSet", "db", "0", 300),
        pod("Job", "migrate", "h2j4k", 400).with(killed_job).alive(2 * DAY..2 * DAY + HOUR),
        pod("Job", "report-29012345", "m7n8p", 550).alive(DAY..DAY + HOUR),
        pod("Job", "report-29013785", "c3d4f", 500).alive(2 * DAY..2 * DAY + HOUR),
        pod("Cluster", "ledger", "1", 500),
        pod("Cluster", "ledger", "2", 650),
        pod("Node", "node-1", "etcd", 700),
        pod("<none>", "bare", "pod", 700),
    ])
    .with("kube_replicaset_owner", &owner("replicaset", "api-5d9c7f6b8", "Deployment", "api"), 1.0)
    .with("kube_replicaset_owner", &owner("replicaset", "api-7f8d9c6b5d", "Deployment", "api"), 1.0)
    .with(
        "kube_replicaset_owner",
        &owner("replicaset", "canary-6c5b4d7f8", "Rollout", "canary"),
        1.0,
    )
    .with("kube_job_owner", &owner("job_name", "migrate", "", ""), 1.0)
    .with("kube_job_owner", &owner("job_name", "report-29012345", "CronJob", "report"), 1.0)
    .with("kube_job_owner", &owner("job_name", "report-29013785", "CronJob", "report"), 1.0)
}

#[test]
fn owners_are_followed_through_replica_sets_and_jobs() {
    let report = on_both(&shop(), &["--kind", "all"]);
    let expected = [
        ("agent", "DaemonSet", 100),
        ("api", "Deployment", 900),
        ("canary", "Rollout", 250),
        ("db", "StatefulSet", 300),
        ("ledger", "Cluster", 650),
        ("migrate", "Job", 400),
        ("report", "CronJob", 550),
    ];
    assert_eq!(report.names().len(), expected.len() + 1);
    for (workload, kind, peak) in expected {
        let name = format!("{workload}/main");
        assert_eq!(
            (&report.container(&name)["kind"], report.peak(&name)),
            (&kind.into(), Some(peak))
        );
    }
    assert_eq!(report.numbers("migrate/killed"), [30, 80, 256].map(Some));
}

#[test]
fn a_kind_is_chosen_as_people_spell_it() {
    let report =
        on_both(&shop(), &["--kind", "deploy,cronjobs", "--kind", "rollout", "--kind", "sts"]);
    assert_eq!(
        report.names(),
        ["api", "canary", "db", "report"].map(|name| format!("shop/{name}/main"))
    );
}

#[test]
fn operator_owned() {
    let report = on_both(&shop(), &["--kind", "Cluster"]);
    assert_eq!((report.names().len(), report.peak("shop/ledger/main")), (1, Some(650)));
}

#[test]
fn without_replica_set_owners_the_name_decides_and_the_report_says_so() {
    let report = on_both(
        &shop().without(|series| series.is("kube_replicaset_owner")),
        &["--kind", "Deployment"],
    );
    assert_eq!(
        (report.peak("api/main"), report.run_findings()),
        (Some(900), vec!["guessed-owners"])
    );
}

#[test]
fn hpa_spiral() {
    let scaled_on = |name: &str, metric| {
        let replica_set = format!("{name}-5d9c7f6b8");
        let pod =
            Pod::new(&format!("shop/{replica_set}"), "q4m9z").owned_by("ReplicaSet", &replica_set);
        let autoscaler =
            [("namespace", "shop"), ("horizontalpodautoscaler", &format!("{name}-scaler"))];
        let info = [("scaletargetref_kind", "Deployment"), ("scaletargetref_name", name)];
        let target = [("metric_name", metric), ("metric_target_type", "utilization")];
        Cluster::of([pod.with(Container::app("main", 800).request(1000)).alive(1..WINDOW + 1)])
            .with(
                "kube_replicaset_owner",
                &owner("replicaset", &replica_set, "Deployment", name),
                1.0,
            )
            .with("kube_horizontalpodautoscaler_info", &[autoscaler, info].concat(), 1.0)
            .with(
                "kube_horizontalpodautoscaler_spec_target_metric",
                &[autoscaler, target].concat(),
                80.0,
            )
    };
    let report = on_both(
        &scaled_on("api", "memory").and(scaled_on("web", "cpu")),
        &["--kind", "Deployment"],
    );
    assert_eq!(report.numbers("api/main")[1], Some(1000));
    assert!(report.message("api/main", "hpa-spiral").contains("api-scaler"));
    assert_eq!((report.numbers("web/main")[1], report.findings("web/main")), (Some(800), vec![]));
}
