use std::fs;

use super::{main_job::usual_cluster, on_both};
use crate::support::{
    MIB,
    cluster::{Cluster, Container, DAY, END, Pod, WINDOW},
    program::{Run, advise, command, plimsoll},
    server::Store,
};

fn saved(text: &str) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my config.yaml");
    fs::write(&path, text).unwrap();
    (folder, path.to_str().unwrap().to_owned())
}

#[track_caller]
fn assert_refused(text: &str, words: &str) {
    plimsoll(["advise", "--config", &saved(text).1]).fails(2, words);
}

#[test]
fn a_bad_config_names_the_place_and_the_way_out() {
    assert_refused(
        "version: 1\npolicys: []",
        "config.yaml:2:1: unknown name `policys`\nhelp: did you mean `policies`?",
    );
    assert_refused("version: '1'", "config.yaml:1:10: expected a whole number, without quotes");
    assert_refused("version:\u{a0}1", "line 1 has a no-break space");
    assert_refused("version: 1\nworkloads: []\nworkloads: []", "yaml:3:1: this key is here twice");
    assert_refused("version: 1\nhistory: {namespaces: net}", "yaml:2:23: expected a list here");
    assert_refused("version: 1\nhistory: 14d", "yaml:2:10: expected keys and values here");
    assert_refused("version: 1\n---\nprofile: lean", "holds several YAML documents");
    assert_refused(
        &format!("version: 1\ncharts: {{a: {{set: {{b: {}", "[".repeat(300)),
        "64 levels",
    );
    assert_refused("policies: []", "begin the file with `version: 1`");
    assert_refused("version: 2\nnew_key: 1", "this release reads version 1");
    assert_refused(
        "version: 1\npolicies:\n- match: net/agent",
        "config.yaml:3:10: `net/agent` is not NAMESPACE/WORKLOAD/CONTAINER",
    );
    assert_refused(
        "version: 1\npolicies:\n- {match: a/b/c, min_limit: 2Gi, max_limit: 1Gi}",
        "`min_limit` 2Gi is above `max_limit` 1Gi",
    );
    assert_refused("version: 1\npolicies:\n- {match: a/b/c, multiplier: 0.5}", "from 1 to 1000");
    assert_refused(
        "version: 1\npolicies:\n- {match: a/b/c, growth: {driver: pods, plan_for: 9}}",
        "unknown driver `pods`",
    );
}

#[test]
fn empty_sections_and_an_empty_last_document_change_nothing() {
    let server = Store::VictoriaMetrics.holding(&usual_cluster());
    let sections = "history drift workloads drivers policies charts seams".replace(' ', ":\n");
    let (_folder, path) = saved(&format!("---\nversion: 1\n{sections}:\n---\n"));
    assert_eq!(
        advise(&server.url, &["--config", &path]).report(),
        advise(&server.url, &[]).report()
    );
}

#[test]
fn quantities() {
    let with_floor =
        |amount: &str| format!("version: 1\npolicies:\n- match: '*/*/*'\n  min_limit: {amount}\n");
    for amount in ["1K", "1GB", "1gi", "1 Gi"] {
        assert_refused(
            &with_floor(amount),
            &format!("config.yaml:4:14: `{amount}` is not a Kubernetes quantity"),
        );
    }
    assert_refused(&with_floor("100m"), "100Mi is 100 mebibytes");
    let server = Store::VictoriaMetrics.holding(&usual_cluster());
    for amount in ["3Gi", "3072Mi", "3221225472", "'3221225472'", "3.221225472e9", "3221225472000m"]
    {
        assert_eq!(
            advise(&server.url, &["--config", &saved(&with_floor(amount)).1])
                .report()
                .numbers("agent/agent")[2],
            Some(3072),
            "{amount}"
        );
    }
}

