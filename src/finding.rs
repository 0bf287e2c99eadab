//! Something a person should know about a container or a run. `docs/findings.md` lists the ids.

use std::fmt;

use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Info,
    Warning,
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Finding {
    /// Part of the contract: never rename one.
    pub(crate) id: &'static str,
    pub(crate) severity: Severity,
    /// Whole sentences: what is so, then what to do. A container's finding does not repeat its name.
    pub(crate) message: String,
}

impl Finding {
    pub(crate) fn info(id: &'static str, message: impl Into<String>) -> Self {
        Self { id, severity: Severity::Info, message: message.into() }
    }

    pub(crate) fn warning(id: &'static str, message: impl Into<String>) -> Self {
        Self { id, severity: Severity::Warning, message: message.into() }
    }

    pub(crate) fn error(id: &'static str, message: impl Into<String>) -> Self {
        Self { id, severity: Severity::Error, message: message.into() }
    }
}
