//! Input past a stated limit is refused by name, within 1 GiB of memory.

use std::{
    fs,
    process::{Command, Stdio},
};

use super::v1;
use crate::support::{
    program::{Run, command},
    proxy::{Proxy, Reply},
};

fn within_a_gibibyte(arguments: &[&str]) -> Run {
    let mut shell = Command::new("bash");
    Run::of(
        shell
            .args(["-c", r#"ulimit -d 1048576 && exec "$@""#, "-", env!("CARGO_BIN_EXE_plimsoll")])
            .args(arguments),
    )
}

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
    ] {
        fs::write(&file, text).unwrap();
        within_a_gibibyte(&["advise", "--config", file.path().to_str().unwrap()]).fails(2, words);
    }
}

#[test]
fn a_reply_that_is_too_large() {
    let server = Proxy::new(|_| Reply::new(200, vec![0; 129 << 20]));
    within_a_gibibyte(&["advise", "--url", &server.url]).fails(3, "over the limit of 128 MiB");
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
