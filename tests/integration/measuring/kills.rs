//! What samples never show.

use super::{on_both, relay};
use crate::support::cluster::{Cluster, Container, DAY, HOUR, Pod, WINDOW};

#[test]
fn oom_unseen_peak() {
    let killed =
        Container::app("relay", 100).spike(5 * DAY, 120).limit(256).oom_killed_at([5 * DAY + 60]);
    let killed_before = Container::app("older", 100).limit(256).oom_killed_at([-DAY]);
    let report =
        on_both(&Cluster::of([relay(killed).with(killed_before).alive(-2 * DAY..WINDOW + 1)]), &[]);
    assert_eq!(
        (report.numbers("relay/relay"), report.findings("relay/relay")),
        ([120, 256, 1024].map(Some), vec!["oom-killed"])
    );
    assert_eq!(report.container("relay/relay")["memory"]["source"], "oom");
    assert_eq!(
        (report.numbers("older"), report.findings("older")),
        ([100, 112, 448].map(Some), vec![])
    );
}

#[test]
fn oom_loop() {
    let forty_in_four_hours = (0..40).map(|n| WINDOW - 4 * HOUR + n * 360);
    let cluster = Cluster::of([relay(
        Container::unobserved("relay").limit(64).oom_killed_at(forty_in_four_hours),
    )]);
    let report = on_both(&cluster, &[]);
    assert_eq!(report.numbers("relay"), [None, Some(80), Some(256)]);
    assert_eq!(
        on_both(&cluster.and(super::samples::extra_row(9, &[])), &[]).numbers("relay"),
        [9, 80, 256].map(Some)
    );
    assert!(
        report
            .message("relay", "oom-loop")
            .contains("Killed 40 times within a day, so its real need is unknown")
    );
}

#[test]
fn a_killed_child_process_counts() {
    let events = |time| Some(f64::from(time > 3 * DAY));
    let cluster = Cluster::of([relay(
        Container::app("relay", 100).limit(256).metric("container_oom_events_total", events),
    )]);
    assert_eq!(on_both(&cluster, &[]).numbers("relay"), [100, 256, 1024].map(Some));
}

#[test]
fn init_never_observed() {
    let report = on_both(
        &Cluster::of([relay(Container::app("relay", 100)).with(Container::init("setup"))]),
        &[],
    );
    let setup = report.container("setup");
    assert_eq!(
        [&setup["role"], &setup["status"], &setup["memory"]["source"]],
        ["init", "unobserved", "none"]
    );
    assert_eq!(report.numbers("setup"), [None; 3]);
}

#[test]
fn native_sidecar() {
    let containers = [
        Container::sidecar("proxy", 80).spike(DAY, 95),
        Container::sidecar("killed", 80).limit(128).oom_killed_at([DAY]),
    ];
    let report = on_both(
        &Cluster::of([containers
            .into_iter()
            .fold(relay(Container::app("relay", 100)), |pod, one| pod.with(one))]),
        &[],
    );
    assert_eq!(
        (&report.container("proxy")["role"], report.numbers("proxy")),
        (&"sidecar".into(), [95, 96, 384].map(Some))
    );
    assert_eq!(report.numbers("killed"), [80, 128, 512].map(Some));
}

#[test]
fn a_child_killed_in_the_first_hour_of_a_pod_that_is_gone_counts() {
    let short_lived =
        Container::app("relay", 100).limit(256).metric("container_oom_events_total", |_| Some(3.0));
    let pods = [
        Pod::new("edge/relay", "q4m9z").with(short_lived).alive(3 * DAY..4 * DAY),
        relay(Container::app("relay", 100)),
    ];
    assert_eq!(on_both(&Cluster::of(pods), &[]).numbers("relay"), [100, 256, 1024].map(Some));
}
