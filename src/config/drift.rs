//! The `drift` section.

use std::str::FromStr;

use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::Share;
use crate::{
    finding::Severity,
    model::{ContainerId, ContainerPattern, Glob, Kind, parse_time},
    units::deserialize_from_str,
};

#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DriftSettings {
    pub(crate) fail_on: Option<FailOn>,
    near_limit: Option<Share>,
    far_over: Option<Factor>,
    pub(crate) exceptions: Vec<Exception>,
}

impl DriftSettings {
    /// The share of its limit from which a peak is too close.
    pub(crate) fn near_limit(&self) -> f64 {
        self.near_limit.map_or(0.8, Share::get)
    }

    /// How many times the advice a request may be.
    pub(crate) fn far_over(&self) -> f64 {
        self.far_over.map_or(2.0, |factor| factor.0)
    }

    pub(super) fn over(self, base: Self) -> Self {
        Self {
            fail_on: self.fail_on.or(base.fail_on),
            near_limit: self.near_limit.or(base.near_limit),
            far_over: self.far_over.or(base.far_over),
            exceptions: [self.exceptions, base.exceptions].concat(),
        }
    }
}

/// The least severity that makes `drift` exit 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum FailOn {
    Info,
    #[default]
    Warning,
    Error,
    Never,
}

impl FailOn {
    pub(crate) fn severity(self) -> Option<Severity> {
        match self {
            Self::Info => Some(Severity::Info),
            Self::Warning => Some(Severity::Warning),
            Self::Error => Some(Severity::Error),
            Self::Never => None,
        }
    }
}

/// Drift that someone has decided to live with.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Exception {
    #[serde(rename = "match")]
    pub(crate) pattern: ContainerPattern,
    cluster: Option<Glob>,
    kind: Option<Kind>,
    /// Finding ids. Left out, it covers them all.
    pub(crate) findings: Option<Vec<String>>,
    pub(crate) reason: String,
    expires: Option<Moment>,
}

impl Exception {
    pub(crate) fn covers(&self, container: &ContainerId, finding: &str) -> bool {
        self.pattern.matches(container)
            && container.workload.is_within(self.cluster.as_ref(), self.kind.as_ref())
            && self.findings.as_ref().is_none_or(|ids| ids.iter().any(|id| id == finding))
    }

    pub(crate) fn expires(&self) -> Option<DateTime<Utc>> {
        self.expires.map(|moment| moment.0)
    }
}

#[derive(Debug, Clone, Copy)]
struct Moment(DateTime<Utc>);

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse_time(text).map(Self)
    }
}

deserialize_from_str!(Moment);

#[derive(Debug, Clone, Copy)]
struct Factor(f64);

impl FromStr for Factor {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let factor = text.parse().ok().filter(|factor| (1.0..=1000.0).contains(factor));
        factor.map(Self).ok_or_else(|| format!("`{text}` is not a factor from 1 to 1000"))
    }
}

deserialize_from_str!(Factor);
