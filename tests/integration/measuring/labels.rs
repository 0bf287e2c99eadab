//! What scrape setups do to labels.

use super::{on_both, relay, samples::extra_row};
use crate::support::cluster::{Cluster, Container, DAY, Series, WORKING_SET};

fn cluster() -> Cluster {
    Cluster::of([relay(Container::app("relay", 220).limit(256).oom_killed_at([DAY]))])
}

/// Asserts that relabelling changes nothing in the advice.
#[track_caller]
fn assert_read_alike(relabelled: &Cluster, flags: &[&str]) {
    let report = on_both(relabelled, flags);
    assert_eq!(report.names(), ["edge/relay/relay"]);
    assert_eq!(
        (report.numbers("relay"), report.findings("relay")),
        ([220, 256, 1024].map(Some), vec!["oom-killed"])
    );
    assert_eq!(report.container("relay")["live"]["pods"], 1);
}

fn rename_all(series: &mut Series, names: [&str; 3]) {
    for (label, name) in ["namespace", "pod", "container"].into_iter().zip(names) {
        series.rename(label, name);
    }
}

#[test]
fn old_label_names() {
    let old = cluster().and(extra_row(1, &[("container", "POD")])).edited(|series| {
        if series.is(WORKING_SET) {
            rename_all(series, ["namespace", "pod_name", "container_name"]);
        }
    });
    assert_read_alike(&old, &[]);
    let both_spellings =
        extra_row(200, &[("pod_name", "relay-b7x2k"), ("container_name", "relay")]);
    assert_read_alike(&old.and(both_spellings), &[]);
}

#[test]
fn a_scraper_that_does_not_honor_labels() {
    let exported = cluster().and(extra_row(999, &[("container", "")])).edited(|series| {
        rename_all(series, ["exported_namespace", "exported_pod", "exported_container"]);
        // The scraper is itself one of the pods that are being sized.
        for (label, value) in
            [("namespace", "edge"), ("pod", "relay-b7x2k"), ("container", "scraper")]
        {
            series.set(label, value);
        }
    });
    assert_read_alike(&exported, &[]);
    assert_read_alike(&exported, &["--namespace", "edge"]);
}

#[test]
fn only_the_kubelets_namespace_is_exported() {
    let relabelled = cluster().edited(|series| {
        if series.is(WORKING_SET) {
            series.rename("namespace", "exported_namespace");
            series.set("namespace", "kube-system");
        }
    });
    assert_read_alike(&relabelled, &[]);
}

#[test]
fn opentelemetry_label_names() {
    assert_read_alike(
        &cluster().edited(|series| {
            rename_all(series, ["k8s_namespace_name", "k8s_pod_name", "k8s_container_name"])
        }),
        &[],
    );
}

#[test]
fn a_cluster_label_on_one_side_only() {
    for on_usage in [true, false] {
        let one_sided = cluster().edited(|series| {
            series.set("cluster", if series.is(WORKING_SET) == on_usage { "north" } else { "" })
        });
        assert_read_alike(&one_sided, &[]);
    }
}

#[test]
fn clusters_under_another_label_are_reported_until_it_is_named() {
    let in_cluster = |name, mib| relay(Container::app("relay", mib)).label("k8s_cluster", name);
    let cluster = Cluster::of([in_cluster("north", 200), in_cluster("south", 800)]);
    let merged = on_both(&cluster, &[]);
    assert_eq!(
        (merged.peak("relay"), merged.run_findings()),
        (Some(800), vec!["other-cluster-label"])
    );
    assert_eq!(on_both(&cluster, &["--cluster-label", "k8s_cluster"]).names().len(), 2);
    assert_eq!(on_both(&cluster, &["--selector", "k8s_cluster='north'"]).peak("relay"), Some(200));
}

#[test]
fn without_container_info_live_values_come_from_what_there_is() {
    let cluster = cluster().without(|series| series.is("kube_pod_container_info"));
    assert_read_alike(&cluster, &[]);
    assert_eq!(on_both(&cluster, &[]).run_findings(), ["no-container-state"]);
}

#[test]
fn clusters_that_only_the_usage_tells_apart_are_reported_as_merged() {
    let owners = cluster().without(|series| series.is(WORKING_SET));
    let report = on_both(
        &owners
            .and(extra_row(200, &[("cluster", "north")]))
            .and(extra_row(800, &[("cluster", "south")])),
        &[],
    );
    assert_eq!((report.peak("relay"), report.run_findings()), (Some(800), vec!["merged-clusters"]));
}
