use super::Scenario;

#[test]
fn the_first_policy_to_set_a_field_wins() {
    let scenario =
        Scenario::steady(100).policies(&["multiplier: 2", "multiplier: 8, min_request: 325Mi"]);
    assert_eq!(scenario.numbers(), (325, 384));
    assert_eq!(
        Scenario::steady(100).policies(&["max_limit: 300Mi", "min_limit: 4Gi"]).numbers(),
        (112, 300)
    );
    assert_eq!(
        Scenario::steady(100).policies(&["min_limit: 4Gi", "max_limit: 300Mi"]).numbers(),
        (112, 4096)
    );
}

#[test]
fn a_ceiling_below_the_peak_is_an_error_and_gives_no_number() {
    for scenario in [Scenario::steady(301), Scenario::steady(100).killed_at(9, 300)] {
        let scenario = scenario.policies(&["max_limit: 300Mi"]);
        assert_eq!(
            (scenario.advise().memory, scenario.findings()[0]),
            (None, "ceiling-below-peak")
        );
    }
    let capped = Scenario::steady(300).policies(&["max_request: 200Mi"]);
    assert_eq!((capped.numbers(), capped.findings()), ((200, 1280), vec!["request-capped"]));
}

#[test]
fn a_ceiling_at_the_peak_or_a_floor_at_the_request_is_kept_exactly() {
    assert_eq!(Scenario::steady(300).policies(&["max_limit: 300Mi"]).numbers(), (300, 300));
    let pinned = Scenario::steady(10).policies(&["min_request: 300Mi, min_limit: 300Mi"]);
    assert_eq!(pinned.numbers(), (300, 300));
}

#[test]
fn a_floor_and_a_ceiling_both_hold_unless_they_cross() {
    // Without either, the limit is 448Mi.
    for (policies, limit) in [
        (["min_limit: 300Mi", "max_limit: 300Mi"], 300),
        (["max_limit: 1Gi", "min_limit: 1Gi"], 1024),
        (["max_limit: 2Gi", "min_limit: 1Gi"], 1024),
        (["max_limit: 900Mi", "min_limit: 1Gi"], 448),
    ] {
        assert_eq!(Scenario::steady(100).policies(&policies).numbers().1, limit, "{policies:?}");
    }
}
