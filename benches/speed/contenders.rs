//! The ways of finding the peaks that are compared.

use std::{io::Read, path::Path, process::Command, sync::Mutex, thread};

use serde_json::Value;

use crate::{
    support::{
        cluster::{END, START_SECONDS, WINDOW, WORKING_SET},
        program::{Report, command},
        server::http,
    },
    synthetic::{CONTAINERS, Peaks, container_name, daemon_sets},
};

const KRR_WORKERS: usize = 10;
const KRR_PODS_PER_QUERY: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contender {
    /// One instant `max_over_time` over exactly the series that matter.
    Floor,
    Advise,
    Krr,
    Collect,
    /// Brings yesterday's snapshot up to date.
    Update,
}

impl Contender {
    /// The program's command line, for those that are the program. It reads and writes in `folder`.
    pub(crate) fn command(self, url: &str, folder: &Path) -> Option<Command> {
        let arguments: &[&str] = match self {
            Self::Floor | Self::Krr => return None,
            Self::Advise => &["advise", "--format=json"],
            Self::Collect => &["collect", "--out=today"],
            Self::Update => &["collect", "--update=yesterday", "--out=today"],
        };
        let mut command = command();
        command.args(arguments).args(["--url", url, "--end", END]).current_dir(folder);
        Some(command)
    }

    /// Runs one that is only queries.
    pub(crate) fn replay(self, url: &str) -> Peaks {
        let client = http();
        let ask = |promql: String| {
            let form = [
                ("query", promql),
                ("time", (START_SECONDS + WINDOW).to_string()),
                ("nocache", "1".into()),
            ];
            let reply = client
                .post(format!("{url}/api/v1/query"))
                .header("accept-encoding", "gzip")
                .form(&form)
                .send()
                .unwrap();
            let (is_gzip, bytes, mut text) = (
                reply.headers().contains_key("content-encoding"),
                reply.bytes().unwrap(),
                Vec::new(),
            );
            if is_gzip {
                flate2::read::GzDecoder::new(&*bytes).read_to_end(&mut text).unwrap();
            }
            let mut reply: Value =
                serde_json::from_slice(if is_gzip { &text } else { &bytes }).unwrap();
            assert_eq!(reply["status"], "success", "{reply}");
            std::mem::take(reply["data"]["result"].as_array_mut().unwrap())
        };
        highest(if self == Self::Floor { floor(&ask) } else { krr(&ask) })
    }
}

pub(crate) fn peaks_in(report: &Report) -> Peaks {
    let bytes = |name: &String| report.container(name)["memory"]["peak_bytes"].as_u64().unwrap();
    report.names().iter().map(|name| (name.clone(), bytes(name))).collect()
}

type Ask<'a> = &'a (dyn Fn(String) -> Vec<Value> + Sync);

fn floor(ask: Ask<'_>) -> Vec<Value> {
    let (mut namespaces, names): (Vec<_>, Vec<_>) = daemon_sets().unzip();
    namespaces.dedup();
    let scope = format!(
        r#"namespace=~"{}", pod=~"({})-[a-z0-9]{{5}}""#,
        namespaces.join("|"),
        names.join("|")
    );
    ask(format!(r#"max_over_time({WORKING_SET}{{{scope}, container!="", container!="POD"}}[14d])"#))
}

fn krr(ask: Ask<'_>) -> Vec<Value> {
    let waiting = Mutex::new(Vec::from_iter(
        daemon_sets().flat_map(|set| CONTAINERS.map(|name| (set.clone(), name))),
    ));
    let next = || waiting.lock().unwrap().pop();
    let work = || {
        Vec::from_iter(std::iter::from_fn(next).flat_map(|((namespace, name), container)| {
            krr_container(ask, &namespace, &name, container)
        }))
    };
    thread::scope(|scope| {
        let workers = Vec::from_iter((0..KRR_WORKERS).map(|_| scope.spawn(work)));
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}

/// The owner's pods, which of them run, and the maximum and count of a subquery over each.
fn krr_container(ask: Ask<'_>, namespace: &str, name: &str, container: &str) -> Vec<Value> {
    let owned = ask(format!(
        r#"last_over_time(kube_pod_owner{{owner_name="{name}", owner_kind="DaemonSet", namespace="{namespace}"}}[14d])"#
    ));
    let pods: Vec<_> =
        owned.iter().map(|series| series["metric"]["pod"].as_str().unwrap()).collect();
    ask(format!(
        r#"kube_pod_status_phase{{phase="Running", namespace="{namespace}", pod=~"{}"}} == 1"#,
        pods.join("|")
    ));
    let batch = |pods: &[&str]| {
        let usage = format!(
            r#"{WORKING_SET}{{namespace="{namespace}", pod=~"{}", container="{container}"}}"#,
            pods.join("|")
        );
        let per_pod = format!("max by (namespace, pod, container) ({usage})[14d:75s]");
        ask(format!("count_over_time({per_pod})"));
        ask(format!("max_over_time({per_pod})"))
    };
    pods.chunks(KRR_PODS_PER_QUERY).flat_map(batch).collect()
}

fn highest(all: Vec<Value>) -> Peaks {
    let mut peaks = Peaks::new();
    for series in all {
        let [namespace, pod, container] = ["namespace", "pod", "container"]
            .map(|label| series["metric"][label].as_str().unwrap());
        let peak = peaks.entry(container_name(namespace, pod, container)).or_default();
        *peak = (series["value"][1].as_str().unwrap().parse::<f64>().unwrap() as u64).max(*peak);
    }
    peaks
}
