use fastrand::Rng;

use super::advise;
use crate::{
    advice::{ContainerAdvice, Source},
    config,
    history::{History, Measure, PodId, Selection, Track},
    model::{Kind, Resources, Window, WorkloadId, parse_time},
    units::{Bytes, Period},
};

const HOURS: usize = 14 * 24;
const MIB: f64 = (1 << 20) as f64;

/// One container, in a pod on each of some nodes. Memory is in MiB.
#[derive(Clone)]
struct Scenario {
    history: History,
    settings: String,
}

fn pod(node: usize) -> PodId {
    let workload = WorkloadId {
        cluster: None,
        namespace: "edge".into(),
        name: "relay".into(),
        kind: Kind::new("ds"),
    };
    PodId { workload, name: format!("relay-{node}") }
}

fn hourly(hours: usize, mut value: impl FnMut(usize) -> f64) -> Track {
    Track::starting_at(HOURS - hours, (0..hours).map(|hour| Some(value(hour) as u64)))
}

impl Scenario {
    fn new() -> Self {
        let window = Window::ending_at(parse_time("2026-12-25").unwrap(), Period::of_hours(HOURS));
        Self {
            history: History::new(window, Selection::default()),
            settings: "version: 1\n".into(),
        }
    }

    fn steady(mib: u64) -> Self {
        Self::new().on_node(0, HOURS, |_| mib as f64)
    }

    fn on_node(mut self, node: usize, hours: usize, mut mib: impl FnMut(usize) -> f64) -> Self {
        let container = self.history.container(&pod(node), "relay");
        container.record(Measure::WorkingSet, hourly(hours, |hour| mib(hour) * MIB));
        container.live = Some(Resources::default());
        self.history.pods.get_mut(&pod(node)).unwrap().node = Some(node.to_string());
        self
    }

    fn with_load(mut self, node: usize, pods: f64) -> Self {
        let driver = self.history.context.drivers.entry("pods-per-node".into()).or_default();
        driver
            .tracks
            .entry(String::new())
            .or_default()
            .insert(node.to_string(), hourly(HOURS, |_| pods * 1000.0));
        self
    }

    fn killed_at(mut self, hour: usize, limit: u64) -> Self {
        let container = self.history.container(&pod(hour), "relay");
        container.record(Measure::OomReason, Track::starting_at(hour, [Some(1)]));
        container.record(Measure::Limit, Track::starting_at(hour, [Some(Bytes::mib(limit).0)]));
        self
    }

    fn limited_to(mut self, request: Bytes, limit: Option<Bytes>) -> Self {
        let live = Resources {
            memory_request: Some(request),
            memory_limit: limit,
            ..Resources::default()
        };
        self.history.container(&pod(0), "relay").live = Some(live);
        self
    }

    /// Policies that all match, each given as the inside of a YAML flow map.
    fn policies(mut self, fields: &[&str]) -> Self {
        let policies = fields.iter().map(|fields| format!("{{match: '*/*/*', {fields}}}"));
        self.settings += &format!("policies: [{}]\n", Vec::from_iter(policies).join(", "));
        self
    }

    fn profile(mut self, name: &str) -> Self {
        self.settings += &format!("profile: {name}\n");
        self
    }

    fn advise(&self) -> ContainerAdvice {
        advise(&self.history, &config::parse(&self.settings, "test").unwrap()).containers.remove(0)
    }

    fn numbers(&self) -> (u64, u64) {
        let memory = self.advise().memory.unwrap();
        (memory.request.0 >> 20, memory.limit.unwrap().0 >> 20)
    }

    fn findings(&self) -> Vec<&'static str> {
        self.advise().findings.iter().map(|finding| finding.id).collect()
    }
}

#[test]
fn the_request_is_the_peak_and_the_limit_four_times_it_both_rounded_up() {
    for (peak, numbers) in [
        (575, (576, 2560)),
        (5, (16, 128)),
        (256, (256, 1024)),
        (257, (272, 1280)),
        (400, (400, 1792)),
    ] {
        assert_eq!(Scenario::steady(peak).numbers(), numbers, "{peak}Mi");
    }
}

