//! Amounts of memory, CPU and time, spelled as Kubernetes and Prometheus spell them.

mod bytes;
mod from_text;
mod millicores;
mod period;
mod quantity;

pub(crate) use bytes::Bytes;
pub(crate) use from_text::{FromStrVisitor, deserialize_from_str};
pub(crate) use millicores::Millicores;
pub(crate) use period::{HOUR_SECONDS, Period};
pub(crate) use quantity::QuantityError;

/// `1 pod`, `2 pods`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
