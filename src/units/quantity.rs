//! The Kubernetes quantity grammar, in integer arithmetic so that no value is off by a byte.

/// Keeps the digits times the largest binary suffix within `u128`.
const MAX_DIGITS: usize = 20;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum QuantityError {
    #[error("`{0}` is not a Kubernetes quantity; write a number and a suffix, as in 512Mi or 2Gi")]
    Malformed(String),
    #[error("`{0}` is negative")]
    Negative(String),
    #[error("`{0}` is too large or has too many digits")]
    OutOfRange(String),
}

/// The quantity times `10^scale`, rounded up as Kubernetes rounds.
pub(super) fn parse_scaled(text: &str, scale: i32) -> Result<u64, QuantityError> {
    let malformed = || QuantityError::Malformed(text.to_owned());
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let number_end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.');
    let (number, suffix) = unsigned.split_at(number_end.unwrap_or(unsigned.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || (whole.is_empty() && fraction.is_empty()) {
        return Err(malformed());
    }
    let (power_of_two, power_of_ten) = suffix_powers(suffix).ok_or_else(malformed)?;

    let digits = format!("{whole}{fraction}");
    let significant = digits.trim_matches('0');
    if significant.is_empty() {
        return Ok(0);
    }
    if text.starts_with('-') {
        return Err(QuantityError::Negative(text.to_owned()));
    }
    let trailing_zeros = digits.len() - digits.trim_end_matches('0').len();
    let exponent =
        i64::from(power_of_ten) + i64::from(scale) + trailing_zeros as i64 - fraction.len() as i64;
    multiply(significant, power_of_two, exponent)
        .ok_or_else(|| QuantityError::OutOfRange(text.to_owned()))
}

fn suffix_powers(suffix: &str) -> Option<(u32, i32)> {
    const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    if let Some(index) = BINARY.iter().position(|known| *known == suffix) {
        return Some((10 * index as u32, 0));
    }
    if let Some(index) = DECIMAL.iter().position(|known| *known == suffix) {
        return Some((0, 3 * index as i32 - 9));
    }
    Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?))
}

fn multiply(digits: &str, power_of_two: u32, power_of_ten: i64) -> Option<u64> {
    if digits.len() > MAX_DIGITS {
        return None;
    }
    let value = digits.parse::<u128>().ok()?.checked_mul(1 << power_of_two)?;
    let factor = u32::try_from(power_of_ten.abs()).ok().and_then(|n| 10u128.checked_pow(n));
    let scaled = if power_of_ten >= 0 {
        value.checked_mul(factor?)?
    } else {
        factor.map_or(1, |factor| value.div_ceil(factor))
    };
    // Kubernetes holds a quantity in an int64.
    i64::try_from(scaled).ok().map(i64::unsigned_abs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_exact_and_round_up_to_a_whole_byte() {
        for (text, bytes) in [
            ("1.5Gi", 1_610_612_736),
            ("0.2Gi", 214_748_365),
            ("1e3", 1000),
            ("129e6", 129_000_000),
            ("129M", 129_000_000),
            ("1E", 10u64.pow(18)),
            ("1E3", 1000),
            ("1k", 1000),
            ("1Ki", 1024),
            ("644245094400m", 644_245_095),
            ("100m", 1),
            ("1048576", 1_048_576),
            ("+.5Ki", 512),
            ("1e-999", 1),
            ("0Gi", 0),
        ] {
            assert_eq!(parse_scaled(text, 0), Ok(bytes), "{text}");
        }
    }

    #[test]
    fn what_kubernetes_rejects_is_rejected() {
        for text in ["1K", "1GB", "1gi", "1 Gi", "", "Gi", ".", "1.2.3", "1e", "１Gi"] {
            assert_eq!(parse_scaled(text, 0), Err(QuantityError::Malformed(text.into())));
        }
        assert!(matches!(parse_scaled("-1Gi", 0), Err(QuantityError::Negative(_))));
        for text in ["8Ei", "1e999", "1e2147483647"] {
            assert_eq!(parse_scaled(text, 0), Err(QuantityError::OutOfRange(text.into())));
        }
    }
}
