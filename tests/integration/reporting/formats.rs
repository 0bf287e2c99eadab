//! Each format, read back by something other than the code that wrote it.

use std::process::Command;

use serde_json::Value;

use super::fleet::{Fleet, ODD_NAME, RIGHT, app, drifted, pod, quietly, shipped};
use crate::support::{
    cluster::{Cluster, Container, END},
    program::plimsoll,
};

const FILES: [&str; 7] = ["r.txt", "r.json", "r.yaml", "r.csv", "r.md", "r.html", "r.prom"];

fn odd_fleet() -> Fleet {
    let odd = [
        pod("odd", Container::app(ODD_NAME, 100).request(112)),
        pod("no", Container::app("1e3", 100)),
    ];
    Fleet::new(&drifted().and(Cluster::of(odd)))
}

/// Every format, from one run.
fn all_files(fleet: &Fleet, command: &str) -> [String; 7] {
    let flags = FILES.map(|name| format!("--output={}", fleet.path(name)));
    let run = fleet.run(command, &flags.each_ref().map(String::as_str));
    assert_eq!((run.stdout, run.stderr), (fleet.read("r.txt"), String::new()));
    FILES.map(|name| fleet.read(name))
}

#[test]
fn one_run_writes_every_format_and_an_odd_name_stays_text_in_each() {
    let fleet = odd_fleet();
    for command in ["advise", "drift"] {
        let files = all_files(&fleet, command);
        assert!(files == all_files(&fleet, command), "a second run gave other bytes");
        let [table, json, yaml, csv, markdown, html, metrics] = files;

        assert!(table.lines().all(|line| line.chars().count() <= 80), "{table}");
        assert!(!table.contains('\x1b'));
        let json: Value = serde_json::from_str(&json).unwrap();
        assert_eq!(serde_saphyr::from_str::<Value>(&yaml).unwrap(), json);

        let mut reader = csv::Reader::from_reader(csv.as_bytes());
        let lines: Vec<std::collections::BTreeMap<String, String>> =
            reader.deserialize().map(Result::unwrap).collect();
        let odd = lines.iter().find(|line| line["workload"] == "odd").unwrap();
        assert_eq!(odd["container"], format!("'{ODD_NAME}"));
        assert_eq!([&odd["limit_bytes"], &odd["live_limit_bytes"]], ["469762048", "none"]);

        assert!(!markdown.contains("<script") && !markdown.contains("@all"), "{markdown}");
        for table in markdown.split("\n\n").filter(|block| block.starts_with('|')) {
            let mut bars = table.lines().map(|line| line.matches('|').count());
            let in_header = bars.next().unwrap();
            assert!(bars.all(|count| count == in_header), "{table}");
        }
        assert_eq!(html.matches("<script").count(), 1);

        quietly(Command::new("promtool").args(["check", "metrics"]), &metrics);
        assert!(
            metrics.contains(r#"workload="tight",container="app",source="advised"} 469762048"#)
        );
    }
}

#[test]
fn the_drift_table_gives_the_numbers_and_then_what_to_do() {
    let fleet =
        Fleet::new(&Cluster::of([pod("well", app(RIGHT)), pod("tight", app((112, Some(120))))]));
    let repo = fleet.checkout(&[("well", RIGHT), ("tight", (112, Some(120)))]);
    assert_eq!(
        fleet.run("drift", &["--repo", &repo]).stdout,
        include_str!("../../fixtures/reporting/drift.txt")
    );
}

#[test]
fn only_a_terminal_gets_colour_and_no_color_turns_it_off() {
    let fleet = Fleet::new(&drifted());
    let (program, url) = (env!("CARGO_BIN_EXE_plimsoll"), &fleet.server.url);
    let line =
        format!("'{program}' drift --url {url} --end {END} -o '{}'", fleet.path("saved.txt"));
    let on_a_terminal = |no_color: &str| {
        let mut script = Command::new("script");
        script.args(["--quiet", "--command", &line, "/dev/null"]);
        quietly(script.env("TERM", "xterm").env("NO_COLOR", no_color), "")
    };
    assert!(!on_a_terminal("1").contains("\x1b[1;31m"));
    assert!(on_a_terminal("").contains("\x1b[1;31merror\x1b[0m"));
    assert!(!fleet.read("saved.txt").contains('\x1b'));
}

#[test]
fn a_bad_output_is_refused_before_any_server_is_asked() {
    for (output, words) in [
        ("report.pdf", "or write FORMAT=FILE"),
        ("no-such-folder/report.html", "no-such-folder/report.html: there is no such folder"),
        ("json=.", "it is a folder"),
    ] {
        plimsoll(["advise", "--output", output]).fails(2, words);
    }
}

#[test]
fn a_file_that_cannot_be_written_is_exit_3_and_stops_no_other() {
    let fleet = Fleet::new(&drifted());
    let too_long = fleet.path(&format!("{}.csv", "x".repeat(300)));
    let run =
        fleet.run("drift", &["-o", &too_long, "-o", &format!("json={}", fleet.path("report"))]);
    assert!(run.code == 3 && run.stderr.contains("cannot write"), "{run:?}");
    assert!(fleet.read("report").contains(r#""verdict": "drift""#));
}

#[test]
fn the_alert_rules_pass_their_tests_and_name_only_metrics_that_exist() {
    let tests = shipped("deploy/alerts/rules.test.yaml");
    quietly(Command::new("promtool").args(["test", "rules", &tests]), "");
    let metrics = Fleet::new(&drifted()).run("drift", &["--format", "prometheus"]).stdout;
    let rules = std::fs::read_to_string(shipped("deploy/alerts/rules.yaml")).unwrap();
    let names = Vec::from_iter(
        regex::Regex::new(r"plimsoll_\w+").unwrap().find_iter(&rules).map(|it| it.as_str()),
    );
    assert!(!names.is_empty());
    for name in names {
        assert!(metrics.contains(&format!("# TYPE {name} gauge")), "{name}");
    }
}
