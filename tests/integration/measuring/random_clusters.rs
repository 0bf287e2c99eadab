//! Seeded random clusters, whose peaks must equal a maximum taken over the raw samples.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::misbehaving::{error, span};
use crate::support::{
    cluster::{Cluster, Container, DAY, HOUR, Pod, WINDOW, WORKING_SET},
    program::advise,
    proxy::Proxy,
    server::BOTH,
};

const CLUSTERS: u64 = 12;
const NAMES: [&str; 9] =
    ["a", "a-b", "a.b", "aXb", "a-bcdfg", "x+y(z)", r#"q"uo\te"#, "$SCOPE|.*", "имя"];

/// Its series, and by brute force the peak of each `namespace/workload/container` in these seconds.
fn random_cluster(random: &mut Rng, name: &str, since: i64) -> (Cluster, BTreeMap<String, u64>) {
    let (mut cluster, mut peaks) = (Cluster::default(), BTreeMap::new());
    for (namespace, workload) in
        ["net", "net-2"].into_iter().flat_map(|namespace| NAMES.map(|name| (namespace, name)))
    {
        for _ in 0..random.usize(..4) {
            let suffix: String =
                (0..5).map(|_| random.alphanumeric().to_ascii_lowercase()).collect();
            let born = random.i64(-DAY..WINDOW);
            let pod = Pod::new(&format!("{namespace}/{workload}"), &suffix)
                .label("cluster", name)
                .alive(born..born + random.i64(2 * HOUR..4 * DAY));
            let mut one = Cluster::of([pod
                .scraped_every(1800)
                .with(Container::app(random.choice(["main", "side"]).unwrap(), 1))]);
            let usage = one.series.iter().position(|series| series.is(WORKING_SET)).unwrap();
            let usage = one.series.remove(usage);
            for job in 0..random.usize(1..3) {
                let mut scrape = usage.clone();
                scrape
                    .set(random.choice(["job", "replica", "instance"]).unwrap(), &job.to_string());
                let gap = born + random.i64(0..DAY);
                scrape.samples.retain(|(time, _)| !(gap..gap + 5 * HOUR).contains(time));
                for (time, bytes) in &mut scrape.samples {
                    // Many samples fall exactly between two hours, or right beside.
                    (*time, *bytes) = (*time + random.i64(-1..=1), random.u64(1..1 << 34) as f64);
                    if (since + 1..=WINDOW).contains(time) {
                        let peak = peaks
                            .entry(format!("{namespace}/{workload}/{}", usage.labels["container"]))
                            .or_default();
                        *peak = (*bytes as u64).max(*peak);
                    }
                }
                one.series.push(scrape);
            }
            cluster = cluster.and(one);
        }
    }
    (cluster, peaks)
}

#[test]
fn the_peak_is_the_brute_force_maximum_however_the_window_is_split() {
    let mut random = Rng::with_seed(2026);
    let lengths: Vec<_> = (0..CLUSTERS)
        .map(|n| if n % 2 == 0 { WINDOW } else { random.i64(5 * DAY..WINDOW) })
        .collect();
    let (clusters, expected): (Vec<_>, Vec<_>) = lengths
        .iter()
        .enumerate()
        .map(|(n, length)| random_cluster(&mut random, &n.to_string(), WINDOW - length))
        .unzip();
    let all = clusters.into_iter().fold(Cluster::default(), Cluster::and);
    for store in BOTH {
        let server = store.holding(&all);
        for (n, expected) in expected.iter().enumerate() {
            let (longest_span, most_series) = (random.i64(DAY..20 * DAY), random.usize(6..40));
            let proxy = Proxy::before(&server.url, move |request, forward| {
                let reply = forward(&request.clone().uncompressed());
                match String::from_utf8_lossy(&reply.body).matches(r#""metric""#).count() {
                    _ if span(&request) > longest_span => {
                        error(400, "bad_data", "exceeded maximum resolution")
                    }
                    series if series > most_series => error(422, "execution", "too many samples"),
                    _ => reply,
                }
            });
            let report = advise(
                &proxy.url,
                &["--cluster", &n.to_string(), "--window", &format!("{}s", lengths[n])],
            )
            .report();
            let peaks = report.0["containers"]
                .as_array()
                .unwrap()
                .iter()
                .map(|container| container["memory"]["peak_bytes"].as_u64());
            let found: BTreeMap<_, _> = report
                .names()
                .into_iter()
                .zip(peaks)
                .filter_map(|(name, peak)| Some((name, peak?)))
                .collect();
            assert_eq!(&found, expected, "cluster {n} on {store:?}");
        }
    }
}