#[test]
fn profiles_change_the_request_and_not_the_limit() {
    let spiky = || Scenario::new().on_node(0, HOURS, |hour| if hour == 9 { 500.0 } else { 100.0 });
    assert_eq!(
        ["default", "safe", "lean"].map(|name| spiky().profile(name).numbers()),
        [(512, 2048), (600, 2048), (120, 2048)]
    );
    assert_eq!(
        spiky().profile("lean").policies(&["request_from: daily-p95, margin: 0"]).numbers(),
        (500, 2048)
    );
}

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
fn a_day_of_history_is_the_least_and_a_week_is_enough() {
    let with_hours = |hours| Scenario::new().on_node(0, hours, |_| 100.0);
    assert_eq!(
        (with_hours(23).advise().memory, with_hours(23).findings()),
        (None, vec!["insufficient-data"])
    );
    assert_eq!(with_hours(24).numbers(), (112, 448));
    assert!(with_hours(167).findings().contains(&"short-history"));
    assert!(!with_hours(168).findings().contains(&"short-history"));
}

#[test]
fn a_fallback_rises_to_cover_what_little_was_seen_and_never_lowers() {
    let seen = |mib| {
        Scenario::new()
            .on_node(0, 2, move |_| mib)
            .policies(&["fallback: {request: 32Mi, limit: 256Mi}"])
    };
    assert_eq!([seen(5.0).numbers(), seen(200.0).numbers()], [(32, 256), (208, 896)]);
    let memory = seen(5.0).advise().memory.unwrap();
    assert_eq!((memory.source, memory.may_lower), (Source::Fallback, false));
}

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
    assert!(!runaway.advise().memory.unwrap().may_lower);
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
fn steady_growth_is_a_leak_with_the_time_left() {
    let climbing = |mib: fn(f64) -> f64| Scenario::new().on_node(0, HOURS, |hour| mib(hour as f64));
    let leak =
        climbing(|hour| 100.0 + hour).limited_to(Bytes::mib(128), Some(Bytes::mib(675))).advise();
    assert!(leak.findings[0].message.ends_with("by 24Mi a day for 14d, which looks like a leak. At that rate it reaches its 675Mi limit in 10 days."));
    assert_eq!(climbing(|hour| 100.0 + 3.0 * (hour % 200.0)).findings(), ["likely-leak"]);
    let warming_up = |hour: f64| 100.0 + hour.min(250.0);
    let daily_cycle = |hour: f64| 100.0 + 10.0 * (hour % 24.0);
    let one_step = |hour: f64| if hour < 168.0 { 100.0 } else { 300.0 };
    for shape in [warming_up, daily_cycle, one_step] {
        assert_eq!(climbing(shape).findings(), [""; 0]);
    }
}

fn normal(random: &mut Rng) -> f64 {
    (0..12).map(|_| random.f64()).sum::<f64>() - 6.0
}

/// The fitted bound at ten times the highest load seen, and the true peak there. Each node has a
/// level of its own, and each day some noise.
fn growth_trial(seed: u64, slope: f64) -> (Option<f64>, f64) {
    let mut random = Rng::with_seed(seed);
    let (nodes, noise) = (random.usize(8..30), 2.0 + 6.0 * random.f64());
    let node_at = |load: f64, random: &mut Rng| {
        let level = 60.0 + slope * load + noise * normal(random);
        Vec::from_iter((0..14).map(|_| level + noise * normal(random)))
    };
    let mut scenario = Scenario::new();
    let loads: Vec<_> = (0..nodes).map(|_| f64::from(random.u32(10..=100))).collect();
    for (node, &load) in loads.iter().enumerate() {
        let days = node_at(load, &mut random);
        scenario = scenario.on_node(node, HOURS, |hour| days[hour / 24]).with_load(node, load);
    }
    let planned = 10.0 * loads.iter().copied().fold(0.0, f64::max);
    let advice = scenario
        .policies(&[&format!("growth: {{driver: pods-per-node, plan_for: {planned}}}")])
        .advise();

    let was_rejected = advice.findings.iter().any(|finding| finding.id == "growth-unmeasured");
    // The step before rounding, which would flatter the bound.
    let steps = advice.memory.unwrap().limit_steps;
    let bound = steps
        .iter()
        .find(|step| step.why.contains("upper bound"))
        .map(|step| step.value.0 as f64 / MIB);
    assert_eq!(bound.is_none(), was_rejected);
    (bound, (0..nodes).flat_map(|_| node_at(planned, &mut random)).fold(0.0, f64::max))
}

