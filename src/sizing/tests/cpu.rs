use super::{HOURS, Scenario, hourly, pod};
use crate::history::Measure;

/// 101m, apart from 900m in one hour.
fn with_cpu(mut scenario: Scenario, hours: usize) -> Scenario {
    scenario.history.selection.cpu = true;
    let millicores = hourly(hours, |hour| if hour == 9 { 900.0 } else { 101.0 });
    scenario.history.container(&pod(0), "relay").record(Measure::Cpu, millicores);
    scenario
}

#[test]
fn the_request_leaves_out_rare_spikes_and_is_rounded_up() {
    for hours in [24, HOURS] {
        let cpu = with_cpu(Scenario::steady(100), hours).advise().cpu.unwrap();
        assert_eq!((cpu.peak.0, cpu.request.0, cpu.may_lower), (900, 110, true));
    }
}

#[test]
fn under_a_day_gives_no_number_and_a_finding_unless_memory_has_one() {
    let short = with_cpu(Scenario::steady(100), 23);
    assert_eq!((short.advise().cpu, short.findings()), (None, vec!["cpu-unmeasured"]));
    let new = with_cpu(Scenario::new().on_node(0, 23, |_| 100.0), 23);
    assert_eq!(new.findings(), ["insufficient-data"]);
}

#[test]
fn nothing_is_lowered_while_a_pod_has_no_samples() {
    let partly_seen = Scenario::steady(100).on_node(1, 0, |_| 0.0);
    assert!(!with_cpu(partly_seen, HOURS).advise().cpu.unwrap().may_lower);
}
