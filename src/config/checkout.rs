//! The `charts` and `seams` sections: where in a checkout each container is sized.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::model::ContainerPattern;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Chart {}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Seam {}

pub(super) fn merge_charts(
    user: BTreeMap<String, Chart>,
    base: BTreeMap<String, Chart>,
) -> BTreeMap<String, Chart> {
    base.into_iter().chain(user).collect()
}

pub(super) fn merge_seams(
    user: BTreeMap<ContainerPattern, Seam>,
    base: BTreeMap<ContainerPattern, Seam>,
) -> BTreeMap<ContainerPattern, Seam> {
    base.into_iter().chain(user).collect()
}
