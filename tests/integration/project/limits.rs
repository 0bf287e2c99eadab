//! Input past a stated limit is refused by name, within 1 GiB of memory.

use std::{fs, io::Read, process::Stdio};

use flate2::{Compression, read::GzEncoder};

use super::{assert_loads, v1};
use crate::support::{
    program::{command, within_a_gibibyte},
    proxy::{Proxy, Reply},
};

#[test]
fn a_config_that_is_too_large_too_deep_or_too_aliased() {
    let doubling = (1..40).map(|n| format!("  - &a{n} [*a{0}, *a{0}]\n", n - 1));
    let in_values =
        |rest: &str| format!("version: 1\ncharts:\n a:\n  path: a\n  set:\n   x:\n{rest}");
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, words) in [
        ("#".repeat(5 << 20), "over the limit of 4 MiB"),
        (in_values(&format!("    {}1{}", "[".repeat(100), "]".repeat(100))), "64 levels"),
        (
            in_values(
                &format!("  - &a0 1\n{}", String::from_iter(doubling)).replace("  - ", "    - "),
            ),
            "250,000 nodes",
        ),
        (in_values(&format!("    [&a {}{}]", "x".repeat(1 << 20), ", *a".repeat(99))), "64 MiB"),
        (in_values(&format!("    [&a 1{}]", ", *a".repeat(50_001))), "50,000 aliases or anchors"),
        (in_values(&format!("    [&a {{}}{}]", ", {<<: *a}".repeat(10_001))), "10,000 merge keys"),
    ] {
        fs::write(&file, text).unwrap();
        within_a_gibibyte(command().args(["advise", "--config", file.path().to_str().unwrap()]))
            .fails(2, words);
    }
}

#[test]
fn a_reply_that_is_too_large() {
    let server = Proxy::new(|_| Reply::new(200, vec![0; 129 << 20]));
    within_a_gibibyte(command().args(["advise", "--url", &server.url]))
        .fails(3, "over the limit of 128 MiB");
}

#[test]
fn a_small_reply_that_unpacks_to_too_much() {
    let gzip = |text: &str| {
        let mut bytes = Vec::new();
        GzEncoder::new(text.as_bytes(), Compression::fast()).read_to_end(&mut bytes).unwrap();
        bytes
    };
    let reply_of = |series: &str, count: usize| {
        let start = gzip(r#"{"status":"success","data":{"result":["#);
        let thousands = gzip(&format!("{series},").repeat(1000)).repeat(count / 1000);
        [start, thousands, gzip(&format!("{series}]}}}}"))].concat()
    };
    let labels = Vec::from_iter((0..70).map(|name| format!(r#""{name}":"v""#))).join(",");
    for (body, limit) in [
        (gzip(&" ".repeat(1 << 20)).repeat(4096), "128 MiB"),
        (reply_of(r#"{"metric":{},"values":[]}"#, 200_000), "200,000 series"),
        (
            reply_of(&format!(r#"{{"metric":{{{labels}}},"values":[]}}"#), 60_000),
            "4,000,000 labels",
        ),
    ] {
        let server =
            Proxy::new(move |_| Reply::new(200, body.clone()).header("content-encoding", "gzip"));
        let run = within_a_gibibyte(command().args(["advise", "--url", &server.url]));
        run.fails(3, &format!("over the limit of {limit}"));
    }
}

#[test]
fn a_file_of_credentials_or_a_baseline_that_is_too_large() {
    let (file, server) =
        (tempfile::NamedTempFile::new().unwrap(), Proxy::new(|_| Reply::new(500, "")));
    file.as_file().set_len(2 << 30).unwrap();
    for (flag, limit) in [("--token-file", 16), ("--ca-file", 16), ("--baseline", 256)] {
        let run = within_a_gibibyte(
            command().args(["drift", "--url", &server.url, flag]).arg(file.path()),
        );
        run.fails(2, &format!("over the limit of {limit} MiB"));
    }
}

#[test]
fn one_anchor_may_serve_many_policies() {
    let policies =
        String::from_iter((0..200).map(|n| format!("- {{match: a/b/c{n}, reason: *r}}\n")));
    assert_loads(&format!("version: 1\npolicies:\n- {{match: a/b/c, reason: &r x}}\n{policies}"));
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    for arguments in
        [&["demo"][..], &["advise", "--snapshot", &v1("history.parquet")], &["completions", "zsh"]]
    {
        let output = command()
            .args(arguments)
            .stdout(writer.try_clone().unwrap())
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(0), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
