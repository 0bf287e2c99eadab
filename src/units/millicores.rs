use std::{fmt, str::FromStr};

use super::{QuantityError, deserialize_from_str, quantity};

/// An amount of CPU. It prints as an exact Kubernetes quantity.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Millicores(pub(crate) u64);

impl FromStr for Millicores {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        quantity::parse_scaled(text, 3).map(Self)
    }
}

deserialize_from_str!(Millicores);

impl fmt::Display for Millicores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}m", self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_and_millicores_are_one_scale() {
        for (text, millicores) in [("100m", 100), ("0.25", 250), ("2", 2000), ("1500u", 2)] {
            assert_eq!(text.parse(), Ok(Millicores(millicores)));
        }
    }
}
