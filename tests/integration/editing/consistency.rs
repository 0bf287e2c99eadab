use super::repo::{AGENT_SEAMS, Repo, assert_says, changed_lines};

const SUITE: &str = r#"templates: [relay.yaml]
tests:
  - it: pins the request
    asserts:
      - equal:
          path: spec.template.spec.containers[?(@.name=="relay")].resources.requests.memory
          value: 64Mi # as upstream
      - equal:
          path: spec.template.spec.containers[0].resources
          value: {requests: {memory: 64Mi}}
      - notExists:
          path: spec.template.spec.containers[0].resources.limits
  - it: passes its own value through
    template: charts/inner/templates/agent.yaml
    documentSelector: {path: kind, value: DaemonSet}
    set: {inner.agent.resources.requests.memory: 64Mi}
    asserts:
      - equal:
          path: spec.template.spec.containers[0].resources.requests.memory
          value: 64Mi
"#;

#[test]
fn assertions_follow_the_change_or_are_reported() {
    let repo = Repo::with_agent().file("agent/tests/size_test.yaml", SUITE).config(AGENT_SEAMS);
    assert_says(&repo.patch("--no-verify").stderr, "agent/tests/size_test.yaml:7,10,16,20 may pin");
    let summary = repo.apply("").stderr;
    let expected = SUITE.replace("64Mi # as", "208Mi # as").replace(
        "{requests: {memory: 64Mi}}",
        "{requests: {memory: 208Mi}, limits: {memory: 896Mi}}",
    );
    assert_eq!(repo.read("agent/tests/size_test.yaml"), expected);
    assert_says(&summary, "agent/tests/size_test.yaml:11 forbids what this change adds");
    assert_eq!(summary.matches("stale-test").count(), 1);
    assert_says(&summary, "agent/templates/relay.yaml:14 quotes 64Mi");
}

#[test]
fn a_pattern_over_a_json_patch_follows_the_change() {
    let kubevirt = r#"kind: KubeVirt
apiVersion: kubevirt.io/v1
metadata: {name: kubevirt}
spec:
  customizeComponents:
    patches:
    - {resourceName: virt-handler, resourceType: DaemonSet, type: strategic, patch: '{"spec":{"template":{"spec":{"containers":[{"name":"virt-handler","resources":{"requests":{"memory":"512Mi"},"limits":{"memory":"512Mi"}}}]}}}}'}
"#;
    let suite = "tests:\n- asserts:\n  - matchRegex:\n      path: spec.customizeComponents.patches[0].patch\n      pattern: '512Mi\"\\},\"limits\":\\{\"memory\":\"512Mi\"'\n";
    let repo = Repo::new()
        .file("Chart.yaml", "{apiVersion: v2, name: virt, version: 1.0.0}")
        .file("templates/cr.yaml", kubevirt)
        .file("tests/cr_test.yaml", suite)
        .config("charts: {virt: {path: .}}\nseams: {virt/*/*: {type: kubevirt, chart: virt}}");
    assert_eq!(
        changed_lines(&repo.apply("-n virt").stdout)[3],
        r#"+pattern: '512Mi"\},"limits":\{"memory":"896Mi"'"#
    );
}

#[test]
fn a_patch_that_makes_the_template_still_reverses_to_upstream() {
    const TEMPLATE: &str = "agent/templates/relay.yaml";
    let repo = Repo::with_agent().config(AGENT_SEAMS);
    let (own, upstream) =
        (repo.read(TEMPLATE), repo.read(TEMPLATE).replace("namespace: edge", "namespace: default"));
    let repo = repo.file(TEMPLATE, &upstream);
    repo.run("git", &["add", "."]);
    let repo = repo.file(TEMPLATE, &own);
    let mirror = repo.run("git", &["diff", "--no-ext-diff", "--no-color"]);
    let repo = repo.file("agent/patches/own.patch", &mirror);

    repo.apply("-n edge");
    repo.run("git", &["apply", "--reverse", "agent/patches/own.patch"]);
    assert_eq!(repo.read(TEMPLATE), upstream);
    let misfit = repo
        .file(TEMPLATE, &own)
        .file("agent/patches/own.patch", &mirror.replace("\n ", "\n other "));
    assert_says(
        &misfit.patch("-n edge").stderr,
        "stale-patch (warning): agent/patches/own.patch:4 patches",
    );
}
