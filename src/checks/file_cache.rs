use crate::{advice::ContainerAdvice, finding::Finding, history::Usage, units::Bytes};

pub(super) fn check(usage: &Usage<'_>, _: &ContainerAdvice) -> Option<Finding> {
    let message = format!(
        "The peak of {} is mostly file cache, which follows the limit, so sizing starts from RSS: {}. \
         Files in a tmpfs count as cache but cannot be reclaimed; if it keeps any, set min_limit.",
        usage.peak.as_ref()?.bytes.readable(),
        Bytes(usage.uncached.as_ref()?.max()?).readable()
    );
    Some(Finding::warning("file-cache", message))
}
