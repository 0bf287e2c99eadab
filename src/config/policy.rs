//! One entry of `policies`: which containers it matches and what it sets for them.

use std::{fmt, str::FromStr};

use serde::Deserialize;

use crate::{
    model::{ContainerId, ContainerPattern, Glob, Kind, Role},
    units::{Bytes, Millicores, deserialize_from_str},
};

/// Less than this is a slip of the unit: no container starts in it.
const SMALLEST_AMOUNT: Bytes = Bytes::mib(1);

#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Policy {
    #[serde(rename = "match")]
    pub(crate) pattern: ContainerPattern,
    cluster: Option<Glob>,
    kind: Option<Kind>,
    role: Option<Role>,
    pub(crate) reason: Option<String>,

    pub(crate) skip: Option<bool>,
    pub(crate) request_from: Option<Basis>,
    pub(crate) margin: Option<Share>,
    pub(crate) multiplier: Option<f64>,
    pub(crate) min_request: Option<Bytes>,
    pub(crate) max_request: Option<Bytes>,
    pub(crate) min_limit: Option<Bytes>,
    pub(crate) max_limit: Option<Bytes>,
    pub(crate) limit: Option<LimitMode>,
    pub(crate) fallback: Option<Fallback>,
    pub(crate) growth: Option<Growth>,
    pub(crate) cpu_from: Option<Basis>,
    pub(crate) min_cpu: Option<Millicores>,
}

impl Policy {
    pub(crate) fn matches(&self, id: &ContainerId, role: Role) -> bool {
        self.pattern.matches(id)
            && id.workload.is_within(self.cluster.as_ref(), self.kind.as_ref())
            && self.role.is_none_or(|wanted| wanted == role)
    }

    /// What is wrong with a policy whose fields each parsed.
    pub(super) fn contradiction(&self) -> Option<String> {
        let fallback = self.fallback.map(|fallback| (fallback.request, fallback.limit));
        let ranges = [
            ("min_request", self.min_request, "max_request", self.max_request),
            ("min_limit", self.min_limit, "max_limit", self.max_limit),
            ("min_request", self.min_request, "max_limit", self.max_limit),
            ("fallback.request", fallback.map(|f| f.0), "fallback.limit", fallback.map(|f| f.1)),
        ];
        for (low_key, low, high_key, high) in ranges {
            for (key, amount) in [(low_key, low), (high_key, high)] {
                if let Some(Bytes(bytes)) = amount.filter(|amount| *amount < SMALLEST_AMOUNT) {
                    return Some(format!(
                        "`{key}` comes to {bytes} B, surely a slip of the unit: \
                         100m is a tenth of a byte, 100Mi is 100 mebibytes"
                    ));
                }
            }
            if let Some((low, high)) = low.zip(high).filter(|(low, high)| low > high) {
                return Some(format!("`{low_key}` {low} is above `{high_key}` {high}"));
            }
        }
        if self.multiplier.is_some_and(|multiplier| !(1.0..=1000.0).contains(&multiplier)) {
            return Some("`multiplier` must be from 1 to 1000".into());
        }
        let plan = self.growth.as_ref().map(|growth| growth.plan_for);
        plan.is_some_and(|value| !(value.is_finite() && value > 0.0))
            .then(|| "`growth.plan_for` must be above 0".into())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LimitMode {
    /// For what must never be killed.
    None,
    /// Undoes a later policy's `none`.
    Auto,
}

impl FromStr for LimitMode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "none" => Ok(Self::None),
            "auto" => Ok(Self::Auto),
            _ => Err(format!(
                "`limit` is `none` or `auto`, not `{text}`; for an amount use min_limit or max_limit"
            )),
        }
    }
}

deserialize_from_str!(LimitMode);

/// The numbers for a container that could not be measured.
#[derive(Debug, Clone, Copy, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Fallback {
    pub(crate) request: Bytes,
    pub(crate) limit: Bytes,
}

#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Growth {
    pub(crate) driver: String,
    pub(crate) plan_for: f64,
}

/// The statistic of a history that a request starts from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Basis {
    Peak,
    DailyPercentile(f64),
    HourlyPercentile(f64),
}

impl FromStr for Basis {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let percentile = |prefix| {
            let rank: f64 = text.strip_prefix(prefix)?.parse().ok()?;
            (rank > 0.0 && rank <= 100.0).then_some(rank)
        };
        (text == "peak")
            .then_some(Self::Peak)
            .or_else(|| percentile("daily-p").map(Self::DailyPercentile))
            .or_else(|| percentile("hourly-p").map(Self::HourlyPercentile))
            .ok_or_else(|| {
                format!("`{text}` is not `peak` or a percentile such as daily-p90 or hourly-p99")
            })
    }
}

deserialize_from_str!(Basis);

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Peak => f.write_str("the peak"),
            Self::DailyPercentile(rank) => write!(f, "p{rank} of daily peaks"),
            Self::HourlyPercentile(rank) => write!(f, "p{rank} of hourly peaks"),
        }
    }
}

/// A part of a whole, written `15%` or `0.15`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Share(f64);

impl Share {
    pub(crate) fn get(self) -> f64 {
        self.0
    }
}

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let share = match text.strip_suffix('%') {
            Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
            None => text.parse(),
        };
        share
            .ok()
            .filter(|share| (0.0..=1.0).contains(share))
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a share from 0% to 100%; write 15% or 0.15"))
    }
}

deserialize_from_str!(Share);
