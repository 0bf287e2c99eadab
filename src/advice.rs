//! What sizing concludes about each container: the input of every plan and report.

use chrono::{DateTime, Utc};

use crate::{
    finding::Finding,
    model::{ContainerId, Resources, Role, Window, show_time},
    units::{Bytes, Millicores, counted},
};

#[derive(Debug, Clone)]
pub(crate) struct Advice {
    pub(crate) window: Window,
    /// Sorted by identity. Containers that a policy skips are not here, but in `skipped`.
    pub(crate) containers: Vec<ContainerAdvice>,
    pub(crate) skipped: Vec<Skipped>,
    /// About the run as a whole.
    pub(crate) findings: Vec<Finding>,
}

/// A container that a policy leaves alone. It still counts towards its pod.
#[derive(Debug, Clone)]
pub(crate) struct Skipped {
    pub(crate) id: ContainerId,
    pub(crate) role: Role,
    pub(crate) live: Option<Live>,
    pub(crate) reason: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) struct ContainerAdvice {
    pub(crate) id: ContainerId,
    pub(crate) role: Role,
    pub(crate) status: Status,
    /// The share of the window's hours with a sample from any pod.
    pub(crate) coverage: f64,
    pub(crate) peak: Option<Peak>,
    /// The peak, less file cache if it is mostly that.
    pub(crate) demand: Option<Bytes>,
    /// `None` if no pod had this container at the window's end.
    pub(crate) live: Option<Live>,
    /// `None` if there is no number to give. Nothing may then be written for it.
    pub(crate) memory: Option<MemoryAdvice>,
    /// `None` unless CPU was asked for and measured.
    pub(crate) cpu: Option<CpuAdvice>,
    /// The highest working set of any pod in each hour of the window.
    pub(crate) hourly_peaks: Vec<Option<Bytes>>,
    pub(crate) kills: Vec<Kill>,
    /// The peak in each node pool, where nodes are known to be in pools.
    pub(crate) pools: Vec<Pool>,
    pub(crate) findings: Vec<Finding>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Sized,
    InsufficientData,
    Unobserved,
}

impl Status {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Sized => "sized",
            Self::InsufficientData => "insufficient-data",
            Self::Unobserved => "unobserved",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Peak {
    pub(crate) bytes: Bytes,
    pub(crate) hour_ending: DateTime<Utc>,
    pub(crate) pod: String,
    pub(crate) node: Option<String>,
}

/// What runs at the window's end. Where pods differ: the highest request and the lowest limit,
/// and no limit if any pod has none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Live {
    pub(crate) resources: Resources,
    pub(crate) pods: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct MemoryAdvice {
    pub(crate) request: Bytes,
    /// `None` where a policy says `limit: none`. Otherwise at least the request.
    pub(crate) limit: Option<Bytes>,
    pub(crate) source: Source,
    /// False where the evidence cannot justify less than is deployed, even with `--lower`.
    pub(crate) may_lower: bool,
    /// The least that a kill or a policy's floor allows: the dead band does not excuse less.
    pub(crate) request_floor: Bytes,
    pub(crate) limit_floor: Bytes,
    pub(crate) request_steps: Vec<Step<Bytes>>,
    /// With no limit, one step of value 0 that cites the policy.
    pub(crate) limit_steps: Vec<Step<Bytes>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Measured,
    Oom,
    Fallback,
}

impl Source {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Oom => "oom",
            Self::Fallback => "fallback",
        }
    }
}

/// A CPU request. A CPU limit is never advised.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct CpuAdvice {
    pub(crate) peak: Millicores,
    pub(crate) request: Millicores,
    pub(crate) may_lower: bool,
    pub(crate) steps: Vec<Step<Millicores>>,
}

/// One stage on the way to a number: its result, and why.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Step<T> {
    pub(crate) value: T,
    pub(crate) why: String,
    /// The policy that set this stage, if it was not a default.
    pub(crate) policy: Option<Citation>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Citation {
    pub(crate) pattern: String,
    pub(crate) reason: Option<String>,
}

/// The OOM kills of one pod's container in one hour of the window.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kill {
    pub(crate) hour: usize,
    pub(crate) count: u64,
    /// The limit then in force. With none, the node ran short.
    pub(crate) limit: Option<Bytes>,
}

impl Kill {
    pub(crate) fn total(kills: &[Self]) -> u64 {
        kills.iter().map(|kill| kill.count).fold(0, u64::saturating_add)
    }

    /// How many there were and when the last was, if there were any.
    pub(crate) fn summary(kills: &[Self], window: Window) -> Option<String> {
        let last = show_time(window.end_of_hour(kills.last()?.hour));
        let times = counted(Self::total(kills) as usize, "time");
        Some(format!("OOM-killed {times}, last in the hour to {last}"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Pool {
    pub(crate) name: String,
    pub(crate) nodes: usize,
    pub(crate) peak: Bytes,
}
