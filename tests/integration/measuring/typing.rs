//! Flags as people type them.

use crate::support::{
    cluster::{Cluster, Container, Pod},
    program::{advise, ask, plimsoll},
    server::Store,
};

fn agent() -> Cluster {
    Cluster::of([Pod::new("net/agent", "b7x2k")
        .label("cluster", "east")
        .with(Container::app("agent", 575))])
}

#[test]
fn every_spelling_gives_the_same_report() {
    let server = Store::Prometheus.holding(&agent());
    let expected = advise(&server.url, &[]).success();
    let pages =
        ["/", "/graph?g0.expr=up", "/api/v1", "/vmui"].map(|page| server.url.clone() + page);
    for url in pages.into_iter().chain([server.url.replace("http://", "")]) {
        assert_eq!(advise(&url, &[]).success(), expected, "{url}");
    }
    for flags in [
        ["--window", "2w"],
        ["--window", "336h"],
        ["--window", "14D"],
        ["--kind", "ds"],
        ["--kind", "daemonsets"],
        ["--kind", "daemonset.apps, sts"],
    ] {
        assert_eq!(advise(&server.url, &flags).success(), expected, "{flags:?}");
    }
    let ending = |end| plimsoll(["advise", "--url", &server.url, "--end", end]).success();
    assert_eq!(ending("2025-03-14"), ending("2025-03-14T03:00:00+03:00"));
}

#[test]
fn one_name_among_several_that_matches_nothing_is_a_finding() {
    let server = Store::VictoriaMetrics.holding(&agent());
    let flags = ["--cluster", "east,west", "-n", "net,nett", "--kind", "ds,sts,Deplyment"];
    let report = advise(&server.url, &flags).report();
    assert_eq!(report.run_findings(), ["nothing-found"]);
    let message = report.0["findings"][0]["message"].as_str().unwrap();
    assert!(
        message.contains(
            "found in the cluster west, nor in the namespace nett, nor of the kind Deplyment."
        ),
        "{message}"
    );
    assert!(ask("drift", &server.url, &flags).stdout.contains("nothing-found"));
    assert_eq!(
        advise(&server.url, &["--cluster", "east", "-n", "net"]).report().run_findings(),
        [""; 0]
    );
}
