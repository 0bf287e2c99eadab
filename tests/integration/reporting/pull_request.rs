//! The body that `patch --report` writes, and the workflow that opens a pull request with it.

use std::{fs, path::Path, process::Command};

use serde_json::Value;

use super::fleet::{Fleet, RIGHT, app, pod, shipped};
use crate::support::{
    cluster::{Cluster, Container, END},
    program::Run,
};

fn git(folder: &str, line: &str) -> String {
    let mut git = Command::new("git");
    git.args(["-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.test"]);
    Run::of(git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(line.split(' '))).success()
}

pub(super) fn commit_all(folder: &str) {
    for line in ["init --initial-branch=main", "add --all", "commit --message=start"] {
        git(folder, line);
    }
}

#[test]
fn the_body_says_what_changes_what_does_not_and_what_that_means_for_pods() {
    let fleet = Fleet::new(&Cluster::of([
        pod("unlimited", app((32, None))).with(Container::init("setup")),
        pod("well", app(RIGHT)),
        pod("over", app((1024, Some(2048)))),
    ]));
    let repo =
        fleet.checkout(&[("unlimited", (32, None)), ("well", RIGHT), ("over", (1024, Some(2048)))]);
    let diff = fleet.run("patch", &["--repo", &repo, "--report", &fleet.path("body.md")]).success();
    assert!(diff.contains("+++ b/unlimited.yaml"));
    assert_eq!(fleet.read("body.md"), include_str!("../../fixtures/reporting/pull-request.md"));
}

/// Its own commands, with a real remote and a stand-in for GitHub.
#[test]
fn the_workflow_opens_updates_and_closes_one_pull_request() {
    let fleet = Fleet::new(&Cluster::of([pod("unlimited", app((112, None)))]));
    let remote = fleet.checkout(&[("unlimited", (112, None))]);
    commit_all(&remote);
    fleet.write("temp/open", "");
    let workflow = fs::read_to_string(shipped("deploy/github/resize.yaml")).unwrap();
    let workflow: Value = serde_saphyr::from_str(&workflow).unwrap();
    let steps = &workflow["jobs"]["resize"]["steps"].as_array().unwrap()[2..];
    let program = Path::new(env!("CARGO_BIN_EXE_plimsoll")).parent().unwrap().display();
    let path = format!(
        "{program}:{}:{}",
        shipped("tests/fixtures/reporting"),
        std::env::var("PATH").unwrap()
    );
    let run = |name: &str| {
        git(&remote, &format!("clone . ../{name}"));
        for step in steps {
            let mut bash = Command::new("bash");
            bash.args(["-e", "-c", step["run"].as_str().unwrap()])
                .current_dir(fleet.path(name))
                .env_clear();
            for (variable, value) in step["env"].as_object().unwrap() {
                // An unset secret is an empty variable.
                bash.env(
                    variable,
                    value.as_str().filter(|it| !it.starts_with("${{")).unwrap_or_default(),
                );
            }
            bash.env("PATH", &path).env("RUNNER_TEMP", fleet.path("temp"));
            Run::of(bash.env("PLIMSOLL_URL", &fleet.server.url).env("PLIMSOLL_END", END)).success();
        }
        git(&remote, "rev-parse plimsoll/resize")
    };
    assert_eq!(run("first"), run("second"));
    assert!(fleet.read("temp/body.md").contains("none → 448Mi"));
    git(&remote, "merge plimsoll/resize");
    run("third");
    run("fourth");
    assert_eq!(
        fleet.read("temp/calls").replace('\n', " "),
        "list create list edit list close list "
    );
}
