use serde::Deserialize;

/// The defaults beneath all policies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Profile {
    /// Request the peak
    #[default]
    Default,
    /// Reserve more, and pass the request less often
    Safe,
    /// Reserve less
    Lean,
}
