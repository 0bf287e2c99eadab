//! A synthetic cluster as the series that cAdvisor and kube-state-metrics would give.
//! Times are seconds from the start of a 14-day window, and memory is in MiB.

use std::{collections::BTreeMap, ops::Range, rc::Rc};

use super::MIB;

/// Off the hour, so that a store which moves query times is caught.
pub(crate) const END: &str = "2025-03-15T00:17:00Z";
pub(crate) const START_SECONDS: i64 = 1_741_997_820 - WINDOW;
pub(crate) const HOUR: i64 = 3600;
pub(crate) const DAY: i64 = 24 * HOUR;
pub(crate) const WINDOW: i64 = 14 * DAY;
pub(crate) const WORKING_SET: &str = "container_memory_working_set_bytes";

pub(crate) type Labels = BTreeMap<String, String>;

#[derive(Debug, Clone)]
pub(crate) struct Series {
    pub(crate) labels: Labels,
    pub(crate) samples: Vec<(i64, f64)>,
}

impl Series {
    pub(crate) fn is(&self, metric: &str) -> bool {
        self.labels["__name__"] == metric
    }

    pub(crate) fn set(&mut self, label: &str, value: &str) {
        self.labels.insert(label.into(), value.into());
    }

    pub(crate) fn rename(&mut self, label: &str, to: &str) {
        if let Some(value) = self.labels.remove(label) {
            self.set(to, &value);
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Cluster {
    pub(crate) series: Vec<Series>,
}

impl Cluster {
    pub(crate) fn of(pods: impl IntoIterator<Item = Pod>) -> Self {
        Self { series: pods.into_iter().flat_map(|pod| pod.series_since(|_| i64::MIN)).collect() }
    }

    /// Adds a series that has `value` all through the window, every 5 minutes.
    pub(crate) fn with(mut self, metric: &str, labels: &[(&str, &str)], value: f64) -> Self {
        let labels = labels
            .iter()
            .chain([&("__name__", metric)])
            .map(|&(k, v)| (k.into(), v.into()))
            .collect();
        self.series.push(Series {
            labels,
            samples: (1..=WINDOW / 300).map(|n| (n * 300, value)).collect(),
        });
        self
    }

    pub(crate) fn edited(mut self, edit: impl FnMut(&mut Series)) -> Self {
        self.series.iter_mut().for_each(edit);
        self
    }

    pub(crate) fn without(mut self, unwanted: impl Fn(&Series) -> bool) -> Self {
        self.series.retain(|series| !unwanted(series));
        self
    }

    pub(crate) fn only_during(self, times: Range<i64>) -> Self {
        self.edited(|series| series.samples.retain(|(time, _)| times.contains(time)))
    }

    pub(crate) fn and(mut self, other: Self) -> Self {
        self.series.extend(other.series);
        self
    }
}

type FixedLabels = Vec<(&'static str, &'static str)>;
type Signal = Rc<dyn Fn(i64) -> Option<f64>>;

#[derive(Clone)]
pub(crate) struct Container {
    name: String,
    is_init: bool,
    /// A metric, its further labels, and its value at each time.
    metrics: Vec<(String, FixedLabels, Signal)>,
    spikes: Vec<(i64, f64)>,
}

impl Container {
    /// An app container with a constant working set.
    pub(crate) fn app(name: &str, mib: u64) -> Self {
        Self::unobserved(name).using(move |_| mib as f64)
    }

    /// An app container that kube-state-metrics lists and cAdvisor does not.
    pub(crate) fn unobserved(name: &str) -> Self {
        Self::new(name, false).state("info", &[], |_| Some(1.0))
    }

    pub(crate) fn init(name: &str) -> Self {
        Self::new(name, true).state("info", &[], |_| Some(1.0))
    }

    pub(crate) fn sidecar(name: &str, mib: u64) -> Self {
        Self::new(name, true)
            .state("info", &[("restart_policy", "Always")], |_| Some(1.0))
            .using(move |_| mib as f64)
    }

    fn new(name: &str, is_init: bool) -> Self {
        Self { name: name.into(), is_init, metrics: Vec::new(), spikes: Vec::new() }
    }

    pub(crate) fn using(self, mib: impl Fn(i64) -> f64 + 'static) -> Self {
        self.metric(WORKING_SET, move |time| Some((mib(time) * MIB as f64).round()))
    }

    /// One more working-set sample, at exactly this time.
    pub(crate) fn spike(mut self, time: i64, mib: u64) -> Self {
        self.spikes.push((time, (mib * MIB) as f64));
        self
    }

    pub(crate) fn request(self, mib: u64) -> Self {
        self.state("resource_requests", &[("resource", "memory")], move |_| {
            Some((mib * MIB) as f64)
        })
    }

    pub(crate) fn limit(self, mib: u64) -> Self {
        self.state("resource_limits", &[("resource", "memory")], move |_| Some((mib * MIB) as f64))
    }

    pub(crate) fn oom_killed_at(self, times: impl IntoIterator<Item = i64>) -> Self {
        let times = Vec::from_iter(times);
        let first = times[0];
        self.state("status_restarts_total", &[], move |now| {
            Some(times.iter().filter(|&&time| time <= now).count() as f64)
        })
        .state("status_last_terminated_reason", &[("reason", "OOMKilled")], move |now| {
            (now >= first).then_some(1.0)
        })
    }

    /// A cAdvisor series.
    pub(crate) fn metric(
        mut self,
        name: &str,
        value: impl Fn(i64) -> Option<f64> + 'static,
    ) -> Self {
        self.metrics.push((name.into(), vec![("image", "example.test/app:1")], Rc::new(value)));
        self
    }

    /// A kube-state-metrics series, by what follows `kube_pod_container_`.
    pub(crate) fn state(
        mut self,
        name: &str,
        labels: &[(&'static str, &'static str)],
        value: impl Fn(i64) -> Option<f64> + 'static,
    ) -> Self {
        let list = if self.is_init { "init_container" } else { "container" };
        self.metrics.push((format!("kube_pod_{list}_{name}"), labels.to_vec(), Rc::new(value)));
        self
    }
}

#[derive(Clone)]
pub(crate) struct Pod {
    labels: Labels,
    owner: (String, String),
    node: String,
    life: Range<i64>,
    interval: i64,
    containers: Vec<Container>,
}

impl Pod {
    /// The pod `WORKLOAD-SUFFIX` of the DaemonSet `NAMESPACE/WORKLOAD`, alive all through the window.
    pub(crate) fn new(workload: &str, suffix: &str) -> Self {
        let (namespace, name) = workload.split_once('/').unwrap();
        Self {
            labels: [
                ("namespace".into(), namespace.into()),
                ("pod".into(), format!("{name}-{suffix}")),
            ]
            .into(),
            owner: ("DaemonSet".into(), name.into()),
            node: "node-1".into(),
            life: 1..WINDOW + 1,
            interval: 120,
            containers: Vec::new(),
        }
    }

    pub(crate) fn with(mut self, container: Container) -> Self {
        self.containers.push(container);
        self
    }

    pub(crate) fn owned_by(self, kind: &str, name: &str) -> Self {
        Self { owner: (kind.into(), name.into()), ..self }
    }

    pub(crate) fn on(self, node: &str) -> Self {
        Self { node: node.into(), ..self }
    }

    pub(crate) fn alive(self, life: Range<i64>) -> Self {
        Self { life, ..self }
    }

    pub(crate) fn scraped_every(self, interval: i64) -> Self {
        Self { interval, ..self }
    }

    pub(crate) fn label(mut self, name: &str, value: &str) -> Self {
        self.labels.insert(name.into(), value.into());
        self
    }

    /// Each metric starts no earlier than `since` says.
    pub(crate) fn series_since(&self, since: impl Fn(&str) -> i64) -> Vec<Series> {
        let series = |metric: &str, more: &[(&str, &str)], value: &dyn Fn(i64) -> Option<f64>| {
            let mut labels = self.labels.clone();
            labels.extend(
                more.iter().chain([&("__name__", metric)]).map(|&(k, v)| (k.into(), v.into())),
            );
            let start = self.life.start.max(since(metric));
            let first = start + (-start).rem_euclid(self.interval);
            let times = (first..self.life.end).step_by(self.interval as usize);
            Series {
                labels,
                samples: times.filter_map(|time| Some((time, value(time)?))).collect(),
            }
        };
        let (kind, name) = &self.owner;
        let owner =
            [("owner_kind", kind.as_str()), ("owner_name", name), ("owner_is_controller", "true")];
        let mut all = vec![
            series("kube_pod_owner", &owner, &|_| Some(1.0)),
            series("kube_pod_info", &[("node", &self.node)], &|_| Some(1.0)),
        ];
        for container in &self.containers {
            for (metric, labels, value) in &container.metrics {
                let mut one = series(
                    metric,
                    &[labels, &[("container", container.name.as_str())][..]].concat(),
                    &**value,
                );
                if metric == WORKING_SET && !container.spikes.is_empty() {
                    let merged: BTreeMap<_, _> =
                        one.samples.into_iter().chain(container.spikes.clone()).collect();
                    one.samples = merged.into_iter().collect();
                }
                all.push(one);
            }
        }
        all
    }
}
