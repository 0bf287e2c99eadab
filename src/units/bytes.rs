use std::{fmt, str::FromStr};

use super::{QuantityError, deserialize_from_str, quantity};

/// An amount of memory. It prints as an exact Kubernetes quantity.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Bytes(pub(crate) u64);

impl Bytes {
    pub(crate) const fn mib(count: u64) -> Self {
        Self(count << 20)
    }

    pub(crate) fn times(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor).ceil() as u64)
    }

    pub(crate) fn round_up_to(self, step: Self) -> Self {
        Self(self.0.checked_next_multiple_of(step.0).unwrap_or(self.0))
    }

    /// A measurement as people read it: rounded up to a whole Mi.
    pub(crate) fn readable(self) -> Self {
        self.round_up_to(Self::mib(1))
    }

    /// What `text` was surely meant to be, if it is a slip such as `100m` (a tenth of a byte).
    pub(crate) fn slip_for_mebibytes(text: &str) -> Option<String> {
        let number = text.strip_suffix('m')?;
        (text.parse::<Self>().ok()? < Self::mib(1)).then(|| format!("{number}Mi"))
    }
}

impl FromStr for Bytes {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        quantity::parse_scaled(text, 0).map(Self)
    }
}

deserialize_from_str!(Bytes);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [(u64, &str); 6] = [
            (1 << 40, "Ti"),
            (1 << 30, "Gi"),
            (1 << 20, "Mi"),
            (1_000_000_000, "G"),
            (1_000_000, "M"),
            (1 << 10, "Ki"),
        ];
        let exact = |(size, _): &(u64, &str)| self.0 > 0 && self.0.is_multiple_of(*size);
        let (size, suffix) = UNITS.into_iter().find(exact).unwrap_or((1, ""));
        f.pad(&format!("{}{suffix}", self.0 / size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_the_largest_exact_unit() {
        for (text, shown) in [
            ("1024Mi", "1Gi"),
            ("2.5Gi", "2560Mi"),
            ("129e6", "129M"),
            ("1025", "1025"),
            ("0", "0"),
        ] {
            assert_eq!(text.parse::<Bytes>().unwrap().to_string(), shown);
        }
    }

    #[test]
    fn a_few_millibytes_are_a_slip_but_a_canonical_fraction_is_not() {
        assert_eq!(Bytes::slip_for_mebibytes("100m").as_deref(), Some("100Mi"));
        assert_eq!(Bytes::slip_for_mebibytes("644245094400m"), None);
        assert_eq!(Bytes::slip_for_mebibytes("100Mi"), None);
    }
}
