use std::{fmt, str::FromStr};

use super::deserialize_from_str;

pub(crate) const HOUR_SECONDS: i64 = 3600;
const DAY_SECONDS: i64 = 24 * HOUR_SECONDS;

/// A positive length of time, written as Prometheus writes it: `14d`, `1h30m`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Period {
    seconds: i64,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a duration from 1s to 10y; write it as in 14d, 2w, 336h or 1h30m")]
pub(crate) struct PeriodError(String);

impl Period {
    pub(crate) const LONGEST: Self = Self::of_seconds(3650 * DAY_SECONDS);

    pub(crate) const fn of_seconds(seconds: i64) -> Self {
        Self { seconds }
    }

    pub(crate) const fn of_hours(hours: usize) -> Self {
        Self::of_seconds(hours as i64 * HOUR_SECONDS)
    }

    pub(crate) const fn seconds(self) -> i64 {
        self.seconds
    }

    /// Hours, counting a started one.
    pub(crate) const fn hours(self) -> usize {
        self.seconds.unsigned_abs().div_ceil(HOUR_SECONDS as u64) as usize
    }
}

impl From<Period> for std::time::Duration {
    fn from(period: Period) -> Self {
        Self::from_secs(period.seconds.unsigned_abs())
    }
}

fn unit_seconds(unit: char) -> Option<i64> {
    Some(match unit {
        's' | 'S' => 1,
        // `M` could mean months, so it is the one capital that is refused.
        'm' => 60,
        'h' | 'H' => HOUR_SECONDS,
        'd' | 'D' => DAY_SECONDS,
        'w' | 'W' => 7 * DAY_SECONDS,
        'y' | 'Y' => 365 * DAY_SECONDS,
        _ => return None,
    })
}

impl FromStr for Period {
    type Err = PeriodError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let add_term = |total: i64, term: &str| {
            let unit = term.chars().next_back()?;
            let count: u32 = term.strip_suffix(unit)?.parse().ok()?;
            total.checked_add(i64::from(count) * unit_seconds(unit)?)
        };
        text.trim()
            .split_inclusive(|c: char| !c.is_ascii_digit())
            .try_fold(0, add_term)
            .filter(|seconds| (1..=Self::LONGEST.seconds).contains(seconds))
            .map(Self::of_seconds)
            .ok_or_else(|| PeriodError(text.to_owned()))
    }
}

deserialize_from_str!(Period);

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.seconds;
        for (size, unit) in [(DAY_SECONDS, 'd'), (HOUR_SECONDS, 'h'), (60, 'm'), (1, 's')] {
            if rest >= size || (size == 1 && self.seconds == 0) {
                write!(f, "{}{unit}", rest / size)?;
                rest %= size;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_fortnight_is_the_same() {
        for text in ["14d", "2w", "336h", "14D", "1w6d23h60m", " 14d "] {
            assert_eq!(text.parse::<Period>().unwrap().to_string(), "14d", "{text}");
        }
    }

    #[test]
    fn what_is_ambiguous_or_empty_is_refused() {
        for text in ["14", "1M", "0d", "", "d", "1.5d", "-1d", "5ms", "11y", "1é"] {
            assert!(text.parse::<Period>().is_err(), "{text}");
        }
    }
}