#[test]
fn a_flag_outranks_a_variable_which_outranks_the_file() {
    let server = Store::VictoriaMetrics.holding(&usual_cluster());
    let (_folder, path) = saved(&format!(
        "\u{feff}version: 1\r\nhistory: {{urls: ['{}'], window: 3d}}\r\n",
        server.url
    ));
    let start = |flags: &[&str], variables: &[(&str, &str)]| {
        let mut command = command();
        command
            .args(["advise", "--format", "json", "--end", END, "--config", &path])
            .args(flags)
            .envs(variables.iter().copied());
        Run::of(&mut command).report().0["window"]["start"].as_str().unwrap()[..10].to_owned()
    };
    assert_eq!(start(&[], &[]), "2025-03-12");
    assert_eq!(start(&[], &[("PLIMSOLL_WINDOW", "2d")]), "2025-03-13");
    assert_eq!(start(&["--window", "1d"], &[("PLIMSOLL_WINDOW", "2d")]), "2025-03-14");
}

#[test]
fn workloads_fold_and_policies_skip_unlimit_and_fall_back() {
    let (_folder, path) = saved(
        "version: 1
workloads: [{match: 'store.*', name: store}]
policies:
- {match: edge/*/*, skip: true, reason: sized by its operator}
- {match: net/agent/agent, limit: none}
- {match: '*/*/*', role: init, fallback: {request: 32Mi, limit: 256Mi}}",
    );
    let per_node = |node, mib| {
        Pod::new(&format!("data/store.{node}"), "b7x2k").with(Container::app("store", mib))
    };
    let report = on_both(
        &usual_cluster().and(Cluster::of([per_node("a", 100), per_node("b", 200)])),
        &["--config", &path],
    );
    assert_eq!(report.names(), ["data/store/store", "net/agent/agent", "net/agent/setup"]);
    assert_eq!(
        (report.peak("store"), &report.0["skipped"][0]["reason"]),
        (Some(200), &"sized by its operator".into())
    );
    assert_eq!(
        (report.numbers("agent/agent")[2], &report.container("agent/agent")["memory"]["unlimited"]),
        (None, &true.into())
    );
    assert_eq!(
        (report.numbers("setup"), &report.container("setup")["memory"]["source"]),
        ([None, Some(32), Some(256)], &"fallback".into())
    );
}

#[test]
fn built_in_and_configured_drivers_size_a_limit() {
    let (_folder, path) = saved(
        "version: 1
drivers:
  endpoints: {query: 'sum(endpoint_count) # of the whole cluster', per: cluster}
policies:
- {match: '*/*/by-pods', growth: {driver: pods-per-node, plan_for: 100}}
- {match: '*/*/by-endpoints', growth: {driver: endpoints, plan_for: 1000}}
- {match: '*/*/by-nodes', growth: {driver: nodes, plan_for: 100}}",
    );
    let endpoints = |time: i64| (10 + (time - 1) / DAY) as f64;
    let node = |n: u64| {
        let name = format!("node-{n}");
        let agent = Pod::new("net/agent", &format!("{n:05}"))
            .with(Container::app("by-pods", 20 + 19 * n))
            .with(Container::unobserved("by-endpoints").using(move |time| 3.0 * endpoints(time)))
            .with(Container::app("by-nodes", 100));
        let others = (1..n)
            .map(|m| Pod::new("shop/web", &format!("{n}-{m}")).owned_by("StatefulSet", "web"));
        Cluster::of([agent].into_iter().chain(others).map(|pod| pod.on(&name).scraped_every(300)))
            .with("kube_node_info", &[("node", &name)], 1.0)
    };
    let cluster = (1..=6)
        .map(node)
        .fold(Cluster::default(), Cluster::and)
        .with("endpoint_count", &[], 0.0)
        .edited(|series| {
            if series.is("endpoint_count") {
                series.samples =
                    (1..=WINDOW / 300).map(|n| (n * 300, endpoints(n * 300))).collect();
            }
        });
    let report = on_both(&cluster, &["--config", &path]);
    let limit = |name| report.container(name)["memory"]["limit_bytes"].as_u64().unwrap() / MIB;
    assert_eq!(["by-pods", "by-endpoints", "by-nodes"].map(limit), [2048, 3072, 448]);
    assert!(report.message("by-nodes", "growth-unmeasured").contains("it varied too little"));
}