#[test]
fn the_growth_bound_covers_the_true_peak_at_ten_times_the_load() {
    let covered = (0..200)
        .map(|seed| growth_trial(seed, 2.0))
        .filter(|&(bound, truth)| bound >= Some(truth))
        .count();
    assert!(covered >= 190, "{covered} of 200");
}

#[test]
fn a_fit_to_pure_noise_is_rejected() {
    let rejected = (0..200).filter(|&seed| growth_trial(seed, 0.0).0.is_none()).count();
    assert!(rejected >= 190, "{rejected} of 200");
}

#[test]
fn a_fit_never_gives_less_than_the_multiplier() {
    let scenario = (1..=8).fold(Scenario::new(), |scenario, node| {
        scenario.on_node(node, HOURS, |_| 100.0 + node as f64).with_load(node, node as f64)
    });
    let planned_for = |load: u32| {
        scenario
            .clone()
            .policies(&[&format!("growth: {{driver: pods-per-node, plan_for: {load}}}")])
    };
    assert_eq!([planned_for(20).numbers(), planned_for(900).numbers()], [(112, 448), (112, 1024)]);
}

/// A random history, as its hourly values, and random settings.
fn random_case(random: &mut Rng) -> (Vec<f64>, impl Fn(&[f64]) -> Scenario + use<>) {
    let level = 2f64.powf(random.f64() * 13.0);
    let usage =
        (0..random.usize(1..=HOURS)).map(|_| level * (1.0 + 3.0 * random.f64().powi(9))).collect();
    let options = [
        format!("multiplier: {}", 1.0 + f64::from(random.u8(..20)) / 2.0),
        format!("margin: {}%", random.u8(..=100)),
        format!(
            "request_from: {}-p{}",
            random.choice(["daily", "hourly"]).unwrap(),
            random.u8(1..=100)
        ),
        format!("min_request: {}Mi", random.u32(1..4000)),
        format!("max_request: {}Mi", random.u32(1..4000)),
        format!("min_limit: {}Mi", random.u32(1..9000)),
        format!("max_limit: {}Mi", random.u32(1..90000)),
    ];
    let mut policies: Vec<_> = options.into_iter().filter(|_| random.u8(..3) == 0).collect();
    policies.push("fallback: {request: 32Mi, limit: 256Mi}".into());
    random.shuffle(&mut policies);
    let profile = random.choice(["default", "safe", "lean"]).unwrap();
    let kill = random.bool().then(|| (level * (0.5 + 20.0 * random.f64())) as u64 + 1);
    let build = move |usage: &[f64]| {
        let scenario = Scenario::new().on_node(0, usage.len(), |hour| usage[hour]).profile(profile);
        let scenario = scenario.policies(&Vec::from_iter(policies.iter().map(String::as_str)));
        kill.into_iter().fold(scenario, |scenario, limit| scenario.killed_at(HOURS - 1, limit))
    };
    (usage, build)
}

#[test]
fn the_request_fits_the_limit_more_use_never_gives_less_and_advice_is_a_fixed_point() {
    let mut random = Rng::with_seed(5);
    for case in 0..400 {
        let (usage, build) = random_case(&mut random);
        let Some(advice) = build(&usage).advise().memory else { continue };
        assert!(Some(advice.request) <= advice.limit, "case {case}: {advice:#?}");

        let applied = build(&usage).limited_to(advice.request, advice.limit).advise().memory;
        assert_eq!(applied.as_ref(), Some(&advice), "case {case}");

        let more: Vec<_> = usage.iter().map(|mib| mib * (1.0 + random.f64().powi(4))).collect();
        if let Some(larger) = build(&more).advise().memory {
            assert!(
                larger.request >= advice.request && larger.limit >= advice.limit,
                "case {case}: {advice:#?} {larger:#?}"
            );
        }
    }
}
