//! How much YAML one file may hold. A few lines of aliases can stand for gigabytes.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Reason;

pub(super) const MAX_DEPTH: usize = 100;
pub(super) const MAX_DOCUMENTS: usize = 100_000;
const MAX_NODES: usize = 1_000_000;
const MAX_EXPANDED_BYTES: usize = 64 << 20;

/// What a file's documents have used so far, with every alias expanded.
#[derive(Debug, Default)]
pub(super) struct Budget {
    nodes: AtomicUsize,
    bytes: AtomicUsize,
}

impl Budget {
    pub(super) fn spend(&self, nodes: usize, bytes: usize) -> Result<(), Reason> {
        let total = |used: &AtomicUsize, more| used.fetch_add(more, Ordering::Relaxed) + more;
        if total(&self.nodes, nodes) > MAX_NODES {
            return Err(Reason::Limit("1,000,000 nodes, aliases expanded"));
        }
        if total(&self.bytes, bytes) > MAX_EXPANDED_BYTES {
            return Err(Reason::Limit("64 MiB, aliases expanded"));
        }
        Ok(())
    }
}

pub(super) const TOO_DEEP: Reason = Reason::Limit("100 levels of nesting");
pub(super) const TOO_MANY_DOCUMENTS: Reason = Reason::Limit("100,000 documents");
