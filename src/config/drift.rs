//! The `drift` section.

use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DriftSettings {}

impl DriftSettings {
    pub(super) fn over(self, _base: Self) -> Self {
        self
    }
}
