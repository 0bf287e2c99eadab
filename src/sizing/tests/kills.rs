use super::{HOURS, Scenario};
use crate::{advice::Source, units::Bytes};

#[test]
fn a_kill_raises_the_advice_but_not_the_reported_peak() {
    let scenario = Scenario::steady(120).killed_at(9, 256);
    assert_eq!(
        (scenario.advise().peak.unwrap().bytes, scenario.numbers()),
        (Bytes::mib(120), (256, 1024))
    );
    assert_eq!(scenario.killed_at(10, 256).killed_at(11, 256).numbers(), (256, 1024));
    assert_eq!(
        Scenario::steady(120).killed_at(9, 256).policies(&["multiplier: 1"]).numbers(),
        (128, 256)
    );
    assert_eq!(
        Scenario::steady(256).killed_at(9, 256).policies(&["multiplier: 1.01"]).numbers(),
        (256, 320)
    );
}

#[test]
fn a_fired_backstop_is_an_error_and_no_rise() {
    let runaway = Scenario::new()
        .on_node(0, HOURS, |hour| if hour == 9 { 1000.0 } else { 120.0 })
        .killed_at(9, 1024);
    assert_eq!((runaway.numbers(), runaway.findings()), ((128, 1024), vec!["backstop-fired"]));
    let memory = runaway.advise().memory.unwrap();
    assert_eq!((memory.source, memory.may_lower), (Source::Oom, false));
    assert_eq!(runaway.policies(&["min_limit: 2Gi"]).numbers(), (128, 2048));
}

#[test]
fn a_limit_is_no_backstop_if_it_was_outgrown_or_there_is_no_calm_day() {
    let outgrown = Scenario::new().on_node(0, HOURS, |hour| if hour < 216 { 100.0 } else { 900.0 });
    assert_eq!(outgrown.killed_at(216, 512).numbers(), (912, 4096));
    let never_up = Scenario::new()
        .on_node(0, 48, |_| 30.0)
        .killed_at(HOURS - 30, 256)
        .killed_at(HOURS - 5, 256);
    assert_eq!(never_up.numbers(), (256, 1024));
}

#[test]
fn the_day_that_begins_right_after_a_kill_is_calm() {
    let last_day = HOURS - 24;
    let killed_in =
        |hour| Scenario::new().on_node(0, 25, |_| 100.0).killed_at(hour, 1024).numbers();
    assert_eq!([killed_in(last_day - 1), killed_in(last_day)], [(112, 1024), (1024, 4096)]);
}

#[test]
fn five_kills_within_a_day_are_a_loop_and_the_request_passes_their_limit() {
    let killed = |hours: [usize; 5]| {
        let scenario =
            hours.into_iter().fold(Scenario::steady(120), |it, hour| it.killed_at(hour, 256));
        (scenario.findings().contains(&"oom-loop"), scenario.numbers().0)
    };
    assert_eq!(killed([10, 11, 12, 13, 33]), (true, 272));
    assert_eq!(killed([10, 11, 12, 13, 34]), (false, 256));
    // One kill on each of five nodes.
    assert_eq!(killed([10; 5]), (false, 256));
}

#[test]
fn a_kill_sizes_a_container_with_too_few_samples() {
    let brief = Scenario::new().on_node(0, 2, |_| 30.0).killed_at(HOURS - 1, 256);
    assert_eq!(brief.numbers(), (272, 1024));
}

#[test]
fn a_kill_is_cited_only_where_its_limit_is_above_the_peak() {
    let start = |limit| Scenario::steady(256).killed_at(9, limit).start_of_limit();
    assert_eq!([256, 257].map(start), ["the peak", "the limit that it was killed at"]);
}
