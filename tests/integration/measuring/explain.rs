use super::main_job::usual_cluster;
use crate::support::program::{plimsoll, snapshot};

#[test]
fn every_step_is_shown_with_its_policy_and_reason() {
    let folder = tempfile::tempdir().unwrap();
    let (history, config) =
        (snapshot(&usual_cluster(), folder.path(), &[]), folder.path().join("config.yaml"));
    std::fs::write(&config, "version: 1\npolicies:\n- {match: net/*/agent, min_limit: 4Gi, reason: grows with endpoints}").unwrap();
    let explain = |name| {
        plimsoll([
            "explain",
            name,
            "--snapshot",
            history.to_str().unwrap(),
            "--config",
            config.to_str().unwrap(),
        ])
    };
    let expected = "\
net/agent/agent: app container of a DaemonSet

History   samples in 100% of the 14d up to 2025-03-15 00:17 UTC
          ▄▄▄▄▄▄▄▄▄▄▄▄█▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄
Peak      575Mi (602931200 bytes) in the hour to 2025-03-04 01:17 UTC, in pod
          agent-q4m9z on node node-1
Live      request none, limit none, in 2 pods

Request   576Mi
             575Mi  the peak
             576Mi  rounded up to 16Mi

Limit     4Gi
             575Mi  the peak
            2300Mi  times 4 for growth
            2560Mi  rounded up to a quarter step between powers of two
               4Gi  the policy's floor
                    policy net/*/agent: grows with endpoints

Written   give --repo to see where
";
    assert_eq!(explain("net/agent/agent").success(), expected);
    explain("net/agent/agnet").fails(3, "the closest is net/agent/agent");
    explain("net/agent").fails(2, "NAMESPACE/WORKLOAD/CONTAINER");
}

#[test]
fn with_a_checkout_it_says_where_the_numbers_go() {
    let folder = tempfile::tempdir().unwrap();
    let history = snapshot(&usual_cluster(), folder.path(), &[]);
    let demo = concat!(env!("CARGO_MANIFEST_DIR"), "/demo");
    let page = plimsoll([
        "explain",
        "net/agent/agent",
        "--snapshot",
        history.to_str().unwrap(),
        "--repo",
        demo,
    ])
    .success();
    let expected = "\
Written   in net/values.yaml:3, at agent.resources.requests.memory and
          agent.resources.limits.memory
Git       request none, limit none; `patch` makes it request 576Mi, limit 4Gi
";
    assert!(page.ends_with(expected), "{page}");
}
