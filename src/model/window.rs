use chrono::{DateTime, NaiveDate, NaiveTime, SubsecRound, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use crate::units::{HOUR_SECONDS, Period};

/// The time (start, end]. Its hours are counted back from the end, so only hour 0 can be short.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Window {
    pub(crate) start: DateTime<Utc>,
    pub(crate) end: DateTime<Utc>,
}

impl Window {
    pub(crate) fn ending_at(end: DateTime<Utc>, length: Period) -> Self {
        let end = end.trunc_subsecs(0);
        Self { start: end - TimeDelta::seconds(length.seconds()), end }
    }

    pub(crate) fn length(self) -> Period {
        Period::of_seconds((self.end - self.start).num_seconds())
    }

    pub(crate) fn hours(self) -> usize {
        self.length().hours()
    }

    pub(crate) fn end_of_hour(self, hour: usize) -> DateTime<Utc> {
        self.end - TimeDelta::hours(self.hours() as i64 - 1 - hour as i64)
    }

    pub(crate) fn start_of_hour(self, hour: usize) -> DateTime<Utc> {
        self.start.max(self.end_of_hour(hour) - TimeDelta::hours(1))
    }

    /// How many hours `other`'s hour 0 lies after this one's, if their hours line up.
    pub(crate) fn hours_until(self, other: Self) -> Option<i64> {
        let seconds = (other.end_of_hour(0) - self.end_of_hour(0)).num_seconds();
        (seconds % HOUR_SECONDS == 0).then_some(seconds / HOUR_SECONDS)
    }
}

/// An RFC 3339 time, or a date, which stands for its first moment in UTC.
pub(crate) fn parse_time(text: &str) -> Result<DateTime<Utc>, String> {
    let midnight = |date: NaiveDate| date.and_time(NaiveTime::MIN).and_utc();
    DateTime::parse_from_rfc3339(text)
        .map(|time| time.to_utc())
        .or_else(|_| text.parse().map(midnight))
        .ok()
        .filter(|time| (0..253_402_300_800).contains(&time.timestamp()))
        .ok_or_else(|| format!("`{text}` is not a time; write 2026-12-25 or 2026-12-25T08:00:00Z"))
}

pub(crate) fn show_time(time: DateTime<Utc>) -> String {
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hours_count_back_from_the_end() {
        let end = parse_time("2026-12-25T03:17:00+03:00").unwrap();
        let window = Window::ending_at(end, "90m".parse().unwrap());
        assert_eq!(window.hours(), 2);
        assert_eq!(show_time(window.start_of_hour(0)), "2026-12-24 22:47 UTC");
        assert_eq!(show_time(window.end_of_hour(0)), "2026-12-24 23:17 UTC");
        assert_eq!(window.end_of_hour(1), end);
    }
}
