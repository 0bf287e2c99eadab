//! What is new and what is resolved since an earlier report.

use super::fleet::{Fleet, RIGHT, app, listed, pod};
use crate::support::cluster::Cluster;

#[test]
fn only_what_was_checked_again_counts_as_resolved() {
    let unlimited = |name| pod(name, app((112, None)));
    let earlier = Fleet::new(&Cluster::of(["mended", "same", "unseen"].map(unlimited)));
    let path = earlier.path("last.json");
    let rolling = ["--baseline", &path, "--output", &path];
    assert_eq!(earlier.drift(1, &rolling).list("new"), ["null"; 3]);

    let later = Fleet::new(&Cluster::of([
        pod("mended", app(RIGHT)),
        unlimited("same"),
        unlimited("added"),
    ]));
    let table = later.run("drift", &["--baseline", &path]).stdout;
    assert!(
        table.contains("no-limit (new)") && table.contains("resolved   shop/mended/app: no-limit"),
        "{table}"
    );
    let found = later.drift(1, &rolling);
    assert_eq!(found.list("workload new"), ["added true", "same false"]);
    assert_eq!(listed(&found.0["baseline"]["resolved"], "workload id"), ["mended no-limit"]);
    assert_eq!(listed(&found.0["baseline"]["unchecked"], "workload id"), ["unseen no-limit"]);
    assert_eq!(later.drift(1, &rolling).list("new"), ["false"; 2]);
}

#[test]
fn leaving_out_the_checkout_resolves_nothing_about_it() {
    let fleet = Fleet::new(&Cluster::of([pod("differs", app(RIGHT)), pod("new", app(RIGHT))]));
    let (repo, path) = (fleet.checkout(&[("differs", (112, Some(1024)))]), fleet.path("last.json"));
    fleet.drift(1, &["--repo", &repo, "--output", &path]);
    let since = &fleet.drift(0, &["--baseline", &path]).0["baseline"];
    assert_eq!(listed(&since["unchecked"], "id"), ["git-differs", "unmapped"]);

    fleet.checkout(&[("differs", RIGHT), ("new", RIGHT)]);
    let since = &fleet.drift(0, &["--repo", &repo, "--baseline", &path]).0["baseline"];
    assert_eq!(listed(&since["resolved"], "id"), ["git-differs", "unmapped"]);
}

#[test]
fn a_baseline_that_is_no_drift_report_is_refused_by_name() {
    let fleet = Fleet::new(&Cluster::of([pod("well", app(RIGHT))]));
    let advice = fleet.run("advise", &["--format", "json"]).success();
    for (text, words) in [
        (advice.as_str(), "missing field `drift`"),
        (&advice[..100], "EOF"),
        (r#"{"schema_version": 2}"#, "it has schema_version 2"),
    ] {
        let path = fleet.write("last.json", text);
        fleet.run("drift", &["--baseline", &path]).fails(2, &format!("last.json: {words}"));
    }
    fleet.run("drift", &["--baseline", &fleet.path("typo.json")]).fails(2, "typo.json");
}
