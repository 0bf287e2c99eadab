//! Something that can decide a container's memory, and that its render does not include.

use std::fmt;

use super::Location;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Doubt {
    pub(crate) at: Location,
    pub(crate) why: String,
    /// It is known to win over the seam.
    pub(crate) is_certain: bool,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.at, self.why)
    }
}
